"""Conformal prediction under a new mix of classes (Podkopaev and Ramdas 2021; Lipton et al. 2018).

The score is minus the inner method's p-value, which orders the classes as its own score does.
"""

from typing import Any

import numpy as np

import bench
from bench import Array

from ._wrapping import calibrated, inner_p_values


def learn(
    evidence: Any, y: Array, rule: str, level: float | None, seed: int, row_inputs: dict[str, Any]
) -> dict[str, Any]:
    inner = calibrated("label-shift", evidence, y, rule, level, seed, row_inputs)
    p_values = inner_p_values(evidence, inner, row_inputs)
    true_scores = np.where(y >= 0, -p_values[np.arange(len(y)), y], np.inf)
    pairs, counts = np.unique([p_values.argmax(axis=1), y], axis=1, return_counts=True)
    return inner | {
        "scores": bench.Calibration(true_scores, y),
        "confusion": [*pairs, counts],  # the top class, the label, and the rows that have both
        "weights": np.ones(p_values.shape[1]),
    }


def class_weights(confusion: Array, n_new: Array) -> Array:
    """The w with C·w = μ, from counts by top class: (K, labels) of old rows, and (K,) of new ones.

    Where the noise in a direction of w is larger than the shift seems to be, that direction is
    shrunk towards 1. A last column, for unknown labels, keeps the weight 1.
    """
    joint, shares = confusion / confusion.sum(), n_new / n_new.sum()
    pooled = (confusion.sum(axis=1) + n_new + 1) / (confusion.sum() + n_new.sum())
    noise = np.sqrt(pooled * (1 / confusion.sum() + 1 / n_new.sum()))
    change = (shares - joint.sum(axis=1)) / noise
    left, signal, right = np.linalg.svd(joint[:, : len(n_new)] / noise[:, None])
    shift_variance = max(0, np.sum(change**2 - 1)) / np.sum(signal**2)
    gain = np.minimum(1 / signal.clip(min=1e-12), signal * shift_variance)
    return np.asarray(1 + right.T @ (gain * (left.T @ change))).clip(min=0)


def update(evidence: Any, learned: dict[str, Any], row_inputs: dict[str, Any]) -> dict[str, Any]:
    n_classes = evidence.shape[1]
    top, label, counts = learned["confusion"]
    confusion = np.zeros((n_classes, n_classes + 1))
    confusion[top, label] = counts
    new_tops = inner_p_values(evidence, learned, row_inputs).argmax(axis=1)
    n_new = np.bincount(new_tops, minlength=n_classes)
    return learned | {"weights": class_weights(confusion, n_new)}


def p_values(evidence: Any, learned: dict[str, Any], row_inputs: dict[str, Any]) -> Array:
    scores = -inner_p_values(evidence, learned, row_inputs)
    return np.asarray(learned["scores"].p_values(scores, learned["weights"]))


@bench.rule(
    learn=learn,
    update=update,
    p_values=p_values,
    wraps="rule",
    guarantee="rule",
    holds_if=lambda: False,  # as the weights are estimated
    needs=["row_inputs"],
)
def label_shift(
    evidence: Any, learned: dict[str, Any], row_inputs: dict[str, Any], *, rule: str = "lac"
) -> Array:
    """A conformal method, weighted to the class mix of new rows (Podkopaev, Ramdas 2021)."""
    thresholds = learned["scores"].threshold(learned["epsilon"], learned["weights"])
    return np.asarray(-inner_p_values(evidence, learned, row_inputs) <= thresholds)
