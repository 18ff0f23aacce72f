"""Coverage and set size as time goes by."""

from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Exhibit, Results

from ._runs import at_usual_level, computed_rows, drawn_datasets, entry_names, first_split, tested
from ._style import drawing, label, legend_below, looks, panels

_MOST_STRETCHES = 30
_FEWEST_ROWS = 100
_NOTE = (
    "The test rows of the first seed, in stretches of about equally many. A point is a stretch's "
    "mean, at its middle. A dotted line is a coverage that is promised or aimed at."
)


def _by_stretch(results: Results, run: pd.DataFrame, times: Any) -> pd.DataFrame:
    """Rows of one time stay together."""
    ((_, sets, hit),) = tested(results, run)
    rows = pd.DataFrame({"time": times, "coverage": hit, "mean set size": sets.sum(axis=1)})
    n_stretches = np.clip(len(rows) // _FEWEST_ROWS, 2, _MOST_STRETCHES)
    stretch = (rows["time"].rank(method="min") - 1) * n_stretches // len(rows)
    return rows.groupby(stretch.rename("stretch")).mean()


@bench.report
def over_time(results: Results) -> Exhibit | None:
    """Coverage and set size over time, for rows that have times; or at the strongest drift."""
    drifts = [level["drift"] for level in results.levels if "drift" in level]
    results = results.at({"drift": max(drifts)} if drifts else {})
    runs = first_split(computed_rows(results))
    if all(results.times(dataset) is None for dataset in runs["dataset"].unique()):
        return None
    datasets, remark = drawn_datasets(results)
    datasets = [dataset for dataset in datasets if results.times(dataset) is not None]
    if not datasets:
        raise bench.NotApplicable("none of the datasets that are drawn has times.")
    names = entry_names(results)
    style = dict(zip(names, looks(), strict=False))
    levels = results.promises().query("metric == 'impr.acc' and not known_only")["level"].unique()
    handles = {}
    with drawing():
        figure, axes = panels(2 * len(datasets), 2, (5.7, 3.2), margin=0.4 + 0.08 * len(names))
        for dataset, *pair in zip(datasets, axes[::2], axes[1::2], strict=True):
            for entry, run in runs[runs["dataset"] == dataset].groupby(["model", "method"]):
                stretches = _by_stretch(results, run, results.times(dataset))
                look = style[entry] | {"label": label(names[entry], 44), "markersize": 3}
                for panel, column in zip(pair, ("coverage", "mean set size"), strict=True):
                    (handles[entry],) = panel.plot(stretches["time"], stretches[column], **look)
                    panel.set(ylabel=column, title=label(dataset, 32))
                    panel.tick_params("x", labelrotation=30)
            for level in levels:
                pair[0].axhline(level, color="black", linestyle=":", linewidth=1.2)
        legend_below(figure, [handles[entry] for entry in names if entry in handles], columns=3)
    title = "Coverage and set size over time" + at_usual_level(results)
    return Exhibit("over-time", figure, title, _NOTE + remark)
