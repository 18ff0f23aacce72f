"""NumPy's .npy and .npz files, as the tables that they stand for."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...core.arrays import Array, Arrays, read_arrays
from ...core.errors import InputError, listed
from ...core.labels import as_labels, class_list
from ...core.members import are_members
from ...core.names import spelling
from . import size_limits
from .table import Table

_LABEL_ARRAYS = ("y", "labels", "label", "target", "targets", "y_true", "ground_truth")


def load_array(path: Path) -> Array:
    try:
        mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        if "Python objects" not in str(error):
            raise
        raise InputError(
            f"{path} holds pickled objects, which are never opened. Save it with .astype(str)."
        ) from error
    size_limits.check_shape(path, len(mapped), mapped[0].size)
    return np.asarray(np.load(path, allow_pickle=False))


def _is_table(values: Array) -> bool:
    """(n,) is one column, and (n, K, 1) is how MAPIE gives sets. An ensemble has three axes."""
    return values.ndim in (1, 2, 3)


def _table(path: Path, values: Array) -> Table:
    if not (_is_table(values) and values.size and values.dtype.kind in "biuf"):
        raise InputError(
            f"{path} must hold numbers of shape (rows, columns), not {values.dtype} of shape "
            f"{values.shape}."
        )
    is_ensemble = are_members(values)
    size_limits.check_shape(path, len(values), values.shape[-1] if is_ensemble else values[0].size)
    matrix = values.mean(axis=1) if is_ensemble else values.reshape(len(values), -1)
    columns = {
        str(n): pd.Series(cells.astype(float), copy=False) for n, cells in enumerate(matrix.T)
    }
    members = dict(zip(columns, values.transpose(2, 0, 1), strict=True)) if is_ensemble else None
    return Table(str(path), columns, np.arange(1, len(matrix) + 1), named=False, members=members)


def read_npy(path: Path) -> Table:
    return _table(path, load_array(path))


def _values_in(path: Path, arrays: Arrays) -> Array:
    """The one array with several columns, or else the only one."""
    tables = {name: array for name, array in arrays.items() if _is_table(array)}
    wide = [name for name, array in tables.items() if array.size > len(array)]
    names = wide or list(arrays)
    if len(names) != 1:
        raise InputError(
            f"{path} must hold one array of shape (rows, classes); it has {len(wide)} among: "
            f"{listed(arrays)}. Name the labels with --target, and --drop any other."
        )
    return arrays[names[0]]


def read_npz(path: Path, target: str | None, drop: tuple[str, ...]) -> tuple[Table, str | None]:
    """The table, and the name of the column that holds its labels, if it has any."""
    stored = read_arrays(path)
    arrays = {name: array for name, array in stored.items() if name not in drop}
    if target and target not in arrays:
        raise InputError(f"{path} has no array {target!r}. It has: {listed(arrays)}.")
    label = target or next((name for name in _LABEL_ARRAYS if name in arrays), None)
    y = arrays.pop(label) if label else None
    classes = arrays.pop("classes", None)
    table = _table(path, _values_in(path, arrays))
    names = None
    if classes is not None:
        names = [spelling(name) for name in class_list(classes.astype(str), len(table.columns))]
        table.columns = dict(zip(names, table.columns.values(), strict=True))
        table.named = True
        if table.members:
            table.members = dict(zip(names, table.members.values(), strict=True))
    if label:
        labels = as_labels(y, names)
        if labels.shape != table.lines.shape:
            raise InputError(
                f"{path} has {len(table.lines)} rows, but its labels {label!r} have shape "
                f"{labels.shape}."
            )
        label = table.add_labels(label, pd.Series(labels.astype(str)))
    table.drop(name for name in drop if name not in stored)
    return table, label
