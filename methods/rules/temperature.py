"""Temperature scaling (Guo et al. 2017), before any other method on probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np

import bench
from bench import Array

_OFFSET = 1e-12  # under the logarithm, as in scikit-learn
_HELD_OUT = 1 / 3
LOG_TEMPERATURES = np.log([0.01, 1000])


Form = dict[str, Any]  # a temperature, and perhaps a floor and each class's bias


def log_proba(proba: Array, form: Form) -> Array:
    """A `floor` is a share of the uniform distribution. It takes the place of the offset."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(proba + (0 if "floor" in form else _OFFSET)))


def softmax(logits: Array) -> Array:
    logits = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(np.exp(logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))))


def _softened(proba: Array, form: Form) -> Array:
    logits = log_proba(proba, form) / form["temperature"] + form.get("bias", 0)
    floor = form.get("floor", 0)
    return np.asarray((1 - floor) * softmax(logits) + floor / proba.shape[1])


def likeliest(proba: Array, y: Array) -> Form:
    """The temperature of least log loss; and a floor with it, if that is better.

    The offset ties all probabilities below it, and a true class of probability 0 then drives the
    temperature up. So the second form is tried where some true class is so unlikely.
    """
    from scipy.optimize import minimize, minimize_scalar

    def loss(form: dict[str, float]) -> float:
        of_truth = _softened(proba, form)[np.arange(len(y)), y]
        return float(-np.log(of_truth.clip(min=1e-300)).sum())

    def plain(log_temperature: float) -> dict[str, float]:
        return {"temperature": float(np.exp(log_temperature))}

    def floored(logs: Array) -> dict[str, float]:
        return plain(logs[0]) | {"floor": float(np.exp(logs[1]))}

    options = {"bounds": np.log([0.01, 100]), "options": {"xatol": 1e-7}}
    first = minimize_scalar(lambda x: loss(plain(x)), **options)
    if not (proba[np.arange(len(y)), y] < _OFFSET).any():
        return plain(first.x)
    bounds = [LOG_TEMPERATURES, np.log([1e-6, 0.9])]
    tries = (minimize(lambda x: loss(floored(x)), [t, -3], bounds=bounds) for t in (0, 3))
    second = min(tries, key=lambda found: found.fun)
    return floored(second.x) if second.fun < first.fun else plain(first.x)


def learn_with(
    fit_form: Callable[[Array, Array], Form],
    proba: Array,
    y: Array,
    rule: str,
    promised: str | None,
    seed: int,
    row_inputs: dict[str, Any],
) -> dict[str, Any]:
    for_form = for_rule = np.arange(len(y))
    if promised:  # which holds only if it comes from rows that did not choose the temperature
        if len(y) < 2:
            raise bench.NotApplicable("A temperature needs at least two calibration rows.")
        shuffled = np.random.default_rng(seed).permutation(len(y))
        for_form, for_rule = np.split(shuffled, [max(1, round(_HELD_OUT * len(y)))])
    known = for_form[y[for_form] >= 0]
    form = fit_form(proba[known], y[known])
    inputs = {name: values[for_rule] for name, values in row_inputs.items()}
    softened = _softened(proba[for_rule], form)
    return {**form, "rule": bench.calibrate(rule, softened, y[for_rule], seed=seed, **inputs)}


def learn(
    proba: Array, y: Array, rule: str, promised: str | None, seed: int, row_inputs: dict[str, Any]
) -> dict[str, Any]:
    return learn_with(likeliest, proba, y, rule, promised, seed, row_inputs)


def p_values(proba: Array, learned: dict[str, Any], row_inputs: dict[str, Any]) -> Array:
    return np.asarray(learned["rule"].p_values(_softened(proba, learned), **row_inputs))


WRAPPER: dict[str, Any] = {
    "p_values": p_values,
    "wraps": "rule",
    "guarantee": "rule",
    "scope": "all",
    "needs": ["row_inputs"],
}


@bench.rule(learn=learn, **WRAPPER)
def temperature(
    proba: Array, learned: dict[str, Any], row_inputs: dict[str, Any], *, rule: str = "utility"
) -> Array:
    """Another method, on probabilities that a fitted temperature softens (Guo et al. 2017)."""
    return np.asarray(learned["rule"].predict_set(_softened(proba, learned), **row_inputs))
