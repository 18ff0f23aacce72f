"""The non-deterministic classifier (del Coz, Díez and Bahamonde 2009).

Equations are those of Imoussaten (2023). p(1) ≥ p(2) ≥ ... are a row's sorted probabilities, and
S_k is the sum of the first k.
"""

import numpy as np

import bench
from bench import Array

from ._cells import NARROW, above, in_blocks, row_max, unsettled
from ._ranking import by_class, descending, only

_TIE = 1 + 1e-14  # at a breakpoint, the smaller set wins
_NO_GAP = 1e-11  # a β² below this comes from a tie that rounding has split


def ranked_excess(ranked: Array) -> Array:
    """`excess` for rows that are sorted from largest to smallest, (n, K)."""
    # Summed from the gaps between neighbours, so that tied values get equal results.
    gaps = ranked[:, :-1] - ranked[:, 1:]
    n_before = np.arange(1, ranked.shape[1])
    result = np.zeros(ranked.shape)
    result[:, 1:] = np.cumsum(n_before * gaps, axis=1)
    return result


def _excess_by_pairs(values: Array) -> Array:
    """Of each pair of columns, the smaller value falls short by their gap."""
    columns = np.ascontiguousarray(values.T)
    result = np.zeros(columns.shape)
    for place, column in enumerate(columns[:-1]):
        later = slice(place + 1, None)
        gaps = columns[later] - column
        shortfall = np.maximum(gaps, 0)
        result[place] += shortfall.sum(axis=0)
        shortfall -= gaps  # now that of the later columns
        result[later] += shortfall
    return result.T


def excess(values: Array) -> Array:
    """By how much, in all, the larger values of its row exceed each value, (n, K)."""
    if values.shape[1] <= NARROW:  # comparing all pairs is then quicker than sorting
        return _excess_by_pairs(values)
    order = np.argsort(-values, axis=1)  # ties may fall in any order
    ranked = np.take_along_axis(values, order, axis=1)
    return by_class(order, ranked_excess(ranked))


def _enters_above(p: Array, shortfall: Array) -> Array:
    """The β above which a class of probability p joins the k more likely classes.

    β² = (S_k − k·p) / p, where `shortfall` is S_k − k·p. Eq. 10 is k = 1, and Eq. 13 is k = 2.
    """
    with np.errstate(divide="ignore", over="ignore"):
        beta_squared = shortfall / np.abs(p)  # a probability can be −0.0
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
        by_rank = _enters_above(ranked, ranked_excess(ranked))
        return by_rank[:, 1:]
    if against == "top":
        return beats_top_class(ranked)
    raise bench.InputError(
        f"against must be 'previous' (Eq. 10 and 13) or 'top' (Eq. 11), not {against!r}."
    )


def _entry_of_block(proba: Array) -> Array:
    beta = _enters_above(proba, excess(proba))
    rows = np.arange(len(proba))
    top_class = proba.argmax(axis=1)
    beta[rows, top_class] = -np.inf
    return beta


def entry(proba: Array) -> Array:
    """The β above which each class is in its row's set, (n, K). The top class always is."""
    return in_blocks(_entry_of_block, proba)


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
    n_classes = proba.shape[1]
    beta_squared = beta * beta
    if beta_squared < _NO_GAP / 100:  # at β = 0 even a tie gives one class
        return only(proba.argmax(axis=1), n_classes)

    top = row_max(proba)
    tau = _TIE * top / (beta_squared + 1)  # of the top class alone
    sets = above(proba, tau)
    members = np.flatnonzero(sets)
    while len(members):
        rows = members // n_classes
        p = proba.take(members)
        total = np.bincount(rows, p)  # P(A)
        size = np.bincount(rows)  # |A|
        tau = total / (beta_squared + size) * _TIE
        out = p <= tau[rows]
        out &= p < top[rows]  # rounding must not drop classes tied for the top
        sets.put(members[out], False)
        members = unsettled(members, rows, out)  # a set that lost no class is final
    return sets
