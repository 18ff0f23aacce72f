"""Ranking methods: their means, intervals, paired differences and tests."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.design import OK
from ..core.inputs import ALL, implied_metrics
from .comparison import BY_RANKS, IS_BROKEN, Comparison, Display, entry_name, find_entries
from .designs import Assessment, Measured, assess
from .metrics import MAIN
from .promise import guaranteed_coverage
from .requirement import Requirement
from .result_rows import (
    BASELINE,
    BROKEN,
    DatasetFacts,
    Entry,
    MetricFacts,
    Row,
    Series,
    by_method,
    free_name,
)
from .statistics import allow_for_unseen, friedman, holm
from .variation import ALPHA

Rivals = Mapping[int, Series]  # by the place of a ranked method


@dataclass(frozen=True)
class Question:
    """metric: that orders the methods.
    counterweight: if the metric can be won cheaply, the one that is given up for it.
    required: the bounds that methods are held to.
    short: why each method that misses one is not ranked.
    asked: the other metrics that the user has asked about.
    """

    metric: str
    counterweight: str | None = None
    required: Sequence[Requirement] = ()
    short: Mapping[Entry, str] = field(default_factory=dict)
    asked: Sequence[str] = ()


def pareto_front(merits: Array) -> Array:
    """Whether no other row of `merits` is as high in every column, and higher in one."""
    is_as_high = (merits[:, None] >= merits).all(axis=2)
    beats = is_as_high & ~is_as_high.T
    return np.asarray(~beats.any(axis=0))


class Leaderboard:
    """By one metric, over `rows` that are of one level, in order of dataset, seed and fold.

    A method is complete if it has a score on every run, and is ranked if it also has none of the
    `broken` rows, whose promise the test rows contradict, and misses no requirement. The statistics
    take the ranked methods, best first, then the other complete ones, and then the baselines that
    have every run.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        datasets: Sequence[DatasetFacts],
        metrics: Mapping[str, MetricFacts],
        question: Question,
        measured: Measured,
        broken: Collection[Row],
        display: Display,
    ) -> None:
        self._datasets = datasets
        self._metrics = metrics
        self._question = question
        self._metric = metric = question.metric
        self._measured = measured
        self._broken = broken
        self._display = display
        self._listed = list(dict.fromkeys((r.model, r.method) for r in rows if not r.baseline))
        self._sign = 1 if metrics[metric].higher else -1

        methods = by_method([row for row in rows if not row.baseline], datasets)
        is_incomplete = np.array([bool(series.why_incomplete(metric)) for series in methods])
        is_unranked = is_incomplete | [bool(self._why_unranked(series)) for series in methods]
        order = np.lexsort((-self._merits(methods, metric), is_unranked, is_incomplete))
        self._methods = [methods[place] for place in order]
        self._complete = self._methods[: np.sum(~is_incomplete)]
        self._ranked = self._methods[: np.sum(~is_unranked)]

        n_runs = len(methods[0].rows)
        self._baselines = [
            series
            for series in by_method([row for row in rows if row.baseline], datasets)
            if len(series.rows) == n_runs and not series.why_incomplete(metric)
        ]
        self._compared = self._complete + self._baselines
        self._n_tables = len({dataset.source for dataset in datasets})
        n_splits = n_runs // len(datasets)
        self._scores = np.empty((self._n_tables, n_splits, len(self._compared)))
        for place, series in enumerate(self._compared):
            self._scores[:, :, place] = series.by_table(metric, n_splits)

    def _merits(self, methods: Sequence[Series], metric: str) -> Array:
        means = np.array([series.mean(metric) for series in methods]).round(12)
        return means if self._metrics[metric].higher else -means

    @cached_property
    def _assessment(self) -> Assessment:
        return assess(self._datasets, self._compared, self._scores, self._measured)

    def _contrast(self, series: Series, less: Series | None = None) -> Array:
        weights = np.zeros(len(self._compared))
        weights[self._compared.index(series)] += 1
        if less:
            weights[self._compared.index(less)] -= 1
        return weights

    def _estimates(self, contrasts: Mapping[int, Array], alpha: float = ALPHA) -> Array:
        """Mean, low and high, (methods, 3), for the places that have a contrast."""
        estimates = np.full((len(self._methods), 3), np.nan)
        if not contrasts:
            return estimates
        places = list(contrasts)
        matrix = np.array(list(contrasts.values()))
        estimates[places, 0] = matrix @ self._scores.mean(axis=(0, 1))
        if self._assessment.uncertainty:
            estimates[places, 1:] = self._assessment.uncertainty.intervals(matrix, alpha)
        return estimates

    def _baseline_of_each(self) -> Rivals:
        named = {series.entry: series for series in self._baselines}
        wanted = ((series.entry[0], BASELINE) for series in self._complete)
        return {place: named[entry] for place, entry in enumerate(wanted) if entry in named}

    def _rival_of_each(self, against: str) -> Rivals:
        """The one that is the same method, or else on the same model, or else listed first."""
        found = find_entries(against, self._listed, self._display.labels)
        named = {series.entry: series for series in self._complete}
        rivals = {}
        for place, series in enumerate(self._complete):
            model, method = series.entry
            entry = min(found, key=lambda rival: (rival[1] != method, rival[0] != model))
            if entry in named:
                rivals[place] = named[entry]
        return rivals

    def _less(self, rivals: Rivals) -> dict[int, Array]:
        """The contrast of each method with its rival."""
        return {place: self._contrast(self._complete[place], rivals[place]) for place in rivals}

    def _duels(self, rivals: Rivals) -> pd.DataFrame:
        """Wins, ties, losses and a p-value, Holm-corrected over these comparisons alone."""
        contrasts = {
            place: weights for place, weights in self._less(rivals).items() if any(weights)
        }
        counts = {}
        for place, weights in contrasts.items():
            paired = np.flatnonzero(weights)
            leads = self._sign * (self._assessment.units[:, paired] @ weights[paired]).round(12)
            counts[place] = [(leads > 0).sum(), (leads == 0).sum(), (leads < 0).sum()]
        columns = ["wins", "ties", "losses"]
        duels = pd.DataFrame(list(counts.values()), list(counts), columns, dtype="Int64")
        duels["p"] = np.nan
        if contrasts and self._assessment.uncertainty:
            unadjusted = self._assessment.uncertainty.p_values(np.array(list(contrasts.values())))
            duels["p"] = holm(np.nan_to_num(unadjusted, nan=1))
        names = [entry_name(*rivals[place].entry) for place in counts]
        duels["method"] = [self._display.labels.get(name, name) for name in names]
        return duels.add_prefix("vs.against.")

    def _names(self) -> pd.DataFrame:
        return pd.DataFrame([series.entry for series in self._methods], columns=["model", "method"])

    def intervals(self, alpha: float = ALPHA) -> pd.DataFrame:
        """Each method's mean with its interval, best first."""
        estimates = self._estimates(dict(enumerate(map(self._contrast, self._complete))), alpha)
        bounds = self._metrics[self._metric].bounds
        if np.isfinite(bounds).all() and self._n_tables == 1 and self._complete:
            means, ends = estimates[:, 0], estimates[:, 1:]
            estimates[:, 1:] = allow_for_unseen(means, ends, self._assessment.n_rows, bounds)
        table = self._names()
        table[["mean", "low", "high"]] = estimates.clip(*bounds)
        return table

    @property
    def _is_testable(self) -> bool:
        can_have_best = len(self._ranked) > 1 and not self._question.counterweight
        return can_have_best and self._assessment.least_p <= ALPHA

    def _front(self) -> pd.Series:
        """Of the ranked methods, by their means. An undefined one is the worst."""
        names = self._metric, str(self._question.counterweight)
        merits = np.column_stack([self._merits(self._ranked, name) for name in names])
        return pd.Series(pareto_front(np.nan_to_num(merits, nan=-np.inf)))

    @property
    def _are_pairs_testable(self) -> bool:
        n_pairs = len(self._ranked) * (len(self._ranked) - 1) // 2
        return n_pairs > 0 and n_pairs * 2 * self._assessment.least_p <= ALPHA

    def _p_best(self) -> pd.Series:
        """For each ranked method, the p-value that it is the best (as in Hsu 1984)."""
        uncertainty = self._assessment.uncertainty
        alone = np.eye(len(self._ranked), len(self._compared))
        p_values = []
        for place, own in enumerate(alone) if self._is_testable else ():
            assert uncertainty
            leads = np.delete(alone, place, axis=0) - own
            p_values.append(uncertainty.p_none_above(self._sign * leads))
        return pd.Series(p_values, dtype=float)

    def _pair_p_values(self, all_alike: float) -> pd.DataFrame:
        """Holm-adjusted. No pair counts unless the methods differ at all."""
        names = [entry_name(*series.entry) for series in self._ranked]
        p_values = np.ones((len(names), len(names)))
        uncertainty = self._assessment.uncertainty
        if uncertainty and len(names) > 1:
            first, second = np.triu_indices(len(names), 1)
            alone = np.eye(len(self._compared))
            unadjusted = uncertainty.p_values(alone[first] - alone[second])
            p_values[first, second] = p_values[second, first] = holm(
                np.nan_to_num(unadjusted, nan=1)
            )
        return pd.DataFrame(np.fmax(p_values, all_alike), names, names)

    def _broken_rows(self, series: Series) -> list[Row]:
        return [row for row in series.rows if row in self._broken]

    def _why_unranked(self, series: Series) -> str:
        """Of a method that is complete."""
        return (
            IS_BROKEN if self._broken_rows(series) else self._question.short.get(series.entry, "")
        )

    def _facts(self, series: Series) -> dict[str, Any]:
        return {
            "guarantee": guaranteed_coverage(series.promise) or np.nan,
            "runs": sum(row.status == OK for row in series.rows),
            "reason": series.why_incomplete(self._metric) or self._why_unranked(series),
        }

    def _table(self, shown: Sequence[str], against: str | None) -> pd.DataFrame:
        table = self._names()
        ranks = pd.Series(self._merits(self._ranked, self._metric)).rank(
            method="min", ascending=False
        )
        table.insert(0, "rank", ranks.astype("Int64"))
        for metric in shown:
            table[metric] = [series.mean(metric) for series in self._methods]
        table = table.join(self.intervals()[["low", "high"]])
        table = table.join(pd.DataFrame(map(self._facts, self._methods)))
        from_baseline = self._estimates(self._less(self._baseline_of_each()))
        table[["vs.argmax", "vs.argmax.low", "vs.argmax.high"]] = from_baseline
        if against:
            rivals = self._rival_of_each(against)
            from_rival = self._estimates(self._less(rivals))
            table[["vs.against", "vs.against.low", "vs.against.high"]] = from_rival
            table = table.join(self._duels(rivals))
        return table

    def _method_in_words(self, all_alike: float) -> str:
        assessment = self._assessment
        text = f"Intervals (95%) are {assessment.how}."
        if self._n_tables < len(self._datasets):
            text += " The variants of a table are averaged, and count as one dataset."
        if self._is_testable:
            text += (
                " * marks the methods that could be the best, and together they hold it with 95% "
                f"confidence. Each is tested by {assessment.of_best}."
            )
            text += f" {BY_RANKS}" * (self._n_tables > 1)
        if not np.isnan(all_alike):
            text += f" Friedman's test that all rank alike gives p = {all_alike:.2g}."
        return text

    def comparison(self, against: str | None) -> Comparison:
        implied = implied_metrics(ALL)
        users_metrics = [
            name for name, facts in self._metrics.items() if facts.plugin or name in implied
        ]
        question = self._question
        asked = list(filter(None, [self._metric, question.counterweight, *question.asked]))
        shown = list(dict.fromkeys([*(self._display.metrics or [*MAIN, *users_metrics]), *asked]))
        table = self._table(shown, against)
        all_alike = np.nan
        if self._n_tables > 1 and self._ranked:
            merits = self._sign * self._scores.mean(axis=1)[:, : len(self._ranked)]
            ranks = pd.DataFrame(merits.round(12)).rank(axis=1, ascending=False)
            table["mean.rank"] = ranks.mean()
            all_alike = friedman(merits)
        p_best = self._p_best().reindex(table.index)
        table["tied"] = table["rank"].notna() & ~(p_best <= ALPHA) & (not question.counterweight)
        leaders = table["rank"].eq(1).fillna(False).astype(bool)
        if question.counterweight:
            leaders = self._front().reindex(table.index, fill_value=False)
            table[free_name("front", self._metrics)] = leaders
        are_stored = [bool(series.rows[0].stored) for series in self._methods]
        if any(are_stored):
            table[free_name("stored", self._metrics)] = are_stored
        table["covers"] = self._assessment.covers
        table["vs.best.p"] = p_best
        broken = [self._broken_rows(series) for series in self._methods]
        table[free_name(BROKEN, self._metrics)] = [bool(rows) for rows in broken]
        promises = [series.promise for series in self._methods]
        table[free_name("promised.coverage", self._metrics)] = [
            (one and one.coverage) or np.nan for one in promises
        ]

        return Comparison(
            table=table,
            metric=self._metric,
            against=against,
            covers=self._assessment.covers,
            testable=self._is_testable,
            pairs_testable=self._are_pairs_testable,
            units=self._assessment.unit_name,
            method=self._method_in_words(all_alike),
            counterweight=question.counterweight,
            required=list(question.required),
            leaders=leaders,
            _test_pairs=partial(self._pair_p_values, all_alike),
            _metrics=shown,
            _asked=asked,
            _n_complete=len(self._complete),
            _stored=are_stored,
            _promises=promises,
            _broken=broken,
            _display=self._display,
        )
