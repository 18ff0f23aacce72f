"""Rows and their labels, paired by an identifier that both have."""

from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError, listed


def _has_index(values: Any) -> bool:
    return hasattr(type(values), "iloc")


def _counts_rows(index: Any) -> bool:
    count = np.arange(len(index) + 1).astype(str)
    return any(np.array_equal(index.astype(str), rows) for rows in (count[:-1], count[1:]))


def places_by_id(ids: Any, others: Any, source: str) -> Array | None:
    """Where one pandas index has each of `ids`; or None, if the rows go by place.

    An index with no name may be left over from an earlier table. It counts only if both hold the
    same values.
    """
    if ids.equals(others):
        return None
    is_named = any(ids.names) and ids.names == others.names
    absent = ids[~ids.isin(others)] if ids.nlevels == others.nlevels else ids
    if not is_named and (len(absent) or len(ids) != len(others)):
        return None
    what = f"column or index {listed(map(repr, ids.names))}" if is_named else "index"
    if len(absent):
        cause = f"the labels' {what} lacks {listed(absent, 4)}"
    elif not others.is_unique:
        cause = f"the {what} is in two orders, and its values repeat"
    elif not is_named and (_counts_rows(ids) or _counts_rows(others)):
        cause = "one index counts the rows, and the other has the same numbers in another order"
    else:
        return np.asarray(others.get_indexer(ids))
    raise InputError(
        f"{source}: the rows cannot be paired, as {cause}. Give both the same identifiers under "
        "one name. To pair them by place, leave those out, as .to_numpy() does."
    )


def paired(values: Any, rows: Any, *later: Any) -> Any:
    """`values` in the order of `rows`, if both are pandas objects with the same index.

    Values that are not as many as `rows` are of the `later` rows too. They go by place if those
    share identifiers, as tables that each count their own rows do.
    """
    if not (_has_index(values) and _has_index(rows)):
        return values
    ids = rows.index
    if later and len(values) != len(rows):
        if not all(map(_has_index, later)):
            return values
        ids = ids.append([table.index for table in later])
        if not ids.is_unique:
            return values
    places = places_by_id(ids, values.index, "Two pandas objects")
    return values if places is None else values.iloc[places]
