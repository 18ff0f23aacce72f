"""The non-deterministic classifier (del Coz, Díez and Bahamonde 2009).

Equations are those of Imoussaten (2023). p(1) ≥ p(2) ≥ ... are a row's sorted probabilities, and
S_k is the sum of the first k.
"""

import numpy as np

import bench
from bench import Array

from ._cells import cells_of, row_max
from ._ranking import by_class, descending, only

_TIE = 1 + 1e-14  # at a breakpoint, the smaller set wins
_NO_GAP = 1e-11  # a β² below this comes from a tie that rounding has split


def _growth_points(ranked: Array) -> Array:
    """The β above which the set grows from k to k + 1 classes, (n, K − 1).

    β² = (S_k − k·p(k+1)) / p(k+1), which is Eq. 10 for k = 1 and Eq. 13 for k = 2.
    """
    k = np.arange(1, ranked.shape[1])
    p_next = ranked[:, 1:]
    # Summed from the gaps between neighbours, so that tied classes get equal values.
    gaps = ranked[:, :-1] - p_next
    excess = np.cumsum(k * gaps, axis=1)  # S_k − k·p(k+1)
    with np.errstate(divide="ignore", over="ignore"):
        beta_squared = excess / np.abs(p_next)  # a probability can be −0.0
    beta_squared[beta_squared < _NO_GAP] = 0
    return np.asarray(np.sqrt(beta_squared))


def beats_top_class(ranked: Array) -> Array:
    """The β above which the top k = 2..K classes beat the top class alone, (n, K − 1).

    Eq. 11: β² = (k·p(1) − S_k) / (S_k − p(1)).
    """
    top = ranked[:, :1]
    others = ranked[:, 1:]
    shortfall = np.cumsum(top - others, axis=1)  # k·p(1) − S_k
    added = np.cumsum(others, axis=1)  # S_k − p(1)
    with np.errstate(divide="ignore", over="ignore"):
        return np.asarray(np.sqrt(shortfall / added))


def breakpoints(proba: Array, against: str = "previous") -> Array:
    """The β above which 2..K classes beat one class fewer, or the top class. (n, K − 1)."""
    _, ranked = descending(proba)
    if against == "previous":
        return _growth_points(ranked)
    if against == "top":
        return beats_top_class(ranked)
    raise bench.InputError(
        f"against must be 'previous' (Eq. 10 and 13) or 'top' (Eq. 11), not {against!r}."
    )


def entry(proba: Array) -> Array:
    """The β above which each class is in its row's set, (n, K). The top class always is."""
    order, ranked = descending(proba)
    always = np.full(len(proba), -np.inf)
    by_rank = np.column_stack([always, _growth_points(ranked)])
    return by_class(order, by_rank)


@bench.rule(
    tune={"beta": (0.0, 3.0)},
    limits={"beta": "[0, inf)"},
    entry=entry,
    breakpoints=breakpoints,
    rowwise=True,
)
def ndc(proba: Array, *, beta: float = 1.0) -> Array:
    """The set of highest expected F_β, (1 + β²)·P(A) / (β² + |A|) (del Coz et al. 2009).

    By Eq. 2 and 3, a set's expected F_β is (1 + β²)·τ, with τ = P(A) / (β² + |A|). Eq. 4 asks for
    the set of highest τ. A class raises τ exactly when its probability exceeds τ, so that set is
    {c: p_c > τ} for its own τ. No other set has a higher τ, so dropping the classes at or below
    the current τ never loses one of the best set's, and no sort is needed.
    """
    beta_squared = beta * beta
    if beta_squared < _NO_GAP / 100:  # at β = 0 even a tie gives one class
        return only(proba.argmax(axis=1), proba.shape[1])

    top = row_max(proba)
    tau = _TIE * top / (beta_squared + 1)  # of the top class alone
    sets: Array = proba > tau[:, None]
    rows, classes, p = cells_of(sets, proba)
    while True:
        total = np.bincount(rows, p)  # P(A)
        size = np.bincount(rows)  # |A|
        tau = total / (beta_squared + size) * _TIE
        out = p <= tau[rows]
        out &= p < top[rows]  # rounding must not drop classes tied for the top
        if not out.any():
            return sets
        sets[rows[out], classes[out]] = False
        rows, classes, p = rows[~out], classes[~out], p[~out]
