"""Metrics for a classifier whose single answers are accepted, while a person sees to the rest."""

import numpy as np

import bench
from bench import Array


@bench.metric(higher=False, always=False, needs=["costs", "review_cost"])
def cost(y: Array, sets: Array, size: Array, costs: Array, review_cost: float) -> Array:
    """What a row costs: the table's price of a single answer, or else that of a review."""
    answers = sets.argmax(axis=1)
    return np.where(size == 1, costs[y, answers], review_cost)


@bench.metric(name="unknown.answered", higher=False, always=False, needs=["unknown"], bounds=(0, 1))
def unknown_answered(size: Array, unknown: Array) -> Array:
    """The share of rows with an unknown label that get a single answer, which must be wrong."""
    return np.where(unknown, size == 1, np.nan)
