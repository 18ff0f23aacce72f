"""Checks of a table with one row for each case and one column for each class."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import InputError
from .messages import warn
from .values import admitted

_EXACT = 1e-6  # a row whose sum is this close to 1 is left as it is
HAIR = 5e-3  # what float16 or bfloat16 can lose
_MOST_ROUNDING = 0.2  # with many classes, those rounded to 0 add up
_ENOUGH_ROWS = 10  # of which so many cannot sum to 1 by chance


class RowError(InputError):
    """A fault in one row, kept apart so that a file's reader can say where that row is."""

    def __init__(self, what: str, row: int, fault: str, column: int | None = None) -> None:
        place = f"Row {row}" if column is None else f"Row {row}, column {column}"
        super().__init__(f"{place} of the {what} (counting from 0) {fault}")
        self.what = what
        self.row = row
        self.fault = fault
        self.column = column

    def __reduce__(self) -> tuple[Any, ...]:
        return RowError, (self.what, self.row, self.fault, self.column)


def as_matrix(values: ArrayLike, what: str, min_columns: int = 2) -> Array:
    """`values` as a real (n, K) array, not copied if it already is one."""
    if np.ma.is_masked(values):
        raise InputError(f"The {what} have masked cells. Fill them in or remove their rows.")
    try:
        matrix = np.asarray(admitted(values))
        if matrix.dtype.kind == "O" or matrix.dtype.name == "bfloat16":
            matrix = matrix.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} must be a table of numbers: {error}") from error
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"The {what} must be real numbers, not {matrix.dtype}.")
    if matrix.ndim == 3 and matrix.shape[2] == 1:  # as MAPIE gives sets at one level
        matrix = matrix[:, :, 0]
    if matrix.ndim == 3:
        raise InputError(
            f"The {what} must have shape (rows, classes); got {matrix.shape}. "
            "If the last axis holds several levels, pick one, as in [:, :, 0]."
        )
    if matrix.ndim != 2 or matrix.shape[1] < min_columns:
        raise InputError(
            f"The {what} must have shape (rows, classes), with at least two classes; "
            f"got {matrix.shape}. Give one row as [[...]], and two classes as two columns."
        )
    return matrix


def as_sets(values: ArrayLike, what: str) -> Array:
    """`values` as bool (n, K)."""
    matrix = as_matrix(values, what)
    if matrix.dtype != bool and not np.isin(matrix, (0, 1)).all():
        raise InputError(f"The {what} must hold only True and False, or 0 and 1.")
    return matrix.astype(bool, copy=False)


def _are_probabilities(rows: Array) -> bool:
    """Whether most rows sum to 1, with no cell far below 0."""
    first = rows[:1000]
    sums_to_one = np.abs(first.sum(axis=-1) - 1) <= 10 * HAIR
    return bool(np.mean(sums_to_one & (first.min(axis=-1) > -0.1)) > 0.5)


def softmax(logits: Array, source: str) -> Array:
    """Along the last axis."""
    if not logits.size:
        return logits
    all_impossible = np.isneginf(logits).all(axis=-1, keepdims=True)
    broken = np.isnan(logits) | np.isposinf(logits) | all_impossible
    if broken.any():
        row, *_, column = np.argwhere(broken)[0]
        raise RowError("logits", int(row), "is missing or infinite.", int(column))
    are_probabilities = _are_probabilities(logits)
    if are_probabilities and len(logits) >= _ENOUGH_ROWS:
        raise InputError(
            f"{source}: these logits sum to 1, so they are probabilities, which a softmax would "
            "flatten. Give them as --proba, or leave out logits=True."
        )
    if are_probabilities or (logits.min() >= 0 and logits.max() <= 1):
        warn(
            f"{source}: these logits look like probabilities, which a softmax flattens. "
            "Did you mean --proba?"
        )
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return np.asarray(weights)


def _rounding_allowance(rows: Array) -> Array:
    """How far from 1 each row's sum can be through rounding alone."""
    allowance = np.full(len(rows), HAIR)
    for decimals in range(6, 1, -1):
        scaled = rows * 10.0**decimals
        is_whole = np.abs(scaled - np.rint(scaled)) <= 1e-6 * scaled
        most_lost = rows.shape[1] * 0.5 / 10**decimals
        allowance[is_whole.all(axis=1)] = np.clip(most_lost, HAIR, _MOST_ROUNDING)
    return np.asarray(allowance + 1e-9)


def _not_negative(block: Array, what: str, first_row: int, advice: str) -> Array:
    """A cell that is a hair below 0 is 0."""
    if block.min() >= 0:  # which is false of NaN
        return block
    for row, column in np.argwhere(block < -HAIR)[:1].tolist():
        cure = " Correct it, and normalise the row." if _are_probabilities(block) else advice
        raise RowError(
            what, first_row + row, f"is negative ({block[row, column]:g}).{cure}", column
        )
    for row, column in np.argwhere(np.isnan(block))[:1].tolist():
        fault = "is missing or NaN. Every cell needs a number."
        raise RowError(what, first_row + row, fault, column)
    return np.maximum(block, 0)


def normalised(block: Array, what: str, first_row: int = 0, if_negative: str = "") -> Array:
    """Rows of float64 that sum to 1. What happens to a row never depends on the others."""
    block = np.ascontiguousarray(block, dtype=np.float64)
    if not len(block):
        return block
    block = _not_negative(block, what, first_row, if_negative)
    rough_sums = np.einsum("nk->n", block)  # far quicker than `sum` along short rows
    if max(rough_sums.max() - 1, 1 - rough_sums.min()) <= _EXACT:
        return block
    off = np.flatnonzero(np.abs(rough_sums - 1) > _EXACT)
    rows = block.take(off, axis=0)
    sums = rows.sum(axis=1)
    error = np.abs(sums - 1)
    is_wrong = error > HAIR
    with np.errstate(invalid="ignore"):
        is_wrong[is_wrong] = error[is_wrong] > _rounding_allowance(rows[is_wrong])
    if is_wrong.any():
        first = is_wrong.argmax()
        fault = (
            f"sums to {sums[first]:.6g}, not 1, which rounding cannot explain. Normalise each row."
        )
        raise RowError(what, first_row + int(off[first]), fault)
    divisors = np.ones(len(block))
    divisors[off] = sums
    return block / divisors[:, None]
