"""The columns among which a table's classes are looked for."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...core.arrays import Array
from ...core.matrices import HAIR
from ...core.names import NUMBER, lacking
from .numbers import Numbers
from .table import Table, has_fractions

ROUNDING = 0.02
_SAMPLE_ROWS = 1000


class Candidates:
    """kind: "proba", "logits" or "sets". by_place: their names say nothing."""

    def __init__(self, table: Table, names: Sequence[str], kind: str, by_place: bool) -> None:
        self.table = table
        self.names = list(names)
        self.kind = kind
        self.by_place = by_place
        self._numbers = Numbers(table, names)
        self.numeric = list(filter(self._numbers.is_mostly_numbers, names))

    @cached_property
    def fractional(self) -> list[str]:
        return [name for name in self.numeric if has_fractions(self.table.columns[name])]

    @property
    def numbered(self) -> list[str]:
        """The most that differ only in a number, as LABEL_0 and LABEL_1 do, in its order."""
        forms = {name: re.sub(r"\d+", "0", name) for name in self.numeric}
        commonest = dict(Counter(forms.values()).most_common(1))
        family = [name for name in self.numeric if forms[name] in commonest]
        return sorted(family, key=lambda name: list(map(int, re.findall(r"\d+", name))))

    def values(self, columns: Sequence[str]) -> Array:
        return np.column_stack([self._numbers.required(name) for name in columns])

    def answers(self, column: str, n_rows: int | None = None) -> Array:
        """Its cells as names of classes, less the prefix that fastText gives them."""
        cells = self.table.text(column, n_rows).str.removeprefix("__label__")
        return np.asarray(cells, dtype=object)

    def with_answers(self, classes: Sequence[str]) -> list[str]:
        """Those whose cells mostly name these classes."""
        whole = (name for name in self.names if name not in self.fractional)
        cells = {name: self.answers(name, _SAMPLE_ROWS) for name in whole}
        return [
            name
            for name, own in cells.items()
            if np.isin(own, lacking(set(own), classes)).mean() < 0.5
        ]

    def _could_be_class(self, column: str) -> bool:
        """A fold's number or an identifier could not."""
        if not self._numbers.is_all_numbers(column):
            return False
        values = self.values([column])
        if self.kind == "sets":
            return bool(np.isin(values, (0, 1)).all())
        if self.kind == "proba":
            return not ((values < -HAIR) | (values > 1 + HAIR)).any()
        return not ((values >= 0) & (values == values.round())).all()

    def _gaps_to_one(self, columns: Sequence[str]) -> Array:
        values = self.values(columns)
        weights = values if self.kind == "proba" else np.exp(np.minimum(values, 1))
        return np.asarray(np.abs(np.nansum(weights, axis=1) - 1))

    def _resembles(self, column: str, columns: Sequence[str]) -> bool:
        own, others = self.values([column]), self.values(columns)
        is_within = np.nanmin(others) <= np.median(own) <= np.nanmax(others)
        return bool(is_within and not 4 * np.std(own) < np.std(others, axis=0).min())

    def further_classes(
        self, sure: list[str], class_of: dict[str, str], fewest: bool
    ) -> tuple[list[str], bool]:
        """Which other columns of `class_of` seem to be classes too, and whether that is plain.

        An affix makes it plain. So does a sum of 1: the nearest, or that of the `fewest` columns.
        """
        others = class_of.keys() - set(sure)
        possible = [name for name in self.numeric if name in others and self._could_be_class(name)]
        likely = possible
        if all(NUMBER.fullmatch(class_of[name]) for name in sure):
            likely = [name for name in possible if NUMBER.fullmatch(class_of[name])]
        if not possible or self.kind == "sets":
            return likely, False
        choices = [likely, possible, [name for name in possible if name in self.fractional], []]
        gaps = [self._gaps_to_one(sure + further) for further in choices]
        fitting = [place for place, gap in enumerate(gaps) if gap.max() <= ROUNDING]
        if fitting:
            best = min(fitting, key=lambda place: gaps[place].mean().round(6))
            return choices[fitting[-1] if fewest else best], True
        if self.kind == "proba":
            return choices[2], True
        if lacking(sure, list(class_of.values())):
            return likely, True
        return [name for name in likely if self._resembles(name, sure)], False
