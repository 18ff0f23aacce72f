"""Temperature scaling (Guo et al. 2017), before any other method on probabilities."""

from typing import Any

import numpy as np

import bench
from bench import Array

_FLOOR = 1e-12  # under the logarithm
_HELD_OUT = 1 / 3


def _log_softened(proba: Array, temperature: float) -> Array:
    logits = np.log(proba + _FLOOR) / temperature
    logits -= logits.max(axis=1, keepdims=True)
    return np.asarray(logits - np.log(np.exp(logits).sum(axis=1, keepdims=True)))


def _likeliest(proba: Array, y: Array) -> float:
    """The temperature of least log loss, between 1/100 and 100."""
    from scipy.optimize import minimize_scalar

    rows = np.flatnonzero(y >= 0)

    def loss(log_temperature: float) -> float:
        logs = _log_softened(proba, np.exp(log_temperature))
        return float(-logs[rows, y[rows]].sum() / len(y))

    best = minimize_scalar(loss, bounds=np.log([0.01, 100]), options={"xatol": 1e-7})
    return float(np.exp(best.x))


def learn(
    proba: Array,
    y: Array,
    rule: str,
    guarantee: float | None,
    seed: int,
    row_inputs: dict[str, Any],
) -> dict[str, Any]:
    def fit(for_temperature: Array, for_rule: Array) -> dict[str, Any]:
        found = _likeliest(proba[for_temperature], y[for_temperature])
        softened = np.exp(_log_softened(proba[for_rule], found))
        inputs = {name: values[for_rule] for name, values in row_inputs.items()}
        inner = bench.calibrate(rule, softened, y[for_rule], seed=seed, **inputs)
        return {"temperature": found, "rule": inner}

    rows = np.arange(len(y))
    if guarantee is None:
        return fit(rows, rows)
    # A guarantee holds only if its threshold comes from rows that did not choose the temperature.
    if len(y) < 2:
        raise bench.NotApplicable("temperature needs at least two calibration rows.")
    shuffled = np.random.default_rng(seed).permutation(rows)
    n_held = max(1, round(_HELD_OUT * len(y)))
    return fit(shuffled[:n_held], shuffled[n_held:])


def p_values(proba: Array, learned: dict[str, Any], row_inputs: dict[str, Any]) -> Array:
    softened = np.exp(_log_softened(proba, learned["temperature"]))
    return np.asarray(learned["rule"].p_values(softened, **row_inputs))


@bench.rule(learn=learn, p_values=p_values, wraps="rule", guarantee="rule", needs=["row_inputs"])
def temperature(
    proba: Array,
    learned: dict[str, Any],
    row_inputs: dict[str, Any],
    *,
    rule: str = "utility",
) -> Array:
    """Another method, on probabilities that a fitted temperature softens (Guo et al. 2017)."""
    softened = np.exp(_log_softened(proba, learned["temperature"]))
    return np.asarray(learned["rule"].predict_set(softened, **row_inputs))
