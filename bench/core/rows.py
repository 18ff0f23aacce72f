"""Rows as a rule meets them."""

from dataclasses import dataclass, field

import numpy as np

from .arrays import Array, read_only
from .evidence import Evidence
from .inputs import Context
from .labels import UNKNOWN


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


@dataclass(frozen=True, eq=False)
class LabelledRows(Rows):
    """Calibration rows. Their labels `y` are column numbers, or UNKNOWN."""

    y: Array

    def take(self, rows: Array) -> "LabelledRows":
        evidence = self.evidence[rows]
        if isinstance(evidence, np.ndarray):
            evidence = read_only(evidence)
        return LabelledRows(evidence, self.seed, self.y[rows], context=self.context.take(rows))

    @property
    def known(self) -> "LabelledRows":
        """Those whose label is a class."""
        rows = np.flatnonzero(self.y != UNKNOWN)
        return self if len(rows) == len(self) else self.take(rows)
