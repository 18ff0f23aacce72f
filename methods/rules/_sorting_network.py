"""Sorting short rows a column at a time, as NumPy's sort pays a fixed price for each row."""

from functools import cache

import numpy as np

from bench import Array

WIDEST = 16  # beyond so many columns, NumPy's is quicker


@cache
def _exchanges(width: int) -> list[tuple[int, int]]:
    """The pairs of places that Batcher's (1968) odd-even merge sort puts in order, in turn."""
    pairs = []
    for level in range((width - 1).bit_length()):
        run = 1 << level  # sorted runs of this length are merged in twos
        for gap in (run >> halvings for halvings in range(level + 1)):
            for first in range(gap % run, width - gap):
                is_due = (first - gap % run) // gap % 2 == 0
                if is_due and first // (2 * run) == (first + gap) // (2 * run):
                    pairs.append((first, first + gap))
    return pairs


def sorted_by_network(values: Array) -> Array:
    """Each row from largest to smallest, (n, K)."""
    columns = values.T.copy()
    smaller = np.empty(len(values))
    for first, second in _exchanges(len(columns)):
        np.minimum(columns[first], columns[second], out=smaller)
        np.maximum(columns[first], columns[second], out=columns[first])
        columns[second] = smaller
    return columns.T
