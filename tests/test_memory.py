"""What work needs at its peak, and what happens when memory runs out."""

import errno
import gc
import pickle
import resource
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import SMALL, plugin, probabilities, write

import bench
from bench.core import compact
from bench.data.files import arff, delimited, size_limits
from bench.execution import cache
from bench.execution.executors import LocalPool
from bench.execution.transfer import PackedTask

pytestmark = pytest.mark.slow


def peak(work):
    """In megabytes."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_more_seeds_on_given_outputs_need_little_more():
    rows = probabilities(2000, 500, kind="overconfident")

    def run(seeds):
        return peak(lambda: bench.run(proba=rows, methods=["lac"], seeds=seeds, jobs=0))

    run(1)  # which imports
    assert run(20) - run(2) < 2 * rows[0].nbytes / 1e6  # and not 18 copies


def test_the_interval_of_a_metric_by_class_needs_no_cell_for_each_row_and_class():
    proba, y = probabilities(3000, 1000)
    results = bench.run(
        proba=(proba[:200], y[:200]), test=(proba, y), methods=["top-k:k=300", "ndc"], jobs=0
    )
    results.compare()
    assert peak(lambda: results.compare("worst.coverage")) < 30  # one such table is 24 MB
    assert results.compare("worst.coverage").table["low"].notna().all()


def test_the_cautious_forest_needs_no_cell_for_each_row_and_focal_set():
    rng = np.random.default_rng(0)
    y = rng.integers(40, size=3000)
    X = rng.normal(size=(40, 5))[y] + rng.normal(size=(3000, 5))
    method = "cautious-forest:n_estimators=30,min_samples_leaf=12/strong-dominance"
    fitted = bench.CautiousClassifier(method, random_state=0).fit(X, y)
    n_focal = len(fitted.estimator_.focal)
    assert n_focal > 1000
    assert peak(lambda: fitted.predict_set(X)) < 8 * len(X) * n_focal / 1e6 / 3


@pytest.mark.parametrize("flag", ["--data", "--proba"])
def test_a_last_column_of_free_text_is_refused_at_little_cost(cli, flag):
    notes = [f"note {row}" for row in range(2000)]
    notes[5] = "word " * 10_000
    write("notes.csv", "a,b,note\n" + "".join(f"0.5,0.5,{note}\n" for note in notes))
    cli("run", "--data=absent.csv")  # which imports
    errors = []
    assert peak(lambda: errors.append(cli("run", flag, "notes.csv").stderr)) < 40
    assert "2000 distinct values" in errors[0]


HUNGRY = """
    @bench.rule(learn=lambda proba, y: os.getpid())
    def notes_worker(proba, learned, *, turn=0):
        with open("workers", "a") as file:
            print(learned, file=file)
        return proba > 0.5
    @bench.rule
    def hungry(proba):
        return np.ones(2**58, dtype=bool)
    @bench.rule
    def killed(proba):
        os.kill(os.getpid(), 9)
"""


def test_a_task_that_runs_out_says_so_and_its_worker_is_replaced():
    methods = ["notes-worker", "hungry", "notes-worker:turn=1", "killed"]
    table = bench.run(
        data="iris", models=["nbc"], methods=methods, plugins=[plugin("hungry.py", HUNGRY)]
    ).table
    assert table["status"].tolist() == ["ok", "failed", "ok", "failed"]
    assert table["reason"][1].startswith("Out of memory") and "out of memory" in table["reason"][3]
    assert len(set(Path("workers").read_text().split())) == 2


def test_a_worker_with_no_room_for_its_task_says_so(monkeypatch):
    class Endless:
        shape, dtype = (2**40, 2**18), np.dtype(bool)

        def __len__(self):
            return 0

    def run(self, packed_task, options, post, run=LocalPool._run):
        run(self, PackedTask(packed_task.pickled, [Endless()]), options, post)

    monkeypatch.setattr(LocalPool, "_run", run)
    with pytest.raises(RuntimeError, match="Out of memory"):
        bench.run(data="iris", methods=["nbc/argmax"])


@pytest.mark.parametrize("error", [MemoryError(), OSError(errno.ENOMEM, "Cannot allocate memory")])
def test_running_out_is_never_blamed_on_a_file(cli, no_figures, monkeypatch, error):
    def fail(*arguments, **options):
        raise error

    np.save("proba.npy", np.eye(3))
    assert cli(*SMALL).returncode == 0
    monkeypatch.setattr(cache, "read_arrays", fail)
    monkeypatch.setattr(np, "load", fail)
    for words in (SMALL, ("run", "--proba=proba.npy")):
        result = cli(*words)
        assert (result.returncode, result.stderr[:20]) == (1, "error: Out of memory")


@pytest.mark.parametrize("name", ["big.csv", "big.arff", "big.npz"])
def test_a_file_past_the_cell_limit_is_refused_before_it_is_parsed(monkeypatch, name):
    write("big.csv", "a,b\n" + "1,2\n" * 6)
    write("big.arff", "@attribute a real\n@attribute b real\n@data\n% none\n" + "1,2\n" * 6)
    np.savez("big.npz", X=np.ones((6, 2), dtype=bool))
    monkeypatch.setattr(size_limits, "MOST_CELLS", 11)
    for module, parser in ((delimited, "_parsed"), (arff, "_row"), (pd, "Series")):
        monkeypatch.setattr(module, parser, None)
    with pytest.raises(bench.InputError, match="too many cells"):
        bench.read_data(name)


def test_large_sets_wait_on_disk_reach_workers_and_pickles_and_leave_nothing(
    monkeypatch, no_figures
):
    @bench.report
    def count(results):
        return str(results.sets("given", "lac").sum())

    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch").resolve()))
    monkeypatch.setattr(compact, "_MOST_IN_MEMORY", 0)
    proba, y = probabilities(300, 5)
    expected = bench.calibrate("lac", proba, y).predict_set(proba[:100])
    results = bench.run(proba=(proba, y), test=(proba[:100], y[:100]), methods=["lac"], out="out")
    assert Path("out/count.md").read_text() == f"{expected.sum()}\n"
    assert any(Path("scratch").iterdir())
    pickled = pickle.dumps(results)
    del results
    gc.collect()
    assert not any(Path("scratch").iterdir())
    assert np.array_equal(pickle.loads(pickled).sets("given", "lac"), expected)


def test_a_worker_that_dies_under_a_cap_names_memory_as_a_possible_cause(shell):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 40, 1 << 40))

    file = plugin("quits.py", "@bench.rule\ndef quits(proba): os._exit(1)")
    result = shell("run", "--data=iris", "--methods=nbc/quits", "--plugin", file, preexec_fn=cap)
    assert "status 1. Its memory is capped, so it may be out of memory." in result.stderr
