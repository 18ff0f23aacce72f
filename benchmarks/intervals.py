"""Each kind of interval: repeat a whole run on new data, and see how often it holds the truth."""

import tempfile
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import partial
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array

from . import worlds
from .worlds import Generator

_LEAST_COVERAGE = 0.9
_LAC, _APS, _NDC = "lac:epsilon=0.1", "aps:epsilon=0.1,last_label=randomized", "ndc+exact"

# Each as a metric and a method. That of `aps` is its difference from `lac`.
QUANTITIES = {
    "size of `lac`": ("size", _LAC),
    "coverage of `lac`": ("impr.acc", _LAC),
    "u65 of `ndc+exact`": ("u65", _NDC),
    "size of `aps` less `lac`": ("size", _APS),
    "worst.coverage of `lac`": ("worst.coverage", _LAC),
}

Options = dict[str, Any]  # of `bench.run`


def _outputs(rng: Generator, **options: Any) -> Options:
    sample = worlds.independent(rng, 2000, skill=1.8)
    return {"proba": (sample.X, sample.y), **options}


def _outputs_in_units(rng: Generator, role: str) -> Options:
    """Groups, or days on which the model is better or worse."""
    sample = worlds.grouped(rng, 3000, size=25)
    table = pd.DataFrame(sample.X).assign(unit=sample.inputs["group"], y=sample.y)
    return {"proba": table, role: "unit", "calibration": 0.5}


def _table(rng: Generator, **options: Any) -> Options:
    sample = worlds.blobs(rng, 1000, spread=1)
    return {"data": (sample.X, sample.y), "models": ["lda"], **options}


def _with_a_missed_class(rng: Generator, **options: Any) -> Options:
    """A tenth of the rows look like those of another class."""
    sample = worlds.blobs(rng, 1000, spread=0.4)
    y = np.where((sample.y == 0) & (rng.random(1000) < 0.4), worlds.N_CLASSES, sample.y)
    return {"data": (sample.X, y), "models": ["lda"], **options}


def _fixed_test_rows(rng: Generator, seeds: int) -> Options:
    """The seed matters much to so small a forest."""
    known, test = (worlds.blobs(rng, n_rows, spread=1) for n_rows in (1500, 1500))
    model = "forest:n_estimators=3,min_samples_leaf=30"
    return {"data": bench.Data(known.X, known.y, test.X, test.y), "models": [model], "seeds": seeds}


@bench.dataset
def fresh_blobs(seed: int, *, stream: int = 0) -> bench.Data:
    """New rows for each seed and stream."""
    sample = worlds.blobs(np.random.default_rng([seed, stream]), 1000, spread=1)
    return bench.Data(sample.X, sample.y)


def _fresh_data(rng: Generator) -> Options:
    return {"data": f"fresh-blobs:stream={rng.integers(10**9)}", "models": ["lda"], "seeds": 6}


def _datasets(rng: Generator) -> Options:
    names = [f"fresh-blobs:stream={stream}" for stream in rng.integers(10**9, size=6)]
    return {"data": names, "models": ["lda"], "resamples": 0}


DESIGNS: dict[str, Callable[[Generator], Options]] = {
    "outputs, one split": _outputs,
    "outputs, 6 seeds": partial(_outputs, seeds=6),
    "outputs, 20 seeds": partial(_outputs, seeds=20, calibration=0.5),
    "outputs, 6 folds": partial(_outputs, folds=6),
    "outputs by group, one split": partial(_outputs_in_units, role="group"),
    "outputs by time": partial(_outputs_in_units, role="time"),
    "fixed test rows, 2 seeds": partial(_fixed_test_rows, seeds=2),
    "fixed test rows, 6 seeds": partial(_fixed_test_rows, seeds=6),
    "a table, 6 seeds": partial(_table, seeds=6),
    "a table, 20 seeds": partial(_table, seeds=20),
    "a table with a missed class, 6 folds": partial(_with_a_missed_class, folds=6),
    "new data for each of 6 seeds": _fresh_data,
    "6 datasets": _datasets,
}


@dataclass(frozen=True)
class Finding:
    """How often the interval holds the truth, and its mean width over the right one."""

    coverage: float
    width: float
    n_samples: int

    @property
    def holds(self) -> bool:
        error = np.sqrt(_LEAST_COVERAGE * (1 - _LEAST_COVERAGE) / self.n_samples)
        return bool(self.coverage >= _LEAST_COVERAGE - 2 * error)

    def __str__(self) -> str:
        return f"{self.coverage:.0%}, {self.width:.1f}×" + ("" if self.holds else " FAILS")


def _estimate(results: bench.Results, metric: str, method: str) -> list[float]:
    """With its interval."""
    line = results.leaderboard(metric, against=_LAC).set_index("method").loc[method]
    if method == _APS:
        return list(line[["vs.against", "vs.against.low", "vs.against.high"]])
    return list(line[[metric, "low", "high"]])


def _coverage_by_class(results: bench.Results) -> Array:
    y, sets = results.labels(), results.sets(results.table["model"][0], _LAC)
    return np.asarray(np.bincount(y, sets[np.arange(len(y)), y]) / np.bincount(y))


def simulate(design: str, n_samples: int) -> list[Finding]:
    """For each of QUANTITIES. The truth is the mean over all samples, or the least class's mean."""
    estimates, by_class = [], []
    for seed in range(n_samples):
        options = DESIGNS[design](np.random.default_rng(seed))
        with (
            tempfile.TemporaryDirectory() as cache,
            warnings.catch_warnings(action="ignore"),
            redirect_stderr(StringIO()),
        ):
            if isinstance(options.get("proba"), pd.DataFrame):
                options["proba"].to_csv(f"{cache}/outputs.csv", index=False)
                options["proba"] = f"{cache}/outputs.csv"
            results = bench.run(methods=[_LAC, _APS, _NDC], jobs=0, cache=cache, **options)
        estimates.append([_estimate(results, *quantity) for quantity in QUANTITIES.values()])
        by_class.append(_coverage_by_class(results))
    means, lows, highs = np.moveaxis(np.array(estimates), 2, 0)
    truths = np.append(means.mean(axis=0)[:-1], np.mean(by_class, axis=0).min())
    coverages = np.mean((lows <= truths) & (truths <= highs), axis=0)
    right_widths = 2 * np.quantile(np.abs(means - truths), 0.95, axis=0)
    widths = np.mean(highs - lows, axis=0) / right_widths
    return [Finding(*pair, n_samples) for pair in zip(coverages, widths, strict=True)]
