"""The imprecise credal decision tree (Abellán and Masegosa 2012)."""

from dataclasses import dataclass, field

import numpy as np

import bench
from bench import Array

from ._discretise import Discretiser, entropy


def upper_entropy(counts: Array, s: float) -> Array:
    """The entropy of counts (..., K) after s is poured onto the smallest of them."""
    levels = (np.sort(counts, axis=-1).cumsum(axis=-1) + s) / np.arange(1, counts.shape[-1] + 1)
    return entropy(np.maximum(counts, levels.min(axis=-1, keepdims=True)))


def leaf_sets(counts: Array, s: float) -> Array:
    """The classes that s more rows could bring level with the largest."""
    return np.asarray(counts + s >= counts.max(axis=-1, keepdims=True))


@dataclass
class _Node:
    counts: Array
    feature: int | None = None
    children: dict[int, "_Node"] = field(default_factory=dict)


@dataclass
class CredalTree:
    n_classes: int
    categorical: Array
    s: float

    def fit(self, X: Array, y: Array) -> "CredalTree":
        self.discretiser = Discretiser(X, y, self.n_classes, self.categorical)
        self.root = self._grow(self.discretiser.bins(X), y)
        return self

    def _grow(self, bins: Array, y: Array) -> _Node:
        node = _Node(np.bincount(y, minlength=self.n_classes))
        counts = self.discretiser.counts(bins, y, self.n_classes)
        after = (counts.sum(axis=2) * upper_entropy(counts, self.s)).sum(axis=1) / len(y)
        if after.min(initial=np.inf) < upper_entropy(node.counts, self.s) - 1e-12:
            node.feature = int(np.argmax(after <= after.min() + 1e-12))
            column = bins[:, node.feature]
            node.children = {
                value: self._grow(bins[column == value], y[column == value]) for value in np.unique(column)
            }
        return node

    def predict_set(self, X: Array) -> Array:
        bins = self.discretiser.bins(X)
        sets = np.ones((len(X), self.n_classes), dtype=bool)  # what a leaf with no training rows answers
        waiting = [(self.root, np.arange(len(X)))]
        while waiting:
            node, rows = waiting.pop()
            if node.feature is None:
                sets[rows] = leaf_sets(node.counts, self.s)
            else:
                waiting += [(child, rows[bins[rows, node.feature] == value]) for value, child in node.children.items()]
        return sets


@bench.model(gives="sets", limits={"s": "(0, inf)"})
def credal_tree(n_classes: int, categorical: Array, *, s: float = 1.0) -> CredalTree:
    """A tree grown by upper entropy, on features discretised by MDL (Abellán and Masegosa 2012)."""
    return CredalTree(n_classes, categorical, s)
