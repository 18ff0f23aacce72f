"""Putting a record of one level to the leaderboard."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ..core.errors import InputError, unknown
from ..core.inputs import implied_metrics
from ..plugins import registry
from ..plugins.limits import UTILITY
from ..plugins.parts import part_name, split_part, with_texts
from ..plugins.records import MetricPlugin
from ..scoring.comparison import Display
from ..scoring.designs import Measured
from ..scoring.leaderboard import Leaderboard, Question
from ..scoring.metrics import RowScores, as_named, measure, row_scores
from ..scoring.requirement import Requirement
from ..scoring.result_rows import DatasetFacts, MetricFacts, Row, utility_between
from .record import Record
from .shortfalls import shortfalls


def _builtin(name: str) -> MetricPlugin | None:
    metric = registry.builtins(MetricPlugin).get(part_name(name))
    return as_named(metric, name) if metric else None


def _changes(name: str, row: Row) -> list[float] | None:
    if row.changes is None:
        return None
    if UTILITY.fullmatch(name) and "u50" in row.changes:
        return list(utility_between(name, *np.array([row.changes["u50"], row.changes["u80"]])))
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
        if builtin is None or builtin.needs_more_than_sets:
            return row.row_scores.get(name)
        return None if row.sets is None else row_scores(builtin, self._record.predictions(row))

    def _also_scored(self, row: Row, metrics: Collection[MetricPlugin]) -> Row:
        if not metrics:
            return row
        if row.sets is None:
            return replace(
                row, scores=row.scores | row.utilities(metric.name for metric in metrics)
            )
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
            is_crossed=bool(suite.get("cross")),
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
            if metric.needs_more_than_sets:
                raise InputError(
                    f"{name} needs more than the stored sets. Run again, with --metrics {name}."
                )
        return list(filter(None, unscored.values()))

    def scores(self, name: str) -> list[float]:
        unscored = self._unscored([name])
        methods = (row for row in self._record.rows if not row.baseline)
        return [self._also_scored(row, unscored).score(name) for row in methods]

    def _intervals(self, name: str, dataset: DatasetFacts | None, alpha: float) -> pd.DataFrame:
        return self.leaderboard(Question(name), dataset).intervals(alpha)

    def _counterweight(self, name: str) -> str | None:
        facts = self._record.manifest.metrics.get(name)
        metric = facts if facts and facts.plugin else _builtin(name)
        return metric.counterweight if metric else None

    def question(
        self, name: str, dataset: DatasetFacts | None, require: Sequence[str], is_bounded: bool
    ) -> Question:
        """With `is_bounded`, the methods are already held to one level of coverage."""
        parsed = map(Requirement.parse, require)
        requirements = [replace(one, metric=self.metric_named(one.metric)) for one in parsed]
        required = [one.metric for one in requirements]
        is_bounded = is_bounded or bool(set(required) - {name})
        manifest = self._record.manifest
        datasets = manifest.datasets if dataset is None else [dataset]
        implied = implied_metrics([key for key, value in manifest.suite.items() if value])
        return Question(
            name,
            counterweight=None if is_bounded else self._counterweight(name),
            required=requirements,
            short=shortfalls(self._record, requirements, datasets, self._intervals),
            asked=[*required, *(metric for metric in implied if metric in manifest.metrics)],
        )

    def leaderboard(
        self, question: Question, dataset: DatasetFacts | None, guarantee: float | None = None
    ) -> Leaderboard:
        manifest, name = self._record.manifest, question.metric
        if dataset and dataset.splits and not self._record.truths:
            raise InputError("These are scores alone. To test one dataset, run --with published.")
        shown = list(map(self.metric_named, manifest.suite["metrics"]))
        others = filter(None, [*shown, *question.asked, question.counterweight])
        unscored = self._unscored([name, *others])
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
            question,
            self._measured(name, builtin),
            broken,
            Display(manifest.labels, shown, manifest.suite["digits"]),
        )
