"""Which of a dataset's rows train, calibrate and test."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.labels import UNKNOWN
from .dataset import Dataset

_STREAM, _CROSS_STREAM = 5, 8  # with a seed, each starts a stream of its own


def take(X: Any, rows: Array) -> Any:
    """Those rows of an array, a list, or any library's frame."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    is_arrow = hasattr(X, "to_pandas") and hasattr(X, "take")
    return X.take(rows) if is_arrow else X[rows]


def _held_by_class(y: Array, n_held: int, seed: int) -> Array:
    from sklearn.model_selection import train_test_split

    y = y - UNKNOWN  # those rows are a stratum too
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


def _units(y: Array, groups: Array | None) -> tuple[Array, Array]:
    """What a split deals out, groups or rows: each row's unit, and each unit's first label."""
    if groups is None:
        return np.arange(len(y)), y
    _, first_rows, units = np.unique(groups, return_index=True, return_inverse=True)
    return units, y[first_rows]


def hold_out(
    y: Array, share: float, seed: int, groups: Array | None = None, stratify: bool = False
) -> tuple[Array, Array]:
    """The rows kept, and those held out. At least one row or group is kept.

    A promise needs the held rows to be drawn as new ones are, with no regard to their labels.
    `stratify` is for data whose class counts are fixed by design.
    """
    units, labels = _units(y, groups)
    n_held = max(1, round(len(labels) * share)) if share else 0
    if stratify and n_held:
        is_held = _held_by_class(labels, n_held, seed)
    else:
        turn = np.random.default_rng([seed, _STREAM]).permutation(len(labels))
        is_held = turn < min(n_held, len(labels) - 1)
    return np.flatnonzero(~is_held[units]), np.flatnonzero(is_held[units])


def _dealt(strata: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Each unit's fold. One stratum after another is shuffled, and dealt to the folds in turn."""
    shuffled = rng.permutation(len(strata))
    in_turn = shuffled[np.argsort(strata[shuffled], kind="stable")]
    return np.argsort(in_turn) % n_folds


def cross_folds(
    y: Array, n_folds: int, seed: int, groups: Array | None = None, stratify: bool = False
) -> Array:
    """Each row's fold, for out-of-fold evidence. The arguments are as in `hold_out`."""
    units, labels = _units(y, groups)
    if n_folds > len(labels):
        what = "rows" if groups is None else "groups"
        raise InputError(f"{len(labels):,} training {what} are too few for cross={n_folds}.")
    strata = labels if stratify else np.zeros_like(labels)
    rng = np.random.default_rng([seed, _CROSS_STREAM])
    return np.asarray(_dealt(strata, n_folds, rng)[units])


@dataclass(frozen=True)
class SplitSizes:
    """How the rows are divided.

    test: of all rows, if the dataset has no test rows of its own and there are no `folds`.
    calibration: of the rest.
    trains: whether any model needs training rows. If not, all rows calibrate or test.
    cross: with so many folds, the training rows also calibrate. Only those of an unknown label,
        which train nothing, are then set apart.
    """

    calibration: float
    test: float
    trains: bool = True
    folds: int = 1
    stratify: bool = False
    cross: int = 0


@dataclass(frozen=True, eq=False)
class Division:
    """Row numbers. `tests` has one array for each set of test rows."""

    train: Array
    calibration: Array
    tests: list[Array]

    def part_of_row(self, n_rows: int) -> Array:
        """0 for training, 1 for calibration, then a number for each test set; or −1."""
        parts = [self.train, self.calibration, *self.tests]
        numbers = np.full(n_rows, -1, dtype=np.min_scalar_type(-len(parts)))
        for number, rows in enumerate(parts):
            numbers[rows] = number
        return numbers

    @classmethod
    def of(cls, part_of_row: Array) -> "Division":
        numbers = range(max(3, int(part_of_row.max()) + 1))
        train, calibration, *tests = (np.flatnonzero(part_of_row == part) for part in numbers)
        return cls(train, calibration, tests)


def _latest(times: Array, share: float) -> tuple[Array, Array]:
    """The earlier rows, and the latest share. Rows of one time stay together."""
    later_rows = len(times) - np.bincount(times).cumsum()
    is_cut = (later_rows > 0) & (later_rows < len(times))
    is_held = np.zeros(len(times), dtype=bool)
    if share and is_cut.any():
        misses = np.where(is_cut, np.abs(later_rows - share * len(times)), np.inf)
        is_held = times > misses.argmin()
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def _divide(
    dataset: Dataset, rows: Array, share: float, seed: int, stratify: bool
) -> tuple[Array, Array]:
    if dataset.times is not None:
        units = "times"
        kept, held = _latest(dataset.times[rows], share)
    else:
        groups = None if dataset.groups is None else dataset.groups[rows]
        units = "rows" if groups is None else "groups"
        kept, held = hold_out(dataset.y[rows], share, seed, groups, stratify)
    if share and not len(held):
        raise InputError(f"{dataset.name} has too few {units} to be split.")
    return rows[kept], rows[held]


def _fold_of_row(dataset: Dataset, n_folds: int, seed: int) -> Array:
    """Each class's rows are dealt to the folds in turn; or whole groups, as evenly as can be."""
    y, groups = dataset.y, dataset.groups
    units, labels = _units(y, groups)
    if n_folds > len(labels):
        what = "rows" if groups is None else "groups"
        raise InputError(
            f"{dataset.name} has {len(labels):,} {what}, too few for {n_folds:,} folds."
        )
    if len(labels) > len(y) / 2:  # as most rows are alone, the folds come out even
        return np.asarray(_dealt(labels, n_folds, np.random.default_rng(seed))[units])
    from sklearn.model_selection import StratifiedGroupKFold

    folds = np.empty(len(y), dtype=int)
    splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
    try:
        with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds
            for fold, (_, held) in enumerate(splitter.split(y, y, groups)):
                folds[held] = fold
    except ValueError as error:
        raise InputError(f"{dataset.name} cannot be put in {n_folds} folds: {error}") from error
    if len(np.unique(folds)) < n_folds:
        raise InputError(f"The groups of {dataset.name} leave a fold empty. Use fewer folds.")
    return folds


def _known_and_tests(dataset: Dataset, sizes: SplitSizes, seed: int) -> Iterator[list[Array]]:
    """For each fold: the rows that are no test rows, and then each set of those."""
    rows = np.arange(len(dataset.y))
    if dataset.n_test:
        lengths = [len(rows) - dataset.n_test, *dataset.test_sizes]
        yield np.split(rows, np.cumsum(lengths[:-1]))
    elif sizes.folds > 1:
        folds = _fold_of_row(dataset, sizes.folds, seed)
        yield from ([rows[folds != fold], rows[folds == fold]] for fold in range(sizes.folds))
    elif sizes.trains:
        yield list(_divide(dataset, rows, sizes.test, seed, sizes.stratify))
    elif dataset.times is None or not sizes.calibration:
        yield list(_divide(dataset, rows, sizes.calibration, seed, sizes.stratify))[::-1]
    else:
        yield list(_divide(dataset, rows, 1 - sizes.calibration, seed, sizes.stratify))


def divisions(dataset: Dataset, sizes: SplitSizes, seed: int) -> Iterator[Division]:
    """One for each fold."""
    if sizes.folds > 1 and (dataset.n_test or dataset.times is not None):
        raise InputError(f"The test rows of {dataset.name} are fixed, so folds cannot apply.")
    if dataset.times is not None and dataset.groups is not None:
        raise InputError(f"{dataset.name} can be split by time or by group, but not by both.")
    for known, *tests in _known_and_tests(dataset, sizes, seed):
        if sizes.cross:
            is_unknown = dataset.y[known] == UNKNOWN
            yield Division(known[~is_unknown], known[is_unknown], tests)
        elif sizes.trains:
            train, calibration = _divide(dataset, known, sizes.calibration, seed, sizes.stratify)
            yield Division(train[dataset.y[train] != UNKNOWN], calibration, tests)
        else:
            yield Division(known[:0], known, tests)
