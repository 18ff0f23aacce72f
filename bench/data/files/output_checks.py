"""Checks of a model's outputs against the labels and side columns of their file."""

import shlex
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.column_order import check_order
from ...core.errors import InputError
from ...core.evidence import PROBA
from ...core.labels import UNKNOWN
from ...core.names import match
from .class_columns import ClassColumns
from .naming import class_of_columns
from .roles import check_labels
from .suspects import refuse_leaks
from .table import Table, has_fractions, holds_lists, stripped
from .vectors import holds_vectors

Columns = Mapping[str, pd.Series]


def check_could_be_labels(table: Table, column: str, labels: Array, classes: list[str]) -> None:
    seen = pd.unique(labels).tolist()
    is_one_cell = len(table.columns) == 1 or any(map(holds_vectors, table.columns.values()))
    is_measured = has_fractions(table.cells(column)) or len(seen) > len(labels) / 2
    if is_measured and len(seen) > 2 * len(table.columns) + len(classes) and not is_one_cell:
        raise InputError(
            f"{table.source}: {column!r} has {len(seen)} distinct values, far more "
            "than there are class columns. Name the labels with --target."
        )
    class_of = class_of_columns(table.source, list(table.columns), seen, refuses=False)
    check_labels(table, column, labels, [*classes, *class_of.values()])


def check_column_order(
    table: Table,
    found: ClassColumns,
    proba: Array,
    y: Array,
    classes: list[str],
    keep: Sequence[str],
) -> None:
    """`proba` and `y` follow `classes`, and the advice follows the file's columns."""

    def advice(order: Array) -> str:
        in_order = [classes[order[place]] for place in match(found.classes, classes)]
        return f"Give --classes {shlex.join(found.as_flag(in_order))}."

    check_order(PROBA, proba, y, table.source, advice, keep)


def _follow_from(proba: Array, y: Array) -> bool:
    """Whether each label is its row's top class; of two classes, at any threshold."""
    if (y == UNKNOWN).any():
        return False
    if proba.shape[1] == 2:
        return bool(proba[y == 0, 1].max(initial=0) <= proba[y == 1, 1].min(initial=1))
    return bool((proba[np.arange(len(y)), y] >= proba.max(axis=1)).all())


def _could_be_truth(column: pd.Series, y: Array, classes: list[str]) -> bool:
    """Whether it agrees with `y` more often than chance would have it, but not always."""
    codes, cells = pd.factorize(stripped(column))
    other = np.array(match(cells, classes))[codes]
    shares = (np.bincount(own[own >= 0], minlength=len(classes)) / len(y) for own in (y, other))
    by_chance = np.dot(*shares)
    standard_error = np.sqrt(by_chance * (1 - by_chance) / len(y))
    return bool(by_chance + 2 * standard_error < np.mean(other == y) < 1)


def refuse_own_answers(
    source: str, target: str, proba: Array, y: Array, classes: list[str], sides: Columns
) -> None:
    for name, column in sides.items() if _follow_from(proba, y) else ():
        if _could_be_truth(column, y, classes):
            raise InputError(
                f"{source}: the last column, {target!r}, is always the model's own answer, and "
                f"{name!r} could be the truth. Name the labels: --target {shlex.quote(name)}."
            )


def _could_identify(column: pd.Series) -> bool:
    """Sentences could not: independent people ask the same question."""
    if holds_lists(column) or has_fractions(column):
        return False
    return bool(stripped(column[:1000]).str.count(" ").mean() < 2)


def check_independent(
    table: Table, sides: Columns, y: Array, groups: Array | None, keep: Sequence[str]
) -> None:
    kept = table.kept(keep)
    names = (name for name in sides if name and name not in kept)
    cells = {name: stripped(sides[name]) for name in names if _could_identify(sides[name])}
    refuse_leaks(table.source, pd.DataFrame(cells), y, groups, features=None)


def refuse_renamed_class(source: str, sets: Array, y: Array, classes: list[str]) -> None:
    """Stop at a label that no set holds, if most of its rows get a class that is no label."""
    counts = np.bincount(y[y != UNKNOWN], minlength=len(classes))
    for label in np.flatnonzero(~sets.any(axis=0) & (counts >= 5)):
        shares = sets[y == label].mean(axis=0) * (counts == 0)
        if shares.max() >= 0.5:
            raise InputError(
                f"{source}: no set holds the label {classes[label]!r}, and its rows get "
                f"{classes[shares.argmax()]!r}, which is no row's label. Spell them alike or, if "
                "they are two classes, list all the classes with --classes."
            )
