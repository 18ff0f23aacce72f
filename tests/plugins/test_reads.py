"""The cache follows the files and variables that a plugin read."""

import os
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from samples import computed, plugin, probabilities
from sklearn.naive_bayes import GaussianNB

import bench


def in_a_file(cut, _):
    Path("cut.txt").write_text(str(cut))


def in_a_variable(cut, monkeypatch):
    monkeypatch.setenv("MY_CUT", str(cut))


def in_a_new_variable(cut, monkeypatch):
    if cut:
        in_a_variable(cut, monkeypatch)


def in_a_new_file(cut, _):
    Path("cuts").mkdir(exist_ok=True)
    Path("cuts", f"{cut}.txt").touch()


def in_a_database(cut, _):
    with closing(sqlite3.connect("cuts.db", isolation_level=None)) as database:
        database.execute(f"pragma user_version = {cut}")


READERS = {
    "float(open('cut.txt').read())": in_a_file,
    "np.loadtxt('cut.txt')": in_a_file,
    "ThreadPoolExecutor().submit(np.loadtxt, 'cut.txt').result()": in_a_file,
    "float(os.environ['MY_CUT'])": in_a_variable,
    "float(os.path.expandvars('$MY_CUT'))": in_a_variable,
    "float(os.getenv('MY_CUT', 0))": in_a_new_variable,
    "max(float(path.stem) for path in Path('cuts').glob('*'))": in_a_new_file,
    "sqlite3.connect('cuts.db').execute('pragma user_version').fetchone()[0]": in_a_database,
}
IMPORTS = """import os, sqlite3, tempfile, functools
import numpy as np
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
"""


def sizes_and_work(capfd, methods=("mine",), **options):
    capfd.readouterr()
    options = {"proba": probabilities(200, 3), "jobs": 0} | options
    results = bench.run(methods=list(methods), **options)
    return set(results.table["size"]), computed(capfd.readouterr().err) > 0


@pytest.mark.slow
@pytest.mark.parametrize("when", ["called", "imported"])
@pytest.mark.parametrize("reading", READERS)
def test_a_change_to_what_a_rule_read_is_seen(reading, when, monkeypatch, capfd):
    top, cut = (f"CUT = {reading}", "CUT") if when == "imported" else ("", reading)
    file = plugin("mine.py", f"{IMPORTS}{top}\n@bench.rule\ndef mine(p):\n    return p >= {cut}")
    READERS[reading](0, monkeypatch)
    sizes, _ = sizes_and_work(capfd, plugins=[file])
    assert sizes_and_work(capfd, plugins=[file]) == (sizes, False)
    READERS[reading](2, monkeypatch)
    assert sizes_and_work(capfd, plugins=[file]) == ({0}, True) != (sizes, True)


@pytest.mark.slow
def test_what_a_worker_remembers_counts_for_its_later_tasks(capfd):
    file = plugin(
        "mine.py",
        f"{IMPORTS}cut = functools.cache(np.loadtxt)\n"
        "@bench.rule\ndef mine(p, *, more=0):\n    return p >= cut('cut.txt') + more",
    )
    options = {"methods": ["mine", "mine:more=-1"], "plugins": [file], "jobs": 1}
    in_a_file(0, None)
    sizes, _ = sizes_and_work(capfd, **options)
    assert sizes_and_work(capfd, **options) == (sizes, False)
    in_a_file(3, None)
    assert sizes_and_work(capfd, **options) == ({0}, True)


@cache
def remembered_cut():
    return float(Path("cut.txt").read_text())


def test_scores_from_a_remembered_file_are_not_stored_as_those_of_the_new_one(capfd):
    @bench.rule
    def mine(proba):
        return proba >= remembered_cut()

    for cut in (0, 2):
        in_a_file(cut, None)
        sizes_and_work(capfd)
    remembered_cut.cache_clear()
    assert sizes_and_work(capfd) == ({0}, True)


def test_logs_and_temporary_files_are_no_inputs(capfd):
    file = plugin(
        "mine.py",
        f"""{IMPORTS}
@bench.rule
def mine(proba):
    print("called", file=open("log.txt", "a"))
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{{folder}}/p.npy", proba)
        return np.load(f"{{folder}}/p.npy") > 0.2""",
    )
    assert [sizes_and_work(capfd, plugins=[file])[1] for _ in range(2)] == [True, False]
    assert type(os.environ) is os._Environ


def test_a_file_that_an_estimator_reads_is_seen(capfd):
    class FromFile(GaussianNB):
        def fit(self, X, y):
            super().fit(X, y).class_prior_ = np.loadtxt("prior.txt")
            return self

    accuracies = []
    for prior in ("1 1 1", "1 1e-300 1e-300"):
        Path("prior.txt").write_text(prior)
        results = bench.run(data="iris", models=[FromFile()], methods=["argmax"], jobs=0)
        accuracies += results.table["acc"].tolist()
    assert accuracies[0] > 0.85 > accuracies[1]
