"""Supervised discretisation by minimum description length (Fayyad and Irani 1993)."""

import math

import numpy as np
from scipy.special import entr

from bench import Array

from ..rules._ranking import TIE


def entropy(counts: Array) -> Array:
    """In bits, over the last axis."""
    shares = counts / counts.sum(axis=-1, keepdims=True)
    nats = entr(shares).sum(axis=-1)
    return np.asarray(nats / math.log(2))


def first_least(values: Array) -> int:
    """The first place at which `values` is at its least, up to rounding."""
    is_least = values <= values.min() + TIE
    return int(is_least.argmax())


def _cut_cost(whole: Array, left: Array, right: Array) -> float:
    """The bits that a cut must gain: log₂(N − 1) + log₂(3^k − 2) − k·H + k₁·H₁ + k₂·H₂.

    Each argument holds class counts, (K,). k is the number of classes present, and H the entropy.
    """
    parts = np.stack([whole, left, right])
    k = np.count_nonzero(parts, axis=1)
    for_place = math.log2(whole.sum() - 1)
    for_classes = math.log2(3 ** int(k[0]) - 2)
    for_codes = (k * entropy(parts)) @ [-1, 1, 1]
    return float(for_place + for_classes + for_codes)


def _accepted_cut(counts: Array) -> int | None:
    """How many distinct values go left of the best cut, if MDL accepts it.

    `counts` is (values, K): the rows of each class at each value, in rising order of value.
    """
    if len(counts) < 2:
        return None
    whole = counts.sum(axis=0)
    left = counts.cumsum(axis=0)[:-1]
    right = whole - left
    n_rows = whole.sum()
    left_bits = left.sum(axis=1) * entropy(left)
    right_bits = right.sum(axis=1) * entropy(right)
    entropy_after = (left_bits + right_bits) / n_rows

    cut = first_least(entropy_after)
    gain = entropy(whole) - entropy_after[cut]
    cost = _cut_cost(whole, left[cut], right[cut])
    if gain > cost / n_rows + TIE:
        return cut + 1
    return None


def mdl_cuts(column: Array, y: Array, n_classes: int) -> Array:
    """The points at which to cut a numeric feature, in rising order."""
    values, value_of_row = np.unique(column.astype(float), return_inverse=True)
    cells = value_of_row * n_classes + y
    counts = np.bincount(cells, minlength=len(values) * n_classes)
    counts = counts.reshape(-1, n_classes)

    cuts = []
    waiting = [(0, len(values))]
    while waiting:
        start, stop = waiting.pop()
        n_left = _accepted_cut(counts[start:stop])
        if n_left is None:
            continue
        middle = start + n_left
        neighbours = values[middle - 1 : middle + 1]
        cuts.append(neighbours.mean())
        waiting.append((start, middle))
        waiting.append((middle, stop))
    return np.sort(cuts)


def _category_cuts(codes: Array) -> Array:
    """Cuts that give a bin to each code from 0 up, and to −1, which is for an unseen category."""
    highest = codes.max()
    if highest == 0:  # a single category tells nothing
        return np.empty(0)
    return np.asarray(np.arange(highest + 1) - 0.5)


class Discretiser:
    """Turns each feature into bins 0, 1, ..., and drops one that is left with a single bin."""

    def __init__(self, X: Array, y: Array, n_classes: int, categorical: Array) -> None:
        self.cuts: dict[int, Array] = {}
        self.n_bins = 1
        for feature, column in enumerate(X.T):
            if categorical[feature]:
                points = _category_cuts(column)
            else:
                points = mdl_cuts(column, y, n_classes)
            if len(points):
                self.cuts[feature] = points
                self.n_bins = max(self.n_bins, len(points) + 1)

    def bins(self, X: Array) -> Array:
        """Int (n, features kept)."""
        columns = np.empty((len(self.cuts), len(X)), dtype=np.intp)
        for place, (feature, points) in enumerate(self.cuts.items()):
            columns[place] = np.searchsorted(points, X[:, feature])
        return columns.T

    def counts(self, bins: Array, y: Array, n_classes: int) -> Array:
        """The number of rows for each (feature, bin, class)."""
        n_features = bins.shape[1]
        shape = (n_features, self.n_bins, n_classes)
        feature_starts = np.arange(n_features) * self.n_bins
        cells = (feature_starts + bins) * n_classes + y[:, None]
        counts = np.bincount(cells.ravel(), minlength=math.prod(shape))
        return counts.reshape(shape)
