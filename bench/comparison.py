"""The leaderboard: mean scores, their intervals, paired differences, and which methods cannot be told from the best."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from .errors import listed, unknown
from .evidence import Array
from .method import split_model
from .metrics import MAIN, find_metric, summarise
from .statistics import ALPHA, DRAWS, OverDatasets, OverRows, OverSeeds, Uncertainty, friedman, holm

Entry = tuple[str, str]  # model, method
_MOST_BOOTSTRAP_CELLS = 50_000_000


def entry_name(model: str, method: str) -> str:
    return method if model == method else f"{model}/{method}"


def find_entries(text: str, entries: Sequence[Entry]) -> list[Entry]:
    """The methods that `--against` names: one, or one for each model."""
    model, method = split_model(text)
    found = [entry for entry in entries if entry[1] == method and model in (None, entry[0])]
    if not found:
        raise unknown("method to compare against", text, dict.fromkeys(entry[1] for entry in entries))
    return found


def _interval(low: float, high: float, sign: str = "") -> str:
    return "" if np.isnan(low) else f"[{low:{sign}z.4f}, {high:{sign}z.4f}]"


@dataclass(frozen=True, eq=False)
class Comparison:
    """table: the leaderboard, with `low` and `high` around the metric that ranks it.
    method: what the intervals cover, and how they and the tests were made.
    p_values: Holm-adjusted, for every pair of ranked methods.
    """

    table: pd.DataFrame
    metric: str
    against: str | None
    covers: str
    method: str
    p_values: pd.DataFrame

    @cached_property
    def names(self) -> list[str]:
        """Each row's name, without its model if all share one."""
        alike = self.table["model"].nunique() == 1
        return [
            method if alike else entry_name(model, method) for model, method in self.table[["model", "method"]].values
        ]

    @property
    def finding(self) -> str:
        """The result in a sentence or two."""
        ranked = self.table[self.table["rank"].notna()]
        if ranked.empty:
            return f"No method has a {self.metric} for every run, so none is ranked."
        best, tied = ranked.iloc[0], int(ranked["tied"].sum()) - 1
        interval = (
            ""
            if np.isnan(best["low"])
            else f" (95% interval over {self.covers}: {best['low']:.4f} to {best['high']:.4f})"
        )
        opening = f"{self.names[0]} has the best {self.metric}, {best[self.metric]:.4f}{interval}."
        if len(ranked) == 1:
            return opening
        if not tied:
            return f"{opening} It is ahead of every other method by more than chance explains."
        others = len(ranked) - 1
        if tied == others:
            return f"{opening} No other method can be told from it."
        return f"{opening} {tied} of the other {others} cannot be told from it."

    @property
    def remarks(self) -> list[str]:
        """Why each method with no rank has none."""
        return [f"Not ranked: {name}. {why}" for name, why in zip(self.names, self.table["reason"], strict=True) if why]

    @property
    def display(self) -> pd.DataFrame:
        """The table for people to read."""
        table = self.table
        ranks = [
            "" if pd.isna(rank) else f"{rank}{'*' if tied else ''}" for rank, tied in table[["rank", "tied"]].values
        ]
        metrics = list(table.columns[table.columns.get_loc("method") + 1 : table.columns.get_loc("low")])
        shown = pd.DataFrame({"#": ranks, "method": self.names, **{name: table[name] for name in metrics}})
        shown["guarantee"] = [f"≥ {level:g}" if level > 0 else "" for level in table["guarantee"]]
        if "mean.rank" in table:
            shown["mean rank"] = ["" if np.isnan(rank) else f"{rank:.2f}" for rank in table["mean.rank"]]
        shown[f"{self.metric} 95%"] = list(map(_interval, table["low"], table["high"]))
        if self.metric != "determinacy":
            shown["determinacy"] = shown.pop("determinacy")  # so that 80 columns hold the rest in fewer blocks
        for column, label in (("vs.argmax", "vs argmax"), ("vs.against", f"vs {self.against}")):
            if column in table and table[column].notna().any():
                cells = table[[column, f"{column}.low", f"{column}.high"]].values
                shown[label] = [
                    "" if np.isnan(mean) else f"{mean:+z.4f} {_interval(low, high, '+')}" for mean, low, high in cells
                ]
        return shown


def _uncertainty(
    scores: Array,
    indices: Array,
    datasets: Sequence[Mapping[str, Any]],
    row_scores: Callable[[int], Array | None],
    reduce: Callable[[Array, Array], Array],
    groups: Array | None,
) -> tuple[Uncertainty | None, str, str]:
    """The statistics that fit the design, what they cover, and their name. `scores` is (datasets, seeds, methods)."""
    n_datasets, n_seeds, n_methods = scores.shape
    if n_datasets > 1:
        how = f"t intervals over the {n_datasets} datasets, taken as independent. Tests are Wilcoxon's signed-rank"
        return OverDatasets(scores.mean(axis=1)), "datasets", how
    if not n_methods:
        return None, "nothing", "absent, as are the tests"
    rows, design = datasets[0]["rows"], datasets[0]["test_rows"]
    if n_seeds > 1 and design == "fresh":
        return (
            OverSeeds(scores[0]),
            "seeds",
            f"t intervals over {n_seeds} seeds, each with its own data. Tests are paired t-tests",
        )
    if n_seeds > 1 and design == "resampled":
        overlap = rows["test"] / max(rows["train"] + rows["calibration"], 1)
        how = (
            f"over {n_seeds} seeds, whose splits overlap. "
            "They and the tests use the corrected resampled t of Nadeau and Bengio (2003)"
        )
        return OverSeeds(scores[0], overlap), "seeds", how
    sample = row_scores(indices[0, 0, 0])
    if sample is None or sample.size * indices.size * (sample.shape[1] > 1) > _MOST_BOOTSTRAP_CELLS:
        return None, "nothing", "absent for this metric on one test set (use several seeds), as are the tests"
    per_seed = [np.stack([np.asarray(row_scores(index)) for index in seed], axis=1) for seed in indices[0]]
    covers = "test rows" if n_seeds == 1 else "test rows and seeds"
    drawn = f"the {rows['test']:,} test rows" + ("" if groups is None else ", by group")
    drawn += f" and the {n_seeds} seeds" if n_seeds > 1 else ", so they leave out the luck of training"
    return (
        OverRows(per_seed, reduce, groups),
        covers,
        f"from {DRAWS:,} paired bootstrap draws of {drawn}. Tests use the same draws",
    )


def _reason(runs: pd.DataFrame, metric: str) -> str:
    missing = runs[runs[metric].isna()]
    if missing.empty:
        return ""
    first = missing.iloc[0]
    why = f"{metric} is undefined" if first["status"] == "ok" else f"{first['status']}: {first['reason'].rstrip('.')}"
    return (
        f"{len(missing)} of {len(runs)} runs are missing; "
        f"on {listed([first['dataset']])}, {why}. Its means leave those out."
    )


def compare(
    rows: pd.DataFrame,
    datasets: Sequence[Mapping[str, Any]],
    metrics: Mapping[str, Mapping[str, bool]],
    metric: str,
    against: str | None,
    row_scores: Callable[[int], Array | None],
    groups: Array | None,
    tests: bool,
) -> Comparison:
    """`rows` are the results' rows with each model's baseline, in order of dataset and seed."""
    columns = list(dict.fromkeys([*MAIN, *(name for name, about in metrics.items() if about["plugin"]), metric]))
    runs = dict(iter(rows.groupby(["baseline", "model", "method"])))
    listed_runs = {key[1:]: group for key, group in runs.items() if not key[0]}
    table = pd.DataFrame(
        {"model": model, "method": method, **group[columns].mean(), "guarantee": group["guarantee"].max()}
        | {"runs": int((group["status"] == "ok").sum()), "reason": _reason(group, metric)}
        for (model, method), group in listed_runs.items()
    )
    sign = 1 if metrics[metric]["higher"] else -1
    table = table.iloc[np.lexsort((-sign * table[metric].round(12), table["reason"] != ""))].reset_index(drop=True)
    entries: list[Entry] = list(zip(table["model"], table["method"], strict=True))
    ranked = entries[: int((table["reason"] == "").sum())]

    n_runs = len(listed_runs[entries[0]])
    baselines = [key for key, group in runs.items() if key[0] and group[metric].count() == n_runs]
    keys = [*((False, *entry) for entry in ranked), *baselines]
    shape = (len(datasets), n_runs // len(datasets), len(keys))
    scores = np.array([runs[key][metric] for key in keys], dtype=float).T.reshape(shape)
    indices = np.array([runs[key].index for key in keys], dtype=int).T.reshape(shape)
    reduce = partial(summarise, find_metric("u50" if metrics[metric]["plugin"] else metric))
    uncertainty, covers, how = _uncertainty(scores, indices, datasets, row_scores, reduce, groups)
    unit = dict(zip(keys, np.eye(len(keys)), strict=True))

    def estimates(contrasts: Mapping[int, Array]) -> Array:
        """Mean, low and high for some rows of the table."""
        result = np.full((len(table), 3), np.nan)
        if contrasts:
            matrix = np.array(list(contrasts.values()))
            result[list(contrasts), 0] = matrix @ scores.mean(axis=(0, 1))
            result[list(contrasts), 1:] = uncertainty.intervals(matrix) if uncertainty else np.nan
        return result

    def add_difference(name: str, other: Callable[[Entry], tuple[Any, ...]]) -> None:
        pairs = {i: unit[False, *entry] - unit[other(entry)] for i, entry in enumerate(ranked) if other(entry) in unit}
        table[[name, f"{name}.low", f"{name}.high"]] = estimates(pairs)

    is_share = not metrics[metric]["plugin"] and "size" not in metric
    bounds = estimates({i: unit[False, *entry] for i, entry in enumerate(ranked)})[:, 1:]
    for name, values in zip(("high", "low"), (bounds.clip(0, 1) if is_share else bounds).T[::-1], strict=True):
        table.insert(2 + len(columns), name, values)
    add_difference("vs.argmax", lambda entry: (True, entry[0], "argmax"))
    if against:
        rivals = find_entries(against, entries)
        add_difference(
            "vs.against", lambda entry: (False, *(rivals[0] if len(rivals) == 1 else (entry[0], rivals[0][1])))
        )

    first, second = np.triu_indices(len(ranked), 1)
    p_values = np.ones((len(ranked), len(ranked)))
    if tests and uncertainty and len(first):
        pairs = np.eye(len(keys))[first] - np.eye(len(keys))[second]
        p_values[first, second] = p_values[second, first] = holm(np.nan_to_num(uncertainty.p_values(pairs), nan=1))
    method = (
        f"Intervals (95%) are {how}, Holm-corrected over all {len(first)} pairs; "
        "* marks the best and all that cannot be told from it."
    )
    if len(datasets) > 1 and ranked:
        means = sign * scores.mean(axis=1)[:, : len(ranked)]
        table["mean.rank"] = pd.DataFrame(means.round(12)).rank(axis=1, ascending=False).mean()
        overall = friedman(means)
        p_values = np.fmax(p_values, overall)  # no pair counts unless the methods differ at all
        method += "" if np.isnan(overall) else f" Friedman's test that all rank alike gives p = {overall:.2g}."
        if len(first) * 0.5 ** (len(datasets) - 1) > ALPHA:
            method += (
                " With so few datasets for so many pairs, no pair can pass: "
                "compare fewer methods, or read each dataset's own table."
            )
    table.insert(
        0, "rank", (sign * table[metric][: len(ranked)]).round(12).rank(method="min", ascending=False).astype("Int64")
    )
    table["tied"] = np.pad(p_values[:1].ravel() > ALPHA, (0, len(table) - len(ranked)))
    table["covers"] = covers
    names = [entry_name(*entry) for entry in ranked]
    return Comparison(table, metric, against, covers, method, pd.DataFrame(p_values, names, names))
