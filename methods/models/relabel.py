"""Imprecise relabelling, the training half of eclair (Imoussaten and Jacquin 2022)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import entr

import bench
from bench import Array, Masses

from ..rules._ranking import TIE, descending, leading, only


def _bits(proba: Array) -> Array:
    """−p·log₂p of each cell."""
    return np.asarray(entr(proba) / np.log(2))


def _is_rare(labels: Array, min_count: int) -> Array:
    """Whether each row's set is the label of fewer than `min_count` rows, (n, 1)."""
    _, label_of_row, counts = np.unique(labels, axis=0, return_inverse=True, return_counts=True)
    return counts[label_of_row.ravel(), None] < min_count


def set_labels(proba: Array, y: Array, rho: float, min_count: int) -> Array:
    """Each training row's new label, bool (n, K), from its out-of-fold probabilities."""
    order, ranked = descending(proba)
    bits = _bits(ranked)
    entropy = bits.sum(axis=1, keepdims=True)

    # Pool the top 1..K classes into one, and take the fewest that bring the entropy down to ρ.
    pool_bits = _bits(ranked.cumsum(axis=1))
    pooled_entropy = pool_bits + entropy - bits.cumsum(axis=1)
    is_enough = pooled_entropy <= rho + TIE
    merged = leading(order, is_enough.argmax(axis=1) + 1)

    # An unsure row gains the merged classes. A sure one gains all classes if it is wrong.
    is_unsure = entropy > rho
    is_wrong = order[:, 0] != y
    gained = np.where(is_unsure, merged, is_wrong[:, None])
    truth = only(y, proba.shape[1])
    labels = truth | gained
    return np.where(_is_rare(labels, min_count), truth, labels)


@dataclass
class Relabelled:
    base: Callable[[Array, Array, int], Any]
    n_classes: int
    rho: float
    min_count: int
    folds: int
    seed: int
    progress: Callable[[int, int], None]

    def _fold_of_row(self, y: Array) -> Array:
        """Each class's rows are dealt to the folds in turn, which works however few it has."""
        n_rows = len(y)
        rng = np.random.default_rng(self.seed)
        shuffled = rng.permutation(n_rows)
        by_class = np.argsort(y[shuffled], kind="stable")
        folds = np.empty(n_rows, dtype=int)
        folds[shuffled[by_class]] = np.arange(n_rows) % self.folds
        return folds

    def _out_of_fold(self, X: Array, y: Array) -> Array:
        """Each row's probabilities from a model that did not train on it, (n, K)."""
        fold_of_row = self._fold_of_row(y)
        proba = np.empty((len(y), self.n_classes))
        for fold in np.unique(fold_of_row):
            held = fold_of_row == fold
            model = self.base(X[~held], y[~held], self.n_classes)
            proba[held] = model.predict_proba(X[held])
            self.progress(fold + 1, self.folds + 1)
        return proba

    def fit(self, X: Array, y: Array) -> "Relabelled":
        proba = self._out_of_fold(X, y)
        labels = set_labels(proba, y, self.rho, self.min_count)
        # Each distinct set is a class of the last model. With only one, there is nothing to learn.
        self.focal, new_y = np.unique(labels, axis=0, return_inverse=True)
        n_focal = len(self.focal)
        self.model = None
        if n_focal > 1:
            self.model = self.base(X, new_y.ravel(), n_focal)
        return self

    def predict_masses(self, X: Array) -> Masses:
        if self.model is None:
            return Masses(self.focal, np.ones((len(X), 1)))
        return Masses(self.focal, self.model.predict_proba(X))


@bench.model(
    gives="masses",
    threaded=True,
    on_embedding=True,
    limits={"rho": "[0, inf)", "min_count": "[1, inf)", "folds": "[2, inf)"},
)
def relabel(
    base: Callable[[Array, Array, int], Any],
    n_classes: int,
    seed: int,
    progress: Callable[[int, int], None],
    *,
    rho: float | None = None,
    min_count: int = 5,
    folds: int = 5,
) -> Relabelled:
    """Masses from a base model trained on set labels (Imoussaten and Jacquin 2022).

    ρ is 0.3·log₂K unless it is set.
    """
    if rho is None:
        rho = 0.3 * np.log2(n_classes)
    return Relabelled(base, n_classes, rho, min_count, folds, seed, progress)
