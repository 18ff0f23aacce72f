"""The leaderboard, and the tables behind it."""

from collections.abc import Iterator

import pandas as pd

import bench
from bench import Exhibit, Results

from ._runs import BROKEN, broken_entries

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
    brief_notes = [comparison.finding, *comparison.remarks]
    if comparison.testable:
        brief_notes[0] += " * marks each that could."
    return Exhibit(
        name,
        comparison.display,
        title,
        note="\n".join(notes),
        show=dataset is None,
        data=comparison.table,
        brief=(comparison.brief, "\n".join(brief_notes)),
    )


@bench.report
def leaderboard(results: Results) -> Iterator[Exhibit]:
    """Methods ranked, with intervals, paired differences and ties; overall and for each dataset."""
    yield _board(results, "leaderboard")
    datasets = results.manifest["datasets"]
    if len(datasets) > 1:
        for number, dataset in enumerate(datasets, start=1):
            yield _board(results, f"dataset-{number}", dataset["name"])


@bench.report
def against(results: Results) -> Exhibit | None:
    """With --against, each method's wins, ties and losses, and a corrected p-value."""
    comparison = results.compare()
    if comparison.against is None:
        return None
    duels = comparison.duels
    if duels.empty:
        raise bench.NotApplicable(f"{comparison.against} is not ranked, or nothing else is.")
    note = (
        f"Wins, ties and losses count {comparison.units}. p is two-sided, by the leaderboard's "
        f"test, and Holm-corrected over these {len(duels)} comparisons alone."
    )
    title = f"Against {comparison.against}, by {comparison.metric}"
    return Exhibit("against", duels, title, note, show=True, brief=(duels, note))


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
    wide = wide[metrics]
    broken = broken_entries(results)
    if broken:
        wide.insert(0, "guarantee", ["broken" if entry in broken else "" for entry in wide.index])
        long[BROKEN] = [
            entry in broken for entry in zip(long["model"], long["method"], strict=True)
        ]
    covers = results.compare().covers
    note = f"95% intervals over {covers}. A cell is empty when a run has no value for it."
    return Exhibit("intervals", wide, "All metrics", note, data=long)
