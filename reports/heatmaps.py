"""What happens to each class: how often it is covered, and which others it is predicted with."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit, Results

from ._runs import Entry, at_usual_level, computed_rows, dataset_files, drawn_datasets, entry_names
from ._style import SHADES, drawing, label, most_lines, one_panel

_MOST_CLASSES = 30
_MOST_ANNOTATED_COLUMNS = 12


@dataclass(frozen=True)
class _Pooled:
    """One method's test rows, over all the splits that it finished. They are read one at a time."""

    results: Results
    entry: Entry
    splits: list[tuple[str, int, int]]

    def sets(self) -> Iterator[Array]:
        model, method = self.entry
        return (self.results.sets(model, method, *split) for split in self.splits)

    def labels(self) -> Iterator[Array]:
        return (self.results.labels(*split) for split in self.splits)


@dataclass(frozen=True)
class _Dataset:
    """A dataset that gets a figure, and what tells that figure from the other datasets'."""

    classes: Array
    methods: dict[str, _Pooled]  # by name, in the leaderboard's order
    name_suffix: str
    title_suffix: str
    remark: str

    def exhibit(self, name: str, figure: Any, title: str, note: str) -> Exhibit:
        return Exhibit(
            name + self.name_suffix,
            figure,
            title + self.title_suffix,
            note + self.remark,
        )


def _pooled(results: Results, dataset: str, names: dict[Entry, str]) -> dict[str, _Pooled]:
    rows = computed_rows(results)
    rows = rows[rows["dataset"] == dataset]
    rows_of = dict(iter(rows.groupby(["model", "method"])))
    methods = {}
    for entry, name in names.items():
        if entry not in rows_of:
            continue
        splits = rows_of[entry][["dataset", "seed", "fold"]].values.tolist()
        methods[name] = _Pooled(results, entry, splits)
    return methods


def _each_dataset(results: Results) -> Iterator[_Dataset]:
    datasets, remark = drawn_datasets(results)
    names = entry_names(results)
    has_several = len(datasets) > 1
    files = dataset_files(results)
    if results.manifest["stored"]:
        remark += " Stored rows are left out."
    for dataset in datasets:
        methods = _pooled(results.at(), dataset, names)
        if not methods:
            continue
        yield _Dataset(
            classes=np.array(results.classes(dataset)),
            methods=methods,
            name_suffix=f"-{files[dataset]}" if has_several else "",
            title_suffix=(f" on {dataset}" if has_several else "") + at_usual_level(results),
            remark=remark,
        )


def _longest_line(labels: list[str]) -> int:
    lines = "\n".join(labels).split("\n")
    return max(map(len, lines))


def _figure_size(rows: list[str], columns: list[str], annotated: bool) -> tuple[float, float]:
    """The inches that a heatmap with these labels needs. The columns' labels stand upright."""
    least_cell_width = 0.5 if annotated else 0.26
    cell_width = max(least_cell_width, 0.17 * most_lines(columns))
    grid_width = max(2, len(columns) * cell_width)
    grid_height = max(1.6, 0.26 * len(rows) * most_lines(rows))
    width = 1.6 + 0.08 * _longest_line(rows) + grid_width
    height = 0.7 + 0.08 * _longest_line(columns) + grid_height
    return width, height


def _heatmap(seaborn: Any, table: pd.DataFrame, legend: str, **options: Any) -> Any:
    rows = [label(name) for name in table.index]
    columns = [label(name, 30) for name in table.columns]
    annotated = len(columns) <= _MOST_ANNOTATED_COLUMNS
    width, height = _figure_size(rows, columns, annotated)
    figure, panel = one_panel(width, height)
    # Given the labels, seaborn would draw the figure once more, only to see whether they overlap.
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
    column_centres = np.arange(len(columns)) + 0.5
    row_centres = np.arange(len(rows)) + 0.5
    panel.set_xticks(column_centres, columns, rotation=90)
    panel.set_yticks(row_centres, rows)
    panel.grid(False)
    return figure


def _coverage_by_class(dataset: _Dataset) -> pd.DataFrame:
    """A row for each method, and a column for each of the least covered classes."""
    coverages = {}
    for name, pooled in dataset.methods.items():
        labels = list(pooled.labels())
        hits = [sets[np.arange(len(y)), y] for sets, y in zip(pooled.sets(), labels, strict=True)]
        by_label = pd.Series(np.concatenate(hits)).groupby(np.concatenate(labels))
        coverages[name] = by_label.mean().drop(-1, errors="ignore")  # unknown labels
    table = pd.DataFrame(coverages).T
    least_covered = table.mean().nsmallest(_MOST_CLASSES)
    shown = sorted(least_covered.index)
    return table[shown].set_axis(dataset.classes[shown], axis=1)


@bench.report
def class_coverage(results: Results) -> Iterator[Exhibit]:
    """The coverage of each class."""
    for dataset in _each_dataset(results):
        table = _coverage_by_class(dataset)
        note = "The share of each class's test rows whose set holds it, over all seeds."
        if len(dataset.classes) > _MOST_CLASSES:
            note += f" The {_MOST_CLASSES} least covered classes are shown."
        with drawing() as seaborn:
            figure = _heatmap(seaborn, table, "coverage", fmt=".2f", vmax=1)
            yield dataset.exhibit("class-coverage", figure, "Coverage by class", note)


def _first_hesitant(dataset: _Dataset) -> str | None:
    """The best-placed method that ever gives several classes."""
    for name, pooled in dataset.methods.items():
        if any((sets.sum(axis=1) > 1).any() for sets in pooled.sets()):
            return name
    return None


def _pair_percentages(pooled: _Pooled, classes: Array) -> pd.DataFrame:
    """How often a set holds each pair, among the classes that are most often in larger sets."""
    appearances = np.sum([sets[sets.sum(axis=1) > 1].sum(axis=0) for sets in pooled.sets()], axis=0)
    commonest_first = np.argsort(-appearances, kind="stable")
    shown = np.sort(commonest_first[:_MOST_CLASSES])
    each_split = (sets[:, shown].astype(float) for sets in pooled.sets())
    counts = np.sum([members.T @ members for members in each_split], axis=0)
    n_rows = sum(map(len, pooled.labels()))
    names = classes[shown]
    return pd.DataFrame(100 * counts / n_rows, index=names, columns=names)


@bench.report
def together(results: Results) -> Iterator[Exhibit]:
    """Which classes are predicted together."""
    for dataset in _each_dataset(results):
        name = _first_hesitant(dataset)
        if name is None:
            continue
        table = _pair_percentages(dataset.methods[name], dataset.classes)
        diagonal = np.eye(len(table), dtype=bool)
        note = (
            f"The sets of {name}, the best-placed method that gives several classes, "
            "over all seeds."
        )
        if len(dataset.classes) > _MOST_CLASSES:
            note += f" The {_MOST_CLASSES} classes most often in such sets are shown."
        with drawing() as seaborn:
            figure = _heatmap(seaborn, table, "% of test rows", mask=diagonal, fmt=".1f", vmin=0)
            yield dataset.exhibit("together", figure, "Classes predicted together", note)
