"""A time is the best of several runs. Memory is the peak that NumPy allocates beyond the input."""

import time
import tracemalloc
from collections.abc import Callable

import numpy as np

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
