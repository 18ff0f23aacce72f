"""What models give and rules take: the array types and their checks."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

Array = NDArray[Any]

KINDS = {"proba": "probabilities", "masses": "masses", "scores": "non-conformity scores", "sets": "sets"}

_EXACT = 1e-6  # a row this close to 1 is left as it is
_HALF_PRECISION = 5e-3  # what float16 or bfloat16 can lose
_MOST_ROUNDING = 0.2  # with many classes, those rounded to 0 add up
_BLOCK_CELLS = 1 << 19  # a block stays in the processor's cache between its check and its rule


def read_only(array: Array) -> Array:
    """A view that a plugin cannot write through."""
    view = array.view()
    view.flags.writeable = False
    return view


def as_matrix(values: ArrayLike, what: str, min_columns: int = 2) -> Array:
    """`values` as a real (n, K) array, not copied if it already is one."""
    if isinstance(values, Masses):
        raise InputError(f"Expected {what}, but got masses. Use a rule on masses, such as eclair.")
    if np.ma.is_masked(values):
        raise InputError(f"The {what} have masked cells. Fill them in or remove their rows.")
    try:
        matrix = np.asarray(values)
        if matrix.dtype.kind == "O":
            matrix = matrix.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} must be a table of numbers: {error}") from error
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"The {what} must be real numbers, not {matrix.dtype}.")
    if matrix.ndim != 2 or matrix.shape[1] < min_columns:
        raise InputError(
            f"The {what} must have shape (rows, classes), with at least two classes; got {matrix.shape}. "
            "Give one row as [[...]], and two classes as two columns."
        )
    return matrix


def _rounding_allowance(rows: Array) -> Array:
    """How far from 1 each row's sum can be through rounding alone."""
    allowance = np.full(len(rows), _HALF_PRECISION)
    for decimals in range(6, 1, -1):
        scaled = rows * 10.0**decimals
        rounded = (np.abs(scaled - np.rint(scaled)) <= 1e-6 * scaled).all(axis=1)
        allowance[rounded] = np.clip(rows.shape[1] * 0.5 / 10**decimals, _HALF_PRECISION, _MOST_ROUNDING)
    return np.asarray(allowance + 1e-9)


class RowError(InputError):
    """A fault in one row, kept apart so that a file's reader can say where that row is."""

    def __init__(self, what: str, row: int, fault: str, column: int | None = None) -> None:
        place = f"Row {row}" if column is None else f"Row {row}, column {column}"
        super().__init__(f"{place} of the {what} (counting from 0) {fault}")
        self.what, self.row, self.fault, self.column = what, row, fault, column

    def __reduce__(self) -> tuple[Any, ...]:
        return RowError, (self.what, self.row, self.fault, self.column)


def _normalised(block: Array, what: str, first_row: int = 0) -> Array:
    """Rows of float64 that sum to 1. What happens to a row never depends on the others."""
    block = np.ascontiguousarray(block, dtype=np.float64)
    if not len(block):
        return block
    if not block.min() >= 0:  # also true of NaN
        row, column = np.argwhere(~(block >= 0))[0]
        value = block[row, column]
        hint = " If these are logits, apply a softmax, or give the file as --logits." if what == KINDS["proba"] else ""
        fault = (
            "is missing or NaN. Every cell needs a number." if np.isnan(value) else f"is negative ({value:g}).{hint}"
        )
        raise RowError(what, first_row + int(row), fault, int(column))
    off = np.flatnonzero(np.abs(block @ np.ones(block.shape[1]) - 1) > _EXACT)
    if len(off):
        rows = block[off]
        sums = rows.sum(axis=1)
        with np.errstate(invalid="ignore"):
            wrong = np.flatnonzero(np.abs(sums - 1) > _rounding_allowance(rows))
        if len(wrong):
            fault = f"sums to {sums[wrong[0]]:.6g}, not 1, which rounding cannot explain. Normalise each row."
            raise RowError(what, first_row + int(off[wrong[0]]), fault)
        block = block.copy()
        block[off] = rows / sums[:, None]
    return block


def probability_blocks(matrix: Array) -> Iterator[tuple[slice, Array]]:
    """Checked probabilities, a block of rows at a time, so that the whole is never copied."""
    step = max(1, _BLOCK_CELLS // matrix.shape[1])
    for start in range(0, len(matrix), step):
        rows = slice(start, start + step)
        yield rows, read_only(_normalised(matrix[rows], KINDS["proba"], start))


def as_sets(values: ArrayLike, what: str = "sets") -> Array:
    """`values` as bool (n, K)."""
    matrix = as_matrix(values, what)
    if matrix.dtype != bool and not np.isin(matrix, (0, 1)).all():
        raise InputError(f"The {what} must hold only True and False, or 0 and 1.")
    return matrix.astype(bool, copy=False)


class Masses:
    """A mass function for each row, over shared focal sets.

    `focal` is bool (F, K): which classes each focal set holds. `mass` is (n, F), and each row sums to 1.
    """

    def __init__(self, focal: ArrayLike, mass: ArrayLike) -> None:
        self.focal = read_only(as_sets(focal, "focal sets"))
        matrix = as_matrix(mass, "masses", min_columns=1)
        if matrix.shape[1] != len(self.focal):
            raise InputError(f"There are {len(self.focal)} focal sets, but {matrix.shape[1]} columns of masses.")
        if not self.focal.any(axis=1).all():
            raise InputError("A focal set is empty. Remove it, and normalise the masses.")
        self.mass = read_only(_normalised(matrix, "masses"))

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, classes), as for every other kind of evidence."""
        return len(self.mass), self.focal.shape[1]

    def __len__(self) -> int:
        return len(self.mass)

    def __getitem__(self, rows: slice | Array) -> "Masses":
        return Masses(self.focal, self.mass[rows])

    def __reduce__(self) -> tuple[Any, ...]:
        return Masses, (self.focal, self.mass)  # so that a copy is read-only too

    def __repr__(self) -> str:
        return f"<Masses: {len(self)} rows, {len(self.focal)} focal sets, {self.shape[1]} classes>"

    def belief(self) -> Array:
        """Bel of each single class, (n, K)."""
        return np.asarray(self.mass @ (self.focal & (self.focal.sum(axis=1, keepdims=True) == 1)))

    def plausibility(self) -> Array:
        """Pl of each single class, (n, K)."""
        return np.asarray(self.mass @ self.focal)

    def pignistic(self) -> Array:
        """The probabilities that share each mass equally within its focal set, (n, K)."""
        return np.asarray(self.mass @ (self.focal / self.focal.sum(axis=1, keepdims=True)))


Evidence = Array | Masses


def checked(kind: str, values: Any) -> Evidence:
    """`values` as valid, read-only evidence of that kind."""
    if kind == "masses":
        if not isinstance(values, Masses):
            raise InputError(f"Expected bench.Masses(focal, mass), but got {type(values).__name__}.")
        return values
    if kind == "sets":
        return read_only(as_sets(values))
    matrix = as_matrix(values, KINDS[kind])
    if kind == "proba":
        return read_only(_normalised(matrix, KINDS[kind]))
    if np.isnan(matrix).any():
        raise RowError(KINDS[kind], int(np.isnan(matrix).any(axis=1).argmax()), "holds a NaN.")
    return read_only(matrix.astype(np.float64, copy=False))


def top_class(kind: str, evidence: Evidence) -> Array | None:
    """The one class that the model would bet on for each row. Sets name none."""
    if isinstance(evidence, Masses):
        return np.asarray(evidence.pignistic().round(12).argmax(axis=1))
    if kind == "sets":
        return None
    return np.asarray(evidence.argmax(axis=1) if kind == "proba" else evidence.argmin(axis=1))


def to_arrays(kind: str, evidence: Evidence) -> dict[str, Array]:
    """Evidence as named arrays, which can be stored with no pickle."""
    return {"focal": evidence.focal, kind: evidence.mass} if isinstance(evidence, Masses) else {kind: evidence}


def from_arrays(kind: str, arrays: Mapping[str, Array]) -> Evidence:
    """The reverse of `to_arrays`."""
    return Masses(arrays["focal"], arrays[kind]) if kind == "masses" else read_only(arrays[kind])
