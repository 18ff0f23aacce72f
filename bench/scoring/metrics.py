"""Scoring sets. A metric scores each row, and the rows are then averaged."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import InputError, MethodError
from ..core.evidence import Array, as_sets, read_only
from ..core.labels import class_list, encode, named_columns
from ..plugins import registry
from ..plugins.limits import UTILITY
from ..plugins.plugin import Plugin

MAIN = ("acc", "u50", "u65", "u80", "impr.acc", "size", "determinacy")


def _utility(name: str) -> Plugin:
    """uNN: the quadratic in z = hit / size through (0, 0), (1/2, NN/100) and (1, 1)."""
    bend = int(name[1:]) / 25 - 2

    def utility(hit: Array, size: Array) -> Array:
        """Utility-discounted accuracy (Zaffalon, Corani and Mauá 2012). Any of u50 to u99 works."""
        z = 1 / np.arange(size.max() + 1).clip(min=1)
        return np.asarray((z + bend * z * (1 - z)).take(size) * hit)

    return Plugin("metric", name, utility)


def find_metric(name: str) -> Plugin:
    if not isinstance(name, str):
        raise InputError(f"A metric is given by its name, such as u65, not {name!r}.")
    if UTILITY.fullmatch(name):
        return _utility(name)
    try:
        return registry.find("metric", name)
    except InputError as error:
        raise InputError(f"{error} Any of u50 to u99, such as u65, also works.") from None


def all_metrics(extra: Iterable[str] = ()) -> dict[str, Plugin]:
    """The main metrics, then every other registered one, then `extra`."""
    metrics = (find_metric(name) for name in (*MAIN, *registry.available("metric"), *extra))
    return {metric.name: metric for metric in metrics}


def is_own(metric: Plugin) -> bool:
    """Whether every installation has this metric."""
    return metric.builtin or metric.function.__module__ == __name__


def outcome(y: Array, sets: Array, top: Array | None = None) -> dict[str, Any]:
    """All that a metric can ask for. `top` is -1 where the model names no single class."""
    return {
        "y": read_only(y),
        "sets": read_only(sets),
        "hit": read_only(sets[np.arange(len(y)), y]),
        "size": read_only(np.einsum("nk->n", sets, dtype=np.intp)),
        "top": read_only(np.full(len(y), -1) if top is None else top),
        "n_classes": sets.shape[1],
    }


def row_scores(metric: Plugin, inputs: dict[str, Any]) -> Array:
    """A metric's scores, as (n, m). Unless the metric combines several means, m is 1."""
    scores = np.asarray(metric(**inputs), dtype=float)
    n_rows = len(inputs["y"])
    if scores.shape[:1] != (n_rows,) or scores.ndim != (2 if metric.combine else 1):
        raise MethodError(
            f"The metric {metric.name} must give one score for each of {n_rows} rows, not shape {scores.shape}."
        )
    return scores.reshape(n_rows, -1)


def summarise(metric: Plugin, sums: Array, counts: Array) -> Array:
    """The metric, from the sums and counts of its row scores, (..., m). A mean over no rows is NaN."""
    means = sums / np.where(counts > 0, counts, np.nan)
    return np.asarray(metric.combine(means) if metric.combine else means[..., 0])


def mean_score(metric: Plugin, scores: Array) -> float:
    return float(summarise(metric, np.nansum(scores, axis=0), (~np.isnan(scores)).sum(axis=0)))


def score(
    y: ArrayLike, sets: ArrayLike, *, classes: Iterable[Any] | None = None, metrics: Iterable[str] | None = None
) -> dict[str, float]:
    """Score bool `sets` (n, K) against the labels `y` (n,): every metric, or those named.

    Labels are column numbers, unless `classes` or a DataFrame's columns name the classes.
    """
    table, names = named_columns(sets, classes)
    matrix = as_sets(table)
    inputs = outcome(encode(y, matrix.shape, names and class_list(names, matrix.shape[1])), matrix)
    wanted = [metrics] if isinstance(metrics, str) else metrics
    chosen = all_metrics() if wanted is None else {name: find_metric(name) for name in wanted}
    return {name: mean_score(metric, row_scores(metric, inputs)) for name, metric in chosen.items()}
