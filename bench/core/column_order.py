"""Whether a model's columns fit the labels, or would fit them far better in another order."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError
from .evidence import Kind
from .labels import UNKNOWN
from .messages import warn

ORDER = "order"  # what `keep` calls it
_ROWS = 5000  # are enough to judge by,
_ROWS_PER_CLASS = 20  # unless the classes are many
_FEWEST_ROWS = 12
_FAR_MORE = 1.5
_FALSE_ALARMS = 2.5e-4
_NEAR_CHANCE = 0.1  # of the way from chance to no error


def _is_far_better(other: Array, top: Array, y: Array) -> bool:
    """By a sign test on the rows where just one of the two answers is right."""
    won = int(np.sum((other == y) & (top != y)))
    lost = int(np.sum((top == y) & (other != y)))
    if won < max(_FEWEST_ROWS, _FAR_MORE * lost):
        return False
    from scipy.special import bdtr

    return bool(bdtr(lost, won + lost, 0.5) < _FALSE_ALARMS)


def _contested(top: Array, y: Array, n_classes: int) -> Array:
    """The columns whose rows are more often of one other class, and those classes."""
    pairs, counts = np.unique((top * n_classes + y)[top != y], return_counts=True)
    columns, labels = np.divmod(pairs, n_classes)
    n_right = np.bincount(y[top == y], minlength=n_classes)
    is_contested = counts > _FAR_MORE * n_right[columns]
    if counts[is_contested].sum() < _FEWEST_ROWS:
        return np.array([], dtype=int)
    return np.union1d(columns[is_contested], labels[is_contested])


def _association(proba: Array, y: Array) -> Array:
    """How each column goes with each class, in standard deviations, (K classes, K columns).

    A model that merely favours some answers has none, whatever its accuracy.
    """
    total = np.zeros((proba.shape[1],) * 2)
    np.add.at(total, y, (proba - proba.mean(axis=0)) / (proba.std(axis=0) + 1e-300))
    return total


def _best_order(proba: Array, y: Array, movable: Array) -> Array:
    """The class that each column follows best."""
    from scipy.optimize import linear_sum_assignment

    own = np.isin(y, movable)
    association = _association(proba[own][:, movable], np.searchsorted(movable, y[own]))
    stays_on_a_tie = 1e-9 * np.eye(len(movable))
    _, classes = linear_sum_assignment(association.T + stays_on_a_tie, maximize=True)
    order = np.arange(proba.shape[1])
    order[movable] = movable[classes]
    return order


def _better_order(proba: Array, top: Array, y: Array, movable: Array) -> Array | None:
    """Each half of the rows judges the order that the other half suggests."""
    is_first = np.random.default_rng(0).permutation(len(y)) < len(y) / 2
    moved = top.copy()
    for half in (is_first, ~is_first):
        if np.isin(y[~half], movable).any():
            moved[half] = _best_order(proba[~half], y[~half], movable)[top[half]]
    order = _best_order(proba, y, movable)
    return order if _is_far_better(moved, top, y) and _is_far_better(order[top], top, y) else None


def _is_reversed(proba: Array, top: Array, y: Array) -> bool:
    """Whether the lowest column is the model's answer, as with distances or losses."""
    rise = np.sum(proba[np.arange(len(y)), y] - proba.mean(axis=0)[y])
    return proba.shape[1] > 2 and rise < 0 and _is_far_better(proba.argmin(axis=1), top, y)


def in_python(classes: Sequence[Any]) -> Callable[[Array], str]:
    return lambda order: f"Give a plain array, and classes={[classes[k] for k in order]}."


def check_order(
    kind: Kind,
    evidence: Any,
    y: Array,
    source: str,
    advice: Callable[[Array], str],
    keep: Collection[str],
) -> None:
    """`advice` says how to declare the class of each column."""
    n_classes = evidence.shape[1]
    rows = np.flatnonzero(y != UNKNOWN)
    rows = rows[:: 1 + len(rows) // max(_ROWS, _ROWS_PER_CLASS * n_classes)]
    if len(rows) < _FEWEST_ROWS or ORDER in keep:
        return
    evidence, y = evidence[rows], y[rows]
    top = kind.top_class(evidence)
    if top is None:
        return
    accuracy = np.mean(top == y)
    movable = _contested(top, y, n_classes)
    if len(movable):
        has_values = kind.has_probabilities
        proba = kind.probabilities(evidence) if has_values else top[:, None] == range(n_classes)
        order = _better_order(proba, top, y, movable)
        reordered = 0 if order is None else np.mean(order[top] == y)
        negated = np.mean(proba.argmin(axis=1) == y) if _is_reversed(proba, top, y) else 0
        cure = "if the lowest column counts. Negate the values, and give them as --logits."
        if order is not None and reordered >= negated:
            cure = f"with the columns in another order. {advice(order)}"
        if reordered or negated:
            raise InputError(
                f"{source}: top-1 accuracy is {accuracy:.2f}, and would be "
                f"{max(reordered, negated):.2f} {cure} "
                f'If the model really is so wrong, give --keep {ORDER}, or keep="{ORDER}".'
            )
    chance = 1 / n_classes
    if len(y) >= _ROWS_PER_CLASS and accuracy <= chance + _NEAR_CHANCE * (1 - chance):
        warn(
            f"{source}: top-1 accuracy is {accuracy:.2f}, where chance is {chance:.2g}. Check that "
            "the rows are in the order of the labels."
        )
