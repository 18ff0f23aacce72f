"""The Bayes-optimal set for a utility-discounted accuracy."""

import numpy as np

import bench
from bench import Array

from ._ranking import by_class, descending, first_best


def _set_utilities(metric: str, n_classes: int) -> Array:
    """What a right set of 1..K classes earns under a uNN metric."""
    z = 1 / np.arange(1, n_classes + 1)
    return np.asarray(z + (int(metric[1:]) / 25 - 2) * z * (1 - z))


@bench.rule(limits={"metric": "uNN"}, rowwise=True)
def utility(proba: Array, *, metric: str = "u65") -> Array:
    """The set of highest expected uNN: the top k classes that maximise u(1/k)·S_k (Mortier et al. 2021)."""
    order, ranked = descending(proba)
    last = first_best(ranked.cumsum(axis=1) * _set_utilities(metric, proba.shape[1]))
    return by_class(order, np.arange(proba.shape[1]) <= last[:, None])
