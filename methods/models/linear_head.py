"""Logistic regression for a network's embedding, which has many rows and correlated features."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from threadpoolctl import threadpool_limits

import bench
from bench import Array

_TOLERANCE = 5e-5  # of the gradient; it then ends about as near the optimum as `logistic` does
_MOST_STEPS = 1000
_TYPICAL_CURVATURE = 0.01  # p(1 − p) on the rows of a good model


def _loss_and_gradient(weights: Array, features: Array, y: Array) -> tuple[float, Array]:
    """The mean log loss, for `weights` (K, d) and `features` (d, n)."""
    rows = np.arange(len(y))
    logits = weights.astype(np.float32) @ features
    logits -= logits.max(axis=0)
    true_logits = logits[y, rows]
    proba = np.exp(logits.clip(min=-40, out=logits), out=logits)  # tinier numbers are slow
    totals = proba.sum(axis=0)
    loss = np.mean(np.log(totals) - true_logits, dtype=float)
    proba /= totals
    proba[y, rows] -= 1
    return float(loss), proba @ features.T / len(y)


@dataclass
class LinearHead:
    """L-BFGS works on whitened features, and so needs few steps. The penalty is not changed."""

    def fit(self, X: Array, y: Array) -> "LinearHead":
        self.classes_, y, counts = np.unique(y, return_inverse=True, return_counts=True)
        n_rows, n_classes = len(y), len(self.classes_)
        self.mean = X.mean(axis=0, dtype=float)
        deviation = X.std(axis=0, dtype=float)
        deviation[deviation < 1e-12] = 1
        standard = (X - self.mean) / deviation

        variances, directions = np.linalg.eigh(standard.T @ standard / n_rows)
        scales = (variances.clip(min=0) + 1 / (n_rows * _TYPICAL_CURVATURE)) ** -0.5
        whitening = directions * scales
        features = np.vstack([(standard @ whitening).T, np.ones(n_rows)]).astype(np.float32)
        penalties = np.append(scales**2, 0) / n_rows  # none on the intercept

        def objective(flat: Array) -> tuple[float, Array]:
            weights = flat.reshape(n_classes, -1)
            loss, gradient = _loss_and_gradient(weights, features, y)
            penalty = np.sum(penalties * weights**2) / 2
            return loss + penalty, (gradient + penalties * weights).ravel()

        start = np.zeros((n_classes, len(features)))
        start[:, -1] = np.log(counts / n_rows)
        options = {"gtol": _TOLERANCE, "maxiter": _MOST_STEPS}
        with threadpool_limits(1):  # NumPy's and SciPy's threads would hold each other up
            found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
        if found.nit >= _MOST_STEPS:
            warnings.warn(f"linear-head has not converged in {_MOST_STEPS} steps.", stacklevel=2)
        weights = found.x.reshape(n_classes, -1)
        self.slopes = whitening @ weights[:, :-1].T / deviation[:, None]
        self.intercepts = weights[:, -1]
        return self

    def predict_proba(self, X: Array) -> Array:
        return np.asarray(softmax((X - self.mean) @ self.slopes + self.intercepts, axis=1))


@bench.model
def linear_head() -> LinearHead:
    """The same fit as `logistic`, found sooner on a network's embedding."""
    return LinearHead()
