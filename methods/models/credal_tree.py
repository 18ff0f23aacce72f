"""The imprecise credal decision tree (Abellán and Masegosa 2012)."""

from dataclasses import dataclass, field

import numpy as np

import bench
from bench import Array

from ..rules._ranking import TIE
from ._discretise import Discretiser, entropy, first_least


def upper_entropy(counts: Array, s: float) -> Array:
    """The entropy of counts (..., K) after s is poured onto the smallest of them."""
    # Poured onto the k smallest, s would bring them level at their mean. The least mean is reached.
    k = np.arange(1, counts.shape[-1] + 1)
    k_smallest = np.sort(counts, axis=-1).cumsum(axis=-1)
    levels = (k_smallest + s) / k
    level = levels.min(axis=-1, keepdims=True)
    return entropy(np.maximum(counts, level))


def leaf_sets(counts: Array, s: float) -> Array:
    """The classes that s more rows could bring level with the largest, bool (..., K)."""
    largest = counts.max(axis=-1, keepdims=True)
    return np.asarray(counts + s >= largest)


@dataclass
class _Node:
    counts: Array
    feature: int | None = None  # None in a leaf
    children: dict[int, "_Node"] = field(default_factory=dict)


@dataclass
class CredalTree:
    n_classes: int
    categorical: Array
    s: float

    def fit(self, X: Array, y: Array) -> "CredalTree":
        self.discretiser = Discretiser(X, y, self.n_classes, self.categorical)
        bins = self.discretiser.bins(X)
        self.root = self._grow(bins, y)
        return self

    def _entropy_after_split(self, bins: Array, y: Array) -> Array:
        """For each feature, the upper entropy of its bins, weighted by their sizes."""
        counts = self.discretiser.counts(bins, y, self.n_classes)
        bin_sizes = counts.sum(axis=2)
        weighted = bin_sizes * upper_entropy(counts, self.s)
        return np.asarray(weighted.sum(axis=1) / len(y))

    def _grow(self, bins: Array, y: Array) -> _Node:
        counts = np.bincount(y, minlength=self.n_classes)
        before = upper_entropy(counts, self.s)
        after = self._entropy_after_split(bins, y)
        if not (after < before - TIE).any():
            return _Node(counts)

        feature = first_least(after)
        column = bins[:, feature]
        children = {}
        for value in np.unique(column):
            rows = column == value
            children[value] = self._grow(bins[rows], y[rows])
        return _Node(counts, feature, children)

    def predict_set(self, X: Array) -> Array:
        bins = self.discretiser.bins(X)
        n_rows = len(X)
        # A row that reaches a leaf with no training rows keeps all classes.
        sets = np.ones((n_rows, self.n_classes), dtype=bool)
        waiting = [(self.root, np.arange(n_rows))]
        while waiting:
            node, rows = waiting.pop()
            if node.feature is None:
                sets[rows] = leaf_sets(node.counts, self.s)
                continue
            column = bins[rows, node.feature]
            for value, child in node.children.items():
                waiting.append((child, rows[column == value]))
        return sets


@bench.model(gives="sets", limits={"s": "(0, inf)"})
def credal_tree(n_classes: int, categorical: Array, *, s: float = 1.0) -> CredalTree:
    """A tree grown by upper entropy, on features discretised by MDL (Abellán and Masegosa 2012)."""
    return CredalTree(n_classes, categorical, s)
