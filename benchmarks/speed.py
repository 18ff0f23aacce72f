"""Each piece of work beside its baseline, in one run, through the public functions.

`make speed` runs this. A time is the best of several runs. Memory is the peak that NumPy allocates
beyond the input, measured in a run of its own. docs/performance.md has the figures.
"""

import argparse
import importlib
import os
import subprocess
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from tempfile import TemporaryDirectory

import numpy as np
import optuna
import pandas as pd

import bench
from bench import Array

Work = Callable[[], object]
QUIET = subprocess.DEVNULL


def seconds(work: Work, repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def megabytes(work: Work) -> float:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def line(
    name: str,
    ours: float,
    baseline: float | None = None,
    memory: float | None = None,
    target: str = "",
) -> None:
    """Print one line of the table. Times are in seconds, and memory is in megabytes."""
    against = f"{baseline:9.3f} s {baseline / ours:7.2f}×" if baseline else ""
    peak = f"{memory:5.0f} MB" if memory else ""
    print(f"{name:<44} {ours:8.4f} s {against:>20} {peak:>8}  {target}", flush=True)


def sample(n_rows: int, n_classes: int) -> tuple[Array, Array]:
    """A softmax of normal logits with standard deviation 3, and labels drawn from it."""
    rng = np.random.default_rng(0)
    proba = np.exp(rng.normal(0, 3, (n_rows, n_classes)))
    proba /= proba.sum(axis=1, keepdims=True)
    draws = rng.random((n_rows, 1))
    is_passed = proba.cumsum(axis=1) < draws
    y = is_passed.sum(axis=1).clip(max=n_classes - 1)
    return proba, y


def sample_masses(n_rows: int, n_classes: int, n_focal: int) -> bench.Masses:
    """Masses on each single class, and on random sets of about four classes."""
    rng = np.random.default_rng(0)
    first_members = np.arange(n_focal) % n_classes
    focal = np.eye(n_classes, dtype=bool)[first_members]
    draws = rng.random((n_focal - n_classes, n_classes))
    focal[n_classes:] |= draws < 3 / n_classes
    mass = rng.dirichlet(np.full(n_focal, 0.1), n_rows)
    return bench.Masses(focal, mass)


def ndc_by_sorting(proba: Array, beta: float = 1.0) -> Array:
    order = np.argsort(-proba, axis=1)
    sizes = np.arange(1, proba.shape[1] + 1)
    totals = np.take_along_axis(proba, order, axis=1).cumsum(axis=1)
    utility = totals / (beta**2 + sizes)
    best_size = utility.argmax(axis=1) + 1
    sets = np.empty(proba.shape, dtype=bool)
    np.put_along_axis(sets, order, sizes <= best_size[:, None], axis=1)
    return sets


def eclair_by_enumeration(masses: bench.Masses) -> Array:
    n_classes = masses.shape[1]
    codes = np.arange(1, 1 << n_classes)
    bits = (codes[:, None] >> np.arange(n_classes)) & 1
    subsets = bits.astype(float)
    overlap = masses.focal @ subsets.T
    focal_sizes = masses.focal.sum(axis=1, keepdims=True)
    f_beta = 2 * overlap / (focal_sizes + subsets.sum(axis=1))
    blocks = np.array_split(masses.mass, 100)
    best = [(block @ f_beta).argmax(axis=1) for block in blocks]
    return np.asarray(subsets[np.concatenate(best)], dtype=bool)


def time_ndc(proba: Array, target: str) -> float:
    """Print ndc's line for these probabilities, and give its time."""
    work = partial(bench.decide, "ndc", proba)
    baseline = partial(ndc_by_sorting, proba)
    assert np.array_equal(work(), baseline())
    ours = seconds(work, repeats=30)
    n_rows, n_classes = proba.shape
    line(
        f"ndc, {n_rows:,} × {n_classes:,}",
        ours,
        baseline=seconds(baseline, repeats=3),
        memory=megabytes(work),
        target=target,
    )
    return ours


def ndc() -> None:
    narrow, _ = sample(1_000_000, 10)
    time_ndc(narrow, target="5×")
    wide, _ = sample(50_000, 1000)
    ours = time_ndc(wide, target="25×")

    one_pass = seconds(partial(wide.argmax, axis=1), repeats=9)
    print(f"  that is {ours / one_pass:.1f} argmax passes (aim: 3 or less)")
    work = partial(bench.decide, "ndc", wide.astype(np.float32))
    line("  the same in float32 (the sets take 50 MB)", seconds(work), memory=megabytes(work))


def exact() -> None:
    proba, y = sample(12_000, 10)

    def u65(trial: optuna.Trial) -> float:
        beta = trial.suggest_float("beta", 0, 3)
        sets = ndc_by_sorting(proba, beta)
        hit = sets[np.arange(len(y)), y]
        z = hit / sets.sum(axis=1)
        return float(np.mean(1.6 * z - 0.6 * z**2))

    def search() -> None:
        sampler = optuna.samplers.TPESampler(seed=0)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.optimize(u65, n_trials=100)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    work = partial(bench.calibrate, "ndc+exact", proba, y)
    line(
        "ndc+exact, 12,000 × 10",
        seconds(work, repeats=100),
        baseline=seconds(search, repeats=3),
        memory=megabytes(work),
        target="50×",
    )


def by_mapie(score: str, proba: Array, y: Array) -> None:
    from mapie.classification import SplitConformalClassifier

    stored = importlib.import_module("bench.builtin.methods.rules._mapie").Stored().fit(proba)
    half = len(y) // 2
    mapie = SplitConformalClassifier(stored, 0.95, score, prefit=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        mapie.conformalize(proba[:half], y[:half]).predict_set(proba[half:])


def by_us(method: str, proba: Array, y: Array) -> None:
    half = len(y) // 2
    bench.calibrate(method, proba[:half], y[:half]).predict_set(proba[half:])


def conformal() -> None:
    """Half the rows calibrate, and the rest get sets."""
    for shape in ((100_000, 10), (20_000, 1000)):
        rows = sample(*shape)
        size = "{:,} × {:,}".format(*shape)
        baseline = seconds(partial(by_mapie, "aps", *rows), repeats=3)
        for method in ("aps", "saps", "raps:penalty=0.01,free=2"):
            ours = seconds(partial(by_us, method, *rows), repeats=3)
            line(f"{method}, {size}", ours, baseline, target="4× MAPIE's APS")
    rows = sample(100_000, 10)
    ours, baseline = (seconds(partial(work, "lac", *rows)) for work in (by_us, by_mapie))
    line("lac, 100,000 × 10", ours, baseline, target="5× MAPIE's LAC")
    proba, _ = sample(20_000, 1000)
    ours, baseline = (seconds(partial(bench.decide, rule, proba)) for rule in ("utility", "ndc"))
    line("utility, 20,000 × 1,000", ours, baseline, target="0.2× ndc")


def serving() -> None:
    proba, y = sample(2000, 150)
    frame = pd.DataFrame(proba).add_prefix("intent_")
    rule = bench.calibrate("ndc+exact", frame, frame.columns[y])
    of_array = seconds(partial(rule.predict_set, proba[:1]), repeats=2000)
    frames = {"one block": frame, "read_csv": pd.read_csv(StringIO(frame.to_csv(index=False)))}
    for origin, rows in frames.items():
        ours = seconds(partial(rule.predict_set, rows[:1]), repeats=2000)
        name = f"1,000 × a frame's row of 150, {origin}"
        line(name, 1000 * ours, 1000 * of_array, target="0.33× of an array")


def eclair() -> None:
    masses = sample_masses(10_000, 16, 60)
    work = partial(bench.decide, "eclair", masses)
    baseline = partial(eclair_by_enumeration, masses)
    assert np.array_equal(work(), baseline())
    line(
        "eclair, 10,000 × 16, 60 focal sets",
        seconds(work),
        baseline=seconds(baseline, repeats=2),
        memory=megabytes(work),
        target="30×",
    )

    masses = sample_masses(10_000, 100, 300)
    work = partial(bench.decide, "eclair", masses)
    line(
        "eclair, 10,000 × 100, 300 focal sets",
        seconds(work, repeats=2),
        memory=megabytes(work),
        target="under 1 GB",
    )


def growth() -> None:
    def ndc_work(n_rows: int) -> Work:
        proba, _ = sample(n_rows, 10)
        return partial(bench.decide, "ndc", proba)

    def exact_work(n_rows: int) -> Work:
        proba, y = sample(n_rows, 10)
        return partial(bench.calibrate, "ndc+exact", proba, y)

    def eclair_work(n_rows: int) -> Work:
        masses = sample_masses(n_rows, 16, 60)
        return partial(bench.decide, "eclair", masses)

    cases = [
        ("ndc", ndc_work, 200_000),
        ("ndc+exact", exact_work, 12_000),
        ("eclair", eclair_work, 10_000),
    ]
    for method, work_on, n_rows in cases:
        small = work_on(n_rows)
        large = work_on(10 * n_rows)
        time_ratio = seconds(large) / seconds(small)
        memory_ratio = megabytes(large) / megabytes(small)
        name = f"{method}, from {n_rows:,} rows"
        ratios = f"time {time_ratio:.1f}×, memory {memory_ratio:.1f}×"
        print(f"ten times the rows: {name:<28} {ratios} (at most about 12×)")


def plain_epoch(X: Array, y: Array) -> None:
    """One epoch of the paper's network, written as PyTorch's tutorials would."""
    import torch
    from torch import nn

    net = nn.Sequential(
        nn.Conv2d(1, 32, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Dropout(0.1),
        nn.Conv2d(32, 64, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Dropout(0.15),
        nn.Conv2d(64, 128, 3),
        nn.ReLU(),
        nn.Dropout(0.25),
        nn.Flatten(),
        nn.Linear(1152, 128),
        nn.ReLU(),
        nn.Dropout(0.3),
        nn.Linear(128, 10),
    )
    optimiser = torch.optim.AdamW(net.parameters())
    images = torch.tensor(X).reshape(-1, 1, 28, 28) / 255
    labels = torch.tensor(y)
    for rows in torch.randperm(len(y)).split(128):
        optimiser.zero_grad()
        logits = net(images[rows])
        loss = nn.functional.cross_entropy(logits, labels[rows])
        loss.backward()
        optimiser.step()


def cnn() -> None:
    rng = np.random.default_rng(0)
    X = rng.integers(256, size=(48_000, 784), dtype=np.uint8)
    y = rng.integers(10, size=48_000)
    classifier = bench.CautiousClassifier("cnn:epochs=1/argmax")
    baseline = seconds(partial(plain_epoch, X, y), repeats=2)
    ours = seconds(partial(classifier.fit, X, y), repeats=2)
    line("a CNN epoch, 48,000 images", ours, baseline, target="1.3×")


def files() -> None:
    """Whole processes, as a user would time them."""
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="the parts to run, such as ndc or serving")
    parser.add_argument("--data-dir", help="a folder that holds the UCI tables as NAME.csv")
    arguments = parser.parse_args()
    parts: dict[str, Work] = {
        "ndc": ndc,
        "exact": exact,
        "conformal": conformal,
        "serving": serving,
        "eclair": eclair,
        "growth": growth,
        "files": files,
        "cnn": cnn,
        "jobs": partial(jobs, arguments.data_dir),
    }
    print(f"{'work':<44} {'ours':>10} {'baseline':>11} {'ratio':>8} {'memory':>8}  target")
    for name in arguments.only or parts:
        parts[name]()


if __name__ == "__main__":
    main()
