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


@dataclass(frozen=True)
class SplitSizes:
    """How the rows are divided.

    test: of all rows, if the dataset has no test rows of its own and there are no `folds`.
    calibration: of the rest.
    trains: whether any model needs training rows. If not, all rows calibrate or test.
    """

    calibration: float
    test: float
    trains: bool = True
    folds: int = 1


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


def _divide(dataset: Dataset, rows: Array, share: float, seed: int) -> tuple[Array, Array]:
    if dataset.times is not None:
        units = "times"
        kept, held = _latest(dataset.times[rows], share)
    else:
        groups = None if dataset.groups is None else dataset.groups[rows]
        units = "rows" if groups is None else "groups"
        kept, held = hold_out(dataset.y[rows], share, seed, groups)
    if share and not len(held):
        raise InputError(f"{dataset.name} has too few {units} to be split.")
    return rows[kept], rows[held]


def _fold_of_row(dataset: Dataset, n_folds: int, seed: int) -> Array:
    """Each class's rows are dealt to the folds in turn; or whole groups, as evenly as can be."""
    from sklearn.model_selection import StratifiedGroupKFold

    y, groups = dataset.y, dataset.groups
    n_units, units = (len(y), "rows") if groups is None else (groups.max() + 1, "groups")
    if n_folds > n_units:
        raise InputError(f"{dataset.name} has {n_units:,} {units}, too few for {n_folds:,} folds.")
    folds = np.empty(len(y), dtype=int)
    if groups is None:
        shuffled = np.random.default_rng(seed).permutation(len(y))
        folds[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % n_folds
        return folds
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
        yield list(_divide(dataset, rows, sizes.test, seed))
    elif dataset.times is None or not sizes.calibration:
        yield list(_divide(dataset, rows, sizes.calibration, seed))[::-1]
    else:
        yield list(_divide(dataset, rows, 1 - sizes.calibration, seed))


def divisions(dataset: Dataset, sizes: SplitSizes, seed: int) -> Iterator[Division]:
    """One for each fold."""
    if sizes.folds > 1 and (dataset.n_test or dataset.times is not None):
        raise InputError(f"The test rows of {dataset.name} are fixed, so folds cannot apply.")
    if dataset.times is not None and dataset.groups is not None:
        raise InputError(f"{dataset.name} can be split by time or by group, but not by both.")
    for known, *tests in _known_and_tests(dataset, sizes, seed):
        if sizes.trains:
            train, calibration = _divide(dataset, known, sizes.calibration, seed)
            yield Division(train[dataset.y[train] != UNKNOWN], calibration, tests)
        else:
            yield Division(known[:0], known, tests)
