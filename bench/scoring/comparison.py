"""A finished leaderboard, and how it is put into words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.errors import unknown
from ..plugins.parts import split_model
from . import guarantees
from .records import Row
from .series import Entry

_IN_BRIEF = ("acc", "u50", "u65", "u80", "impr.acc")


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


def _guarantee_cell(level: float, is_broken: bool) -> str:
    if not level > 0:
        return ""
    return f"≥ {level:g} broken" if is_broken else f"≥ {level:g}"


def _p_cell(p: float) -> str:
    if np.isnan(p):
        return ""
    return f"{p:.4f}" if p >= 0.0001 else "<0.0001"


def _mean_rank_cell(rank: float) -> str:
    return "" if np.isnan(rank) else f"{rank:.2f}"


def _interval_cell(low: float, high: float, sign: str = "") -> str:
    return "" if np.isnan(low) else f"[{low:{sign}z.4f}, {high:{sign}z.4f}]"


def _difference_cell(mean: float, low: float, high: float) -> str:
    return "" if np.isnan(mean) else f"{mean:+z.4f} {_interval_cell(low, high, '+')}"


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `Results.compare` gives.

    table: the leaderboard, with `low` and `high` around the metric that ranks it. `tied` marks
        the methods that could be the best, by the p-value `vs.best.p`.
    method: what the intervals cover, and how they and the tests were made.
    testable: whether the run is large enough to show that any method is not the best.
    p_values: Holm-adjusted, for every pair of ranked methods.
    pairs_testable: whether it is large enough for any of those to reach 5%.
    units: what wins, ties and losses are counted on.
    """

    table: pd.DataFrame
    metric: str
    against: str | None
    covers: str
    testable: bool
    pairs_testable: bool
    units: str
    method: str
    p_values: pd.DataFrame
    _metrics: list[str] = field(repr=False)  # the table's columns of scores
    _broken: list[list[Row]] = field(repr=False)  # of each method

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
        is_tied = self.table["tied"]
        n_tied = int(is_tied[1:].sum())
        if not is_tied[0]:
            return (
                "Yet another beats it more often than chance explains. "
                f"{n_tied} of the other {n_others} could be the best."
            )
        if not n_tied:
            return "It is the only one that could be the best."
        if n_tied == n_others:
            return "Any of the others could be the best too."
        return f"{n_tied} of the other {n_others} could be the best too."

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
    def _contradictions(self) -> list[str]:
        named = zip(self.names, self._broken, strict=True)
        return [guarantees.in_words(name, rows) for name, rows in named if rows]

    @property
    def remarks(self) -> list[str]:
        """Which guarantees are broken, and why each method with no rank has none."""
        reasons = zip(self.names, self.table["reason"], strict=True)
        unranked = [f"Not ranked: {name}. {why}" for name, why in reasons if why]
        return [f"! {text}" for text in self._contradictions] + unranked

    def _named_rows(self) -> pd.DataFrame:
        marks = []
        for rank, is_tied, broken in zip(
            self.table["rank"], self.table["tied"], self._broken, strict=True
        ):
            mark = "" if pd.isna(rank) else str(rank)
            mark += "*" if is_tied and self.testable else ""
            mark += "!" if broken else ""
            marks.append(mark)
        return pd.DataFrame({"#": marks, "method": self.names})

    def _differences(self, column: str) -> list[str]:
        ends = self.table[f"{column}.low"], self.table[f"{column}.high"]
        return list(map(_difference_cell, self.table[column], *ends))

    @property
    def brief(self) -> pd.DataFrame:
        """A line for each method that a terminal can hold."""
        metrics = list(dict.fromkeys([*_IN_BRIEF, self.metric]))
        return self._named_rows().join(self.table[metrics])

    @property
    def duels(self) -> pd.DataFrame:
        """The methods that were held against another, for people to read."""
        shown = self._named_rows()
        shown[f"{self.metric} gain"] = self.table["vs.against"].map("{:+z.4f}".format)
        for count in ("wins", "ties", "losses"):
            shown[count] = self.table[f"vs.against.{count}"]
        shown["p"] = self.table["vs.against.p"].map(_p_cell)
        return shown[shown["wins"].notna()]

    @property
    def display(self) -> pd.DataFrame:
        """The table for people to read."""
        table = self.table
        shown = self._named_rows().join(table[self._metrics])
        are_broken = map(bool, self._broken)
        shown["guarantee"] = list(map(_guarantee_cell, table["guarantee"], are_broken))
        if "mean.rank" in table:
            shown["mean rank"] = list(map(_mean_rank_cell, table["mean.rank"]))
        shown[f"{self.metric} 95%"] = list(map(_interval_cell, table["low"], table["high"]))
        for column, heading in (("vs.argmax", "vs argmax"), ("vs.against", f"vs {self.against}")):
            if column in table and table[column].notna().any():
                shown[heading] = self._differences(column)
        return shown
