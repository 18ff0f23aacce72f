"""Imprecise relabelling, the training half of eclair (Imoussaten and Jacquin 2022)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import entr

import bench
from bench import Array, Masses

from ..rules._ranking import TIE, descending, leading, only

Trainer = Callable[[Array, Array, int], Any]

_USUAL_SHARE = 0.45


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


def fold_of_row(y: Array, folds: int, seed: int) -> Array:
    """Each class's rows are dealt to the folds in turn, which works however few it has."""
    n_rows = len(y)
    shuffled = np.random.default_rng(seed).permutation(n_rows)
    by_class = np.argsort(y[shuffled], kind="stable")
    numbers = np.empty(n_rows, dtype=int)
    numbers[shuffled[by_class]] = np.arange(n_rows) % folds
    return numbers


def out_of_fold(
    X: Array,
    y: Array,
    base: Trainer,
    n_classes: int,
    folds: int,
    seed: int,
    progress: Callable[[int, int], None],
) -> Array:
    """Each row's probabilities from a model that did not train on it, (n, K)."""
    numbers = fold_of_row(y, folds, seed)
    proba = np.empty((len(y), n_classes))
    for fold in np.unique(numbers):
        held = numbers == fold
        model = base(X[~held], y[~held], n_classes)
        proba[held] = model.predict_proba(X[held])
        progress(fold + 1, folds)
    return proba


@dataclass
class Relabelled:
    base: Trainer
    unseen_proba: Array
    rho: float
    min_count: int

    def fit(self, X: Array, y: Array) -> "Relabelled":
        labels = set_labels(self.unseen_proba, y, self.rho, self.min_count)
        self.relabelled = np.mean(labels.sum(axis=1) > 1)
        # Each distinct set is a class of the last model. With only one, there is nothing to learn.
        self.focal, new_y = np.unique(labels, axis=0, return_inverse=True)
        n_focal = len(self.focal)
        self.model = None
        if n_focal > 1:
            self.model = self.base(X, new_y.ravel(), n_focal)
        del self.base, self.unseen_proba  # so that a saved model holds no code, and no row
        return self

    def predict_masses(self, X: Array) -> Masses:
        if self.model is None:
            return Masses(self.focal, np.ones((len(X), 1)))
        return Masses(self.focal, self.model.predict_proba(X))

    def details(self) -> dict[str, float]:
        """With no row relabelled eclair is ndc, so a result must say what share was."""
        return {"rho": self.rho, "relabelled": self.relabelled}


@bench.model(
    gives="masses",
    on_embedding=True,
    share=out_of_fold,
    details=Relabelled.details,
    limits={"rho": "[0, inf)", "rho_share": "[0, 1]", "min_count": "[1, inf)", "folds": "[2, inf)"},
)
def relabel(
    base: Trainer,
    n_classes: int,
    shared: Array,
    *,
    rho: float | None = None,
    rho_share: float | None = None,
    min_count: int = 50,
    folds: int = 5,
) -> Relabelled:
    """Masses from a base model trained on set labels (Imoussaten and Jacquin 2022).

    ρ is `rho` bits, or else `rho_share` of log₂K, by default 0.45.
    """
    if rho is None:
        share = _USUAL_SHARE if rho_share is None else rho_share
        rho = share * np.log2(n_classes)
    elif rho_share is not None:
        raise bench.InputError("relabel takes rho or rho_share, not both.")
    return Relabelled(base, shared, rho, min_count)
