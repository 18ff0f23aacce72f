"""The field's standard table: datasets by methods."""

from operator import add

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


def _runs_by_cell(results: Results, metric: str) -> dict[tuple[str, str, str], pd.Series]:
    keys = [results.table[key] for key in ("dataset", "model", "method")]
    return dict(iter(results.scores(metric).groupby(keys)))


@bench.report
def by_dataset(results: Results) -> Exhibit:
    """Each method on each dataset: mean ± deviation, the best in bold, and mean ranks below."""
    results = results.at()
    suite = results.manifest["suite"]
    comparison = results.compare()
    metric = comparison.metric
    runs = {own: _runs_by_cell(results, own) for own in suite.get("by_dataset") or [metric]}
    names = entry_names(results)

    lines: list[list[str]] = []
    bold = []
    for dataset in (facts["name"] for facts in results.manifest["datasets"]):
        own = results.compare(dataset=dataset)
        board = own.table.assign(broken=own.brief["#"].str.contains("!"), leads=own.leaders)
        board = board.set_index(["model", "method"]).loc[list(names)]
        for shown, of_cell in runs.items():
            if shown == metric:
                bold += [(len(lines), int(column)) for column in np.flatnonzero(board["leads"])]
            cells = [_cell(of_cell[dataset, *entry], suite["digits"]) for entry in names]
            marks = ["!" * is_broken for is_broken in board["broken"]]
            lines.append([dataset, shown, *map(add, cells, marks)])
    has_ranks = "mean.rank" in comparison.table
    if has_ranks:
        ranks = ("" if np.isnan(rank) else f"{rank:.2f}" for rank in comparison.table["mean.rank"])
        lines.append(["mean rank", metric, *ranks])
    keys = ["dataset", "metric"]
    if list(runs) == [metric]:
        keys, lines = ["dataset"], [[line[0], *line[2:]] for line in lines]
    bold = [(row, len(keys) + column) for row, column in bold]

    n_splits = suite["seeds"] * suite["folds"]
    legend = f"The best{f' {metric}' * (len(runs) > 1)} on each dataset is in bold."
    if comparison.counterweight:
        legend = (
            f"Each dataset's Pareto front of {metric} and {comparison.counterweight} is in bold."
        )
    if metric not in runs:
        legend = ""
    if broken_entries(results):
        legend += " ! marks a broken promise."
    if n_splits > 1:
        legend = f"Mean ± standard deviation over {n_splits} runs. {legend}"
    legend = legend.strip()
    table = pd.DataFrame(lines, columns=[*keys, *names.values()])
    title = f"{' and '.join(runs)} on each dataset{at_usual_level(results)}"
    return Exhibit(
        "by-dataset", table, title, legend, legend=legend, bold=bold, footer=int(has_ranks)
    )
