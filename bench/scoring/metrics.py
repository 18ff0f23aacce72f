"""Scoring sets. A metric scores each row, and the rows are then averaged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, of_truth, read_only, set_sizes
from ..core.errors import InputError, MethodError, NotApplicable, unknown
from ..core.evidence import SETS, Kind
from ..core.inputs import FLAGGED, FOR_METRICS, Context, implied_metrics, paired_inputs, taking
from ..core.labels import (
    UNKNOWN,
    UNLABELLED,
    class_list,
    encode,
    label_list,
    named_columns,
    warn_of_idle_columns,
)
from ..core.pairing import paired
from ..core.rows import one_of_each_group
from ..core.set_lists import from_lists
from ..core.values import admitted
from ..plugins import registry
from ..plugins.base import call_with
from ..plugins.limits import UTILITY
from ..plugins.parts import parse_part, part_name, split_part, with_texts
from ..plugins.records import MetricPlugin

MAIN = ("acc", "u50", "u65", "u80", "impr.acc", "size", "determinacy")


@dataclass(frozen=True, eq=False)
class Grouped:
    """It stands for an array (n, groups) that is NaN but for one cell in each row.

    scores, groups: (n,). A row whose score is NaN, or whose group is negative, counts in none.
    names: of the groups.
    """

    scores: Array
    groups: Array
    names: Sequence[Any]

    @property
    def n_groups(self) -> int:
        return len(self.names)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.scores), self.n_groups

    @property
    def counted(self) -> Array:
        """The numbers of the rows that count."""
        return np.flatnonzero((self.groups >= 0) & ~np.isnan(self.scores))

    def totals(self) -> tuple[Array, Array]:
        """Each group's sum of scores, and its number of rows."""
        rows = self.counted
        sums = np.bincount(self.groups[rows], self.scores[rows], minlength=self.n_groups)
        return sums, np.bincount(self.groups[rows], minlength=self.n_groups)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        is_own = self.groups[:, None] == np.arange(self.n_groups)
        return np.where(is_own, self.scores[:, None], np.nan)


RowScores = Array | Grouped


def find_metric(name: str) -> MetricPlugin:
    if not isinstance(name, str):
        raise InputError(f"A metric is given by its name, such as u65, not {name!r}.")
    metric = registry.get(MetricPlugin, part_name(name))
    if metric is None:
        names = (one for one in registry.available(MetricPlugin) if not UTILITY.fullmatch(one))
        error = unknown("metric", name, sorted({*names, *MAIN}))
        raise InputError(f"{error} Any of u50 to u99 also works.")
    return as_named(metric, name)


def as_named(metric: MetricPlugin, text: str) -> MetricPlugin:
    """With the parameters that the text sets, which become a part of its name."""
    _, given = split_part(text)
    metric.resolve(parse_part(text)[1])
    return replace(metric, name=with_texts(metric.name, given.items())) if given else metric


def all_metrics(extra: Iterable[str] = ()) -> dict[str, MetricPlugin]:
    """The main metrics, then the others that are always scored, then `extra`."""
    usual = [name for name, metric in registry.available(MetricPlugin).items() if metric.always]
    metrics = map(find_metric, (*MAIN, *usual, *extra))
    return {metric.name: metric for metric in metrics}


@dataclass(frozen=True, eq=False)
class Predictions:
    """All that a metric can ask for. `top` is -1 where the model names no single class."""

    y: Array
    sets: Array
    hit: Array
    size: Array
    top: Array
    unknown: Array
    context: Context

    @classmethod
    def of(
        cls, y: Array, sets: Array, top: Array | None = None, context: Context | None = None
    ) -> "Predictions":
        is_unknown = y == UNKNOWN
        hit = of_truth(sets, y) & (y >= 0)
        if top is None:
            top = np.full(len(y), -1)
        y, sets, hit, size, top, unknown = map(
            read_only, (y, sets, hit, set_sizes(sets), top, is_unknown)
        )
        return cls(y, sets, hit, size, top, unknown, context or Context())

    def independent(self) -> "Predictions":
        """One row of each group, which is a labelled one if it has any."""
        if "groups" not in self.context:
            return self
        groups, is_labelled = self.context["groups"], self.y != UNLABELLED
        eligible = np.flatnonzero(is_labelled | ~np.isin(groups, groups[is_labelled]))
        return self.take(eligible[one_of_each_group(groups[eligible], seed=0)])

    def take(self, rows: Array) -> "Predictions":
        return self.of(self.y[rows], self.sets[rows], self.top[rows], self.context.take(rows))

    @property
    def classes(self) -> list[str]:
        return list(map(str, self.context.get("classes") or range(self.sets.shape[1])))

    def offered_to(self, metric: MetricPlugin) -> dict[str, Any]:
        needed = {name: self.context.offered(name) for name in metric.needs}
        offered = {**needed, **vars(self), "n_classes": self.sets.shape[1]}
        return offered | {"classes": self.classes} if "classes" in metric.needs else offered

    def with_class_for_unknown(self) -> "Predictions":
        """No set holds it, so a metric that looks a label up finds a miss."""
        if not self.unknown.any():
            return self
        context = self.context | {"classes": [*self.classes, "unknown"]}
        if "proba" in context:
            context |= {"proba": np.pad(context["proba"], ((0, 0), (0, 1)))}
        return replace(
            self,
            y=np.where(self.unknown, self.sets.shape[1], self.y),
            sets=np.pad(self.sets, ((0, 0), (0, 1))),
            context=context,
        )

    @property
    def coverage(self) -> float:
        return float(self.hit.mean())

    @property
    def mean_size(self) -> float:
        return float(self.size.mean())


def _grouped(metric: MetricPlugin, given: Any, n_rows: int) -> Grouped:
    if isinstance(given, tuple) and len(given) == 3:
        scores, groups = np.asarray(given[0], dtype=float), np.asarray(given[1])
        names = list(given[2]) if np.ndim(given[2]) else range(int(given[2]))
        is_by_row = scores.shape == groups.shape == (n_rows,)
        if is_by_row and groups.dtype.kind == "i" and (groups < len(names)).all():
            return Grouped(scores, groups, names)
    raise MethodError(
        f"The metric {metric.name} must give a score for each row, the number of each row's group, "
        "and how many groups there are, or their names."
    )


def row_scores(metric: MetricPlugin, predictions: Predictions) -> RowScores:
    """A metric's scores, as (n, m). Unless the metric combines several means, m is 1."""
    n_rows = len(predictions.y)
    if predictions.context.lacking(metric.needs):
        return np.full((n_rows, 1), np.nan)
    if "y" in metric.inputs:
        predictions = predictions.with_class_for_unknown()
    given = metric(params=metric.params, **predictions.offered_to(metric))
    if metric.grouped:
        return _grouped(metric, given, n_rows)
    scores = np.asarray(given, dtype=float)
    n_axes = 2 if metric.combine else 1
    if scores.ndim != n_axes or len(scores) != n_rows:
        raise MethodError(
            f"The metric {metric.name} must give one score for each of {n_rows} rows, "
            f"not shape {scores.shape}."
        )
    return scores.reshape(n_rows, -1)


def summarise(metric: MetricPlugin | None, sums: Array, counts: Array) -> Array:
    """The metric, from the sums and counts of its row scores, (..., m).

    A mean over no rows is NaN. With no `metric`, it is the plain mean.
    """
    means = sums / np.where(counts > 0, counts, np.nan)
    if metric and metric.combine:
        return np.asarray(call_with(metric.combine, metric.params, means))
    return np.asarray(means[..., 0])


def totals(scores: RowScores) -> tuple[Array, Array]:
    """The sums and counts of row scores, (m,)."""
    if isinstance(scores, Grouped):
        return scores.totals()
    is_counted = ~np.isnan(scores)
    sums = np.where(is_counted, scores, 0).sum(axis=0)
    return sums, np.einsum("nm->m", is_counted, dtype=np.intp)


def mean_score(metric: MetricPlugin, scores: RowScores) -> float:
    """The metric, from its row scores."""
    sums, counts = totals(scores)
    return float(summarise(metric, sums, counts)) if counts.any() else np.nan


def measure(metric: MetricPlugin, predictions: Predictions) -> float:
    return mean_score(metric, row_scores(metric, predictions))


@taking([*FLAGGED, *FOR_METRICS])
def score(
    y: ArrayLike,
    sets: ArrayLike,
    *,
    classes: Iterable[Any] | None = None,
    metrics: Iterable[str] | None = None,
    **inputs: Any,
) -> dict[str, float]:
    """Score sets against the true labels.

    Parameters
    ----------
    y : array
        The labels. They are column numbers, unless `classes` or a DataFrame's columns name the
        classes.
    sets : array of bool, (rows, classes)
        Or a list of classes for each row, as `predict_labels` gives them.
    classes : list, optional
        The class of each column.
    metrics : list of str, optional
        By default, all the usual ones.

    Returns
    -------
    dict
        The value of each metric.

    Examples
    --------
    >>> bench.score([1, 0], [[True, True, False], [True, False, False]], metrics=["u65", "size"])
    {'u65': 0.825, 'size': 1.5}
    """
    y, inputs = paired(y, sets), paired_inputs(inputs, sets)
    given = None if classes is None else list(admitted(classes))
    table, names = named_columns(*from_lists(sets, y, given, label_list(inputs.get("unknown"))))
    matrix = np.asarray(SETS.check(table))
    if names is not None:
        names = class_list(names, matrix.shape[1])
    context = Context.of(len(matrix), names or range(matrix.shape[1]), inputs)
    labels = encode(y, matrix.shape, names, context.get("unknown_labels", ()))
    predictions = Predictions.of(labels, matrix, context=context)
    if classes is None:
        warn_of_idle_columns(table, predictions.y, "The sets")
    if metrics is None:
        chosen = all_metrics(implied_metrics(context.arguments))
    else:
        chosen = named_metrics(metrics)
        check_can_score(chosen.values(), context)
    return {name: measure(metric, predictions) for name, metric in chosen.items()}


def with_proba(
    context: Context, metrics: Iterable[MetricPlugin], kind: Kind, evidence: Any
) -> Context:
    """With the evidence's probabilities, if it has any and one of the metrics needs them."""
    is_needed = any("proba" in metric.needs for metric in metrics)
    return (
        context | {"proba": kind.probabilities(evidence)}
        if is_needed and kind.has_probabilities
        else context
    )


def check_can_score(metrics: Iterable[MetricPlugin], context: Context) -> None:
    try:
        for metric in metrics:
            context.check_has(metric.needs, metric.name)
    except NotApplicable as error:
        raise InputError(str(error)) from None


def named_metrics(names: Iterable[str]) -> dict[str, MetricPlugin]:
    """The metrics under the names as they were given, which may be a single name."""
    if isinstance(names, str):
        names = [names]
    return {name: find_metric(name) for name in names}
