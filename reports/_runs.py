"""Which of a run's rows, datasets and methods a report shows."""

import pandas as pd

import bench
from bench import Results

Entry = tuple[str, str]  # a model and a method

BROKEN = "guarantee.broken"
_MOST_DATASETS = 12


def good_rows(results: Results) -> pd.DataFrame:
    """The rows of the results in which a method gave sets, with their settings."""
    table = results.table.copy()
    table[results.settings.columns] = results.settings  # in place of any user's metric so named
    return table[table["status"] == "ok"]


def drawn_datasets(results: Results) -> tuple[list[str], str]:
    """The datasets that get a panel, and a remark if others do not."""
    names = list(good_rows(results)["dataset"].unique())
    if not names:
        raise bench.NotApplicable("no method gave any sets.")
    if len(names) <= _MOST_DATASETS:
        return names, ""
    remark = f" Only the first {_MOST_DATASETS} datasets are drawn."
    return names[:_MOST_DATASETS], remark


def broken_entries(results: Results) -> set[Entry]:
    """The methods whose guarantee the test rows contradict."""
    column = BROKEN
    while column in results.manifest["metrics"]:
        column = f"bench.{column}"
    rows = results.table[results.table[column]]
    return set(zip(rows["model"], rows["method"], strict=True))


def entry_names(results: Results) -> dict[Entry, str]:
    """Each method's name in a figure, in the leaderboard's order."""
    comparison = results.compare()
    table = comparison.table
    entries = zip(table["model"], table["method"], strict=True)
    names = dict(zip(entries, comparison.names, strict=True))
    for entry in broken_entries(results):
        names[entry] += " (guarantee broken)"
    return names
