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
    """`credit` is the misses that ε has allowed so far, less those that there were."""
    inner = calibrated("online", evidence, y, rule, level, seed, row_inputs)
    return inner | {"credit": 0.0, "largest_batch": 1}


def update(evidence: Any, learned: dict[str, Any], y: Array, sets: Array) -> dict[str, Any]:
    n_rows = len(y)
    n_missed = n_rows - np.count_nonzero(sets[np.arange(n_rows), y][y >= 0])
    credit = learned["credit"] + learned["epsilon"] * n_rows - n_missed
    return learned | {"credit": credit, "largest_batch": max(n_rows, learned["largest_batch"])}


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
    largest = learned["largest_batch"]
    rate = min(step, _MOST_GAIN / largest) if largest > 1 else step
    epsilon: float = learned["epsilon"] + rate * learned["credit"]
    return p_values > epsilon + _ROUNDING
