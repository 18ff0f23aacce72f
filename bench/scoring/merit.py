"""Choosing among candidates by how they score on calibration rows."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..plugins.records import MetricPlugin
from .metrics import Predictions, measure

_TIE = 1e-12


def as_merit(metric: MetricPlugin, values: Any) -> Any:
    """More merit is always better."""
    return values if metric.higher else -values


class Rating(NamedTuple):
    """A candidate's merit, or -inf if the metric is undefined, and its mean set size."""

    merit: float
    size: float

    @classmethod
    def of(cls, metric: MetricPlugin, predictions: Predictions) -> "Rating":
        value = measure(metric, predictions)
        merit = -np.inf if np.isnan(value) else as_merit(metric, value)
        return cls(merit, predictions.mean_size)


def are_best(merits: Array, metric: str) -> Array:
    best = np.fmax.reduce(merits, initial=-np.inf)
    if not best > -np.inf:
        raise InputError(
            f"{metric} is undefined on the calibration rows, whatever the parameter. "
            "Tune by another."
        )
    return np.asarray(merits >= best - _TIE)


def place_of_best(pieces: Iterable[Array], metric: MetricPlugin) -> int:
    """The first place at which a metric is at its best, in values that come some at a time."""
    places, merits = [], []
    n_seen = 0
    for values in pieces:
        own = as_merit(metric, values)
        leaders = np.flatnonzero(own >= np.fmax.reduce(own, initial=-np.inf) - _TIE)
        places.append(n_seen + leaders)
        merits.append(own[leaders])
        n_seen += len(own)
    is_best = are_best(np.concatenate(merits), metric.name)
    return int(np.concatenate(places)[is_best.argmax()])


def best_rated(ratings: Sequence[Rating], metric: str) -> int:
    """The place of the best. A tie goes to the smaller sets, then to the earlier."""
    merits, sizes = np.array(ratings).T
    sizes_of_best = np.where(are_best(merits, metric), sizes, np.inf)
    return int(sizes_of_best.argmin())
