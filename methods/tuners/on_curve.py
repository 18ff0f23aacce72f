"""Tuners that read their answer off the exact curve of a rule that gives its entry values."""

from typing import Any

import numpy as np

import bench

from ..rules._conformal import conformal_rank, rows_needed


@bench.tuner(needs="entry")
def exact(tuning: bench.Tuning, *, metric: str = "u65") -> dict[str, Any]:
    """The true optimum of a metric over all values: the middle of the best step."""
    step = tuning.best_step(metric)
    return tuning.pick(step)


@bench.tuner(needs="entry", guarantee="level", limits={"level": "(0, 1)"})
def coverage(tuning: bench.Tuning, *, level: float = 0.95) -> dict[str, Any]:
    """The smallest sets with a finite-sample guarantee of coverage.

    The value at which the true class enters is a conformal score. The parameter goes just past the
    ⌈(n + 1)·level⌉-th of these, as a class may need a strict inequality to be in.
    """
    n_rows = len(tuning.y)
    rank = conformal_rank(n_rows, level)
    if rank > n_rows:
        raise bench.NotApplicable(
            f"Coverage {level:g} cannot be reached with {n_rows} calibration rows: "
            f"it needs {rows_needed(level)}."
        )
    n_covered = np.rint(tuning.curve("impr.acc") * n_rows)
    if n_covered[-1] < rank:
        never_covered = n_rows - n_covered[-1]
        raise bench.NotApplicable(
            f"Coverage {level:g} cannot be reached: on {never_covered:.0f} of {n_rows} "
            "calibration rows the true class never enters the set, as when its probability is 0. "
            "Lower the level, or use lac."
        )
    first_step = int(np.argmax(n_covered >= rank))
    return tuning.pick(first_step, at_start=True)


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
