"""By how much the larger values of a row exceed each value, from which ndc's breakpoints follow."""

import numpy as np

from bench import Array

from ._cells import NARROW
from ._ranking import by_class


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
    if values.shape[1] <= NARROW:  # comparing all pairs is then quicker than sorting
        return _excess_by_pairs(values)
    order = np.argsort(-values, axis=1)  # ties may fall in any order
    ranked = np.take_along_axis(values, order, axis=1)
    return by_class(order, ranked_excess(ranked))
