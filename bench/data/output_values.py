"""A model's probabilities or logits, or sets made elsewhere, as checked values."""

from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.evidence import PROBA
from ..core.matrices import HAIR, RowError, softmax
from ..core.members import Members


def _with_negative(positive: Array, kind: str) -> Array:
    """One column (n, 1) as two. A sigmoid is the softmax of 0 and the logit."""
    if kind == "logits":
        return np.hstack([np.zeros_like(positive), positive])
    outside = positive[(positive < -HAIR) | (positive > 1 + HAIR)]
    if len(outside):
        are_logits = outside.min() < 0 and len(np.unique(outside)) > 2
        fault = "is negative." if outside[0] < 0 else "is above 1."
        advice = " If these are logits, give the file as --logits." * bool(are_logits)
        raise RowError("probabilities", int((positive == outside[0]).argmax()), fault + advice, 0)
    return np.hstack([np.maximum(1 - positive, 0), positive])


def _as_sets(values: Array) -> Array:
    is_wrong = ~np.isin(values, (0, 1))
    if is_wrong.any():
        row, column = np.argwhere(is_wrong)[0]
        raise RowError("sets", row, "is not 0, 1, true or false.", column)
    return values.astype(bool)


def _with_blanks_as_zero(values: Array, kind: str) -> Array:
    """Among log-probabilities, or in a row that sums to 1 without them."""
    is_blank = np.isnan(values)
    if not is_blank.any():
        return values
    if kind == "proba":
        is_whole = np.abs(np.nansum(values, axis=1, keepdims=True) - 1) <= HAIR
        return np.where(is_blank & is_whole, 0, values)
    are_logs = (np.nansum(np.exp(np.minimum(values, 1)), axis=1) <= 1 + 10 * HAIR).all()
    return np.where(is_blank, -np.inf, values) if are_logs else values


def checked(values: Array, kind: str, source: str) -> Array:
    """Probabilities or sets, (n, K), from "proba", "logits" or "sets"."""
    if kind == "sets":
        return _as_sets(values)
    values = (
        _with_negative(values, kind) if values.shape[1] == 1 else _with_blanks_as_zero(values, kind)
    )
    if kind == "logits":
        values = softmax(values, source)
    return np.asarray(PROBA.check(values))


def as_members(values: Any, kind: str) -> Array:
    """(rows, members, classes)."""
    cells = np.asarray(getattr(values, "proba", values))
    if kind == "sets":
        raise InputError(f"Sets have shape (rows, classes), not {cells.shape}. Pick one level.")
    if kind == "logits":
        cells = softmax(cells, kind)
    return Members(cells).proba
