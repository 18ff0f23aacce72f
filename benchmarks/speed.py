"""Each piece of work beside its baseline, in one run, through the public functions. `make speed` runs this.

A time is the best of several runs. Memory is the peak that NumPy allocates beyond the input, measured in a run of
its own. docs/performance.md has the figures.
"""

import argparse
import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
import optuna

import bench
from bench import Array

Work = Callable[[], object]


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
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def line(name: str, ours: float, baseline: float | None = None, memory: float | None = None, target: str = "") -> None:
    against = f"{baseline:9.3f} s {baseline / ours:7.2f}×" if baseline else " " * 20
    print(f"{name:<44} {ours:8.4f} s {against} {f'{memory:5.0f} MB' if memory else '':>8}  {target}", flush=True)


def sample(n_rows: int, n_classes: int) -> tuple[Array, Array]:
    """A softmax of normal logits with standard deviation 3, and labels drawn from it."""
    rng = np.random.default_rng(0)
    proba = np.exp(rng.normal(0, 3, (n_rows, n_classes)))
    proba /= proba.sum(axis=1, keepdims=True)
    return proba, (proba.cumsum(axis=1) < rng.random((n_rows, 1))).sum(axis=1).clip(max=n_classes - 1)


def sample_masses(n_rows: int, n_classes: int, n_focal: int) -> bench.Masses:
    rng = np.random.default_rng(0)
    focal = np.eye(n_classes, dtype=bool)[np.arange(n_focal) % n_classes]
    focal[n_classes:] |= rng.random((n_focal - n_classes, n_classes)) < 3 / n_classes
    return bench.Masses(focal, rng.dirichlet(np.full(n_focal, 0.1), n_rows))


def ndc_by_sorting(proba: Array, beta: float = 1.0) -> Array:
    order = np.argsort(-proba, axis=1)
    sizes = np.arange(1, proba.shape[1] + 1)
    best = (np.take_along_axis(proba, order, axis=1).cumsum(axis=1) / (beta**2 + sizes)).argmax(axis=1)
    sets = np.empty(proba.shape, dtype=bool)
    np.put_along_axis(sets, order, sizes <= best[:, None] + 1, axis=1)
    return sets


def eclair_by_enumeration(masses: bench.Masses) -> Array:
    n_classes = masses.shape[1]
    subsets = (np.arange(1, 1 << n_classes)[:, None] >> np.arange(n_classes) & 1).astype(float)
    f_beta = 2 * (masses.focal @ subsets.T) / (masses.focal.sum(axis=1)[:, None] + subsets.sum(axis=1))
    best = [(block @ f_beta).argmax(axis=1) for block in np.array_split(masses.mass, 100)]
    return np.asarray(subsets[np.concatenate(best)], dtype=bool)


def ndc() -> None:
    for shape, target in (((1_000_000, 10), "4×"), ((50_000, 1000), "30×")):
        proba = sample(*shape)[0]
        work = partial(bench.decide, "ndc", proba)
        assert np.array_equal(work(), ndc_by_sorting(proba))
        ours = seconds(work, 9)
        line(
            f"ndc, {shape[0]:,} × {shape[1]:,}",
            ours,
            seconds(partial(ndc_by_sorting, proba), 3),
            megabytes(work),
            target,
        )
    print(f"  that is {ours / seconds(partial(proba.argmax, axis=1), 9):.1f} argmax passes (aim: 3 or less)")
    work = partial(bench.decide, "ndc", proba.astype(np.float32))
    line("  the same in float32 (the sets take 50 MB)", seconds(work), memory=megabytes(work))


def exact() -> None:
    proba, y = sample(12_000, 10)

    def u65(trial: optuna.Trial) -> float:
        sets = ndc_by_sorting(proba, trial.suggest_float("beta", 0, 3))
        z = sets[np.arange(len(y)), y] / sets.sum(axis=1)
        return float(np.mean(1.6 * z - 0.6 * z**2))

    def search() -> None:
        optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0)).optimize(u65, 100)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    work = partial(bench.calibrate, "ndc+exact", proba, y)
    line("ndc+exact, 12,000 × 10", seconds(work, 30), seconds(search, 3), megabytes(work), "70×")


def eclair() -> None:
    masses = sample_masses(10_000, 16, 60)
    work = partial(bench.decide, "eclair", masses)
    assert np.array_equal(work(), eclair_by_enumeration(masses))
    line(
        "eclair, 10,000 × 16, 60 focal sets",
        seconds(work),
        seconds(partial(eclair_by_enumeration, masses), 2),
        megabytes(work),
        "30×",
    )
    work = partial(bench.decide, "eclair", sample_masses(10_000, 100, 300))
    line("eclair, 10,000 × 100, 300 focal sets", seconds(work, 2), memory=megabytes(work), target="under 1 GB")


def growth() -> None:
    cases: dict[str, Callable[[int], Work]] = {
        "ndc, from 200,000 rows": lambda times: partial(bench.decide, "ndc", sample(200_000 * times, 10)[0]),
        "ndc+exact, from 12,000 rows": lambda times: partial(bench.calibrate, "ndc+exact", *sample(12_000 * times, 10)),
        "eclair, from 10,000 rows": lambda times: partial(
            bench.decide, "eclair", sample_masses(10_000 * times, 16, 60)
        ),
    }
    for name, case in cases.items():
        small, large = case(1), case(10)
        ratios = f"time {seconds(large) / seconds(small):.1f}×, memory {megabytes(large) / megabytes(small):.1f}×"
        print(f"ten times the rows: {name:<28} {ratios} (at most about 12×)")


def cnn() -> None:
    import torch
    from torch import nn

    rng = np.random.default_rng(0)
    X, y = rng.integers(256, size=(48_000, 784), dtype=np.uint8), rng.integers(10, size=48_000)

    def plain_epoch() -> None:
        net = nn.Sequential(
            *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.1)),
            *(nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.15)),
            *(nn.Conv2d(64, 128, 3), nn.ReLU(), nn.Dropout(0.25), nn.Flatten()),
            *(nn.Linear(1152, 128), nn.ReLU(), nn.Dropout(0.3), nn.Linear(128, 10)),
        )
        optimiser = torch.optim.AdamW(net.parameters())
        images, labels = torch.tensor(X).reshape(-1, 1, 28, 28) / 255, torch.tensor(y)
        for rows in torch.randperm(len(y)).split(128):
            optimiser.zero_grad()
            nn.functional.cross_entropy(net(images[rows]), labels[rows]).backward()
            optimiser.step()

    baseline = seconds(plain_epoch, 2)
    line(
        "a CNN epoch, 48,000 images",
        seconds(partial(bench.CautiousClassifier("cnn:epochs=1/argmax").fit, X, y), 2),
        baseline,
        target="1.3×",
    )


def jobs(data_dir: str | None) -> None:
    def run(count: int) -> None:
        with TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "bench", "run", "--suite", "uci", "--jobs", str(count)]
            command += ["--cache", scratch, "--out", f"{scratch}/out", *(["--data-dir", data_dir] if data_dir else [])]
            result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
        if result.returncode:
            sys.exit(f"uci did not run, so --jobs is not timed. Try `make speed DATA_DIR=...`.\n{result.stderr[-400:]}")

    line("uci from cold, two jobs against one", seconds(partial(run, 2), 1), seconds(partial(run, 1), 1), target="1.6×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="any of: ndc exact eclair growth cnn jobs")
    parser.add_argument("--data-dir", help="a folder that holds the UCI tables as NAME.csv")
    arguments = parser.parse_args()
    parts: dict[str, Work] = {part.__name__: part for part in (ndc, exact, eclair, growth, cnn)}
    parts["jobs"] = partial(jobs, arguments.data_dir)
    print(f"{'work':<44} {'ours':>10} {'baseline':>11} {'ratio':>8} {'memory':>8}  target")
    for name in arguments.only or parts:
        parts[name]()


if __name__ == "__main__":
    main()
