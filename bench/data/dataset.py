"""A dataset once it is checked."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.hashing import content_hash
from ..core.labels import as_labels, class_list, encode
from ..core.values import admitted, are_texts
from .data import Data
from .target import sorted_classes, unlearnable


def _as_table(X: Any, name: str) -> Any:
    """Numbers as an array (n, d), raw texts as a Series, and anything else as a DataFrame."""
    X = admitted(X)
    if are_texts(X):
        return pd.Series(list(X), dtype=object)
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "toarray"):
        X = X.toarray()
    try:
        X = np.asarray(X)
    except ValueError as error:
        raise InputError(
            f"The rows of {name} must all have the same number of features."
        ) from error
    if X.ndim < 2:
        raise InputError(f"The features of {name} must have shape (rows, features), not {X.shape}.")
    if X.dtype.kind in "biuf":
        return X.reshape(len(X), -1)
    return pd.DataFrame(X).infer_objects()


def _features(X: Any, name: str) -> Any:
    table = _as_table(X, name)
    if isinstance(table, pd.Series):
        return table
    if not table.shape[1]:
        raise InputError(f"{name} has no features.")
    numbers = table
    if isinstance(table, pd.DataFrame):
        numbers = table.select_dtypes("floating").to_numpy(float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise InputError(
            f"The features of {name} hold an infinite value. Replace it, or make it missing."
        )
    return table


def _group_numbers(groups: Any, n_rows: int, name: str) -> Array | None:
    if groups is None:
        return None
    numbers, _ = pd.factorize(as_labels(groups))
    if len(numbers) != n_rows or numbers.min() < 0:
        raise InputError(f"{name} must have one group for each row, and none missing.")
    return np.asarray(numbers)


def _have_same_columns(X: Any, other: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return set(X) == set(getattr(other, "columns", ()))
    return bool(other.shape[1:] == X.shape[1:])


def _with_test_rows(X: Any, labels: Array, data: Data, name: str) -> tuple[Any, Array]:
    X_test = _features(data.X_test, f"{name}'s test rows")
    classes = data.classes
    if classes is None and np.ndim(admitted(data.y_test)) > np.ndim(admitted(data.y)):
        classes = sorted_classes(labels, name)  # what one-hot columns stand for
    y_test = as_labels(data.y_test, classes)
    has_labels = len(X_test) > 0 and y_test.shape == (len(X_test),)
    if not (has_labels and _have_same_columns(X, X_test)):
        raise InputError(
            f"The test rows of {name} must have the same columns as X, and one label each."
        )
    unlearnable(labels, y_test, name)
    return stacked(X, X_test), np.concatenate([labels, y_test])


def stacked(X: Any, below: Any) -> Any:
    if isinstance(X, np.ndarray):
        return np.concatenate([X, below])
    both = pd.concat([X, below], ignore_index=True)
    if isinstance(X, pd.Series):
        return both
    categorical = X.select_dtypes("category").columns  # which `concat` drops if categories differ
    return both.astype(dict.fromkeys(categorical, "category")) if len(categorical) else both


def as_data(data: Any, name: str) -> Data:
    if isinstance(data, tuple) and len(data) == 2:
        return Data(*data)
    if not isinstance(data, Data):
        raise InputError(
            f"The dataset {name} must be a bench.Data or a pair (X, y), not {type(data).__name__}."
        )
    return data


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows with labels 0..K-1. Fixed test rows, if any, are the last `n_test`.

    variant_of: the name of the table, if this is a variant of it such as `wine:noise=0.2`.
    noise: the share of training labels that each split makes wrong.
    """

    name: str
    X: Any = field(repr=False)
    y: Array = field(repr=False)
    classes: list[Any]
    n_test: int = 0
    groups: Array | None = field(default=None, repr=False)
    note: str | None = None
    variant_of: str | None = None
    noise: float = 0.0

    @classmethod
    def checked(cls, data: Any, name: str) -> "Dataset":
        data = as_data(data, name)
        name = data.name or name
        X = _features(data.X, name)
        labels = as_labels(data.y, data.classes)
        n_known = len(X)
        if labels.shape != (n_known,):
            raise InputError(
                f"{name} has {n_known} rows of features, but labels of shape {labels.shape}."
            )
        groups = _group_numbers(data.groups, n_known, name)
        if data.X_test is not None or data.y_test is not None:
            X, labels = _with_test_rows(X, labels, data, name)
        if data.classes is None:
            classes = sorted_classes(labels, name)
        else:
            classes = class_list(data.classes, len(data.classes))
        y = encode(labels, (len(X),), classes)
        return cls(name, X, y, classes, len(X) - n_known, groups, data.note)

    @property
    def source(self) -> str:
        """The name that it shares with all variants of its table."""
        return self.variant_of or self.name

    @property
    def condition(self) -> dict[str, float]:
        """How it differs from its source."""
        return {"noise": self.noise} if self.noise else {}

    @property
    def class_names(self) -> list[str]:
        return [str(name) for name in self.classes]

    @property
    def scored_rows(self) -> str:
        """A hash of the features that can be tested on. Datasets that share it are one table."""
        return content_hash(self.X[len(self.X) - self.n_test :] if self.n_test else self.X)

    @cached_property
    def checksum(self) -> str:
        return content_hash(self.X, self.y, self.class_names, self.n_test, self.groups, self.noise)
