"""Passes over an (n, K) array, each in the form that NumPy does fastest.

A cell is a place in the flattened array: row·K + class.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from bench import Array

NARROW = 24  # NumPy is slow along rows this short
_BLOCK_CELLS = 1 << 15


def in_blocks(work: Callable[..., Array], values: Array, *by_row: Array) -> Array:
    """`work(values, *by_row)`, on so few rows at a time that they stay in the processor's cache."""
    step = 1 + _BLOCK_CELLS // values.shape[1]
    arrays = values, *by_row
    first = work(*(array[:step] for array in arrays))
    result = np.empty((len(values), *first.shape[1:]), first.dtype)
    result[:step] = first
    for start in range(step, len(values), step):
        rows = slice(start, start + step)
        result[rows] = work(*(array[rows] for array in arrays))
    return result


def row_max(values: Array) -> Array:
    """The largest value of each row, (n,)."""
    if values.shape[1] <= NARROW:
        return np.asarray(reduce(np.maximum, values.T))  # a column at a time
    return np.asarray(values.max(axis=1))


def above(values: Array, thresholds: Array) -> Array:
    """Which values exceed their row's threshold, bool (n, K)."""
    with np.errstate():  # which restores the buffer's size
        if values.shape[1] > NARROW:
            np.setbufsize(16)  # with a larger buffer, NumPy first copies each threshold K times
        return np.asarray(values > thresholds[:, None])


def unsettled(cells: Array, rows: Array, out: Array) -> Array:
    """The cells that stay, in the rows where some cell goes `out`. All three are (m,), by row."""
    has_changed = np.zeros(rows[-1] + 1, dtype=bool)
    has_changed[rows.compress(out)] = True
    return cells.compress(has_changed[rows] & ~out)
