"""The naive credal classifier (Zaffalon 2002)."""

from dataclasses import dataclass

import numpy as np

import bench
from bench import Array

from ._discretise import Discretiser

_BLOCK_CELLS = 1 << 21


def dominates(n_a: float, n_b: Array, shared_a: Array, shared_b: Array, s: float) -> Array:
    """Whether inf over 0 < t < s of ((n(b) + t)/(n(a) + s − t))^(d−1) · Π n_i(a)/(n_i(b) + t) exceeds 1.

    One answer for each of m pairs of a row and a class b. `shared_*` hold the counts n_i, (m, d).
    """
    power = shared_a.shape[1] - 1

    def log_ratio(t: Array, pairs: Array) -> Array:
        features = np.log(shared_a[pairs] / (shared_b[pairs] + t[:, None])).sum(axis=1)
        return np.asarray(power * np.log((n_b[pairs] + t) / (n_a + s - t)) + features)

    def rises(t: Array, pairs: Array) -> Array:
        return np.asarray(
            power * (1 / (n_b[pairs] + t) + 1 / (n_a + s - t)) > (1 / (shared_b[pairs] + t[:, None])).sum(axis=1)
        )

    every = np.arange(len(n_b))
    end = np.full(len(n_b), s)
    result = log_ratio(end, every) > 1e-12
    # The logarithm is convex, so its least value is at s unless it is rising there. Then bisect its slope.
    pairs = np.flatnonzero(result & rises(end, every))
    t = end[pairs] / 2
    for halving in range(2, 42):
        t += np.where(rises(t, pairs), -s, s) / 2**halving
    result[pairs] = log_ratio(t, pairs) > 1e-12
    return result


@dataclass
class NaiveCredal:
    n_classes: int
    categorical: Array
    s: float

    def fit(self, X: Array, y: Array) -> "NaiveCredal":
        self.discretiser = Discretiser(X, y, self.n_classes, self.categorical)
        self.class_counts = np.bincount(y, minlength=self.n_classes)
        self.counts = self.discretiser.counts(self.discretiser.bins(X), y, self.n_classes)
        return self

    def predict_set(self, X: Array) -> Array:
        bins = self.discretiser.bins(X)
        blocks = np.array_split(bins, 1 + bins.size * self.n_classes // _BLOCK_CELLS)
        return np.concatenate([self._undominated(block) for block in blocks])

    def _undominated(self, bins: Array) -> Array:
        shared = self.counts[np.arange(bins.shape[1]), bins].swapaxes(1, 2)  # (n, K, d)
        kept = np.ones(shared.shape[:2], dtype=bool)
        for a in np.flatnonzero(self.class_counts):
            # Dominance is transitive, so a class that is out need not be tried. A zero count dominates nothing.
            rows, b = np.nonzero(kept & (kept[:, a] & shared[:, a].all(axis=1))[:, None])
            kept[rows, b] = ~dominates(
                self.class_counts[a], self.class_counts[b], shared[rows, a], shared[rows, b], self.s
            )
        return kept


@bench.model(gives="sets", limits={"s": "(0, inf)"})
def ncc(n_classes: int, categorical: Array, *, s: float = 1.0) -> NaiveCredal:
    """The naive credal classifier, on features discretised by MDL: all undominated classes (Zaffalon 2002)."""
    return NaiveCredal(n_classes, categorical, s)
