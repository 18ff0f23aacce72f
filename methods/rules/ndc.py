"""The non-deterministic classifier (del Coz, Díez and Bahamonde 2009). Equations are those of Imoussaten (2023)."""

import numpy as np

import bench
from bench import Array

from ._ranking import by_class, descending

_TIE = 1 + 1e-14  # at a breakpoint, the smaller set wins
_NO_GAP = 1e-11  # a β² below this comes from a tie that rounding has split


def _growth_points(ranked: Array) -> Array:
    """The β above which the set grows from k to k + 1 classes: β² = S_k / p(k+1) − k. Eq. 10 and 13; (n, K − 1)."""
    # S_k − k·p(k+1), summed from the gaps between neighbours, so that tied classes get equal values.
    excess = np.cumsum(-np.diff(ranked, axis=1) * np.arange(1, ranked.shape[1]), axis=1)
    with np.errstate(divide="ignore", over="ignore"):
        squared = excess / ranked[:, 1:]
    return np.sqrt(np.where(squared < _NO_GAP, 0, squared))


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
    order, ranked = descending(proba)
    return by_class(order, np.column_stack([np.full(len(proba), -np.inf), _growth_points(ranked)]))


@bench.rule(tune={"beta": (0.0, 3.0)}, limits={"beta": "[0, inf)"}, entry=entry, breakpoints=breakpoints, rowwise=True)
def ndc(proba: Array, *, beta: float = 1.0) -> Array:
    """The set of highest expected F_β, (1 + β²)·P(A) / (β² + |A|) (del Coz et al. 2009).

    Eq. 2-4, with no sort. The best set is {c: p_c > τ}, where τ = P(A) / (β² + |A|) for that same set A. No other set
    has a higher τ, so dropping the classes below the current τ never loses one of the best set's.
    """
    n_rows, n_classes = proba.shape
    weight = beta * beta
    flat = proba.ravel()
    top = proba.argmax(axis=1) + np.arange(n_rows) * n_classes
    cells = np.flatnonzero(proba > (flat[top] / (1 + weight))[:, None])
    rows, p = cells // n_classes, flat[cells]
    while True:
        tau = np.bincount(rows, p)[rows] / (weight + np.bincount(rows)[rows])
        kept = p > tau * _TIE
        if kept.all():
            break
        cells, rows, p = cells[kept], rows[kept], p[kept]
    sets = np.zeros(proba.size, dtype=bool)
    sets[cells] = sets[top] = True
    return sets.reshape(proba.shape)
