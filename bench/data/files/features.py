"""A user's table of features and labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.labels import are_among, as_labels, is_categorical
from ...core.messages import warn
from ...core.names import lacking
from ...core.pairing import paired
from ...core.values import admitted, is_frame
from ...plugins.option_fields import FilePath, accepting, is_path, options_of
from ..data import Data
from ..dataset import Pair
from ..target import sorted_classes, unlearnable
from .feature_types import open_cells, typed
from .opening import from_frame, read_table
from .reading import READING, Reading
from .roles import TIME, check_labels, in_one_spelling, read_roles, target_of, together
from .suspects import is_identifier, refuse_leaks, refuse_outputs
from .table import Table, label_name


def _open(source: Any, reading: Reading) -> tuple[Table, str | None]:
    """A file, a frame, or a frame and its labels."""
    if is_path(source):
        table, target = read_table(source, reading)
    else:
        frame, y = map(admitted, source if isinstance(source, tuple) else (source, None))
        if not is_frame(frame):
            raise InputError(f"A table is a file or a DataFrame, not {type(frame).__name__}.")
        table, target = from_frame(frame, frame.attrs.get("name", "the DataFrame")), reading.target
        if y is not None:
            target = table.add_labels("y", pd.Series(as_labels(paired(y, frame))))
        table.drop(reading.drop)
    if table.members:
        raise InputError(f"{table.source} has three axes. Features have shape (rows, columns).")
    table.check_header()
    if table.index:
        table.remarks.append("its saved index is left out")
    return table, target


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


def _labels(table: Table, column: str, reading: Reading) -> tuple[Array, list[str] | None]:
    """With the classes, if the user or the file declares them."""
    y = table.names(column, "label")
    declared = [label_name(value) for value in reading.classes or table.declared.get(column, [])]
    is_own = ~are_among(y, reading.unknown)
    if declared:
        for label in lacking(pd.unique(y[is_own]), declared):
            row = int((y == label).argmax())
            raise table.fault(row, column, f"{label!r} is not among the declared classes.")
        return y, lacking(declared, reading.unknown)
    source = f"{table.source}, {column!r},"
    codes, seen = pd.factorize(y[is_own])
    with_points = np.array([name.replace(",", ".") for name in seen], dtype=object)
    check_labels(table, column, y, reading.unknown)
    sorted_classes(with_points[codes], source)  # while a continuous target can still be named
    if is_categorical(table.cells(column)):
        return y, sorted_classes(y[is_own], source, are_declared=True)
    return in_one_spelling(table, column, y), None


def _honest(table: Table, X: pd.DataFrame, y: Array, groups: Any, reading: Reading) -> pd.DataFrame:
    """The features less any identifier. It stops at one that would give the label away."""
    keep = table.kept(reading.keep)
    identifiers = [name for name in X if name not in keep and is_identifier(name, X[name])]
    features = X.drop(columns=identifiers)
    if identifiers:
        table.remarks.append(f"identifiers are left out ({listed(identifiers)}; --keep uses one)")
    if features.empty:
        cure = f" but the identifier {identifiers[0]!r}, which --keep uses" if identifiers else ""
        raise InputError(f"{table.source} has no feature beside its target{cure}.")
    named_index = {name: table.text(name) for name in table.index if name and name not in X}
    suspects = X.assign(**named_index).drop(columns=keep, errors="ignore")
    refuse_leaks(table.source, suspects, y, groups, features)
    refuse_outputs(table.source, features, y, lacking(pd.unique(y), reading.unknown), keep)
    return features


def _with_test_classes(data: Data, y: Array, source: str, test: Table, reading: Reading) -> Data:
    """With any that only these test rows have."""
    known = [*(data.classes or pd.unique(data.y)), *reading.unknown]
    check_labels(test, str(reading.target), y, known)
    strangers = unlearnable(np.append(data.y, reading.unknown), y, test.source)
    if strangers:
        warn(
            f"{test.source} has classes that {source} lacks, "
            f"which no model can learn: {listed(strangers)}."
        )
    return (
        replace(data, classes=[*data.classes, *lacking(strangers, known)]) if data.classes else data
    )


def _warn_of_empty_classes(source: str, data: Data, tests: Sequence[Pair]) -> None:
    seen = pd.unique(np.concatenate([data.y, *(y for _, y in tests)])).tolist()
    if empty := lacking(data.classes or (), seen):
        warn(
            f"{source} declares classes that have no rows: {listed(empty)}. They are kept, so a "
            "method that cannot rule one out, such as ncc, gives larger sets. --classes names "
            "those to keep."
        )


def _warn_of_shared_groups(tables: Sequence[Table], roles: Sequence[dict[str, Array]]) -> None:
    for test, own in zip(tables[1:], roles[1:], strict=True):
        if "group" in own and len(shared := np.intersect1d(roles[0]["group"], own["group"])):
            warn(
                f"{len(shared)} groups have rows in both {tables[0].source} and {test.source}, "
                "which can flatter a result."
            )


def table_data(
    source: Any, reading: Reading, tests: Sequence[Any]
) -> tuple[Data, list[Pair], dict[str, Array]]:
    """A run's data, its test rows, and the inputs that are columns of them all."""
    reading.check_label_files(len(tests))
    table, target = _open(source, reading)
    column = target_of(table, target, reading)
    y, classes = _labels(table, column, reading)
    tables, labels = [table], [y]
    for number, test in enumerate(tests):
        of_test = replace(reading.of_test_file(number), drop=())  # which it need not have
        own, target = _open(
            test, of_test if reading.label_files else replace(of_test, target=column)
        )
        labels.append(own.names(own.find(str(target), anywhere=True), "label"))
        own.drop([str(target)])
        tables.append(own)
    roles = [read_roles(own, reading, is_test=own is not table) for own in tables]
    _warn_of_shared_groups(tables, roles)
    table.drop(
        [
            column,
            *(own for role, own in reading.roles.items() if role not in reading.feature_columns),
        ]
    )

    open_cells(tables, reading.keep)
    X = _honest(table, typed(table), y, roles[0].get("group"), reading)
    features = [X, *(typed(own, like=X) for own in tables[1:])]
    inputs = together(roles)
    name = Path(source).stem if is_path(source) else "data"
    groups, times = inputs.pop("group", None), inputs.pop(TIME, None)
    data = Data(features[0], y, classes=classes, groups=groups, name=name, times=times)
    for own, X, y_own in zip(tables, features, labels, strict=True):
        _tell(own, X, y_own)
        if own is not table:
            data = _with_test_classes(
                data, y_own, table.source, own, replace(reading, target=column)
            )
    pairs = list(zip(features[1:], labels[1:], strict=True))
    _warn_of_empty_classes(table.source, data, pairs)
    return data, pairs, inputs


@accepting([*options_of(Reading), *(one for one in READING if one.key == "group")])
def read_data(
    path: FilePath | pd.DataFrame, *, test: FilePath | None = None, **options: Any
) -> Data:
    """Read a file or a frame as `bench run --data` does with these flags, and describe it."""
    data, tests, _ = table_data(path, Reading.of(options), [] if test is None else [test])
    return replace(data, X_test=tests[0][0], y_test=tests[0][1]) if tests else data
