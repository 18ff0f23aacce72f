"""How large the sets are."""

import numpy as np

import bench
from bench import Array


@bench.metric(name="size", counterweight="impr.acc", higher=False, bounds=(0, np.inf))
def mean_size(size: Array) -> Array:
    """The number of classes in the set."""
    return size


@bench.metric(bounds=(0, 1), counterweight="single.acc")
def determinacy(size: Array) -> Array:
    """The share of sets with one class."""
    return np.asarray(size == 1)


@bench.metric(higher=False, bounds=(0, 1), counterweight="size")
def empty(size: Array) -> Array:
    """The share of empty sets."""
    return np.asarray(size == 0)


@bench.metric(name="indeterminate.size", counterweight="impr.acc", higher=False, bounds=(2, np.inf))
def indeterminate_size(size: Array) -> Array:
    """The size of the sets that hold several classes."""
    return np.where(size > 1, size, np.nan)
