"""CV+ (Barber et al. 2021; Romano, Sesia and Candès 2020), around any conformal score."""

import warnings
from typing import Any

import numpy as np

import bench
from bench import Array

_ROUNDING = 1e-12  # so that a p-value that equals ε is not taken to exceed it


def _for_inner(row_inputs: dict[str, Array], rows: Array | slice = slice(None)) -> dict[str, Any]:
    return {name: values[rows] for name, values in row_inputs.items() if name != "fold_proba"}


def _is_held_out(proba: Array, fold_proba: Array) -> Array:
    """Whether each fold's model was trained without each row, (n, folds)."""
    is_held = ~np.isnan(fold_proba).all(axis=2)
    if (is_held.sum(axis=1) != 1).any():
        raise bench.NotApplicable(
            "In fold_proba, each calibration row must be NaN under every fold's model but its own."
        )
    if fold_proba[is_held].shape != proba.shape or not np.allclose(fold_proba[is_held], proba):
        raise bench.NotApplicable(
            "The calibration rows' probabilities are not those in fold_proba. If a wrapper such as "
            "temperature changes them, put it inside cv-plus."
        )
    return np.asarray(is_held)


def learn(
    proba: Array,
    y: Array,
    fold_proba: Array,
    row_inputs: dict[str, Array],
    rule: str,
    guarantee: float,
    seed: int,
) -> dict[str, Any]:
    """The inner method, calibrated on each fold's own rows."""
    needed = bench.Calibration.rows_needed(guarantee)
    if len(y) < needed:
        message = f"cv-plus needs {needed} rows. With {len(y)}, every set holds all classes."
        warnings.warn(message, stacklevel=2)
    folds = []
    for fold, rows in enumerate(_is_held_out(proba, fold_proba).T):
        if not rows.any():
            continue
        inputs = _for_inner(row_inputs, rows)
        try:
            with warnings.catch_warnings(
                action="ignore"
            ):  # of one fold's own sets, which go unused
                own = bench.calibrate(rule, proba[rows], y[rows], seed=seed, **inputs)
        except bench.NotApplicable as error:
            raise bench.NotApplicable(
                f"In one fold, which fewer folds would enlarge: {error}"
            ) from error
        folds.append({"fold": fold, "rule": own})
    return {"folds": folds, "n_folds": fold_proba.shape[1], "epsilon": 1 - guarantee}


def p_values(
    proba: Array, learned: dict[str, Any], fold_proba: Array, row_inputs: dict[str, Array]
) -> Array:
    """(1 + the rows that score at least as high as the class does under their model) / (n + 1)."""
    if fold_proba.shape[1:] != (learned["n_folds"], proba.shape[1]):
        raise bench.InputError(
            f"fold_proba must have {learned['n_folds']} folds and {proba.shape[1]} classes, as at "
            "calibration."
        )
    n_as_high = np.zeros(proba.shape)
    n_rows = 0
    for own in learned["folds"]:
        given = fold_proba[:, own["fold"]]
        given = np.where(np.isnan(given), proba, given)  # a calibration row has only its own fold's
        n_own = own["rule"].calibration["rows"]
        n_as_high += (n_own + 1) * own["rule"].p_values(given, **_for_inner(row_inputs)) - 1
        n_rows += n_own
    return np.asarray((1 + n_as_high) / (n_rows + 1)).clip(0, 1)


@bench.rule(
    learn=learn,
    p_values=p_values,
    wraps="rule",
    guarantee="rule",
    pools=lambda coverage: 2 * coverage - 1,
    needs=["fold_proba", "row_inputs"],
)
def cv_plus(
    proba: Array,
    learned: dict[str, Any],
    fold_proba: Array,
    row_inputs: dict[str, Array],
    *,
    rule: str = "lac",
) -> Array:
    """With --cross, a conformal method that keeps a guarantee, of 1 − 2ε (Barber et al. 2021)."""
    p = p_values(proba, learned, fold_proba, row_inputs)
    return np.asarray(p > learned["epsilon"] + _ROUNDING)
