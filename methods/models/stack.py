"""A forest, extra trees and a support vector machine, pooled with weights learnt out of fold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

import bench
from bench import Array

from .relabel import fold_of_row

_OFFSET = 0.01  # so that no member can rule a class out alone
_MOST_WEIGHT = 3
_SLOPES = (0.1, 20)


def coupled(margins: Array, seen: Array, slope: float, n_classes: int) -> Array:
    """Probabilities (n, K), from the margin in each pair of the `seen` classes, (n, pairs).

    If i beats j with the probability σ(slope·margin), p_i ∝ 1 / (1 + Σ_j exp(−slope·margin_ij))
    (Price et al. 1995).
    """
    from scipy.sparse import csr_array

    pairs = np.arange(margins.shape[1])
    first, second = (
        csr_array((np.ones(len(pairs)), (pairs, own)), (len(pairs), len(seen)))
        for own in np.triu_indices(len(seen), 1)
    )
    odds = np.exp((slope * margins).clip(-300, 300))
    proba = np.zeros((len(margins), n_classes))
    proba[:, seen] = 1 / (1 + (1 / odds) @ first + odds @ second)
    return np.asarray(proba / proba.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class _Opinions:
    """What the members say of some rows: the two ensembles' probabilities, and the margins."""

    of_trees: Array
    margins: Array
    seen: Array

    def of_machine(self, slope: float) -> Array:
        return coupled(self.margins, self.seen, slope, self.of_trees.shape[2])

    def logarithms(self, slope: float) -> Array:
        """(rows, classes, members)."""
        proba = np.stack([*self.of_trees, self.of_machine(slope)], axis=2)
        return np.asarray(np.log(proba + _OFFSET))


class _Members:
    def __init__(self, X: Array, y: Array, n_classes: int, seed: int) -> None:
        from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler
        from sklearn.svm import SVC

        self.n_classes = n_classes
        self.seen = np.unique(y)
        kinds = RandomForestClassifier, ExtraTreesClassifier
        self.ensembles = [kind(random_state=seed).fit(X, y) for kind in kinds]
        machine = make_pipeline(StandardScaler(), SVC(C=10, decision_function_shape="ovo"))
        self.machine: Any = machine.fit(X, y) if len(self.seen) > 1 else None

    def opinions(self, X: Array) -> _Opinions:
        of_trees = np.zeros((len(self.ensembles), len(X), self.n_classes))
        of_trees[:, :, self.seen] = [trees.predict_proba(X) for trees in self.ensembles]
        margins = self.machine.decision_function(X) if self.machine else np.empty((len(X), 0))
        if len(self.seen) == 2:  # scikit-learn's lone margin is in favour of the second class
            margins = -margins[:, None]
        return _Opinions(of_trees, margins, self.seen)


def _likeliest_slope(by_fold: list[_Opinions], y: Array) -> float:
    from scipy.optimize import minimize_scalar

    def loss(slope: float) -> float:
        proba = np.concatenate([fold.of_machine(slope) for fold in by_fold])
        return float(-np.log(proba[np.arange(len(y)), y] + _OFFSET).mean())

    return float(minimize_scalar(loss, bounds=_SLOPES, options={"xatol": 0.01}).x)


def likeliest_weights(logarithms: Array, y: Array) -> Array:
    """The w of least log loss under softmax(Σ w·log), for logarithms (n, K, members)."""
    from scipy.optimize import minimize

    truth = np.arange(len(y)), y

    def loss(weights: Array) -> tuple[float, Array]:
        pooled = log_softmax(logarithms @ weights, axis=1)
        expected = np.einsum("nk,nkm->nm", np.exp(pooled), logarithms)
        return -pooled[truth].mean(), (expected - logarithms[truth]).mean(axis=0)

    n_members = logarithms.shape[2]
    start = np.full(n_members, 1 / n_members)
    return np.asarray(minimize(loss, start, jac=True, bounds=[(0, _MOST_WEIGHT)] * n_members).x)


@dataclass
class Stack:
    n_classes: int
    folds: int
    seed: int
    progress: Callable[[int, int], None]

    def fit(self, X: Array, y: Array) -> "Stack":
        folds = fold_of_row(y, self.folds, self.seed)
        by_fold = []
        for fold in np.unique(folds):
            held = folds == fold
            members = _Members(X[~held], y[~held], self.n_classes, self.seed)
            by_fold.append(members.opinions(X[held]))
            self.progress(fold + 1, self.folds + 1)
        y_by_fold = y[np.argsort(folds, kind="stable")]
        self.slope = _likeliest_slope(by_fold, y_by_fold)
        logarithms = np.concatenate([fold.logarithms(self.slope) for fold in by_fold])
        self.weights = likeliest_weights(logarithms, y_by_fold)
        self.members = _Members(X, y, self.n_classes, self.seed)
        return self

    def predict_proba(self, X: Array) -> Array:
        logarithms = self.members.opinions(X).logarithms(self.slope)
        return np.asarray(softmax(logarithms @ self.weights, axis=1))

    def details(self) -> dict[str, float]:
        names = ("forest_weight", "extra_trees_weight", "svm_weight")
        return dict(zip(names, self.weights.tolist(), strict=True))


@bench.model(details=Stack.details, limits={"folds": "[2, inf)"})
def stack(
    n_classes: int, seed: int, progress: Callable[[int, int], None], *, folds: int = 3
) -> Stack:
    """A forest, extra trees and an RBF SVM, pooled as softmax(Σ w·log(p + 0.01))."""
    return Stack(n_classes, folds, seed, progress)
