"""Class names are mapped to 0..K-1 here, once, at the edge."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError, listed
from .evidence import Array

MOST_CLASSES = 10_000
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0*")


def class_key(name: object) -> str:
    """The text by which a class is matched: 1, 1.0 and " 1.0" are one class, however é or a space is encoded."""
    text = unicodedata.normalize("NFC", str(name)).replace("\u00a0", " ").strip()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def class_list(classes: Iterable[Any], n_classes: int) -> list[Any]:
    """`classes` as plain Python values, one for each column."""
    names = [name.item() if isinstance(name, np.generic) else name for name in classes]
    if len(names) != n_classes:
        raise InputError(f"There are {n_classes} columns, but {len(names)} classes were named.")
    repeated = [key for key, count in Counter(map(class_key, names)).items() if count > 1]
    if repeated:
        raise InputError(f"A class is named more than once: {listed(repeated)}.")
    return names


def encode(y: ArrayLike, shape: tuple[int, ...], classes: Sequence[Any] | None) -> Array:
    """Labels as column numbers of an (n, K) array. With no `classes`, they must be those numbers already."""
    labels = np.asarray(y)
    if labels.shape != shape[:1]:
        raise InputError(f"Expected one label for each of {shape[0]} rows, but the labels have shape {labels.shape}.")
    if not len(labels):
        raise InputError("There are no rows.")
    if classes is None:
        if labels.dtype.kind == "O" and all(isinstance(label, int | np.integer) for label in labels):
            labels = labels.astype(int)
        if labels.dtype.kind not in "biuf":
            raise InputError("The labels are names. Pass classes=[...], in the order of the columns.")
        wrong = np.flatnonzero(~((labels >= 0) & (labels < shape[1]) & (labels == np.floor(labels))))
        if len(wrong):
            raise InputError(
                f"The label {labels[wrong[0]]} in row {wrong[0]} is out of range: with {shape[1]} columns, labels "
                f"are whole numbers from 0 to {shape[1] - 1}. For other labels, pass classes=[...]."
            )
        return labels.astype(np.intp)
    column = {class_key(name): k for k, name in enumerate(classes)}
    seen, index = np.unique(labels.astype(str), return_inverse=True)
    strangers = [repr(str(label)) for label in seen if class_key(label) not in column]
    if strangers:
        raise InputError(f"These labels are not among the classes ({listed(classes)}): {listed(strangers)}.")
    return np.array([column[class_key(label)] for label in seen], dtype=np.intp)[index]


def by_name(table: Any, classes: Sequence[Any]) -> Any:
    """A DataFrame's columns in the order of `classes`. Unnamed columns are taken to be in that order already."""
    if not _has_names(table):
        return table
    position = {class_key(name): k for k, name in enumerate(table.columns)}
    wanted = [class_key(name) for name in classes]
    if len(position) != len(table.columns) or set(position) != set(wanted):
        raise InputError(
            f"The columns ({listed(table.columns)}) are not the classes ({listed(classes)}). "
            "Rename them, or pass a plain array whose columns are in the order of the classes."
        )
    return table.iloc[:, [position[key] for key in wanted]]


def named_columns(table: Any, classes: Iterable[Any] | None) -> tuple[Any, list[Any] | None]:
    """The table and its classes: those given, or else a DataFrame's column names."""
    if classes is None:
        return table, list(table.columns) if _has_names(table) else None
    names = list(classes)
    return by_name(table, names), names


def _has_names(table: Any) -> bool:
    """Columns that are just 0, 1, 2, ... in that order are places, and not names."""
    is_frame = hasattr(table, "iloc") and hasattr(table, "columns")
    return is_frame and list(table.columns) != list(range(len(table.columns)))


def _as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def sorted_classes(labels: Array, source: str) -> list[Any]:
    """The classes of a target, in numeric order if all are numbers. Refuses a target that is not made of classes."""
    import pandas as pd

    if pd.isna(labels).any():
        raise InputError(f"{source} has no label in row {pd.isna(labels).argmax()}, counting from 0.")
    found = {class_key(label): label for label in pd.unique(labels)}
    numbers = {key: number for key in found if (number := _as_number(key)) is not None and np.isfinite(number)}
    numeric = len(numbers) == len(found)
    fractional = numeric and not all(number.is_integer() for number in numbers.values())
    mostly_distinct = len(found) > max(20, len(labels) / 2)
    # Many classes with few rows each are believable only when they are numbered 0, 1, 2, ...
    scattered = numeric and len(found) > max(20, len(labels) / 5) and max(numbers.values()) > 1.2 * len(found)
    if scattered or (numeric and mostly_distinct) or (fractional and len(found) > min(20, len(labels) / 4)):
        raise InputError(
            f"The target of {source} looks continuous: {len(found)} distinct numbers in {len(labels)} rows. "
            "Name the column of classes with --target, or bin the values into classes."
        )
    if mostly_distinct or not 2 <= len(found) <= MOST_CLASSES:
        raise InputError(
            f"The target of {source} has {len(found)} distinct values in {len(labels)} rows. It needs at least two "
            f"classes and at most {MOST_CLASSES:,}, most with several rows. Name the column of classes with --target."
        )
    return class_list(
        [found[key] for key in sorted(found, key=lambda key: numbers[key] if numeric else key)], len(found)
    )
