"""Answer when that is expected to cost less than a review."""

import numpy as np

import bench
from bench import Array

from ._ranking import TIE, first_best, only, ranks


@bench.rule(needs=["costs", "review_cost"], rowwise=True)
def least_cost(proba: Array, costs: Array, review_cost: float) -> Array:
    """The class of least expected cost if a review costs more, or else the likely classes.

    Those are the first two, and any other that is at least half as likely as the first.
    """
    n_classes = proba.shape[1]
    expected = proba @ costs[:n_classes]
    cheapest = only(first_best(-expected), n_classes)
    likely = (ranks(proba) < 2) | (proba >= proba.max(axis=1, keepdims=True) / 2)
    is_answered = expected.min(axis=1, keepdims=True) < review_cost - TIE
    return np.where(is_answered, cheapest, likely)
