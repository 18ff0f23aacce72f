"""Files with one column per class: a model's probabilities or logits, or sets made elsewhere."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from os.path import commonprefix
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array, read_arrays
from ...core.errors import InputError, listed
from ...core.evidence import PROBA
from ...core.labels import class_key, class_list, encode, named_columns
from ...core.matrices import RowError, as_matrix
from ...core.messages import warn
from ..dataset import Dataset
from ..target import MOST_CLASSES
from . import limits
from .numbers import Numbers
from .table import Table, label_key, read_table

Place = str | PathLike[str]
_TRUTH = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_LABEL_ARRAYS = ("y", "labels", "label", "target", "targets", "y_true")


@dataclass(frozen=True)
class Outputs:
    values: Array
    classes: list[str]
    y: Array
    others: pd.DataFrame  # the columns that are neither classes nor a target that was asked for


def _npz_matrix(path: Path, arrays: dict[str, Array]) -> Array:
    """The one array of an .npz that has rows and columns."""
    names = [name for name, array in arrays.items() if array.ndim == 2]
    if len(names) != 1:
        raise InputError(
            f"{path} must hold one array of shape (rows, classes); "
            f"it has {len(names)} among: {listed(arrays)}."
        )
    (name,) = names
    matrix = as_matrix(arrays[name], f"values of {name!r} in {path}")
    limits.check_shape(path, *matrix.shape)
    return matrix


def _npz_table(
    path: Path, target: str | None, classes: Sequence[str] | None, labelled: bool
) -> Table:
    """An .npz as the table that it stands for, with any labels last.

    Unnamed columns are the `classes`, in order.
    """
    limits.check_file(path)
    try:
        arrays = read_arrays(path)
    except Exception as error:  # zipfile and NumPy have many ways to refuse damaged bytes
        raise InputError(
            f"Cannot read {path}, which must be an .npz of numbers and texts with no pickle: "
            f"{error}"
        ) from error
    matrix = _npz_matrix(path, arrays)
    n_rows, n_classes = matrix.shape

    label_names = [target] if target else _LABEL_ARRAYS
    label = next((name for name in label_names if name in arrays), None)
    if label is None and labelled:
        raise InputError(
            f"{path} has no labels {target or 'y'!r}. "
            f"Name one of its arrays with --target: {listed(arrays)}."
        )

    if "classes" in arrays:
        names = class_list(arrays["classes"].astype(str), n_classes)
    elif classes:
        names = class_list(classes, n_classes)
    elif label and arrays[label].dtype.kind in "US":
        raise InputError(
            f"{path} has names as labels, so it needs an array `classes` "
            "that names its columns in order."
        )
    else:
        names = class_list([str(place) for place in range(n_classes)], n_classes)

    frame = pd.DataFrame(matrix.astype(float), columns=names)
    if label:
        y = arrays[label]
        if y.shape != (n_rows,):
            raise InputError(
                f"{path} has {n_rows} rows, but its labels {label!r} have shape {y.shape}."
            )
        frame.insert(n_classes, label, y.astype(str))
    return Table(str(path), frame, np.arange(1, n_rows + 1))


def _matched(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """The names as classes. One that is a wanted class in another letter case is spelt as that."""
    keys = [label_key(name) for name in names]
    unclaimed = {name.casefold(): name for name in wanted if name not in keys}
    return [key if key in wanted else unclaimed.pop(key.casefold(), key) for key in keys]


def _without_prefix(column: str, prefix: str) -> str:
    """The class in a name such as p_cat, or P(cat)."""
    if not column.startswith(prefix):
        return column
    return column.removeprefix(prefix).rstrip(")]")


def _class_names(table: Table, wanted: Sequence[str]) -> dict[str, str]:
    """Each column's class: its name, perhaps in another case, or less a prefix such as `p_`."""
    columns = list(table.frame.columns)
    endings = tuple(name.casefold() for name in wanted)
    prefixed = [name for name in columns if name.rstrip(")]").casefold().endswith(endings)]
    shared = commonprefix(prefixed)  # noqa: RUF071 - these are names, not paths

    as_written = _matched(columns, wanted)
    readings = [as_written]
    for length in range(len(shared), 0, -1):
        names = [_without_prefix(column, shared[:length]) for column in columns]
        readings.append(_matched(names, wanted))
    best = max(readings, key=lambda reading: len(set(wanted) & set(reading)))

    class_of = dict(zip(columns, best, strict=True))
    if best is not as_written:
        example = prefixed[0]
        remark = f"the column {example!r} is the class {class_of[example]!r}, and so on"
        table.remarks.append(remark)
    return class_of


def _softmax(logits: Array, source: str) -> Array:
    all_impossible = np.isneginf(logits).all(axis=1, keepdims=True)
    broken = np.isnan(logits) | np.isposinf(logits) | all_impossible
    if broken.any():
        row, column = np.argwhere(broken)[0]
        raise RowError("logits", int(row), "is missing or infinite.", int(column))
    if (logits >= 0).all() and np.allclose(logits.sum(axis=1), 1, atol=0.05):
        warn(
            f"{source}: these logits look like probabilities, which a softmax flattens. "
            "Did you mean --proba?"
        )
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return np.asarray(weights)


def _probabilities(values: Array, are_logits: bool, source: str) -> Array:
    if are_logits:
        values = _softmax(values, source)
    return np.asarray(PROBA.check(values))


def _listed_sets(table: Table, y: Array) -> None:
    """Turn one column of sets, written as a|b or {a, b}, into one column per class."""
    known = set(y.tolist())
    spelling = {name.casefold(): name for name in known}
    spelling |= {name: name for name in known}

    def split(cell: str) -> list[str]:
        if cell in known:
            return [cell]
        inner = re.sub(r"^(frozenset|set)?[({\[]+|[)}\]]+$", "", cell)
        if inner in known:
            return [inner]
        parts = re.split("[|;,]", inner)
        if len(parts) > 1 or inner.casefold() in spelling:
            return parts
        return re.findall(r"'[^']*'|\S+", inner)  # as NumPy prints it: [0 1] or ['a b' 'c']

    def as_class(part: str) -> str:
        name = class_key(part.strip("'\" "))
        return name if name in known else spelling.get(name.casefold(), name)

    def parse(cell: str) -> list[str]:
        return [as_class(part) for part in split(cell) if part.strip()]

    cells = table.text(table.frame.columns[0])
    members = cells.map(parse).explode().dropna()
    strangers = sorted(set(members) - known)
    if strangers:
        warn(
            f"{table.source}: the sets hold classes that are no row's label: "
            f"{listed(strangers)}. Check their spelling."
        )
    is_member = pd.crosstab(members.index, members).clip(upper=1)
    classes = sorted([*known, *strangers])
    table.frame = is_member.reindex(index=range(len(y)), columns=classes, fill_value=0)


def _is_identifier(cells: Array) -> bool:
    are_whole = len(cells) > 10 and (cells % 1 == 0).all()
    return bool(are_whole and len(np.unique(cells)) == len(cells))


def _as_sets(values: Array) -> Array:
    is_wrong = ~np.isin(values, (0, 1))
    if is_wrong.any():
        row, column = np.argwhere(is_wrong)[0]
        raise RowError("sets", row, "is not 0, 1, true or false.", column)
    return values.astype(bool)


def _matrix(table: Table, columns: list[str], kind: str) -> Array:
    """These columns as probabilities or as sets, (n, K). A fault gives its place in the file."""
    if kind == "sets":
        as_digits = {name: table.text(name).str.lower().replace(_TRUTH) for name in columns}
        table.frame = table.frame.assign(**as_digits)
    numbers = Numbers(table, columns)
    by_column = [np.asarray(numbers.of(name, required=True)) for name in columns]
    for name, cells in zip(columns, by_column, strict=True):
        if _is_identifier(cells):
            raise InputError(
                f"{table.source}: the column {name!r} looks like an identifier. "
                "Leave it out with --drop."
            )
    values = np.column_stack(by_column)
    try:
        if kind == "sets":
            return _as_sets(values)
        return _probabilities(values, kind == "logits", table.source)
    except RowError as error:
        fault = error.fault
        if "sums to" in fault:
            fault += " If these are logits, give the file as --logits."
        if error.column is None:
            raise table.fault(error.row, None, f"the row {fault}") from None
        raise table.fault(error.row, columns[error.column], f"the value {fault}") from None


def _class_columns(table: Table, class_of: dict[str, str], names: list[str]) -> list[str]:
    """The column of each of these classes, given each column's class."""
    column_of = {name: column for column, name in class_of.items()}
    has_repeats = len(column_of) < len(class_of)
    if has_repeats or not 2 <= len(names) <= MOST_CLASSES:
        raise InputError(
            f"{table.source} needs one column for each of 2 to {MOST_CLASSES:,} classes. "
            f"It has: {listed(class_of)}."
        )
    absent = [name for name in names if name not in column_of]
    if absent:
        raise InputError(
            f"{table.source} has no column for the classes {listed(absent)}. "
            f"Its columns: {listed(class_of)}."
        )
    return [column_of[name] for name in names]


def read_outputs(
    path: Place,
    kind: str,
    target: str | None = None,
    drop: Sequence[str] = (),
    classes: Sequence[str] | None = None,
    labelled: bool = True,
) -> Outputs:
    """Read "proba", "logits" or "sets". With `classes`, the columns are put in that order."""
    is_npz = Path(path).suffix.lower() == ".npz"
    table = _npz_table(Path(path), target, classes, labelled) if is_npz else read_table(path)
    table.drop(drop)
    label_column = None
    labels = np.array([], dtype=str)
    if labelled:
        label_column = table.target(table.frame.columns[-1] if is_npz else target)
        labels = table.take_labels(label_column)
    if kind == "sets" and table.frame.shape[1] == 1:
        _listed_sets(table, labels)

    seen = pd.unique(labels).tolist()
    if len(seen) > table.frame.shape[1] * 2:
        raise InputError(
            f"{table.source}: {label_column!r} has {len(seen)} distinct values, far more "
            "than there are class columns. Name the labels with --target."
        )
    class_of = _class_names(table, classes or seen)
    names = list(classes or class_of.values())
    columns = _class_columns(table, class_of, names)
    has_no_column = ~np.isin(labels, names)
    if has_no_column.any():
        row = int(has_no_column.argmax())
        cause = (
            f"the label {str(labels[row])!r} has no column. "
            f"Columns are matched by name, and they are: {listed(class_of)}."
        )
        raise table.fault(row, label_column, cause)

    values = _matrix(table, columns, kind)
    others = table.frame.drop(columns=columns)
    if len(others.columns):
        table.remarks.append(f"columns that are no classes: {listed(others.columns)}")
    unseen = [name for name in names if name not in seen]
    if labelled and unseen:
        table.remarks.append(f"classes with no row: {listed(unseen)} (--drop any that is no class)")
    table.tell(f"{len(names)} classes ({listed(names, 6)})")
    y = encode(labels, values.shape, names) if labelled else labels
    return Outputs(values, names, y, others)


def _from_pair(values: Any, labels: Any, kind: str) -> Outputs:
    """Outputs that are already in memory."""
    cells, names = named_columns(values, None)
    matrix = as_matrix(cells, kind).astype(float)
    proba = _probabilities(matrix, kind == "logits", kind)
    classes = [class_key(name) for name in names or range(proba.shape[1])]
    y = encode(labels, proba.shape, names)
    return Outputs(proba, classes, y, pd.DataFrame())


def outputs_dataset(
    source: Any, are_logits: bool, test: Place | None, target: str | None, drop: Sequence[str]
) -> Dataset:
    """What a run on a model's outputs uses as its data: a file, or a pair (values, y)."""
    kind = "logits" if are_logits else "proba"
    if isinstance(source, str | PathLike):
        name = Path(source).stem
        first = read_outputs(source, kind, target, drop)
    elif isinstance(source, tuple) and len(source) == 2:
        name = kind
        first = _from_pair(source[0], source[1], kind)
    else:
        raise InputError(f"{kind} must be a file, or a pair (values, y).")
    parts = [first]
    if test:
        parts.append(read_outputs(test, kind, target, drop, first.classes))
    X = np.concatenate([part.values for part in parts])
    y = np.concatenate([part.y for part in parts])
    n_test = len(y) - len(first.y)
    return Dataset(name, X, y, first.classes, n_test)
