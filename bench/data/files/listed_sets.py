"""Sets that are each written in one cell: as a|b, as {a, b}, or as a mask such as [1, 0, 1]."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.messages import warn
from ...core.names import lacking, loose_key
from ...core.set_lists import MARKS, are_masks, as_masks
from .table import Table, holds_lists, label_name

EMPTY = "(none)"
_EMPTY = re.compile(rf"{re.escape(EMPTY)}|(?:character|integer|numeric|factor)\(0\)|NULL|∅")
_BRACKETS = re.compile(r"^(?:frozenset|set|array|tensor|c)?[({\[]+|(?:\], *dtype=.*)?[)}\]]+$")


def _members(cell: str, keys: set[str]) -> list[str]:
    """`keys` are the loose keys of the classes."""
    if loose_key(cell) in keys:
        return [cell]
    if _EMPTY.fullmatch(cell):
        return []
    if "|" in cell and keys.issuperset(map(loose_key, cell.split("|"))):
        return cell.split("|")
    cell = re.sub(r"\bnp\.(True|False)_", r"\1", cell)
    cell = re.sub(r"\bnp\.\w+\(('[^']*'|[^()]*)\)", r"\1", cell)
    inner = _BRACKETS.sub("", cell)
    if loose_key(inner) in keys:
        return [inner]
    if re.match("['\"]", inner):
        return [single or double for single, double in re.findall(r"""'(.*?)'|"(.*?)\"""", inner)]
    mark = re.search(r"\|", inner) or re.search("[;,]", inner)
    return [part.strip("'\" ") for part in inner.split(mark[0] if mark else None) if part.strip()]


def _distinct_cells(
    table: Table, column: str, classes: Sequence[str], n_rows: int | None = None
) -> tuple[Array, list[list[str]]]:
    """Which distinct cell each row has, and the members of each."""
    cells = table.columns[column][:n_rows]
    if holds_lists(cells):
        if cells.isna().any():
            raise table.fault(int(cells.isna().argmax()), column, "the set is missing.")
        codes, distinct = pd.factorize(cells.map(lambda members: tuple(map(str, members))))
        return codes, [list(members) for members in distinct]
    codes, distinct = pd.factorize(table.text(column, n_rows))
    are_bits = all(re.fullmatch(f"[01]{{{len(distinct[0])}}}", cell) for cell in distinct)
    if are_bits and len(distinct[0]) > 1 and not set(classes) >= set(distinct):
        return codes, [list(cell) for cell in distinct]
    keys = set(map(loose_key, classes))
    return codes, [_members(cell, keys) for cell in distinct]


def column_of_sets(table: Table, classes: Sequence[str]) -> str | None:
    """The one that holds whole sets: the one list, or the one with several classes in a cell."""
    names = [name for name, column in table.columns.items() if holds_lists(column)]
    if len(names := names or list(table.columns)) == 1:
        return names[0]
    sizes = {}
    for name in (
        name for name in names if not pd.api.types.is_numeric_dtype(table.columns[name].dtype)
    ):
        _, rows = _distinct_cells(table, name, classes, n_rows=2000)
        members = set(chain.from_iterable(rows))
        if len(lacking(members, classes)) < len(members) / 2:
            sizes[name] = max(map(len, rows))
    several = [name for name, size in sizes.items() if size > 1]
    if len(several) > 1:
        raise InputError(
            f"{table.source} has sets in {listed(several)}. Pick one with --classes COLUMN."
        )
    return next(iter(several or (name for name in sizes if re.search("(?i)sets?$", name))), None)


def read_listed(
    table: Table, column: str, seen: Sequence[str], given: Sequence[str]
) -> tuple[Array, list[str]]:
    """The sets and their classes. A mask's places are the classes `given`, or else 0, 1, 2, ..."""
    table.check_header()
    source = f"{table.source}, {column!r}"
    names = [label_name(name) for name in given] or sorted(seen)
    codes, rows = _distinct_cells(table, column, names)

    is_unordered = re.search("[{|]", str(table.columns[column].iloc[0]))
    may_be_masks = not is_unordered or any(len(set(row)) < len(row) for row in rows)
    if may_be_masks and are_masks(rows, names, source):
        masks = np.array([[MARKS[loose_key(mark)] for mark in row] for row in rows])
        table.remarks.append(f"the cells of {column!r} are masks")
        classes = names if given else [str(place) for place in range(masks.shape[1])]
        if len(classes) != masks.shape[1]:
            raise InputError(
                f"{source}: {len(classes)} classes are named for masks of {masks.shape[1]}."
            )
        return masks[codes], classes

    members = set(chain.from_iterable(rows))
    strangers = sorted(set(map(label_name, lacking(members, names))))
    if strangers and not (given or "..." in strangers or len(strangers) == len(members)):
        warn(
            f"{table.source}: the sets hold classes that are no row's label: "
            f"{listed(strangers)}. Check their spelling."
        )
        names = sorted([*names, *strangers])
    return as_masks(rows, names, source)[codes], names
