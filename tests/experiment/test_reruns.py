import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import ROOT, SMALL, computed, plugin, probabilities, write

import bench


def test_what_reruns_after_each_kind_of_edit(capfd):
    def run(*methods, **options):
        results = bench.run(
            data="iris", models=["nbc"], methods=methods, plugins=["mine"], jobs=0, **options
        )
        assert set(results.table["status"]) == {"ok"}
        return computed(capfd.readouterr().err), results.table.set_index("method")["size"].to_dict()

    write("mine/_helper.py", "CUT = 0.5")
    plugin(
        "mine/one.py",
        "@bench.rule\ndef one(proba):\n    import _helper\n    return proba >= _helper.CUT",
    )
    plugin("mine/two.py", "@bench.rule\ndef two(proba):\n    return proba >= 0.5")
    assert run("one", "two", "ndc")[0] == 5  # with the model, and the curve of ndc
    assert run("ndc:beta=1", "two", "one")[0] == 0
    write("mine/_helper.py", "CUT = 0.0")  # the same size, within the same second
    assert run("one", "two") == (1, {"one": 3, "two": 1})
    plugin("mine/two.py", "@bench.rule\ndef two(proba):\n    return proba >= 0.0")
    assert run("one", "two") == (1, {"one": 3, "two": 3})
    assert run("one", "ndc:beta=2")[0] == 1
    assert run("one", seeds=2)[0] == 2
    assert run("one", force=True)[0] == 2


@pytest.mark.slow
def test_editing_built_in_code_retrains_only_what_it_touches():
    for folder in ("bench", "methods", "datasets", "reports"):
        shutil.copytree(ROOT / folder, folder)

    def after_editing(*files):
        for file in files:
            Path(file).write_text(Path(file).read_text() + "# edited\n")
        code = "import bench; bench.run(data='iris', methods=['nbc/ndc', 'nbc/top-k'], jobs=0)"
        command = [sys.executable, "-c", code]
        return computed(subprocess.run(command, capture_output=True, text=True, check=True).stderr)

    assert after_editing() == 5  # the model, and each rule's sets and curve
    harmless = "bench/cli/main.py", "bench/reporting/folder.py", "reports/leaderboard.py"
    assert after_editing(*harmless, "methods/rules/ndc.py") == 2
    # The model's evidence comes out the same, so no rule reruns.
    assert after_editing("methods/models/standard.py") == 1
    assert after_editing("bench/learning/preparation.py") == 1
    assert after_editing("bench/decision/steps.py") == 4
    assert after_editing("bench/core/evidence.py") == 5


@pytest.mark.slow
def test_a_worker_with_other_code_fails_its_task_and_stores_nothing():
    for folder in ("bench", "methods", "datasets", "reports"):
        shutil.copytree(ROOT / folder, folder)
    code = """if True:
        import bench
        bench.decide("ndc", [[1, 0]])
        open("methods/rules/ndc.py", "a").write("# edited")
        print(*bench.run(data="iris", methods=["nbc/top-k", "nbc/ndc"]).table["reason"], sep="|")
    """
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.startswith("|The worker's ndc is not the one"), result.stderr
    assert len(list(Path("cache/store").iterdir())) == 4  # split, model, top-k and its curve


def test_given_outputs_share_cached_work_only_when_their_rows_are_the_same():
    proba, y = probabilities(90, 3)
    for turn in (0, 1):
        tests = [(np.roll(proba[:30], turn + more, axis=1), y[:30]) for more in (0, 1)]
        results = bench.run(proba=(proba[30:], y[30:]), test=tests, methods=["ndc"], jobs=0)
        for level, (rows, _) in zip(results.levels, tests, strict=True):
            assert np.array_equal(results.at(level).sets("given", "ndc"), bench.decide("ndc", rows))


@pytest.mark.slow
def test_the_cached_page_follows_the_command_and_the_other_reports(cli, no_figures):
    for text, flag in (("first", "--seeds=1"), ("second", "--seeds=1"), ("second", "--folds=1")):
        plugin("remark.py", f"@bench.report\ndef remark(): return 'the {text} remark'")
        cli(*SMALL, "--plugin=remark.py", flag)
        page = Path("out/report.html").read_text()
        assert f"the {text} remark" in page and flag in page


def test_a_cached_model_that_gives_sets_keeps_its_times_so_that_reports_are_reused():
    options = {"data": "iris", "methods": ["ncc", "ncc:s=1|2"], "jobs": 0}
    assert bench.run(**options).timings.equals(bench.run(**options).timings)
