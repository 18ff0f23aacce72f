"""Making data worse by degrees.

Corruption is nested: a row that is corrupted at one level is corrupted at every higher level.
"""

from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.labels import UNKNOWN

# With a split's seed, each of these starts a stream of its own.
_ROWS, _CALIBRATION_LABELS, _CELLS, _SHIFTS = range(1, 5)
_TILT, _TURNS = 8, 9


def with_noise(y: Array, share: float, n_classes: int, seed: int, calibration: bool) -> Array:
    """That share of the labels, each moved to another class at random."""
    rng = np.random.default_rng([seed, _CALIBRATION_LABELS] if calibration else seed)
    corrupted = rng.permutation(len(y))[: round(share * len(y))]
    shifts = rng.integers(1, n_classes, len(corrupted))
    noisy = y.copy()
    noisy[corrupted] = (y[corrupted] + shifts) % n_classes
    return np.where(y == UNKNOWN, y, noisy)


def kept_places(strata: Array, share: float, seed: int) -> Array:
    """The places of that share of the rows of each stratum, and at least one of each."""
    shuffled = np.random.default_rng([seed, _ROWS]).permutation(len(strata))
    in_turn = pd.Series(strata[shuffled])
    turn = in_turn.groupby(in_turn).cumcount().to_numpy()
    allowed = np.maximum(np.rint(share * np.bincount(strata)), 1)
    return np.sort(shuffled[turn < allowed[in_turn]])


def kept_by_tilt(y: Array, n_classes: int, tilt: float) -> Array:
    """Bool: all rows of the first class, and so on down to 10^−tilt of those of the last.

    It does not depend on the seed, so fixed test rows stay fixed. An unknown label is kept as
    often as the mean class.
    """
    chances = 10 ** (-tilt * np.linspace(0, 1, n_classes))
    draws = np.random.default_rng([0, _TILT]).random(len(y))
    return np.asarray(draws < np.append(chances, chances.mean())[y])


def _check_has_cells(X: Any, axis: str) -> None:
    if isinstance(X, pd.Series):
        raise InputError(f"Raw texts have no cells for the sweep over {axis} to change.")


def random_turns(n_rows: int, seed: int) -> Array:
    """Each row's place in a stream, from 0."""
    return np.random.default_rng([seed, _TURNS]).permutation(n_rows)


def shifted(X: Any, training: Any, size: float | Array, seed: int) -> Any:
    """With Gaussian noise on each number, of that size in the training rows' deviations.

    The size may be a column, with one for each row.
    """
    _check_has_cells(X, "shift")
    deviations = pd.DataFrame(training).select_dtypes("number").astype(float).std(ddof=0).fillna(0)
    if deviations.empty:
        raise InputError("The sweep over shift needs features that are numbers.")
    draws = np.random.default_rng([seed, _SHIFTS]).normal(size=(len(X), len(deviations)))
    noise = size * deviations.to_numpy() * draws
    if isinstance(X, np.ndarray):
        return X + noise
    moved = X.copy()
    moved[deviations.index] = X[deviations.index].astype(float) + noise
    return moved


def emptied(X: Any, share: float, seed: int) -> Any:
    """With that share of its cells missing."""
    _check_has_cells(X, "missing")
    turn = np.random.default_rng([seed, _CELLS]).permutation(X.size).reshape(X.shape)
    is_emptied = turn < round(share * X.size)
    if isinstance(X, np.ndarray):
        return np.where(is_emptied, np.nan, X)
    are_plain = [isinstance(dtype, np.dtype) and dtype.kind == "b" for dtype in X.dtypes]
    return X.astype(dict.fromkeys(X.columns[are_plain], float)).mask(is_emptied)
