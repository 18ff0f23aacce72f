"""Imprecise relabelling, the training half of eclair (Imoussaten and Jacquin 2022)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import entr

import bench
from bench import Array, Masses

from ..rules._ranking import by_class, descending, only


def set_labels(proba: Array, y: Array, rho: float, min_count: int) -> Array:
    """Each training row's new label, bool (n, K), from its out-of-fold probabilities."""
    n_classes = proba.shape[1]
    order, ranked = descending(proba)
    bits = entr(ranked) / np.log(2)
    entropy = bits.sum(axis=1, keepdims=True)
    # The entropy that is left when the top 1..K classes are pooled into one.
    pooled = entr(ranked.cumsum(axis=1)) / np.log(2) + entropy - bits.cumsum(axis=1)
    merged = by_class(order, np.arange(n_classes) <= (pooled <= rho + 1e-12).argmax(axis=1)[:, None])
    truth = only(y, n_classes)
    labels = truth | np.where(entropy > rho, merged, (order[:, 0] != y)[:, None])
    _, index, counts = np.unique(labels, axis=0, return_inverse=True, return_counts=True)
    return np.where(counts[index.ravel(), None] < min_count, truth, labels)


@dataclass
class Relabelled:
    base: Callable[[Array, Array, int], Any]
    n_classes: int
    rho: float
    min_count: int
    folds: int
    seed: int
    progress: Callable[[int, int], None]

    def fit(self, X: Array, y: Array) -> "Relabelled":
        # Each class's rows are dealt to the folds in turn, which works however few it has.
        shuffled = np.random.default_rng(self.seed).permutation(len(y))
        fold = np.empty(len(y), dtype=int)
        fold[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % self.folds
        proba = np.empty((len(y), self.n_classes))
        for k in np.unique(fold):
            proba[fold == k] = self.base(X[fold != k], y[fold != k], self.n_classes).predict_proba(X[fold == k])
            self.progress(k + 1, self.folds + 1)
        self.focal, new_y = np.unique(set_labels(proba, y, self.rho, self.min_count), axis=0, return_inverse=True)
        self.model = self.base(X, new_y.ravel(), len(self.focal)) if len(self.focal) > 1 else None
        return self

    def predict_masses(self, X: Array) -> Masses:
        return Masses(self.focal, self.model.predict_proba(X) if self.model else np.ones((len(X), 1)))


@bench.model(gives="masses", threaded=True, limits={"rho": "[0, inf)", "min_count": "[1, inf)", "folds": "[2, inf)"})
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
    """Masses from a base model trained on set labels; ρ is 0.3·log₂K unless set (Imoussaten and Jacquin 2022)."""
    return Relabelled(
        base, n_classes, 0.3 * np.log2(n_classes) if rho is None else rho, min_count, folds, seed, progress
    )
