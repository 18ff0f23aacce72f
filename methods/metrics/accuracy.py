"""How often the sets are right."""

import numpy as np

import bench
from bench import Array


@bench.metric(bounds=(0, 1))
def acc(hit: Array, size: Array) -> Array:
    """The set is exactly the true class. This is not top-1 accuracy."""
    return np.asarray(hit & (size == 1))


@bench.metric(name="impr.acc", counterweight="size", bounds=(0, 1))
def coverage(hit: Array) -> Array:
    """Coverage: the set holds the true class."""
    return hit


@bench.metric(name="single.acc", counterweight="determinacy", bounds=(0, 1))
def single_accuracy(hit: Array, size: Array) -> Array:
    """Accuracy on the rows that get one class."""
    return np.where(size == 1, hit, np.nan)


@bench.metric(name="set.acc", counterweight="size", bounds=(0, 1))
def set_accuracy(hit: Array, size: Array) -> Array:
    """Coverage on the rows that get several classes."""
    return np.where(size > 1, hit, np.nan)


@bench.metric(name="hesitant.acc", counterweight="determinacy", higher=False, bounds=(0, 1))
def hesitant_accuracy(y: Array, size: Array, top: Array) -> Array:
    """The model's top-1 accuracy on rows that get several classes. Low means right to hesitate."""
    hesitates = size > 1
    has_top_class = top >= 0
    return np.where(hesitates & has_top_class, top == y, np.nan)


def _variance(moments: Array) -> Array:
    """The variance of z, from the means (..., 2) of z and of z²."""
    mean = moments[..., 0]
    mean_square = moments[..., 1]
    return np.asarray((mean_square - mean**2).clip(min=0))


@bench.metric(
    name="z.variance", counterweight="u50", higher=False, combine=_variance, bounds=(0, 1)
)
def discounted_variance(hit: Array, size: Array) -> Array:
    """The variance over rows of the discounted accuracy z (Zaffalon, Corani and Mauá 2012)."""
    z = hit / np.maximum(size, 1)
    return np.column_stack([z, z**2])
