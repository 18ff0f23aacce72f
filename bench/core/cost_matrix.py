"""What each answer costs, given the truth."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError, listed
from .labels import class_key, has_names, repeated
from .matrices import as_matrix
from .messages import warn
from .values import admitted, is_frame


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


def as_cost_matrix(costs: Any, classes: Sequence[Any], unknown: Sequence[Any]) -> Array:
    """A row for each true class, and a column for each answer. Unknown labels share a last row."""
    matrix = _in_order(admitted(costs), classes, unknown).astype(float)
    if not np.isfinite(matrix).all():
        raise InputError("The costs need a finite number for each true class and answer.")
    if unknown and len(matrix) == len(classes):
        warn(
            f"No costs are known for {listed(unknown)}, so each answer costs its worst there. "
            "Give costs with a row for it."
        )
        matrix = np.vstack([matrix, matrix.max(axis=0)])
    return matrix
