"""Class names are mapped to 0..K-1 here, once, at the edge."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import InputError, listed

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0*")


def class_key(name: object) -> str:
    """The text by which a class is matched.

    1, 1.0 and " 1.0" are one class, and it does not matter how é or a space is encoded.
    """
    text = unicodedata.normalize("NFC", str(name))
    text = text.replace("\u00a0", " ").strip()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def class_list(classes: Iterable[Any], n_classes: int) -> list[Any]:
    """`classes` as plain Python values, one for each column."""
    names = [name.item() if isinstance(name, np.generic) else name for name in classes]
    if len(names) != n_classes:
        raise InputError(f"There are {n_classes} columns, but {len(names)} classes were named.")
    twice = repeated(map(class_key, names))
    if twice:
        raise InputError(f"A class is named more than once: {listed(twice)}.")
    return names


def _as_column_numbers(labels: Array, n_classes: int) -> Array:
    if labels.dtype.kind == "O" and all(isinstance(label, int | np.integer) for label in labels):
        labels = labels.astype(int)
    if labels.dtype.kind not in "biuf":
        raise InputError("The labels are names. Pass classes=[...], in the order of the columns.")
    is_whole = labels == np.floor(labels)
    is_column = is_whole & (labels >= 0) & (labels < n_classes)
    if not is_column.all():
        row = is_column.argmin()
        raise InputError(
            f"The label {labels[row]} in row {row} is out of range: with {n_classes} columns, "
            f"labels are whole numbers from 0 to {n_classes - 1}. "
            "For other labels, pass classes=[...]."
        )
    return labels.astype(np.intp)


def _columns_of(labels: Array, classes: Sequence[Any]) -> Array:
    column_of = {class_key(name): column for column, name in enumerate(classes)}
    seen, place_in_seen = np.unique(labels.astype(str), return_inverse=True)
    strangers = [repr(label) for label in seen.tolist() if class_key(label) not in column_of]
    if strangers:
        raise InputError(
            f"These labels are not among the classes ({listed(classes)}): {listed(strangers)}."
        )
    columns = [column_of[class_key(label)] for label in seen]
    return np.array(columns, dtype=np.intp)[place_in_seen]


def encode(y: ArrayLike, shape: tuple[int, ...], classes: Sequence[Any] | None) -> Array:
    """Labels as column numbers of an (n, K) array. With no `classes`, they already are."""
    labels = np.asarray(y)
    if labels.shape != shape[:1]:
        raise InputError(
            f"Expected one label for each of {shape[0]} rows, "
            f"but the labels have shape {labels.shape}."
        )
    if not len(labels):
        raise InputError("There are no rows.")
    if classes is None:
        return _as_column_numbers(labels, shape[1])
    return _columns_of(labels, classes)


def _has_names(table: Any) -> bool:
    """Columns that are just 0, 1, 2, ... in that order are places, and not names."""
    if not (hasattr(table, "iloc") and hasattr(table, "columns")):
        return False
    names = list(table.columns)
    return names != list(range(len(names)))


def by_name(table: Any, classes: Sequence[Any]) -> Any:
    """A DataFrame's columns in the order of `classes`. Unnamed columns are in it already."""
    if not _has_names(table):
        return table
    place_of = {class_key(name): place for place, name in enumerate(table.columns)}
    wanted = [class_key(name) for name in classes]
    if len(place_of) != len(table.columns) or set(place_of) != set(wanted):
        raise InputError(
            f"The columns ({listed(table.columns)}) are not the classes ({listed(classes)}). "
            "Rename them, or pass a plain array whose columns are in the order of the classes."
        )
    return table.iloc[:, [place_of[key] for key in wanted]]


def named_columns(table: Any, classes: Iterable[Any] | None) -> tuple[Any, list[Any] | None]:
    """The table and its classes: those given, or else a DataFrame's column names."""
    if classes is not None:
        names = list(classes)
        return by_name(table, names), names
    if _has_names(table):
        return table, list(table.columns)
    return table, None
