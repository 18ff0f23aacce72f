"""Any method, calibrated in each segment (Vovk 2012)."""

import warnings
from typing import Any

import numpy as np

import bench
from bench import Array


def _of_rows(features: Array | None, rows: Array) -> Array | None:
    return None if features is None else features[rows]


def learn(
    evidence: Any, y: Array, segments: Array, features: Array | None, rule: str, seed: int
) -> dict[str, bench.Predictor]:
    rules = {}
    for name in np.unique(segments).tolist():
        rows = segments == name
        known: dict[str, Any] = {"by": segments[rows], "features": _of_rows(features, rows)}
        try:
            rules[name] = bench.calibrate(rule, evidence[rows], y[rows], seed=seed, **known)
        except bench.NotApplicable as error:
            refusal = error
            warnings.warn(f"The segment {name!r} gets all classes. {error}", stacklevel=2)
    if not rules:
        raise refusal
    return rules


@bench.rule(learn=learn, wraps="rule", guarantee="rule", needs=["segments"])
def mondrian(
    evidence: Any,
    learned: dict[str, bench.Predictor],
    segments: Array,
    features: Array | None,
    *,
    rule: str = "lac",
) -> Array:
    """Another method, calibrated in each segment, so that its guarantee holds there (Vovk 2012)."""
    sets = np.ones(evidence.shape, dtype=bool)
    for name in np.unique(segments).tolist():
        rows = segments == name
        if name in learned:
            known = {"by": segments[rows], "features": _of_rows(features, rows)}
            sets[rows] = learned[name].predict_set(evidence[rows], **known)
        else:
            message = f"The segment {name!r} was not calibrated, so its rows get all classes."
            warnings.warn(message, stacklevel=2)
    return sets
