"""Whole processes, as a user would time them."""

import os
import subprocess
import sys
import time
from contextlib import redirect_stderr, suppress
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

import bench
from bench.execution.cache import cache_folder

from .measuring import line, sample, seconds

QUIET = subprocess.DEVNULL


def files() -> None:
    proba, y = sample(1_000_000, 10)
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2000))).add_prefix("x")
    with TemporaryDirectory() as scratch:
        rows, rule, table = (f"{scratch}/{name}" for name in ("rows.csv", "rule.json", "wide.csv"))
        pd.DataFrame(proba).to_csv(rows, index=False)
        bench.calibrate("lac", proba[:1000], y[:1000]).save(rule)
        predict = ["-m", "bench", "predict", rule, "--proba", rows, "--out", f"{scratch}/sets.csv"]
        read = ["-c", f"import pandas; pandas.read_csv({rows!r})"]
        ours, baseline = (
            seconds(partial(subprocess.run, [sys.executable, *words], check=True, stderr=QUIET))
            for words in (predict, read)
        )
        line("predict on a CSV, 1,000,000 × 10", ours, baseline, target="0.33× of read_csv")
        wide.assign(y=y[:300]).to_csv(table, index=False)
        with redirect_stderr(StringIO()):
            line("read_data, 300 × 2,000", seconds(partial(bench.read_data, table)), target="1 s")


def run_uci(n_jobs: int, data_dir: str | None) -> None:
    """Run the suite from an empty cache, with one thread for each job."""
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    with TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "bench", "run", "--suite", "uci"]
        command += ["--jobs", str(n_jobs)]
        command += ["--cache", scratch]
        command += ["--out", f"{scratch}/out"]
        if data_dir:
            command += ["--data-dir", data_dir]
        result = subprocess.run(command, capture_output=True, text=True, env=environment)
    if result.returncode:
        advice = "uci did not run, so --jobs is not timed. Try `make speed DATA_DIR=...`."
        sys.exit(f"{advice}\n{result.stderr[-400:]}")


def jobs(data_dir: str | None) -> None:
    two_jobs = seconds(partial(run_uci, 2, data_dir), repeats=1)
    one_job = seconds(partial(run_uci, 1, data_dir), repeats=1)
    line("uci from cold, two jobs against one", two_jobs, one_job, target="1.6×")


def published(data_dir: str | None) -> None:
    """A newcomer's rule among the published rows, from an empty cache and with all reports."""
    for suite, target in (("outputs", "under 60 s"), ("tables", "under 5 min")):
        with TemporaryDirectory() as scratch:
            plugin = Path(scratch, "mine.py")
            plugin.write_text(
                "import bench\n\n@bench.conformal\ndef mine(proba):\n    return -proba\n"
            )
            downloads = Path(data_dir) if data_dir else cache_folder(None) / "data" / suite
            if not data_dir:  # so that the files are at hand
                _run_suite(suite, "--methods=argmax", "--seeds=1", f"--out={scratch}/first")
            words = [suite, f"--plugin={plugin}", "--methods=mine", "--with=published"]
            words += [
                f"--data-dir={downloads.resolve()}",
                f"--cache={scratch}",
                f"--out={scratch}/out",
            ]
            took = seconds(partial(_run_suite, *words), repeats=1)
        line(f"a new rule among the published {suite}", took, target=target)


def _run_suite(*words: str) -> None:
    command = [sys.executable, "-m", "bench", "run", "--suite", *words]
    subprocess.run(command, check=True, stdout=QUIET, stderr=QUIET)


def simulated() -> None:
    with TemporaryDirectory() as scratch:
        run = partial(_run_suite, "simulated", f"--out={scratch}/out", f"--cache={scratch}")
        line("a cold simulated", seconds(partial(run, "--force"), repeats=3))
        line("a warm simulated", seconds(run, repeats=3))


def fashion() -> None:
    """It trains the CNN anew, and leaves its work in the usual cache."""
    with TemporaryDirectory() as scratch:
        run = partial(_run_suite, "fashion", f"--out={scratch}")
        cold = seconds(partial(run, "--force"), repeats=1)
        timings = pd.read_csv(f"{scratch}/timings.csv")
        training = timings.query("model == 'cnn'")["train"].iloc[0]
        line("a cold fashion", cold, training, target="0.77× of the CNN's training")
        line("a warm fashion", seconds(run, repeats=3))


def _peak_megabytes(command: list[str]) -> float:
    """Of a process and its workers together, looked at fifty times a second."""
    peak = 0
    with psutil.Popen(command, stdout=QUIET, stderr=QUIET) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"This failed: {' '.join(command)}")
    return peak / 1e6


def memory() -> None:
    """With all reports. This takes about a quarter of an hour."""
    with TemporaryDirectory() as scratch:
        proba, y = sample(50_000, 1000)
        np.savez(f"{scratch}/outputs.npz", proba=proba, y=y)
        del proba
        command = [sys.executable, "-m", "bench", "run", "--proba", f"{scratch}/outputs.npz"]
        command += ["--methods", "lac", "aps", "ndc+exact", "--force", "--cache", scratch]
        for seeds, target in ((2, ""), (40, "1.3× that of 2"), (100, "under 2 GB")):
            start = time.perf_counter()
            peak = _peak_megabytes([*command, f"--seeds={seeds}", f"--out={scratch}/{seeds}"])
            took = time.perf_counter() - start
            line(f"--proba, 50,000 × 1,000, {seeds} seeds", took, memory=peak, target=target)
