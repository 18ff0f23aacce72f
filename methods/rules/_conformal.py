"""What all split-conformal rules share: the rank rule, and how they are declared."""

import math
import warnings
from typing import Any

import numpy as np

from bench import Array

CONFORMAL: dict[str, Any] = {
    "tune": {"epsilon": (0.01, 0.5)},
    "limits": {"epsilon": "(0, 1)"},
    "guarantee": "epsilon",
    "shrinks": True,
    "rowwise": True,
}


def conformal_rank(n_rows: int, level: float) -> int:
    """⌈(n + 1)·level⌉, not thrown one higher by rounding when the product is whole."""
    return max(1, math.ceil((n_rows + 1) * level - 1e-9))


def rows_needed(level: float) -> int:
    """The fewest calibration rows that can guarantee this level."""
    return math.ceil(level / (1 - level) - 1e-9)


def threshold(true_scores: Array, epsilon: float, warn: bool = True) -> float:
    """The ⌈(n + 1)(1 − ε)⌉-th smallest calibration score, or infinity when there are too few."""
    rank = conformal_rank(len(true_scores), 1 - epsilon)
    if rank <= len(true_scores):
        return float(np.partition(true_scores, rank - 1)[rank - 1])
    if warn:
        warnings.warn(
            f"epsilon={epsilon:g} needs {rows_needed(1 - epsilon)} calibration rows. "
            f"With {len(true_scores)}, every set holds all classes.",
            stacklevel=2,
        )
    return math.inf


def of_truth(scores: Array, y: Array) -> Array:
    return np.asarray(scores[np.arange(len(y)), y])


def p_values(scores: Array, true_scores: Array) -> Array:
    """The ε below which each score is within the threshold: the entry values of a conformal rule."""
    return np.asarray(1 - np.searchsorted(np.sort(true_scores), scores) / (len(true_scores) + 1))
