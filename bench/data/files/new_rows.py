"""A table of new rows, read by column name as the training table was."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.messages import warn
from ...core.names import lacking
from ...core.values import as_days
from .feature_types import spread_vectors, typed
from .layout import Layout
from .opening import open_table
from .reading import Reading
from .roles import read_roles
from .table import Table
from .times import dates_in_form


@dataclass(frozen=True)
class NewRows:
    """target: the table's column of labels, if it has one.
    sides: its columns that are no features, as they are.
    inputs: what its columns with a role say of each row.
    """

    table: Table
    X: pd.DataFrame
    target: str | None
    sides: dict[str, pd.Series]
    inputs: dict[str, Array]


def _with_recalled_flags(reading: Reading, layout: Layout) -> Reading:
    flags = layout.flags
    return replace(
        reading,
        no_header=reading.no_header or bool(flags.get("no_header")),
        encoding=reading.encoding or str(flags.get("encoding", "")) or None,
    )


def _check_has_features(table: Table, layout: Layout) -> None:
    if absent := [name for name in layout.features if not table.has(name)]:
        table.check_header()
        raise InputError(
            f"{table.source} lacks features that the model was trained on: {listed(absent)}. "
            f"Its columns are {listed(table.columns)}."
        )


def _check_units(table: Table, X: pd.DataFrame, layout: Layout) -> None:
    """Beside 15%, a bare 15 could mean either. A program's own shares may stand for percentages."""
    for name, ends in layout.ranges.items():
        own = table.find(name)
        was_percent, is_percent = name in layout.percentages, own in table.percentages
        if was_percent == is_percent:
            continue
        may_be_shares = is_numeric_dtype(table.columns[own].dtype) and table.has_types
        if (X[name].abs() > (2 * np.abs(ends).max() if may_be_shares else 0)).any():
            has, had = ("has", "had none") if is_percent else ("has no", "had them")
            raise InputError(
                f"{table.source}: {name!r} {has} % signs, and the training table {had}. Write it "
                "in the same way."
            )


def warn_of_new_categories(rows: NewRows, layout: Layout) -> None:
    for name, known in layout.categories.items():
        if unseen := lacking(rows.X[name].dropna().unique(), known):
            warn(
                f"{rows.table.source}: {name!r} has values that no training row had, so they tell "
                f"the model nothing: {listed(unseen, 6)}."
            )


def read_like(source: Any, layout: Layout, reading: Reading) -> NewRows:
    """`source` is a file or a frame."""
    table, target = open_table(source, _with_recalled_flags(reading, layout))
    if target is None and table.has(layout.target):
        target = layout.target
    target = target and table.find(target, anywhere=True)
    inputs = read_roles(table, reading)
    as_given = table.dropped | table.columns

    table.columns |= {
        name: table.index.pop(name) for name in layout.features if name in table.index
    }
    if not all(map(table.has, layout.features)):
        spread_vectors(table, wanted=layout.features)
    _check_has_features(table, layout)
    features = set(map(table.find, layout.features))
    is_side = (table.dropped.keys() | table.columns.keys()) - features
    is_side |= {table.find(name, anywhere=True) for name in reading.roles.values()}
    is_side |= set(table.kept(reading.keep))
    table.drop([name for name in table.columns if name not in features])
    for name, forms in layout.dates.items():
        table.columns[table.find(name)] = as_days(dates_in_form(table, table.find(name), forms[0]))
    X = typed(table, layout)
    _check_units(table, X, layout)
    if (is_blank := X.isna().all(axis=1)).any():
        cause = "no feature has a value. Fill the row in, or remove it."
        raise table.fault(int(is_blank.argmax()), None, cause)
    sides = {name: column for name, column in as_given.items() if name in is_side}
    return NewRows(table, X, target, sides, inputs)


def tell_of(rows: NewRows) -> None:
    n_missing = int(rows.X.isna().sum().sum())
    summary = [f"{rows.X.shape[1]} features"]
    summary += [f"{n_missing:,} missing cells"] * bool(n_missing)
    summary += [f"side columns: {listed(rows.sides)}"] * bool(rows.sides)
    rows.table.tell("; ".join(summary))
