"""Row scores that each count in one group alone, such as the row's class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array


@dataclass(frozen=True, eq=False)
class Grouped:
    """It stands for an array (n, groups) that is NaN but for one cell in each row.

    scores, groups: (n,). A row whose score is NaN, or whose group is negative, counts in none.
    """

    scores: Array
    groups: Array
    n_groups: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.scores), self.n_groups

    @property
    def counted(self) -> Array:
        """The numbers of the rows that count."""
        return np.flatnonzero((self.groups >= 0) & ~np.isnan(self.scores))

    def totals(self) -> tuple[Array, Array]:
        """Each group's sum of scores, and its number of rows."""
        rows = self.counted
        sums = np.bincount(self.groups[rows], self.scores[rows], minlength=self.n_groups)
        return sums, np.bincount(self.groups[rows], minlength=self.n_groups)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        is_own = self.groups[:, None] == np.arange(self.n_groups)
        return np.where(is_own, self.scores[:, None], np.nan)


RowScores = Array | Grouped
