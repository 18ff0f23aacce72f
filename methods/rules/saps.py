"""Sorted adaptive prediction sets (Huang et al. 2024)."""

import numpy as np

import bench
from bench import Array

from ._conformal import conformal_options, of_truth, p_values, threshold
from ._ranking import ranks
from ._row_noise import uniform


def _scores(proba: Array, weight: float, seed: int) -> Array:
    """U·p(1) at rank 1, and p(1) + (r − 2 + U)·λ at rank r. (n, K)."""
    top = proba.max(axis=1, keepdims=True)
    rank = ranks(proba) + 1
    noise = uniform(proba, seed)
    at_top = noise * top
    below_top = top + (rank - 2 + noise) * weight
    return np.asarray(np.where(rank == 1, at_top, below_top))


def learn(proba: Array, y: Array, epsilon: float, weight: float, seed: int) -> float:
    scores = _scores(proba, weight, seed)
    return threshold(of_truth(scores, y), epsilon)


def entry(proba: Array, y: Array, weight: float, seed: int) -> Array:
    scores = _scores(proba, weight, seed)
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
    return _scores(proba, weight, seed) <= learned
