"""The field's standard table: datasets by methods."""

import numpy as np
import pandas as pd

import bench
from bench import Exhibit, Results

from ._runs import at_usual_level, broken_entries, entry_names


def _cell(scores: pd.Series, digits: int) -> str:
    """Empty if any run is missing."""
    if scores.isna().any():
        return ""
    deviation = f" ± {scores.std():.{digits}f}" if len(scores) > 1 else ""
    return f"{scores.mean():.{digits}f}{deviation}"


@bench.report
def by_dataset(results: Results) -> Exhibit:
    """Each method on each dataset: mean ± deviation, the best in bold, and mean ranks below."""
    results = results.at()
    suite = results.manifest["suite"]
    comparison = results.compare()
    metric = comparison.metric
    names = entry_names(results)
    datasets = [dataset["name"] for dataset in results.manifest["datasets"]]
    scores = results.scores(metric)
    of_cell = dict(
        iter(scores.groupby([results.table[key] for key in ("dataset", "model", "method")]))
    )

    lines = []
    bold = []
    for row, dataset in enumerate(datasets):
        own = results.compare(dataset=dataset)
        board = own.table.assign(broken=own.brief["#"].str.contains("!"), leads=own.leaders)
        board = board.set_index(["model", "method"]).loc[list(names)]
        cells = [_cell(of_cell[dataset, *entry], suite["digits"]) for entry in names]
        lines.append(
            [
                dataset,
                *(cell + "!" * mark for cell, mark in zip(cells, board["broken"], strict=True)),
            ]
        )
        bold += [(row, 1 + int(column)) for column in np.flatnonzero(board["leads"])]
    if "mean.rank" in comparison.table:
        mean_ranks = comparison.table["mean.rank"]
        lines.append(
            ["mean rank", *("" if np.isnan(rank) else f"{rank:.2f}" for rank in mean_ranks)]
        )

    n_splits = suite["seeds"] * suite["folds"]
    legend = "The best on each dataset is in bold."
    if comparison.counterweight:
        legend = (
            f"Each dataset's Pareto front of {metric} and {comparison.counterweight} is in bold."
        )
    if broken_entries(results):
        legend += " ! marks a broken promise."
    if n_splits > 1:
        legend = f"Mean ± standard deviation over {n_splits} runs. {legend}"
    table = pd.DataFrame(lines, columns=["dataset", *names.values()])
    title = f"{metric} on each dataset{at_usual_level(results)}"
    footer = len(lines) - len(datasets)
    return Exhibit("by-dataset", table, title, legend, legend=legend, bold=bold, footer=footer)
