"""The Bayes-optimal set for a utility-discounted accuracy."""

import numpy as np

import bench
from bench import Array

from ..metrics.utilities import utility_by_size
from ._cells import row_max
from ._ranking import first_best

_ROUNDING = 1e-5  # more than a row's sum can exceed 1


@bench.rule(limits={"metric": "uNN"}, rowwise=True)
def utility(proba: Array, *, metric: str = "u65") -> Array:
    """The set of highest expected uNN: the top k that maximise u(1/k)·S_k (Mortier et al. 2021)."""
    earned_if_right = utility_by_size(metric, proba.shape[1])[1:]
    # A larger set, even if it were surely right, would earn less than any row's top class.
    most = 1 + int(np.sum(earned_if_right[1:] >= row_max(proba).min() - _ROUNDING))
    ranked = bench.Ranked(proba, most)
    expected = ranked.total * earned_if_right[:most]  # u(1/k)·S_k
    sizes = first_best(expected) + 1
    return ranked.sets(sizes, split_ties=True)
