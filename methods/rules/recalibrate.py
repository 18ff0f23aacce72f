"""Bias-corrected temperature scaling (Alexandari, Kundaje and Shrikumar 2020), with a prior."""

from typing import Any

import numpy as np

import bench
from bench import Array

from .temperature import (
    LOG_TEMPERATURES,
    WRAPPER,
    Form,
    learn_with,
    likeliest,
    log_proba,
    softmax,
    temperature,
)


def _with_biases(proba: Array, y: Array) -> Form:
    """The most probable temperature and biases, when each bias has a standard normal prior.

    They are fitted together, as a model can look no better than chance until its biases are mended.
    """
    from scipy.optimize import minimize

    form = likeliest(proba, y)
    logarithms, floor = log_proba(proba, form), form.get("floor", 0)
    finite = np.where(np.isinf(logarithms), 0, logarithms)
    n_rows, n_classes = proba.shape
    truth = np.arange(n_rows), y

    def loss(weights: Array) -> tuple[float, Array]:
        """With its gradient. The first weight is 1 / temperature."""
        bias = weights[1:]
        scaled = softmax(weights[0] * logarithms + bias)
        own_part = (1 - floor) * scaled[truth]
        likelihood = (own_part + floor / n_classes).clip(min=1e-300)
        scaled[truth] -= 1
        by_logit = scaled * (own_part / likelihood if floor else np.ones(n_rows))[:, None]
        gradient = np.append(np.sum(by_logit * finite), by_logit.sum(axis=0) + bias)
        return float(bias @ bias / 2 - np.log(likelihood).sum()), gradient

    start = np.append(1 / form["temperature"], np.zeros(n_classes))
    bounds = [np.exp(-LOG_TEMPERATURES[::-1]), *[(None, None)] * n_classes]
    weights = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-12}).x
    return form | {"temperature": float(1 / weights[0]), "bias": weights[1:].tolist()}


def learn(
    proba: Array, y: Array, rule: str, promised: str | None, seed: int, row_inputs: dict[str, Any]
) -> dict[str, Any]:
    return learn_with(_with_biases, proba, y, rule, promised, seed, row_inputs)


@bench.rule(learn=learn, **WRAPPER)
def recalibrate(
    proba: Array, learned: dict[str, Any], row_inputs: dict[str, Any], *, rule: str = "utility"
) -> Array:
    """Another method, after a temperature and a bias for each class (Alexandari et al. 2020)."""
    return temperature(proba, learned, row_inputs)
