"""A bound that a method's score must not be shown to miss, if the method is to be ranked."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.errors import InputError
from .result_rows import Truth

_FORM = re.compile(r"\s*(\S.*?)\s*(>=?|<=?|≥|≤)\s*([^<>\s]+)\s*")

# The built-in metrics that are a mean, over all rows, of a score in [0, 1].
SHARE_OF_ROWS = re.compile(r"acc|u[5-9]\d|impr\.acc|determinacy|empty")


def independent_rows(truths: Sequence[Truth], n_calibration: int) -> float:
    """So many independent rows would vary at least as much as a mean over these splits does.

    Splits share test rows, a group counts as one row, and a rule's calibration adds its own luck.
    """
    tested = [truth.rows.get("test", np.arange(len(truth.labels))) for truth in truths]
    weights = np.bincount(np.concatenate(tested))
    n_tested = weights.sum() ** 2 / np.sum(weights**2)
    units = truths[0].units
    share = 1 if units is None else len(np.unique(units)) / len(units)
    return float(share / (1 / n_tested + (1 / n_calibration if n_calibration else 0)))


@dataclass(frozen=True)
class Requirement:
    metric: str
    is_floor: bool
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        match = _FORM.fullmatch(str(text))
        bound = float(pd.to_numeric(match[3], errors="coerce")) if match else math.nan
        if not (match and math.isfinite(bound)):
            raise InputError(
                f"Write a requirement as 'impr.acc>=0.9' or 'size<=2', and not {text!r}. In a "
                "shell it needs the quotes."
            )
        return cls(match[1], match[2][0] in ">≥", bound)

    def __str__(self) -> str:
        return f"{self.metric}{'>=' if self.is_floor else '<='}{self.bound:g}"

    def _is_beyond(self, values: pd.Series) -> pd.Series:
        return values.round(12) < self.bound if self.is_floor else values.round(12) > self.bound

    def is_met_by(self, mean: float) -> bool:
        return not self._is_beyond(pd.Series([mean])).item()

    def is_missed_on_rows(self, means: pd.Series, n_rows: float, alpha: float) -> pd.Series:
        """Of means of so many scores in [0, 1], by Hoeffding's (1963) bound on either side."""
        from scipy.special import rel_entr

        divergence = rel_entr(means, self.bound) + rel_entr(1 - means, 1 - self.bound)
        return self._is_beyond(means) & (n_rows * divergence > -math.log(alpha / 2))

    def is_missed(self, intervals: pd.DataFrame) -> pd.Series:
        """Whether each interval lies wholly on the wrong side. With none, the mean decides."""
        kindest = intervals["high" if self.is_floor else "low"].fillna(intervals["mean"])
        return self._is_beyond(kindest)
