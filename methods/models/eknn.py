"""The evidential k-nearest-neighbour classifier (Denœux 1995), with γ optimised (Zouhal and Denœux 1998)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import pdist
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

import bench
from bench import Array, Masses

_ALPHA = 0.95
_MOST_ROWS_FOR_START = 2000  # per class: the mean distance, which is only γ's starting point, costs their square


def combined(gamma: Array, squared: Array, labels: Array) -> tuple[Array, Array]:
    """Dempster's rule over neighbours at `squared` distances with `labels`, both (n, k).

    Gives the masses of the K single classes and of all classes, (n, K + 1), and each neighbour's own mass, (n, k).
    """
    support = _ALPHA * np.exp(-(gamma[labels] ** 2) * squared)
    weight = np.zeros((len(labels), len(gamma) + 1))  # −log Q_q
    np.add.at(weight, (np.arange(len(labels))[:, None], labels), -np.log1p(-support))
    # Divided by Π Q_r, the masses are 1/Q_q − 1 and 1. The shift keeps the exponentials finite.
    shift = weight.max(axis=1, keepdims=True)
    mass = -np.expm1(-weight) * np.exp(weight - shift)
    mass[:, -1:] = np.exp(-shift)
    return mass / mass.sum(axis=1, keepdims=True), support


def squared_error(gamma: Array, squared: Array, labels: Array, y: Array) -> tuple[float, Array]:
    """The mean squared error of the pignistic probabilities, and its gradient in γ."""
    mass, support = combined(gamma, squared, labels)
    pignistic = mass[:, :-1] + mass[:, -1:] / len(gamma)
    error = pignistic - (y[:, None] == np.arange(len(gamma)))
    by_weight = 2 * (error - (error * pignistic).sum(axis=1, keepdims=True)) * (mass[:, :-1] + mass[:, -1:])
    by_neighbour = (
        np.take_along_axis(by_weight, labels, axis=1) * -2 * gamma[labels] * squared * support / (1 - support)
    )
    return float((error**2).sum() / len(y)), np.bincount(labels.ravel(), by_neighbour.ravel(), len(gamma)) / len(y)


def _mean_distance(rows: Array) -> float:
    return float(pdist(rows[:: 1 + len(rows) // _MOST_ROWS_FOR_START]).mean()) if len(rows) > 1 else 0.0


@dataclass
class EvidentialNeighbours:
    n_classes: int
    k: int
    scale: bool

    def fit(self, X: Array, y: Array) -> "EvidentialNeighbours":
        if self.k >= len(y):
            raise bench.NotApplicable(f"eknn with k={self.k} needs more than {len(y)} training rows.")
        self.scaler = StandardScaler(with_mean=False, with_std=self.scale).fit(X)
        X, self.y = self.scaler.transform(X), y
        self.index = NearestNeighbors(n_neighbors=self.k).fit(X)
        distances, neighbours = self.index.kneighbors()  # each row is left out of its own neighbours
        overall = _mean_distance(X) or 1.0  # for a class with no two distinct rows
        start = np.array([_mean_distance(X[y == q]) or overall for q in range(self.n_classes)]) ** -0.5

        def objective(log_factor: Array) -> tuple[float, Array]:
            gamma = start * np.exp(log_factor)
            error, gradient = squared_error(gamma, distances**2, y[neighbours], y)
            return error, gradient * gamma

        bounds = [(-20, 20)] * self.n_classes
        self.gamma = start * np.exp(minimize(objective, np.zeros(self.n_classes), jac=True, bounds=bounds).x)
        return self

    def predict_masses(self, X: Array) -> Masses:
        distances, neighbours = self.index.kneighbors(self.scaler.transform(X))
        focal = np.vstack([np.eye(self.n_classes), np.ones(self.n_classes)])
        return Masses(focal, combined(self.gamma, distances**2, self.y[neighbours])[0])

    def predict_proba(self, X: Array) -> Array:
        return self.predict_masses(X).pignistic()


@bench.model(gives=("masses", "proba"), threaded=True, limits={"k": "[1, inf)"})
def eknn(n_classes: int, *, k: int = 5, scale: bool = False) -> EvidentialNeighbours:
    """Evidential k nearest neighbours: masses, or their pignistic probabilities (Denœux 1995)."""
    return EvidentialNeighbours(n_classes, k, scale)
