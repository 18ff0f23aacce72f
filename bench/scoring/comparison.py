"""A finished leaderboard, and how it is put into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.errors import unknown
from ..plugins.parts import split_model

Entry = tuple[str, str]  # model, method


def entry_name(model: str, method: str) -> str:
    return method if model == method else f"{model}/{method}"


def find_entries(text: str, entries: Sequence[Entry]) -> list[Entry]:
    """The methods that `--against` names: one, or one for each model."""
    model, method = split_model(text)
    found = [entry for entry in entries if entry[1] == method and model in (None, entry[0])]
    if not found:
        raise unknown(
            "method to compare against", text, dict.fromkeys(entry[1] for entry in entries)
        )
    return found


def _interval(low: float, high: float, sign: str = "") -> str:
    return "" if np.isnan(low) else f"[{low:{sign}z.4f}, {high:{sign}z.4f}]"


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `Results.compare` gives.

    table: the leaderboard, with `low` and `high` around the metric that ranks it.
    method: what the intervals cover, and how they and the tests were made.
    testable: whether the run is large enough for any difference to pass the tests.
    p_values: Holm-adjusted, for every pair of ranked methods.
    """

    table: pd.DataFrame
    metric: str
    against: str | None
    covers: str
    testable: bool
    method: str
    p_values: pd.DataFrame

    @cached_property
    def names(self) -> list[str]:
        """Each row's name, without its model if all share one."""
        alike = self.table["model"].nunique() == 1
        return [
            method if alike else entry_name(model, method)
            for model, method in self.table[["model", "method"]].values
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
        if not self.testable:
            scarce = "datasets" if self.covers == "datasets" else "independent test rows"
            return f"{opening} There are too few {scarce} to test whether its lead is more than chance."
        if not tied:
            return f"{opening} It is ahead of every other method by more than chance explains."
        others = len(ranked) - 1
        if tied == others:
            return f"{opening} No other method can be told from it."
        return f"{opening} {tied} of the other {others} cannot be told from it."

    @property
    def remarks(self) -> list[str]:
        """Why each method with no rank has none."""
        return [
            f"Not ranked: {name}. {why}"
            for name, why in zip(self.names, self.table["reason"], strict=True)
            if why
        ]

    @property
    def display(self) -> pd.DataFrame:
        """The table for people to read."""
        table = self.table
        ranks = [
            "" if pd.isna(rank) else f"{rank}{'*' if tied else ''}"
            for rank, tied in table[["rank", "tied"]].values
        ]
        metrics = list(
            table.columns[table.columns.get_loc("method") + 1 : table.columns.get_loc("low")]
        )
        shown = pd.DataFrame(
            {"#": ranks, "method": self.names, **{name: table[name] for name in metrics}}
        )
        shown["guarantee"] = [f"≥ {level:g}" if level > 0 else "" for level in table["guarantee"]]
        if "mean.rank" in table:
            shown["mean rank"] = [
                "" if np.isnan(rank) else f"{rank:.2f}" for rank in table["mean.rank"]
            ]
        shown[f"{self.metric} 95%"] = list(map(_interval, table["low"], table["high"]))
        if self.metric != "determinacy":
            shown["determinacy"] = shown.pop(
                "determinacy"
            )  # so that 80 columns hold the rest in fewer blocks
        for column, label in (("vs.argmax", "vs argmax"), ("vs.against", f"vs {self.against}")):
            if column in table and table[column].notna().any():
                cells = table[[column, f"{column}.low", f"{column}.high"]].values
                shown[label] = [
                    "" if np.isnan(mean) else f"{mean:+z.4f} {_interval(low, high, '+')}"
                    for mean, low, high in cells
                ]
        return shown
