"""Which statistics fit a run's design, and how to describe them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..core.arrays import Array
from ..core.design import Design
from ..plugins.records import MetricPlugin
from .metrics import summarise
from .records import DatasetFacts, Row
from .statistics import DRAWS, OverDatasets, OverRows, OverSeeds, Uncertainty

_MOST_BOOTSTRAP_CELLS = 50_000_000


@dataclass(frozen=True)
class Assessment:
    """`covers` is what the intervals range over, and `how` ends "Intervals are ..."."""

    uncertainty: Uncertainty | None
    covers: str
    how: str


@dataclass(frozen=True)
class TestRows:
    """What a bootstrap needs of one metric on one dataset.

    scores: the metric on each test row of a result, (n, m), if it can be had.
    metric: the plugin that combines their means, or None if they are plainly averaged.
    """

    scores: Callable[[Row], Array | None]
    metric: MetricPlugin | None
    groups: Array | None


def _absent(why: str = "") -> Assessment:
    return Assessment(None, "nothing", f"absent{why}, as are the tests")


def _over_datasets(scores: Array) -> Assessment:
    how = (
        f"t intervals over the {len(scores)} datasets, taken as independent. "
        "Tests are Wilcoxon's signed-rank"
    )
    return Assessment(OverDatasets(scores.mean(axis=1)), "datasets", how)


def _over_fresh_data(scores: Array) -> Assessment:
    how = f"t intervals over {len(scores)} seeds, each with its own data. Tests are paired t-tests"
    return Assessment(OverSeeds(scores), "seeds", how)


def _over_splits(scores: Array, dataset: DatasetFacts) -> Assessment:
    how = (
        f"over {len(scores)} seeds, whose splits overlap. "
        "They and the tests use the corrected resampled t of Nadeau and Bengio (2003)"
    )
    n_others = dataset.rows["train"] + dataset.rows["calibration"]
    overlap = dataset.rows["test"] / max(n_others, 1)
    return Assessment(OverSeeds(scores, overlap), "seeds", how)


def _over_test_rows(results: Sequence[Sequence[Row]], n_rows: int, test: TestRows) -> Assessment:
    n_units = n_rows if test.groups is None else len(np.unique(test.groups))
    if n_units < 2:
        return _absent(", as the test rows are all of one group (use several seeds)")
    n_seeds = len(results[0])
    sample = test.scores(results[0][0])
    if sample is None or _is_too_large(sample, len(results) * n_seeds):
        return _absent(" for this metric on one test set")
    scores = []
    for of_seed in zip(*results, strict=True):
        by_method = [np.asarray(test.scores(row)) for row in of_seed]
        scores.append(np.stack(by_method, axis=1))
    bootstrap = OverRows(scores, partial(summarise, test.metric), test.groups)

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
    return Assessment(bootstrap, covers, how)


def _is_too_large(row_scores: Array, n_results: int) -> bool:
    has_several_columns = row_scores.shape[1] > 1
    return has_several_columns and row_scores.size * n_results > _MOST_BOOTSTRAP_CELLS


def assess(
    datasets: Sequence[DatasetFacts],
    results: Sequence[Sequence[Row]],
    scores: Array,
    test: TestRows,
) -> Assessment:
    """`results` has each method's rows, and `scores` their metric: (datasets, seeds, methods)."""
    if len(datasets) > 1:
        return _over_datasets(scores)
    if not results:
        return _absent()
    (dataset,) = datasets
    (by_seed,) = scores
    if len(by_seed) == 1 or dataset.test_rows == Design.FIXED:
        return _over_test_rows(results, dataset.rows["test"], test)
    if dataset.test_rows == Design.FRESH:
        return _over_fresh_data(by_seed)
    return _over_splits(by_seed, dataset)
