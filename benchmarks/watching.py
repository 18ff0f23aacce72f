"""A check that is made every day for a year: its false alarms, and its delay after a change."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import bench

from . import worlds

METHODS = ["lac:epsilon=0.1", "reject+risk:error=0.05,confidence=0.9"]
QUANTITIES = [
    "false alarm, each day alone",
    "false alarm, with a history",
    "false drift, each day alone",
    "false drift, with a history",
    "days to see a small change",
    "days to see a large change",
]

_DAYS, _ROWS_A_DAY, _CALIBRATION_ROWS = 365, 200, 5000
_DAY_OF_CHANGE = 100
_WRONG_LABELS = (0.03, 0.1)  # the shares of rows whose label changes, while the outputs do not
_SAMPLES_TO_A_YEAR = 2  # as a year takes 365 checks


def _calibrated(method: str, rng: worlds.Generator) -> bench.Predictor:
    held = worlds.independent(rng, _CALIBRATION_ROWS)
    return bench.calibrate(method, held.X, held.y)


def _days(rng: worlds.Generator, wrong: float = 0) -> Iterator[worlds.Sample]:
    for day in range(_DAYS):
        rows = worlds.independent(rng, _ROWS_A_DAY)
        is_wrong = rng.random(_ROWS_A_DAY) < wrong * (day >= _DAY_OF_CHANGE)
        yield worlds.Sample(rows.X, (rows.y + is_wrong) % worlds.N_CLASSES)


def _false_alarms(method: str, seed: int) -> list[bool]:
    """Whether each of the first four quantities occurs in a year in which nothing changes."""
    rng = np.random.default_rng(seed)
    rule = _calibrated(method, rng)
    history, alarms = True, []
    for rows in _days(rng):
        alone, carried = rule.check(rows.X, rows.y), rule.check(rows.X, rows.y, history=history)
        history = carried.history  # type: ignore[assignment]
        alarms.append([alone.broken, carried.broken, alone.drifted, carried.drifted])
    return list(np.any(alarms, axis=0))


def _delay(method: str, wrong: float, seed: int) -> float:
    rng = np.random.default_rng(seed)
    rule = _calibrated(method, rng)
    history = True
    for day, rows in enumerate(_days(rng, wrong)):
        report = rule.check(rows.X, rows.y, history=history)
        history = report.history  # type: ignore[assignment]
        if report.broken:
            return day + 1 - _DAY_OF_CHANGE
    return np.inf


@dataclass(frozen=True)
class Finding:
    cells: list[str]
    holds: bool


def simulate(method: str, n_samples: int) -> Finding:
    """Alarms are counted in years, and a delay is the median."""
    n_years = n_samples // _SAMPLES_TO_A_YEAR
    counts = np.sum([_false_alarms(method, seed) for seed in range(n_years)], axis=0)
    delays = [
        np.median([_delay(method, wrong, seed) for seed in range(1 + n_years // 5)])
        for wrong in _WRONG_LABELS
    ]
    cells = [f"{count} of {n_years}" for count in counts] + [f"{days:g}" for days in delays]
    return Finding(cells, holds=bool(max(counts[1], counts[3]) <= 1 + n_years / 200))
