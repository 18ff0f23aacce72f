"""The results of a run."""

from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.arrays import Array, unpack_sets
from ..core.design import SplitName
from ..core.errors import InputError, listed, unknown
from ..core.messages import warn
from ..core.status import FAILED
from ..plugins import registry
from ..plugins.records import MetricPlugin
from ..scoring import guarantees
from ..scoring.comparison import Comparison, entry_name
from ..scoring.designs import TestRows
from ..scoring.leaderboard import Leaderboard
from ..scoring.metrics import Predictions, measure, row_scores
from ..scoring.records import DatasetFacts, MetricFacts, Row
from . import frames, stored
from .formats.cells import Cells
from .formats.markup import as_html
from .formats.text import as_text
from .record import Record


def _contradicted(record: Record) -> set[Row]:
    sizes = {dataset.name: dataset.rows for dataset in record.manifest.datasets}
    return guarantees.contradicted(
        [
            (row, len(record.truths[row.split].labels), sizes[row.split.dataset]["calibration"])
            for row in record.rows
            if row.guarantee is not None
        ]
    )


class Results:
    """What `bench.run` returns, and what `Results.load` reads from a result folder.

    table: one row for each dataset, model, method and seed, as in results.csv.
    settings: for the same rows, the name of the `rule` and of the `tuner`, and every parameter as
        it was used, such as `model.epochs`, `rule.beta` and `tuner.p`. The table ends with these.
    curves: coverage and mean size on the first seed's test rows, at several values of each rule's
        parameter. Only a run with a result folder has them.
    manifest: the resolved suite, versions, data checksums and notes, as in manifest.json.
    """

    def __init__(self, record: Record) -> None:
        self._record = record
        self._datasets = {dataset.name: dataset for dataset in record.manifest.datasets}
        self._comparisons: dict[tuple[object, ...], Comparison] = {}
        self._broken = _contradicted(record)
        methods = [row for row in record.rows if not row.baseline]
        self.table = frames.results_frame(methods, record.manifest.metrics, self._broken)
        self.settings = frames.settings_frame(methods)
        self.curves = frames.curves_frame(record.curves)
        self.manifest = stored.manifest_to_json(record.manifest)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Results":
        """Read a result folder. It needs no cache, plugin or data."""
        return cls(stored.read_record(Path(path)))

    def _dataset(self, name: str | None) -> DatasetFacts:
        if name is None:
            return self._record.manifest.datasets[0]
        if name not in self._datasets:
            raise unknown("dataset", name, self._datasets)
        return self._datasets[name]

    def classes(self, dataset: str | None = None) -> list[str]:
        """What each column of the sets means. Here and below, `dataset` is the first by default."""
        return list(self._dataset(dataset).classes)

    def labels(self, dataset: str | None = None, seed: int = 0) -> Array:
        """The test rows' true classes, as column numbers."""
        split = SplitName(self._dataset(dataset).name, seed)
        if split not in self._record.truths:
            raise InputError(f"The run has no test rows for seed {seed}.")
        return self._record.truths[split].labels.copy()

    def sets(self, model: str, method: str, dataset: str | None = None, seed: int = 0) -> Array:
        """A method's sets on the test rows, bool (n, K)."""
        split = SplitName(self._dataset(dataset).name, seed)
        for row in self._record.rows:
            is_wanted = (row.method, row.model, row.split) == (method, model, split)
            if is_wanted and row.sets is not None:
                return self._sets(row)
        raise InputError(
            f"The run has no sets of {model}/{method} on {split.dataset}, seed {seed}."
        )

    def _sets(self, row: Row) -> Array:
        assert row.sets is not None
        return unpack_sets(row.sets, len(self.classes(row.split.dataset)))

    def _predictions(self, row: Row) -> Predictions:
        return Predictions.of(self._record.truths[row.split].labels, self._sets(row), row.top)

    def _row_scores(self, name: str, builtin: MetricPlugin | None, row: Row) -> Array | None:
        if builtin is None:
            return row.row_scores.get(name)
        return row_scores(builtin, self._predictions(row))

    def _also_scored(self, row: Row, metric: MetricPlugin) -> Row:
        if row.sets is None:
            return row
        score = measure(metric, self._predictions(row))
        return replace(row, scores=row.scores | {metric.name: score})

    def _test_rows(self, rows: list[Row], name: str, builtin: MetricPlugin | None) -> TestRows:
        splits = dict.fromkeys(row.split for row in rows)
        truths = [self._record.truths[split] for split in splits if split in self._record.truths]
        are_shared = all(np.array_equal(truth.labels, truths[0].labels) for truth in truths)
        groups = truths[0].groups if truths else None
        return TestRows(partial(self._row_scores, name, builtin), builtin, groups, are_shared)

    def _promising(self, level: float) -> list[Row]:
        """The rows of the methods that guarantee this coverage, and the baselines'."""
        rows = self._record.rows
        entries = {(row.model, row.method) for row in rows if row.guarantee == level}
        if not entries:
            raise InputError(f"No method of the run guarantees coverage {level:g}.")
        return [row for row in rows if row.baseline or (row.model, row.method) in entries]

    def _leaderboard(self, name: str, dataset: str | None, level: float | None) -> Leaderboard:
        """A built-in metric that the run did not score is scored now, from the stored sets."""
        datasets = self._record.manifest.datasets if dataset is None else [self._dataset(dataset)]
        rows = self._record.rows if level is None else self._promising(level)
        rows = [row for row in rows if dataset in (None, row.split.dataset)]
        broken = self._broken
        metrics = dict(self._record.manifest.metrics)
        builtin = registry.builtins(MetricPlugin).get(name)
        if name not in metrics:
            if builtin is None:
                raise unknown("metric", name, metrics)
            metrics[name] = MetricFacts.of(builtin)
            scored = {row: self._also_scored(row, builtin) for row in rows}
            rows = list(scored.values())
            broken = {scored[row] for row in broken if row in scored}
        elif metrics[name].plugin:
            builtin = None
        test = self._test_rows(rows, name, builtin)
        return Leaderboard(rows, datasets, metrics, name, test, broken)

    def compare(
        self,
        rank_by: str | None = None,
        against: str | None = None,
        dataset: str | None = None,
        *,
        guarantee: float | None = None,
    ) -> Comparison:
        """The leaderboard with its statistics: `.table`, `.finding`, `.method` and `.p_values`.

        `rank_by` and `against` default to the run's own. With no `dataset`, it is over all of them.
        With `guarantee`, it holds only the methods that promise that coverage.
        """
        manifest = self._record.manifest
        metric = rank_by or manifest.rank_by
        if metric not in manifest.metrics:
            metric = metric.replace("_", "-")
        if guarantee is None:
            against = against or manifest.against
        question = metric, against, dataset, guarantee
        if question not in self._comparisons:
            leaderboard = self._leaderboard(metric, dataset, guarantee)
            self._comparisons[question] = leaderboard.comparison(against)
        return self._comparisons[question]

    def leaderboard(
        self, rank_by: str | None = None, against: str | None = None, dataset: str | None = None
    ) -> pd.DataFrame:
        """One row for each method, best first, with intervals and paired differences."""
        return self.compare(rank_by, against, dataset).table.copy()

    def intervals(self, dataset: str | None = None) -> pd.DataFrame:
        """Every metric's `mean`, `low` and `high` for each method; NaN if a run has no value."""
        tables = {}
        for metric in self._record.manifest.metrics:
            table = self._leaderboard(metric, dataset, None).intervals()
            tables[metric] = table.set_index(["model", "method"]).sort_index()
        return pd.concat(tables, names=["metric"]).reset_index()

    def _problems(self) -> list[str]:
        """A line for each thing that failed."""
        failed = self.table[self.table["status"] == FAILED]
        problems = []
        for (model, method, reason), rows in failed.groupby(
            ["model", "method", "reason"], sort=False
        ):
            datasets = listed(rows["dataset"].unique(), 3)
            problems.append(f"{entry_name(model, method)} failed on {datasets}: {reason}")
        for what, reason in self._record.manifest.failures.items():
            problems.append(f"The {what} failed: {reason}")
        return problems

    def _warn_of_broken_guarantees(self) -> None:
        for text in self.compare()._contradictions if self._broken else ():
            warn(text)

    def _shown(self, table: pd.DataFrame) -> Cells:
        comparison = self.compare()
        notes = [comparison.method, *comparison.remarks, *self._record.manifest.notes]
        return Cells.of(table, comparison.finding, notes)

    def __repr__(self) -> str:
        return as_text(self._shown(self.compare().brief), 80, shorten=True)

    def _repr_html_(self) -> str:
        return as_html(self._shown(self.compare().display))
