"""Passes over an (n, K) array, each in the form that NumPy does fastest.

A cell is a place in the flattened array: row·K + class.
"""

from functools import reduce

import numpy as np

from bench import Array

from ._ranking import by_class, descending

_NARROW = 24  # NumPy is slow along rows this short


def row_max(values: Array) -> Array:
    """The largest value of each row, (n,)."""
    if values.shape[1] <= _NARROW:
        return np.asarray(reduce(np.maximum, values.T))  # a column at a time
    return np.asarray(values.max(axis=1))


def above(values: Array, thresholds: Array) -> Array:
    """Which values exceed their row's threshold, bool (n, K)."""
    with np.errstate():  # which restores the buffer's size
        if values.shape[1] > _NARROW:
            np.setbufsize(16)  # with a larger buffer, NumPy first copies each threshold K times
        return np.asarray(values > thresholds[:, None])


def unsettled(cells: Array, rows: Array, out: Array) -> Array:
    """The cells that stay, in the rows where some cell goes `out`. All three are (m,), by row."""
    has_changed = np.zeros(rows[-1] + 1, dtype=bool)
    has_changed[rows.compress(out)] = True
    return cells.compress(has_changed[rows] & ~out)


def ranked_excess(ranked: Array) -> Array:
    """`excess` for rows that are sorted from largest to smallest, (n, K)."""
    # Summed from the gaps between neighbours, so that tied values get equal results.
    gaps = ranked[:, :-1] - ranked[:, 1:]
    n_before = np.arange(1, ranked.shape[1])
    result = np.zeros(ranked.shape)
    result[:, 1:] = np.cumsum(n_before * gaps, axis=1)
    return result


def _excess_by_pairs(values: Array) -> Array:
    """Of each pair of columns, the smaller value falls short by their gap."""
    columns = np.ascontiguousarray(values.T)
    result = np.zeros(columns.shape)
    for place, column in enumerate(columns[:-1]):
        later = slice(place + 1, None)
        gaps = columns[later] - column
        shortfall = np.maximum(gaps, 0)
        result[place] += shortfall.sum(axis=0)
        shortfall -= gaps  # now that of the later columns
        result[later] += shortfall
    return result.T


def excess(values: Array) -> Array:
    """By how much, in all, the larger values of its row exceed each value, (n, K)."""
    if values.shape[1] <= _NARROW:  # comparing all pairs is then quicker than sorting
        return _excess_by_pairs(values)
    order, ranked = descending(values)
    return by_class(order, ranked_excess(ranked))
