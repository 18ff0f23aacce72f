"""Ranking methods: their means, intervals, paired differences and tests."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.status import OK
from .comparison import Comparison, Entry, entry_name, find_entries
from .designs import Assessment, TestRows, assess
from .metrics import MAIN
from .records import BASELINE, DatasetFacts, MetricFacts, Row
from .statistics import ALPHA, OverRows, allow_for_unseen, friedman, holm

_TOO_FEW_DATASETS = (
    " With so few datasets for so many pairs, no pair can pass: "
    "compare fewer methods, or read each dataset's own table."
)


@dataclass(frozen=True, eq=False)
class _Series:
    """One method's rows, in order of dataset and seed."""

    entry: Entry
    rows: list[Row]

    def scores(self, metric: str) -> Array:
        return np.array([row.score(metric) for row in self.rows])

    def mean(self, metric: str) -> float:
        """Over the runs that have a value."""
        return float(pd.Series(self.scores(metric)).mean())

    def why_unranked(self, metric: str) -> str:
        missing = [row for row in self.rows if np.isnan(row.score(metric))]
        if not missing:
            return ""
        first = missing[0]
        if first.status == OK:
            why = f"{metric} is undefined"
        else:
            why = f"{first.status}: {first.reason.rstrip('.')}"
        return (
            f"{len(missing)} of {len(self.rows)} runs are missing, and left out of its means. "
            f"On {first.split.dataset}, {why}."
        )

    def facts(self, metric: str) -> dict[str, Any]:
        levels = [row.guarantee for row in self.rows if row.guarantee is not None]
        return {
            "guarantee": max(levels, default=np.nan),
            "runs": sum(row.status == OK for row in self.rows),
            "reason": self.why_unranked(metric),
        }


def _by_method(rows: Sequence[Row], baseline: bool) -> list[_Series]:
    rows_of: dict[Entry, list[Row]] = defaultdict(list)
    for row in rows:
        if row.baseline == baseline:
            rows_of[row.model, row.method].append(row)
    return [_Series(entry, rows_of[entry]) for entry in sorted(rows_of)]


class Leaderboard:
    """By one metric, over `rows` that are in order of dataset and seed.

    A method is ranked if it has a score on every run. The statistics take the ranked methods, best
    first, and after them the baselines that have every run.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        datasets: Sequence[DatasetFacts],
        metrics: Mapping[str, MetricFacts],
        metric: str,
        test: TestRows,
    ) -> None:
        self._datasets = datasets
        self._metrics = metrics
        self._metric = metric
        self._test = test
        self._sign = 1 if metrics[metric].higher else -1

        methods = _by_method(rows, baseline=False)
        is_unranked = [bool(series.why_unranked(metric)) for series in methods]
        merits = self._merits(methods)
        self._methods = [methods[place] for place in np.lexsort((-merits, np.array(is_unranked)))]
        self._ranked = self._methods[: is_unranked.count(False)]

        n_runs = len(methods[0].rows)
        self._baselines = [
            series
            for series in _by_method(rows, baseline=True)
            if len(series.rows) == n_runs and not series.why_unranked(metric)
        ]
        self._compared = self._ranked + self._baselines
        by_run = np.array([series.scores(metric) for series in self._compared]).T
        n_seeds = n_runs // len(datasets)
        self._scores = by_run.reshape(len(datasets), n_seeds, len(self._compared))

    def _merits(self, methods: Sequence[_Series]) -> Array:
        means = np.array([series.mean(self._metric) for series in methods])
        return np.asarray(self._sign * means.round(12))

    @cached_property
    def _assessment(self) -> Assessment:
        results = [series.rows for series in self._compared]
        return assess(self._datasets, results, self._scores, self._test)

    def _contrast(self, series: _Series, less: _Series | None = None) -> Array:
        weights = np.zeros(len(self._compared))
        weights[self._compared.index(series)] += 1
        if less:
            weights[self._compared.index(less)] -= 1
        return weights

    def _estimates(self, contrasts: Mapping[int, Array]) -> Array:
        """Mean, low and high, (methods, 3), for the places that have a contrast."""
        estimates = np.full((len(self._methods), 3), np.nan)
        if not contrasts:
            return estimates
        places = list(contrasts)
        matrix = np.array(list(contrasts.values()))
        estimates[places, 0] = matrix @ self._scores.mean(axis=(0, 1))
        if self._assessment.uncertainty:
            estimates[places, 1:] = self._assessment.uncertainty.intervals(matrix)
        return estimates

    def _differences(self, rivals: Sequence[_Series], rival_of: Callable[[str], Entry]) -> Array:
        """Each ranked method less the rival that goes with its model, if that is among `rivals`."""
        named = {series.entry: series for series in rivals}
        contrasts = {}
        for place, series in enumerate(self._ranked):
            model, _ = series.entry
            rival = named.get(rival_of(model))
            if rival:
                contrasts[place] = self._contrast(series, less=rival)
        return self._estimates(contrasts)

    def _differences_from(self, against: str) -> Array:
        """From one method for all, or else from each model's own."""
        found = find_entries(against, [series.entry for series in self._methods])
        _, method = found[0]
        if len(found) == 1:
            return self._differences(self._ranked, lambda model: found[0])
        return self._differences(self._ranked, lambda model: (model, method))

    def _rows_seen(self) -> int:
        rows = self._datasets[0].rows
        is_one_test_set = isinstance(self._assessment.uncertainty, OverRows)
        return rows["test"] if is_one_test_set else sum(rows.values())

    def _names(self) -> pd.DataFrame:
        return pd.DataFrame([series.entry for series in self._methods], columns=["model", "method"])

    def intervals(self) -> pd.DataFrame:
        """Each method's mean with its interval, best first."""
        estimates = self._estimates(dict(enumerate(map(self._contrast, self._ranked))))
        bounds = self._metrics[self._metric].bounds
        if np.isfinite(bounds).all() and len(self._datasets) == 1 and self._ranked:
            means, ends = estimates[:, 0], estimates[:, 1:]
            estimates[:, 1:] = allow_for_unseen(means, ends, self._rows_seen(), bounds)
        table = self._names()
        table[["mean", "low", "high"]] = estimates.clip(*bounds)
        return table

    def _pair_p_values(self) -> Array:
        """Holm-adjusted, (ranked, ranked)."""
        n_ranked = len(self._ranked)
        p_values = np.ones((n_ranked, n_ranked))
        uncertainty = self._assessment.uncertainty
        if uncertainty is None or n_ranked < 2:
            return p_values
        first, second = np.triu_indices(n_ranked, 1)
        alone = np.eye(len(self._compared))
        unadjusted = uncertainty.p_values(alone[first] - alone[second])
        adjusted = holm(np.nan_to_num(unadjusted, nan=1))
        p_values[first, second] = adjusted
        p_values[second, first] = adjusted
        return p_values

    def _table(self, shown: Sequence[str], against: str | None) -> pd.DataFrame:
        table = self._names()
        ranks = pd.Series(self._merits(self._ranked)).rank(method="min", ascending=False)
        table.insert(0, "rank", ranks.astype("Int64"))
        for metric in shown:
            table[metric] = [series.mean(metric) for series in self._methods]
        table = table.join(self.intervals()[["low", "high"]])
        table = table.join(pd.DataFrame(series.facts(self._metric) for series in self._methods))
        from_baseline = self._differences(self._baselines, lambda model: (model, BASELINE))
        table[["vs.argmax", "vs.argmax.low", "vs.argmax.high"]] = from_baseline
        if against:
            from_rival = self._differences_from(against)
            table[["vs.against", "vs.against.low", "vs.against.high"]] = from_rival
        return table

    def comparison(self, against: str | None) -> Comparison:
        users_metrics = [name for name, facts in self._metrics.items() if facts.plugin]
        shown = list(dict.fromkeys([*MAIN, *users_metrics, self._metric]))
        table = self._table(shown, against)
        p_values = self._pair_p_values()
        n_ranked = len(self._ranked)
        n_pairs = n_ranked * (n_ranked - 1) // 2
        testable = self._assessment.uncertainty is not None
        text = (
            f"Intervals (95%) are {self._assessment.how}, Holm-corrected over all {n_pairs} pairs; "
            "* marks the best and all that cannot be told from it."
        )
        if len(self._datasets) > 1 and n_ranked:
            merits = self._sign * self._scores.mean(axis=1)[:, :n_ranked]
            ranks = pd.DataFrame(merits.round(12)).rank(axis=1, ascending=False)
            table["mean.rank"] = ranks.mean()
            all_alike = friedman(merits)
            p_values = np.fmax(p_values, all_alike)  # no pair counts unless the methods differ
            if not np.isnan(all_alike):
                text += f" Friedman's test that all rank alike gives p = {all_alike:.2g}."
            least_p_value = 0.5 ** (len(self._datasets) - 1)
            testable = n_pairs * least_p_value <= ALPHA
            if not testable:
                text += _TOO_FEW_DATASETS
        is_tied = p_values[:1].ravel() > ALPHA
        table["tied"] = np.pad(is_tied, (0, len(table) - n_ranked))
        table["covers"] = self._assessment.covers
        names = [entry_name(*series.entry) for series in self._ranked]
        return Comparison(
            table=table,
            metric=self._metric,
            against=against,
            covers=self._assessment.covers,
            testable=testable,
            method=text,
            p_values=pd.DataFrame(p_values, names, names),
            _metrics=shown,
        )
