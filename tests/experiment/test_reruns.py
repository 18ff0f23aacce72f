import shutil
import subprocess
import sys
from pathlib import Path

from samples import ROOT, computed, plugin, write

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
    assert run("one", "two", "ndc")[0] == 4
    assert run("ndc:beta=1", "two", "one")[0] == 0
    write("mine/_helper.py", "CUT = 0.0")  # the same size, within the same second
    assert run("one", "two") == (1, {"one": 3, "two": 1})
    plugin("mine/two.py", "@bench.rule\ndef two(proba):\n    return proba >= 0.0")
    assert run("one", "two") == (1, {"one": 3, "two": 3})
    assert run("one", "ndc:beta=2")[0] == 1
    assert run("one", seeds=2)[0] == 2
    assert run("one", force=True)[0] == 2


def test_editing_built_in_code_retrains_only_what_it_touches():
    for folder in ("bench", "methods", "datasets", "reports"):
        shutil.copytree(ROOT / folder, folder)

    def after_editing(*files):
        for file in files:
            Path(file).write_text(Path(file).read_text() + "# edited\n")
        code = "import bench; bench.run(data='iris', methods=['nbc/ndc', 'nbc/top-k'], jobs=0)"
        command = [sys.executable, "-c", code]
        return computed(subprocess.run(command, capture_output=True, text=True, check=True).stderr)

    assert after_editing() == 3
    harmless = "bench/cli/main.py", "bench/reporting/folder.py", "reports/leaderboard.py"
    assert after_editing(*harmless, "methods/rules/ndc.py") == 1
    # The model's evidence comes out the same, so no rule reruns.
    assert after_editing("methods/models/standard.py") == 1
    assert after_editing("bench/learning/preparation.py") == 1
    assert after_editing("bench/decision/steps.py") == 2
    assert after_editing("bench/core/evidence.py") == 3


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
    assert len(list(Path("cache/store").iterdir())) == 3  # the split, the model and top-k
