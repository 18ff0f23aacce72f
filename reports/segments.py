"""How each method fares in each segment."""

from collections.abc import Iterator

import pandas as pd

import bench
from bench import Exhibit, Results

from ._runs import at_usual_level, computed_rows, dataset_files, entry_names, tested

_MOST_SHOWN = 40  # lines in the terminal
_NOTE = "Test rows are pooled over all splits, so a row counts once for each that tests it."


def _pooled(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    """One method's coverage and mean size, by segment."""
    splits = runs[["dataset", "seed", "fold"]].values
    by_split = [
        pd.DataFrame(
            {"segment": results.segments(*split), "impr.acc": hit, "size": sets.sum(axis=1)}
        )
        for split, (_, sets, hit) in zip(splits, tested(results, runs), strict=True)
    ]
    by_segment = pd.concat(by_split).groupby("segment")
    return by_segment.size().to_frame("rows").join(by_segment.mean())


@bench.report
def segments(results: Results) -> Iterator[Exhibit]:
    """Coverage and set size in each segment, for data that has them."""
    results = results.at()
    files = dataset_files(results)
    for dataset, rows in computed_rows(results).groupby("dataset", sort=False):
        if results.segments(dataset) is None:
            continue
        runs = dict(iter(rows.groupby(["model", "method"])))
        names = {entry: name for entry, name in entry_names(results).items() if entry in runs}
        tables = {name: _pooled(results, runs[entry]) for entry, name in names.items()}
        table = pd.concat(tables, names=["method"]).reset_index()
        file = f"segments-{files[dataset]}" if len(files) > 1 else "segments"
        title = f"Coverage and size in each segment of {dataset}{at_usual_level(results)}"
        is_short = len(files) == 1 and len(table) <= _MOST_SHOWN
        yield Exhibit(file, table, title, _NOTE, show=is_short, brief=(table, _NOTE))
