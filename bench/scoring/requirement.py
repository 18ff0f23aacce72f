"""A bound that a method's score must not be shown to miss, if the method is to be ranked."""

import math
import re
from dataclasses import dataclass

import pandas as pd

from ..core.errors import InputError

_FORM = re.compile(r"\s*(\S.*?)\s*(>=?|<=?|≥|≤)\s*([^<>\s]+)\s*")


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

    def is_missed(self, intervals: pd.DataFrame) -> pd.Series:
        """Whether each interval lies wholly on the wrong side. With none, the mean decides."""
        kindest = intervals["high" if self.is_floor else "low"].fillna(intervals["mean"]).round(12)
        return kindest < self.bound if self.is_floor else kindest > self.bound
