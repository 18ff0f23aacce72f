"""A promise about the rows whose label is one of the classes."""

from typing import Any

import numpy as np

import bench
from bench import Array


def learn(
    evidence: Any, y: Array, rule: str, seed: int, row_inputs: dict[str, Any]
) -> bench.Predictor:
    rows = np.flatnonzero(y >= 0)
    if not len(rows):
        raise bench.NotApplicable("No calibration row has a known label.")
    inputs = {name: values[rows] for name, values in row_inputs.items()}
    return bench.calibrate(rule, evidence[rows], y[rows], seed=seed, **inputs)


def p_values(evidence: Any, learned: bench.Predictor, row_inputs: dict[str, Any]) -> Array:
    return learned.p_values(evidence, **row_inputs)


@bench.rule(
    learn=learn,
    p_values=p_values,
    wraps="rule",
    guarantee="rule",
    scope="known",
    needs=["row_inputs"],
)
def in_scope(
    evidence: Any, learned: bench.Predictor, row_inputs: dict[str, Any], *, rule: str = "lac"
) -> Array:
    """Another method, whose promise leaves out the rows with an unknown label."""
    return learned.predict_set(evidence, **row_inputs)
