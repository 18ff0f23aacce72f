"""Sets that list their classes, as `predict_labels` gives them."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError, listed
from .labels import are_among, as_labels
from .names import lacking, loose_key, match
from .values import admitted, is_frame

MARKS = {"0": False, "1": True, "false": False, "true": True}
_LISTS = (list, tuple, set, frozenset, np.ndarray)


def are_masks(rows: Sequence[Collection[Any]], classes: Sequence[Any], source: str) -> bool:
    """Whether each row has a mark for each class. Only a mask repeats a value."""
    members = {str(member) for member in chain.from_iterable(rows)}
    lengths = set(map(len, rows))
    if not all(loose_key(member) in MARKS for member in members) or max(lengths) < 2:
        return False
    repeats = any(len(set(row)) < len(row) for row in rows)
    if len(lengths) > 1 and repeats:
        raise InputError(f"{source}: the masks are not all of one length.")
    if len(lengths) > 1:
        return False
    if repeats or lacking(members, classes):
        return True
    if len(classes) > max(lengths):
        return False
    raise InputError(
        f"{source}: the rows could be masks or lists of classes. "
        "Give a table or an array, with a 0/1 column for each class."
    )


def as_masks(rows: Sequence[Collection[Any]], classes: Sequence[Any], source: str) -> Array:
    """Bool (n, K), from lists of classes."""
    members = list(dict.fromkeys(chain.from_iterable(rows)))
    if strangers := lacking(members, classes):
        raise InputError(
            f"{source}: the sets hold {listed(strangers, 6)}, but the classes are "
            f"{listed(classes, 6)}. Write each set in full."
        )
    column_of = dict(zip(members, match(members, classes), strict=True))
    sets = np.zeros((len(rows), len(classes)), dtype=bool)
    row_of = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    sets[row_of, [column_of[member] for member in chain.from_iterable(rows)]] = True
    if sets.sum() < len(row_of):
        raise InputError(f"{source}: a set names a class twice.")
    return sets


def _classes_in(names: Sequence[Any]) -> list[Any]:
    """Whole numbers are column numbers, as they are beside masks."""
    keys = list(map(loose_key, names))
    if all(key.isdecimal() and len(key) < 5 for key in keys):
        return list(range(max([1, *map(int, keys)]) + 1))
    return sorted(names, key=str) + ["(any other)"] * (len(names) < 2)


def from_lists(
    sets: Any, y: Any, classes: Sequence[Any] | None, unknown: Sequence[Any]
) -> tuple[Any, Sequence[Any] | None]:
    """Masks and their classes, if `sets` are lists of classes. Anything else is left as it is."""
    sets = admitted(sets)
    is_flat = isinstance(sets, list | tuple) or getattr(sets, "ndim", None) == 1
    if is_frame(sets) or not (is_flat and len(sets) and all(isinstance(s, _LISTS) for s in sets)):
        return sets, classes
    rows = [row.tolist() if isinstance(row, np.ndarray) else row for row in sets]
    members = list(chain.from_iterable(rows))
    if any(isinstance(m, _LISTS) or (isinstance(m, float) and m % 1) for m in members):
        return sets, classes
    labels = as_labels(y, classes)
    seen = list(dict.fromkeys(labels[~are_among(labels, unknown)].tolist()))
    is_ordered = not isinstance(rows[0], set | frozenset)
    if is_ordered and are_masks(rows, classes or _classes_in(seen), "The sets"):
        return rows, classes
    strangers = lacking(dict.fromkeys(members), seen)
    if classes is None and not all(map(str.isdecimal, strangers)):
        classes = seen if len(strangers) == len(set(members)) else None
    classes = classes or _classes_in([*seen, *strangers])
    return as_masks(rows, classes, "The sets"), classes
