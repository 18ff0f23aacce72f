"""Sets as a person reads them: each row's options, the likeliest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.evidence import Evidence, Kind, blocks_of


@dataclass(frozen=True, eq=False)
class Options:
    """The row and the column of each class that is in a set, row by row."""

    rows: Array
    columns: Array
    n_rows: int

    @classmethod
    def of(cls, sets: Array, kind: Kind | None = None, evidence: Any = None) -> "Options":
        """Classes that the evidence does not tell apart stay in their own order."""
        rows, columns = np.nonzero(sets)
        if kind is not None and len(rows):
            order = np.lexsort((-_preferences(sets, kind, evidence), rows))
            columns = columns[order]
        return cls(rows, columns, len(sets))

    @property
    def ranks(self) -> Array:
        """From 1 in each row."""
        return 1 + np.arange(len(self.rows)) - np.searchsorted(self.rows, self.rows)

    def cells(self, values: Array) -> Array:
        """Each option's value, from an array (n, K)."""
        return np.asarray(values[self.rows, self.columns])

    def by_row(self, values: Sequence[Any]) -> list[list[Any]]:
        """One value for each option, as a list for each row."""
        ends = np.searchsorted(self.rows, np.arange(self.n_rows + 1)).tolist()
        return [list(values[start:stop]) for start, stop in pairwise(ends)]

    def names(self, classes: Sequence[Any]) -> list[Any]:
        return [classes[column] for column in self.columns.tolist()]


def _preferences(sets: Array, kind: Kind, evidence: Evidence) -> Array:
    """Of each class that is in a set, without a copy of all the evidence."""
    blocks = blocks_of(evidence)
    return np.concatenate([kind.preference(evidence[rows])[sets[rows]] for rows in blocks])
