"""Which statistics fit a run's design, and how to describe them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.design import Design
from ..plugins.records import MetricPlugin
from .metrics import Grouped, RowScores, summarise
from .result_rows import DatasetFacts, Row, Series
from .statistics import DRAWS, OverDatasets, OverRows, OverSeeds, Uncertainty
from .units import Units

_MOST_CELLS = 50_000_000
_BONFERRONI = "Bonferroni's bound over its rivals"


@dataclass(frozen=True)
class Assessment:
    """How sure a run's comparisons are.

    covers: what the intervals range over.
    how: it ends "Intervals are ...".
    of_best: how a method is held against all its rivals at once.
    units: the scores on which wins are counted, (units, methods), and `unit_name` what they are.
    least_p: the smallest one-sided p-value that the design allows.
    """

    uncertainty: Uncertainty | None
    covers: str
    how: str
    units: Array
    unit_name: str
    of_best: str = _BONFERRONI
    least_p: float = 0.0


@dataclass(frozen=True)
class TestRows:
    """What a bootstrap needs of one metric on one table.

    scores: the metric on each test row of a result, (n, m), if it can be had.
    metric: the plugin that combines their means, or None if they are plainly averaged.
    are_shared: all seeds and variants have the same test rows.
    """

    scores: Callable[[Row], RowScores | None]
    metric: MetricPlugin | None
    groups: Array | None
    are_shared: bool


def _absent(by_seed: Array, why: str = "") -> Assessment:
    return Assessment(None, "nothing", f"absent{why}, as are the tests", by_seed, "seeds", "", 1)


def _over_datasets(scores: Array) -> Assessment:
    how = (
        f"t intervals over the {len(scores)} datasets, taken as independent. "
        "Tests are Wilcoxon's signed-rank"
    )
    of_best = "the largest of its rivals' statistics, with the signs of whole datasets flipped"
    least_p = 0.5 ** len(scores)
    return Assessment(OverDatasets(scores), "datasets", how, scores, "datasets", of_best, least_p)


def _over_fresh_data(scores: Array) -> Assessment:
    how = f"t intervals over {len(scores)} seeds, each with its own data. Tests are paired t-tests"
    return Assessment(OverSeeds(scores), "seeds", how, scores, "seeds")


def _over_splits(scores: Array, dataset: DatasetFacts, n_folds: int) -> Assessment:
    """For folds, this is the corrected repeated k-fold test of Bouckaert and Frank (2004)."""
    units = "folds" if n_folds > 1 else "seeds"
    how = (
        f"over {len(scores)} {units}, whose splits overlap. "
        "They and the tests use the corrected resampled t of Nadeau and Bengio (2003)"
    )
    n_others = dataset.rows["train"] + dataset.rows["calibration"]
    overlap = 1 / (n_folds - 1) if n_folds > 1 else dataset.rows["test"] / max(n_others, 1)
    return Assessment(OverSeeds(scores, overlap), units, how, scores, units)


def _results(compared: Sequence[Series], n_seeds: int) -> tuple[list[Row], tuple[int, ...]]:
    """By seed, variant and method, and how many there are of each."""
    by_method = np.array([series.rows for series in compared], dtype=object)
    results = by_method.reshape(len(compared), -1, n_seeds).T
    return results.ravel().tolist(), results.shape


def _drawable(
    compared: Sequence[Series], n_seeds: int, test: TestRows
) -> tuple[Units | None, Array | None]:
    """The units, if the metric has row scores and they are not too many.

    If it is their plain mean, also each method's score on each row.
    """
    results, shape = _results(compared, n_seeds)
    sample = test.scores(results[0])
    if sample is None:
        return None, None
    n_rows, n_columns = sample.shape
    is_grouped = isinstance(sample, Grouped)
    if not is_grouped and n_columns > 1 and n_rows * n_columns * len(results) > _MOST_CELLS:
        return None, None
    each: list[Any] = list(map(test.scores, results))
    if is_grouped:
        return Units.of_grouped(each, (*shape, n_columns), test.groups), None
    scores = np.stack(each, axis=1).reshape(n_rows, *shape, n_columns)
    is_plain_mean = n_columns == 1 and not np.isnan(scores).any()
    by_row = scores.mean(axis=(1, 2, 4)) if is_plain_mean else None
    return Units.of_scores(scores, test.groups), by_row


def _over_test_rows(
    compared: Sequence[Series], by_seed: Array, n_rows: int, test: TestRows
) -> Assessment:
    if not test.are_shared:
        return _absent(by_seed, ", as the variants' test rows differ (use several seeds)")
    n_units = n_rows if test.groups is None else len(np.unique(test.groups))
    if n_units < 2:
        return _absent(by_seed, ", as the test rows are all of one group (use several seeds)")
    n_seeds = len(by_seed)
    units, by_row = _drawable(compared, n_seeds, test)
    if units is None:
        return _absent(by_seed, " for this metric on one test set")
    bootstrap = OverRows(units, partial(summarise, test.metric))

    covers = "test rows"
    drawn = f"the {n_rows:,} test rows"
    if test.groups is not None:
        drawn += ", by group"
    if n_seeds > 1:
        covers += " and seeds"
        drawn += f" and the {n_seeds} seeds"
    else:
        drawn += ", so they leave out the luck of training"
    how = f"from {DRAWS:,} paired bootstrap draws of {drawn}. Tests use the same draws"
    if n_seeds > 1 or by_row is None:
        return Assessment(bootstrap, covers, how, by_seed, "seeds")
    return Assessment(bootstrap, covers, how, by_row, "test rows")


def assess(
    dataset: DatasetFacts, compared: Sequence[Series], scores: Array, test: TestRows
) -> Assessment:
    """`scores` is (tables, splits, methods). With one table, `dataset` is one of its variants."""
    if len(scores) > 1:
        return _over_datasets(scores.mean(axis=1))
    (by_seed,) = scores
    if not compared:
        return _absent(by_seed)
    n_folds = 1 + compared[0].rows[-1].split.fold
    if len(by_seed) == 1 or dataset.test_rows == Design.FIXED:
        return _over_test_rows(compared, by_seed, dataset.rows["test"], test)
    if dataset.test_rows == Design.FRESH:
        return _over_fresh_data(by_seed.reshape(-1, n_folds, len(compared)).mean(axis=1))
    return _over_splits(by_seed, dataset, n_folds)
