"""What tells one split from another, how splits are related, and how work on one can end."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

PARTS = ("train", "calibration", "test")

# One value on each axis of a run, as pairs. Several test files are an axis too.
Level = tuple[tuple[str, Any], ...]
TEST = "test"
# The axes that change the rows, with the value at which each changes nothing.
PLAIN = {
    "noise": 0,
    "noise-all": 0,
    "train": 1,
    "calibration": 1,
    "missing": 0,
    "shift": 0,
    "prior": 0,
    "drift": 0,
}

# How a piece of work, and so a row of the results, can end.
OK = "ok"
FAILED = "failed"
NOT_APPLICABLE = "not applicable"


def usual_value(axis: str, values: Sequence[Any]) -> Any:
    """Where an axis stands while another moves: at no change, or else at its first value."""
    unchanged = (value for value in values if axis in PLAIN and value == PLAIN[axis])
    return next(unchanged, values[0])


def usual_level(levels: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {axis: usual_value(axis, [level[axis] for level in levels]) for axis in levels[0]}


def value_in_words(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def level_in_words(level: Mapping[str, Any]) -> str:
    return ", ".join(f"{axis}={value_in_words(value)}" for axis, value in level.items())


class Design(StrEnum):
    """Where the test rows of a dataset's repeats come from. It decides the statistics."""

    FIXED = "fixed"  # all repeats share the dataset's own test rows
    RESAMPLED = "resampled"  # each repeat divides the same rows anew
    FRESH = "fresh"  # each repeat has rows of its own


@dataclass(frozen=True)
class SplitName:
    """Results call the repeat `seed`. A repeat that holds rows out once has only fold 0."""

    dataset: str
    repeat: int
    fold: int = 0
    level: Level = ()

    def __str__(self) -> str:
        fold = f", fold {self.fold}" if self.fold else ""
        level = f", {level_in_words(dict(self.level))}" if self.level else ""
        return f"{self.dataset}, seed {self.repeat}{fold}{level}"


class Seconds(NamedTuple):
    """Wall time: to fit the model, to use the calibration rows, and to answer the test rows."""

    train: float = math.nan
    tune: float = math.nan
    predict: float = math.nan
