"""Rows as a rule meets them."""

from dataclasses import dataclass

from .arrays import Array
from .evidence import Evidence


@dataclass(frozen=True, eq=False)
class Rows:
    """Checked evidence, with the seed of any random draw on it. Test rows go no further."""

    evidence: Evidence
    seed: int

    def __len__(self) -> int:
        return len(self.evidence)

    @property
    def n_classes(self) -> int:
        return int(self.evidence.shape[1])


@dataclass(frozen=True, eq=False)
class LabelledRows(Rows):
    """Calibration rows. Their labels `y` are column numbers."""

    y: Array
