"""Labels that are kept in a file of their own."""

from pathlib import Path

import pandas as pd

from ...core.errors import InputError
from ...core.names import lacking
from ...core.pairing import places_by_id
from .table import Table, has_fractions, holds_lists


def _shared_columns(table: Table, apart: Table) -> list[str]:
    """Those that could say which row is which."""
    columns = apart.with_all_columns().columns.items()
    shared = [name for name, own in columns if not (holds_lists(own) or has_fractions(own))]
    return [name for name in shared if table.has(name) and table.named and apart.named]


def _check_first_line(table: Table, apart: Table, column: str) -> None:
    """A text file of labels is taken to have a header just if it has a line more than it needs."""
    labels = apart.columns[column]
    header_recurs = apart.named and not lacking([column], labels.unique().tolist())
    is_by_pandas = column == "0" and bool(apart.index or not header_recurs)
    if (apart.doubt or header_recurs) and not is_by_pandas:
        table.check_header()
        raise InputError(
            f"{apart.source} has more lines than there are rows, but its first, {column!r}, seems "
            "to be a label and no header. Remove the surplus, or give the header a name."
        )
    occurs_once = ~labels.duplicated(keep=False)
    if not apart.named and occurs_once[0] and occurs_once.sum() == 1 and labels[0][0].isalpha():
        raise InputError(
            f"{apart.source}: if {labels[0]!r} is a header, a label is missing. If it is a label, "
            "add a header above it."
        )


def _paired(table: Table, apart: Table, shared: list[str]) -> Table:
    """The labels' rows in the order of the table's."""
    ids = {
        name: [pd.Index(own.text(name), name=name or None) for own in (table, apart)]
        for name in shared
    }
    unique = [name for name in shared if ids[name][1].is_unique]
    reordered = (
        name for name in shared if ids[name][0].sort_values().equals(ids[name][1].sort_values())
    )
    for name in sorted(unique or reordered, key=lambda name: not name)[:1]:
        own, others = ids[name]
        places = places_by_id(own, others, f"{table.source} and {apart.source}")
        if places is not None:
            table.remarks.append(f"its labels are paired with it by {name or 'the index'!r}")
            apart = apart.take(places)
        if name in table.columns and unique:
            table.index[name] = table.columns.pop(name)
    return apart


def join_labels(table: Table, apart: Table, target: str | None) -> str:
    """Give the table its labels, and the name of their column. Flags may name the others too."""
    if apart.empty_lines:
        raise InputError(f"{apart.source}, row {apart.empty_lines[0]}: the label is missing.")
    shared = _shared_columns(table, apart)
    own = [name for name in apart.columns if name not in shared] or list(apart.columns)
    if len(own) > 1 and target is None:
        raise InputError(f"{apart.source} has several columns. Name the labels with --target.")
    column = apart.find(target) if target else own[0]
    if not apart.has_types:
        _check_first_line(table, apart, column)
    apart = _paired(table, apart, [name for name in shared if name != column])
    if len(apart.lines) != len(table.lines):
        raise InputError(
            f"{table.source} has {len(table.lines):,} rows, but {apart.source} has "
            f"{len(apart.lines):,} labels."
        )
    table.dropped = apart.columns | table.dropped
    table.has_types = apart.has_types
    return table.add_labels(Path(apart.source).name, apart.columns[column])
