"""Classes in order of preference. A tie goes to the smaller set, then to the lower class index."""

import numpy as np

from bench import Array, Ranked

TIE = 1e-12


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


def ranks(values: Array) -> Array:
    """Each class's place in its row, from 0, (n, K)."""
    return Ranked(values).places(split_ties=True)


def first_best(values: Array) -> Array:
    """The first column of each row that is the largest, up to rounding, (n,)."""
    largest = values.max(axis=1, keepdims=True)
    is_best = values >= largest - TIE
    return np.asarray(is_best.argmax(axis=1))


def only(classes: Array, n_classes: int) -> Array:
    """The sets that hold just these classes, one for each row, bool (n, K)."""
    return np.asarray(classes[:, None] == np.arange(n_classes))
