"""Least ambiguous set-valued classifiers (Sadinle, Lei and Wasserman 2019), overall and for each class."""

import warnings

import numpy as np

import bench
from bench import Array

from ._conformal import CONFORMAL, of_truth, p_values, rows_needed, threshold


def learn(proba: Array, y: Array, epsilon: float) -> float:
    from ._mapie import lac_scores

    return threshold(lac_scores(proba, y), epsilon)


def entry(proba: Array, y: Array) -> Array:
    return p_values(1 - proba, 1 - of_truth(proba, y))


@bench.rule(learn=learn, entry=entry, **CONFORMAL)
def lac(proba: Array, learned: float, *, epsilon: float = 0.05) -> Array:
    """Split conformal prediction on the score 1 − p, through MAPIE (Sadinle et al. 2019)."""
    return np.asarray(1 - proba <= learned)


def learn_by_class(proba: Array, y: Array, epsilon: float) -> list[float]:
    thresholds = [threshold(1 - proba[y == k, k], epsilon, warn=False) for k in range(proba.shape[1])]
    if np.isinf(thresholds).any():
        needed = rows_needed(1 - epsilon)
        warnings.warn(f"A class with fewer than {needed} calibration rows is put in every set.", stacklevel=2)
    return thresholds


def entry_by_class(proba: Array, y: Array) -> Array:
    return np.column_stack([p_values(1 - proba[:, k], 1 - proba[y == k, k]) for k in range(proba.shape[1])])


@bench.rule(learn=learn_by_class, entry=entry_by_class, **CONFORMAL)
def class_conditional(proba: Array, learned: list[float], *, epsilon: float = 0.05) -> Array:
    """LAC with one threshold per class, so that each class is covered (Vovk 2012)."""
    return np.asarray(1 - proba <= np.array(learned))
