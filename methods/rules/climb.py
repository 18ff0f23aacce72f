"""Hierarchical selective classification (Goren, Galil and El-Yaniv 2024)."""

import numpy as np

import bench
from bench import Array, Hierarchy


def _entry(proba: Array, parents: Hierarchy) -> Array:
    """The t above which each class is in: the total of the last node on the way that lacks it."""
    entry = np.full(proba.shape, -np.inf)
    for nodes in parents.paths[proba.argmax(axis=1)].T:
        is_under = parents.members[nodes]
        total = np.where(is_under, proba, 0).sum(axis=1, keepdims=True)
        entry = np.where(is_under, entry, total.clip(max=1))
    return entry


@bench.rule(
    tune={"t": (0.0, 1.0)},
    limits={"t": "[0, 1]"},
    entry=_entry,
    needs=["parents"],
    rowwise=True,
)
def climb(proba: Array, parents: Hierarchy, *, t: float = 0.9) -> Array:
    """The top class, or else the lowest group above it that totals t (Goren et al. 2024)."""
    return _entry(proba, parents) < t
