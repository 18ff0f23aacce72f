import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import psutil
import pytest
from samples import SMALL, is_a_picture, plugin, write

import bench

pytestmark = pytest.mark.slow

FAULTY = """
    import ctypes, sys
    @bench.rule
    def raises(proba): raise KeyError("lost")
    @bench.rule
    def exits(proba): sys.exit(3)
    @bench.rule
    def quits(proba): os._exit(4)
    @bench.rule
    def crashes(proba): ctypes.string_at(0)
    @bench.rule
    def hangs(proba): time.sleep(600)
    @bench.rule
    def chatters(proba): print("noise"); return proba > 0.5
"""
REASONS = {
    "raises": "KeyError: 'lost'",
    "exits": "SystemExit: 3",
    "quits": "status 4",
    "crashes": "signal 11",
    "hangs": "timeout of 3 s",
}


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_faults_become_rows(**where):
    methods = ["argmax", *REASONS, "chatters", "ndc"]
    rows = bench.run(
        data="iris",
        models=["nbc"],
        methods=methods,
        plugins=plugin("faulty.py", FAULTY),
        timeout=3,
        **where,
    )
    rows = rows.table.set_index("method")
    assert rows.index[rows["status"] == "failed"].tolist() == list(REASONS)
    assert all(reason in rows.loc[name, "reason"] for name, reason in REASONS.items()), rows[
        "reason"
    ].tolist()


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_faulty_plugin_costs_only_its_row(jobs):
    before = set(psutil.Process().children(recursive=True))
    assert_faults_become_rows(jobs=jobs)
    assert set(psutil.Process().children(recursive=True)) <= before


def test_the_timeout_is_not_for_built_in_reports(no_figures):
    suite = 'datasets = ["simulated:train=30"]\nmodels = ["nbc"]\nreports = ["eclair-pairs"]'
    results = bench.run(write("suite.toml", suite), methods=["argmax"], timeout=0.4, out="out")
    assert results.manifest["failures"] == {}
    assert is_a_picture("out/fig4.png")


def test_a_failure_is_exit_status_1_and_only_its_row_reruns_once_mended(cli, no_figures):
    words = (*SMALL, "mine", "--plugin", "mine.py")
    plugin("mine.py", "@bench.rule\ndef mine(proba):\n    return 1 / 0")
    failed = cli(*words)
    assert failed.returncode == 1
    assert "mine.py, line 6" in failed.stderr and "Not ranked: mine" in failed.stdout
    plugin("mine.py", "@bench.rule\ndef mine(proba):\n    return proba > 0")
    mended = cli(*words)
    assert (mended.returncode, "1 tasks computed" in mended.stderr) == (0, True)


def test_a_crashing_model_dataset_metric_or_report_loses_nothing_else(no_figures):
    kinds = ("model", "dataset", "metric", "report")
    file = plugin(
        "crash.py", "".join(f"@bench.{kind}\ndef bad_{kind}(): os._exit(9)\n" for kind in kinds)
    )
    results = bench.run(
        data=["iris", "bad-dataset"],
        models=["nbc", "bad-model"],
        methods=["ndc"],
        plugins=[file],
        out="out",
    )
    assert results.table["status"].tolist() == ["ok", "failed", "failed", "failed"]
    assert set(results.manifest["failures"]) == {"metric bad-metric", "report bad-report"}
    assert Path("out/report.html").exists()


@pytest.mark.parametrize(
    "stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name
)
def test_a_stopped_run_leaves_no_worker_and_resumes_from_its_checkpoint(cli, no_figures, stop):
    file = plugin(
        "slow.py",
        """
        import subprocess
        from sklearn.naive_bayes import GaussianNB
        @bench.model
        def slow(checkpoint):
            if checkpoint.load() is None:
                checkpoint.save({"epoch": np.array(1)})
                subprocess.Popen(["sleep", "100"])
                open("started", "w").close()
                time.sleep(600)
            return GaussianNB()
        """,
    )
    words = [
        "run",
        "--data",
        "iris",
        "--models",
        "nbc",
        "slow",
        "--methods",
        "argmax",
        "utility",
        "--plugin",
        str(file),
    ]
    reset = (
        "import signal, runpy; signal.signal(2, signal.default_int_handler); "
        "runpy.run_module('bench', run_name='__main__')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", reset, *words], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            wait_for(
                lambda: (
                    Path("started").exists() and len(list(Path("cache/store").glob("*.npz"))) == 5
                )
            )
            workers = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert workers and process.returncode != 0
    wait_for(lambda: all(map(is_gone, workers)), 20)
    resumed = cli(*words, "--jobs", 0)
    assert "1 tasks computed" in resumed.stderr  # its evidence is nbc's, whose rules are done
    assert pd.read_csv("results/iris/results.csv").groupby("method")["u65"].nunique().tolist() == [
        1,
        1,
    ]


@contextmanager
def dask_cluster(folder):
    """A real scheduler and two workers, which have their own folder and cache."""
    folder.mkdir()
    file, dask = str(folder / "scheduler.json"), [sys.executable, "-m", "dask"]
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        file,
    ]
    commands = [
        [*dask, "scheduler", "--port", "0", *common],
        *[[*dask, "worker", "--nthreads", "1", "--no-nanny", *common]] * 2,
    ]
    options = {
        "cwd": folder,
        "env": os.environ | {"BENCH_CACHE": str(folder / "unused")},
        "stderr": subprocess.DEVNULL,
    }
    processes = [subprocess.Popen(command, **options) for command in commands]
    try:
        wait_for(lambda: Path(file).exists() and Path(file).read_text().endswith("}"))
        yield (
            json.loads(Path(file).read_text())["address"],
            [psutil.Process(p.pid) for p in processes[1:]],
        )
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_serial_parallel_and_cluster_runs_agree_and_the_cluster_survives_faults(tmp_path):
    pytest.importorskip("distributed")
    write("private/helper.py", "CUT = 0.3")
    code = "import helper\n@bench.rule\ndef mine(proba):\n    return proba >= helper.CUT\n"

    def scores(**where):
        options = {
            "models": ["forest:n_estimators=9", "logistic"],
            "methods": ["mine", "ndc+exact", "eclair"],
            "folds": 2,
            "refit": True,
            "apart": True,
            "sweep": {"noise": [0.2], "shift": [0, 1], "forest.max_depth": [3]},
        }
        return bench.run(
            data="wine", plugins=["private/mine.py"], force=True, **options, **where
        ).table

    plugin("private/mine.py", code)
    with dask_cluster(tmp_path / "elsewhere") as (address, workers):
        serial = scores(jobs=0)
        assert set(serial["status"]) == {"ok"}
        pd.testing.assert_frame_equal(scores(jobs=2), serial, check_exact=True)
        # It deletes its own source once loaded, so no worker can have read the files.
        plugin(
            "private/mine.py",
            code
            + f"import shutil; shutil.rmtree({str(tmp_path / 'private')!r}, ignore_errors=True)",
        )
        pd.testing.assert_frame_equal(scores(scheduler=address), serial, check_exact=True)
        assert_faults_become_rows(scheduler=address)
        assert not any(map(is_gone, workers)) and not (tmp_path / "elsewhere/unused").exists()
        wait_for(lambda: not any(worker.children() for worker in workers))
