"""Any method, calibrated in each segment (Vovk 2012)."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

import bench
from bench import Array


def _of_rows(row_inputs: dict[str, Array], rows: Array) -> dict[str, Any]:
    return {name: values[rows] for name, values in row_inputs.items()}


def learn(
    evidence: Any,
    y: Array,
    segments: Array,
    row_inputs: dict[str, Array],
    rule: str,
    promised: str | None,
    seed: int,
) -> dict[str, bench.Predictor]:
    """A segment that is refused gets all classes, unless that would break the promise."""
    full_sets_keep_it = promised != "determinacy" and (promised != "impr.acc" or y.min() >= 0)
    rules = {}
    for name in np.unique(segments).tolist():
        rows = segments == name
        inputs = _of_rows(row_inputs, rows)
        try:
            rules[name] = bench.calibrate(rule, evidence[rows], y[rows], seed=seed, **inputs)
        except bench.NotApplicable as error:
            refusal = bench.NotApplicable(f"In the segment {name!r}: {error}")
            if not full_sets_keep_it:
                raise refusal from error
            warnings.warn(f"The segment {name!r} gets all classes. {error}", stacklevel=2)
    if not rules:
        raise refusal
    return rules


def _calibrated_segments(
    learned: dict[str, bench.Predictor], segments: Array
) -> Iterator[tuple[bench.Predictor, Array]]:
    """Each one's rule and rows."""
    for name in np.unique(segments).tolist():
        if name in learned:
            yield learned[name], segments == name
        else:
            message = f"The segment {name!r} was not calibrated, so its rows get all classes."
            warnings.warn(message, stacklevel=2)


def p_values(
    evidence: Any,
    learned: dict[str, bench.Predictor],
    segments: Array,
    row_inputs: dict[str, Array],
) -> Array:
    values = np.ones(evidence.shape)
    for own, rows in _calibrated_segments(learned, segments):
        values[rows] = own.p_values(evidence[rows], **_of_rows(row_inputs, rows))
    return values


@bench.rule(
    learn=learn,
    p_values=p_values,
    wraps="rule",
    guarantee="rule",
    scope="segment",
    needs=["segments", "row_inputs"],
)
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
    for own, rows in _calibrated_segments(learned, segments):
        sets[rows] = own.predict_set(evidence[rows], **_of_rows(row_inputs, rows))
    return sets
