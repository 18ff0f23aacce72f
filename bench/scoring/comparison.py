"""A finished leaderboard, and how it is put into words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import unknown
from ..plugins.parts import split_model

Entry = tuple[str, str]  # model, method


def entry_name(model: str, method: str) -> str:
    return method if model == method else f"{model}/{method}"


def find_entries(text: str, entries: Sequence[Entry]) -> list[Entry]:
    """The methods that `--against` names: one, or one for each model."""
    wanted_model, wanted_method = split_model(text)
    found = [
        (model, method)
        for model, method in entries
        if method == wanted_method and wanted_model in (None, model)
    ]
    if not found:
        methods = dict.fromkeys(method for _, method in entries)
        raise unknown("method to compare against", text, methods)
    return found


def _rank_cell(rank: Any, is_tied: bool) -> str:
    if pd.isna(rank):
        return ""
    return f"{rank}*" if is_tied else str(rank)


def _guarantee_cell(level: float) -> str:
    return f"≥ {level:g}" if level > 0 else ""


def _mean_rank_cell(rank: float) -> str:
    return "" if np.isnan(rank) else f"{rank:.2f}"


def _interval_cell(low: float, high: float, sign: str = "") -> str:
    return "" if np.isnan(low) else f"[{low:{sign}z.4f}, {high:{sign}z.4f}]"


def _difference_cell(mean: float, low: float, high: float) -> str:
    return "" if np.isnan(mean) else f"{mean:+z.4f} {_interval_cell(low, high, '+')}"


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
    _metrics: list[str] = field(repr=False)  # the table's columns of scores

    @cached_property
    def names(self) -> list[str]:
        """Each row's name, without its model if all share one."""
        models, methods = self.table["model"], self.table["method"]
        if models.nunique() == 1:
            return list(methods)
        return list(map(entry_name, models, methods))

    def _best_in_words(self) -> str:
        best = self.table.iloc[0]
        text = f"{self.names[0]} has the best {self.metric}, {best[self.metric]:.4f}"
        if not np.isnan(best["low"]):
            text += f" (95% interval over {self.covers}: {best['low']:.4f} to {best['high']:.4f})"
        return text + "."

    def _lead_in_words(self, n_others: int) -> str:
        if not self.testable:
            scarce = "datasets" if self.covers == "datasets" else "independent test rows"
            return f"There are too few {scarce} to test whether its lead is more than chance."
        n_tied = int(self.table["tied"].sum()) - 1
        if not n_tied:
            return "It is ahead of every other method by more than chance explains."
        if n_tied == n_others:
            return "No other method can be told from it."
        return f"{n_tied} of the other {n_others} cannot be told from it."

    @property
    def finding(self) -> str:
        """The result in a sentence or two."""
        n_ranked = int(self.table["rank"].count())
        if not n_ranked:
            return f"No method has a {self.metric} for every run, so none is ranked."
        if n_ranked == 1:
            return self._best_in_words()
        return f"{self._best_in_words()} {self._lead_in_words(n_ranked - 1)}"

    @property
    def remarks(self) -> list[str]:
        """Why each method with no rank has none."""
        reasons = zip(self.names, self.table["reason"], strict=True)
        return [f"Not ranked: {name}. {why}" for name, why in reasons if why]

    @property
    def display(self) -> pd.DataFrame:
        """The table for people to read."""
        table = self.table
        ranks = list(map(_rank_cell, table["rank"], table["tied"]))
        shown = pd.DataFrame({"#": ranks, "method": self.names}).join(table[self._metrics])
        shown["guarantee"] = list(map(_guarantee_cell, table["guarantee"]))
        if "mean.rank" in table:
            shown["mean rank"] = list(map(_mean_rank_cell, table["mean.rank"]))
        shown[f"{self.metric} 95%"] = list(map(_interval_cell, table["low"], table["high"]))
        if self.metric != "determinacy":  # so that 80 columns hold the rest in fewer blocks
            shown["determinacy"] = shown.pop("determinacy")
        for column, heading in (("vs.argmax", "vs argmax"), ("vs.against", f"vs {self.against}")):
            if column in table and table[column].notna().any():
                ends = table[f"{column}.low"], table[f"{column}.high"]
                shown[heading] = list(map(_difference_cell, table[column], *ends))
        return shown
