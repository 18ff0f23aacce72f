"""The leaderboard as a figure."""

from typing import Any

import pandas as pd

import bench
from bench import Exhibit, Results

from ._runs import at_usual_level, entry_names
from ._style import COLOURS, drawing, label, most_lines, panels


def _draw_intervals(panel: Any, table: pd.DataFrame, mean: str, low: str, high: str) -> None:
    """A point and a bar for each method, from these columns. One that could be best is filled."""
    panel.hlines(table.index, table[low], table[high], color="0.45")
    for tied, rows in table.groupby("tied"):
        colour = COLOURS[0] if tied else COLOURS[1]
        fill = "full" if tied else "none"
        panel.plot(rows[mean], rows.index, "o", color=colour, fillstyle=fill)
    panel.locator_params(axis="x", nbins=5)


@bench.report
def scores(results: Results) -> Exhibit:
    """Each method's score with its interval, and its paired difference from argmax."""
    comparison = results.compare()
    metric = comparison.metric
    table = comparison.table
    table = table[table["rank"].notna() | table["low"].notna()]  # a broken promise still has a bar
    table = table.assign(tied=table["tied"] & comparison.testable)
    if table.empty:
        raise bench.NotApplicable("no method is ranked.")
    n_methods = len(table)
    names = [label(name) for name in entry_names(results).values()][:n_methods]
    height = 1.1 + 0.22 * n_methods * most_lines(names)

    with drawing():
        figure, (left, right) = panels(2, 2, (4.6, height), sharey=True)
        _draw_intervals(left, table, metric, "low", "high")
        _draw_intervals(right, table, "vs.argmax", "vs.argmax.low", "vs.argmax.high")
        left.set(
            yticks=table.index,
            yticklabels=names,
            ylim=(n_methods - 0.4, -0.6),
            xlabel=metric,
        )
        right.set_xlabel("difference from argmax on the same model")
        right.axvline(0, color="black", linewidth=0.8)
    note = ""
    if table["low"].notna().any():
        note = f"Bars are 95% intervals over {comparison.covers}. "
    note += "A filled point could be the best." if comparison.testable else "Nothing is tested."
    return Exhibit("scores", figure, f"{metric} of each method{at_usual_level(results)}", note)
