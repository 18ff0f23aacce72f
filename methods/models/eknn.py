"""The evidential k-nearest-neighbour classifier (Denœux 1995).

Its γ, one for each class, is optimised as in Zouhal and Denœux (1998).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

import bench
from bench import Array, Masses

from ..rules._ranking import only

_ALPHA = 0.95
# For each class. The mean distance, which is only γ's starting point, costs the square of the rows.
_MOST_ROWS_FOR_START = 2000


def combined(gamma: Array, squared: Array, labels: Array) -> tuple[Array, Array]:
    """Dempster's rule over neighbours at `squared` distances with `labels`, both (n, k).

    Gives the masses of the K single classes and of all classes, (n, K + 1), and each neighbour's
    own mass, (n, k). Q_q is the product of 1 − that mass over the neighbours of class q.
    """
    n_rows = len(labels)
    n_classes = len(gamma)
    decay = gamma[labels] ** 2
    support = _ALPHA * np.exp(-decay * squared)

    weight = np.zeros((n_rows, n_classes + 1))  # −log Q_q
    rows = np.arange(n_rows)[:, None]
    np.add.at(weight, (rows, labels), -np.log1p(-support))

    # Divided by Π Q_r, the masses are 1/Q_q − 1 and 1. The shift keeps the exponentials finite.
    shift = weight.max(axis=1, keepdims=True)
    mass = -np.expm1(-weight) * np.exp(weight - shift)
    mass[:, -1:] = np.exp(-shift)
    mass /= mass.sum(axis=1, keepdims=True)
    return mass, support


def squared_error(gamma: Array, squared: Array, labels: Array, y: Array) -> tuple[float, Array]:
    """The mean squared error of the pignistic probabilities, and its gradient in γ, (K,)."""
    n_rows = len(y)
    n_classes = len(gamma)
    mass, support = combined(gamma, squared, labels)
    single = mass[:, :-1]
    ignorance = mass[:, -1:]
    pignistic = single + ignorance / n_classes
    error = pignistic - only(y, n_classes)
    loss = (error**2).sum() / n_rows

    # The chain rule: from the loss to each class's weight, and through each neighbour to its γ.
    mean_error = (error * pignistic).sum(axis=1, keepdims=True)
    plausibility = single + ignorance
    by_weight = 2 * (error - mean_error) * plausibility
    by_own_weight = np.take_along_axis(by_weight, labels, axis=1)
    numerator = by_own_weight * -2 * gamma[labels] * squared * support
    by_neighbour = numerator / (1 - support)
    gradient = np.bincount(labels.ravel(), by_neighbour.ravel(), n_classes)
    return float(loss), gradient / n_rows


def _mean_distance(rows: Array) -> float:
    from scipy.spatial.distance import pdist

    if len(rows) < 2:
        return 0.0
    stride = 1 + len(rows) // _MOST_ROWS_FOR_START
    distances = pdist(rows[::stride])
    return float(distances.mean())


def _starting_gamma(X: Array, y: Array, n_classes: int) -> Array:
    """(The mean distance within each class)^(−1/2), (K,)."""
    overall = _mean_distance(X) or 1.0  # for a class with no two distinct rows
    within = [_mean_distance(X[y == q]) or overall for q in range(n_classes)]
    return np.asarray(np.array(within) ** -0.5)


def _optimised_gamma(start: Array, squared: Array, labels: Array, y: Array) -> tuple[Array, float]:
    """The γ of least squared error, and that error. A search over log(γ) keeps it positive."""
    from scipy.optimize import minimize

    def objective(log_factor: Array) -> tuple[float, Array]:
        gamma = start * np.exp(log_factor)
        error, gradient = squared_error(gamma, squared, labels, y)
        return error, gradient * gamma

    n_classes = len(start)
    bounds = [(-20, 20)] * n_classes
    result = minimize(objective, np.zeros(n_classes), jac=True, bounds=bounds)
    return start * np.exp(result.x), float(result.fun)


@dataclass
class EvidentialNeighbours:
    n_classes: int
    k: int
    scale: bool | None

    def fit(self, X: Array, y: Array) -> "EvidentialNeighbours":
        if self.k >= len(y):
            raise bench.NotApplicable(
                f"eknn with k={self.k} needs more than {len(y)} training rows."
            )
        scales = (True, False) if self.scale is None else (self.scale,)
        fits = [self._fitted(X, y, scale) for scale in scales]
        _, self.scaler, self.index, self.gamma = min(fits, key=lambda fit: fit[0])
        self.y = y
        return self

    def _fitted(self, X: Array, y: Array, scale: bool) -> tuple[float, Any, Any, Array]:
        """The leave-one-out error, with the scaler, the index of neighbours and γ that give it."""
        from sklearn.neighbors import NearestNeighbors
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler(with_mean=False, with_std=scale).fit(X)
        X = scaler.transform(X)
        index = NearestNeighbors(n_neighbors=self.k).fit(X)
        distances, neighbours = index.kneighbors()  # no row is its own neighbour
        start = _starting_gamma(X, y, self.n_classes)
        gamma, error = _optimised_gamma(start, distances**2, y[neighbours], y)
        return error, scaler, index, gamma

    def details(self) -> dict[str, bool]:
        return {"scale": self.scaler.with_std}

    def predict_masses(self, X: Array) -> Masses:
        X = self.scaler.transform(X)
        distances, neighbours = self.index.kneighbors(X)
        mass, _ = combined(self.gamma, distances**2, self.y[neighbours])
        single_classes = np.eye(self.n_classes)
        all_classes = np.ones(self.n_classes)
        focal = np.vstack([single_classes, all_classes])
        return Masses(focal, mass)

    def predict_proba(self, X: Array) -> Array:
        return self.predict_masses(X).pignistic()


@bench.model(
    gives=("masses", "proba"),
    threaded=True,
    details=EvidentialNeighbours.details,
    limits={"k": "[1, inf)"},
)
def eknn(n_classes: int, *, k: int = 5, scale: bool | None = None) -> EvidentialNeighbours:
    """Evidential k nearest neighbours: masses, or their pignistic probabilities (Denœux 1995).

    Unless `scale` is given, features are standardised if that lowers the leave-one-out error.
    """
    if not isinstance(scale, bool | None):
        raise bench.InputError(f"eknn's scale is true or false, not {scale!r}.")
    return EvidentialNeighbours(n_classes, k, scale)
