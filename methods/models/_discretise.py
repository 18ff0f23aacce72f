"""Supervised discretisation by minimum description length (Fayyad and Irani 1993)."""

import math

import numpy as np
from scipy.special import entr

from bench import Array


def entropy(counts: Array) -> Array:
    """In bits, over the last axis."""
    return np.asarray(entr(counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1) / math.log(2))


def _accepted_cut(counts: Array) -> int | None:
    """How many of these distinct values go left of the best cut, if MDL accepts it. `counts` is (values, K)."""
    if len(counts) < 2:
        return None
    whole = counts.sum(axis=0)
    left = counts.cumsum(axis=0)[:-1]
    n_rows, n_left = whole.sum(), left.sum(axis=1)
    weighted = (n_left * entropy(left) + (n_rows - n_left) * entropy(whole - left)) / n_rows
    cut = int(np.argmax(weighted <= weighted.min() + 1e-12))
    parts = np.stack([whole, left[cut], whole - left[cut]])
    present, bits = np.count_nonzero(parts, axis=1), entropy(parts)
    cost = math.log2(n_rows - 1) + math.log2(3 ** int(present[0]) - 2) + (present * bits) @ [-1, 1, 1]
    return cut + 1 if bits[0] - weighted[cut] > cost / n_rows + 1e-12 else None


def mdl_cuts(column: Array, y: Array, n_classes: int) -> Array:
    values, index = np.unique(column.astype(float), return_inverse=True)
    counts = np.bincount(index * n_classes + y, minlength=len(values) * n_classes).reshape(-1, n_classes)
    cuts, waiting = [], [(0, len(values))]
    while waiting:
        start, stop = waiting.pop()
        if (left := _accepted_cut(counts[start:stop])) is not None:
            cuts.append(values[start + left - 1 : start + left + 1].mean())
            waiting += [(start, start + left), (start + left, stop)]
    return np.sort(cuts)


class Discretiser:
    """Turns each feature into bins 0, 1, ..., learnt on training rows. A feature left with one bin is dropped."""

    def __init__(self, X: Array, y: Array, n_classes: int, categorical: Array) -> None:
        # A category's code runs from 0, or is −1 when training never saw it. Each gets a bin.
        cuts = [
            np.arange(column.max() + 1 if column.max() else 0) - 0.5 if is_category else mdl_cuts(column, y, n_classes)
            for column, is_category in zip(X.T, categorical, strict=True)
        ]
        self.cuts = {feature: points for feature, points in enumerate(cuts) if len(points)}
        self.n_bins = 1 + max(map(len, cuts), default=0)

    def bins(self, X: Array) -> Array:
        """Int (n, features kept)."""
        columns = [np.searchsorted(points, X[:, feature]) for feature, points in self.cuts.items()]
        return np.array(columns, dtype=np.intp).reshape(len(columns), len(X)).T

    def counts(self, bins: Array, y: Array, n_classes: int) -> Array:
        """The number of rows for each (feature, bin, class)."""
        shape = (bins.shape[1], self.n_bins, n_classes)
        cells = (np.arange(bins.shape[1]) * self.n_bins + bins) * n_classes + y[:, None]
        return np.bincount(cells.ravel(), minlength=math.prod(shape)).reshape(shape)
