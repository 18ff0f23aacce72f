"""The trade-off for someone who accepts single answers, and sends the rest to a person."""

from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Exhibit, Results

from ._runs import Entry, at_usual_level, drawn_datasets, entry_names, good_rows
from ._style import drawing, label, legend_below, looks, panels_over_legend

_NOTE = (
    "Down and right is better. A point is a method's mean on the test rows, with 95% intervals; "
    "one that gives no single answer has none. A grey line follows one rule on the first split, "
    "as its parameter moves."
)
_OF_LEVELS = (
    " A dashed line is a level that is promised or required. For a coverage, it is the most errors "
    "that this allows among so many answers."
)
_ANSWERED, _RIGHT = "determinacy", "single.acc"


def _estimates(results: Results, dataset: str, metric: str) -> pd.DataFrame:
    """Each method's mean, over the runs that have one; and its interval, if all do."""
    rows = good_rows(results)
    rows = rows.assign(score=results.scores(metric))[rows["dataset"] == dataset]
    means = rows.groupby(["model", "method"])["score"].mean().rename("mean")
    intervals = results.intervals(dataset, [metric]).set_index(["model", "method"])
    return intervals[["low", "high"]].join(means).dropna(subset="mean")


def _draw_points(
    panel: Any, results: Results, dataset: str, style: dict[Entry, dict[str, Any]]
) -> None:
    answered = _estimates(results, dataset, _ANSWERED)
    for entry, wrong in (1 - _estimates(results, dataset, _RIGHT)).iterrows():
        share, colour = answered.loc[entry], style[entry]["color"]
        panel.plot(share["mean"], wrong["mean"], **style[entry])
        panel.vlines(share["mean"], wrong["high"], wrong["low"], colour, linewidth=1)
        panel.hlines(wrong["mean"], share["low"], share["high"], colour, linewidth=1)


def _draw_curves(panel: Any, curves: pd.DataFrame) -> None:
    for _, curve in curves.groupby(["model", "rule"]):
        curve = curve.sort_values("value")
        panel.plot(curve["determinacy"], 1 - curve["single.acc"], color="0.7", linewidth=1)


def _levels(results: Results) -> list[tuple[str, float]]:
    """Each metric that the figure can bound, with a level that is promised or required."""
    promised = results.promises().query("not known_only")[["metric", "level"]].values.tolist()
    required = [[one.metric, one.bound] for one in results.compare().required]
    levels = dict.fromkeys(map(tuple, promised + required))
    return [(metric, at) for metric, at in levels if metric in (_ANSWERED, _RIGHT, "impr.acc")]


def _draw_level(panel: Any, metric: str, level: float) -> None:
    look = {"color": "0.25", "linestyle": "--", "linewidth": 1}
    if metric == _ANSWERED:
        panel.axvline(level, **look)
    elif metric == _RIGHT:
        panel.axhline(1 - level, **look)
    else:
        answered = np.linspace(0.02, 1, 50)
        panel.set(xlim=panel.get_xlim(), ylim=panel.get_ylim())  # which the curve must not widen
        panel.plot(answered, (1 - level) / answered, **look)


@bench.report
def errors_answered(results: Results) -> Exhibit:
    """Errors among single answers, against the share of rows that get one."""
    from matplotlib.lines import Line2D
    from matplotlib.ticker import PercentFormatter

    results = results.at()
    datasets, remark = drawn_datasets(results)
    names = entry_names(results)
    levels = _levels(results)
    style: dict[Entry, dict[str, Any]] = {
        entry: look | {"linestyle": "", "fillstyle": "none", "markersize": 7}
        for entry, look in zip(names, looks(), strict=False)
    }
    with drawing():
        handles = [Line2D([], [], label=label(names[entry], 44), **style[entry]) for entry in names]
        figure, axes = panels_over_legend(len(datasets), handles)
        for panel, dataset in zip(axes, datasets, strict=True):
            _draw_curves(panel, results.curves[results.curves["dataset"] == dataset])
            _draw_points(panel, results, dataset, style)
            for metric, level in sorted(levels, key=lambda own: own[0] == "impr.acc"):
                _draw_level(panel, metric, level)
            panel.set(xlabel="rows with one answer", ylabel="wrong among those")
            panel.set_title(label(dataset, 32))
            panel.xaxis.set_major_formatter(PercentFormatter(1))
            panel.yaxis.set_major_formatter(PercentFormatter(1))
        legend_below(figure, handles, columns=3)
    title = "Errors among single answers, against the share answered" + at_usual_level(results)
    return Exhibit("errors-answered", figure, title, _NOTE + _OF_LEVELS * bool(levels) + remark)
