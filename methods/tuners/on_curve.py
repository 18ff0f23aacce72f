"""Tuners that read their answer off the exact curve of a rule that gives its entry values."""

from typing import Any

import numpy as np

import bench


@bench.tuner(needs="entry")
def exact(tuning: bench.Tuning, *, metric: str = "u65") -> dict[str, Any]:
    """The true optimum of a metric over all values: the middle of the best step."""
    step = tuning.best_step(metric)
    return tuning.pick(step)


@bench.tuner(needs="entry", limits={"mean": "(0, inf)"})
def size(tuning: bench.Tuning, *, mean: float = 1.2) -> dict[str, Any]:
    """The most cautious sets whose mean size on the calibration rows is within a budget."""
    sizes = tuning.curve("size")
    steps_within = np.flatnonzero(sizes <= mean + 1e-12)
    if not len(steps_within):
        raise bench.NotApplicable(
            f"A mean size of {mean:g} cannot be reached: this rule's least is {sizes[0]:g}."
        )
    last_step = int(steps_within[-1])
    return tuning.pick(last_step)
