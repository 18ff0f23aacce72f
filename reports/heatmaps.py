"""What happens to each class: how often it is covered, and which others it is predicted with."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit, Results

from ._classes import coverage_by_class
from ._runs import at_usual_level, dataset_files, drawn_datasets, runs_by_name, tested
from ._style import SHADES, drawing, label, most_lines, one_panel

_MOST_CLASSES = 30
_MOST_ANNOTATED_COLUMNS = 12
_MOST_PAIRS = 10
_FAINT = 0.1  # of the darkest cell
_FEW_CELLS = 0.15
_SHARE = "% of test rows"


@dataclass(frozen=True)
class _Dataset:
    """A dataset that gets a figure, and what tells that figure from the other datasets'."""

    results: Results
    classes: Array
    methods: dict[str, pd.DataFrame]  # each one's runs, by name, in the leaderboard's order
    name_suffix: str
    title_suffix: str
    remark: str

    def sets(self, method: str) -> Iterator[Array]:
        return (sets for _, sets, _ in tested(self.results, self.methods[method]))

    def exhibit(self, name: str, content: Any, title: str, note: str) -> Exhibit:
        return Exhibit(
            name + self.name_suffix,
            content,
            title + self.title_suffix,
            note + self.remark,
        )


def _each_dataset(results: Results) -> Iterator[_Dataset]:
    datasets, remark = drawn_datasets(results)
    has_several = len(datasets) > 1
    files = dataset_files(results)
    if results.manifest["stored"]:
        remark += " Stored rows are left out."
    for dataset in datasets:
        methods = runs_by_name(results, dataset)
        if not methods:
            continue
        yield _Dataset(
            results=results.at(),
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
    """A row for each method, and a column for each class, from the least covered on."""
    each = {
        name: coverage_by_class(dataset.results, runs) for name, runs in dataset.methods.items()
    }
    table = pd.DataFrame({name: classes["coverage"] for name, classes in each.items()}).T
    counts = pd.DataFrame({name: classes["rows"] for name, classes in each.items()}).max(axis=1)
    shown = table.mean().sort_values(kind="stable").index[:_MOST_CLASSES]
    names = [f"{dataset.classes[column]} ({round(counts[column], 1):,g})" for column in shown]
    return table[shown].set_axis(names, axis=1)


@bench.report
def class_coverage(results: Results) -> Iterator[Exhibit]:
    """The coverage of each class."""
    for dataset in _each_dataset(results):
        table = _coverage_by_class(dataset)
        note = (
            "The share of each class's test rows whose set holds it, over all seeds. The least "
            "covered class is first. In brackets are its test rows for one seed."
        )
        if len(dataset.classes) > _MOST_CLASSES:
            note += f" The {_MOST_CLASSES} least covered classes are shown."
        with drawing() as seaborn:
            figure = _heatmap(seaborn, table, "coverage", fmt=".2f", vmax=1)
            yield dataset.exhibit("class-coverage", figure, "Coverage by class", note)


def _first_hesitant(dataset: _Dataset) -> str | None:
    """The best-placed method that ever gives several classes."""
    for name in dataset.methods:
        if any((sets.sum(axis=1) > 1).any() for sets in dataset.sets(name)):
            return name
    return None


def _pair_percentages(dataset: _Dataset, method: str) -> Array:
    """How often a set holds each pair of classes, (K, K), with 0 on the diagonal."""
    counts, n_rows = np.zeros((len(dataset.classes),) * 2), 0
    for sets in dataset.sets(method):
        members = sets[sets.sum(axis=1) > 1].astype(np.float32)
        counts += members.T @ members
        n_rows += len(sets)
    np.fill_diagonal(counts, 0)
    return 100 * counts / n_rows


def _as_grid(percentages: Array, classes: Array) -> pd.DataFrame:
    """Of the classes that are most often in a set with others."""
    shown = np.sort(np.argsort(-percentages.sum(axis=1), kind="stable")[:_MOST_CLASSES])
    return pd.DataFrame(percentages[shown][:, shown], classes[shown], classes[shown])


def _is_nearly_empty(grid: pd.DataFrame) -> bool:
    n_visible = (grid >= _FAINT * grid.max(axis=None)).sum().sum()
    return bool(n_visible < _FEW_CELLS * len(grid) * (len(grid) - 1))


def _as_list(percentages: Array, classes: Array) -> pd.DataFrame:
    first, second = np.nonzero(np.triu(percentages))
    pairs = {"class": classes[first], "with": classes[second], _SHARE: percentages[first, second]}
    return pd.DataFrame(pairs).nlargest(_MOST_PAIRS, _SHARE)


@bench.report
def together(results: Results) -> Iterator[Exhibit]:
    """Which classes are predicted together."""
    for dataset in _each_dataset(results):
        name = _first_hesitant(dataset)
        if name is None:
            continue
        percentages = _pair_percentages(dataset, name)
        grid = _as_grid(percentages, dataset.classes)
        title = "Classes predicted together"
        note = (
            f"The sets of {name}, the best-placed method that gives several classes, "
            "over all seeds."
        )
        if _is_nearly_empty(grid):
            pairs = _as_list(percentages, dataset.classes)
            yield dataset.exhibit(
                "together", pairs, title, f"{note} These are the commonest pairs."
            )
            continue
        if len(dataset.classes) > _MOST_CLASSES:
            note += f" The {_MOST_CLASSES} classes most often in such sets are shown."
        with drawing() as seaborn:
            diagonal = np.eye(len(grid), dtype=bool)
            figure = _heatmap(seaborn, grid, _SHARE, mask=diagonal, fmt=".1f", vmin=0)
            yield dataset.exhibit("together", figure, title, note)
