"""Adaptive conformal inference (Gibbs and Candès 2021), around any conformal score."""

from typing import Any

import numpy as np

import bench
from bench import Array

from ._wrapping import calibrated, inner_p_values

_ROUNDING = 1e-12  # so that a p-value that equals ε is not taken to exceed it
_MOST_GAIN = 0.5  # of a batch's shortfall, as more would overshoot and swing from side to side


def learn(
    evidence: Any, y: Array, rule: str, level: float | None, seed: int, row_inputs: dict[str, Any]
) -> dict[str, Any]:
    """`current` is the ε that answers. `credit` is the misses allowed so far, less those seen."""
    inner = calibrated("online", evidence, y, rule, level, seed, row_inputs)
    return inner | {"current": inner["epsilon"], "credit": 0.0, "least_rate": 1.0}


def update(
    evidence: Any, learned: dict[str, Any], y: Array, sets: Array, step: float
) -> dict[str, Any]:
    """Batches of several sizes weigh differently, and so could hide a debt. Full sets repay it."""
    n_rows, epsilon = len(y), learned["epsilon"]
    n_missed = n_rows - np.count_nonzero(sets[np.arange(n_rows), y][y >= 0])
    surplus = epsilon * n_rows - n_missed
    rate = min(step, _MOST_GAIN / n_rows) if n_rows > 1 else step
    current = learned["current"] + rate * surplus
    credit, least_rate = learned["credit"] + surplus, min(rate, learned["least_rate"])
    if least_rate * credit < -epsilon:
        current = min(current, 0.0)
    return learned | {"current": current, "credit": credit, "least_rate": least_rate}


@bench.rule(
    learn=learn,
    update=update,
    p_values=inner_p_values,
    wraps="rule",
    guarantee="rule",
    long_run=lambda level, step: (1 - level) / step,
    needs=["p_values", "row_inputs"],
    limits={"step": "(0, 1]"},
)
def online(
    evidence: Any,
    learned: dict[str, Any],
    p_values: Array,
    *,
    rule: str = "lac",
    step: float = 0.005,
) -> Array:
    """A conformal method whose ε falls after a miss, and rises after a hit (Gibbs, Candès 2021)."""
    return np.asarray(p_values > learned["current"] + _ROUNDING)
