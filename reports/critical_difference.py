"""The critical-difference diagram (Demšar 2006).

Its tests are those of Benavoli, Corani and Mangili (2016).
"""

import math
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit, Results

from ._runs import at_usual_level, entry_names
from ._style import COLOURS, drawing, label, most_lines, one_panel

# Depths below the axis of ranks, in lines of text.
_FIRST_BAR_DEPTH = 0.6
_BAR_SPACING = 0.4
_STARS = "* marks the methods that could be the best, as in the leaderboard."
_BARS = (
    "A bar joins neighbours of which no pair differs at the 5% level, by Friedman's test and then "
    "Wilcoxon's with Holm's correction over all pairs. That asks more than the test behind the "
    "stars, so a bar can hold methods with and without one."
)
_ALL_DIFFER = "No bars are drawn: each method differs from its neighbours at the 5% level."
_NO_BARS = "No bars are drawn: with so few datasets, no pair of so many methods could pass a test."


def cliques(alike: Array) -> list[tuple[int, int]]:
    """The longest runs (first, last) of methods in which no pair can be told apart.

    `alike` is bool (m, m), with the methods in rank order.
    """
    runs = []
    reached = 0
    for first in range(len(alike)):
        last = first
        for end in range(first, len(alike)):
            members = slice(first, end + 1)
            if alike[members, members].all():
                last = end
        if last > max(first, reached):  # neither one method alone, nor part of an earlier run
            runs.append((first, last))
            reached = last
    return runs


def _draw_leaders(
    panel: Any,
    ranks: pd.Series,
    names: list[str],
    top: float,
    step: float,
) -> list[dict[float, str]]:
    """A line from each mean rank down and out to its name, the better half to the left.

    Gives the names by depth, for the left and for the right.
    """
    n_methods = len(ranks)
    left: dict[float, str] = {}
    right: dict[float, str] = {}
    for place, (rank, name) in enumerate(zip(ranks, names, strict=True)):
        if place < n_methods / 2:
            edge = 0.5
            depth = top + step * place
            left[depth] = name
        else:
            edge = n_methods + 0.5
            depth = top + step * (n_methods - 1 - place)
            right[depth] = name
        panel.plot([rank, rank, edge], [0, depth, depth], color="0.35", linewidth=0.8)
    return [left, right]


def _draw_bars(panel: Any, ranks: pd.Series, runs: list[tuple[int, int]]) -> None:
    for level, (first, last) in enumerate(runs):
        ends = ranks.iloc[[first, last]]
        depth = _FIRST_BAR_DEPTH + _BAR_SPACING * level
        panel.plot(ends, [depth, depth], color=COLOURS[1], linewidth=3, marker="|")


def _draw_names(panel: Any, sides: list[dict[float, str]], bottom: float) -> None:
    """The names are the tick labels of a left and a right axis."""
    for axes, names in zip((panel, panel.twinx()), sides, strict=True):
        axes.set(
            yticks=list(names),
            yticklabels=list(names.values()),
            ylim=(bottom - 0.5, 0),
        )
        axes.grid(False)
        axes.tick_params(axis="y", length=0)
        axes.spines[["left", "right", "bottom"]].set_visible(False)


@bench.report
def critical_difference(results: Results) -> Exhibit | None:
    """Mean ranks over several datasets, with bars that join methods that cannot be told apart."""
    comparison = results.compare()
    if "mean.rank" not in comparison.table or len(comparison.p_values) < 2:
        return None
    ranks = comparison.table["mean.rank"].dropna()
    ranks = ranks.sort_values(kind="stable")
    in_rank_order = np.ix_(ranks.index, ranks.index)
    p_values = comparison.p_values.to_numpy()[in_rank_order]
    runs = cliques(p_values > 0.05) if comparison.pairs_testable else []

    n_methods = len(ranks)
    is_starred = comparison.table["tied"] & comparison.testable
    plain_names = list(entry_names(results).values())
    names = []
    for row, rank in ranks.items():
        star = "*" if is_starred[row] else ""
        names.append(label(f"{plain_names[row]} ({rank:.2f}){star}", 48))
    top = _BAR_SPACING * len(runs) + 1.2  # the depth of the first name
    step = 1 + 0.8 * (most_lines(names) - 1)
    bottom = top + math.ceil(n_methods / 2) * step

    with drawing():
        figure, panel = one_panel(12, 1 + 0.24 * bottom)
        sides = _draw_leaders(panel, ranks, names, top, step)
        _draw_bars(panel, ranks, runs)
        panel.set_xlim(0.5, n_methods + 0.5)
        panel.set_xlabel(f"mean rank by {comparison.metric} (1 is best)")
        tick_spacing = 1 + n_methods // 12
        panel.set_xticks(range(1, n_methods + 1, tick_spacing))
        _draw_names(panel, sides, bottom)
        panel.xaxis.set_label_position("top")
        panel.xaxis.tick_top()
        if not runs:
            figure.supxlabel(_ALL_DIFFER if comparison.pairs_testable else _NO_BARS, size="small")
    note = _BARS if comparison.pairs_testable else _NO_BARS
    if comparison.testable:
        note = f"{_STARS} {note}"
    title = "Mean ranks over the datasets" + at_usual_level(results)
    return Exhibit("critical-difference", figure, title, note)
