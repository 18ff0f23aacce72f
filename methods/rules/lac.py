"""Least ambiguous set-valued classifiers (Sadinle, Lei and Wasserman 2019), overall or by class."""

import warnings

import numpy as np

import bench
from bench import Array

from ._conformal import conformal_options, of_truth, p_values, rows_needed, threshold


def learn(proba: Array, y: Array, epsilon: float) -> float:
    return threshold(1 - of_truth(proba, y), epsilon)


def entry(proba: Array, y: Array) -> Array:
    return p_values(proba, 1 - of_truth(proba, y), lambda block: 1 - block)


@bench.rule(learn=learn, entry=entry, **conformal_options())
def lac(proba: Array, learned: float, *, epsilon: float = 0.05) -> Array:
    """Split conformal prediction on the score 1 − p (Sadinle et al. 2019)."""
    scores = 1 - proba
    return np.asarray(scores <= learned)


def learn_by_class(proba: Array, y: Array, epsilon: float) -> list[float]:
    thresholds = []
    for k in range(proba.shape[1]):
        true_scores = 1 - proba[y == k, k]
        thresholds.append(threshold(true_scores, epsilon, warn=False))
    if np.isinf(thresholds).any():
        needed = rows_needed(1 - epsilon)
        message = f"A class with fewer than {needed} calibration rows is put in every set."
        warnings.warn(message, stacklevel=2)
    return thresholds


def entry_by_class(proba: Array, y: Array) -> Array:
    values = np.empty(proba.shape)
    for k in range(proba.shape[1]):
        scores = 1 - proba[:, [k]]
        values[:, [k]] = p_values(scores, scores[y == k, 0])
    return values


@bench.rule(learn=learn_by_class, entry=entry_by_class, **conformal_options())
def class_conditional(proba: Array, learned: list[float], *, epsilon: float = 0.05) -> Array:
    """LAC with one threshold per class, so that each class is covered (Vovk 2012)."""
    scores = 1 - proba
    return np.asarray(scores <= np.array(learned))
