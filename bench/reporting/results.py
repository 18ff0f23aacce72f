"""The results of a run."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, unpack_sets
from ..core.design import FAILED, TEST, Level, SplitName, level_in_words, usual_level
from ..core.errors import InputError, listed, unknown
from ..core.hierarchy import Hierarchy
from ..core.messages import printable, warn
from ..plugins.option_fields import as_texts
from ..scoring.comparison import Comparison, entry_name
from ..scoring.leaderboard import Question
from ..scoring.result_rows import DatasetFacts, Row, Truth, broken_in_words, broken_rows, free_name
from . import frames, stored
from .formats.cells import Cells
from .formats.markup import as_html
from .formats.text import as_text
from .plotting import figure_named
from .ranking import Ranking
from .record import Record
from .wording import Wording

_MOST_SHOWN = 15


class Results:
    """The results of a comparison, as `run` returns them and `Results.load` reads them.

    Attributes
    ----------
    table : DataFrame
        A row for each dataset, model, method, seed, fold and level, as in results.csv.
    settings : DataFrame
        For the same rows: the `fold`, `test` and `sweep.NAME`, the names of the `rule` and the
        `tuner`, and every parameter as it was used, such as `model.epochs`, `rule.beta` and
        `tuner.p`. `table` ends with these columns.
    timings : DataFrame
        For the same rows, the seconds to `train`, `tune` and `predict`.
    curves : DataFrame
        A few metrics on the first split's test rows, at several values of each rule's parameter.
    manifest : dict
        The suite as it was run, versions, checksums of the data and notes, as in manifest.json.
    levels : list of dict
        Each level of a sweep, or each of several test files. `at` picks one.

    Examples
    --------
    >>> results = bench.run(data="iris", models=["nbc"], methods=["vacuous", "argmax"], jobs=0)
    >>> results.leaderboard()[["rank", "method", "size"]]
       rank   method  size
    0     1   argmax   1.0
    1     2  vacuous   3.0
    >>> results.sets("nbc", "argmax").shape
    (30, 3)
    """

    def __init__(self, record: Record, broken: Collection[Row] | None = None) -> None:
        self._record = record
        self._datasets = {dataset.name: dataset for dataset in record.manifest.datasets}
        self._comparisons: dict[tuple[object, ...], Comparison] = {}
        self._at_level: dict[Level, Results] = {}
        self._broken = broken_rows(record.rows) if broken is None else broken
        self._ranking = Ranking(record, self._broken)
        methods = [row for row in record.rows if not row.baseline]
        self.table = frames.results_frame(methods, record.manifest, self._broken)
        self.settings = frames.settings_frame(methods, record.manifest)
        self.timings = frames.timings_frame(methods, record.manifest)
        self.curves = frames.curves_frame(record.curves)
        self.manifest = stored.manifest_to_json(record.manifest)
        self.levels = [dict(level) for level in record.manifest.levels]

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Results":
        """Read a result folder. It needs no cache, plugin or data."""
        return cls(stored.read_record(Path(path)))

    @cached_property
    def _usual(self) -> dict[str, Any]:
        return usual_level(self._record.manifest.levels)

    def at(self, level: Mapping[str, Any] | None = None) -> "Results":
        """The results at one level of a sweep, such as {"noise": 0.2} or {"test": "march"}.

        An axis that you leave out takes the value at which it changes nothing, or else its first
        value. With all axes left out, that is the usual level, which `sets`, `labels`, `rows` and
        `compare` use.
        """
        levels = self._record.manifest.levels
        wanted = self._usual | dict(level or {})
        if wanted not in levels:
            known = "; ".join(map(level_in_words, levels[:6])) or "none"
            raise InputError(f"The run has no level {level_in_words(wanted)}. Some are: {known}.")
        if len(levels) == 1:
            return self
        key = tuple(levels[levels.index(wanted)].items())
        if key not in self._at_level:
            self._at_level[key] = Results(self._record.at(key), self._broken)
        return self._at_level[key]

    @property
    def protocol(self) -> str:
        """Which rows the models train on, in words. It is empty if the run trains no model."""
        manifest = self._record.manifest
        if not any(dataset.rows.get("train") for dataset in manifest.datasets):
            return ""
        if n_folds := manifest.suite.get("cross"):
            return (
                f"Cross-fitting: all methods train on all rows but the test rows, and rules learn "
                f"from their evidence out of {n_folds} folds."
            )
        if manifest.suite["refit"]:
            return (
                "Refit: a method that needs no calibration rows trains on them too, and so then "
                "does the argmax that its model's methods are compared with."
            )
        return "No refit: all methods train on the same rows, less any for calibration."

    def _dataset(self, name: str | None) -> DatasetFacts:
        if name is None:
            return self._record.manifest.datasets[0]
        if name not in self._datasets:
            raise unknown("dataset", name, self._datasets)
        return self._datasets[name]

    def _split(self, dataset: str | None, seed: int, fold: int) -> SplitName:
        return SplitName(self._dataset(dataset).name, seed, fold, tuple(self._usual.items()))

    def _truth(self, split: SplitName) -> Truth:
        if split not in self._record.truths:
            raise InputError(f"The run has no test rows for {split}.")
        return self._record.truths[split]

    def classes(self, dataset: str | None = None) -> list[str]:
        """What each column of the sets means. Here and below, `dataset` is the first by default."""
        return list(self._dataset(dataset).classes)

    def labels(self, dataset: str | None = None, seed: int = 0, fold: int = 0) -> Array:
        """The test rows' true classes, as column numbers. An unknown label is -1."""
        return self._truth(self._split(dataset, seed, fold)).labels.copy()

    def segments(self, dataset: str | None = None, seed: int = 0, fold: int = 0) -> Array | None:
        """The test rows' segments, if they have any."""
        segments = self._truth(self._split(dataset, seed, fold)).inputs.get("segments")
        return None if segments is None else segments.copy()

    def times(self, dataset: str | None = None, seed: int = 0, fold: int = 0) -> Array | None:
        """The test rows' times, if they have any."""
        times = self._truth(self._split(dataset, seed, fold)).times
        return None if times is None else times.copy()

    def parents(self, dataset: str | None = None) -> Hierarchy | None:
        """The groups of the classes, if they have any."""
        facts = self._dataset(dataset)
        parents: Hierarchy | None = (facts.inputs | {"classes": facts.classes}).offered("parents")
        return parents

    def rows(self, dataset: str | None = None, seed: int = 0, fold: int = 0) -> dict[str, Array]:
        """The numbers of the `train`, `calibration` and `test` rows, from 0 in their own file."""
        rows = self._truth(self._split(dataset, seed, fold)).rows
        if not rows:
            raise InputError("These results are from a release that did not record the rows.")
        return {part: numbers.copy() for part, numbers in rows.items()}

    def sets(
        self, model: str, method: str, dataset: str | None = None, seed: int = 0, fold: int = 0
    ) -> Array:
        """A method's sets on the test rows, bool (n, K)."""
        split = self._split(dataset, seed, fold)
        for row in self._record.rows:
            is_wanted = (row.method, row.model, row.split) == (method, model, split)
            if is_wanted and row.sets is not None:
                return unpack_sets(row.sets, len(self.classes(dataset)))
            if is_wanted and row.stored:
                raise InputError(
                    f"{model}/{method} is from {row.stored}, which holds no sets of it."
                )
        raise InputError(f"The run has no sets of {model}/{method} on {split}.")

    def scores(self, metric: str) -> pd.Series:
        """A metric for each row of `table`. A built-in one need not have been scored by the run."""
        name = self._ranking.metric_named(metric)
        return pd.Series(self._ranking.scores(name), name=name)

    def compare(
        self,
        rank_by: str | None = None,
        against: str | None = None,
        dataset: str | None = None,
        *,
        guarantee: float | None = None,
        require: str | Sequence[str] | None = None,
    ) -> Comparison:
        """The leaderboard with its statistics: `.table`, `.finding`, `.method` and `.p_values`.

        `rank_by`, `against` and `require` default to the run's own. With no `dataset`, it is over
        all of them. With `guarantee`, it holds only the methods that promise that coverage.
        """
        if self.at() is not self:
            return self.at().compare(
                rank_by, against, dataset, guarantee=guarantee, require=require
            )
        manifest = self._record.manifest
        metric = self._ranking.metric_named(rank_by or manifest.rank_by)
        if guarantee is None:
            against = against or manifest.against
            require = manifest.suite.get("require") if require is None else require
        bounds = as_texts(require or ())
        key = metric, against, dataset, guarantee, bounds
        if key not in self._comparisons:
            facts = None if dataset is None else self._dataset(dataset)
            question = self._ranking.question(metric, facts, bounds, guarantee is not None)
            leaderboard = self._ranking.leaderboard(question, facts, guarantee)
            self._comparisons[key] = leaderboard.comparison(against)
        return self._comparisons[key]

    def promises(self) -> pd.DataFrame:
        """The methods that make a promise, in the leaderboard's order, at the usual level.

        The columns are `model`, `method`, the promise's `metric` and `level`, whether it is
        `guaranteed`, whether it is about known labels only (`known_only`), its `words`, and whether
        it is `kept`. A promise is kept if the method is ranked, and so the test rows do not
        contradict it.
        """
        return self.compare().promises

    def plot(self, name: str) -> Any:
        """The matplotlib figure that a result folder holds under that name, less its suffix.

        Every run has "errors-answered", "coverage-size" and "scores". A wrong name lists them all.
        """
        record = self._record
        return figure_named(name, self, record.manifest.reports, record.collected)

    def _at_each_level(self, table_of: Callable[["Results"], pd.DataFrame]) -> pd.DataFrame:
        tables = []
        for level in self._record.manifest.levels:
            columns = {}
            for axis, value in level.items():
                column = axis if axis == TEST else f"sweep.{axis}"
                columns[free_name(column, self._record.manifest.metrics)] = value
            tables.append(table_of(self.at(level)).assign(**columns))
        return pd.concat(tables, ignore_index=True)

    def leaderboard(
        self,
        rank_by: str | None = None,
        against: str | None = None,
        dataset: str | None = None,
        *,
        require: str | Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """Each method at each level, best first, with intervals and paired differences."""
        return self._at_each_level(
            lambda one: one.compare(rank_by, against, dataset, require=require).table
        )

    def _intervals(self, dataset: str | None, metrics: Collection[str]) -> pd.DataFrame:
        facts = None if dataset is None else self._dataset(dataset)
        tables = {}
        for metric in map(self._ranking.metric_named, metrics):
            table = self._ranking.leaderboard(Question(metric), facts).intervals()
            tables[metric] = table.set_index(["model", "method"]).sort_index()
        return pd.concat(tables, names=["metric"]).reset_index()

    def intervals(
        self, dataset: str | None = None, metrics: Collection[str] | None = None
    ) -> pd.DataFrame:
        """Each metric's `mean`, `low` and `high` for each method; NaN if a run has no value."""
        names = metrics or self._record.manifest.metrics
        return self._at_each_level(lambda one: one._intervals(dataset, names))

    def _problems(self) -> list[str]:
        """A line for each thing that failed."""
        failed = self.table[
            (self.table["status"] == FAILED) & ~np.array(self.settings.get("stored", False))
        ]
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
        by_method: dict[str, list[Row]] = {}
        for row in self._record.rows:
            if row in self._broken:
                by_method.setdefault(entry_name(row.model, row.method), []).append(row)
        for name, rows in by_method.items():
            warn(broken_in_words(self._record.manifest.labels.get(name, name), rows))

    def _shown(self) -> Cells:
        """The top of the leaderboard."""
        comparison = self.compare()
        manifest = self._record.manifest
        table = comparison.brief
        if len(comparison.promises):
            table["promise"] = comparison.display["guarantee"]
        notes = [comparison.best_keeper, *comparison.legend, *comparison.remarks, *manifest.notes]
        if len(table) > _MOST_SHOWN:
            notes.insert(0, f"{len(table) - _MOST_SHOWN} more methods are in leaderboard().")
        if self._usual:
            notes.insert(0, f"This is at {level_in_words(self._usual)}.")
        digits = manifest.suite["digits"]
        cells = Cells.of(table.head(_MOST_SHOWN), "", list(filter(None, notes)), digits)
        return replace(Wording.of(manifest).table(cells), title=printable(comparison.finding))

    def __repr__(self) -> str:
        return as_text(self._shown(), 80, shorten=True)

    def _repr_html_(self) -> str:
        return as_html(self._shown())
