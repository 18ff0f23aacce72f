"""The rules that any cautious classifier should beat."""

import numpy as np

import bench
from bench import Array

from ._ranking import only, ranks
from ._row_noise import uniform


@bench.rule(rowwise=True)
def argmax(proba: Array) -> Array:
    """The most likely class alone."""
    return only(proba.argmax(axis=1), proba.shape[1])


@bench.rule(rowwise=True)
def vacuous(proba: Array) -> Array:
    """All classes, always (Zaffalon, Corani and Mauá 2012)."""
    return np.ones(proba.shape, dtype=bool)


@bench.rule(rowwise=True)
def random(proba: Array, seed: int) -> Array:
    """One class at random (Zaffalon, Corani and Mauá 2012)."""
    return only((uniform(proba, seed)[:, 0] * proba.shape[1]).astype(int), proba.shape[1])


@bench.rule(tune={"k": (1, 5)}, limits={"k": "[1, inf)"}, entry=lambda proba: ranks(proba) + 0.5, rowwise=True)
def top_k(proba: Array, *, k: int = 2) -> Array:
    """The k most likely classes."""
    return ranks(proba) < k


def _rejected_above(proba: Array) -> Array:
    return np.where(argmax(proba), -np.inf, proba.max(axis=1, keepdims=True))


@bench.rule(tune={"t": (0.0, 1.0)}, limits={"t": "[0, 1]"}, entry=_rejected_above, rowwise=True)
def reject(proba: Array, *, t: float = 0.5) -> Array:
    """The most likely class if its probability is at least t, and otherwise all classes (Chow 1970)."""
    return _rejected_above(proba) < t
