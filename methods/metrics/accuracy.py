"""How often the sets are right."""

import numpy as np

import bench
from bench import Array


@bench.metric
def acc(hit: Array, size: Array) -> Array:
    """The set is exactly the true class. This is not top-1 accuracy."""
    return np.asarray(hit & (size == 1))


@bench.metric(name="impr.acc")
def coverage(hit: Array) -> Array:
    """Coverage: the set holds the true class."""
    return hit


@bench.metric(name="single.acc")
def single_accuracy(hit: Array, size: Array) -> Array:
    """Accuracy on the rows that get one class."""
    return np.where(size == 1, hit, np.nan)


@bench.metric(name="set.acc")
def set_accuracy(hit: Array, size: Array) -> Array:
    """Coverage on the rows that get several classes."""
    return np.where(size > 1, hit, np.nan)


@bench.metric(name="hesitant.acc", higher=False)
def hesitant_accuracy(y: Array, size: Array, top: Array) -> Array:
    """The model's top-1 accuracy on the rows that get several classes. Low means that it was right to hesitate."""
    return np.where((size > 1) & (top >= 0), top == y, np.nan)


@bench.metric(name="worst.coverage", combine=lambda means: np.fmin.reduce(means, axis=-1))
def worst_class_coverage(y: Array, hit: Array, n_classes: int) -> Array:
    """The lowest coverage of any class that has rows."""
    return np.where(y[:, None] == np.arange(n_classes), hit[:, None], np.nan)


@bench.metric(name="z.variance", higher=False, combine=lambda means: (means[..., 1] - means[..., 0] ** 2).clip(min=0))
def discounted_variance(hit: Array, size: Array) -> Array:
    """The variance over rows of the discounted accuracy z (Zaffalon, Corani and Mauá 2012)."""
    z = hit / np.maximum(size, 1)
    return np.column_stack([z, z**2])
