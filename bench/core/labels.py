"""Class names are mapped to 0..K-1 here, once, at the edge."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import InputError, listed
from .messages import warn
from .names import match, repeated, spelling, unified
from .values import admitted, is_frame

UNKNOWN = -1  # in place of a column number, for a label outside the classes
UNLABELLED = -2  # the same for a new row that has no label yet


def distinct(labels: Array) -> tuple[list[str], Array]:
    """The texts of the labels in order, each once, and each label's place among them."""
    if labels.dtype != object:
        seen, places = np.unique(labels.astype(str), return_inverse=True)
        return seen.tolist(), places
    # An array of texts would give each row the room of the longest.
    texts = list(map(str, labels))
    place_of = {text: place for place, text in enumerate(sorted(set(texts)))}
    return list(place_of), np.array([place_of[text] for text in texts], dtype=np.intp)


def classes_among(labels: Array, are_declared: bool = False) -> list[Any]:
    """Each once, in its commonest spelling, in the order in which they first occur."""
    import pandas as pd

    codes, seen = pd.factorize(labels)
    texts = list(map(str, seen))
    usual = set(texts if are_declared else unified(texts, np.bincount(codes)))
    return list({str(label): label for label in seen.tolist() if str(label) in usual}.values())


def is_categorical(values: Any) -> bool:
    """Such a column declares its values, which then stay apart however alike they are."""
    return str(getattr(values, "dtype", "")) == "category"


def class_list(classes: Iterable[Any], n_classes: int) -> list[Any]:
    """`classes` as plain Python values, one for each column."""
    names = [name.item() if isinstance(name, np.generic) else name for name in admitted(classes)]
    if len(names) != n_classes:
        raise InputError(f"There are {n_classes} columns, but {len(names)} classes were named.")
    twice = repeated(map(spelling, names))
    if twice:
        raise InputError(f"A class is named more than once: {listed(twice)}.")
    return names


def _as_column_numbers(labels: Array, n_classes: int) -> Array:
    if labels.dtype.kind == "O" and all(isinstance(label, int | np.integer) for label in labels):
        labels = labels.astype(int)
    if labels.dtype.kind not in "biuf":
        raise InputError("The labels are names. Pass classes=[...], in the order of the columns.")
    is_column = (labels >= 0) & (labels < n_classes)
    if labels.dtype.kind == "f":
        is_column &= labels == np.floor(labels)
    if not is_column.all():
        row = is_column.argmin()
        raise InputError(
            f"The label {labels[row]} in row {row} is out of range: with {n_classes} columns, "
            f"labels are whole numbers from 0 to {n_classes - 1}. "
            "For other labels, pass classes=[...], or unknown= for one outside the classes."
        )
    return labels.astype(np.intp)


def _columns_of(labels: Array, classes: Sequence[Any]) -> Array:
    seen, place_in_seen = distinct(labels)
    columns = match(seen, classes)
    strangers = [repr(label) for label, column in zip(seen, columns, strict=True) if column < 0]
    if strangers:
        raise InputError(
            f"These labels are not among the classes ({listed(classes)}): {listed(strangers)}."
        )
    return np.array(columns, dtype=np.intp)[place_in_seen]


def _from_one_hot(y: Any, classes: Sequence[Any] | None) -> Array:
    marks = np.asarray(y)
    is_one_hot = np.isin(marks, (0, 1)).all() and (marks.sum(axis=1) == 1).all()
    if not is_one_hot:
        raise InputError(
            f"The labels have shape {marks.shape}, but are not one-hot. Each row needs one class."
        )
    columns = marks.argmax(axis=1)
    names = list(y.columns) if has_names(y) else classes
    if names is None:
        return np.asarray(columns)
    if len(names) != marks.shape[1]:
        raise InputError(
            f"The one-hot labels have {marks.shape[1]} columns, for {len(names)} classes."
        )
    return np.asarray(np.asarray(names)[columns])


def as_labels(y: Any, classes: Sequence[Any] | None = None) -> Array:
    """Labels (n,), also from a column (n, 1) or from one-hot rows, whose columns are `classes`."""
    y = admitted(y)
    labels = np.asarray(y)
    if labels.ndim != 2:
        return labels
    return labels[:, 0] if labels.shape[1] == 1 else _from_one_hot(y, classes)


def label_list(labels: Any) -> list[Any]:
    """One label may stand for a list of one."""
    return [] if labels is None else np.array(labels, dtype=object, ndmin=1).tolist()


def are_among(labels: Array, names: Sequence[Any]) -> Array:
    if not names:
        return np.zeros(len(labels), dtype=bool)
    seen, place_in_seen = distinct(labels)
    return np.asarray(np.array(match(seen, names))[place_in_seen] >= 0)


def _with_unknown(labels: Array, classes: Sequence[Any], unknown: Sequence[Any]) -> Array:
    both = set(map(spelling, classes)) & set(map(spelling, unknown))
    if both:
        raise InputError(f"{listed(sorted(both))} is a class, so it cannot be an unknown label.")
    columns = _columns_of(labels, [*classes, *unknown])
    return np.where(columns < len(classes), columns, UNKNOWN)


def encode(
    y: ArrayLike,
    shape: tuple[int, ...],
    classes: Sequence[Any] | None,
    unknown: Sequence[Any] = (),
) -> Array:
    """Labels as column numbers of an (n, K) array. With no `classes`, they already are."""
    labels = as_labels(y, range(shape[-1]) if classes is None else classes)
    if labels.shape != shape[:1]:
        raise InputError(
            f"Expected one label for each of {shape[0]} rows, "
            f"but the labels have shape {labels.shape}."
        )
    if not len(labels):
        raise InputError("There are no rows.")
    if unknown:
        return _with_unknown(labels, range(shape[1]) if classes is None else classes, unknown)
    if classes is None:
        return _as_column_numbers(labels, shape[1])
    return _columns_of(labels, classes)


def encode_partly(
    y: ArrayLike, shape: tuple[int, ...], classes: Sequence[Any], unknown: Sequence[Any]
) -> Array:
    """As `encode`, with UNLABELLED for None, NaN and an empty text."""
    import pandas as pd

    labels = as_labels(np.array(y, dtype=object) if isinstance(y, list | tuple) else y, classes)
    if labels.shape != shape[:1] or not len(labels):
        return encode(labels, shape, classes, unknown)  # which says why not
    is_given = ~pd.isna(labels)
    is_given[is_given] = labels[is_given].astype(str) != ""
    numbers = np.full(len(labels), UNLABELLED)
    if is_given.any():
        numbers[is_given] = encode(labels[is_given], (is_given.sum(), shape[1]), classes, unknown)
    return numbers


def warn_of_idle_columns(table: Any, y: Array, source: str) -> None:
    """Of a frame whose names were taken as the classes, where a side column would pass for one."""
    table = admitted(table)
    if not has_names(table):
        return
    idle = np.delete(np.array(table.columns, dtype=object), y[y != UNKNOWN])
    if len(idle):
        warn(
            f"{source}: no row's label, but taken as a class: {listed(idle)}. "
            "Drop any that is no class, or confirm them with classes=[...]."
        )


def _are_names(columns: list[Any]) -> bool:
    """Columns that are just 0, 1, 2, ... in that order are places, and not names."""
    return columns != list(range(len(columns)))


def has_names(table: Any) -> bool:
    return is_frame(table) and _are_names(table.columns.tolist())


def _warn_if_places_are_other_classes(table: Any, classes: Sequence[Any]) -> None:
    if not is_frame(table):
        return
    places = list(map(str, table.columns))
    names = list(map(str, classes))
    if names != places and set(names) == set(places):
        warn(
            f"The columns {listed(places, 4)} are taken by place, as the classes "
            f"{listed(names, 4)}. To match them by name, pass frame[classes]."
        )


@lru_cache(maxsize=32)  # a server meets the same columns for each row
def _places(columns: tuple[Any, ...], classes: tuple[Any, ...]) -> Array | None:
    places = match(classes, columns)
    return np.array(places) if sorted(places) == list(range(len(columns))) else None


def places_of(table: Any, names: Sequence[Any], what: str = "classes") -> Array | None:
    """Where a frame has each of these columns; or None, if its columns go by place."""
    columns = np.asarray(table.columns).tolist() if is_frame(table) else []
    if not _are_names(columns):
        _warn_if_places_are_other_classes(table, names)
        return None
    places = _places(tuple(columns), tuple(names))
    if places is None:
        raise InputError(
            f"The columns ({listed(table.columns)}) are not the {what} ({listed(names)}). "
            f"Rename them, or pass a plain array whose columns are in the order of the {what}."
        )
    return places


def by_name(table: Any, classes: Sequence[Any]) -> Any:
    """A DataFrame's columns in the order of `classes`. Unnamed columns are in it already."""
    table = admitted(table)
    places = places_of(table, classes)
    return table if places is None else table.iloc[:, places]


def cells_by_name(table: Any, names: Sequence[Any], what: str = "classes") -> Any:
    """As `by_name`, but a frame becomes an array, which is far quicker."""
    table = admitted(table)
    places = places_of(table, names, what)
    return table if places is None else table.to_numpy().take(places, axis=1)


def named_columns(table: Any, classes: Iterable[Any] | None) -> tuple[Any, list[Any] | None]:
    """The table and its classes: those given, or else a DataFrame's column names."""
    table = admitted(table)
    if classes is not None:
        names = list(admitted(classes))
        return by_name(table, names), names
    if has_names(table):
        return table, list(table.columns)
    return table, None
