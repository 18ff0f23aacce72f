"""Putting a record of one level to the leaderboard."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from ..core.errors import InputError, unknown
from ..plugins import registry
from ..plugins.limits import UTILITY
from ..plugins.parts import part_name, split_part, with_texts
from ..plugins.records import MetricPlugin
from ..scoring.comparison import Display
from ..scoring.designs import Measured
from ..scoring.leaderboard import Leaderboard
from ..scoring.metrics import RowScores, as_named, measure, row_scores
from ..scoring.result_rows import DatasetFacts, MetricFacts, Row
from .record import Record


def _builtin(name: str) -> MetricPlugin | None:
    metric = registry.builtins(MetricPlugin).get(part_name(name))
    return as_named(metric, name) if metric else None


def _changes(name: str, row: Row) -> list[float] | None:
    """uNN is linear in NN, so two of its kind give all."""
    if row.changes is None:
        return None
    if UTILITY.fullmatch(name) and "u50" in row.changes:
        u50, u80 = np.array([row.changes["u50"], row.changes["u80"]])
        return list(u50 + (int(name[1:]) - 50) / 30 * (u80 - u50))
    return row.changes.get(name, [np.nan])


class Ranking:
    """`broken` are the rows whose guarantee the test rows contradict."""

    def __init__(self, record: Record, broken: Collection[Row]) -> None:
        self._record = record
        self._broken = broken

    def metric_named(self, name: str) -> str:
        if name in self._record.manifest.metrics:
            return name
        own_name, given = split_part(name)
        return with_texts(own_name.replace("_", "-"), given.items())

    def _row_scores(self, name: str, builtin: MetricPlugin | None, row: Row) -> RowScores | None:
        if builtin is None:
            return row.row_scores.get(name)
        return row_scores(builtin, self._record.predictions(row))

    def _also_scored(self, row: Row, metrics: Collection[MetricPlugin]) -> Row:
        if row.sets is None or not metrics:
            return row
        scores = {metric.name: measure(metric, self._record.predictions(row)) for metric in metrics}
        return replace(row, scores=row.scores | scores)

    def _measured(self, name: str, builtin: MetricPlugin | None) -> Measured:
        suite = self._record.manifest.suite
        return Measured(
            scores=partial(self._row_scores, name, builtin),
            changes=partial(_changes, name),
            metric=builtin,
            truths=self._record.truths,
            is_stratified=suite.get("stratify", False),
            is_resampled=bool(suite.get("resamples")),
        )

    def _promising(self, level: float) -> list[Row]:
        """The rows of the methods that guarantee this coverage, and the baselines'."""
        rows = self._record.rows
        entries = {(row.model, row.method) for row in rows if row.guarantee == level}
        if not entries:
            raise InputError(f"No method of the run guarantees coverage {level:g}.")
        return [row for row in rows if row.baseline or (row.model, row.method) in entries]

    def _unscored(self, names: Collection[str]) -> list[MetricPlugin]:
        """Built-in metrics that the run did not score can be scored now, from the stored sets."""
        scored = self._record.manifest.metrics
        unscored = {name: _builtin(name) for name in names if name not in scored}
        for name, metric in unscored.items():
            if metric is None:
                raise unknown("metric", name, scored)
        return list(filter(None, unscored.values()))

    def scores(self, name: str) -> list[float]:
        unscored = self._unscored([name])
        methods = (row for row in self._record.rows if not row.baseline)
        return [self._also_scored(row, unscored).score(name) for row in methods]

    def leaderboard(
        self, name: str, dataset: DatasetFacts | None, guarantee: float | None = None
    ) -> Leaderboard:
        manifest = self._record.manifest
        shown = list(map(self.metric_named, manifest.suite["metrics"]))
        unscored = self._unscored([name, *shown])
        metrics = {**manifest.metrics, **{one.name: MetricFacts.of(one) for one in unscored}}
        rows = self._record.rows if guarantee is None else self._promising(guarantee)
        scored = {
            row: self._also_scored(row, unscored)
            for row in rows
            if dataset is None or row.split.dataset == dataset.name
        }
        broken = {scored[row] for row in self._broken if row in scored}
        builtin = None if metrics[name].plugin else _builtin(name)
        rows = list(scored.values())
        return Leaderboard(
            rows,
            manifest.datasets if dataset is None else [dataset],
            metrics,
            name,
            self._measured(name, builtin),
            broken,
            Display(manifest.labels, shown, manifest.suite["digits"]),
        )
