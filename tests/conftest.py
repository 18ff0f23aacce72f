import gc
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import WITHOUT_FIGURES
from without_figures import forget_figures

from bench.cli import main
from bench.plugins import registry
from bench.plugins.records import RECORDS

SLOWEST_FILES = ["test_faults.py", "test_paper_suites.py", "test_architecture.py"]
REFERENCE = Path(__file__).parents[2] / "shared" / "reference"


def pytest_addoption(parser):
    parser.addoption("--simulations", type=int, default=150, help="of each design of a run")


def pytest_configure():
    """With torch and pandas loaded, the collector's default pace costs a part of every test."""
    gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    """The slow files go first, so that no core is left waiting for one at the end."""
    items.sort(key=lambda item: item.path.name not in SLOWEST_FILES)


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    """Each test has its own folder and cache, and what it registers is forgotten."""
    monkeypatch.chdir(tmp_path)
    np.random.seed(0)  # noqa: NPY002  (an estimator with no random_state draws from it)
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    for record in RECORDS.values():
        registry.available(record)
    monkeypatch.setattr(registry, "_builtins", dict(registry._builtins))
    monkeypatch.setattr(registry, "_users", dict(registry._users))


@pytest.fixture
def reference():
    if not REFERENCE.is_dir():
        pytest.skip("the reference data is not beside this checkout")
    return REFERENCE


@pytest.fixture
def no_figures():
    forget_figures()


@pytest.fixture
def cli(capfd):
    """The command line, in this process."""

    def run(*words):
        capfd.readouterr()
        status = main([str(word) for word in words])
        return subprocess.CompletedProcess(words, status, *capfd.readouterr())

    return run


@pytest.fixture
def shell():
    """The command line, in a process of its own."""

    def run(*words, figures=False, **options):
        program = [sys.executable, "-m", "bench"] if figures else WITHOUT_FIGURES
        command = [*program, *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)

    return run
