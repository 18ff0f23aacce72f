"""Temperature scaling (Guo et al. 2017), before any other method on probabilities."""

from typing import Any

import numpy as np

import bench
from bench import Array

_OFFSET = 1e-12  # under the logarithm, as in scikit-learn
_HELD_OUT = 1 / 3
_LOG_TEMPERATURES = np.log([0.01, 1000])


def _log_tempered(proba: Array, temperature: float, offset: float) -> Array:
    with np.errstate(divide="ignore"):
        logits = np.log(proba + offset) / temperature
    logits -= logits.max(axis=1, keepdims=True)
    return np.asarray(logits - np.log(np.exp(logits).sum(axis=1, keepdims=True)))


def _softened(proba: Array, learned: dict[str, Any]) -> Array:
    """A `floor` is a share of the uniform distribution. It takes the place of the offset."""
    if "floor" not in learned:
        return np.asarray(np.exp(_log_tempered(proba, learned["temperature"], _OFFSET)))
    tempered = np.exp(_log_tempered(proba, learned["temperature"], offset=0))
    return np.asarray((1 - learned["floor"]) * tempered + learned["floor"] / proba.shape[1])


def _likeliest(proba: Array, y: Array) -> dict[str, float]:
    """The temperature of least log loss; and a floor with it, if that is better.

    The offset ties all probabilities below it, and a true class of probability 0 then drives the
    temperature up. So the second form is tried where some true class is so unlikely.
    """
    from scipy.optimize import minimize, minimize_scalar

    proba, y = proba[y >= 0], y[y >= 0]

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
    bounds = [_LOG_TEMPERATURES, np.log([1e-6, 0.9])]
    tries = (minimize(lambda x: loss(floored(x)), [t, -3], bounds=bounds) for t in (0, 3))
    second = min(tries, key=lambda found: found.fun)
    return floored(second.x) if second.fun < first.fun else plain(first.x)


def learn(
    proba: Array, y: Array, rule: str, promised: str | None, seed: int, row_inputs: dict[str, Any]
) -> dict[str, Any]:
    def fit(for_temperature: Array, for_rule: Array) -> dict[str, Any]:
        form = _likeliest(proba[for_temperature], y[for_temperature])
        inputs = {name: values[for_rule] for name, values in row_inputs.items()}
        softened = _softened(proba[for_rule], form)
        return {**form, "rule": bench.calibrate(rule, softened, y[for_rule], seed=seed, **inputs)}

    rows = np.arange(len(y))
    if promised is None:
        return fit(rows, rows)
    # A promise holds only if it comes from rows that did not choose the temperature.
    if len(y) < 2:
        raise bench.NotApplicable("temperature needs at least two calibration rows.")
    shuffled = np.random.default_rng(seed).permutation(rows)
    n_held = max(1, round(_HELD_OUT * len(y)))
    return fit(shuffled[:n_held], shuffled[n_held:])


def p_values(proba: Array, learned: dict[str, Any], row_inputs: dict[str, Any]) -> Array:
    return np.asarray(learned["rule"].p_values(_softened(proba, learned), **row_inputs))


@bench.rule(
    learn=learn,
    p_values=p_values,
    wraps="rule",
    guarantee="rule",
    scope="all",
    needs=["row_inputs"],
)
def temperature(
    proba: Array, learned: dict[str, Any], row_inputs: dict[str, Any], *, rule: str = "utility"
) -> Array:
    """Another method, on probabilities that a fitted temperature softens (Guo et al. 2017)."""
    return np.asarray(learned["rule"].predict_set(_softened(proba, learned), **row_inputs))
