"""A finished leaderboard, and how it is put into words."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import add

import numpy as np
import pandas as pd

from ..core.errors import listed, unknown
from ..plugins.parts import split_model
from .promise import Promise
from .requirement import Requirement
from .result_rows import Entry, Row, broken_in_words

IS_BROKEN = "Its promise is broken."
BY_RANKS = "Over datasets, best goes by ranks, so the highest mean can lack a star."
_IN_BRIEF = ("acc", "u50", "u65", "u80", "impr.acc")
_BESIDE_OTHERS = ("u65", "impr.acc", "size")
_MOST_NAMED = 6


def entry_name(model: str, method: str) -> str:
    return method if model == method else f"{model}/{method}"


def _is_written(model: str, text: str | None) -> bool:
    """A model over a base gains that base in its name."""
    return text in (None, model) or model.startswith((f"{text},base=", f"{text}:base="))


def find_entries(text: str, entries: Sequence[Entry], labels: Mapping[str, str]) -> list[Entry]:
    """The methods that `--against` names: one, or one for each model; or all of one model."""
    labelled = [entry for entry in entries if labels.get(entry_name(*entry)) == text]
    of_model = [entry for entry in entries if entry[0] == text]
    if labelled or (of_model and all(method != text for _, method in entries)):
        return labelled or of_model
    wanted_model, wanted_method = split_model(text)
    found = [
        (model, method)
        for model, method in entries
        if method == wanted_method and _is_written(model, wanted_model)
    ]
    if not found:
        methods = [entry_name(*entry) if wanted_model else entry[1] for entry in entries]
        raise unknown("method to compare against", text, dict.fromkeys(methods))
    return found


def _promise_cell(promise: Promise | None, is_broken: bool) -> str:
    return promise.brief + " broken" * is_broken if promise else ""


def _p_cell(p: float) -> str:
    if np.isnan(p):
        return ""
    return f"{p:.4f}" if p >= 0.0001 else "<0.0001"


def _mean_rank_cell(rank: float) -> str:
    return "" if np.isnan(rank) else f"{rank:.2f}"


@dataclass(frozen=True)
class Display:
    """How a run wants to be shown. `labels` are by full name, and `metrics` may be left open."""

    labels: Mapping[str, str]
    metrics: Sequence[str]
    digits: int

    def number(self, value: float, sign: str = "") -> str:
        return "" if np.isnan(value) else f"{value:{sign}z.{self.digits}f}"

    def interval(self, low: float, high: float, sign: str = "") -> str:
        return "" if np.isnan(low) else f"[{self.number(low, sign)}, {self.number(high, sign)}]"

    def difference(self, mean: float, low: float, high: float) -> str:
        return f"{self.number(mean, '+')} {self.interval(low, high, '+')}".strip()


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `Results.compare` gives.

    table: the leaderboard, with `low` and `high` around the metric that ranks it. `tied` marks
        the methods that could be the best, by the p-value `vs.best.p`.
    method: what the intervals cover, and how they and the tests were made.
    testable: whether the run is large enough to show that any method is not the best.
    pairs_testable: whether it is large enough for any of `p_values` to reach 5%.
    units: what wins, ties and losses are counted on.
    counterweight: if the metric can be won cheaply, and nothing is required, the metric that is
        given up for it. The table's `front` then marks the Pareto front of the two.
    required: the bounds that a ranked method is not shown to miss.
    leaders: which rows stand out: the first, or else those of that front.
    """

    table: pd.DataFrame
    metric: str
    against: str | None
    covers: str
    testable: bool
    pairs_testable: bool
    units: str
    method: str
    counterweight: str | None
    required: list[Requirement]
    leaders: pd.Series
    _test_pairs: Callable[[], pd.DataFrame] = field(repr=False)
    _metrics: list[str] = field(repr=False)  # the table's columns of scores
    _asked: list[str] = field(repr=False)  # those that the user has asked about
    _n_complete: int = field(repr=False)  # the first rows, which have every run
    _stored: list[bool] = field(repr=False)
    _promises: list[Promise | None] = field(repr=False)  # of each method
    _broken: list[list[Row]] = field(repr=False)
    _display: Display = field(repr=False)

    @cached_property
    def p_values(self) -> pd.DataFrame:
        """Holm-adjusted, for every pair of ranked methods."""
        return self._test_pairs()

    @cached_property
    def names(self) -> list[str]:
        """Each row's label; or else its name, without its model if all share one. † is stored."""
        models, methods = self.table["model"], self.table["method"]
        full_names = list(map(entry_name, models, methods))
        names = methods if models.nunique() == 1 else full_names
        labels = map(self._display.labels.get, full_names, names)
        return [
            label + " †" * is_stored for label, is_stored in zip(labels, self._stored, strict=True)
        ]

    def _best_in_words(self) -> str:
        best = self.table.iloc[0]
        number = self._display.number
        text = f"{self.names[0]} has the best {self.metric}, {number(best[self.metric])}"
        if self.required:
            text = f"Of those not shown to miss {' or '.join(map(str, self.required))}, {text}"
        if not np.isnan(best["low"]):
            ends = f"{number(best['low'])} to {number(best['high'])}"
            text += f" (95% interval over {self.covers}: {ends})"
        doubts = [
            f" Its {one.metric}, {number(best[one.metric])}, itself misses {one.bound:g}, but "
            "these rows cannot tell that from chance."
            for one in self.required
            if not one.is_met_by(best[one.metric])
        ]
        return "".join([text, ".", *doubts])

    def _front_in_words(self) -> str:
        front = [name for name, leads in zip(self.names, self.leaders, strict=True) if leads]
        return (
            f"{self.metric} alone names no winner, as it can be won at the cost of "
            f"{self.counterweight}. The Pareto front of the two is: {listed(front, _MOST_NAMED)}. "
            f"For a winner, put a bound on {self.counterweight} with --require."
        )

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
            kept = " and keeps its promise" * any(self._broken)
            met = f" and meets {' and '.join(map(str, self.required))}" * bool(self.required)
            return f"No method has a {self.metric} for every run{kept}{met}, so none is ranked."
        if self.counterweight:
            return self._front_in_words()
        if n_ranked == 1:
            return self._best_in_words()
        return f"{self._best_in_words()} {self._lead_in_words(n_ranked - 1)}"

    @cached_property
    def promises(self) -> pd.DataFrame:
        """As `Results.promises`. Its index is that of `table`."""
        made = {place: promise for place, promise in enumerate(self._promises) if promise}
        columns = {"metric": str, "level": float, "guaranteed": bool, "known_only": bool}
        facts = pd.DataFrame(map(vars, made.values()), list(made), list(columns)).astype(columns)
        facts["words"] = [promise.in_short for promise in made.values()]
        facts["kept"] = self.table["rank"].notna()[facts.index]
        return self.table[["model", "method"]].join(facts, how="right")

    @property
    def best_keeper(self) -> str:
        """A sentence on the best method that keeps a guarantee, if the first makes none."""
        keepers = self.promises.query("kept and guaranteed").index
        if keepers.empty or keepers[0] == 0 or self.counterweight:
            return ""
        rank, words = self.table["rank"][keepers[0]], self.promises["words"][keepers[0]]
        return f"The best that keeps a guarantee is number {rank}. {words}."

    @property
    def remarks(self) -> list[str]:
        """Which guarantees are broken, and why each method with no rank has none."""
        reasons = zip(self.names, self.table["reason"], strict=True)
        missing = [
            f"Not ranked: {name}. {why}" for name, why in reasons if why not in ("", IS_BROKEN)
        ]
        named = zip(self.names, self._broken, strict=True)
        broken = [
            f"! {broken_in_words(name, rows)} It is not ranked." for name, rows in named if rows
        ]
        return broken + missing

    @property
    def legend(self) -> list[str]:
        """What the marks of this table mean, in sentences."""
        marks = "".join(self._marks)
        both = f"{self.metric} and {self.counterweight}"
        is_due = {
            "* marks each that could be the best, at the 5% level.": "*" in marks,
            BY_RANKS: "*" in marks and self.covers == "datasets",
            f"+ marks each that no other beats in both {both}.": "+" in marks,
            "! marks each that has a broken promise.": "!" in marks,
        }
        return [sentence for sentence in is_due if is_due[sentence]]

    @property
    def _marks(self) -> list[str]:
        mark, is_due = "*", self.table["tied"] & self.testable
        if self.counterweight:
            mark, is_due = "+", self.leaders
        return [
            mark * due + "!" * bool(rows) for due, rows in zip(is_due, self._broken, strict=True)
        ]

    def cells(self, digits: int) -> pd.Series:
        """Each method's score with its marks, or nothing if it lacks a run."""
        scores = self.table[self.metric].map(lambda score: f"{score:.{digits}f}")
        return (scores + self._marks).where(self.table.index < self._n_complete, "")

    def _named_rows(self) -> pd.DataFrame:
        ranks = self.table["rank"].astype("string").fillna("").tolist()
        return pd.DataFrame({"#": list(map(add, ranks, self._marks)), "method": self.names})

    def _differences(self, column: str) -> list[str]:
        ends = self.table[f"{column}.low"], self.table[f"{column}.high"]
        return list(map(self._display.difference, self.table[column], *ends))

    @property
    def brief(self) -> pd.DataFrame:
        """A line for each method that a terminal can hold."""
        usual = _IN_BRIEF if set(self._asked) <= set(_IN_BRIEF) else _BESIDE_OTHERS
        metrics = list(dict.fromkeys([*(self._display.metrics or usual), *self._asked]))
        return self._named_rows().join(self.table[metrics])

    @property
    def duels(self) -> pd.DataFrame:
        """The methods that were held against another, for people to read."""
        shown = self._named_rows()
        if self.table["vs.against.method"].nunique() > 1:
            shown["against"] = self.table["vs.against.method"]
        shown["difference"] = self.table["vs.against"].map(self._display.number, sign="+")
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
        shown["guarantee"] = list(map(_promise_cell, self._promises, are_broken))
        if "mean.rank" in table:
            shown["mean rank"] = list(map(_mean_rank_cell, table["mean.rank"]))
        shown[f"{self.metric} 95%"] = list(map(self._display.interval, table["low"], table["high"]))
        for column, heading in (("vs.argmax", "vs argmax"), ("vs.against", f"vs {self.against}")):
            if column in table and table[column].notna().any():
                shown[heading] = self._differences(column)
        return shown
