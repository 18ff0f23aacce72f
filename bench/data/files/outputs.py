"""A model's probabilities or logits, or sets made elsewhere: from a file, or from memory."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.evidence import PROBA
from ...core.inputs import ARGUMENTS
from ...core.labels import (
    are_among,
    class_key,
    class_list,
    encode,
    named_columns,
    spelling,
    warn_if_near_chance,
    warn_of_idle_columns,
)
from ...core.matrices import RowError, as_matrix, softmax
from ...core.members import Members, are_members
from ...plugins.option_fields import FilePath, is_path
from ..data import Data
from ..dataset import Pair
from .class_columns import ClassColumns, Finder
from .listed_sets import TRUTH, read_listed
from .opening import ARRAYS, read_table, suffix_of
from .reading import Reading
from .table import Table, holds_lists, stripped
from .times import take_times

_LEVEL = re.compile(r"index|level_\d+")  # row names
SIZES = "set.size"  # the column that parts sets from side columns that look like them


@dataclass(frozen=True)
class Outputs:
    """lone: the file's column, if it has just one for two classes.

    index, others: its row names and its side columns, as they are.
    times, inputs: of each row, if the flags name their columns.
    """

    values: Array
    classes: list[str]
    y: Array
    lone: str | None = None
    index: dict[str, pd.Series] = field(default_factory=dict)
    others: dict[str, pd.Series] = field(default_factory=dict)
    times: Array | None = None
    inputs: dict[str, Any] = field(default_factory=dict)


def _with_negative(positive: Array, kind: str) -> Array:
    """One column (n, 1) as two. A sigmoid is the softmax of 0 and the logit."""
    if kind == "logits":
        return np.hstack([np.zeros_like(positive), positive])
    if (positive > 1).any() and not (positive < 0).any():
        raise RowError("probabilities", int((positive > 1).argmax()), "is above 1.", 0)
    return np.hstack([np.maximum(1 - positive, 0), positive])


def _as_sets(values: Array) -> Array:
    is_wrong = ~np.isin(values, (0, 1))
    if is_wrong.any():
        row, column = np.argwhere(is_wrong)[0]
        raise RowError("sets", row, "is not 0, 1, true or false.", column)
    return values.astype(bool)


def _checked(values: Array, kind: str, source: str) -> Array:
    """Probabilities or sets, (n, K)."""
    if kind == "sets":
        return _as_sets(values)
    if values.shape[1] == 1:
        values = _with_negative(values, kind)
    if kind == "logits":
        values = softmax(values, source)
    return np.asarray(PROBA.check(values))


def _members(values: Any, kind: str) -> Array:
    """(rows, members, classes)."""
    cells = np.asarray(getattr(values, "proba", values))
    if kind == "sets":
        raise InputError(f"Sets have shape (rows, classes), not {cells.shape}. Pick one level.")
    if kind == "logits":
        cells = softmax(cells, kind)
    return Members(cells).proba


def _matrix(table: Table, found: ClassColumns, kind: str) -> Array:
    """A fault gives its place in the file."""
    try:
        return _checked(found.values, kind, table.source)
    except RowError as error:
        if error.column is None:
            cause = f"the row {error.fault} Its classes are in {listed(found.columns, 6)}."
            raise table.fault(error.row, None, cause) from None
        column = found.columns[min(error.column, len(found.columns) - 1)]
        raise table.fault(error.row, column, f"the value {error.fault}") from None


def _truths_as_digits(table: Table) -> None:
    for name, column in table.columns.items():
        if not (pd.api.types.is_numeric_dtype(column.dtype) or holds_lists(column)):
            codes, cells = pd.factorize(table.text(name))
            if cells.str.lower().isin(TRUTH).any():
                digits = [str(TRUTH.get(cell.lower(), cell)) for cell in cells]
                table.columns[name] = pd.Series(np.take(digits, codes))


def _column_of_sets(table: Table, given: Sequence[str]) -> str | None:
    """The one column that holds whole sets, if they are written so."""
    if len(given) == 1:
        return table.find(given[0])
    lists = [name for name, column in table.columns.items() if holds_lists(column)]
    columns = lists or list(table.columns)
    return columns[0] if len(columns) == 1 else None


def _before_sizes(table: Table) -> list[str]:
    """The class columns of a file in which `predict` marked where they end."""
    names = list(table.columns)
    before = names[: names.index(SIZES)] if SIZES in names else []
    return [
        name
        for name in before
        if could_pass_for_a_class(table.columns[name]) and not _LEVEL.fullmatch(name)
    ]


def could_pass_for_a_class(column: pd.Series) -> bool:
    """Whether a side column holds only what a column of sets does."""
    if holds_lists(column):
        return False

    def are_marks(cells: pd.Series) -> bool:
        return all(
            cell.lower() in TRUTH or class_key(cell) in ("0", "1")
            for cell in stripped(cells).unique()
        )

    return are_marks(column.head()) and are_marks(column)


def _read(
    table: Table, kind: str, known: Sequence[str], are_all: bool, given: Sequence[str]
) -> Outputs:
    """As `Finder` takes its arguments. The outputs have no labels yet."""
    no_labels = np.array([], dtype=int)
    column = _column_of_sets(table, given) if kind == "sets" else None
    if column:
        sets, classes = read_listed(table, column, known, given if len(given) > 1 else ())
        table.tell(f"{len(classes)} classes ({listed(classes, 6)})")
        return Outputs(sets, classes, no_labels)
    if kind == "sets":
        _truths_as_digits(table)
        given = given or _before_sizes(table)
    found = Finder(table, kind, known, are_all, given).find()
    if table.members is None:
        values = _matrix(table, found, kind)
    else:
        values = _members(np.stack([table.members[name] for name in found.columns], axis=2), kind)
    is_class = set(found.columns).__contains__
    others = {name: column for name, column in table.columns.items() if not is_class(name)}
    if others:
        table.remarks.append(f"side columns: {listed(others)}")
    table.tell(f"{len(found.classes)} classes ({listed(found.classes, 6)})")
    lone = found.columns[0] if len(found.columns) == 1 else None
    return Outputs(values, found.classes, no_labels, lone, table.index, others)


def _in_order(outputs: Outputs, classes: Sequence[str], source: str) -> Array:
    keys = [class_key(name) for name in outputs.classes]
    wanted = [class_key(name) for name in classes]
    if sorted(keys) != sorted(wanted):
        raise InputError(
            f"{source} has the classes {listed(outputs.classes)}, and not {listed(classes)}."
        )
    return outputs.values if keys == wanted else outputs.values[..., list(map(keys.index, wanted))]


def _top(values: Array) -> Array:
    return np.asarray(np.asarray(PROBA.shaped(values)).argmax(axis=1))


def _label_numbers(
    table: Table, column: str, labels: Array, classes: list[str], unknown: Sequence[str]
) -> Array:
    keys = set(map(class_key, [*classes, *unknown]))
    for label in pd.unique(labels).tolist():
        if class_key(label) not in keys:
            cause = (
                f"the label {label!r} has no column, as the classes are {listed(classes)}. "
                "Name them, in the order of the columns, with --classes, or give it as --unknown."
            )
            raise table.fault(int((labels == label).argmax()), column, cause)
    return encode(labels, (len(labels), len(classes)), classes, unknown)


def _inputs(table: Table, reading: Reading) -> dict[str, Array]:
    """Those that are columns of the table, which keeps them."""
    inputs = {}
    for argument, name in reading.columns.items():
        if name in table.index:
            table.columns[name] = table.index[name]
        copy = replace(table, columns=dict(table.columns))
        inputs[argument] = copy.take_labels(table.find(name), ARGUMENTS[argument].name.rstrip("s"))
    return inputs


def read_labelled(
    path: FilePath,
    kind: str,
    reading: Reading,
    classes: Sequence[str] = (),
    lone: str | None = None,
    is_test: bool = False,
) -> Outputs:
    """Read "proba", "logits" or "sets". With `classes`, the columns are put in that order.

    `lone` is the column that served for the second class.
    """
    table, target = read_table(path, reading)
    if target is None and suffix_of(path) in ARRAYS:
        raise InputError(
            f"{path} has no labels. Give a file of them as --labels, or name the array of an .npz "
            "with --target."
        )
    if is_test:  # its rows are never split, so it may lack these two
        group = {"group": None} if reading.group and not table.has(reading.group) else {}
        time = reading.time if table.has(reading.time) else None
        reading = replace(reading, time=time, inputs={**reading.inputs, **group})
    times = take_times(table, reading.time)
    inputs = _inputs(table, reading)
    table.drop(reading.columns.values())
    column = table.target(target)
    labels = table.take_labels(column)
    seen = pd.unique(labels[~are_among(labels, reading.unknown)]).tolist()
    is_one_cell = len(table.columns) == 1 or any(map(holds_lists, table.columns.values()))
    if len(seen) > len(table.columns) * 2 and not (is_one_cell or reading.classes):
        raise InputError(
            f"{table.source}: {column!r} has {len(seen)} distinct values, far more "
            "than there are class columns. Name the labels with --target."
        )
    given: Sequence[str] = reading.classes
    if lone in table.columns and not given:
        table.columns, given = {lone: table.columns[lone]}, classes
    outputs = _read(table, kind, classes or seen, bool(classes), given)
    names = list(classes or outputs.classes)
    values = _in_order(outputs, names, table.source)
    y = _label_numbers(table, column, labels, names, reading.unknown)
    if kind != "sets":
        warn_if_near_chance(_top(values), y, len(names), table.source)
    return Outputs(values, names, y, outputs.lone, times=times, inputs=inputs)


def read_unlabelled(
    path: FilePath, kind: str, reading: Reading, classes: Sequence[str], lone: str | None
) -> Outputs:
    """One row for each of the file's. `lone` is the column that served for the second class."""
    table, labels = read_table(path, reading)
    if table.empty_lines:
        raise InputError(
            f"{path}, row {table.empty_lines[0]}: the row is empty, and so can get no set. "
            "Fill it in, or remove it."
        )
    columns = dict(table.columns)
    inputs = _inputs(table, reading)
    if lone in table.columns and not reading.classes:
        table.columns = {lone: table.columns[lone]}
        outputs = _read(table, kind, classes, True, classes)
        sides = columns.keys() - {lone}
    else:
        sides = {table.find(name) for name in (*reading.columns.values(), labels) if name}
        table.columns = {name: cells for name, cells in table.columns.items() if name not in sides}
        outputs = _read(table, kind, classes, True, reading.classes)
        sides |= outputs.others.keys()
    return replace(
        outputs,
        values=_in_order(outputs, classes, str(path)),
        classes=list(classes),
        others={name: cells for name, cells in columns.items() if name in sides},
        inputs=inputs,
    )


def _from_pair(pair: Any, kind: str, classes: Sequence[Any], unknown: Sequence[str]) -> Outputs:
    """Outputs that are already in memory."""
    if not (isinstance(pair, tuple) and len(pair) == 2):
        raise InputError(
            f"The {kind}, and any test rows, must each be a file or a pair (values, y)."
        )
    values, labels = pair
    cells, names = named_columns(values, classes or None)
    if are_members(cells):
        proba = _members(cells, kind)
    else:
        proba = _checked(as_matrix(cells, kind).astype(float), kind, kind)
    n_classes = proba.shape[-1]
    if names:
        names = class_list(names, n_classes)
    y = encode(labels, (len(proba), n_classes), names, unknown)
    if kind == "logits" and not classes:
        warn_of_idle_columns(cells, y, kind)
    warn_if_near_chance(_top(proba), y, n_classes, kind)
    return Outputs(proba, [spelling(name) for name in names or range(n_classes)], y)


def outputs_data(
    source: Any, kind: str, reading: Reading, tests: Sequence[Any]
) -> tuple[Data, list[Pair], dict[str, Array]]:
    """Probabilities as a run's data, its test rows, and the inputs that are columns of them all.

    `source` and each of `tests` is a file, or (values, y).
    """
    reading.check_label_files(len(tests))
    are_in_memory = not all(map(is_path, [source, *tests]))
    names_columns = reading.time or reading.columns
    if (reading.feature_columns and are_in_memory) or (names_columns and not is_path(source)):
        raise InputError(
            "group, time and by name columns of a file, and these outputs are in memory."
        )
    if is_path(source):
        known = read_labelled(source, kind, reading)
    else:
        known = _from_pair(source, kind, reading.classes, reading.unknown)
    classes = np.array([*known.classes, *reading.unknown[:1]])  # UNKNOWN picks the last
    pairs = []
    parts = [known]
    for number, test in enumerate(tests):
        if is_path(test):
            of_test = reading.of_test_file(number)
            outputs = read_labelled(test, kind, of_test, known.classes, is_test=True)
        else:
            outputs = _from_pair(test, kind, known.classes, reading.unknown)
        pairs.append((outputs.values, classes[outputs.y]))
        parts.append(outputs)
    inputs = {
        name: np.concatenate([part.inputs[name] for part in parts if name in part.inputs])
        for name in known.inputs
    }
    times: Any = known.times
    for later in (part.times for part in parts[1:] if part.times is not None):
        times = np.append(times, np.max(times) + later)
    data = Data(
        known.values,
        classes[known.y],
        classes=known.classes,
        groups=inputs.pop("group", None),
        name=Path(source).stem if is_path(source) else kind,
        times=times,
    )
    return data, pairs, inputs
