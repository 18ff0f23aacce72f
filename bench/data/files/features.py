"""A user's table of features and labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.labels import are_among, as_labels, class_key
from ...core.messages import warn
from ...core.values import admitted, is_frame
from ...plugins.option_fields import FilePath, accepting, options_of
from ..data import Data
from ..dataset import Pair
from ..target import sorted_classes, unlearnable
from .numbers import Numbers
from .opening import from_frame, read_table
from .reading import READING, Reading
from .suspects import warn_of_suspects
from .table import Table, holds_lists, label_name
from .times import take_times


def _open(source: Any, reading: Reading) -> tuple[Table, str | None]:
    """A file or a frame, with one column for each place of any list."""
    if isinstance(source, str | PathLike):
        table, target = read_table(source, reading)
    elif is_frame(admitted(source)):
        table, target = from_frame(admitted(source)), reading.target
        table.drop(reading.drop)
    else:
        raise InputError(f"A table is a file or a DataFrame, not {type(source).__name__}.")
    if table.members:
        raise InputError(f"{table.source} has three axes. Features have shape (rows, columns).")
    table.check_header()
    if table.index:
        table.remarks.append("its saved index is left out")
    return table, target


def _spread_lists(table: Table) -> None:
    columns: dict[str, pd.Series] = {}
    for name, column in table.columns.items():
        if holds_lists(column):
            columns |= {f"{name}[{n}]": cells for n, cells in enumerate(table.spread(name))}
        else:
            columns[name] = column
    table.columns = columns


def _check_finite(table: Table, column: str, values: Array) -> None:
    is_infinite = np.isinf(values)
    if is_infinite.any():
        cause = "the value is infinite. Replace it, or empty the cell."
        raise table.fault(int(is_infinite.argmax()), column, cause)


def _as_text(table: Table, column: str) -> pd.Series:
    """In the form that scikit-learn's encoders take: objects, and NaN where one is missing."""
    if isinstance(table.columns[column].dtype, pd.CategoricalDtype):
        return table.columns[column]
    text = table.text(column).astype(object)
    return text.mask(text == "")


def _whole_if_all_are(values: Array) -> Array:
    """As pandas reads them, since an estimator may take only integers as categories."""
    are_whole = (values == np.rint(values)).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if are_whole else values


def _typed(table: Table, like: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each column as numbers or text: as it reads, or as in the frame that it must be `like`."""
    _spread_lists(table)
    if like is None:
        own_names = {name: name for name in table.columns}
        as_text = set(table.declared)
        as_text |= {name for name in own_names if table.columns[name].dtype == "category"}
    else:
        own_names = {name: table.find(name) for name in like}
        as_text = {name for name, dtype in like.dtypes.items() if not is_numeric_dtype(dtype)}

    numbers = Numbers(table, [own for name, own in own_names.items() if name not in as_text])
    columns: dict[str, Any] = {}
    for name, own in own_names.items():
        values = None if name in as_text else numbers.of(own, required=like is not None)
        if values is None:
            columns[name] = _as_text(table, own)
            continue
        _check_finite(table, own, values)
        stored = table.columns[own].dtype
        is_whole = isinstance(stored, np.dtype) and stored.kind in "iub"
        if is_whole:
            columns[name] = table.columns[own]
        else:
            columns[name] = values if is_numeric_dtype(stored) else _whole_if_all_are(values)
    return pd.DataFrame(columns)


def _tell(table: Table, X: pd.DataFrame, y: Array) -> None:
    """Say what was read."""
    text_columns = [name for name, dtype in X.dtypes.items() if not is_numeric_dtype(dtype)]
    n_numeric = X.shape[1] - len(text_columns)
    summary = [f"{n_numeric} numeric features"]
    if text_columns:
        summary.append(f"{len(text_columns)} text features ({listed(text_columns, 6)})")

    n_missing = X.isna().sum()
    if n_missing.any():
        incomplete = X.columns[n_missing > 0]
        summary.append(f"{n_missing.sum():,} missing cells (in {listed(incomplete, 6)})")

    counts = Counter(y.tolist())
    with_counts = [f"{name}: {counts[name]}" for name in sorted(counts)]
    summary.append(f"{len(counts)} classes ({listed(with_counts, 6)})")
    table.tell("; ".join(summary))


def _classes(table: Table, column: str, y: Array, reading: Reading) -> list[str] | None:
    """Those that the user or the file declares, if any, once `y` has been checked."""
    classes = [label_name(value) for value in reading.classes or table.declared.get(column, [])]
    is_unknown = are_among(y, reading.unknown)
    if not classes:
        # This refuses a continuous target while its column can still be named.
        codes, seen = pd.factorize(y[~is_unknown])
        with_points = np.array([name.replace(",", ".") for name in seen], dtype=object)
        sorted_classes(with_points[codes], f"{table.source}, {column!r},")
        return None
    keys = set(map(class_key, classes))
    for label in pd.unique(y[~is_unknown]).tolist():
        if class_key(label) not in keys:
            row = int((y == label).argmax())
            raise table.fault(row, column, f"{label!r} is not among the declared classes.")
    return [name for name in classes if class_key(name) not in map(class_key, reading.unknown)]


def _warn_of_empty_classes(source: str, data: Data, tests: Sequence[Pair]) -> None:
    each_part = [data.y, *(as_labels(y, data.classes) for _, y in tests)]
    seen = {class_key(label) for y in each_part for label in pd.unique(y)}
    empty = [name for name in data.classes or () if class_key(name) not in seen]
    if empty:
        warn(
            f"{source} declares classes that have no rows: {listed(empty)}. They are kept, so a "
            "method that cannot rule one out, such as ncc, gives larger sets. --classes names "
            "those to keep."
        )


def _with_groups_and_times(data: Data, source: str, test: Table, reading: Reading) -> Data:
    """Those of the test rows follow the others', if their table has the column."""
    if reading.group and test.has(reading.group):
        groups = test.take_labels(test.find(reading.group), "group")
        shared = np.intersect1d(data.groups[: len(data.X)], groups)
        if len(shared):
            warn(
                f"{len(shared)} groups have rows in both {source} and {test.source}, "
                "which can flatter a result."
            )
        data = replace(data, groups=np.append(data.groups, groups))
    times = take_times(test, reading.time) if test.has(reading.time) else None
    return (
        data
        if times is None
        else replace(data, times=np.append(data.times, data.times.max() + times))
    )


def _test_rows(data: Data, source: str, test: Any, reading: Reading) -> tuple[Data, Pair]:
    """Features typed as the training table's are. The data gains any class that only they have."""
    table, target = _open(test, reading)
    y = table.take_labels(table.find(str(target)))
    data = _with_groups_and_times(data, source, table, reading)
    X = _typed(table, like=data.X)
    used = {table.find(name) for name in data.X}
    unused = [name for name in table.columns if name not in used]
    if unused:
        table.remarks.append(f"columns that are no features are left out ({listed(unused)})")
    _tell(table, X, y)
    strangers = unlearnable(np.append(data.y, reading.unknown), y, table.source)
    if strangers:
        warn(
            f"{table.source} has classes that {source} lacks, "
            f"which no model can learn: {listed(strangers)}."
        )
    classes = data.classes
    if classes:
        declared = set(map(class_key, classes))
        classes = [*classes, *(name for name in strangers if class_key(name) not in declared)]
    return replace(data, classes=classes), (X, y)


def table_data(source: Any, reading: Reading, tests: Sequence[Any]) -> tuple[Data, list[Pair]]:
    """`source` is a file or a frame. So is each of `tests`, unless it is a pair already."""
    reading.check_label_files(len(tests))
    table, target = _open(source, reading)
    groups = table.take_labels(table.find(reading.group), "group") if reading.group else None
    times = take_times(table, reading.time)
    column = table.target(target)
    y = table.take_labels(column)
    classes = _classes(table, column, y, reading)
    X = _typed(table)
    if X.empty:
        raise InputError(f"{table.source} has no feature beside its target.")
    _tell(table, X, y)
    warn_of_suspects(table.source, X)
    name = Path(source).stem if isinstance(source, str | PathLike) else "data"
    data = Data(X, y, classes=classes, groups=groups, name=name, times=times)
    pairs = []
    for number, test in enumerate(tests):
        if not isinstance(test, tuple):
            # A column that was dropped need not be in the test table.
            of_test = replace(reading.of_test_file(number), drop=())
            if not reading.label_files:
                of_test = replace(of_test, target=column)
            data, test = _test_rows(data, table.source, test, of_test)
        pairs.append(test)
    _warn_of_empty_classes(table.source, data, pairs)
    return data, pairs


@accepting([*options_of(Reading), *(one for one in READING if one.key == "group")])
def read_data(path: FilePath, *, test: FilePath | None = None, **options: Any) -> Data:
    """Read a table as `bench run --data` does with these flags, and describe it."""
    data, tests = table_data(path, Reading.of(options), [] if test is None else [test])
    return replace(data, X_test=tests[0][0], y_test=tests[0][1]) if tests else data
