"""Ranking methods: means, intervals and tests, by the statistics that fit the run's design."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from .comparison import Comparison, Entry, entry_name, find_entries
from .metrics import MAIN, find_metric, summarise
from .statistics import (
    ALPHA,
    DRAWS,
    OverDatasets,
    OverRows,
    OverSeeds,
    Uncertainty,
    allow_for_unseen,
    friedman,
    holm,
)

Key = tuple[bool, str, str]  # whether it is a model's argmax baseline, the model, the method
_MOST_BOOTSTRAP_CELLS = 50_000_000
_TOO_FEW_DATASETS = (
    " With so few datasets for so many pairs, no pair can pass: "
    "compare fewer methods, or read each dataset's own table."
)


def _why_unranked(runs: pd.DataFrame, metric: str) -> str:
    missing = runs[runs[metric].isna()]
    if missing.empty:
        return ""
    first = missing.iloc[0]
    why = (
        f"{metric} is undefined"
        if first["status"] == "ok"
        else f"{first['status']}: {first['reason'].rstrip('.')}"
    )
    return f"{len(missing)} of {len(runs)} runs are missing, and left out of its means. On {first['dataset']}, {why}."


class Ranking:
    """`rows` are the results' rows with each model's baseline, in order of dataset and seed.

    `datasets` and `metrics` are as in the manifest. `row_scores` gives the metric on each test row of one of `rows`.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        datasets: Sequence[Mapping[str, Any]],
        metrics: Mapping[str, Mapping[str, bool]],
        metric: str,
        row_scores: Callable[[int], Array | None],
        groups: Array | None,
    ) -> None:
        self._metric, self._datasets, self._row_scores, self._groups = (
            metric,
            datasets,
            row_scores,
            groups,
        )
        self._is_plugin, self._sign = (
            metrics[metric]["plugin"],
            1 if metrics[metric]["higher"] else -1,
        )
        self._columns = list(
            dict.fromkeys([*MAIN, *(name for name in metrics if metrics[name]["plugin"]), metric])
        )
        runs = dict(iter(rows.groupby(["baseline", "model", "method"])))
        means = pd.DataFrame(
            {
                "model": model,
                "method": method,
                **group[self._columns].mean(),
                "guarantee": group["guarantee"].max(),
            }
            | {"runs": int((group["status"] == "ok").sum()), "reason": _why_unranked(group, metric)}
            for (is_baseline, model, method), group in runs.items()
            if not is_baseline
        )
        order = np.lexsort((-self._sign * means[metric].round(12), means["reason"] != ""))
        self._means = means.iloc[order].reset_index(drop=True)
        self._entries: list[Entry] = list(
            zip(self._means["model"], self._means["method"], strict=True)
        )
        self._ranked = self._entries[: int((means["reason"] == "").sum())]

        # The statistics take the ranked methods, and after them the baselines that have every run.
        n_runs = len(runs[False, *self._entries[0]])
        keys: list[Key] = [(False, *entry) for entry in self._ranked]
        keys += [key for key, group in runs.items() if key[0] and group[metric].count() == n_runs]
        shape = (len(datasets), n_runs // len(datasets), len(keys))
        self._scores = np.array([runs[key][metric] for key in keys], dtype=float).T.reshape(shape)
        self._indices = np.array([runs[key].index for key in keys], dtype=int).T.reshape(shape)
        self._unit = dict(zip(keys, np.eye(len(keys)), strict=True))

    @cached_property
    def _design(self) -> tuple[Uncertainty | None, str, str]:
        """The statistics, what they cover, and how to describe them."""
        n_datasets, n_seeds, n_methods = self._scores.shape
        if n_datasets > 1:
            how = f"t intervals over the {n_datasets} datasets, taken as independent. Tests are Wilcoxon's signed-rank"
            return OverDatasets(self._scores.mean(axis=1)), "datasets", how
        if not n_methods:
            return None, "nothing", "absent, as are the tests"
        rows, test_rows = self._datasets[0]["rows"], self._datasets[0]["test_rows"]
        if n_seeds == 1 or test_rows == "fixed":
            return self._bootstrap(n_seeds, rows["test"])
        if test_rows == "fresh":
            how = f"t intervals over {n_seeds} seeds, each with its own data. Tests are paired t-tests"
            return OverSeeds(self._scores[0]), "seeds", how
        how = f"over {n_seeds} seeds, whose splits overlap. "
        how += "They and the tests use the corrected resampled t of Nadeau and Bengio (2003)"
        return (
            OverSeeds(self._scores[0], rows["test"] / max(rows["train"] + rows["calibration"], 1)),
            "seeds",
            how,
        )

    def _bootstrap(self, n_seeds: int, n_rows: int) -> tuple[Uncertainty | None, str, str]:
        if (n_rows if self._groups is None else len(np.unique(self._groups))) < 2:
            return (
                None,
                "nothing",
                "absent, as the test rows are all of one group (use several seeds), as are the tests",
            )
        sample = self._row_scores(self._indices[0, 0, 0])
        if sample is None or (
            sample.shape[1] > 1 and sample.size * self._indices.size > _MOST_BOOTSTRAP_CELLS
        ):
            return None, "nothing", "absent for this metric on one test set, as are the tests"
        scores = [
            np.stack([np.asarray(self._row_scores(row)) for row in seed], axis=1)
            for seed in self._indices[0]
        ]
        # A plugin's stored scores are plainly averaged, as those of u50 are.
        reduce = partial(summarise, find_metric("u50" if self._is_plugin else self._metric))
        drawn = f"the {n_rows:,} test rows" + ("" if self._groups is None else ", by group")
        drawn += (
            f" and the {n_seeds} seeds"
            if n_seeds > 1
            else ", so they leave out the luck of training"
        )
        how = f"from {DRAWS:,} paired bootstrap draws of {drawn}. Tests use the same draws"
        return (
            OverRows(scores, reduce, self._groups),
            "test rows" + " and seeds" * (n_seeds > 1),
            how,
        )

    def _estimates(self, other: Callable[[Entry], Key] | None = None) -> Array:
        """The mean, low and high of each ranked method's score, less that of its `other`: (methods, 3)."""
        contrasts = {
            row: self._unit[False, *entry] - (self._unit[other(entry)] if other else 0)
            for row, entry in enumerate(self._ranked)
            if other is None or other(entry) in self._unit
        }
        result, uncertainty = np.full((len(self._entries), 3), np.nan), self._design[0]
        if contrasts:
            matrix = np.array(list(contrasts.values()))
            result[list(contrasts), 0] = matrix @ self._scores.mean(axis=(0, 1))
            result[list(contrasts), 1:] = uncertainty.intervals(matrix) if uncertainty else np.nan
        return result

    def intervals(self) -> pd.DataFrame:
        """Each method's mean with its interval, best first."""
        estimates = self._estimates()
        if not self._is_plugin and "size" not in self._metric:  # a share
            if len(self._datasets) == 1 and self._ranked:
                rows = self._datasets[0]["rows"]
                n_rows = (
                    rows["test"] if isinstance(self._design[0], OverRows) else sum(rows.values())
                )
                estimates[:, 1:] = allow_for_unseen(estimates[:, 0], estimates[:, 1:], n_rows)
            estimates = estimates.clip(0, 1)
        return self._means[["model", "method"]].join(
            pd.DataFrame(estimates, columns=["mean", "low", "high"])
        )

    def _p_values(self) -> Array:
        p_values, uncertainty = np.ones((len(self._ranked),) * 2), self._design[0]
        first, second = np.triu_indices(len(self._ranked), 1)
        if uncertainty and len(first):
            pairs = np.eye(len(self._unit))[first] - np.eye(len(self._unit))[second]
            p_values[first, second] = p_values[second, first] = holm(
                np.nan_to_num(uncertainty.p_values(pairs), nan=1)
            )
        return p_values

    def comparison(self, against: str | None) -> Comparison:
        n_ranked, (_, covers, how) = len(self._ranked), self._design
        table = self._means[["model", "method", *self._columns]].join(
            self.intervals()[["low", "high"]]
        )
        table = table.join(self._means[["guarantee", "runs", "reason"]])
        merit = (self._sign * table[self._metric][:n_ranked]).round(12)
        table.insert(0, "rank", merit.rank(method="min", ascending=False).astype("Int64"))
        table[["vs.argmax", "vs.argmax.low", "vs.argmax.high"]] = self._estimates(
            lambda e: (True, e[0], "argmax")
        )
        if against:  # one method for all, or else each model's own
            (model, method), *more = find_entries(against, self._entries)
            differences = self._estimates(
                lambda entry: (False, entry[0] if more else model, method)
            )
            table[["vs.against", "vs.against.low", "vs.against.high"]] = differences

        p_values, n_pairs = self._p_values(), n_ranked * (n_ranked - 1) // 2
        testable = self._design[0] is not None
        text = f"Intervals (95%) are {how}, Holm-corrected over all {n_pairs} pairs; "
        text += "* marks the best and all that cannot be told from it."
        if len(self._datasets) > 1 and n_ranked:
            by_dataset = self._sign * self._scores.mean(axis=1)[:, :n_ranked]
            table["mean.rank"] = (
                pd.DataFrame(by_dataset.round(12)).rank(axis=1, ascending=False).mean()
            )
            overall = friedman(by_dataset)
            p_values = np.fmax(p_values, overall)  # no pair counts unless the methods differ at all
            text += (
                ""
                if np.isnan(overall)
                else f" Friedman's test that all rank alike gives p = {overall:.2g}."
            )
            testable = n_pairs * 0.5 ** (len(self._datasets) - 1) <= ALPHA
            text += "" if testable else _TOO_FEW_DATASETS
        table["tied"] = np.pad(p_values[:1].ravel() > ALPHA, (0, len(table) - n_ranked))
        table["covers"] = covers
        names = [entry_name(*entry) for entry in self._ranked]
        return Comparison(
            table,
            self._metric,
            against,
            covers,
            testable,
            text,
            pd.DataFrame(p_values, names, names),
        )
