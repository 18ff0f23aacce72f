"""The critical-difference diagram (Demšar 2006).

Its tests are those of Benavoli, Corani and Mangili (2016).
"""

import math
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit, Results

from ._style import COLOURS, drawing, label, most_lines, one_panel

# Depths below the axis of ranks, in lines of text.
_SCALE_DEPTH = 0.6
_FIRST_BAR_DEPTH = 1.5
_BAR_SPACING = 0.4
_NOTE = (
    "A bar joins methods of which no pair differs by Wilcoxon's test, Holm-corrected, at the 5% "
    "level. The dashed line is for scale: the gap in mean rank that the older test of Nemenyi asks "
    "for."
)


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


def _nemenyi(n_methods: int, n_datasets: int) -> float:
    """The gap in mean rank at which Nemenyi's test tells two methods apart, at the 5% level."""
    from scipy.stats import studentized_range

    quantile = studentized_range.ppf(0.95, n_methods, np.inf)
    variance = n_methods * (n_methods + 1) / 12 / n_datasets
    return float(quantile * np.sqrt(variance))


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


def _draw_scale(panel: Any, n_methods: int, n_datasets: int) -> None:
    difference = _nemenyi(n_methods, n_datasets)
    end = min(1 + difference, n_methods + 0.5)
    depths = [_SCALE_DEPTH, _SCALE_DEPTH]
    panel.plot([1, end], depths, color=COLOURS[0], linestyle="--", marker="|")
    panel.annotate(
        f"Nemenyi's critical difference: {difference:.2f}",
        (0.4, _SCALE_DEPTH),
        ha="right",
        va="center",
        color=COLOURS[0],
        annotation_clip=False,
    )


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
    runs = cliques(p_values > 0.05)

    n_methods = len(ranks)
    n_datasets = len(results.manifest["datasets"])
    names = [label(f"{comparison.names[row]} ({rank:.2f})", 44) for row, rank in ranks.items()]
    top = _BAR_SPACING * len(runs) + 2  # the depth of the first name
    step = 1 + 0.8 * (most_lines(names) - 1)
    bottom = top + math.ceil(n_methods / 2) * step

    with drawing():
        figure, panel = one_panel(11, 1 + 0.24 * bottom)
        sides = _draw_leaders(panel, ranks, names, top, step)
        _draw_bars(panel, ranks, runs)
        _draw_scale(panel, n_methods, n_datasets)
        panel.set_xlim(0.5, n_methods + 0.5)
        panel.set_xlabel(f"mean rank by {comparison.metric} (1 is best)")
        tick_spacing = 1 + n_methods // 12
        panel.set_xticks(range(1, n_methods + 1, tick_spacing))
        _draw_names(panel, sides, bottom)
        panel.xaxis.set_label_position("top")
        panel.xaxis.tick_top()
    return Exhibit("critical-difference", figure, "Mean ranks over the datasets", _NOTE)
