"""What all split-conformal rules share: the rank rule, and how they are declared."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from bench import Array

from ._cells import in_blocks

_ROUNDING = 1e-9  # keeps a whole number that rounding has raised from being taken one higher


def conformal_options(**limits: str) -> dict[str, Any]:
    """The options of @bench.rule for a conformal rule, with `limits` for its parameters but ε."""
    return {
        "tune": {"epsilon": (0.01, 0.5)},
        "limits": {"epsilon": "(0, 1)", **limits},
        "guarantee": "epsilon",
        "shrinks": True,
        "rowwise": True,
    }


def conformal_rank(n_rows: int, level: float) -> int:
    """⌈(n + 1)·level⌉, and at least 1."""
    rank = math.ceil((n_rows + 1) * level - _ROUNDING)
    return max(1, rank)


def rows_needed(level: float) -> int:
    """The fewest calibration rows that can guarantee this level."""
    return math.ceil((level - _ROUNDING) / (1 - level))


def threshold(true_scores: Array, epsilon: float, warn: bool = True) -> float:
    """The ⌈(n + 1)(1 − ε)⌉-th smallest calibration score, or infinity when there are too few."""
    n_rows = len(true_scores)
    rank = conformal_rank(n_rows, 1 - epsilon)
    if rank <= n_rows:
        place = rank - 1
        return float(np.partition(true_scores, place)[place])
    if warn:
        warnings.warn(
            f"epsilon={epsilon:g} needs {rows_needed(1 - epsilon)} calibration rows. "
            f"With {n_rows}, every set holds all classes.",
            stacklevel=2,
        )
    return math.inf


def threshold_between(
    low: Array, high: Array, exact: Callable[[Array], Array], epsilon: float
) -> float:
    """The threshold of scores that are slow to compute, but known to lie within these bounds.

    `exact` gives the scores of some rows. It is asked only for those that may be the threshold.
    """
    floor = threshold(low, epsilon) - _ROUNDING
    if math.isinf(floor):
        return floor
    ceiling = threshold(high, epsilon) + _ROUNDING
    unsure = np.flatnonzero((high >= floor) & (low <= ceiling))
    scores = low.copy()
    scores[unsure] = exact(unsure)
    return threshold(scores, epsilon)


def of_truth(scores: Array, y: Array) -> Array:
    """The score of each row's true class. A row whose label is unknown has none."""
    if scores.flags.c_contiguous and y.min(initial=0) >= 0:
        return scores.take(np.arange(0, scores.size, scores.shape[1]) + y)  # twice as quick
    rows = np.flatnonzero(y >= 0)
    return np.asarray(scores[rows, y[rows]])


def p_values(
    values: Array, true_scores: Array, score: Callable[[Array], Array] = np.asarray
) -> Array:
    """The ε below which each score is within the threshold: a conformal rule's entry values.

    `score` turns some rows of `values` into their scores, if they are not that already.
    """
    ordered = np.sort(true_scores)

    def of_block(block: Array) -> Array:
        n_lower = np.searchsorted(ordered, score(block))
        return np.asarray(1 - n_lower / (len(ordered) + 1))

    return in_blocks(of_block, values)
