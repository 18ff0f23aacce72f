import subprocess
import sys
from pathlib import Path

import pytest

from bench.cli import main
from bench.plugins import registry

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    """Each test has its own folder and cache, and what it registers is forgotten."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    for kind in registry.KINDS:
        registry.available(kind)
    monkeypatch.setattr(registry, "_plugins", dict(registry._plugins))


@pytest.fixture
def reference():
    if not REFERENCE.is_dir():
        pytest.skip("the reference data is not beside this checkout")
    return REFERENCE


@pytest.fixture
def no_figures():
    """Drawing takes most of a small run's time."""
    for name in (
        "scores",
        "coverage-size",
        "class-coverage",
        "together",
        "critical-difference",
        "intervals",
    ):
        del registry._plugins["report", name]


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

    def run(*words, **options):
        command = [sys.executable, "-m", "bench", *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)

    return run
