"""Split conformal prediction on a score for each class."""

import numpy as np

import bench
from bench import Array


@bench.conformal
def lac(proba: Array) -> Array:
    """Split conformal prediction on the score 1 − p (Sadinle et al. 2019).

    It leaves out the 1, beside which rounding would tie all small probabilities.
    """
    return -proba


@bench.conformal(by_class=True)
def class_conditional(proba: Array) -> Array:
    """LAC with one threshold per class, so that each class is covered (Vovk 2012)."""
    return lac(proba)


@bench.conformal
def conformal(scores: Array) -> Array:
    """The classes whose score is within the calibration threshold (Papadopoulos et al. 2002)."""
    return scores


@bench.conformal(needs=["prior"])
def pas(proba: Array, prior: Array) -> Array:
    """LAC on p / prior, which covers the rare classes better (Ding, Fermanian and Salmon 2025).

    A class with no training row counts as half as common as the rarest that has one.
    """
    return np.asarray(-proba / prior.clip(min=prior[prior > 0].min() / 2))
