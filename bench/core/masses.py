"""Mass functions."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, read_only
from .errors import InputError
from .matrices import as_matrix, as_sets, normalised

_FEW_FOCAL_SETS = 512  # so many are cheap to hold for every row
_PART_ROWS = 2048
_PART_MASSES = 2048  # of rows that each have their own focal sets


def _checked_places(places: ArrayLike, shape: tuple[int, ...], n_focal: int) -> Array:
    numbers = np.asarray(places)
    is_fit = numbers.shape == shape and numbers.dtype.kind in "iu"
    if not (is_fit and ((numbers >= 0) & (numbers < n_focal)).all()):
        raise InputError(f"`places` must give each mass a focal set, from 0 to {n_focal - 1}.")
    return read_only(numbers.astype(np.intp, copy=False))


def _spread(values: Array, places: Array, n_focal: int) -> Array:
    """With a column for each focal set."""
    cells = places + n_focal * np.arange(len(places))[:, None]
    mass = np.bincount(cells.ravel(), values.ravel(), len(places) * n_focal)
    return read_only(mass.astype(float, copy=False).reshape(len(places), n_focal))


class Masses:
    """A mass function for each row: belief that is spread over sets of classes.

    Parameters
    ----------
    focal : array of bool, (sets, classes)
        The focal sets, which all rows share.
    mass : array, (rows, sets)
        Each row's mass on each focal set. A row sums to 1.
    places : array of int, optional
        Where a row uses few of many focal sets, give only those masses, and here the number of each
        one's focal set, in the same shape. The full attribute `mass` is then built only if it is
        used, which `expected` and `parts` avoid.

    Examples
    --------
    Here 0.7 is on the first class, 0.2 on the second, and 0.1 on "one of the two".

    >>> masses = bench.Masses([[1, 0], [0, 1], [1, 1]], [[0.7, 0.2, 0.1]])
    >>> masses.belief(), masses.plausibility()
    (array([[0.7, 0.2]]), array([[0.8, 0.3]]))
    >>> bench.decide("eclair", masses, beta=3)
    array([[ True,  True]])
    """

    def __init__(self, focal: ArrayLike, mass: ArrayLike, places: ArrayLike | None = None) -> None:
        self.focal = read_only(as_sets(focal, "focal sets"))
        n_focal = len(self.focal)
        matrix = as_matrix(mass, "masses", min_columns=1)
        if places is None and matrix.shape[1] != n_focal:
            raise InputError(
                f"There are {n_focal} focal sets, but {matrix.shape[1]} columns of masses."
            )
        if not self.focal.any(axis=1).all():
            raise InputError("A focal set is empty. Remove it, and normalise the masses.")
        self._values = read_only(normalised(matrix, "masses"))
        self._places = None if places is None else _checked_places(places, matrix.shape, n_focal)
        if self._places is not None and n_focal <= _FEW_FOCAL_SETS:
            self._values, self._places = _spread(self._values, self._places, n_focal), None

    @cached_property
    def mass(self) -> Array:
        if self._places is None:
            return self._values
        return _spread(self._values, self._places, len(self.focal))

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, classes), as for every other kind of evidence."""
        return len(self), self.focal.shape[1]

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, rows: slice | Array) -> "Masses":
        places = None if self._places is None else self._places[rows]
        return Masses(self.focal, self._values[rows], places)

    def __reduce__(self) -> tuple[Any, ...]:
        return Masses, (self.focal, self._values, self._places)  # so that a copy is read-only too

    def __repr__(self) -> str:
        return f"<Masses: {len(self)} rows, {len(self.focal)} focal sets, {self.shape[1]} classes>"

    def parts(self) -> Iterator["Masses"]:
        """Some rows at a time, and at least one part. Each may leave out unused focal sets."""
        step = _PART_ROWS if self._places is None else 1 + _PART_MASSES // self._values.shape[1]
        for start in range(0, max(1, len(self)), step):
            rows = slice(start, start + step)
            if self._places is None:
                yield self[rows]
                continue
            used, places = np.unique(self._places[rows], return_inverse=True)
            used = used if len(used) else np.arange(1)
            mass = _spread(self._values[rows], places.reshape(-1, self._places.shape[1]), len(used))
            yield Masses(self.focal[used], mass)

    def expected(self, values: Array) -> Array:
        """Σ_B m(B)·values[B] for each row, of `values` (F,) or (F, d)."""
        if self._places is None:
            return np.asarray(self.mass @ values)
        total = np.zeros((len(self), *values.shape[1:]))
        for mass, places in zip(self._values.T, self._places.T, strict=True):
            total += (mass * values[places].T).T
        return total

    def belief(self) -> Array:
        """Bel of each single class, (n, K)."""
        is_single = self.focal.sum(axis=1, keepdims=True) == 1
        return self.expected(self.focal & is_single)

    def plausibility(self) -> Array:
        """Pl of each single class, (n, K)."""
        return self.expected(self.focal)

    def pignistic(self) -> Array:
        """The probabilities that share each mass equally within its focal set, (n, K)."""
        return self.expected(self.focal / self.focal.sum(axis=1, keepdims=True))


def stacked_masses(parts: Sequence[Masses]) -> Masses:
    """Their rows, over all the focal sets that any of them has."""
    focal, numbers = np.unique(
        np.vstack([part.focal for part in parts]), axis=0, return_inverse=True
    )
    numbers_by_part = np.split(numbers.ravel(), np.cumsum([len(part.focal) for part in parts[:-1]]))
    width = max(part._values.shape[1] for part in parts)
    values, places = [], []
    for part, own in zip(parts, numbers_by_part, strict=True):
        padding = (0, 0), (0, width - part._values.shape[1])
        own_places = np.tile(own, (len(part), 1)) if part._places is None else own[part._places]
        values.append(np.pad(part._values, padding))
        places.append(np.pad(own_places, padding))
    return Masses(focal, np.vstack(values), np.vstack(places))
