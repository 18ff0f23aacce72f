"""What each answer costs, given the truth."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError, listed
from .labels import has_names
from .matrices import as_matrix
from .messages import warn
from .names import lacking, match, repeated, spelling
from .values import admitted, is_frame

# A corner such as "predicted \ true" names the rows first.
_ANSWERS = re.compile(r"[^\\/]*(pred|answer|decision|action)", re.IGNORECASE)


def _places(names: Sequence[Any], wanted: Sequence[Any], what: str) -> list[int]:
    if twice := repeated(map(spelling, names)):
        raise InputError(f"The costs have more than one {what} for {listed(twice)}.")
    if absent := lacking(wanted, names):
        raise InputError(
            f"The costs have no {what} for {listed(absent)}. Their {what}s are: {listed(names)}."
        )
    return match(wanted, names)


def _from_dict(costs: Mapping[Any, Any]) -> tuple[list[Any], list[Any], Any]:
    """The truths, the answers and the cells."""
    if not (costs and all(isinstance(row, Mapping) for row in costs.values())):
        raise InputError("A dict of costs has the form {truth: {answer: cost}}.")
    answers = list(dict.fromkeys(answer for row in costs.values() for answer in row))
    cells = [[row.get(answer, np.nan) for answer in answers] for row in costs.values()]
    return list(costs), answers, cells


def _goes_by_name(costs: Any, classes: Sequence[Any]) -> bool:
    """Rows and columns that are just numbered are names only if the classes are those numbers."""
    if not is_frame(costs):
        return False
    are_classes = costs.shape[1] == len(classes) and not lacking(classes, list(costs.columns))
    return has_names(costs) or has_names(costs.T) or are_classes


def _in_order(costs: Any, classes: Sequence[Any], unknown: Sequence[Any]) -> Array:
    if is_frame(costs) and _ANSWERS.match(str(costs.index.name)):
        costs = costs.T
    if isinstance(costs, Mapping):
        truths, answers, cells = _from_dict(costs)
    elif _goes_by_name(costs, classes):
        truths, answers, cells = list(costs.index), list(costs.columns), costs
        if unknown and not has_names(costs.T) and len(truths) == len(classes) + 1:
            truths[-1], unknown = unknown[0], unknown[:1]
    else:
        matrix = as_matrix(costs, "costs")
        if matrix.shape[1] != len(classes) or len(matrix) - len(classes) not in (0, 1):
            raise InputError(f"The costs have shape {matrix.shape}, for {len(classes)} classes.")
        return matrix
    matrix = as_matrix(cells, "costs")[:, _places(answers, classes, "column")]
    is_priced = len(lacking(unknown, truths)) < len(unknown)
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
