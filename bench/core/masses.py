"""Mass functions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, read_only
from .errors import InputError
from .matrices import as_matrix, as_sets, normalised


class Masses:
    """A mass function for each row, over shared focal sets.

    `focal` is bool (F, K): which classes each focal set holds. `mass` is (n, F), and each row sums
    to 1.
    """

    def __init__(self, focal: ArrayLike, mass: ArrayLike) -> None:
        self.focal = read_only(as_sets(focal, "focal sets"))
        matrix = as_matrix(mass, "masses", min_columns=1)
        if matrix.shape[1] != len(self.focal):
            raise InputError(
                f"There are {len(self.focal)} focal sets, but {matrix.shape[1]} columns of masses."
            )
        if not self.focal.any(axis=1).all():
            raise InputError("A focal set is empty. Remove it, and normalise the masses.")
        self.mass = read_only(normalised(matrix, "masses"))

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
        is_single = self.focal.sum(axis=1, keepdims=True) == 1
        return np.asarray(self.mass @ (self.focal & is_single))

    def plausibility(self) -> Array:
        """Pl of each single class, (n, K)."""
        return np.asarray(self.mass @ self.focal)

    def pignistic(self) -> Array:
        """The probabilities that share each mass equally within its focal set, (n, K)."""
        shares = self.focal / self.focal.sum(axis=1, keepdims=True)
        return np.asarray(self.mass @ shares)
