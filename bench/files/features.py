"""A user's table of features and labels, with warnings of what would flatter a result."""

import re
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ..data import Data
from ..errors import InputError, listed
from ..evidence import Array
from ..labels import sorted_classes
from ..messages import warn
from ..splits import Split
from .numbers import Numbers
from .table import Table, from_frame, label_key, read_table

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|index|key)$)|[a-z](Id|ID)$")


def _check_header(table: Table) -> None:
    names = list(table.frame.columns)
    numeric = [name for name in names if re.fullmatch(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?", name)]
    # pandas numbers columns, and spectra name theirs by wavelength: such names rise steadily.
    rising = len(numeric) > 1 and (np.diff([float(name.replace(",", ".")) for name in numeric]) > 0).all()
    is_a_label = (table.text(names[-1]) == names[-1]).any() and numeric != [str(k) for k in range(len(names))]
    if len(numeric) >= len(names) / 2 and (is_a_label or not rising):
        raise InputError(
            f"{table.source} seems to have no header: its first row is {listed(names, 4)}. Add a row of names."
        )


def _typed(table: Table, like: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each column as floats or as text: as it reads, or as in the frame that it must be `like`."""
    names = {name: name if like is None else table.find(name) for name in (table.frame if like is None else like)}
    numbers, columns = Numbers(table, list(names.values())), {}
    for name, own in names.items():
        is_text = own in table.declared if like is None else like[name].dtype != float
        is_text = is_text or isinstance(table.frame[own].dtype, pd.CategoricalDtype)
        values = None if is_text else numbers.of(own, required=like is not None)
        if values is not None and np.isinf(values).any():
            raise table.fault(
                int(np.isinf(values).argmax()), own, "the value is infinite. Replace it, or empty the cell."
            )
        columns[name] = table.text(own).replace("", None) if values is None else values
    return pd.DataFrame(columns)


def _warn_of_identifiers(source: str, X: pd.DataFrame) -> None:
    for name, column in X.items():
        distinct = column.nunique()
        if column.dtype == float:
            counts = len(X) >= 20 and column.is_unique and (column % 1 == 0).all()
            counts = counts and (column.is_monotonic_increasing or np.ptp(column) < 2 * len(X))
        else:
            counts = distinct > max(20, 0.9 * len(X))
        if counts or (_ID_NAME.search(name) and distinct > len(X) / 10):
            warn(
                f"{source}: the column {name!r} looks like an identifier, which can flatter a result. "
                "Leave it out with --drop, or split by it with --group."
            )


def _tell(table: Table, X: pd.DataFrame, y: Array) -> None:
    text, counts = [name for name in X if X[name].dtype != float], Counter(y.tolist())
    summary = [f"{X.shape[1] - len(text)} numeric features"]
    summary += [f"{len(text)} text features ({listed(text, 6)})"] if text else []
    summary += (
        [f"{X.isna().sum().sum():,} missing cells (in {listed(X.columns[X.isna().any()], 6)})"]
        if X.isna().any(axis=None)
        else []
    )
    summary += [f"{len(counts)} classes ({listed((f'{name}: {counts[name]}' for name in sorted(counts)), 6)})"]
    spellings = Counter(name.casefold() for name in counts)
    if alike := sorted(name for name in counts if spellings[name.casefold()] > 1):
        table.remarks.append(f"classes that differ only in letter case are kept apart ({listed(alike, 4)})")
    table.tell("; ".join(summary))


def _data(
    table: Table,
    name: str,
    test: str | PathLike[str] | None,
    target: str | None,
    group: str | None,
    drop: Sequence[str],
) -> Data:
    if not table.header_is_sure:
        _check_header(table)
    table.drop(drop)
    groups = table.take_labels(table.find(group), "group") if group else None
    column = table.target(target)
    y = table.take_labels(column)
    classes = [label_key(value) for value in table.declared.get(column, [])] or None
    if classes and (undeclared := ~np.isin(y, classes)).any():
        raise table.fault(
            int(undeclared.argmax()), column, f"{str(y[undeclared][0])!r} is not among the declared classes."
        )
    if not classes:  # refuse a continuous target while its column can be named
        sorted_classes(np.char.replace(y, ",", "."), f"{table.source}, {column!r},")
    X = _typed(table)
    if X.empty:
        raise InputError(f"{table.source} has no feature beside its target.")
    _tell(table, X, y)
    _warn_of_identifiers(table.source, X)
    if test is None:
        return Data(X, y, classes=classes, groups=groups, name=name)

    other = read_table(test)
    y_test = other.take_labels(other.find(column))
    X_test = _typed(other, like=X)
    if unused := [own for own in other.frame if own not in map(other.find, X)]:
        other.remarks.append(f"columns that are no features are left out ({listed(unused)})")
    _tell(other, X_test, y_test)
    if strangers := sorted(set(y_test.tolist()) - set(y.tolist())):
        warn(f"{other.source} has classes that {table.source} lacks, which no model can learn: {listed(strangers)}.")
    if group and groups is not None and group.casefold() in map(str.casefold, other.frame):
        shared = np.intersect1d(groups, other.take_labels(other.find(group), "group"))
        if len(shared):
            warn(
                f"{len(shared)} groups have rows in both {table.source} and {other.source}, which can flatter a result."
            )
    return Data(X, y, X_test, y_test, classes and [*classes, *(c for c in strangers if c not in classes)], groups, name)


def read_data(
    path: str | PathLike[str],
    *,
    test: str | PathLike[str] | None = None,
    target: str | None = None,
    group: str | None = None,
    drop: Sequence[str] = (),
) -> Data:
    """Read a CSV, TSV, xlsx, Parquet or ARFF table as `bench run --data` does, and say what was read."""
    return _data(read_table(path), Path(path).stem, test, target, group, [drop] if isinstance(drop, str) else drop)


def frame_data(
    frame: pd.DataFrame, test: str | PathLike[str] | None, target: str | None, group: str | None, drop: Sequence[str]
) -> Data:
    return _data(from_frame(frame), "data", test, target, group, drop)


def warn_of_repeats(split: Split, is_users: bool) -> None:
    dataset = split.dataset
    # Rows of a model's outputs repeat by chance, so only a whole file of repeats says anything.
    if dataset.n_test if dataset.is_output else is_users or isinstance(dataset.X, pd.DataFrame):
        hashes = pd.util.hash_pandas_object(pd.DataFrame(dataset.X), index=False).to_numpy()
        earlier = np.delete(hashes, split.rows["test"])
        repeated = np.isin(hashes[split.rows["test"]], earlier)
        if repeated.all() and len(np.unique(earlier)) > len(earlier) / 2 if dataset.is_output else repeated.any():
            warn(
                f"{dataset.name}: {repeated.sum()} of {len(repeated)} test rows repeat a training or calibration row, "
                "which can flatter a result. Remove the duplicates, or keep them together with --group."
            )
