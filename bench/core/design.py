"""What tells one split from another, and how the splits of a dataset are related."""

from dataclasses import dataclass
from enum import StrEnum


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
