"""How the scores move along each axis of a sweep, and from one test file to the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Exhibit, Results

from ._runs import Entry, at_level, dataset_files, file_names, in_words, plain_names
from ._style import (
    COLOURS,
    MANY_COLOURS,
    MARKERS,
    count_lines,
    drawing,
    label,
    legend_below,
    logarithmic_x,
    panels,
)

_MAIN = ("acc", "u50", "u65", "u80", "impr.acc", "size")
_KEY = ["model", "method"]
_MOST_DATASETS = 12
_LINE = {"markersize": 4, "linewidth": 1.3}
_LOGARITHMIC_FROM = 8  # times the smallest size
_MEANINGS = {
    "noise": "share of training labels made wrong",
    "noise-all": "share of training and calibration labels made wrong",
    "train": "share of training rows kept",
    "calibration": "share of calibration rows kept",
    "missing": "share of test cells emptied",
    "shift": "noise on test features, in deviations",
    "drift": "noise on the last test rows of a stream, in deviations",
    "prior": "tilt of the test rows' class mix",
    "test": "test file",
}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


@dataclass(frozen=True)
class _Axis:
    """The results at each of its values, with the other axes at their usual ones."""

    name: str
    values: list[Any]
    results: list[Results]
    others: dict[str, Any]

    @classmethod
    def of(cls, results: Results, name: str) -> "_Axis":
        values = list(dict.fromkeys(level[name] for level in results.levels))
        if all(map(_is_number, values)):
            values.sort()
        (usual,) = results.at().levels
        others = {axis: value for axis, value in usual.items() if axis != name}
        return cls(name, values, [results.at({name: value}) for value in values], others)

    @property
    def is_numeric(self) -> bool:
        return all(map(_is_number, self.values))

    @property
    def places(self) -> list[Any]:
        return self.values if self.is_numeric else list(range(len(self.values)))

    def long_table(self, dataset: str | None, metrics: list[str]) -> pd.DataFrame:
        """Each metric's interval for each method at each `place`, with its guarantee there."""
        tables = []
        for place, results in zip(self.places, self.results, strict=True):
            comparison = results.compare(dataset=dataset)
            is_broken = comparison.brief["#"].str.contains("!")
            promised = comparison.table.filter(regex=r"^(bench\.)*promised\.coverage$").iloc[:, -1]
            promises = comparison.table[_KEY].assign(guarantee=promised, broken=is_broken)
            intervals = results.intervals(dataset, metrics)[
                [*_KEY, "metric", "mean", "low", "high"]
            ]
            tables.append(intervals.merge(promises).assign(place=place))
        return pd.concat(tables)


def _table(
    axis: _Axis, names: dict[tuple[str, str], str], file: str, where: str, dataset: str | None
) -> Exhibit:
    digits = axis.results[0].manifest["suite"]["digits"]
    columns = {"method": list(names.values())}
    bold = []
    legends = []
    for column, (value, results) in enumerate(zip(axis.values, axis.results, strict=True), start=1):
        comparison = results.compare(dataset=dataset)
        board = comparison.table
        cells = comparison.cells(digits)
        legends += comparison.legend
        in_order = pd.MultiIndex.from_frame(board[_KEY]).get_indexer(list(names))
        columns[f"{axis.name}={in_words(value)}"] = cells[in_order].tolist()
        bold += [(int(row), column) for row in np.flatnonzero(comparison.leaders[in_order])]
    table = pd.DataFrame(columns)
    title = f"{comparison.metric} by {_MEANINGS.get(axis.name, axis.name)}{where}"
    marks = " ".join(dict.fromkeys(legends))
    return Exhibit(file, table, title, marks, show=dataset is None, legend=marks, bold=bold)


def _draw_line(panel: Any, rows: pd.DataFrame, look: dict[str, Any]) -> None:
    colour = look["color"]
    panel.plot(rows["place"], rows["mean"], **look)
    panel.fill_between(rows["place"], rows["low"], rows["high"], color=colour, alpha=0.12, lw=0)


def _draw_promises(panel: Any, rows: pd.DataFrame) -> list[Any]:
    """Gives one handle of each kind that was drawn."""
    handles = {}
    for _, own in rows.dropna(subset="guarantee").groupby(_KEY):
        style = {"color": "black", "linestyle": ":", "linewidth": 1.2}
        (handles["promise"],) = panel.plot(
            own["place"], own["guarantee"], **style, label="promised coverage"
        )
    broken = rows[rows["broken"]]
    if len(broken):
        style = {"color": "black", "marker": "x", "linestyle": "", "markersize": 8}
        (handles["broken"],) = panel.plot(
            broken["place"], broken["mean"], **style, label="promise broken"
        )
    return list(handles.values())


def _frame(panel: Any, rows: pd.DataFrame) -> None:
    """Over few datasets a band can be far wider than the lines move. It then runs off the panel."""
    drawn = pd.concat([rows["mean"], rows["guarantee"].where(rows["metric"] == "impr.acc")])
    room = max(drawn.max() - drawn.min(), 0.05) / 2
    bottom, top = panel.get_ylim()
    panel.set_ylim(np.fmax(bottom, drawn.min() - room), np.fmin(top, drawn.max() + room))


def _looks(names: dict[Entry, str]) -> dict[Entry, dict[str, Any]]:
    colours = COLOURS if len(names) <= len(COLOURS) else MANY_COLOURS
    return {
        entry: {"color": colour, "marker": marker, "label": label(names[entry], 40), **_LINE}
        for entry, colour, marker in zip(names, cycle(colours), cycle(MARKERS))
    }


def _panels(n_metrics: int, looks: dict[Entry, dict[str, Any]]) -> tuple[Any, list[Any]]:
    legend_height = 0.4 + 0.07 * sum(count_lines(look["label"]) for look in looks.values())
    columns = 2 if n_metrics == 4 else 3
    width = max(3.4, 8 / min(columns, n_metrics))
    return panels(n_metrics, columns, (width, 2.7), margin=legend_height)


def _against_size(names: dict[Entry, str], long: pd.DataFrame, metrics: list[str]) -> Any:
    means = long.pivot(index=[*_KEY, "place"], columns="metric", values="mean")
    looks = _looks(names)
    figure, axes = _panels(len(metrics), looks)
    for panel, metric in zip(axes, metrics, strict=True):
        for entry, look in looks.items():
            panel.plot(means.loc[entry, "size"], means.loc[entry, metric], **look)
        panel.set(xlabel="mean set size", ylabel=metric)
        if 0 < _LOGARITHMIC_FROM * means["size"].min() < means["size"].max():
            logarithmic_x(panel, means["size"].max() / means["size"].min())
    legend_below(figure, axes[0].lines, columns=3 if len(metrics) > 2 else 2)
    return figure


def _figure(axis: _Axis, names: dict[Entry, str], long: pd.DataFrame, metrics: list[str]) -> Any:
    looks = _looks(names)
    figure, axes = _panels(len(metrics), looks)
    promises = []
    for panel, metric in zip(axes, metrics, strict=True):
        rows = long[long["metric"] == metric]
        rows_of = dict(iter(rows.groupby(_KEY)))
        for entry, look in looks.items():
            _draw_line(panel, rows_of[entry], look)
        if metric == "impr.acc":
            promises = _draw_promises(panel, rows)
        panel.set(ylabel=metric, xlabel=label(_MEANINGS.get(axis.name, axis.name), 40))
        _frame(panel, rows)
        if not axis.is_numeric:
            panel.set_xticks(axis.places, [label(in_words(value), 14) for value in axis.values])
        elif 0 < axis.values[0] < axis.values[-1] / 50:
            logarithmic_x(panel, axis.values[-1] / axis.values[0])
    legend_below(
        figure, [*axes[0].lines[: len(names)], *promises], columns=3 if len(metrics) > 2 else 2
    )
    return figure


@bench.report
def sweeps(results: Results) -> Iterator[Exhibit]:
    """For each axis of a sweep, a table and a figure: over all datasets, and for each."""
    if len(results.levels) == 1:
        return
    names = plain_names(results)
    chosen = results.manifest["suite"]["metrics"] or _MAIN
    metrics = list(dict.fromkeys([*chosen, results.compare().metric]))
    others = [metric for metric in metrics if metric != "size"] or ["impr.acc"]
    files = dataset_files(results)
    datasets = [None, *files] if 1 < len(files) <= _MOST_DATASETS else [None]
    for name, file in file_names(results.levels[0]).items():
        axis = _Axis.of(results, name)
        for dataset in datasets:
            suffix = f"{file}-on-{files[dataset]}" if dataset else file
            where = (f" on {dataset}" if dataset else "") + at_level(axis.others)
            yield _table(axis, names, f"by-{suffix}", where, dataset)
            long = axis.long_table(dataset, [*others, "size"])
            with drawing():
                figure = _figure(axis, names, long, metrics)
            covers = results.compare(dataset=dataset).covers
            note = "" if covers == "nothing" else f"Bands are 95% intervals over {covers}."
            yield Exhibit(f"sweep-{suffix}", figure, f"Scores against {name}{where}", note)
            if name not in _MEANINGS:  # it moves a parameter, and not the rows
                with drawing():
                    figure = _against_size(names, long, others)
                title = f"Scores against set size, as {name} moves{where}"
                yield Exhibit(f"sweep-size-{suffix}", figure, title, "Each line is one method.")
