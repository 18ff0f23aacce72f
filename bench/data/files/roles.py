"""Columns that have a role: the label, the time, or an input such as the group."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.inputs import ARGUMENTS
from ...core.labels import distinct
from ...core.names import NUMBER, lacking, lookalikes, unified
from ..target import refuse_sets
from .numbers import Numbers
from .reading import Reading
from .table import MISSING, Table, has_fractions, holds_lists
from .times import read_times

TIME = "time"
_MAY_BE_A_CLASS = ("na", "none", "null", "-", "--", "–", "—")


def target_of(table: Table, name: str | None, reading: Reading) -> str:
    """By default it is the last column that has no other role, unless that one is a measurement."""
    if name is not None:
        return table.find(name, anywhere=True)
    roles = {table.find(own, anywhere=True) for own in reading.roles.values() if table.has(own)}
    names = [own for own in table.columns if own not in roles]
    if not names or has_fractions(table.columns[names[-1]]):
        names = list(table.columns)
    if not names:
        raise InputError(f"{table.source} has no column left.")
    if (is_missing := table.columns[names[-1]].isna()).any():
        cause = "the label is missing. Fill it in, remove the row, or name another --target."
        raise table.fault(int(is_missing.argmax()), names[-1], cause)
    table.remarks.append(f"the target is the last column, {names[-1]!r} (--target names another)")
    return names[-1]


def read_roles(table: Table, reading: Reading, is_test: bool = False) -> dict[str, Array]:
    """The times and the inputs, by their arguments. Test rows are never split, so may lack some."""
    values = {}
    for role, name in reading.roles.items():
        if is_test and role not in reading.feature_columns and not table.has(name):
            continue
        column = table.find(name, anywhere=True)
        if role == TIME:
            values[role] = read_times(table.with_all_columns(), column)
        else:
            values[role] = table.names(column, ARGUMENTS[role].name.rstrip("s"))
    return values


def together(parts: Sequence[dict[str, Array]]) -> dict[str, Any]:
    """The roles of a file, followed by those of its test files."""
    if len({part[TIME].dtype.kind for part in parts if TIME in part}) > 1:
        raise InputError("The times are dates in one file, and numbers in another.")
    return {role: np.concatenate([own[role] for own in parts if role in own]) for role in parts[0]}


def _marks_missing_numbers(table: Table, target: str, marker: str) -> bool:
    flat = [name for name, column in table.columns.items() if not holds_lists(column)]
    marked = [name for name in flat if name != target and (table.text(name) == marker).any()]
    numbers = Numbers(table, marked)
    return any(numbers.is_all_numbers(name) and numbers.is_mostly_numbers(name) for name in marked)


def check_labels(table: Table, column: str, labels: Array, classes: Sequence[str]) -> None:
    """Refuse those that are none of the `classes`, and seem to be missing or to be sets."""
    seen = pd.unique(labels).tolist()
    others = lacking(seen, classes)
    words = [name for name in seen if not NUMBER.fullmatch(name)]
    for marker in (name for name in others if name.lower() in MISSING):
        may_be_class = marker.lower() in _MAY_BE_A_CLASS and len(words) > 1
        if not may_be_class or _marks_missing_numbers(table, column, marker):
            cause = (
                f"{marker!r} seems to mark a missing label. Remove such rows. If it is a class, "
                "list all the classes with --classes."
            )
            raise table.fault(int((labels == marker).argmax()), column, cause)
    if table.delimiter != ";":  # where 1,5 is a number
        refuse_sets(others, [*seen, *classes], f"{table.source}, {column!r},")


def in_one_spelling(table: Table, column: str, labels: Array) -> Array:
    """Labels that declare no classes. Numbers that a format stores as text stay apart."""
    seen, places = distinct(labels)
    names = unified(seen, np.bincount(places))
    for group in lookalikes(names):
        if not (table.has_types and NUMBER.fullmatch(group[0])):
            cause = (
                f"the labels {listed(map(repr, group))} may be one class or several. Spell them "
                "alike, or list all the classes with --classes."
            )
            raise table.fault(int((labels == group[0]).argmax()), column, cause)
    respelt = [f"{old} is {new}" for old, new in zip(seen, names, strict=True) if old != new]
    if respelt:
        table.remarks.append(f"the label {listed(respelt, 4)}")
    return np.asarray(np.array(names, dtype=labels.dtype)[places])
