"""The leaderboard, and the tables behind it."""

from collections.abc import Iterator

import pandas as pd

import bench
from bench import Exhibit, Results

_LEGEND = (
    "guarantee: the coverage promised on rows drawn like the calibration rows; the other methods "
    "promise none. vs: the paired difference, with an interval that is not corrected. argmax is "
    "the top class of the row's own model."
)


def _board(results: Results, name: str, dataset: str | None = None) -> Exhibit:
    comparison = results.compare(dataset=dataset)
    models = comparison.table["model"].unique()
    title = f"Leaderboard by {comparison.metric}"
    if dataset:
        title += f" on {dataset}"
    if len(models) == 1:
        title += f", model {models[0]}"
    notes = [comparison.finding, comparison.method, _LEGEND, *comparison.remarks]
    return Exhibit(
        name,
        comparison.display,
        title,
        note="\n".join(notes),
        show=dataset is None,
        data=comparison.table,
    )


@bench.report
def leaderboard(results: Results) -> Iterator[Exhibit]:
    """Methods ranked, with intervals, paired differences and ties; overall and for each dataset."""
    yield _board(results, "leaderboard")
    datasets = results.manifest["datasets"]
    if len(datasets) > 1:
        for number, dataset in enumerate(datasets, start=1):
            yield _board(results, f"dataset-{number}", dataset["name"])


def _cell(mean: float, low: float, high: float) -> str:
    if pd.isna(mean):
        return ""
    if pd.isna(low):
        return f"{mean:.4f}"
    return f"{mean:.4f} [{low:.4f}, {high:.4f}]"


@bench.report
def intervals(results: Results) -> Exhibit:
    """Every metric of every method, with its interval."""
    long = results.intervals()
    estimates = long[["mean", "low", "high"]].values
    cells = long.assign(cell=[_cell(*estimate) for estimate in estimates])
    wide = cells.pivot(index=["model", "method"], columns="metric", values="cell")
    metrics = long["metric"].unique()  # in their own order, which `pivot` loses
    covers = results.compare().covers
    note = f"95% intervals over {covers}. A cell is empty when a run has no value for it."
    return Exhibit("intervals", wide[metrics], "All metrics", note, data=long)
