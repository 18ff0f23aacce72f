"""Any method, calibrated in each segment (Vovk 2012)."""

import warnings
from typing import Any

import numpy as np

import bench
from bench import Array


def _of_rows(row_inputs: dict[str, Array], rows: Array) -> dict[str, Any]:
    return {name: values[rows] for name, values in row_inputs.items()}


def learn(
    evidence: Any, y: Array, segments: Array, row_inputs: dict[str, Array], rule: str, seed: int
) -> dict[str, bench.Predictor]:
    rules = {}
    for name in np.unique(segments).tolist():
        rows = segments == name
        inputs = _of_rows(row_inputs, rows)
        try:
            rules[name] = bench.calibrate(rule, evidence[rows], y[rows], seed=seed, **inputs)
        except bench.NotApplicable as error:
            refusal = error
            warnings.warn(f"The segment {name!r} gets all classes. {error}", stacklevel=2)
    if not rules:
        raise refusal
    return rules


@bench.rule(learn=learn, wraps="rule", guarantee="rule", needs=["segments", "row_inputs"])
def mondrian(
    evidence: Any,
    learned: dict[str, bench.Predictor],
    segments: Array,
    row_inputs: dict[str, Array],
    *,
    rule: str = "lac",
) -> Array:
    """Another method, calibrated in each segment, so that its guarantee holds there (Vovk 2012)."""
    sets = np.ones(evidence.shape, dtype=bool)
    for name in np.unique(segments).tolist():
        rows = segments == name
        if name in learned:
            sets[rows] = learned[name].predict_set(evidence[rows], **_of_rows(row_inputs, rows))
        else:
            message = f"The segment {name!r} was not calibrated, so its rows get all classes."
            warnings.warn(message, stacklevel=2)
    return sets
