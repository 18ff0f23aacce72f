"""The Bayes-optimal set for a utility-discounted accuracy."""

import numpy as np

import bench
from bench import Array

from ._ranking import descending, first_best, leading


def _set_utilities(metric: str, n_classes: int) -> Array:
    """What a right set of 1..K classes earns under a uNN metric."""
    z = 1 / np.arange(1, n_classes + 1)
    return np.asarray(z + (int(metric[1:]) / 25 - 2) * z * (1 - z))


@bench.rule(limits={"metric": "uNN"}, rowwise=True)
def utility(proba: Array, *, metric: str = "u65") -> Array:
    """The set of highest expected uNN: the top k that maximise u(1/k)·S_k (Mortier et al. 2021)."""
    order, ranked = descending(proba)
    chance_of_hit = ranked.cumsum(axis=1)  # S_k
    expected = chance_of_hit * _set_utilities(metric, proba.shape[1])
    sizes = first_best(expected) + 1
    return leading(order, sizes)
