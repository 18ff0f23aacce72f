"""Metrics for a classifier whose single answers are accepted, while a person sees to the rest."""

import numpy as np

import bench
from bench import Array


@bench.metric(higher=False, always=False, needs=["costs", "review_cost"])
def cost(y: Array, sets: Array, size: Array, costs: Array, review_cost: float) -> Array:
    """What a row costs: the table's price of a single answer, or else that of a review."""
    answers = sets.argmax(axis=1)
    return np.where(size == 1, costs[y, answers], review_cost)


@bench.metric(
    name="unknown.answered",
    counterweight="determinacy",
    higher=False,
    always=False,
    needs=["unknown"],
    bounds=(0, 1),
)
def unknown_answered(size: Array, unknown: Array) -> Array:
    """The share of rows with an unknown label that get a single answer, which must be wrong."""
    return np.where(unknown, size == 1, np.nan)


@bench.metric(
    name="known.coverage", counterweight="size", always=False, needs=["unknown"], bounds=(0, 1)
)
def known_coverage(hit: Array, unknown: Array) -> Array:
    """The share of sets that hold the true class, among the rows whose label is a class."""
    return np.where(unknown, np.nan, hit)


@bench.metric(higher=False, always=False, rowwise=False, needs=["proba"], bounds=(0, 1))
def aurc(y: Array, proba: Array) -> Array:
    """The area under errors against answers, as the model's surest rows are answered first.

    It is of the probabilities, whatever the rule (Geifman, Uziel and El-Yaniv 2019). A row's score
    is its influence on the area: its own error, and its diluting of less sure rows' errors.
    """
    _, tie, n_tied = np.unique(-proba.max(axis=1), return_inverse=True, return_counts=True)
    is_wrong = proba.argmax(axis=1) != y
    n_rows = len(y)
    # An error at the k-th place adds 1/k + ... + 1/n to the sum of the rates. Ties share theirs.
    by_place = np.cumsum(1 / np.arange(n_rows, 0, -1))[::-1]
    n_answered = n_tied.cumsum()
    weight = np.add.reduceat(by_place, n_answered - n_tied) / n_tied
    diluted = np.cumsum((np.bincount(tie, is_wrong) / n_answered)[::-1])[::-1]
    return np.asarray(is_wrong * weight[tie] - diluted[tie] + is_wrong.mean())
