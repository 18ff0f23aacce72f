"""The figures of every run."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit, Results

from ._style import COLOURS, SHADES, drawing, label, legend_below, looks, panels

_MOST_DATASETS = 12
_MOST_CLASSES = 30


def _datasets(results: Results) -> tuple[list[str], str]:
    """The datasets that get a panel, and a remark if others do not."""
    names = list(results.table.loc[results.table["status"] == "ok", "dataset"].unique())
    if not names:
        raise bench.NotApplicable("no method gave any sets.")
    return names[:_MOST_DATASETS], f" Only the first {_MOST_DATASETS} datasets are drawn." * (
        len(names) > _MOST_DATASETS
    )


def _entries(results: Results) -> dict[tuple[str, str], str]:
    """Each method's name, in the leaderboard's order."""
    comparison = results.compare()
    return dict(zip(map(tuple, comparison.table[["model", "method"]].values), comparison.names, strict=True))


def _pooled(results: Results, dataset: str) -> dict[tuple[str, str], tuple[Array, Array]]:
    """Each method's labels and sets, over all the seeds that it finished."""
    done = results.table[(results.table["dataset"] == dataset) & (results.table["status"] == "ok")]
    seeds = done.groupby(["model", "method"])["seed"].agg(list)
    return {
        entry: (
            np.concatenate([results.labels(dataset, seed) for seed in seeds[entry]]),
            np.concatenate([results.sets(*entry, dataset, seed) for seed in seeds[entry]]),
        )
        for entry in _entries(results)
        if entry in seeds
    }


@bench.report
def scores(results: Results) -> Exhibit:
    """Each method's score with its interval, and its paired difference from argmax."""
    comparison = results.compare()
    table = comparison.table[comparison.table["rank"].notna()]
    if table.empty:
        raise bench.NotApplicable("no method is ranked.")
    names = [label(name) for name in comparison.names[: len(table)]]
    height = 1.1 + 0.22 * len(table) * (1 + max(name.count("\n") for name in names))
    with drawing():
        figure, axes = panels(2, 2, (4.6, height), sharey=True)
        columns = (comparison.metric, "low", "high"), ("vs.argmax", "vs.argmax.low", "vs.argmax.high")
        for panel, (mean, low, high) in zip(axes, columns, strict=True):
            panel.hlines(table.index, table[low], table[high], color="0.45")
            for tied, rows in table.groupby("tied"):
                panel.plot(
                    rows[mean], rows.index, "o", color=COLOURS[0 if tied else 1], fillstyle="full" if tied else "none"
                )
            panel.locator_params(axis="x", nbins=5)
        axes[0].set(yticks=table.index, yticklabels=names, ylim=(len(table) - 0.4, -0.6), xlabel=comparison.metric)
        axes[1].set_xlabel("difference from argmax on the same model")
        axes[1].axvline(0, color="black", linewidth=0.8)
    note = f"Bars are 95% intervals over {comparison.covers}. A filled point cannot be told from the best."
    return Exhibit("scores", figure, f"{comparison.metric} of each method", note)


def _draw_trade_off(panel: Any, rows: pd.DataFrame, curves: pd.DataFrame, styles: dict[tuple[str, str], Any]) -> None:
    for (model, rule), curve in curves.groupby(["model", "rule"]):
        name = rule.partition(":")[0]
        own = (
            style
            for (m, method), style in styles.items()
            if m == model and method.replace("+", ":").split(":")[0] == name
        )
        curve = curve.sort_values(["size", "impr.acc"])
        panel.plot(curve["size"], curve["impr.acc"], color=next(own, {"color": "0.5"})["color"], linewidth=1, alpha=0.7)
    for model, method, size, coverage in rows[["model", "method", "size", "impr.acc"]].values:
        panel.plot(size, coverage, **styles[model, method], markersize=6, markeredgecolor="white", markeredgewidth=0.4)
    # The frame follows the methods. Their curves run on past it.
    low, high = rows["size"].min(), max(rows["size"].max(), 1.3)
    panel.set_xlim(low - 0.05 * (high - low), high + 0.1 * (high - low))
    panel.set(ylim=(rows["impr.acc"].min() - 0.02, 1.005), xlabel="mean set size", ylabel="coverage")
    panel.locator_params(nbins=5)


@bench.report
def coverage_size(results: Results) -> Exhibit:
    """Coverage against mean set size, with each rule's curve."""
    (datasets, remark), entries = _datasets(results), _entries(results)
    styles = dict(zip(entries, looks(), strict=False))
    first = results.table[(results.table["seed"] == 0) & (results.table["status"] == "ok")]
    names = [label(name) for name in entries.values()]
    legend_height = 0.3 + 0.1 * sum(1 + name.count("\n") for name in names)
    with drawing():
        from matplotlib.lines import Line2D

        size = (8.4, 4.6) if len(datasets) == 1 else (max(8.4 / len(datasets), 3.0), 2.7)
        figure, axes = panels(len(datasets), 3, size, margin=legend_height)
        for panel, dataset in zip(axes, datasets, strict=True):
            panel.set_title(label(dataset, 32))
            if (rows := first[first["dataset"] == dataset]).size:
                _draw_trade_off(panel, rows, results.curves[results.curves["dataset"] == dataset], styles)
        keys = zip(names, styles.values(), strict=True)
        legend_below(figure, [Line2D([], [], linestyle="", label=name, **style) for name, style in keys], 2)
    note = (
        "Test rows of the first seed; up and left is better. A line follows one rule as "
        "its parameter moves, in the colour of that rule's best method."
    )
    return Exhibit("coverage-size", figure, "Coverage against mean set size", note + remark)


def _heatmap(seaborn: Any, table: pd.DataFrame, legend: str, **options: Any) -> Any:
    rows, columns = [label(name) for name in table.index], [label(name, 30) for name in table.columns]
    lines = [1 + max(name.count("\n") for name in names) for names in (rows, columns)]
    longest = [max(len(line) for name in names for line in name.splitlines() or [""]) for names in (rows, columns)]
    annotated = len(columns) <= 12
    width = 1.6 + 0.08 * longest[0] + max(2, len(columns) * max(0.5 if annotated else 0.26, 0.17 * lines[1]))
    figure, (panel,) = panels(1, 1, (width, 0.7 + 0.08 * longest[1] + max(1.6, 0.26 * len(rows) * lines[0])))
    # seaborn would draw the figure once more, only to see whether its labels overlap.
    seaborn.heatmap(
        table,
        ax=panel,
        cmap=SHADES,
        annot=annotated,
        xticklabels=False,
        yticklabels=False,
        cbar_kws={"label": legend},
        **options,
    )
    panel.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=90)
    panel.set_yticks(np.arange(len(rows)) + 0.5, rows)
    panel.grid(False)
    return figure


def _together(seaborn: Any, sets: Array, classes: Array) -> tuple[Any, str]:
    shown = np.sort(np.argsort(-sets[sets.sum(axis=1) > 1].sum(axis=0), kind="stable")[:_MOST_CLASSES])
    counts = sets[:, shown].T.astype(float) @ sets[:, shown]
    table = pd.DataFrame(100 * counts / len(sets), classes[shown], classes[shown])
    figure = _heatmap(seaborn, table, "% of test rows", mask=np.eye(len(shown), dtype=bool), fmt=".1f", vmin=0)
    return figure, f" The {_MOST_CLASSES} classes most often in such sets are shown." * (len(shown) < len(classes))


def _by_class(seaborn: Any, pooled: dict[str, tuple[Array, Array]], classes: Array) -> tuple[Any, str]:
    hits = {name: pd.Series(sets[np.arange(len(y)), y]).groupby(y).mean() for name, (y, sets) in pooled.items()}
    table = pd.DataFrame(hits).T
    table = table[sorted(table.mean().nsmallest(_MOST_CLASSES).index)]
    figure = _heatmap(seaborn, table.set_axis(classes[table.columns], axis=1), "coverage", fmt=".2f", vmax=1)
    return figure, f" The {_MOST_CLASSES} least covered classes are shown." * (len(classes) > _MOST_CLASSES)


def _each_dataset(results: Results) -> Iterator[tuple[dict[str, tuple[Array, Array]], Array, Callable[..., Exhibit]]]:
    """Each dataset's pooled sets by method, its classes, and what makes an exhibit of its figure."""
    (datasets, remark), entries = _datasets(results), _entries(results)

    def exhibit(number: int, name: str, figure: Any, title: str, note: str) -> Exhibit:
        suffix, place = (f"-{number + 1}", f" on {datasets[number]}") if len(datasets) > 1 else ("", "")
        return Exhibit(name + suffix, figure, title + place, note + remark)

    for number, dataset in enumerate(datasets):
        pooled = {entries[entry]: pair for entry, pair in _pooled(results, dataset).items()}
        yield pooled, np.array(results.classes(dataset)), partial(exhibit, number)


@bench.report
def class_coverage(results: Results) -> Iterator[Exhibit]:
    """The coverage of each class."""
    for pooled, classes, exhibit in _each_dataset(results):
        with drawing() as seaborn:
            figure, cut = _by_class(seaborn, pooled, classes)
            note = "The share of each class's test rows whose set holds it, over all seeds."
            yield exhibit("class-coverage", figure, "Coverage by class", note + cut)


@bench.report
def together(results: Results) -> Iterator[Exhibit]:
    """Which classes are predicted together."""
    for pooled, classes, exhibit in _each_dataset(results):
        if hesitant := next((name for name, (_, sets) in pooled.items() if (sets.sum(axis=1) > 1).any()), None):
            with drawing() as seaborn:
                figure, cut = _together(seaborn, pooled[hesitant][1], classes)
                note = f"The sets of {hesitant}, the best-placed method that gives several classes, over all seeds."
                yield exhibit("together", figure, "Classes predicted together", note + cut)
