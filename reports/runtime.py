"""What each method costs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import bench
from bench import Exhibit, Results

from . import _callouts
from ._runs import at_usual_level, entry_names
from ._style import COLOURS, count_lines, drawing, label, legend_below, logarithmic_x, one_panel

_STAGES = ["train", "tune", "predict"]
_LEAST_SECONDS = 1e-5  # so that a logarithmic axis has a place for none
_LEGEND = (
    "Mean seconds of wall time for one split: to train the model, to use the calibration rows, and "
    "to answer for the test rows. A method bears the whole cost of its model."
)
_NOTE = "Work that came from the cache has the time that it first took."


def _three_figures(seconds: float) -> str:
    if np.isnan(seconds):
        return ""
    return np.format_float_positional(round(seconds, 4), 3, fractional=False, trim="-")


def _draw(table: pd.DataFrame, metric: str) -> object:
    from matplotlib.lines import Line2D

    names = [label(f"{number}  {name}", 44) for number, name in table["method"].items()]
    figure, panel = one_panel(8.4, 3.8, margin=0.3 + 0.09 * sum(map(count_lines, names)))
    places = table.assign(total=table["total"].clip(lower=_LEAST_SECONDS))[["total", "score"]]
    panel.plot(places["total"], places["score"], "o", color=COLOURS[0], fillstyle="none")
    left, right = places["total"].min() / 1.5, places["total"].max() * 1.5
    logarithmic_x(panel, right / left)
    panel.margins(y=0.12)
    panel.set(xlim=(left, right), ylim=panel.get_ylim(), xlabel="seconds in all", ylabel=metric)
    legend_below(figure, [Line2D([], [], linestyle="", label=name) for name in names], columns=2)
    _callouts.settle(figure)
    _callouts.draw(panel, places.to_numpy(), list(map(str, table.index)), [COLOURS[0]] * len(table))
    return figure


@bench.report
def runtime(results: Results) -> Iterator[Exhibit]:
    """Each method's seconds to train, tune and predict, and its score against their sum."""
    means = results.at().timings.groupby(["model", "method"])[_STAGES].mean()
    if means.isna().all(axis=None):
        return
    comparison = results.compare()
    metric = comparison.metric
    names = entry_names(results)
    table = means.loc[list(names)].set_axis(range(1, len(names) + 1))
    table["total"] = table.sum(axis=1, skipna=False)
    table.insert(0, "method", list(names.values()))
    level = at_usual_level(results)
    shown = table.copy()
    shown[[*_STAGES, "total"]] = table[[*_STAGES, "total"]].map(_three_figures)
    note = f"{_LEGEND} {_NOTE}"
    yield Exhibit("runtime", shown, f"Runtime{level}", note, data=table.copy(), legend=_LEGEND)

    table["score"] = comparison.table[metric].where(comparison.table["rank"].notna()).to_numpy()
    if table["score"].notna().any():
        with drawing():
            figure = _draw(table.dropna(), metric)
        yield Exhibit("score-time", figure, f"{metric} against time{level}", _NOTE)
