"""What a run found, as the leaderboard reads it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.arrays import Array, Arrays
from ..core.compact import Compressed
from ..core.design import OK, Design, Seconds, SplitName, level_in_words
from ..core.inputs import Context
from ..plugins.base import Params
from ..plugins.limits import UTILITY
from ..plugins.records import MetricPlugin
from .promise import ALL_ROWS, COVERAGE, FALSE_ALARMS, Check, Promise, guaranteed_coverage

BASELINE = "argmax"  # the name of each model's own top class
BROKEN = "guarantee.broken"  # the column that marks a broken promise
Entry = tuple[str, str]  # model, method


def free_name(column: str, metrics: Collection[str]) -> str:
    """An engine's column gives way to a user's metric of its name."""
    while column in metrics:
        column = f"bench.{column}"
    return column


def utility_between(name: str, u50: Any, u80: Any) -> Any:
    """uNN is linear in NN, so two of its kind give all."""
    return u50 + (int(name[1:]) - 50) / 30 * (u80 - u50)


@dataclass(frozen=True)
class MetricFacts:
    """`plugin` says that it is a user's, which a reader of the results may not have."""

    higher: bool
    plugin: bool
    bounds: tuple[float, float]
    counterweight: str | None = None

    @classmethod
    def of(cls, metric: MetricPlugin) -> "MetricFacts":
        low, high = metric.bounds
        return cls(
            bool(metric.higher), not metric.builtin, (float(low), float(high)), metric.counterweight
        )


@dataclass(frozen=True)
class DatasetFacts:
    """One that failed to load has only its name.

    source, condition: the table that it is a variant of, and how it differs.
    rows: the number of training, calibration and test rows.
    inputs: those that hold for all its rows, such as costs. The checksum covers each row's too.
    splits: a hash of which rows are in each part of each split.
    """

    name: str
    source: str
    condition: Mapping[str, float] = field(default_factory=dict)
    classes: list[str] = field(default_factory=list)
    checksums: list[str] = field(default_factory=list)
    rows: Mapping[str, int] = field(default_factory=dict)
    test_rows: Design | None = None
    inputs: Context = field(default_factory=Context)
    inputs_checksum: str = ""
    splits: str = ""


@dataclass(frozen=True, eq=False)
class Truth:
    """A split's test rows.

    units: each one's group or stretch of time, if they are not independent.
    rows: the row numbers of each part. Folders from before version 3 have none.
    inputs: what else is known of each test row, such as its segment.
    times: each one's, if they have any and the folder is of version 4 or later.
    """

    labels: Array
    units: Array | None
    rows: Mapping[str, Array]
    inputs: Context
    times: Array | None = None


@dataclass(frozen=True)
class Setting:
    """A plugin's name, with every parameter as it was used."""

    name: str
    params: Params


@dataclass(frozen=True, eq=False)
class Row:
    """What one method did on one split.

    settings: those of its "model" and, if it has them, its "rule" and "tuner".
    baseline: it is not a method of the run, but the top class of one of its models.
    check: the most surprising of its promise's checks on the test rows.
    sets: packed into bits.
    row_scores: those of users' metrics, from which intervals can be drawn without the plugin.
    changes: of each metric, with each resample of the calibration rows; NaN where it has no value.
        It is None if the split was not resampled, or if that could change nothing.
    stored: where it was taken from, if the run did not compute it. It may then have no sets.
    """

    split: SplitName
    model: str
    method: str
    settings: Mapping[str, Setting]
    status: str
    reason: str = ""
    promise: Promise | None = None
    check: Check | None = None
    details: Params = field(default_factory=dict)
    baseline: bool = False
    scores: dict[str, float] = field(default_factory=dict)
    sets: Compressed | None = None
    top: Array | None = None
    row_scores: Arrays = field(default_factory=dict)
    changes: dict[str, list[float]] | None = None
    seconds: Seconds = field(default_factory=Seconds)
    stored: str = ""

    @property
    def entry(self) -> Entry:
        return self.model, self.method

    @property
    def guarantee(self) -> float | None:
        return guaranteed_coverage(self.promise)

    @property
    def params(self) -> Params:
        """Those of what made its sets: the rule, or a model that stands alone."""
        if self.status != OK:
            return {}
        return self.settings.get("rule", self.settings["model"]).params

    def score(self, metric: str) -> float:
        return self.scores.get(metric, float("nan"))

    def utilities(self, metrics: Iterable[str]) -> dict[str, float]:
        """Each uNN among these metrics that it has no score for, without its sets."""
        lacking = (name for name in metrics if UTILITY.fullmatch(name) and name not in self.scores)
        return {
            name: utility_between(name, self.score("u50"), self.score("u80")) for name in lacking
        }


def broken_rows(rows: Sequence[Row]) -> set[Row]:
    """Of all a run's rows, those whose promise the test rows contradict.

    A promise with a confidence of 90% may fail on a tenth of a method's splits.
    """
    checks = {row: row.check for row in rows if row.check}
    repeats: dict[tuple[object, ...], list[Row]] = defaultdict(list)
    for row in checks:
        repeats[row.model, row.method, row.split.dataset, row.split.level].append(row)
    broken: set[Row] = set()
    for own in repeats.values():
        failing = [row for row in own if checks[row].p_value < FALSE_ALARMS / len(checks)]
        confidence = own[0].promise and own[0].promise.confidence
        if len(failing) > round((1 - (confidence or 1)) * len(own), 9):
            broken.update(failing)
    return broken


def broken_in_words(name: str, broken: Sequence[Row]) -> str:
    """What a method's broken rows show."""
    worst = min(broken, key=lambda row: row.check.share if row.check else 1)
    promise, check = worst.promise, worst.check
    assert promise and check
    level = level_in_words(dict(worst.split.level))
    place = f"{worst.split.dataset} at {level}" if level else worst.split.dataset
    if check.place != ALL_ROWS:
        place = f"{check.place} of {place}"
    kind, verb = ("guarantee", "promises") if promise.guaranteed else ("aim", "aims at")
    metric, has = ("", "covers") if promise.metric == COVERAGE else (f"{promise.metric} ", "has")
    others = f", and fails on {len(broken) - 1} more of its runs" if len(broken) > 1 else ""
    return (
        f"The test rows contradict the {kind} of {name}: it {verb} {metric}{promise.level:g}, "
        f"but {has} {check.share:.4f} on {place}{others}. "
        "They may not be drawn like the calibration rows."
    )


def _mean_of_known(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


@dataclass(frozen=True, eq=False)
class Series:
    """`rows` are in order of dataset, seed and fold. `tables` has each one's source table."""

    entry: Entry
    rows: list[Row]
    tables: list[str]

    def _of_each_table(self, metric: str) -> list[Array]:
        scores = np.array([row.score(metric) for row in self.rows])
        tables = np.array(self.tables)
        return [scores[tables == table] for table in dict.fromkeys(self.tables)]

    def by_table(self, metric: str, n_splits: int) -> Array:
        """(tables, splits), with the variants of a table averaged. It needs every run."""
        each = self._of_each_table(metric)
        return np.array([scores.reshape(-1, n_splits).mean(axis=0) for scores in each])

    def mean(self, metric: str) -> float:
        """Each table counts once, by its runs that have a value."""
        means = [_mean_of_known(scores) for scores in self._of_each_table(metric)]
        return _mean_of_known(np.array(means))

    def why_incomplete(self, metric: str) -> str:
        missing = [row for row in self.rows if np.isnan(row.score(metric))]
        if not missing:
            return ""
        first = missing[0]
        if first.status == OK and first.stored:
            why = f"{metric} is undefined, or was not stored"
        elif first.status == OK:
            why = f"{metric} is undefined"
        else:
            why = f"{first.status}: {first.reason.rstrip('.')}"
        return (
            f"{len(missing)} of {len(self.rows)} runs are missing, and left out of its means. "
            f"On {first.split.dataset}, {why}."
        )

    @property
    def promise(self) -> Promise | None:
        """It is only aimed at if it is so on any dataset."""
        promises = [row.promise for row in self.rows if row.promise]
        return min(promises, key=lambda promise: promise.guaranteed, default=None)


def by_method(rows: Sequence[Row], datasets: Sequence[DatasetFacts]) -> list[Series]:
    table_of = {dataset.name: dataset.source for dataset in datasets}
    rows_of: dict[Entry, list[Row]] = defaultdict(list)
    for row in rows:
        rows_of[row.model, row.method].append(row)
    return [
        Series(entry, own, [table_of[row.split.dataset] for row in own])
        for entry, own in sorted(rows_of.items())
    ]
