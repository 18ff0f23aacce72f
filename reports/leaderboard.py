"""The leaderboard, and the tables behind it."""

from collections.abc import Iterable, Iterator

import pandas as pd

import bench
from bench import Exhibit, Results

from ._runs import (
    BROKEN,
    at_usual_level,
    broken_entries,
    dataset_files,
    in_words,
    plain_names,
)

_LEGEND = (
    "guarantee: what is promised on rows drawn like the calibration rows; a bare figure is "
    "coverage. vs: the paired difference, with an interval that is not corrected. "
    "argmax is the top class of the row's own model."
)


def _at_all_levels(results: Results, tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One table for each level, with that level's values in its last columns."""
    marked = []
    for level, table in zip(results.levels, tables, strict=True):
        values = {axis: in_words(value) for axis, value in level.items()}
        marked.append(pd.concat([table, pd.DataFrame(values, table.index)], axis=1))
    return pd.concat(marked, ignore_index=True)


def _board(results: Results, name: str, dataset: str | None = None) -> Exhibit:
    """The terminal and LaTeX get the usual level, as the sweeps have tables of their own."""
    comparison = results.compare(dataset=dataset)
    models = comparison.table["model"].unique()
    title = f"Leaderboard by {comparison.metric}"
    if dataset:
        title += f" on {dataset}"
    if len(models) == 1:
        title += f", model {models[0]}"
    level = at_usual_level(results)
    legend = " ".join(filter(None, [*comparison.legend, results.protocol]))
    finding = comparison.finding
    if level:
        finding += f" That is{level}."
        legend = f"The scores are{level}. {legend}"
    each = [results.at(level).compare(dataset=dataset) for level in results.levels]
    remarks = dict.fromkeys(remark for one in each for remark in one.remarks)
    notes = [finding, comparison.method, results.protocol, _LEGEND, *remarks]
    verdict = f"{comparison.finding} {comparison.best_keeper}".strip()
    return Exhibit(
        name,
        _at_all_levels(results, (one.display for one in each)),
        title,
        note="\n".join(notes),
        show=dataset is None,
        data=results.leaderboard(dataset=dataset),
        brief=(comparison.brief, "\n".join([verdict, legend, *comparison.remarks])),
        legend=legend,
    )


@bench.report
def leaderboard(results: Results) -> Iterator[Exhibit]:
    """Methods ranked, with intervals, paired differences and ties; overall and for each dataset."""
    yield _board(results, "leaderboard")
    files = dataset_files(results)
    if len(files) > 1:
        for dataset, file in files.items():
            yield _board(results, f"dataset-{file}", dataset)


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
    note = " ".join([note, *comparison.legend])
    title = f"Against {comparison.against}, by {comparison.metric}{at_usual_level(results)}"
    return Exhibit("against", duels, title, note, show=True, brief=(duels, note), legend=note)


def _cell(mean: float, low: float, high: float, digits: int) -> str:
    if pd.isna(mean):
        return ""
    if pd.isna(low):
        return f"{mean:.{digits}f}"
    return f"{mean:.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]"


@bench.report
def intervals(results: Results) -> Exhibit:
    """Every metric of every method, with its interval."""
    suite = results.manifest["suite"]
    long = results.at().intervals(metrics=suite["metrics"])
    estimates = long[["mean", "low", "high"]].values
    digits = suite["digits"]
    cells = long.assign(cell=[_cell(mean, low, high, digits) for mean, low, high in estimates])
    wide = cells.pivot(index=["model", "method"], columns="metric", values="cell")
    metrics = long["metric"].unique()  # in their own order, which `pivot` loses
    wide = wide[metrics]
    broken = broken_entries(results)
    if broken:
        wide.insert(0, "guarantee", ["broken" if entry in broken else "" for entry in wide.index])
        long[BROKEN] = [
            entry in broken for entry in zip(long["model"], long["method"], strict=True)
        ]
    if results.manifest["labels"]:
        wide.index = pd.Index([plain_names(results)[entry] for entry in wide.index], name="method")
    covers = results.compare().covers
    note = f"95% intervals over {covers}. A cell is empty when a run has no value for it."
    return Exhibit(
        "intervals", wide, "All metrics" + at_usual_level(results), note, data=long, legend=note
    )
