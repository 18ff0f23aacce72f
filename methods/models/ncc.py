"""The naive credal classifier (Zaffalon 2002)."""

from dataclasses import dataclass

import numpy as np

import bench
from bench import Array

from ..rules._ranking import TIE
from ._discretise import Discretiser

_BLOCK_CELLS = 1 << 21
_BISECTIONS = 40


def dominates(n_a: float, n_b: Array, shared_a: Array, shared_b: Array, s: float) -> Array:
    """Whether class a dominates b, for each of m pairs of a row and a class b.

    It does when ((n(b) + t)/(n(a) + s − t))^(d−1) · Π n_i(a)/(n_i(b) + t) has an infimum above 1
    over 0 < t < s. `n_b` is (m,), and `shared_a` and `shared_b` hold the counts n_i, (m, d).
    """
    power = shared_a.shape[1] - 1

    def log_ratio(t: Array, pairs: Array) -> Array:
        of_classes = (n_b[pairs] + t) / (n_a + s - t)
        raised_b = shared_b[pairs] + t[:, None]
        of_features = np.log(shared_a[pairs] / raised_b).sum(axis=1)
        return np.asarray(power * np.log(of_classes) + of_features)

    def rises(t: Array, pairs: Array) -> Array:
        """Whether `log_ratio` has a positive slope at t."""
        class_slope = 1 / (n_b[pairs] + t) + 1 / (n_a + s - t)
        raised_b = shared_b[pairs] + t[:, None]
        feature_slope = (1 / raised_b).sum(axis=1)
        return np.asarray(power * class_slope > feature_slope)

    every = np.arange(len(n_b))
    end = np.full(len(n_b), s)
    result = log_ratio(end, every) > TIE

    # The logarithm is convex, so it is least at s unless it is rising there. Then bisect its slope.
    pairs = np.flatnonzero(result & rises(end, every))
    t = end[pairs] / 2
    step = s / 4
    for _ in range(_BISECTIONS):
        t += np.where(rises(t, pairs), -step, step)
        step /= 2
    result[pairs] = log_ratio(t, pairs) > TIE
    return result


@dataclass
class NaiveCredal:
    n_classes: int
    categorical: Array
    s: float

    def fit(self, X: Array, y: Array) -> "NaiveCredal":
        self.discretiser = Discretiser(X, y, self.n_classes, self.categorical)
        bins = self.discretiser.bins(X)
        self.class_counts = np.bincount(y, minlength=self.n_classes)
        self.counts = self.discretiser.counts(bins, y, self.n_classes)
        return self

    def predict_set(self, X: Array) -> Array:
        bins = self.discretiser.bins(X)
        n_blocks = 1 + bins.size * self.n_classes // _BLOCK_CELLS
        blocks = np.array_split(bins, n_blocks)
        return np.concatenate([self._undominated(block) for block in blocks])

    def _undominated(self, bins: Array) -> Array:
        """The classes that no other dominates, bool (n, K)."""
        features = np.arange(bins.shape[1])
        shared = self.counts[features, bins].swapaxes(1, 2)  # n_i(c), (n, K, d)
        kept = np.ones(shared.shape[:2], dtype=bool)
        for a in np.flatnonzero(self.class_counts):
            # Dominance is transitive, so a class that is out need not be tried. Nor need one with a
            # count of zero, which dominates nothing.
            may_dominate = kept[:, a] & shared[:, a].all(axis=1)
            rows, b = np.nonzero(kept & may_dominate[:, None])
            kept[rows, b] = ~dominates(
                n_a=self.class_counts[a],
                n_b=self.class_counts[b],
                shared_a=shared[rows, a],
                shared_b=shared[rows, b],
                s=self.s,
            )
        return kept


@bench.model(gives="sets", limits={"s": "(0, inf)"})
def ncc(n_classes: int, categorical: Array, *, s: float = 1.0) -> NaiveCredal:
    """The naive credal classifier, on MDL's bins: all undominated classes (Zaffalon 2002)."""
    return NaiveCredal(n_classes, categorical, s)
