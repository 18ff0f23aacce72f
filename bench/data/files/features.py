"""A user's table of features and labels, with warnings of what would flatter a result."""

import re
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.messages import warn
from ..data import Data
from ..target import sorted_classes
from .numbers import Numbers
from .table import Table, from_frame, label_key, read_table

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|index|key)$)|[a-z](Id|ID)$")
_NUMERIC_NAME = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")


def _check_header(table: Table) -> None:
    """Refuse a table whose first row seems to be data."""
    names = list(table.frame.columns)
    numeric = [name for name in names if _NUMERIC_NAME.fullmatch(name)]
    if len(numeric) < len(names) / 2:
        return
    # pandas numbers columns, and spectra name theirs by wavelength: such names rise steadily.
    values = [float(name.replace(",", ".")) for name in numeric]
    rising = len(values) > 1 and (np.diff(values) > 0).all()
    are_numbered = numeric == [str(place) for place in range(len(names))]
    last = names[-1]
    last_is_a_label = not are_numbered and (table.text(last) == last).any()
    if last_is_a_label or not rising:
        raise InputError(
            f"{table.source} seems to have no header: its first row is {listed(names, 4)}. "
            "Add a row of names."
        )


def _check_finite(table: Table, column: str, values: Array) -> None:
    is_infinite = np.isinf(values)
    if is_infinite.any():
        cause = "the value is infinite. Replace it, or empty the cell."
        raise table.fault(int(is_infinite.argmax()), column, cause)


def _typed(table: Table, like: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each column as floats or as text: as it reads, or as in the frame that it must be `like`."""
    if like is None:
        own_names = {name: name for name in table.frame}
        known_as_text = set(table.declared)
    else:
        own_names = {name: table.find(name) for name in like}
        known_as_text = {name for name in like if like[name].dtype != float}

    numbers = Numbers(table, list(own_names.values()))
    columns = {}
    for name, own in own_names.items():
        is_categorical = isinstance(table.frame[own].dtype, pd.CategoricalDtype)
        is_text = name in known_as_text or is_categorical
        values = None if is_text else numbers.of(own, required=like is not None)
        if values is None:
            columns[name] = table.text(own).replace("", None)
        else:
            _check_finite(table, own, values)
            columns[name] = values
    return pd.DataFrame(columns)


def _tells_rows_apart(column: pd.Series) -> bool:
    """Whether a column is nearly all distinct texts, or whole numbers that count the rows."""
    n_rows = len(column)
    if column.dtype != float:
        return bool(column.nunique() > max(20, 0.9 * n_rows))
    if n_rows < 20 or not column.is_unique:
        return False
    is_whole = (column % 1 == 0).all()
    is_dense = np.ptp(column) < 2 * n_rows
    return bool(is_whole and (column.is_monotonic_increasing or is_dense))


def _warn_of_identifiers(source: str, X: pd.DataFrame) -> None:
    for name, column in X.items():
        is_named_so = _ID_NAME.search(name) and column.nunique() > len(X) / 10
        if is_named_so or _tells_rows_apart(column):
            warn(
                f"{source}: the column {name!r} looks like an identifier, which can flatter a "
                "result. Leave it out with --drop, or split by it with --group."
            )


def _tell(table: Table, X: pd.DataFrame, y: Array) -> None:
    """Say what was read."""
    text_columns = [name for name in X if X[name].dtype != float]
    n_numeric = X.shape[1] - len(text_columns)
    summary = [f"{n_numeric} numeric features"]
    if text_columns:
        summary.append(f"{len(text_columns)} text features ({listed(text_columns, 6)})")

    n_missing = X.isna().sum()
    if n_missing.any():
        incomplete = X.columns[n_missing > 0]
        summary.append(f"{n_missing.sum():,} missing cells (in {listed(incomplete, 6)})")

    counts = Counter(y.tolist())
    classes = sorted(counts)
    with_counts = [f"{name}: {counts[name]}" for name in classes]
    summary.append(f"{len(classes)} classes ({listed(with_counts, 6)})")

    spellings = Counter(name.casefold() for name in classes)
    alike = [name for name in classes if spellings[name.casefold()] > 1]
    if alike:
        remark = f"classes that differ only in letter case are kept apart ({listed(alike, 4)})"
        table.remarks.append(remark)
    table.tell("; ".join(summary))


def _declared_classes(table: Table, column: str, y: Array) -> list[str] | None:
    """The classes that the file declares for its target, if any, once `y` has been checked."""
    classes = [label_key(value) for value in table.declared.get(column, [])]
    if not classes:
        # This refuses a continuous target while its column can still be named.
        with_points = np.char.replace(y, ",", ".")
        sorted_classes(with_points, f"{table.source}, {column!r},")
        return None
    undeclared = ~np.isin(y, classes)
    if undeclared.any():
        row = int(undeclared.argmax())
        raise table.fault(row, column, f"{str(y[row])!r} is not among the declared classes.")
    return classes


def _test_rows(table: Table, target: str, like: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    """A test table's features, typed as the training table's are, and its labels."""
    y = table.take_labels(table.find(target))
    X = _typed(table, like)
    used = {table.find(name) for name in like}
    unused = [name for name in table.frame if name not in used]
    if unused:
        table.remarks.append(f"columns that are no features are left out ({listed(unused)})")
    _tell(table, X, y)
    return X, y


def _warn_of_shared_groups(source: str, groups: Array, test: Table, group: str) -> None:
    if group.casefold() not in map(str.casefold, test.frame):
        return
    test_groups = test.take_labels(test.find(group), "group")
    shared = np.intersect1d(groups, test_groups)
    if len(shared):
        warn(
            f"{len(shared)} groups have rows in both {source} and {test.source}, "
            "which can flatter a result."
        )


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
    classes = _declared_classes(table, column, y)
    X = _typed(table)
    if X.empty:
        raise InputError(f"{table.source} has no feature beside its target.")
    _tell(table, X, y)
    _warn_of_identifiers(table.source, X)
    if test is None:
        return Data(X, y, classes=classes, groups=groups, name=name)

    test_table = read_table(test)
    X_test, y_test = _test_rows(test_table, column, like=X)
    strangers = np.setdiff1d(y_test, y).tolist()
    if strangers:
        warn(
            f"{test_table.source} has classes that {table.source} lacks, "
            f"which no model can learn: {listed(strangers)}."
        )
    if classes:
        classes += [stranger for stranger in strangers if stranger not in classes]
    if group and groups is not None:
        _warn_of_shared_groups(table.source, groups, test_table, group)
    return Data(X, y, X_test, y_test, classes, groups, name)


def read_data(
    path: str | PathLike[str],
    *,
    test: str | PathLike[str] | None = None,
    target: str | None = None,
    group: str | None = None,
    drop: Sequence[str] = (),
) -> Data:
    """Read a CSV, TSV, xlsx, Parquet or ARFF table as `bench run --data` does, and describe it."""
    if isinstance(drop, str):
        drop = [drop]
    return _data(read_table(path), Path(path).stem, test, target, group, drop)


def frame_data(
    frame: pd.DataFrame,
    test: str | PathLike[str] | None,
    target: str | None,
    group: str | None,
    drop: Sequence[str],
) -> Data:
    return _data(from_frame(frame), "data", test, target, group, drop)
