"""Sorted adaptive prediction sets (Huang et al. 2024)."""

import numpy as np

import bench
from bench import Array

from ._cells import count_each, in_blocks, quick_order, row_max
from ._conformal import conformal_options, of_truth, p_values, threshold_between
from ._ranking import best_few, ranks, sorted_down
from ._row_noise import uniform


def _scores(top: Array, rank: Array, noise: Array | float, weight: float) -> Array:
    """U·p(1) at rank 1, and p(1) + (r − 2 + U)·λ at rank r."""
    scores = rank - 2.0 + noise
    scores *= weight
    scores += top
    np.copyto(scores, noise * top, where=rank == 1)
    return scores


def _true_ranks(proba: Array, y: Array) -> Array:
    own = of_truth(proba, y)[:, None]
    proba = np.asarray(proba, order=quick_order(proba))
    is_ahead = proba > own
    is_tied = proba == own
    if np.count_nonzero(is_tied) > len(y):
        is_ahead |= is_tied & (np.arange(proba.shape[1]) < y[:, None])
    return 1 + count_each(is_ahead)


def learn(proba: Array, y: Array, epsilon: float, weight: float, seed: int) -> float:
    top = in_blocks(row_max, proba)
    rank = in_blocks(_true_ranks, proba, y)

    def exact(rows: Array) -> Array:
        return _scores(top[rows], rank[rows], uniform(proba[rows], seed)[:, 0], weight)

    low, high = (_scores(top, rank, noise, weight) for noise in (0, 1))
    return threshold_between(low, high, exact, epsilon)


def entry(proba: Array, y: Array, weight: float, seed: int) -> Array:
    def scores_of(block: Array) -> Array:
        return _scores(row_max(block)[:, None], ranks(block) + 1, uniform(block, seed), weight)

    scores = in_blocks(scores_of, proba)
    return p_values(scores, of_truth(scores, y))


@bench.rule(learn=learn, entry=entry, **conformal_options(weight="(0, inf)"))
def saps(
    proba: Array,
    learned: float,
    seed: int,
    *,
    epsilon: float = 0.05,
    weight: float = 0.2,
) -> Array:
    """Conformal sets from the top probability and the ranks; `weight` is λ (Huang et al. 2024)."""
    most = int(min(proba.shape[1], 3 + learned / weight))  # no later rank scores so low
    ranked = sorted_down(proba, most)
    rank = np.arange(1, most + 1)[:, None]
    by_rank = _scores(ranked[:, 0], rank, uniform(proba, seed)[:, 0], weight)  # (ranks, n)
    return best_few(proba, ranked, count_each(learned >= by_rank.T))
