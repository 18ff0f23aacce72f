"""A user's table of features and labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.labels import are_among, is_categorical
from ...core.messages import warn
from ...core.names import lacking
from ...plugins.option_fields import FilePath, accepting, is_path, options_of
from ..data import Data
from ..dataset import Pair, stacked
from ..target import sorted_classes, unlearnable
from .feature_types import open_cells, typed
from .layout import Layout, TableData
from .new_rows import read_like, tell_of
from .opening import open_table
from .reading import READING, Reading
from .roles import TIME, check_labels, in_one_spelling, read_roles, target_of, together
from .suspects import is_identifier, refuse_leaks, refuse_outputs
from .table import Table, label_name


def _open(source: Any, reading: Reading) -> tuple[Table, str | None]:
    table, target = open_table(source, reading)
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


def _without_identifiers(table: Table, X: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    keep = table.kept(reading.keep)
    identifiers = [name for name in X if name not in keep and is_identifier(name, X[name])]
    features = X.drop(columns=identifiers)
    if identifiers:
        table.remarks.append(f"identifiers are left out ({listed(identifiers)}; --keep uses one)")
    if features.empty:
        cure = f" but the identifier {identifiers[0]!r}, which --keep uses" if identifiers else ""
        raise InputError(f"{table.source} has no feature beside its target{cure}.")
    return features


def _honest(table: Table, X: pd.DataFrame, y: Array, groups: Any, reading: Reading) -> pd.DataFrame:
    """The features less any identifier. It stops at one that would give the label away."""
    features, keep = _without_identifiers(table, X, reading), table.kept(reading.keep)
    named_index = {name: table.text(name) for name in table.index if name and name not in X}
    suspects = X.assign(**named_index).drop(columns=keep, errors="ignore")
    refuse_leaks(table.source, suspects, y, groups, features)
    refuse_outputs(table.source, features, y, lacking(pd.unique(y), reading.unknown), keep)
    return features


def _with_test_classes(
    data: TableData, y: Array, source: str, test: Table, reading: Reading
) -> TableData:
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


def _layout(table: Table, X: pd.DataFrame, target: str | None, reading: Reading) -> Layout:
    flags = {"no_header": reading.no_header, "encoding": reading.encoding}
    return replace(
        Layout.of(X),
        percentages=[name for name in X if name in table.percentages],
        dates={name: table.dates[name] for name in X if name in table.dates},
        decimal=table.decimal,
        target=target,
        flags={name: value for name, value in flags.items() if value},
    )


def table_data(
    source: Any, reading: Reading, tests: Sequence[Any]
) -> tuple[TableData, list[Pair], dict[str, Array]]:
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
    layout = _layout(table, X, column, reading)
    features = [X, *(typed(own, like=layout) for own in tables[1:])]
    inputs = together(roles)
    name = Path(source).stem if is_path(source) else "data"
    groups, times = inputs.pop("group", None), inputs.pop(TIME, None)
    data = TableData(X, y, classes=classes, groups=groups, name=name, times=times, layout=layout)
    for own, X, y_own in zip(tables, features, labels, strict=True):
        _tell(own, X, y_own)
        if own is not table:
            data = _with_test_classes(
                data, y_own, table.source, own, replace(reading, target=column)
            )
    pairs = list(zip(features[1:], labels[1:], strict=True))
    _warn_of_empty_classes(table.source, data, pairs)
    return data, pairs, inputs


def _read_like(
    source: Any, layout: Layout, reading: Reading, is_labelled: bool
) -> tuple[TableData, dict[str, Array]]:
    """With the inputs that are its columns. Unless it `is_labelled`, it may lack labels."""
    rows = read_like(source, layout, reading)
    y = None
    if rows.target is None and is_labelled:
        raise InputError(f"{rows.table.source} has no column {layout.target!r} for its labels.")
    if rows.target and (is_labelled or rows.table.labels(rows.target, ()).all()):
        y = rows.table.names(rows.target, "label")
        check_labels(rows.table, rows.target, y, [*reading.classes, *reading.unknown])
    else:
        rows.table.check_has_no_empty_row()
    tell_of(rows)
    return TableData(rows.X, y, groups=rows.inputs.get("group"), layout=layout), rows.inputs


def pooled_data(sources: Sequence[Any], reading: Reading) -> tuple[TableData, dict[str, Array]]:
    """The rows of several tables, and the inputs that are their columns. The first decides."""
    first_reading, *readings = reading.of_each_file(len(sources))
    first, _, inputs = table_data(sources[0], first_reading, [])
    parts = [(first, inputs | ({"group": first.groups} if reading.group else {}))]
    for source, own in zip(sources[1:], readings, strict=True):
        parts.append(_read_like(source, first.layout, replace(own, drop=()), is_labelled=True))
    X = reduce(stacked, (data.X for data, _ in parts))
    y = np.concatenate([data.y for data, _ in parts])
    strangers = lacking(pd.unique(y), [*reading.classes, *reading.unknown])
    if reading.classes and strangers:
        raise InputError(f"These labels are not among the declared classes: {listed(strangers)}.")
    of_all = Layout.of(X)
    layout = replace(first.layout, categories=of_all.categories, ranges=of_all.ranges)
    data = TableData(X, y, classes=first.classes, layout=layout)
    return data, together([inputs for _, inputs in parts])


def _unlabelled(source: Any, reading: Reading) -> TableData:
    table, target = _open(source, reading)
    table.check_has_no_empty_row()
    roles = read_roles(table, reading)
    table.drop(filter(None, [target, *reading.roles.values()]))
    open_cells([table], reading.keep)
    X = _without_identifiers(table, typed(table), reading)
    table.tell(f"{X.shape[1]} features, and no labels")
    layout = _layout(table, X, None, reading)
    return TableData(X, None, groups=roles.get("group"), times=roles.get(TIME), layout=layout)


@accepting([*options_of(Reading), *(one for one in READING if one.key == "group")])
def read_data(
    path: FilePath | pd.DataFrame,
    *,
    test: FilePath | None = None,
    like: Data | None = None,
    labelled: bool = True,
    **options: Any,
) -> Data:
    """Read a table as `bench run --data` does, and print a summary of it.

    Parameters
    ----------
    path : str, Path or DataFrame
        The table.
    test : path or DataFrame, optional
        Fixed test rows, in the same form.
    like : Data, optional
        What an earlier call gave. These rows then get its features, by name and read in the same
        way, however few they are. Their `y` is None unless they all have a label.
    labelled : bool
        False says that no column holds labels.

    Returns
    -------
    Data

    Examples
    --------
    >>> _ = Path("pets.csv").write_text("weight;pet\\n4,5;cat\\n21,0;dog\\n3,9;cat\\n30,2;dog\\n")
    >>> data = bench.read_data("pets.csv", target="pet")
    >>> data.X["weight"].tolist()
    [4.5, 21.0, 3.9, 30.2]
    """
    reading = Reading.of(options)
    if test is not None and (like is not None or not labelled):
        raise InputError("`test` goes with a labelled training table. Read new rows on their own.")
    if like is not None:
        if not isinstance(like, TableData):
            raise InputError("`like` takes what bench.read_data gave for the training table.")
        layout = like.layout if labelled else replace(like.layout, target=None)
        return _read_like(path, layout, reading, is_labelled=False)[0]
    if not labelled:
        return _unlabelled(path, reading)
    data, tests, _ = table_data(path, reading, [] if test is None else [test])
    return replace(data, X_test=tests[0][0], y_test=tests[0][1]) if tests else data
