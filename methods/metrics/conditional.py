"""How evenly the sets cover: by class, by set size and by segment."""

from typing import Any

import numpy as np

import bench
from bench import Array

_STRATA = (1, 3, 10, 100)  # the largest size in each, but for the last
_BY_GROUP: dict[str, Any] = {"grouped": True, "bounds": (0, 1), "counterweight": "size"}
_ON_REQUEST: dict[str, Any] = {"always": False, **_BY_GROUP}
_GAP: dict[str, Any] = {"higher": False, "limits": {"level": "(0, 1]"}, **_ON_REQUEST}


ByGroup = tuple[Array, Array, int | Array]  # each row's hit and group; the groups' number or names


def _by_class(hit: Array, y: Array, n_classes: int, unknown: Array) -> ByGroup:
    """The unknown labels are no class."""
    return hit, np.where(unknown, -1, y), n_classes


def _lowest(coverages: Array) -> Array:
    """Here and below, a group with no rows has NaN, and is passed over."""
    return np.asarray(np.fmin.reduce(coverages, axis=-1))


_LOWEST: dict[str, Any] = {"combine": _lowest, "lowest": True, **_BY_GROUP}


def _mean(coverages: Array) -> Array:
    return np.asarray(np.nanmean(coverages, axis=-1))


def _mean_gap(coverages: Array, level: float) -> Array:
    return _mean(np.abs(coverages - level))


def _largest_gap(coverages: Array, level: float) -> Array:
    return np.asarray(np.fmax.reduce(np.abs(coverages - level), axis=-1))


@bench.metric(name="worst.coverage", needs=["unknown"], **_LOWEST)
def worst_class_coverage(y: Array, hit: Array, n_classes: int, unknown: Array) -> ByGroup:
    """The lowest coverage of any class that has rows."""
    return _by_class(hit, y, n_classes, unknown)


@bench.metric(name="macro.coverage", combine=_mean, needs=["unknown"], **_ON_REQUEST)
def macro_coverage(y: Array, hit: Array, n_classes: int, unknown: Array) -> ByGroup:
    """The mean of the classes' coverages."""
    return _by_class(hit, y, n_classes, unknown)


@bench.metric(name="class.gap", combine=_mean_gap, needs=["unknown"], **_GAP)
def class_gap(
    y: Array, hit: Array, n_classes: int, unknown: Array, *, level: float = 0.9
) -> ByGroup:
    """The mean distance of the classes' coverages from a level (Ding et al. 2023)."""
    return _by_class(hit, y, n_classes, unknown)


@bench.metric(name="size.gap", combine=_largest_gap, **_GAP)
def size_gap(hit: Array, size: Array, *, level: float = 0.9) -> ByGroup:
    """The largest such distance over strata of set size (Angelopoulos et al. 2021)."""
    return hit, np.searchsorted(_STRATA, size), len(_STRATA) + 1


@bench.metric(name="worst.segment", needs=["segments"], always=False, **_LOWEST)
def worst_segment(hit: Array, segments: Array) -> ByGroup:
    """The lowest coverage of any segment."""
    names, numbers = np.unique(segments, return_inverse=True)
    return hit, numbers, names
