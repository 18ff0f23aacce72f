"""For a wrapper that takes only the p-values and the ε of a conformal method."""

from typing import Any

import numpy as np

import bench
from bench import Array


def calibrated(
    wrapper: str,
    evidence: Any,
    y: Array,
    rule: str,
    level: float | None,
    seed: int,
    row_inputs: dict[str, Any],
) -> dict[str, Any]:
    if level is None:
        raise bench.NotApplicable(
            f"{wrapper} needs a conformal method whose level is of all rows, such as "
            f"lac:epsilon=0.1, and {rule} is none."
        )
    inner = bench.calibrate(rule, evidence, y, seed=seed, **row_inputs)
    return {"rule": inner, "epsilon": round(1 - level, 12)}


def inner_p_values(evidence: Any, learned: dict[str, Any], row_inputs: dict[str, Any]) -> Array:
    return np.asarray(learned["rule"].p_values(evidence, **row_inputs))
