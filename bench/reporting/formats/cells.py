"""A table whose cells are already text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import pandas as pd

from ...core.messages import printable

_NUMERIC = re.compile(r"[-+\d.,\[\] ±]*|inf")


def is_numeric(cell: str) -> bool:
    """Whether a cell is a number, an interval, or empty."""
    return bool(_NUMERIC.fullmatch(cell))


def _cell(value: Any, digits: int = 4) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(value):z.{digits}f}"
    return re.sub(r"[\n\t]", " ", printable(value))


@dataclass(frozen=True)
class Cells:
    """bold: the row and column of each cell that stands out. footer: how many last rows sum up."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    bold: Sequence[Sequence[int]] = ()
    footer: int = 0

    @classmethod
    def of(cls, table: pd.DataFrame, title: str, notes: Sequence[str], digits: int = 4) -> "Cells":
        return cls(
            title=_cell(title),
            header=[_cell(name) for name in table.columns],
            rows=[[_cell(value, digits) for value in row] for row in table.itertuples(index=False)],
            notes=[_cell(note) for note in notes if note],
        )

    def bold_in(self, row: int) -> set[int]:
        return {column for place, column in self.bold if place == row}

    @property
    def keys(self) -> list[int]:
        """The first column names the row; so does the second, after a rank or as a metric."""
        return [0, 1] if self.header[:1] == ["#"] or self.header[1:2] == ["metric"] else [0]

    def column(self, place: int) -> list[str]:
        return [row[place] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it is set to the right."""
        columns = map(self.column, range(len(self.header)))
        return [all(map(is_numeric, column)) for column in columns]
