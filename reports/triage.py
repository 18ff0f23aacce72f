"""The trade-off for someone who accepts single answers, and sends the rest to a person."""

from typing import Any

import pandas as pd

import bench
from bench import Exhibit, Results

from ._runs import Entry, at_usual_level, drawn_datasets, entry_names, first_split, good_rows
from ._style import drawing, label, legend_below, looks, panels_over_legend

_NOTE = (
    "Test rows of the first split; down and right is better. A grey line follows one rule as its "
    "parameter moves. A method that gives no single answer has no point."
)


def _points(results: Results) -> pd.DataFrame:
    rows = first_split(good_rows(results))[["dataset", "model", "method"]]
    answered, right = (results.at().scores(name)[rows.index] for name in ("determinacy", "acc"))
    return rows.assign(answered=answered, error=1 - right / answered).dropna()


def _draw_curves(panel: Any, curves: pd.DataFrame) -> None:
    for _, curve in curves.groupby(["model", "rule"]):
        curve = curve.sort_values("value")
        panel.plot(curve["determinacy"], 1 - curve["single.acc"], color="0.7", linewidth=1)


@bench.report
def errors_answered(results: Results) -> Exhibit:
    """Errors among single answers, against the share of rows that get one."""
    from matplotlib.lines import Line2D
    from matplotlib.ticker import PercentFormatter

    datasets, remark = drawn_datasets(results)
    points = _points(results)
    names = entry_names(results)
    style: dict[Entry, dict[str, Any]] = {
        entry: look | {"linestyle": "", "fillstyle": "none", "markersize": 7}
        for entry, look in zip(names, looks(), strict=False)
    }
    with drawing():
        handles = [Line2D([], [], label=label(names[entry], 44), **style[entry]) for entry in names]
        figure, axes = panels_over_legend(len(datasets), handles)
        for panel, dataset in zip(axes, datasets, strict=True):
            _draw_curves(panel, results.curves[results.curves["dataset"] == dataset])
            for _, model, method, answered, error in points[points["dataset"] == dataset].values:
                panel.plot(answered, error, **style[model, method])
            panel.set(xlabel="rows with one answer", ylabel="wrong among those")
            panel.set_title(label(dataset, 32))
            panel.xaxis.set_major_formatter(PercentFormatter(1))
            panel.yaxis.set_major_formatter(PercentFormatter(1))
        legend_below(figure, handles, columns=3)
    title = "Errors among single answers, against the share answered" + at_usual_level(results)
    return Exhibit("errors-answered", figure, title, _NOTE + remark)
