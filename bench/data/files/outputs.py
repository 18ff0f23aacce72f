"""A file of a model's probabilities or logits, or of sets made elsewhere."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array, equal_rows
from ...core.errors import InputError, listed
from ...core.evidence import PROBA
from ...core.labels import are_among, classes_among, encode_partly
from ...core.matrices import RowError
from ...core.names import lacking, loose_key, match
from ...plugins.option_fields import FilePath
from ..output_values import as_members, checked
from .class_columns import ClassColumns, Finder, Wanted
from .listed_sets import column_of_sets, read_listed
from .naming import class_of_columns
from .opening import ARRAYS, read_table, suffix_of
from .output_checks import (
    check_column_order,
    check_could_be_labels,
    check_independent,
    refuse_own_answers,
    refuse_renamed_class,
)
from .reading import Reading
from .roles import read_roles, target_of, together
from .table import TRUTH, Table, has_fractions, holds_lists, stripped

_LEVEL = re.compile(r"index|level_\d+")  # row names
_VARIED = 0.5  # the share of distinct rows, below which files may well share some by chance
SIZES = "set.size"  # the column that parts sets from side columns that look like them


@dataclass(frozen=True)
class Outputs:
    """columns: what --classes would say of this file, if the columns' names do not say it.

    index, others: its row names and its side columns, as they are.
    inputs: each row's time and inputs, if the flags name their columns.
    dropped: in a labelled file, its labels and its other columns that have a role.
    """

    values: Array
    classes: list[str]
    y: Array = field(default_factory=lambda: np.array([], dtype=int))
    columns: Sequence[str] = ()
    index: dict[str, pd.Series] = field(default_factory=dict)
    others: dict[str, pd.Series] = field(default_factory=dict)
    inputs: dict[str, Any] = field(default_factory=dict)
    dropped: dict[str, pd.Series] = field(default_factory=dict)

    @property
    def tags(self) -> dict[str, pd.Index]:
        """Its row names and side columns as text, by their names in lower case; no measurements."""
        sides = (self.index | self.others).items()
        plain = {name: own for name, own in sides if not (holds_lists(own) or has_fractions(own))}
        return {name.casefold(): pd.Index(stripped(own)) for name, own in plain.items()}

    @property
    def identifiers(self) -> dict[str, pd.Index]:
        """Those that tell its rows apart."""
        return {name: own for name, own in self.tags.items() if own.is_unique}

    def values_for(self, rows: "Outputs", source: str) -> Array:
        """Those of another file's rows: by the identifiers that both have, or else by place."""
        own, others = self.tags, rows.tags
        shared = [name for name in own if name in others]
        if ids := [name for name in shared if own[name].is_unique and others[name].is_unique]:
            wanted, held = (
                pd.MultiIndex.from_arrays([tags[name] for name in ids]) for tags in (others, own)
            )
            places = held.get_indexer(wanted)
            if (places < 0).any():
                absent = ", ".join(wanted[places.argmin()])
                raise InputError(f"{source} has no row whose {listed(ids)} is {absent}.")
            return np.asarray(self.values[places])
        for name in shared if len(self.values) == len(rows.values) else ():
            if ((own[name] != others[name]) & (own[name] != "") & (others[name] != "")).any():
                raise InputError(
                    f"{source} differs from the rows in {name!r}, so it may be in another order. "
                    "Give both files a column of identifiers."
                )
        return self.values


def recalled_columns(calibration: Mapping[str, Any], classes: Sequence[str]) -> Sequence[str]:
    """Those of the file on which a rule was calibrated. Before version 0.2, only a lone one."""
    lone = [f"{calibration['column']}={classes[1]}"] if "column" in calibration else []
    return calibration.get("columns", lone)  # type: ignore[no-any-return]


def _values(table: Table, found: ClassColumns, kind: str) -> Array:
    """A fault gives its place in the file."""
    if table.members:
        return as_members(np.stack([table.members[name] for name in found.columns], axis=2), kind)
    try:
        values = checked(found.values, kind, table.source)
    except RowError as error:
        if error.column is None:
            cause = f"the row {error.fault} Its classes are in {listed(found.columns, 6)}."
            raise table.fault(error.row, None, cause) from None
        column = found.columns[min(error.column, len(found.columns) - 1)]
        raise table.fault(error.row, column, f"the value {error.fault}") from None
    if n_blank := np.isnan(found.values).sum():
        table.remarks.append(f"{n_blank:,} blank cells have the probability 0")
    return values


def could_pass_for_a_class(column: pd.Series) -> bool:
    """Whether a side column holds only what a column of sets does."""

    def are_marks(cells: pd.Series) -> bool:
        return all(loose_key(cell) in TRUTH for cell in stripped(cells).unique())

    return not holds_lists(column) and are_marks(column.head()) and are_marks(column)


def _read_sets(table: Table, wanted: Wanted) -> Outputs | Wanted:
    """Those that are listed in one column; or else how to find a 0/1 column for each class."""
    marked = [name for name, column in table.columns.items() if could_pass_for_a_class(column)]
    known, given = wanted.known, wanted.given
    class_of = class_of_columns(table.source, marked, known)
    column = table.find(given[0]) if len(given) == 1 else None
    if column is None and (len(table.columns) == 1 or lacking(known, list(class_of.values()))):
        column = column_of_sets(table, given or known)
    if column:
        classes = given if len(given) > 1 else known if wanted.are_all else ()
        sets, names = read_listed(table, column, known, classes)
        table.tell(f"{len(names)} classes ({listed(names, 6)}) in {column!r}")
        sides = {name: cells for name, cells in table.columns.items() if name != column}
        return Outputs(sets, names, index=table.index, dropped=sides)
    table.truths_as_digits(marked)
    names = list(table.columns)
    before_sizes = names[: names.index(SIZES)] if SIZES in names else []
    own = [name for name in before_sizes if name in marked and not _LEVEL.fullmatch(name)]
    return replace(wanted, given=given or own)


def _read(table: Table, wanted: Wanted) -> tuple[Outputs, ClassColumns | None]:
    """The outputs have no labels yet."""
    if wanted.kind == "sets":
        read = _read_sets(table, wanted)
        if isinstance(read, Outputs):
            return read, None
        wanted = read
    before = set(table.columns)
    found = Finder(table, wanted).find()
    values = _values(table, found, wanted.kind)
    is_class = set(found.columns).__contains__
    others = {name: column for name, column in table.columns.items() if not is_class(name)}
    if others:
        table.remarks.append(f"side columns: {listed(others)}")
    table.tell(f"{len(found.classes)} classes ({listed(found.classes, 6)})")
    columns: Sequence[str] = ()
    if wanted.given and before.issuperset(wanted.given) and before.isdisjoint(found.columns):
        columns = wanted.given  # which list the classes
    elif not found.by_place and (wanted.given or len(found.columns) == 1):
        columns = found.as_flag(found.classes)
    return Outputs(values, found.classes, columns=columns, index=table.index, others=others), found


def _in_order(outputs: Outputs, classes: Sequence[str], source: str) -> Array:
    places, as_they_are = match(classes, outputs.classes), list(range(len(outputs.classes)))
    if sorted(places) != as_they_are:
        raise InputError(
            f"{source} has the classes {listed(outputs.classes)}, and not {listed(classes)}."
        )
    return outputs.values if places == as_they_are else outputs.values[..., places]


def _wanted(
    table: Table,
    kind: str,
    reading: Reading,
    known: Sequence[str],
    are_all: bool,
    recalled: Sequence[str],
) -> Wanted:
    is_recalled = bool(recalled) and not reading.classes
    given = reading.classes or recalled
    return Wanted(kind, known, are_all, given, is_recalled, table.kept(reading.keep))


def label_numbers(
    table: Table, column: str, labels: Array, classes: list[str], unknown: Sequence[str]
) -> Array:
    """UNLABELLED where a label is empty."""
    for label in lacking(filter(None, pd.unique(labels)), [*classes, *unknown]):
        cause = (
            f"the label {label!r} has no column, as the classes are {listed(classes)}. "
            "Name the class of each column, in order, with --classes, or give it as --unknown."
        )
        raise table.fault(int((labels == label).argmax()), column, cause)
    return encode_partly(labels, (len(labels), len(classes)), classes, unknown)


def read_labelled(
    path: FilePath,
    kind: str,
    reading: Reading,
    classes: Sequence[str] = (),
    recalled: Sequence[str] = (),
    is_test: bool = False,
    partly: bool = False,
) -> Outputs:
    """Read "proba", "logits" or "sets". With `classes`, the columns are put in that order.

    `recalled` are the `columns` of the file that gave those classes. If it is only `partly`
    labelled, the other rows are UNLABELLED.
    """
    table, target = read_table(path, reading)
    if target is None and suffix_of(path) in ARRAYS:
        raise InputError(
            f"{path} has no labels. Give a file of them as --labels, or name the array of an .npz "
            "with --target."
        )
    column = target_of(table, target, reading)
    known = [*classes, *reading.unknown]
    of_all_rows = table.labels(column, known) if partly else table.names(column, "label")
    is_given = of_all_rows != ""
    if not is_given.any():
        raise InputError(f"{path}: no row has a label in {column!r}. Name them with --target.")
    labels = of_all_rows[is_given]
    rows = slice(None) if is_given.all() else is_given
    inputs = read_roles(table, reading, is_test)
    columns = table.columns | table.dropped
    table.drop([column, *filter(table.has, reading.roles.values())])
    seen = classes_among(labels[~are_among(labels, reading.unknown)])
    check_could_be_labels(table, column, labels, [*classes, *reading.classes, *reading.unknown])
    outputs, found = _read(
        table, _wanted(table, kind, reading, classes or seen, bool(classes), recalled)
    )
    names = list(classes or outputs.classes)
    y = label_numbers(table, column, of_all_rows, names, reading.unknown)
    values = _in_order(outputs, names, table.source)
    sides = {name: cells[rows] for name, cells in outputs.others.items()}
    if found and kind != "sets":
        proba = np.asarray(PROBA.shaped(values))[rows]
        check_column_order(table, found, proba, y[rows], names, reading.keep)
        if target is None:
            refuse_own_answers(table.source, column, proba, y[rows], names, sides)
    if kind == "sets" and not reading.classes:
        refuse_renamed_class(table.source, values[rows], y[rows], names)
    sides |= {name: cells[rows] for name, cells in outputs.index.items()}
    groups = inputs["group"][rows] if "group" in inputs else None
    check_independent(table, sides, y[rows], groups, reading.keep)
    dropped = outputs.dropped | {name: columns[name] for name in table.dropped if name in columns}
    return replace(outputs, values=values, classes=names, y=y, inputs=inputs, dropped=dropped)


def read_unlabelled(
    path: FilePath, kind: str, reading: Reading, classes: Sequence[str], recalled: Sequence[str]
) -> Outputs:
    """One row for each of the file's. The arguments are those of `read_labelled`."""
    table, labels = read_table(path, reading)
    table.check_has_no_empty_row()
    columns = dict(table.columns)
    inputs = read_roles(table, reading)
    table.drop(filter(None, [*reading.roles.values(), labels]))
    outputs, _ = _read(table, _wanted(table, kind, reading, classes, True, recalled))
    sides = table.dropped.keys() | outputs.others.keys()
    return replace(
        outputs,
        values=_in_order(outputs, classes, str(path)),
        classes=list(classes),
        others={name: cells for name, cells in columns.items() if name in sides},
        inputs=inputs,
    )


def _check_do_not_overlap(paths: Sequence[FilePath], parts: Sequence[Outputs]) -> None:
    """Rows that count twice would make a promise look better founded than it is."""
    values = np.concatenate([PROBA.shaped(part.values) for part in parts])
    numbers = np.split(equal_rows(values), np.cumsum([len(part.y) for part in parts])[:-1])
    for first, second in combinations(range(len(parts)), 2):
        are_varied = len(np.unique(numbers[first])) > _VARIED * len(numbers[first])
        n_shared = len(np.intersect1d(numbers[first], numbers[second]))
        by_chance = len(numbers[first]) - len(np.unique(numbers[first]))
        ratio = len(numbers[second]) / len(numbers[first])
        is_same = np.array_equal(numbers[first], numbers[second]) and len(numbers[first]) > 20
        if is_same or (are_varied and n_shared > 5 + 4 * ratio * by_chance):
            raise InputError(
                f"{paths[second]} repeats rows of {paths[first]}, which would count twice. Remove "
                "them from one file, or name the column of identifiers with --group."
            )


def read_pooled(paths: Sequence[FilePath], kind: str, reading: Reading) -> Outputs:
    """The labelled rows of several files. The first says what the classes are."""
    first_reading, *readings = reading.of_each_file(len(paths))
    first = read_labelled(paths[0], kind, first_reading)
    if not readings:
        return first
    parts = [first]
    for path, own in zip(paths[1:], readings, strict=True):
        parts.append(read_labelled(path, kind, own, first.classes, first.columns))
        if parts[-1].values.shape[1:] != first.values.shape[1:]:
            raise InputError(f"{path} and {paths[0]} differ in their number of members.")
    if not reading.group:
        _check_do_not_overlap(paths, parts)
    return Outputs(
        np.concatenate([part.values for part in parts]),
        first.classes,
        np.concatenate([part.y for part in parts]),
        first.columns,
        inputs=together([part.inputs for part in parts]),
    )
