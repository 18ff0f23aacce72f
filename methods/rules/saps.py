"""Sorted adaptive prediction sets (Huang et al. 2024)."""

import numpy as np

import bench
from bench import Array

from ._cells import row_max
from ._conformal import conformal_options, of_truth, p_values, threshold
from ._ranking import best_few, count_each, ranks, sorted_down
from ._row_noise import uniform


def _scores(proba: Array, rank: Array, weight: float, seed: int) -> Array:
    """U·p(1) at rank 1, and p(1) + (r − 2 + U)·λ at rank r. `rank` has a column for each wanted."""
    top = row_max(proba)[:, None]
    noise = uniform(proba, seed)
    below_top = top + (rank - 2 + noise) * weight
    return np.asarray(np.where(rank == 1, noise * top, below_top))


def learn(proba: Array, y: Array, epsilon: float, weight: float, seed: int) -> float:
    own = of_truth(proba, y)[:, None]
    is_earlier = np.arange(proba.shape[1]) < y[:, None]
    rank = 1 + count_each((proba > own) | ((proba == own) & is_earlier))
    return threshold(_scores(proba, rank[:, None], weight, seed)[:, 0], epsilon)


def entry(proba: Array, y: Array, weight: float, seed: int) -> Array:
    scores = _scores(proba, ranks(proba) + 1, weight, seed)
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
    by_rank = _scores(proba, np.arange(1, proba.shape[1] + 1), weight, seed)
    return best_few(proba, sorted_down(proba), count_each(by_rank <= learned))
