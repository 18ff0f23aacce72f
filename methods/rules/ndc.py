"""The non-deterministic classifier (del Coz, Díez and Bahamonde 2009). Equations are those of Imoussaten (2023)."""

from functools import reduce

import numpy as np

import bench
from bench import Array

from ._ranking import by_class, descending, only

_TIE = 1 + 1e-14  # at a breakpoint, the smaller set wins
_NO_GAP = 1e-11  # a β² below this comes from a tie that rounding has split
_NARROW = 24  # NumPy is slow along rows this short, so they are worked a column at a time


def _beta(excess: Array, p: Array) -> Array:
    """The β above which a class of probability p enters: β² = (S_k − k·p) / p, over the k classes before it."""
    with np.errstate(divide="ignore", over="ignore"):
        squared = excess / np.abs(p)  # a probability can be −0.0
    return np.asarray(np.sqrt(squared * (squared >= _NO_GAP)))


def _growth_points(ranked: Array) -> Array:
    """The β above which the set grows from k to k + 1 classes. Eq. 10 and 13; (n, K − 1)."""
    # Summed from the gaps between neighbours, so that tied classes get equal values.
    gaps = ranked[:, :-1] - ranked[:, 1:]
    return _beta(np.cumsum(gaps * np.arange(1, ranked.shape[1]), axis=1), ranked[:, 1:])


def beats_top_class(ranked: Array) -> Array:
    """The β above which the top k = 2..K classes beat the top class alone. Eq. 11; (n, K − 1)."""
    shortfall = np.cumsum(ranked[:, :1] - ranked[:, 1:], axis=1)
    with np.errstate(divide="ignore", over="ignore"):
        return np.asarray(np.sqrt(shortfall / np.cumsum(ranked[:, 1:], axis=1)))


def breakpoints(proba: Array, against: str = "previous") -> Array:
    if against not in ("previous", "top"):
        raise bench.InputError(f"against must be 'previous' (Eq. 10 and 13) or 'top' (Eq. 11), not {against!r}.")
    ranked = descending(proba)[1]
    return beats_top_class(ranked) if against == "top" else _growth_points(ranked)


def entry(proba: Array) -> Array:
    if proba.shape[1] > _NARROW:
        order, ranked = descending(proba)
        return by_class(order, np.column_stack([np.full(len(proba), -np.inf), _growth_points(ranked)]))
    # With few classes, S_k − k·p is quicker to sum directly, as Σ max(p_j − p, 0), than by sorting each row.
    columns = np.ascontiguousarray(proba.T)
    excess = np.zeros(columns.shape)
    for c, p in enumerate(columns[:-1]):  # of each pair of classes, the less likely falls short by their gap
        gap = columns[c + 1 :] - p
        shortfall = gap.clip(min=0)
        excess[c] += shortfall.sum(axis=0)
        excess[c + 1 :] += np.subtract(shortfall, gap, out=gap)
    values = _beta(excess, columns)
    values[proba.argmax(axis=1), np.arange(len(proba))] = -np.inf
    return values.T


@bench.rule(tune={"beta": (0.0, 3.0)}, limits={"beta": "[0, inf)"}, entry=entry, breakpoints=breakpoints, rowwise=True)
def ndc(proba: Array, *, beta: float = 1.0) -> Array:
    """The set of highest expected F_β, (1 + β²)·P(A) / (β² + |A|) (del Coz et al. 2009).

    Eq. 2-4, with no sort. The best set is {c: p_c > τ}, where τ = P(A) / (β² + |A|) for that same set A. No other set
    has a higher τ, so dropping the classes below the current τ never loses one of the best set's.
    """
    weight, n_classes = beta * beta, proba.shape[1]
    if weight < _NO_GAP / 100:
        return only(proba.argmax(axis=1), n_classes)
    # τ of the top class alone leaves few candidates. The rest of the work is on those, in rows that still change.
    if n_classes <= _NARROW:
        top = reduce(np.maximum, proba.T)
        sets = (proba.ravel() > (top * _TIE / (1 + weight)).repeat(n_classes)).reshape(proba.shape)
    else:
        top = proba.max(axis=1)
        with np.errstate():  # which restores the buffer's size
            np.setbufsize(16)  # with a larger buffer, NumPy would first copy each threshold K times
            sets = np.greater(proba, (top * _TIE / (1 + weight))[:, None], order="C")
    cells = np.flatnonzero(sets)
    while len(cells):
        rows, p = cells // n_classes, proba.take(cells)
        tau = np.bincount(rows, p) / (weight + np.bincount(rows))
        dropped = np.flatnonzero(p <= (tau * _TIE)[rows])
        dropped = dropped[p[dropped] < top[rows[dropped]]]  # rounding must not drop classes tied for the top
        sets.put(cells[dropped], False)
        changed = np.zeros(len(proba), dtype=bool)
        changed[rows[dropped]] = True
        cells = cells[changed[rows] & sets.take(cells)]
    return np.asarray(sets)
