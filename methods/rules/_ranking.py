"""Classes in order of preference. A tie goes to the smaller set, then to the lower class index."""

import numpy as np

from bench import Array

from ._cells import NARROW, count_each
from ._sorting_network import WIDEST, sorted_by_network

TIE = 1e-12
_MANY_ROWS = 1000


def descending(values: Array) -> tuple[Array, Array]:
    """Each row's classes from best to worst, and their values in that order. Both (n, K)."""
    order = np.argsort(-values, axis=1, kind="stable")
    ranked = np.take_along_axis(values, order, axis=1)
    return order, ranked


def by_class(order: Array, ranked: Array) -> Array:
    """Values given in rank order, put back under their classes, (n, K)."""
    result = np.empty(order.shape, dtype=ranked.dtype)
    np.put_along_axis(result, order, ranked, axis=1)
    return result


def leading(order: Array, sizes: Array) -> Array:
    """The sets that hold the first `sizes` (n,) classes of each row's order, bool (n, K)."""
    places = np.arange(order.shape[1])
    return by_class(order, places < sizes[:, None])


def sorted_down(values: Array, most: int | None = None) -> Array:
    """Each row's `most` best values, in order. This is far quicker than finding their classes."""
    if values.shape[1] <= WIDEST and len(values) >= _MANY_ROWS:
        return sorted_by_network(values)[:, :most]
    if most and 4 * most < values.shape[1]:
        values = np.partition(values, -most, axis=1)[:, -most:]
    ranked = np.sort(values, axis=1)[:, ::-1][:, :most]
    return np.asfortranarray(ranked) if ranked.shape[1] <= NARROW else ranked


def down_to(values: Array, ranked: Array, sizes: Array) -> Array:
    """The sets of each row's `sizes` (n,) best classes, with any that tie with the last of them."""
    last = ranked[np.arange(len(sizes)), sizes - 1]
    last[sizes == 0] = np.inf
    return np.asarray(values >= last[:, None])


def best_few(values: Array, ranked: Array, sizes: Array) -> Array:
    """The same, but of just those sizes."""
    sets = down_to(values, ranked, sizes)
    if np.count_nonzero(sets) > sizes.sum():  # some row's last class is tied
        tied = count_each(sets) > sizes
        order, _ = descending(values[tied])
        sets[tied] = leading(order, sizes[tied])
    return sets


def ranks(values: Array) -> Array:
    """Each class's place in its row, from 0, (n, K)."""
    order, _ = descending(values)
    places = np.arange(values.shape[1])
    return by_class(order, places[None])


def first_best(values: Array) -> Array:
    """The first column of each row that is the largest, up to rounding, (n,)."""
    largest = values.max(axis=1, keepdims=True)
    is_best = values >= largest - TIE
    return np.asarray(is_best.argmax(axis=1))


def only(classes: Array, n_classes: int) -> Array:
    """The sets that hold just these classes, one for each row, bool (n, K)."""
    return np.asarray(classes[:, None] == np.arange(n_classes))
