import importlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from samples import plugin, probabilities, write

import bench
from bench import checks
from bench.plugins import registry
from bench.plugins.fingerprint import value_fingerprint

BUILT_IN = [
    p for kind in ("rule", "tuner", "model", "metric") for p in registry.available(kind).values() if p.name != "cnn"
]
BUILT_IN += [registry.find("dataset", name) for name in ("simulated", "iris")] + [registry.find("report", "page")]


@pytest.mark.parametrize("built_in", BUILT_IN, ids=lambda p: f"{p.kind} {p.name}")
def test_built_ins_keep_the_contract(built_in):
    assert [line for line in checks.check(built_in) if line[1] != "ok"] == []


@pytest.mark.parametrize("kind", registry.KINDS)
def test_a_new_plugin_passes_its_check_and_runs_in_a_worker(cli, no_figures, kind):
    check, run = [shlex.split(line)[3:] for line in cli("new", "my-idea", "--kind", kind).stdout.splitlines()[-2:]]
    assert cli(*check).stdout.endswith("All checks passed.\n")
    suite = write("small.toml", 'datasets = ["iris"]\nmodels = ["nbc"]\nmethods = ["ndc"]')
    result = cli(*run, "--suite", suite)
    assert result.returncode == 0, result.stderr
    assert "my-idea" in Path("results/small/results.csv").read_text() or Path("results/small/my-idea.csv").exists()
    assert cli("report", "results/small").returncode == 0  # with no plugin
    assert Path("results/small/my-idea.csv").exists() == (kind == "report")
    assert cli("new", "my-idea", "--kind", kind).returncode == 2


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        ("return proba.argmax(axis=1) > 0", "shape and type: The rule bad returned shape"),
        ("return proba * 1", "shape and type: The rule bad returned an array of float64"),
        ("proba /= 2; return proba > 0", "untouched inputs: It writes into its input"),
        ("return proba > np.random.default_rng().random(proba.shape)", "repeatability: Two calls"),
        ("return proba / proba > 0", "zeros: FloatingPointError"),
        ("return proba >= np.sort(proba)[:, [-3]]", "two classes: IndexError"),
        ("return proba > proba.mean(axis=0)", "each row on its own: A row's set changes"),
    ],
)
def test_check_explains_each_failure(cli, body, failure):
    result = cli("check", plugin("bad.py", f"@bench.rule\ndef bad(proba):\n    {body}"))
    assert result.returncode == 1
    assert f"FAILED  {failure}" in result.stdout


@pytest.mark.parametrize("line", ["1 / 0", "import absent_module", "def broken(:", "raise SystemExit(3)"])
def test_an_import_failure_names_the_file_and_line(cli, line):
    result = cli("list", "--plugin", plugin("broken.py", line))
    assert result.returncode == 2
    assert "broken.py, line 4" in result.stderr


def test_a_name_registered_twice_is_an_error(cli):
    assert "registered twice" in cli("list", "--plugin", plugin("mine.py", "@bench.rule\ndef ndc(proba): ...")).stderr


def test_two_plugins_each_get_their_own_helper():
    for name, cut in (("a", 0), ("b", 2)):
        write(f"{name}/helper.py", f"CUT = {cut}")
        plugin(f"{name}/rule.py", f"from helper import CUT\n@bench.rule\ndef {name}(proba):\n    return proba >= CUT")
    rows = bench.run(data="iris", models=["nbc"], methods=["a", "b"], plugins=["a/rule.py", "b/rule.py"], jobs=0).table
    assert rows["size"].tolist() == [3, 0]


def test_a_rule_that_learns_is_saved_with_what_it_learnt():
    @bench.rule(learn=lambda proba, y: proba[range(len(y)), y].min())
    def lowest(proba, learned):
        return proba >= learned

    proba, y = probabilities(50, 3)
    bench.calibrate("lowest", proba, y).save("rule.json")
    assert bench.score(y, bench.load("rule.json").predict_set(proba))["impr.acc"] == 1


def test_a_script_with_no_main_guard_reruns_when_its_helper_changes():
    script = plugin(
        "script.py",
        """
        import helper
        @bench.rule
        def mine(proba):
            return proba >= helper.cut()
        print(bench.run(data="iris", models=["nbc"], methods=["mine"]).table["size"][0])
        """,
    )
    for cut, size, tasks in ((0, "3.0", 2), (0, "3.0", 0), (2, "0.0", 1)):
        write("helper.py", f"def cut():\n    return {cut}")
        result = subprocess.run([sys.executable, "-B", script], capture_output=True, text=True)
        assert (result.stdout.strip(), f"{tasks} tasks computed" in result.stderr) == (size, True), result.stderr


def test_a_notebook_cell_can_be_edited_and_run_again():
    space = {"__name__": "__main__", "bench": bench, "CUT": 0}
    sizes = []
    for number, edit in enumerate(["", "CUT = 2"]):
        exec(
            compile(f"{edit}\n@bench.rule\ndef cell(proba):\n    return proba >= CUT", f"<cell {number}>", "exec"),
            space,
        )
        sizes += bench.run(data="iris", models=["nbc"], methods=["cell"]).table["size"].tolist()
    assert sizes == [3, 0]


def test_a_fingerprint_follows_classes_closures_and_recursion():
    def make(limit):
        class Model:
            @property
            def cut(self):
                return again(limit)

        def again(n):
            return Model if n in {"a", "b"} else again(n)

        return again

    assert value_fingerprint(make(1)) == value_fingerprint(make(1)) != value_fingerprint(make(2))


def test_the_entry_point_of_an_installed_package(shell):
    plugin("site/their_rules.py", "@bench.rule\ndef theirs(proba):\n    return proba >= 0")
    write("site/theirs-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    write("site/theirs-1.0.dist-info/entry_points.txt", "[bench.plugins]\ntheirs = their_rules\n")
    result = shell("run", "--data", "iris", "--methods", "nbc/theirs", env=os.environ | {"PYTHONPATH": "site"})
    assert pd.read_csv("results/iris/results.csv")["size"].tolist() == [3], result.stderr


def test_a_helper_elsewhere_and_a_rule_called_by_name_are_watched(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    plugin("mine/inner.py", "import common\n@bench.rule\ndef inner(proba):\n    return proba >= common.CUT")
    plugin("mine/outer.py", "@bench.rule\ndef outer(proba):\n    return bench.decide('inner', proba)")
    for cut, size, jobs in ((0, 3, 0), (2, 0, 0), (-1, 3, 1)):
        write("common.py", f"CUT = {cut}")
        assert bench.run(data="iris", methods=["nbc/outer"], plugins=["mine"], jobs=jobs).table["size"][0] == size


def test_a_module_can_be_edited_and_reloaded_and_its_saved_rule_then_warns(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    plugin("edited.py", "@bench.rule\ndef edited(proba):\n    return proba > 1")
    module = importlib.import_module("edited")
    bench.calibrate("edited", *probabilities(9, 2)).save("rule.json")
    plugin("edited.py", "\n\n@bench.rule\ndef edited(proba):\n    return proba >= 0")
    importlib.reload(module)
    with pytest.warns(UserWarning, match="has changed"):
        assert bench.load("rule.json").predict_set([[1, 0]]).all()


def test_other_mistakes_of_a_plugin(cli):
    assert cli("new", "select").returncode == 2
    assert "already a column" in cli("list", "--plugin", plugin("a.py", "@bench.metric\ndef rank(hit): ...")).stderr
    assert cli("list", "--plugin", plugin("b.py", "print('hello')\n@bench.rule\ndef b(p): ...")).stdout.startswith(
        "suites"
    )
    file = plugin("c.py", "@bench.model\ndef c(checkpoint): checkpoint.save({'state': {}})")
    assert "checkpoint must be" in bench.run(data="iris", methods=["c/ndc"], plugins=file, jobs=0).table["reason"][0]
    with pytest.raises(ValueError, match="same number of features"):
        bench.run(data=([[1], [1, 2]], [0, 1]))
