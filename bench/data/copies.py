"""Rows that are copies of each other. Each function gives copies one number."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, equal_rows

_BY_CHANCE = 2  # times as many repeats as independent columns would give
_WRONG_ALIKE = 5  # sets of equal outputs


def _equal(X: Any) -> Array:
    if isinstance(X, np.ndarray):
        return equal_rows(X + 0)  # which turns −0.0 into 0.0
    if hasattr(X, "tocsr"):
        rows = X.tolil()
        X = pd.Series(map(repr, zip(rows.rows, rows.data, strict=True)))
    return np.asarray(pd.factorize(pd.util.hash_pandas_object(X, index=False))[0])


def _n_repeats(numbers: Array) -> int:
    return len(numbers) - 1 - int(numbers.max(initial=-1))


def _with_columns_shuffled(X: Any) -> Any:
    rng = np.random.default_rng(0)
    if isinstance(X, np.ndarray):
        return rng.permuted(X, axis=0)
    columns = (column.to_numpy() for _, column in X.items())
    return pd.DataFrame(dict(enumerate(map(rng.permutation, columns))))


def copies_among(X: Any) -> Array | None:
    """Of a table of features; or None, if it has no more equal rows than chance would give.

    A table with few values repeats rows honestly. Shuffling each column apart then leaves as many.
    """
    numbers = _equal(X)
    n_repeats = _n_repeats(numbers)
    has_columns = isinstance(X, np.ndarray | pd.DataFrame)
    by_chance = _n_repeats(_equal(_with_columns_shuffled(X))) if n_repeats and has_columns else 0
    return numbers if n_repeats > _BY_CHANCE * by_chance else None


def copies_among_outputs(proba: Array, y: Array, n_classes: int) -> Array | None:
    """A tree gives equal outputs to different cases, but those then differ in some labels.

    Copies share their label even where the model is wrong.
    """
    numbers = equal_rows(proba)
    _, first, counts = np.unique(numbers, return_index=True, return_counts=True)
    if (y != y[first][numbers]).any():
        return None
    repeated = first[counts > 1]
    by_member = proba[repeated].reshape(len(repeated), proba.shape[1] // n_classes, n_classes)
    is_wrong = by_member.mean(axis=1).argmax(axis=1) != y[repeated]
    return numbers if is_wrong.sum() >= _WRONG_ALIKE else None


def joined(copies: Array, groups: Array | None) -> Array:
    """Rows that are linked by either."""
    if groups is None:
        return copies
    from scipy.sparse import coo_array, csgraph

    size = 2 * len(copies)
    links = coo_array((np.ones(len(copies)), (copies, len(copies) + groups)), shape=(size, size))
    return np.asarray(csgraph.connected_components(links, directed=False)[1][copies])
