"""The trade-off between coverage and set size."""

from typing import Any

import pandas as pd

import bench
from bench import Exhibit, Results

from ._runs import Entry, drawn_datasets, entry_names, good_rows
from ._style import count_lines, drawing, label, legend_below, looks, panels

Styles = dict[Entry, dict[str, Any]]

_NOTE = (
    "Test rows of the first seed; up and left is better. A line follows one rule as "
    "its parameter moves, in the colour of that rule's best method."
)


def _curve_colour(model: str, rule: str, rows: pd.DataFrame, styles: Styles) -> str:
    """The colour of the best-placed method that has this model and this rule."""
    rule_name, _, _ = rule.partition(":")
    of_rule = rows[rows["rule"] == rule_name]
    methods = set(of_rule.loc[of_rule["model"] == model, "method"])
    for (its_model, method), style in styles.items():
        if its_model == model and method in methods:
            return str(style["color"])
    return "0.5"


def _draw_trade_off(panel: Any, rows: pd.DataFrame, curves: pd.DataFrame, styles: Styles) -> None:
    """One dataset: a line for each rule, and a point for each method."""
    for (model, rule), curve in curves.groupby(["model", "rule"]):
        curve = curve.sort_values(["size", "impr.acc"])
        colour = _curve_colour(model, rule, rows, styles)
        panel.plot(curve["size"], curve["impr.acc"], color=colour, linewidth=1, alpha=0.7)

    points = rows[["model", "method", "size", "impr.acc"]]
    for model, method, size, coverage in points.values:
        panel.plot(
            size,
            coverage,
            **styles[model, method],
            markersize=6,
            markeredgecolor="white",
            markeredgewidth=0.4,
        )

    # The frame follows the methods. Their curves run on past it.
    smallest = rows["size"].min()
    largest = max(rows["size"].max(), 1.3)
    span = largest - smallest
    least_coverage = rows["impr.acc"].min()
    panel.set(
        xlim=(smallest - 0.05 * span, largest + 0.1 * span),
        ylim=(least_coverage - 0.02, 1.005),
        xlabel="mean set size",
        ylabel="coverage",
    )
    panel.locator_params(nbins=5)


def _panel_size(n_panels: int) -> tuple[float, float]:
    if n_panels == 1:
        return 8.4, 4.6
    width = max(8.4 / n_panels, 3.0)
    return width, 2.7


def _draw_legend(figure: Any, names: list[str], styles: Styles) -> None:
    from matplotlib.lines import Line2D

    handles = [
        Line2D([], [], linestyle="", label=name, **style)
        for name, style in zip(names, styles.values(), strict=True)
    ]
    legend_below(figure, handles, columns=2)


@bench.report
def coverage_size(results: Results) -> Exhibit:
    """Coverage against mean set size, with each rule's curve."""
    datasets, remark = drawn_datasets(results)
    entries = entry_names(results)
    styles = dict(zip(entries, looks(), strict=False))
    names = [label(name) for name in entries.values()]
    legend_height = 0.3 + 0.1 * sum(map(count_lines, names))
    size = _panel_size(len(datasets))
    first_seed = good_rows(results).query("seed == 0")

    with drawing():
        figure, axes = panels(len(datasets), 3, size, margin=legend_height)
        for panel, dataset in zip(axes, datasets, strict=True):
            panel.set_title(label(dataset, 32))
            rows = first_seed[first_seed["dataset"] == dataset]
            if not rows.empty:
                curves = results.curves[results.curves["dataset"] == dataset]
                _draw_trade_off(panel, rows, curves, styles)
        _draw_legend(figure, names, styles)
    return Exhibit("coverage-size", figure, "Coverage against mean set size", _NOTE + remark)
