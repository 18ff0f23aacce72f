"""A table's features as numbers or categories. A test table's follow the training table's."""

from collections.abc import Collection, Sequence
from shlex import quote
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ...core.arrays import Array
from ...core.errors import listed
from ...core.labels import is_categorical
from ...core.names import unified
from ...core.values import as_days
from .layout import Layout
from .numbers import Numbers
from .table import Table, holds_lists
from .times import holds_dates, read_dates
from .vectors import contents, holds_vectors


def spread_vectors(table: Table, wanted: Collection[str] | None = None) -> None:
    """One column for each place; with `wanted`, only of the vectors that give some of those."""
    columns: dict[str, pd.Series] = {}
    for name, column in table.columns.items():
        if wanted is not None and not any(own.startswith(f"{name}[") for own in wanted):
            columns[name] = column
        elif holds_vectors(column, named=False):
            matrix = np.asarray(contents(table, name, ", or --drop the column"))
            columns |= {f"{name}[{n}]": pd.Series(cells) for n, cells in enumerate(matrix.T)}
        elif holds_lists(column):
            raise table.fault(0, name, "a list must hold numbers. --drop the column.")
        else:
            columns[name] = column
    table.columns = columns


def open_cells(tables: Sequence[Table], keep: Collection[str]) -> None:
    """Turn vectors into columns, and dates into days. The first table decides."""
    first = tables[0]
    spread_vectors(first)
    kept = first.kept(keep)
    undeclared = (name for name in first.columns if not first.declared.get(name))
    dated = [name for name in undeclared if name not in kept and holds_dates(first, name)]
    for name in dated:
        cure = f", or --drop {quote(name)}, or --keep {quote(name)} as categories"
        for table, dates in zip(tables, read_dates(tables, name, cure), strict=True):
            table.columns[table.find(name, anywhere=True)] = as_days(dates)
        first.declared.pop(name, None)
    if dated:
        first.remarks.append(f"dates are read as numbers of days ({listed(dated, 6)})")


def _as_text(table: Table, column: str, known: Sequence[str] | None) -> pd.Series:
    """In the form that scikit-learn's encoders take: objects, and NaN where one is missing."""
    if is_categorical(table.columns[column]):
        return table.columns[column]
    text = table.text(column)
    codes, seen = pd.factorize(text.mask(text == ""))
    cells = seen.tolist()
    names = unified(cells, np.bincount(codes[codes >= 0]), known or table.declared.get(column))
    if respelt := [f"{old} is {new}" for old, new in zip(cells, names, strict=True) if old != new]:
        table.remarks.append(f"in {column!r}, {listed(respelt, 3)}")
    return pd.Series(np.array([*names, np.nan], dtype=object)[codes], dtype=object)


def _as_numbers(table: Table, column: str, values: Array) -> Any:
    """Whole numbers are integers, as pandas reads them: an estimator may need those."""
    is_infinite = np.isinf(values)
    if is_infinite.any():
        cause = "the value is infinite. Replace it, or empty the cell."
        raise table.fault(int(is_infinite.argmax()), column, cause)
    stored = table.columns[column].dtype
    if isinstance(stored, np.dtype) and stored.kind in "iub":
        return table.columns[column]
    are_whole = (values == np.rint(values)).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if are_whole and not is_numeric_dtype(stored) else values


def typed(table: Table, like: Layout | None = None) -> pd.DataFrame:
    """Each column as it reads, or as in the table that it must be `like`."""
    known: dict[str, list[str] | None]
    if like is None:
        own_names = {name: name for name in table.columns}
        known = {name: None for name in own_names if is_categorical(table.columns[name])}
        known |= dict.fromkeys(table.declared)
    else:
        if not all(map(table.has, like.features)):
            spread_vectors(table, like.features)
        own_names = {name: table.find(name) for name in like.features}
        known = dict(like.categories)
        table.decimal = like.decimal
        table.truths_as_digits(own_names[name] for name in like.truths)
        used = set(own_names.values())
        if unused := [name for name in table.columns if name not in used]:
            table.remarks.append(f"columns that are no features are left out ({listed(unused)})")

    numbers = Numbers(table, [own for name, own in own_names.items() if name not in known])
    columns = {}
    for name, own in own_names.items():
        values = None if name in known else numbers.of(own, required=like is not None)
        columns[name] = (
            _as_text(table, own, known.get(name))
            if values is None
            else _as_numbers(table, own, values)
        )
    return pd.DataFrame(columns)
