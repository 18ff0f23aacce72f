"""Split conformal prediction on a model's own non-conformity scores."""

import bench
from bench import Array

from ._conformal import conformal_options, of_truth, p_values, threshold


def learn(scores: Array, y: Array, epsilon: float) -> float:
    return threshold(of_truth(scores, y), epsilon)


def entry(scores: Array, y: Array) -> Array:
    return p_values(scores, of_truth(scores, y))


@bench.rule(learn=learn, entry=entry, **conformal_options())
def conformal(scores: Array, learned: float, *, epsilon: float = 0.05) -> Array:
    """The classes whose score is within the calibration threshold (Papadopoulos et al. 2002)."""
    return scores <= learned
