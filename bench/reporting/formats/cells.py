"""A table whose cells are already text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import pandas as pd

from ...core.messages import printable

_NUMERIC = re.compile(r"[-+\d.,\[\] ]*|inf")


def is_numeric(cell: str) -> bool:
    """Whether a cell is a number, an interval, or empty."""
    return bool(_NUMERIC.fullmatch(cell))


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(value):z.4f}"
    return re.sub(r"[\n\t]", " ", printable(value))


@dataclass(frozen=True)
class Cells:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]

    @classmethod
    def of(cls, table: pd.DataFrame, title: str, notes: Sequence[str]) -> "Cells":
        return cls(
            title=_cell(title),
            header=[_cell(name) for name in table.columns],
            rows=[list(map(_cell, row)) for row in table.itertuples(index=False)],
            notes=[_cell(note) for note in notes if note],
        )

    def column(self, place: int) -> list[str]:
        return [row[place] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it is set to the right."""
        columns = map(self.column, range(len(self.header)))
        return [all(map(is_numeric, column)) for column in columns]
