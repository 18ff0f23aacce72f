"""Which sources of chance a run's design has, and how to describe them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.design import Design, SplitName
from ..plugins.records import MetricPlugin
from .metrics import Grouped, RowScores, summarise
from .result_rows import DatasetFacts, Row, Series, Truth
from .statistics import OverDatasets, Uncertainty
from .units import Units
from .variation import (
    DRAWS,
    Bounds,
    Deviations,
    Variation,
    bounds_of_lowest,
    over_repeats,
    over_units,
)

_MOST_CELLS = 50_000_000
_BONFERRONI = "Bonferroni's bound over its rivals"
_BIAS = "the bias of a minimum, by Clopper and Pearson"


@dataclass(frozen=True)
class Assessment:
    """How sure a run's comparisons are.

    covers: what the intervals range over.
    how: it ends "Intervals are ...".
    units: the scores on which wins are counted, (units, methods), and `unit_name` what they are.
    n_rows: how many distinct rows could have been tested.
    of_best: how a method is held against all its rivals at once.
    least_p: the smallest one-sided p-value that the design allows.
    """

    uncertainty: Uncertainty | None
    covers: str
    how: str
    units: Array
    unit_name: str
    n_rows: int
    of_best: str = _BONFERRONI
    least_p: float = 0.0

    def adding(self, source: Variation, how: str) -> "Assessment":
        if self.uncertainty is None:
            return self
        uncertainty = replace(self.uncertainty, sources=[*self.uncertainty.sources, source])
        return replace(self, uncertainty=uncertainty, how=f"{self.how}. They also allow for {how}")


@dataclass(frozen=True)
class Measured:
    """What the statistics need of one metric.

    scores: the metric on each test row of a result, (n, m), if it can be had.
    changes: in a result's score with each resample of its calibration rows, if it has them.
    metric: the plugin that combines the row scores' means, or None if they are plainly averaged.
    is_stratified: the class counts are fixed by design.
    is_crossed: the training rows are also the calibration rows.
    is_resampled: the run resampled the calibration rows wherever the design calls for it.
    """

    scores: Callable[[Row], RowScores | None]
    changes: Callable[[Row], Sequence[float] | None]
    metric: MetricPlugin | None
    truths: Mapping[SplitName, Truth]
    is_stratified: bool
    is_crossed: bool
    is_resampled: bool

    @property
    def is_lowest(self) -> bool:
        return bool(self.metric and self.metric.lowest)


def _over_datasets(scores: Array) -> Assessment:
    how = (
        f"t intervals over the {len(scores)} datasets, taken as independent. "
        "Tests are Wilcoxon's signed-rank"
    )
    of_best = "the largest of its rivals' statistics, with the signs of whole datasets flipped"
    least_p = 0.5 ** len(scores)
    return Assessment(
        OverDatasets.of(scores), "datasets", how, scores, "datasets", 0, of_best, least_p
    )


def _absent(by_split: Array, why: str = "") -> Assessment:
    how = f"absent{why}, as are the tests"
    return Assessment(None, "nothing", how, by_split, "seeds", 1, "", 1)


@dataclass(frozen=True, eq=False)
class _Table:
    """One table's `results`, (splits, variants, methods), and their `scores`, (splits, methods).

    `dataset` is one of its variants.
    """

    dataset: DatasetFacts
    results: Array
    scores: Array
    measured: Measured

    @cached_property
    def _n_folds(self) -> int:
        return 1 + int(self.results[-1, 0, 0].split.fold)

    @property
    def _n_rows(self) -> int:
        rows = self.dataset.rows
        return sum(rows.values()) - rows["train"] * self.measured.is_crossed

    @cached_property
    def _truths(self) -> list[Truth]:
        return [self._truth(row) for row in self.results[:, 0, 0]]

    def _truth(self, row: Row) -> Truth:
        return self.measured.truths[row.split]

    @cached_property
    def _n_splits(self) -> int:
        """Only the first seed's count, if the others give the same test rows the same scores."""
        tested = (truth.rows.get("test", truth.labels) for truth in self._truths)
        distinct = {(a.tobytes(), b.tobytes()) for a, b in zip(tested, self.scores, strict=True)}
        are_idle = len(distinct) <= self._n_folds and self.dataset.test_rows != Design.FRESH
        return self._n_folds if are_idle else len(self.scores)

    def _over(
        self, source: Variation, covers: str, how: str, units: Array, name: str
    ) -> Assessment:
        uncertainty = Uncertainty(self.scores.mean(axis=0), [source])
        return Assessment(uncertainty, covers, how, units, name, self._n_rows)

    def _by_seed(self) -> Array:
        by_fold = self.scores[: self._n_splits].reshape(-1, self._n_folds, self.scores.shape[1])
        return np.asarray(by_fold.mean(axis=1))

    @cached_property
    def _changes(self) -> Array:
        """(resamples, methods). It is empty if the calibration rows were not resampled."""
        blocks = [np.empty((0, self.scores.shape[1]))]
        for results in self.results:
            each = list(map(self.measured.changes, results.ravel()))
            n_resamples = max((len(own) for own in each if own is not None), default=0)
            if n_resamples:
                filled = [np.broadcast_to(own or 0, n_resamples) for own in each]
                blocks.append(np.reshape(filled, (*results.shape, -1)).mean(axis=0).T)
        return np.concatenate(blocks)

    @property
    def _n_calibration_units(self) -> int:
        """It is taken to be that of the test rows, if they come in groups or stretches of time."""
        rows, units = self.dataset.rows, self._truths[0].units
        if units is None:
            return rows["calibration"]
        is_by_group = "groups" in self._truths[0].inputs
        return round(
            len(np.unique(units)) * (rows["calibration"] / rows["test"] if is_by_group else 1)
        )

    def _calibration(self, share: float) -> tuple[Deviations, str]:
        """The other splits average out all but this `share` of one split's variance."""
        changes = self._changes
        how = f"the luck of the calibration rows, by {len(changes)} resamples of them"
        if np.isnan(changes).all(axis=0).any():
            how += " (a method has no interval if they were not scored by this metric, or failed)"
        n_units = self._n_calibration_units
        freedom = max(1, min(len(changes), n_units - 1))
        return Deviations(changes, share * n_units / max(1, n_units - 1), freedom), how

    def _units(self, results: Array, groups: Array | None) -> tuple[Units | None, Array | None]:
        """If the metric has row scores and they are not too many.

        If it is their plain mean, also each method's score on each row.
        """
        sample = self.measured.scores(results.flat[0])
        if sample is None:
            return None, None
        n_rows, n_columns = sample.shape
        is_grouped = isinstance(sample, Grouped)
        if not is_grouped and n_columns > 1 and n_rows * n_columns * results.size > _MOST_CELLS:
            return None, None
        each: list[Any] = list(map(self.measured.scores, results.flat))
        if any(scores is None for scores in each):
            return None, None
        if is_grouped:
            return Units.of_grouped(each, (*results.shape, n_columns), groups), None
        scores = np.stack(each, axis=1).reshape(n_rows, *results.shape, n_columns)
        is_plain_mean = n_columns == 1 and not np.isnan(scores).any()
        by_row = scores.mean(axis=(1, 2, 4)) if is_plain_mean else None
        return Units.of_scores(scores, groups), by_row

    @property
    def _n_fresh(self) -> float:
        """All splits together test as many distinct rows as so many of them."""
        rows, design = self.dataset.rows, self.dataset.test_rows
        most = {Design.FIXED: 1, Design.FRESH: self._n_splits}.get(design or Design.FIXED)
        return float(most or min(self._n_splits, self._n_rows / rows["test"]))

    def lowest(self) -> Bounds:
        def bounds(splits: Array) -> tuple[float, float]:
            each: list[Any] = [
                (self.measured.scores(row), self._truth(row).units) for row in splits
            ]
            if any(scores is None for scores, _ in each):  # as of a stored row with no sets
                return np.nan, np.nan
            return bounds_of_lowest(each, self._n_fresh)

        results = self.results[: self._n_splits]
        places = product(*map(range, results.shape[1:]))
        each = [bounds(results[:, variant, method]) for variant, method in places]
        low, high = np.reshape(each, (*results.shape[1:], 2)).mean(axis=0).T
        return Bounds(self.scores.mean(axis=0), low, high)

    def _class_mix(self) -> Deviations | None:
        """The variance between classes, which stratified folds hide."""
        labels, by_method = [], []
        for results in self.results[: self._n_folds]:
            each: list[Any] = list(map(self.measured.scores, results.flat))
            if not all(isinstance(scores, np.ndarray) for scores in each):
                return None
            labels.append(self._truth(results.flat[0]).labels)
            by_method.append(
                np.stack(each, axis=1).reshape(-1, 1, *results.shape, each[0].shape[1])
            )
        units = Units.of_classes(np.concatenate(by_method), np.concatenate(labels))
        mix = over_units(units, partial(summarise, self.measured.metric))
        groups = [truth.units for truth in self._truths[: self._n_folds]]
        n_rows = sum(map(len, labels))
        n_units = sum(len(np.unique(own)) for own in groups if own is not None) or n_rows
        return replace(mix, scale=n_rows / n_units)

    def _over_test_rows(self) -> Assessment:
        by_seed, (first, *_) = self._by_seed(), self._truths
        if any(
            not np.array_equal(self._truth(row).labels, first.labels) for row in self.results.flat
        ):
            return _absent(by_seed, ", as the variants' test rows differ (use several seeds)")
        if first.units is not None and len(np.unique(first.units)) < 2:
            return _absent(by_seed, ", as the test rows are all of one group (use several seeds)")
        drawn = f"the {len(first.labels):,} test rows"
        if first.units is not None:
            drawn += ", by group" if "groups" in first.inputs else ", by stretch of time"
        source: Variation
        if self.measured.is_lowest:
            source, by_row, how = self.lowest(), None, f"Clopper and Pearson's, on {drawn}"
        else:
            units, by_row = self._units(self.results[: len(by_seed)], first.units)
            if units is None:
                return _absent(by_seed, " for this metric on one test set")
            source = over_units(units, partial(summarise, self.measured.metric))
            how = f"from {DRAWS:,} paired bootstrap draws of {drawn}"

        if len(by_seed) > 1:
            found = self._over(source, "test rows and seeds", how, by_seed, "seeds")
            found = found.adding(over_repeats(by_seed), f"the {len(by_seed)} seeds")
        else:
            how += ", so they leave out the luck of training" * bool(self.dataset.rows["train"])
            wins = (by_seed, "seeds") if by_row is None else (by_row, "test rows")
            found = self._over(source, "test rows", how, *wins)
        return replace(found, n_rows=len(first.labels))

    def _on_fixed_rows(self) -> Assessment:
        found = self._over_test_rows()
        if len(self._changes):
            held = [truth.rows["calibration"] for truth in self._truths]
            share = len(held[0]) / len(np.unique(np.concatenate(held)))
            return found.adding(*self._calibration(share))
        is_left_out = self.dataset.rows["calibration"] and not self.measured.is_resampled
        if is_left_out and found.uncertainty:
            return replace(found, how=f"{found.how}. They leave out the luck of calibration")
        return found

    def _on_fresh_data(self) -> Assessment:
        scores = self._by_seed()
        how = f"t intervals over {len(scores)} seeds, each with its own data"
        return self._over(over_repeats(scores), "seeds", how, scores, "seeds")

    def _on_splits_of_outputs(self, name: str) -> Assessment:
        """Nothing trains, so a resample shows all that the rows' luck can do."""
        rows, by_seed = self.dataset.rows, self._by_seed()
        source, how = self._calibration(rows["calibration"] / (rows["calibration"] + rows["test"]))
        how = f"over {self._n_splits} {name}, whose splits overlap. They allow for {how}"
        found = self._over(source, name, how, self.scores[: self._n_splits], name)
        if len(by_seed) > 1:
            return found.adding(over_repeats(by_seed), "the variance between seeds")
        return found

    def _on_splits(self) -> Assessment:
        """For folds, this is the corrected repeated k-fold test of Bouckaert and Frank (2004)."""
        rows, n_folds, scores = self.dataset.rows, self._n_folds, self.scores[: self._n_splits]
        name = "folds" if n_folds > 1 else "seeds"
        if len(self._changes):
            return self._on_splits_of_outputs(name)
        how = (
            f"over {len(scores)} {name}, whose splits overlap. "
            "They and the tests use the corrected resampled t of Nadeau and Bengio (2003)"
        )
        n_others = max(self._n_rows - rows["test"], 1)
        overlap = 1 / (n_folds - 1) if n_folds > 1 else rows["test"] / n_others
        found = self._over(over_repeats(scores, overlap), name, how, scores, name)
        mix = self._class_mix() if n_folds > 1 and not self.measured.is_stratified else None
        return found.adding(mix, "the class mix, which all folds share") if mix else found

    def assessment(self) -> Assessment:
        design = self.dataset.test_rows
        if self._n_splits == 1 or design == Design.FIXED:
            return self._on_fixed_rows()
        found = self._on_fresh_data() if design == Design.FRESH else self._on_splits()
        return found.adding(self.lowest(), _BIAS) if self.measured.is_lowest else found


def assess(
    datasets: Sequence[DatasetFacts], compared: Sequence[Series], scores: Array, measured: Measured
) -> Assessment:
    """`scores` is (tables, splits, methods)."""
    if not compared:
        return _over_datasets(scores.mean(axis=1)) if len(scores) > 1 else _absent(scores[0])
    by_method = np.array([series.rows for series in compared], dtype=object)
    sources = np.array(compared[0].tables)
    tables = []
    for source, by_split in zip(dict.fromkeys(sources), scores, strict=True):
        dataset = next(one for one in datasets if one.source == source)
        results = by_method[:, sources == source].reshape(len(compared), -1, len(by_split)).T
        tables.append(_Table(dataset, results, by_split, measured))
    if len(tables) == 1:
        return tables[0].assessment()
    found = _over_datasets(scores.mean(axis=1))
    if not measured.is_lowest:
        return found
    each = [astuple(table.lowest()) for table in tables]
    return found.adding(Bounds(*np.mean(each, axis=0)), _BIAS)
