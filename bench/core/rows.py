"""Rows as a rule meets them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .arrays import Array, read_only
from .evidence import Evidence, blocks_of
from .inputs import Context
from .labels import UNKNOWN
from .row_draws import uniform


@dataclass(frozen=True, eq=False)
class Rows:
    """Checked evidence, with the seed of any random draw on it. Test rows go no further."""

    evidence: Evidence
    seed: int
    context: Context = field(default_factory=Context, kw_only=True)

    def __len__(self) -> int:
        return len(self.evidence)

    @property
    def n_classes(self) -> int:
        return int(self.evidence.shape[1])

    @cached_property
    def uniform(self) -> Array:
        """Each row's own random number in [0, 1), (n, 1)."""
        assert isinstance(self.evidence, np.ndarray)
        return read_only(uniform(self.evidence, self.seed))

    def take(self, rows: slice | Array) -> Self:
        evidence = self.evidence[rows]
        if isinstance(evidence, np.ndarray):
            evidence = read_only(evidence)
        labels: dict[str, Any] = {"y": self.y[rows]} if isinstance(self, LabelledRows) else {}
        few = replace(self, evidence=evidence, context=self.context.take(rows), **labels)
        if "uniform" in vars(self):  # hashing the rows is much of a randomised rule's time
            vars(few)["uniform"] = self.uniform[rows]
        return few

    def blocks(self) -> Iterator[tuple[slice, Self]]:
        return ((place, self.take(place)) for place in blocks_of(self.evidence))


@dataclass(frozen=True, eq=False)
class LabelledRows(Rows):
    """Calibration rows. Their labels `y` are column numbers, or UNKNOWN."""

    y: Array

    @property
    def known(self) -> "LabelledRows":
        """Those whose label is a class."""
        rows = np.flatnonzero(self.y != UNKNOWN)
        return self if len(rows) == len(self) else self.take(rows)
