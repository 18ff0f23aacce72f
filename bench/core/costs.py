"""What each answer costs, given the truth, and what it costs to ask a person."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError, listed
from .labels import class_key, has_names, repeated
from .matrices import as_matrix
from .messages import warn
from .values import admitted, is_frame


@dataclass(frozen=True)
class Costs:
    """table: a row for each true class, and a column for each answer. If labels can be unknown,
        one more row is theirs.
    review: the cost of any set that is not a single class.
    """

    table: tuple[tuple[float, ...], ...]
    review: float

    @classmethod
    def of_rows(cls, table: Any, review: float) -> "Costs":
        return cls(tuple(map(tuple, np.asarray(table, dtype=float).tolist())), float(review))

    @cached_property
    def matrix(self) -> Array:
        return np.array(self.table)


def _places(names: Sequence[Any], wanted: Sequence[Any], what: str) -> list[int]:
    keys = list(map(class_key, names))
    if repeated(keys):
        raise InputError(f"The costs have more than one {what} for {listed(repeated(keys))}.")
    absent = [name for name in wanted if class_key(name) not in keys]
    if absent:
        raise InputError(
            f"The costs have no {what} for {listed(absent)}. Their {what}s are: {listed(names)}."
        )
    return [keys.index(class_key(name)) for name in wanted]


def _named(costs: Any) -> tuple[list[Any], list[Any], Any] | None:
    """The truths, the answers and the cells, unless they go by place."""
    if isinstance(costs, Mapping):
        if not (costs and all(isinstance(row, Mapping) for row in costs.values())):
            raise InputError("A dict of costs has the form {truth: {answer: cost}}.")
        answers = list(dict.fromkeys(answer for row in costs.values() for answer in row))
        cells = [[row.get(answer, np.nan) for answer in answers] for row in costs.values()]
        return list(costs), answers, cells
    if is_frame(costs) and (has_names(costs) or has_names(costs.T)):
        return list(costs.index), list(costs.columns), costs
    return None


def _in_order(costs: Any, classes: Sequence[Any], unknown: Sequence[Any]) -> Array:
    named = _named(costs)
    if named is None:
        matrix = as_matrix(costs, "costs")
        if matrix.shape[1] != len(classes) or len(matrix) - len(classes) not in (0, 1):
            raise InputError(f"The costs have shape {matrix.shape}, for {len(classes)} classes.")
        return matrix
    truths, answers, cells = named
    matrix = as_matrix(cells, "costs")[:, _places(answers, classes, "column")]
    is_priced = not set(map(class_key, unknown)).isdisjoint(map(class_key, truths))
    of_unknown = np.unique(matrix[_places(truths, unknown if is_priced else (), "row")], axis=0)
    if len(of_unknown) > 1:
        raise InputError(f"The unknown labels {listed(unknown)} must all have the same costs.")
    return np.vstack([matrix[_places(truths, classes, "row")], of_unknown])


def as_costs(
    costs: Any, review: Any, classes: Sequence[Any], unknown: Sequence[Any] = ()
) -> Costs | None:
    """From a user's values. With no table, each mistake costs 1."""
    if costs is None and review is None:
        return None
    if not (isinstance(review, Real) and math.isfinite(review)):
        raise InputError(
            "Costs need a number for what a review costs: --review-cost X, or review_cost=."
        )
    n_classes = len(classes)
    if costs is None:
        return Costs.of_rows(1 - np.eye(n_classes + bool(unknown), n_classes), float(review))
    matrix = _in_order(admitted(costs), classes, unknown)
    if not np.isfinite(matrix).all():
        raise InputError("The costs need a finite number for each true class and answer.")
    if unknown and len(matrix) == n_classes:
        warn(
            f"No costs are known for {listed(unknown)}, so each answer costs its worst there. "
            "Give costs with a row for it."
        )
        matrix = np.vstack([matrix, matrix.max(axis=0)])
    return Costs.of_rows(matrix, float(review))
