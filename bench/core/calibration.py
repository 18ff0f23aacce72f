"""The counting behind every conformal rule."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import InputError
from .labels import UNKNOWN

_ROUNDING = 1e-9  # keeps a whole number that rounding has raised from being taken one higher
POOLED = -1  # the cluster of a class that takes the threshold of all rows


class Calibration:
    """The counting behind every conformal rule: from calibration scores to thresholds and p-values.

    Parameters
    ----------
    true_scores : array, (rows,)
        The non-conformity score of the true class on each calibration row. An unknown label's is
        +inf.
    y : array, optional
        The labels, as column numbers. With them, `threshold` and `p_values` can weigh each row by
        its class.
    clusters : array, optional
        The number of each class's cluster. A class is then compared only with the rows of its
        cluster, or with all rows if that is -1. The level is raised to make up for unknown labels.

    Examples
    --------
    >>> calibration = bench.Calibration([0.1, 0.2, 0.3, 0.6])
    >>> float(calibration.threshold(0.2))
    0.6
    >>> calibration.p_values([[0.25, 0.9]])
    array([[0.6, 0.2]])
    """

    def __init__(
        self, true_scores: ArrayLike, y: ArrayLike | None = None, clusters: ArrayLike | None = None
    ) -> None:
        self._scores = np.array(true_scores, dtype=float)
        self._y = None if y is None else np.array(y, dtype=int)
        self._clusters = None if clusters is None else np.array(clusters, dtype=int)

    @cached_property
    def true_scores(self) -> Array:
        """The calibration scores, from the least up."""
        return np.sort(self._scores)

    def stored(self) -> dict[str, Array | None]:
        """The arguments from which to make it again. They do not reveal the order of the rows."""
        y = None if self._y is None else self._y[np.lexsort((self._y, self._scores))]
        return {"true_scores": self.true_scores, "y": y, "clusters": self._clusters}

    def __len__(self) -> int:
        return len(self._scores)

    def __repr__(self) -> str:
        return f"<Calibration: {len(self)} rows>"

    @staticmethod
    def rank(n_rows: int, level: float) -> int:
        """The rank of the score that covers at this level: ⌈(n + 1)·level⌉, and at least 1."""
        return max(1, math.ceil((n_rows + 1) * level - _ROUNDING))

    @staticmethod
    def rows_needed(level: float) -> int:
        """The fewest calibration rows that can guarantee this level."""
        if level >= 1:
            raise InputError("A level that rounds to 1 needs endless rows. Give a larger epsilon.")
        return math.ceil((level - _ROUNDING) / (1 - level))

    @staticmethod
    def reachable(n_rows: int, n_unreachable: int, confidence: float = 0.95) -> float:
        """Clopper and Pearson's lower bound on the share of rows that some set can cover."""
        from scipy.special import betaincinv

        n_others = n_rows - n_unreachable
        return float(betaincinv(n_others, n_unreachable + 1, 1 - confidence)) if n_others else 0

    @classmethod
    def padding(cls, n_rows: int, n_unreachable: int, level: float) -> int:
        """How many more rows to count as unreachable, for a level below `reachable`.

        A row is unreachable if no set can cover it. When the level is close to the limit, only
        samples with unusually few such rows are accepted. Their share is then taken at its upper
        bound, so that the level holds in the samples that are accepted.
        """
        if level < cls.reachable(n_rows, n_unreachable, confidence=0.999):
            return 0
        n_padded = math.floor((n_rows - n_unreachable) / cls.reachable(n_rows, n_unreachable)) - 1
        return max(0, n_padded - n_rows)

    @property
    def class_counts(self) -> Array:
        """The number of rows of each class, if it has clusters."""
        assert self._y is not None and self._clusters is not None
        return np.bincount(self._y[self._y != UNKNOWN], minlength=len(self._clusters))

    @property
    def _n_unknown(self) -> int:
        """The rows that are in no cluster."""
        return 0 if self._clusters is None else int(np.sum(self._y == UNKNOWN))

    def _by_cluster(self) -> Iterator[tuple[Array | slice, Array]]:
        """The classes of each cluster, and its scores."""
        if self._y is None or self._clusters is None:
            yield slice(None), self._scores
            return
        is_known = self._y != UNKNOWN
        scores, cluster_of_row = self._scores[is_known], self._clusters[self._y[is_known]]
        for cluster in np.unique(self._clusters):
            own = scores if cluster == POOLED else scores[cluster_of_row == cluster]
            yield self._clusters == cluster, own

    def _weighed(self, weights: ArrayLike) -> tuple[Array, Array]:
        """The classes' weights, and the running total of the rows' in order of score, from 0."""
        if self._y is None or self._clusters is not None:
            raise InputError("Weights need a Calibration with the labels y, and no clusters.")
        of_class = np.asarray(weights, dtype=float)
        of_row = np.append(of_class, 1)[self._y[np.argsort(self._scores)]]  # 1 if unknown
        return of_class, np.append(0, of_row.cumsum())

    def threshold(self, epsilon: float, weights: ArrayLike | None = None) -> Array:
        """The ⌈(n + 1)(1 − ε)⌉-th smallest score, or +inf if there are too few rows.

        With clusters or with `weights`, there is one threshold for each class. A class's weight is
        its share of the new rows over its share of these rows (Podkopaev and Ramdas 2021).
        """
        if weights is not None:
            of_class, running = self._weighed(weights)
            needed = (1 - epsilon) * (running[-1] + of_class) - _ROUNDING
            return np.asarray(
                np.append(self.true_scores, np.inf)[np.searchsorted(running[1:], needed)]
            )
        level = (1 - epsilon) * ((len(self) + 1) / (len(self) - self._n_unknown + 1))
        thresholds = np.empty(1 if self._clusters is None else len(self._clusters))
        for classes, scores in self._by_cluster():
            place = self.rank(len(scores), level) - 1
            has_enough = place < len(scores)
            thresholds[classes] = np.partition(scores, place)[place] if has_enough else np.inf
        return np.asarray(thresholds[0]) if self._clusters is None else thresholds

    def p_values(self, scores: ArrayLike, weights: ArrayLike | None = None) -> Array:
        """(1 + the calibration scores at or above each) / (n + 1), for `scores` (rows, classes).

        A score is within the threshold just when its p-value exceeds ε.
        """
        scores = np.asarray(scores, dtype=float)
        if weights is not None:
            of_class, running = self._weighed(weights)
            below = running[np.searchsorted(self.true_scores, scores)]
            return np.asarray(1 - below / (running[-1] + of_class))
        n_all, n_unknown = len(self) + 1, self._n_unknown
        p_values = np.empty(scores.shape)
        for classes, own in self._by_cluster():
            n_own = len(own) + 1
            ordered = self.true_scores if self._clusters is None else np.sort(own)
            n_as_high = n_own - np.searchsorted(ordered, scores[..., classes])
            # In whole numbers, so that a p-value that equals ε is not rounded above it.
            weighed = n_as_high * (n_all - n_unknown) + n_unknown * n_own
            p_values[..., classes] = weighed / (n_own * n_all)
        return p_values
