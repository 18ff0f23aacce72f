"""The leaderboard, and the tables behind it."""

from collections.abc import Iterator

import pandas as pd

import bench
from bench import Exhibit, Results

_LEGEND = (
    "guarantee: the coverage promised on rows drawn like the calibration rows; the other methods promise none. "
    "vs: the paired difference, with an interval that is not corrected. argmax is the top class of the row's own model."
)


def _board(results: Results, name: str, dataset: str | None = None) -> Exhibit:
    comparison = results.compare(dataset=dataset)
    models = comparison.table["model"].unique()
    title = f"Leaderboard by {comparison.metric}" + (f" on {dataset}" if dataset else "")
    title += f", model {models[0]}" if len(models) == 1 else ""
    note = "\n".join([comparison.finding, comparison.method, _LEGEND, *comparison.remarks])
    return Exhibit(name, comparison.display, title, note, show=dataset is None, data=comparison.table)


@bench.report
def leaderboard(results: Results) -> Iterator[Exhibit]:
    """Methods ranked, with intervals, paired differences and ties; with several datasets, also for each."""
    yield _board(results, "leaderboard")
    datasets = [dataset["name"] for dataset in results.manifest["datasets"]]
    for number, dataset in enumerate(datasets if len(datasets) > 1 else [], start=1):
        yield _board(results, f"dataset-{number}", dataset)


@bench.report
def intervals(results: Results) -> Exhibit:
    """Every metric of every method, with its interval."""
    long = results.intervals()
    cells = long.assign(cell=[_cell(*row) for row in long[["mean", "low", "high"]].values])
    wide = cells.pivot(index=["model", "method"], columns="metric", values="cell")[long["metric"].unique()]
    note = f"95% intervals over {results.compare().covers}. A cell is empty when a run has no value for it."
    return Exhibit("intervals", wide, "All metrics", note, data=long)


def _cell(mean: float, low: float, high: float) -> str:
    return "" if pd.isna(mean) else f"{mean:.4f}" + ("" if pd.isna(low) else f" [{low:.4f}, {high:.4f}]")
