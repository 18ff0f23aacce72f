import importlib
import subprocess
import sys
from pathlib import Path

import pytest
from samples import plugin, probabilities, write

import bench
from bench.plugins.by_value import value_hash

pytestmark = pytest.mark.slow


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
        assert (result.stdout.strip(), f"{tasks} tasks computed" in result.stderr) == (
            size,
            True,
        ), result.stderr


def test_a_notebook_cell_can_be_edited_and_run_again():
    space = {"__name__": "__main__", "bench": bench, "CUT": 0}
    sizes = []
    for number, edit in enumerate(["", "CUT = 2"]):
        exec(
            compile(
                f"{edit}\n@bench.rule\ndef cell(proba):\n    return proba >= CUT",
                f"<cell {number}>",
                "exec",
            ),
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

    assert value_hash(make(1)) == value_hash(make(1)) != value_hash(make(2))


def test_a_helper_elsewhere_and_a_rule_called_by_name_are_watched(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    plugin(
        "mine/inner.py",
        "import common\n@bench.rule\ndef inner(proba):\n    return proba >= common.CUT",
    )
    plugin(
        "mine/outer.py", "@bench.rule\ndef outer(proba):\n    return bench.decide('inner', proba)"
    )
    for cut, size, jobs in ((0, 3, 0), (2, 0, 0), (-1, 3, 1)):
        write("common.py", f"CUT = {cut}")
        assert (
            bench.run(data="iris", methods=["nbc/outer"], plugins=["mine"], jobs=jobs).table[
                "size"
            ][0]
            == size
        )


def test_a_module_can_be_edited_and_reloaded_and_its_saved_rule_then_warns(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    plugin("edited.py", "@bench.rule\ndef edited(proba):\n    return proba > 1")
    module = importlib.import_module("edited")
    bench.calibrate("edited", *probabilities(9, 2)).save("rule.json")
    plugin("edited.py", "\n\n@bench.rule\ndef edited(proba):\n    return proba >= 0")
    importlib.reload(module)
    with pytest.warns(UserWarning, match="has changed"):
        assert bench.load("rule.json").predict_set([[1, 0]]).all()


def test_a_scripts_plugin_may_use_annotated_classes_and_cached_properties():
    script = """
    import sys
    from dataclasses import dataclass
    from functools import cached_property
    from typing import NamedTuple
    import bench

    class Pair(NamedTuple):
        low: float

    @dataclass
    class Cut:
        pair: Pair
        @cached_property
        def value(self) -> float:
            return self.pair.low + EXTRA

    @bench.rule
    def mine(proba):
        return proba >= Cut(Pair(0.0)).value

    print(bench.run(data="iris", methods="nbc/mine", resamples=0).table["size"].item())
    """
    for extra, size in (("0", "3.0"), ("2", "0.0")):
        file = write("script.py", script.replace("EXTRA", extra))
        done = subprocess.run([sys.executable, file], capture_output=True, text=True)
        assert done.stdout.strip() == size, done.stderr
