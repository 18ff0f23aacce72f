"""Dividing a dataset into training, calibration and test rows. All methods share each split."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from ..core.arrays import Array
from ..core.design import SplitName
from ..core.errors import InputError
from ..core.hashing import content_hash
from .dataset import Dataset

PARTS = ("train", "calibration", "test")


def take(X: Any, rows: Array) -> Any:
    """Those rows of an array, a list, or any library's frame."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    is_arrow = hasattr(X, "to_pandas") and hasattr(X, "take")
    return X.take(rows) if is_arrow else X[rows]


def _held_by_class(y: Array, n_held: int, seed: int) -> Array:
    is_held = np.zeros(len(y), dtype=bool)
    eligible = np.flatnonzero(np.bincount(y)[y] > 1)
    if 0 < n_held < len(eligible):
        smaller_side = min(n_held, len(eligible) - n_held)
        can_stratify = smaller_side >= len(np.unique(y[eligible]))
        strata = y[eligible] if can_stratify else None
        _, held = train_test_split(eligible, test_size=n_held, stratify=strata, random_state=seed)
        is_held[held] = True
    classes, first_rows = np.unique(y, return_index=True)
    is_wholly_held = ~np.isin(classes, y[~is_held])
    is_held[first_rows[is_wholly_held]] = False
    return is_held


def _held_by_group(groups: Array, n_held: int, seed: int) -> Array:
    """Whole groups in a random order, until there are enough rows. The last group always stays."""
    turn_of_group = np.random.default_rng(seed).permutation(groups.max() + 1)
    turn = turn_of_group[groups]
    last_turn = np.searchsorted(np.bincount(turn).cumsum(), n_held)
    return np.asarray((turn <= last_turn) & (turn < turn.max()))


def hold_out(y: Array, share: float, seed: int, groups: Array | None = None) -> tuple[Array, Array]:
    """The rows kept and those held out: by groups, or stratified so that each class keeps a row."""
    n_held = max(1, round(len(y) * share))
    if not share:
        is_held = np.zeros(len(y), dtype=bool)
    elif groups is None:
        is_held = _held_by_class(y, n_held, seed)
    else:
        is_held = _held_by_group(groups, n_held, seed)
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


@dataclass(frozen=True, eq=False)
class Split:
    """The row numbers and the labels of each of the `PARTS`."""

    dataset: Dataset
    name: SplitName
    seed: int  # of every random draw on this split
    rows: dict[str, Array]
    y: dict[str, Array]

    def __str__(self) -> str:
        return f"{self.name.dataset}, seed {self.name.repeat}"

    def features(self, part: str) -> Any:
        return take(self.dataset.X, self.rows[part])

    @cached_property
    def model_inputs(self) -> str:
        """The hash of all that a model sees. Calibration and test labels are no part of it."""
        return content_hash(*map(self.features, PARTS), self.y["train"])


@dataclass(frozen=True)
class Shares:
    """How the rows are divided.

    test: of all rows, if the dataset has no test rows of its own.
    calibration: of the rest.
    trains: whether any model needs training rows. If not, all rows calibrate or test.
    """

    calibration: float
    test: float
    trains: bool = True


def _divide(dataset: Dataset, rows: Array, share: float, seed: int) -> tuple[Array, Array]:
    groups = None if dataset.groups is None else dataset.groups[rows]
    kept, held = hold_out(dataset.y[rows], share, seed, groups)
    if share and not len(held):
        units = "rows" if groups is None else "groups"
        raise InputError(f"{dataset.name} has too few {units} to be split.")
    return rows[kept], rows[held]


def _parts(dataset: Dataset, shares: Shares, seed: int) -> tuple[Array, Array, Array]:
    n_rows = len(dataset.y)
    known, test = np.split(np.arange(n_rows), [n_rows - dataset.n_test])
    if not shares.trains:
        if not dataset.n_test:
            test, known = _divide(dataset, known, shares.calibration, seed)
        return known[:0], known, test
    if not dataset.n_test:
        known, test = _divide(dataset, known, shares.test, seed)
    train, calibration = _divide(dataset, known, shares.calibration, seed)
    return train, calibration, test


def _with_noise(y: Array, share: float, n_classes: int, seed: int) -> Array:
    """That share of the labels, each moved to another class at random."""
    rng = np.random.default_rng(seed)
    spoilt = rng.permutation(len(y))[: round(share * len(y))]
    shifts = rng.integers(1, n_classes, len(spoilt))
    noisy = y.copy()
    noisy[spoilt] = (y[spoilt] + shifts) % n_classes
    return noisy


def make_split(dataset: Dataset, shares: Shares, repeat: int) -> Split:
    seed = repeat
    rows = dict(zip(PARTS, _parts(dataset, shares, seed), strict=True))
    y = {part: dataset.y[rows[part]] for part in PARTS}
    y["train"] = _with_noise(y["train"], dataset.noise, len(dataset.classes), seed)
    return Split(dataset, SplitName(dataset.name, repeat), seed, rows, y)
