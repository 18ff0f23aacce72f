"""A dataset once it is checked."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from ..core.arrays import Array
from ..core.errors import InputError, listed, unknown
from ..core.hashing import content_hash
from ..core.inputs import INPUTS, Context, paired_inputs
from ..core.labels import are_among, as_labels, class_list, encode, is_categorical
from ..core.messages import warn
from ..core.names import loose_key
from ..core.pairing import paired
from ..core.values import admitted, are_texts
from .copies import copies_among, copies_among_outputs, joined
from .data import Data
from .target import sorted_classes, unlearnable

Pair = tuple[Any, Any]  # features and labels


def as_table(X: Any, name: str) -> Any:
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
        return X.reshape(len(X), math.prod(X.shape[1:]))
    return pd.DataFrame(X).infer_objects()


def _features(X: Any, name: str) -> Any:
    table = as_table(X, name)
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


def _have_same_columns(X: Any, other: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return set(X) == set(getattr(other, "columns", ()))
    return bool(other.shape[1:] == X.shape[1:])


def _ranked_times(times: Any, n_known: int, n_rows: int, name: str) -> tuple[Array, pd.Index]:
    """Each row's rank from 1, and the distinct times. Test rows with none are taken in order."""
    values = pd.Series(as_labels(times)).infer_objects()
    if len(values) not in (n_known, n_rows) or values.isna().any() or is_string_dtype(values):
        raise InputError(f"{name} must have one number or date for each row as its times.")
    places, distinct = pd.factorize(values, sort=True)
    return 1 + np.append(places, len(distinct) + np.arange(n_rows - len(places))), distinct


def _test_rows(X: Any, labels: Array, data: Data, test: Pair, name: str) -> tuple[Any, Array]:
    X_test = _features(test[0], f"{name}'s test rows")
    classes = data.classes
    if classes is None and np.ndim(admitted(test[1])) > np.ndim(admitted(data.y)):
        classes = sorted_classes(labels, name)  # what one-hot columns stand for
    y_test = as_labels(paired(test[1], test[0]), classes)
    has_labels = len(X_test) > 0 and y_test.shape == (len(X_test),)
    if not (has_labels and _have_same_columns(X, X_test)):
        raise InputError(
            f"The test rows of {name} must have the same columns as X, and one label each."
        )
    unlearnable(labels, y_test, name)
    return X_test, y_test


def _warn_of_unshared_classes(labels: Sequence[Array], name: str) -> None:
    known, *tested = (set(map(loose_key, pd.unique(own))) for own in labels)
    unshared = set().union(*tested) - known.union(set.intersection(*tested)) if tested else ()
    if unshared:
        warn(
            f"{name}: only some sets of test rows have {listed(sorted(unshared))}. It is a class "
            "for all of them, so the others score as if it could occur. Run them apart if not."
        )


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
    """Rows with labels 0..K-1, or UNKNOWN. Fixed test rows, if any, come last.

    test_sizes: the number of rows in each set of those.
    notes: caveats that every table of its results carries.
    times: of all rows, as places in `distinct_times` that count from 1.
    context: the inputs of all rows.
    n_copies: of other rows, with which they form groups.
    """

    name: str
    X: Any = field(repr=False)
    y: Array = field(repr=False)
    classes: list[Any]
    test_sizes: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    exchangeable: bool = True
    times: Array | None = field(default=None, repr=False)
    distinct_times: Any = field(default=None, repr=False)
    context: Context = field(default_factory=Context, repr=False)
    n_copies: int = 0

    @classmethod
    def checked(
        cls, data: Any, name: str, tests: Sequence[Pair] = (), unknown: Sequence[Any] = ()
    ) -> "Dataset":
        """`tests` are sets of test rows, for data that has none of its own."""
        data = as_data(data, name)
        name = data.name or name
        X = _features(data.X, name)
        labels = as_labels(paired(data.y, data.X), data.classes)
        n_known = len(X)
        if labels.shape != (n_known,):
            raise InputError(
                f"{name} has {n_known} rows of features, but labels of shape {labels.shape}."
            )
        if data.X_test is not None or data.y_test is not None:
            if tests:
                raise InputError("The data has test rows of its own, so `test` cannot be given.")
            tests = [(data.X_test, data.y_test)]
        tables = [data.X, *(test[0] for test in tests)]
        tests = [_test_rows(X, labels, data, test, name) for test in tests]
        _warn_of_unshared_classes([labels, *(y for _, y in tests)], name)
        for X_test, y_test in tests:
            X, labels = stacked(X, X_test), np.concatenate([labels, y_test])
        is_unknown = are_among(labels, unknown)
        if unknown and not is_unknown.any():
            warn(f"{name}: no row has the unknown label {listed(unknown)}. Check its spelling.")
        if data.classes is None:
            classes = sorted_classes(labels[~is_unknown], name, is_categorical(data.y))
        else:
            classes = class_list(data.classes, len(data.classes))
        y = encode(labels, (len(X),), classes, unknown)
        test_sizes = tuple(len(y_test) for _, y_test in tests)
        notes = (data.note,) if data.note else ()
        dataset = cls(name, X, y, classes, test_sizes, notes, data.exchangeable)
        if data.times is not None:
            times, distinct = _ranked_times(paired(data.times, *tables), n_known, len(y), name)
            dataset = replace(dataset, times=times, distinct_times=distinct)
        inputs = {one.argument: getattr(data, one.name, None) for one in INPUTS}
        return dataset.with_inputs(paired_inputs(inputs, *tables))

    def with_inputs(self, arguments: Mapping[str, Any]) -> "Dataset":
        """Test rows with no groups are taken to be independent, and a note says so."""
        groups, notes = arguments.get("group"), self.notes
        if groups is not None and self.n_test and len(groups) == len(self.y) - self.n_test:
            numbers = Context().with_rows(len(groups), {"group": groups})["groups"]
            groups = np.append(numbers, len(numbers) + np.arange(self.n_test))
            notes += ("The test rows have no groups, so they are taken to be independent.",)
        context = Context.of(len(self.y), self.class_names, {**arguments, "group": groups})
        return replace(self, context=self.context | context, notes=notes)

    def with_copies_grouped(self, are_outputs: bool) -> "Dataset":
        """So that no split parts them. Times decide a split by themselves."""
        copies = (
            copies_among_outputs(self.X, self.y, len(self.classes))
            if are_outputs
            else copies_among(self.X)
        )
        if copies is None or self.times is not None:
            return self
        context = self.context | {"groups": joined(copies, self.groups)}
        return replace(self, context=context, n_copies=len(copies) - len(np.unique(copies)))

    @property
    def groups(self) -> Array | None:
        groups: Array | None = self.context.get("groups")
        return groups

    def with_columns(self, columns: Mapping[str, str], drop: Collection[str]) -> "Dataset":
        """With these columns as inputs, by their arguments. They stay features unless dropped."""
        names = list(getattr(self.X, "columns", ()))
        for argument, name in columns.items():
            if name not in names:
                error = unknown(f"feature for --{argument}", name, map(str, names))
                raise InputError(f"{self.name}: {error}")
        dataset = self.with_inputs({argument: self.X[name] for argument, name in columns.items()})
        dropped = [name for name in columns.values() if name in drop]
        if not dropped:
            return dataset
        return replace(dataset, X=_features(self.X.drop(columns=dropped), self.name))

    @property
    def n_test(self) -> int:
        return sum(self.test_sizes)

    @property
    def class_names(self) -> list[str]:
        return [str(name) for name in self.classes]

    @property
    def scored_rows(self) -> str:
        """A hash of the features that can be tested on, whatever their names, types and order."""
        table = pd.DataFrame(self.X[len(self.X) - self.n_test :] if self.n_test else self.X)
        columns = (
            column.astype(float if pd.api.types.is_numeric_dtype(column.dtype) else str)
            for _, column in table.items()
        )
        row_hashes = np.zeros(len(table), dtype=np.uint64)
        for column in columns:
            row_hashes = pd.util.hash_array(row_hashes ^ pd.util.hash_array(column.to_numpy()))
        return content_hash(np.sort(row_hashes))

    @cached_property
    def checksum(self) -> str:
        """In single precision, as the last digits of a softmax depend on the processor."""
        dated = () if self.times is None else (self.times,)
        is_double = isinstance(self.X, np.ndarray) and self.X.dtype == float
        with np.errstate(over="ignore"):
            X = self.X.astype(np.float32) if is_double else self.X
        rows = X, self.y, self.class_names, self.n_test, self.groups
        return content_hash(*rows, *dated)
