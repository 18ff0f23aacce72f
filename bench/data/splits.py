"""Dividing a dataset into training, calibration and test rows. All methods of a run share each split."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.hashing import content_hash
from ..core.labels import class_list, encode
from .data import Data
from .target import sorted_classes

PARTS = ("train", "calibration", "test")


def take(X: Any, rows: Array) -> Any:
    return X.iloc[rows] if isinstance(X, pd.DataFrame | pd.Series) else X[rows]


def _stratified(y: Array, n_held: int, seed: int) -> Array:
    held = np.zeros(len(y), dtype=bool)
    rows = np.flatnonzero(np.bincount(y)[y] > 1)
    if 0 < n_held < len(rows):
        # With fewer rows than classes on either side, there is nothing to stratify.
        strata = y[rows] if min(n_held, len(rows) - n_held) >= len(np.unique(y[rows])) else None
        held[train_test_split(rows, test_size=n_held, stratify=strata, random_state=seed)[1]] = True
    classes, first_rows = np.unique(y, return_index=True)
    held[first_rows[~np.isin(classes, y[~held])]] = False
    return held


def hold_out(y: Array, share: float, seed: int, groups: Array | None = None) -> tuple[Array, Array]:
    """The rows kept and the rows held out: by whole groups, or stratified so that every class keeps a row."""
    n_held = max(1, round(len(y) * share)) if share else 0
    if groups is None:
        held = _stratified(y, n_held, seed)
    else:
        place = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
        reached = np.searchsorted(np.bincount(place).cumsum(), n_held)
        held = (place <= reached) & (place < place.max()) & (n_held > 0)
    return np.flatnonzero(~held), np.flatnonzero(held)


def _features(X: Any, name: str) -> Any:
    if not isinstance(X, pd.DataFrame):
        try:
            X = np.asarray(X.toarray() if hasattr(X, "toarray") else X)
        except ValueError as error:
            raise InputError(
                f"The rows of {name} must all have the same number of features."
            ) from error
        if X.ndim < 2:
            raise InputError(
                f"The features of {name} must have shape (rows, features), not {X.shape}."
            )
        X = X.reshape(len(X), -1) if X.dtype.kind in "biuf" else pd.DataFrame(X).infer_objects()
    if not X.shape[1]:
        raise InputError(f"{name} has no features.")
    numbers = (
        X.select_dtypes("floating").to_numpy(float, na_value=np.nan)
        if isinstance(X, pd.DataFrame)
        else X
    )
    if np.isinf(numbers).any():
        raise InputError(
            f"The features of {name} hold an infinite value. Replace it, or make it missing."
        )
    return X


@dataclass(frozen=True, eq=False)
class Split:
    """One seed's rows. For a model's outputs, `X` holds them, and there are no training rows."""

    dataset: "Dataset"
    seed: int
    rows: dict[str, Array]
    y: dict[str, Array]

    def features(self, part: str) -> Any:
        return take(self.dataset.X, self.rows[part])

    @cached_property
    def model_inputs(self) -> str:
        """The hash of all that a model sees. Calibration and test labels are no part of it."""
        return content_hash(*map(self.features, PARTS), self.y["train"], len(self.dataset.classes))


@dataclass(frozen=True, eq=False)
class Dataset:
    """Checked data with labels 0..K-1. Fixed test rows, if any, are the last `n_test`."""

    name: str
    X: Any = field(repr=False)
    y: Array = field(repr=False)
    classes: list[Any]
    n_test: int
    groups: Array | None = field(repr=False)
    note: str | None
    noise: float = 0.0
    is_output: bool = False  # X holds a model's probabilities

    @classmethod
    def checked(cls, data: Any, name: str) -> "Dataset":
        if isinstance(data, tuple) and len(data) == 2:
            data = Data(*data)
        if not isinstance(data, Data):
            raise InputError(
                f"The dataset {name} must be a bench.Data or a pair (X, y), not {type(data).__name__}."
            )
        name = data.name or name
        X, labels, n_test = _features(data.X, name), np.asarray(data.y), 0
        if labels.shape != (len(X),):
            raise InputError(
                f"{name} has {len(X)} rows of features, but labels of shape {labels.shape}."
            )
        groups = None if data.groups is None else pd.factorize(np.asarray(data.groups))[0]
        if groups is not None and (len(groups) != len(X) or groups.min() < 0):
            raise InputError(f"{name} must have one group for each row, and none missing.")
        if data.X_test is not None or data.y_test is not None:
            test = _features(data.X_test, f"{name}'s test rows")
            n_test, is_frame = len(test), isinstance(X, pd.DataFrame)
            alike = (
                set(X) == set(getattr(test, "columns", ()))
                if is_frame
                else test.shape[1] == X.shape[1]
            )
            if not alike or np.shape(data.y_test) != (n_test,) or not n_test:
                raise InputError(
                    f"The test rows of {name} must have the same columns as X, and one label each."
                )
            X = pd.concat([X, test], ignore_index=True) if is_frame else np.concatenate([X, test])
            labels = np.concatenate([labels, np.asarray(data.y_test)])
        classes = (
            sorted_classes(labels, name)
            if data.classes is None
            else class_list(data.classes, len(data.classes))
        )
        return cls(name, X, encode(labels, (len(X),), classes), classes, n_test, groups, data.note)

    @cached_property
    def checksum(self) -> str:
        return content_hash(
            self.X, self.y, list(map(str, self.classes)), self.n_test, self.groups, self.noise
        )

    def split(self, seed: int, calibration: float, test: float) -> Split:
        def divide(rows: Array, share: float) -> tuple[Array, Array]:
            kept, held = hold_out(
                self.y[rows], share, seed, None if self.groups is None else self.groups[rows]
            )
            if share and not len(held):
                raise InputError(
                    f"{self.name} has too few {'rows' if self.groups is None else 'groups'} to be split."
                )
            return rows[kept], rows[held]

        known, tested = np.split(np.arange(len(self.y)), [len(self.y) - self.n_test])
        if self.is_output:
            if not self.n_test:
                tested, known = divide(known, calibration)
            parts = known[:0], known, tested
        else:
            if not self.n_test:
                known, tested = divide(known, test)
            parts = *divide(known, calibration), tested
        rows = dict(zip(PARTS, parts, strict=True))
        y = {part: self.y[rows[part]] for part in PARTS}
        rng = np.random.default_rng(seed)
        flipped = rng.permutation(len(y["train"]))[: round(self.noise * len(y["train"]))]
        y["train"][flipped] = (
            y["train"][flipped] + rng.integers(1, len(self.classes), len(flipped))
        ) % len(self.classes)
        return Split(self, seed, rows, y)
