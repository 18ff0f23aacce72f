"""Passes over an (n, K) array, each in the form that NumPy does fastest."""

from functools import reduce

import numpy as np

from bench import Array

_NARROW = 24  # NumPy is slow along rows this short, so they are worked a column at a time


def row_max(values: Array) -> Array:
    """The largest value of each row, (n,)."""
    if values.shape[1] <= _NARROW:
        return np.asarray(reduce(np.maximum, values.T))
    return np.asarray(values.max(axis=1))


def cells_of(sets: Array, proba: Array) -> tuple[Array, Array, Array]:
    """The row, the class and the probability of each member of the sets, in row order."""
    cells = np.flatnonzero(sets)  # several times faster than np.nonzero in two dimensions
    rows = cells // sets.shape[1]
    classes = cells - rows * sets.shape[1]
    return rows, classes, proba.take(cells)
