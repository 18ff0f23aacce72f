"""The trade-off between coverage and set size."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Exhibit, Results

from . import _callouts
from ._runs import at_usual_level, drawn_datasets, entry_names, first_split, good_rows
from ._style import (
    DASHES,
    MANY_COLOURS,
    MARKERS,
    drawing,
    label,
    legend_below,
    logarithmic_x,
    panels_over_legend,
)

Look = dict[str, Any]

_PLACE = ["size", "impr.acc"]
_CROWD = 4  # so many points near each other get a panel of their own
_NEAR = 0.08  # of the frame
_LOGARITHMIC_FROM = 4
_LEGEND_WIDTH = 44
_NOTE = (
    "Test rows of the first split; up and left is better. A line follows one rule as its parameter "
    "moves. A number is a method's line in the leaderboard. The methods of one rule share its "
    "colour, and differ in their marker."
)


def _methods(results: Results) -> pd.DataFrame:
    """Each method's `number`, `name`, `rule` and look, indexed by model and method."""
    names = entry_names(results)
    rules = good_rows(results).groupby(["model", "method"])["rule"].first()
    methods = pd.DataFrame({"name": names.values()}, pd.MultiIndex.from_tuples(names))
    methods = methods.rename_axis(["model", "method"]).assign(number=range(1, len(names) + 1))
    methods = methods.join(rules, how="inner").sort_values("number")
    stands_alone = methods["rule"] == ""  # these have no curve, and get the colours that are left
    methods = methods.iloc[np.argsort(stands_alone, kind="stable")]
    family = methods.groupby(["model", "rule"], sort=False)
    methods["color"] = np.take(MANY_COLOURS, family.ngroup(), mode="wrap")
    turn = family.cumcount() + family.ngroup() // len(MANY_COLOURS)
    methods["marker"] = np.take(list(MARKERS), turn, mode="wrap")
    return methods.sort_values("number")


def _curve_looks(curves: pd.DataFrame, methods: pd.DataFrame) -> dict[tuple[str, str], Look]:
    """By model and rule. The variants of a rule share its colour, and differ in their dashes."""
    has_one_model = methods.index.get_level_values("model").nunique() == 1
    looks = {}
    for (model, name), colours in methods.groupby(["model", "rule"], sort=False)["color"]:
        rules = curves.loc[curves["model"] == model, "rule"].unique()
        variants = [rule for rule in rules if rule.partition(":")[0] == name]
        for rule, dashes in zip(variants, cycle(DASHES)):
            text = label(rule if has_one_model else f"{model}/{rule}", _LEGEND_WIDTH)
            looks[model, rule] = {"color": colours.iloc[0], "linestyle": dashes, "label": text}
    return looks


def _frame(panel: Any, points: pd.DataFrame, least_span: tuple[float, float]) -> None:
    """It follows the methods. Their curves run on past it."""
    low, high = points[_PLACE].min().to_numpy(), points[_PLACE].max().to_numpy()
    margin = 0.12 * np.maximum(high - low, least_span)
    left, bottom = low - margin
    right, top = high + margin
    panel.locator_params(nbins=5)
    if high[0] > _LOGARITHMIC_FROM and low[0] > 0:
        left, right = low[0] / 1.25, high[0] * 1.2
        logarithmic_x(panel, right / left)
    panel.set(xlim=(left, right), ylim=(bottom, top), xlabel="mean set size", ylabel="coverage")


def _draw(
    panel: Any, points: pd.DataFrame, curves: pd.DataFrame, looks: dict[tuple[str, str], Look]
) -> None:
    for key, curve in curves.groupby(["model", "rule"]):
        curve = curve.sort_values(_PLACE)
        panel.plot(curve["size"], curve["impr.acc"], **looks[key], linewidth=1, alpha=0.8)
    for size, coverage, colour, marker in points[[*_PLACE, "color", "marker"]].values:
        panel.plot(size, coverage, color=colour, marker=marker, markersize=6, fillstyle="none")


def _crowd(points: pd.DataFrame) -> pd.DataFrame:
    """The most methods that are near one place."""
    places = points[_PLACE].to_numpy(float)
    gaps = np.abs(places[:, None] - places)
    is_near = (gaps <= _NEAR * np.ptp(places, axis=0)).all(axis=2)
    return points[is_near[is_near.sum(axis=1).argmax()]]


def _number(panel: Any, points: pd.DataFrame) -> None:
    """Methods with the very same scores share a label."""
    same_place = points.sort_values("number").groupby(_PLACE, sort=False)
    texts = same_place["number"].agg(lambda numbers: ",".join(map(str, numbers)))
    places = np.array(texts.index.tolist())
    _callouts.draw(panel, places, texts.tolist(), same_place["color"].first().tolist())


def _legend_handles(methods: pd.DataFrame, looks: dict[tuple[str, str], Look]) -> list[Any]:
    from matplotlib.lines import Line2D

    handles = []
    for number, name, colour, marker in methods[["number", "name", "color", "marker"]].values:
        look = {
            "color": colour,
            "marker": marker,
            "label": label(f"{number}  {name}", _LEGEND_WIDTH),
        }
        handles.append(Line2D([], [], linestyle="", fillstyle="none", **look))
    return handles + [Line2D([], [], **look) for look in looks.values()]


@bench.report
def coverage_size(results: Results) -> Exhibit:
    """Coverage against mean set size, with each rule's curve."""
    datasets, remark = drawn_datasets(results)
    methods = _methods(results)
    looks = _curve_looks(results.curves, methods)
    first_seed = first_split(good_rows(results))[["dataset", "model", "method", *_PLACE]]
    points = first_seed.join(methods, on=["model", "method"])
    views = [(name, name, points[points["dataset"] == name]) for name in datasets]
    if len(datasets) == 1 and len(points) > _CROWD:
        crowd = _crowd(points)
        if len(crowd.drop_duplicates(_PLACE)) >= _CROWD:
            views.append((datasets[0], "the crowded part, enlarged", crowd))

    with drawing():
        handles = _legend_handles(methods, looks)
        figure, axes = panels_over_legend(len(views), handles)
        for panel, (dataset, title, shown) in zip(axes, views, strict=True):
            panel.set_title(label(title, 32))
            if not shown.empty:
                _draw(panel, shown, results.curves[results.curves["dataset"] == dataset], looks)
                _frame(panel, shown, (0.3, 0.1) if title == dataset else (0.01, 0.003))
        legend_below(figure, handles, columns=3)
        _callouts.settle(figure)
        for panel, (_, _, shown) in zip(axes, views, strict=True):
            if not shown.empty:
                _number(panel, shown)
    title = "Coverage against mean set size" + at_usual_level(results)
    return Exhibit("coverage-size", figure, title, _NOTE + remark)
