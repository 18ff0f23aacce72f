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

from ..errors import InputError, listed
from ..evidence import Array, RowError, as_matrix, checked
from ..labels import MOST_CLASSES, class_key, class_list, encode, named_columns
from ..messages import warn
from ..splits import Dataset
from ..store import read_arrays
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
    others: pd.DataFrame  # the columns that are neither classes nor, when it was asked for, the target


def _npz_table(path: Path, target: str | None, classes: Sequence[str] | None, labelled: bool) -> Table:
    """An .npz as the table that it stands for, with any labels last. Unnamed columns are the `classes`, in order."""
    limits.check_file(path)
    try:
        arrays = read_arrays(path)
    except Exception as error:  # zipfile and NumPy have many ways to refuse damaged bytes
        raise InputError(
            f"Cannot read {path}, which must be an .npz of numbers and texts with no pickle: {error}"
        ) from error
    matrices = [name for name, array in arrays.items() if array.ndim == 2]
    if len(matrices) != 1:
        raise InputError(
            f"{path} must hold one array of shape (rows, classes); it has {len(matrices)} among: {listed(arrays)}."
        )
    matrix = as_matrix(arrays[matrices[0]], f"values of {matrices[0]!r} in {path}")
    limits.check_shape(path, *matrix.shape)
    label = next((name for name in ([target] if target else _LABEL_ARRAYS) if name in arrays), None)
    if label is None and labelled:
        raise InputError(
            f"{path} has no labels {target or 'y'!r}. Name one of its arrays with --target: {listed(arrays)}."
        )
    names = arrays["classes"].astype(str) if "classes" in arrays else classes or list(map(str, range(matrix.shape[1])))
    if "classes" not in arrays and not classes and label and arrays[label].dtype.kind in "US":
        raise InputError(f"{path} has names as labels, so it needs an array `classes` that names its columns in order.")
    frame = pd.DataFrame(matrix.astype(float), columns=class_list(names, matrix.shape[1]))
    if label:
        if arrays[label].shape != (len(frame),):
            raise InputError(
                f"{path} has {len(frame)} rows, but its labels {label!r} have shape {arrays[label].shape}."
            )
        frame.insert(frame.shape[1], label, arrays[label].astype(str))
    return Table(str(path), frame, np.arange(1, len(frame) + 1))


def _class_names(table: Table, wanted: Sequence[str]) -> dict[str, str]:
    """Each column's class: its name, perhaps in another letter case, or less a shared prefix such as `p_`."""
    columns = list(table.frame.columns)

    def matched(names: Sequence[str]) -> dict[str, str]:
        keys = [label_key(name) for name in names]
        folded = {name.casefold(): name for name in wanted if name not in keys}
        return {
            c: key if key in wanted else folded.pop(key.casefold(), key) for c, key in zip(columns, keys, strict=True)
        }

    readings = [matched(columns)]
    endings = [c for c in columns if c.rstrip(")]").casefold().endswith(tuple(name.casefold() for name in wanted))]
    shared = commonprefix(endings)  # noqa: RUF071 - these are names, not paths
    for prefix in (shared[:length] for length in range(len(shared), 0, -1)):
        readings.append(matched([c.removeprefix(prefix).rstrip(")]") if c.startswith(prefix) else c for c in columns]))
    best = max(readings, key=lambda reading: len(set(wanted) & set(reading.values())))
    if best is not readings[0]:
        table.remarks.append(f"the column {endings[0]!r} is the class {best[endings[0]]!r}, and so on")
    return best


def _probabilities(values: Array, are_logits: bool, source: str) -> Array:
    if are_logits:
        broken = np.isnan(values) | np.isposinf(values) | np.isneginf(values).all(axis=1, keepdims=True)
        if broken.any():
            row, column = map(int, np.argwhere(broken)[0])
            raise RowError("logits", row, "is missing or infinite.", column)
        if (values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=0.05):
            warn(f"{source}: these logits look like probabilities, which a softmax flattens. Did you mean --proba?")
        values = np.exp(values - values.max(axis=1, keepdims=True))
        values /= values.sum(axis=1, keepdims=True)
    return np.asarray(checked("proba", values))


def _listed_sets(table: Table, y: Array) -> None:
    """Turn one column of sets, written as a|b or {a, b}, into one column per class."""
    known = set(y.tolist())
    spelt = {name.casefold(): name for name in known} | {name: name for name in known}

    def parse(cell: str) -> list[str]:
        inner = cell if cell in known else re.sub(r"^(frozenset|set)?[({\[]+|[)}\]]+$", "", cell)
        parts = [inner] if inner in known else re.split("[|;,]", inner)
        if len(parts) == 1 and inner.casefold() not in spelt:  # as NumPy prints it: [0 1] or ['a b' 'c']
            parts = re.findall(r"'[^']*'|\S+", inner)
        names = (class_key(part.strip("'\" ")) for part in parts if part.strip())
        return [spelt.get(name, spelt.get(name.casefold(), name)) for name in names]

    members = table.text(table.frame.columns[0]).map(parse).explode().dropna()
    if strangers := sorted(set(members) - known):
        warn(
            f"{table.source}: the sets hold classes that are no row's label: {listed(strangers)}. Check their spelling."
        )
    table.frame = pd.crosstab(members.index, members).clip(upper=1)
    table.frame = table.frame.reindex(index=range(len(y)), columns=sorted(known | set(members)), fill_value=0)


def _matrix(table: Table, columns: list[str], kind: str) -> Array:
    if kind == "sets":
        table.frame = table.frame.assign(**{c: table.text(c).str.lower().replace(_TRUTH) for c in columns})
    numbers = Numbers(table, columns)
    values = np.column_stack([np.asarray(numbers.of(column, required=True)) for column in columns])
    for column, cells in zip(columns, values.T, strict=True):
        if len(cells) > 10 and (cells % 1 == 0).all() and len(np.unique(cells)) == len(cells):
            raise InputError(
                f"{table.source}: the column {column!r} looks like an identifier. Leave it out with --drop."
            )
    try:
        if kind != "sets":
            return _probabilities(values, kind == "logits", table.source)
        if len(wrong := np.argwhere(~np.isin(values, (0, 1)))):
            raise RowError(kind, wrong[0, 0], "is not 0, 1, true or false.", wrong[0, 1])
        return values.astype(bool)
    except RowError as error:
        logits = " If these are logits, give the file as --logits." if "sums to" in error.fault else ""
        place, subject = (None, "the row") if error.column is None else (columns[error.column], "the value")
        raise table.fault(error.row, place, f"{subject} {error.fault}{logits}") from None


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
    column = table.target(table.frame.columns[-1] if is_npz else target) if labelled else None
    labels = table.take_labels(column) if column else np.array([], dtype=str)
    if kind == "sets" and table.frame.shape[1] == 1:
        _listed_sets(table, labels)
    seen = pd.unique(labels).tolist()
    if len(seen) > table.frame.shape[1] * 2:
        raise InputError(
            f"{table.source}: {column!r} has {len(seen)} distinct values, far more "
            "than there are class columns. Name the labels with --target."
        )
    class_of = _class_names(table, classes or seen)
    names = list(classes or class_of.values())
    column_of = {name: column for column, name in class_of.items()}
    if len(column_of) < len(class_of) or not 2 <= len(names) <= MOST_CLASSES:
        raise InputError(
            f"{table.source} needs one column for each of 2 to {MOST_CLASSES:,} classes. It has: {listed(class_of)}."
        )
    if absent := [name for name in names if name not in column_of]:
        raise InputError(
            f"{table.source} has no column for the classes {listed(absent)}. Its columns: {listed(class_of)}."
        )
    if (strange := ~np.isin(labels, names)).any():
        cause = (
            f"the label {str(labels[strange][0])!r} has no column. "
            f"Columns are matched by name, and they are: {listed(class_of)}."
        )
        raise table.fault(int(strange.argmax()), column, cause)
    columns = [column_of[name] for name in names]
    values = _matrix(table, columns, kind)
    others = table.frame.drop(columns=columns)
    if len(others.columns):
        table.remarks.append(f"columns that are no classes: {listed(others.columns)}")
    if labelled and (unseen := [name for name in names if name not in seen]):
        table.remarks.append(f"classes with no row: {listed(unseen)} (--drop any that is no class)")
    table.tell(f"{len(names)} classes ({listed(names, 6)})")
    return Outputs(values, names, encode(labels, values.shape, names) if labelled else labels, others)


def outputs_dataset(
    source: Any, are_logits: bool, test: Place | None, target: str | None, drop: Sequence[str]
) -> Dataset:
    """What a run on a model's outputs uses as its data: a file, or a pair (values, y)."""
    kind = "logits" if are_logits else "proba"
    if isinstance(source, str | PathLike):
        name, first = Path(source).stem, read_outputs(source, kind, target, drop)
    elif isinstance(source, tuple) and len(source) == 2:
        frame, names = named_columns(source[0], None)
        values = _probabilities(as_matrix(frame, kind).astype(float), are_logits, kind)
        classes = [class_key(name) for name in names or range(values.shape[1])]
        name, first = kind, Outputs(values, classes, encode(source[1], values.shape, names), pd.DataFrame())
    else:
        raise InputError(f"{kind} must be a file, or a pair (values, y).")
    parts = [first, *([read_outputs(test, kind, target, drop, first.classes)] if test else [])]
    X, y = np.concatenate([part.values for part in parts]), np.concatenate([part.y for part in parts])
    return Dataset(name, X, y, first.classes, len(y) - len(first.y), None, None, is_output=True)
