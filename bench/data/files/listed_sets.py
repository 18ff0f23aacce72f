"""Sets that are each written in one cell: as a|b, as {a, b}, or as a mask such as [1, 0, 1]."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.labels import class_key
from ...core.messages import warn
from .table import Table, holds_lists, label_name

TRUTH = {"1": 1, "0": 0, "true": 1, "false": 0, "yes": 1, "no": 0}
_MASK_CELLS = ("0", "1", "true", "false")
_BRACKETS = re.compile(r"^(?:frozenset|set|array|tensor|c)?[({\[]+|(?:\], *dtype=.*)?[)}\]]+$")


def _members(cell: str, known: dict[str, str]) -> list[str]:
    """`known` has each class under its key, and under that in lower case."""
    if class_key(cell) in known:
        return [cell]
    cell = re.sub(r"\bnp\.(True|False)_", r"\1", cell)
    cell = re.sub(r"\bnp\.\w+\(('[^']*'|[^()]*)\)", r"\1", cell)
    inner = _BRACKETS.sub("", cell)
    if class_key(inner).casefold() in known or class_key(inner) in known:
        return [inner]
    if re.match("['\"]", inner):
        return [single or double for single, double in re.findall(r"""'(.*?)'|"(.*?)\"""", inner)]
    parts = re.split("[|;,]", inner) if re.search("[|;,]", inner) else inner.split()
    return [part.strip("'\" ") for part in parts if part.strip()]


def _distinct_cells(
    table: Table, column: str, known: dict[str, str]
) -> tuple[Array, list[list[str]]]:
    """The members of each distinct cell, and which of those each row has."""
    cells = table.columns[column]
    if holds_lists(cells):
        if cells.isna().any():
            raise table.fault(int(cells.isna().argmax()), column, "the set is missing.")
        codes, distinct = pd.factorize(cells.map(lambda members: tuple(map(str, members))))
        return codes, [list(members) for members in distinct]
    codes, distinct = pd.factorize(table.text(column))
    are_bits = all(re.fullmatch(f"[01]{{{len(distinct[0])}}}", cell) for cell in distinct)
    if are_bits and len(distinct[0]) > 1 and not known.keys() >= set(distinct):
        return codes, [list(cell) for cell in distinct]
    return codes, [_members(cell, known) for cell in distinct]


def _as_masks(
    table: Table, column: str, rows: list[list[str]], classes: Sequence[str]
) -> Array | None:
    """Bool (rows, K), if they are masks. Only a mask repeats a value."""
    keys = [[class_key(member).casefold() for member in row] for row in rows]
    if not all(key in _MASK_CELLS for row in keys for key in row):
        return None
    repeats = any(len(set(row)) < len(row) for row in keys)
    lengths = {len(row) for row in keys}
    are_labels = {class_key(name).casefold() for name in classes} >= {k for r in keys for k in r}
    if len(lengths) > 1 and repeats:
        raise InputError(f"{table.source}: the masks in {column!r} are not all of one length.")
    if len(lengths) > 1 or max(lengths) < 2:
        return None
    if not repeats and are_labels:
        if re.search("[{|]", str(table.columns[column].iloc[0])):
            return None
        raise InputError(
            f"{table.source}: the cells of {column!r} could be masks or lists of classes. "
            "Give a 0/1 column for each class."
        )
    return np.array([[TRUTH[key] for key in row] for row in keys], dtype=bool)


def read_listed(
    table: Table, column: str, seen: Sequence[str], given: Sequence[str]
) -> tuple[Array, list[str]]:
    """The sets and their classes. A mask's places are the classes `given`, or else 0, 1, 2, ..."""
    table.check_header()
    names = [label_name(name) for name in given] or sorted(seen)
    known = {class_key(name).casefold(): name for name in names}
    known |= {class_key(name): name for name in names}
    codes, rows = _distinct_cells(table, column, known)

    masks = _as_masks(table, column, rows, names)
    if masks is not None:
        table.remarks.append(f"the cells of {column!r} are masks")
        classes = names if given else [str(place) for place in range(masks.shape[1])]
        if len(classes) != masks.shape[1]:
            raise InputError(
                f"{table.source}: {len(classes)} classes are named for masks of {masks.shape[1]}."
            )
        return masks[codes], classes

    def as_class(member: str) -> str:
        key = class_key(member)
        return known.get(key) or known.get(key.casefold(), key)

    sets = [{as_class(member) for member in row} for row in rows]
    named = set().union(*sets)
    strangers = sorted(named - set(names))
    if strangers and (given or "..." in strangers or len(strangers) == len(named)):
        raise InputError(
            f"{table.source}: the sets in {column!r} hold {listed(strangers, 6)}, but the classes "
            f"are {listed(names, 6)}. Write each set in full, as a|b."
        )
    if strangers:
        warn(
            f"{table.source}: the sets hold classes that are no row's label: "
            f"{listed(strangers)}. Check their spelling."
        )
    classes = names if given else sorted([*names, *strangers])
    place_of = {name: place for place, name in enumerate(classes)}
    matrix = np.zeros((len(sets), len(classes)), dtype=bool)
    for row, members in enumerate(sets):
        matrix[row, [place_of[name] for name in members]] = True
    return matrix[codes], classes
