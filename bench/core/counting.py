"""Counts that scoring and deciding share."""

import math

import numpy as np

from .arrays import Array

_ROUNDING = 1e-9  # keeps a whole number that rounding has raised from being taken one higher


def set_sizes(sets: Array) -> Array:
    """Of each row, (n,). This is far quicker than `sum` along short rows."""
    width = np.min_scalar_type(sets.shape[1])
    return np.asarray(np.einsum("nk->n", sets.astype(np.uint8), dtype=width), dtype=np.intp)


def conformal_rank(n_rows: int, level: float) -> int:
    """⌈(n + 1)·level⌉, and at least 1."""
    return max(1, math.ceil((n_rows + 1) * level - _ROUNDING))
