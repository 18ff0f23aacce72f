"""The classes of a target column."""

import math
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError, listed
from ..core.labels import class_list, classes_among
from ..core.names import lacking, loose_key, spelling

MOST_CLASSES = 10_000
_FEW_CLASSES = 20


def _as_numbers(keys: list[str]) -> list[float] | None:
    """The classes as numbers, if all of them are."""
    try:
        numbers = [float(key) for key in keys]
    except ValueError:
        return None
    return numbers if all(map(math.isfinite, numbers)) else None


def _are_mostly_distinct(n_values: int, n_rows: int) -> bool:
    return n_values > max(_FEW_CLASSES, n_rows / 2)


def _look_continuous(numbers: list[float], n_rows: int) -> bool:
    n_values = len(numbers)
    if _are_mostly_distinct(n_values, n_rows):
        return True
    # Many classes with few rows each are believable only when they are numbered 0, 1, 2, ...
    are_many = n_values > max(_FEW_CLASSES, n_rows / 5)
    if are_many and max(numbers) > 1.2 * n_values:
        return True
    are_whole = all(number.is_integer() for number in numbers)
    return not are_whole and n_values > min(_FEW_CLASSES, n_rows / 4)


def refuse_sets(labels: Sequence[Any], classes: Sequence[Any], source: str) -> None:
    """Labels such as a|b beside a and b are of a task in which a row can have several classes."""
    singles = {loose_key(str(name).strip("[]{}()'\",")) for name in classes}
    for label in map(str, labels):
        members = [loose_key(part.strip("[]{}()'\" ")) for part in re.split("[|;,]", label)]
        if len(set(members)) > 1 and singles.issuperset(members):
            raise InputError(
                f"The labels of {source} look like sets, as {label!r} does. Each row needs one "
                "class. If each of them is a class, list them all with --classes."
            )


def sorted_classes(labels: Array, source: str, are_declared: bool = False) -> list[Any]:
    """The classes, in numeric order if all are numbers. Refuses what is not made of classes."""
    is_missing = pd.isna(labels)
    if is_missing.any():
        raise InputError(f"{source} has no label in row {is_missing.argmax()}, counting from 0.")
    found = classes_among(labels, are_declared)
    n_values, n_rows = len(found), len(labels)
    numbers = _as_numbers(list(map(str, found)))
    if numbers and _look_continuous(numbers, n_rows):
        raise InputError(
            f"The target of {source} looks continuous: {n_values} distinct numbers in {n_rows} "
            "rows. Name the column of classes with --target, or bin the values into classes."
        )
    if _are_mostly_distinct(n_values, n_rows) or not 2 <= n_values <= MOST_CLASSES:
        raise InputError(
            f"The target of {source} has {n_values} distinct values in {n_rows} rows. It needs at "
            f"least two classes and at most {MOST_CLASSES:,}, most with several rows. "
            "Name the column of classes with --target."
        )
    if not are_declared:
        refuse_sets(found, found, source)
    in_order = sorted(found, key=lambda name: (float(name) if numbers else 0, spelling(name)))
    return class_list(in_order, n_values)


def unlearnable(y: Array, y_test: Array, source: str) -> list[Any]:
    """The test rows' classes that no training row has. It is an error if that is all of them."""
    tested = pd.unique(y_test).tolist()
    strangers = lacking(tested, pd.unique(y).tolist())
    if len(strangers) == len(tested):
        raise InputError(
            f"No test label of {source} ({listed(map(repr, tested), 4)}) is a training label "
            f"({listed(map(repr, pd.unique(y).tolist()), 4)}). Spell them alike."
        )
    return sorted(strangers, key=str)
