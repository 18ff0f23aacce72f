"""A task is done again when any plugin that it used changes, however it came to use it."""

import threading

import numpy as np
import pytest
from samples import computed, plugin

import bench

INNER = "@bench.rule\ndef inner(proba):\n    return proba >= {cut}\n"
ROUTES = {
    "variable": """
        NAME = "in" + "ner"
        @bench.rule
        def outer(proba): return bench.decide(NAME, proba)
    """,
    "parameter": """
        @bench.rule
        def outer(proba, *, over="inner"): return bench.decide(over, proba)
    """,
    "alias": """
        from bench import decide as apply
        @bench.rule
        def outer(proba): return apply("inner", proba)
    """,
    "thread": """
        from concurrent.futures import ThreadPoolExecutor
        @bench.rule
        def outer(proba):
            return ThreadPoolExecutor(1).submit(bench.decide, "inner", proba).result()
    """,
    "held predictor": """
        HELD = bench.calibrate("inner", np.eye(3), [0, 1, 2])
        @bench.rule
        def outer(proba): return HELD.predict_set(proba)
    """,
    "value from import": """
        ROW = bench.decide("inner", np.eye(3))[0]
        @bench.rule
        def outer(proba): return np.tile(ROW, (len(proba), 1))
    """,
}


def run(capfd, method="nbc/outer", **options):
    """The mean size, and the number of tasks that were computed."""
    table = bench.run(data="iris", methods=[method], **options).table
    assert table["reason"].tolist() == [""]
    return table["size"].item(), computed(capfd.readouterr().err)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("route", "jobs"), [*((route, 0) for route in ROUTES), ("value from import", 1)]
)
def test_an_edit_to_a_rule_in_another_file_reruns_its_caller(capfd, route, jobs):
    plugin("mine/outer.py", ROUTES[route])
    plugin("mine/inner.py", INNER.format(cut=0))
    assert run(capfd, plugins="mine", jobs=jobs) == (3, 2)
    plugin("mine/unrelated.py", "@bench.rule\ndef unrelated(proba): ...")
    assert run(capfd, plugins="mine", jobs=jobs) == (3, 0)
    plugin("mine/inner.py", INNER.format(cut=2))
    assert run(capfd, plugins="mine", jobs=jobs) == (0, 1)


@pytest.mark.slow
def test_a_worker_finds_a_scripts_rule_and_is_not_stopped_by_one_that_cannot_travel(capfd):
    unpicklable = (number for number in range(3))

    @bench.rule
    def stuck(proba):
        return proba > next(unpicklable)

    @bench.rule
    def inner(proba):
        return proba >= 0

    @bench.rule
    def outer(proba, *, over="inner"):
        return bench.decide(over, proba)

    methods = ["nbc/outer", "nbc/outer:over=stuck"]
    table = bench.run(data="iris", methods=methods).table
    assert table["size"][0] == 3
    assert "The rule stuck uses an object that cannot" in table["reason"][1]
    with pytest.raises(bench.InputError, match="The rule stuck uses an object that cannot"):
        bench.run(data="iris", methods=["nbc/argmax", "nbc/stuck"])


def test_a_name_that_was_looked_for_in_vain_is_watched(capfd):
    code = """
        @bench.rule
        def outer(proba):
            try: return bench.decide("inner", proba)
            except bench.InputError: return proba > 2
    """
    plugin("mine/outer.py", code)
    assert run(capfd, plugins="mine", jobs=0) == (0, 2)
    plugin("mine/inner.py", INNER.format(cut=0))
    assert run(capfd, plugins="mine", jobs=0) == (3, 1)


@pytest.mark.slow
def test_a_rule_that_a_task_imports_for_itself_is_found_and_watched(capfd):
    code = """
        @bench.rule
        def outer(proba):
            import _late
            return bench.decide("inner", proba)
    """
    plugin("mine/outer.py", code)
    for cut, size in ((0, 3), (2, 0)):
        plugin("mine/_late.py", INNER.format(cut=cut))
        assert run(capfd, plugins="mine")[0] == size


def test_a_checkpoint_is_dropped_when_what_it_used_has_changed(capfd):
    code = """
        from sklearn.dummy import DummyClassifier
        @bench.model
        def resumes(checkpoint):
            saved = checkpoint.load() or {"sets": bench.decide("inner", np.eye(3))}
            checkpoint.save(saved)
            assert os.path.exists("go on")
            return DummyClassifier(strategy="constant", constant=int(saved["sets"].any()))
    """
    plugin("mine/model.py", code)
    plugin("mine/inner.py", INNER.format(cut=0))
    options = {"data": "iris", "methods": ["resumes/argmax"], "plugins": "mine", "jobs": 0}
    assert bench.run(**options).table["status"].item() == "failed"
    plugin("go on", "")
    for cut, answer in ((0, 1), (2, 0)):  # the first resumes, and so never looks `inner` up
        plugin("mine/inner.py", INNER.format(cut=cut))
        sets = bench.run(**options).sets("resumes", "argmax")
        assert np.unique(sets.argmax(axis=1)).tolist() == [answer]


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [0, 1])
def test_what_a_plugin_remembers_from_an_earlier_task_is_watched(jobs):
    code = """
        from functools import cache
        @cache
        def row(): return bench.decide("inner", np.eye(3))[0]
        @bench.rule
        def outer(proba): return np.tile(row(), (len(proba), 1))
    """
    plugin("mine/outer.py", code)
    for cut, size in ((0, 3), (2, 0)):
        plugin("mine/inner.py", INNER.format(cut=cut))
        results = bench.run(data="iris", methods=["nbc/outer"], plugins="mine", seeds=3, jobs=jobs)
        assert results.table["size"].tolist() == [size] * 3


def test_a_stored_result_whose_plugin_can_no_longer_travel_costs_only_its_row():
    held = []
    bench.rule(name="inner")(lambda proba: proba >= len(held))
    bench.rule(name="outer")(lambda proba: bench.decide("inner", proba))
    options = {"data": "iris", "methods": ["nbc/outer", "nbc/argmax"], "jobs": 0}
    assert bench.run(**options).table["status"].tolist() == ["ok", "ok"]
    held.append(threading.Lock())
    assert bench.run(**options).table["status"].tolist() == ["failed", "ok"]


@pytest.mark.parametrize("kind", ["metric", "dataset", "report"])
def test_a_plugin_of_any_kind_that_cannot_travel_is_named_before_training(capfd, kind):
    lock = threading.Lock()
    getattr(bench, kind)(name="locked")(lambda: lock)
    with pytest.raises(bench.InputError, match=f"The {kind} locked uses an object"):
        bench.run(data="locked" if kind == "dataset" else "iris", methods=["nbc/ndc"], out="out")
    assert "tasks computed" not in capfd.readouterr().err
