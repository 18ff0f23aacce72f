"""Tuners that read their answer off the exact curve of a rule, if it has one."""

from typing import Any

import numpy as np

import bench

from ._boundary import Search


@bench.tuner(needs="entry")
def exact(tuning: bench.Tuning, *, metric: str = "u65") -> dict[str, Any]:
    """The true optimum of a metric over all values: the middle of the best step."""
    step = tuning.best_step(metric)
    return tuning.pick(step)


def _mean_size(sets: bench.Array) -> float:
    return float(sets.sum(axis=1).mean())


@bench.tuner(limits={"mean": "(0, inf)"})
def size(tuning: bench.Tuning, *, mean: float = 1.2) -> dict[str, Any]:
    """The most cautious sets whose mean size on the calibration rows is within a budget."""
    budget = mean + 1e-12
    if tuning.has_curve:
        sizes = tuning.curve("size")
        steps_within = np.flatnonzero(sizes <= budget)
        if len(steps_within):
            return tuning.pick(int(steps_within[-1]))
        least = sizes[0]
    else:
        search = Search(
            tuning, lambda sets: _mean_size(sets) <= budget, lambda sets: -_mean_size(sets)
        )
        if params := search.run():
            return params
        least = -max(search.unmet.values())
    raise bench.NotApplicable(
        f"A mean size of {mean:g} cannot be reached: this rule's least is {least:g}."
    )
