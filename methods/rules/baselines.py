"""The rules that any cautious classifier should beat."""

import numpy as np

import bench
from bench import Array

from ._ranking import only, ranks


@bench.rule(rowwise=True)
def argmax(proba: Array) -> Array:
    """The most likely class alone."""
    top = proba.argmax(axis=1)
    return only(top, proba.shape[1])


@bench.rule(rowwise=True)
def vacuous(proba: Array) -> Array:
    """All classes, always (Zaffalon, Corani and Mauá 2012)."""
    return np.ones(proba.shape, dtype=bool)


@bench.rule(needs=["uniform"], rowwise=True)
def random(proba: Array, uniform: Array) -> Array:
    """One class at random (Zaffalon, Corani and Mauá 2012)."""
    n_classes = proba.shape[1]
    classes = (uniform[:, 0] * n_classes).astype(int)
    return only(classes, n_classes)


def _top_k_entry(proba: Array) -> Array:
    """A class enters between the k that stops just before it and the k that takes it."""
    return ranks(proba) + 0.5


@bench.rule(
    tune={"k": (1, 5)},
    limits={"k": "[1, inf)"},
    entry=_top_k_entry,
    rowwise=True,
)
def top_k(proba: Array, *, k: int = 2) -> Array:
    """The k most likely classes."""
    return ranks(proba) < k


def _rejected_above(proba: Array) -> Array:
    """The t above which each class is in its row's set, (n, K). The top class always is."""
    confidence = proba.max(axis=1, keepdims=True)
    return np.where(argmax(proba), -np.inf, confidence)


@bench.rule(
    tune={"t": (0.0, 1.0)},
    limits={"t": "[0, 1]"},
    entry=_rejected_above,
    rowwise=True,
)
def reject(proba: Array, *, t: float = 0.5) -> Array:
    """The most likely class if its probability is at least t, or else all classes (Chow 1970)."""
    return _rejected_above(proba) < t


def _listed_above(proba: Array, k: int) -> Array:
    """As for `reject`, but a class below the first k never enters."""
    return np.where(top_k(proba, k=k), _rejected_above(proba), np.inf)


@bench.rule(
    tune={"t": (0.0, 1.0)},
    limits={"t": "[0, 1]", "k": "[1, inf)"},
    entry=_listed_above,
    rowwise=True,
)
def shortlist(proba: Array, *, t: float = 0.5, k: int = 3) -> Array:
    """The most likely class if its probability is at least t, or else the k most likely."""
    return _listed_above(proba, k) < t
