"""The Bayes-optimal set for a utility-discounted accuracy."""

import bench
from bench import Array

from ..metrics._utility import utility_by_size
from ._ranking import best_few, first_best, sorted_down


@bench.rule(limits={"metric": "uNN"}, rowwise=True)
def utility(proba: Array, *, metric: str = "u65") -> Array:
    """The set of highest expected uNN: the top k that maximise u(1/k)·S_k (Mortier et al. 2021)."""
    ranked = sorted_down(proba)
    chance_of_hit = ranked.cumsum(axis=1)  # S_k
    earned_if_right = utility_by_size(metric, proba.shape[1])[1:]
    expected = chance_of_hit * earned_if_right
    sizes = first_best(expected) + 1
    return best_few(proba, ranked, sizes)
