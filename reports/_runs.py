"""Which of a run's rows, datasets and methods a report shows."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Results

Entry = tuple[str, str]  # a model and a method

BROKEN = "guarantee.broken"
_MOST_DATASETS = 12


def good_rows(results: Results) -> pd.DataFrame:
    """The rows of the results in which a method gave sets, at the usual level, with settings."""
    results = results.at()
    table = results.table.copy()
    table[results.settings.columns] = results.settings  # in place of any user's metric so named
    return table[table["status"] == "ok"]


def computed_rows(results: Results) -> pd.DataFrame:
    """The good rows less the stored ones, which may have no sets."""
    rows = good_rows(results)
    return rows[~rows["stored"]] if results.manifest["stored"] else rows


def tested(results: Results, runs: pd.DataFrame) -> Iterator[tuple[Array, Array, Array]]:
    """Each run's labels, its sets, and whether each set holds its label. One is read at a time."""
    for model, method, *split in runs[["model", "method", "dataset", "seed", "fold"]].values:
        y, sets = results.labels(*split), results.sets(model, method, *split)
        yield y, sets, sets[np.arange(len(y)), y] & (y >= 0)


def first_split(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.query("seed == 0 and fold == 0")


def in_words(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def at_level(level: Mapping[str, Any]) -> str:
    """Words to follow a title, or none for a run with no sweep."""
    settings = ", ".join(f"{axis}={in_words(value)}" for axis, value in level.items())
    return f" at {settings}" if settings else ""


def at_usual_level(results: Results) -> str:
    return at_level(results.at().levels[0])


def file_names(names: Iterable[str]) -> dict[str, str]:
    """Each name as a part of a file's, distinct even where letter case is not."""
    parts: dict[str, str] = {}
    for name in names:
        stem = part = re.sub(r"\W+", "-", name).strip("-")[:40] or "unnamed"
        taken = set(map(str.casefold, parts.values()))
        for number in count(2):
            if part.casefold() not in taken:
                break
            part = f"{stem}-{number}"
        parts[name] = part
    return parts


def dataset_files(results: Results) -> dict[str, str]:
    return file_names(dataset["name"] for dataset in results.manifest["datasets"])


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
    table = results.at().table
    rows = table[table[column]]
    return set(zip(rows["model"], rows["method"], strict=True))


def plain_names(results: Results) -> dict[Entry, str]:
    """Each method's name, in the leaderboard's order."""
    comparison = results.compare()
    table = comparison.table
    entries = zip(table["model"], table["method"], strict=True)
    return dict(zip(entries, comparison.names, strict=True))


def entry_names(results: Results) -> dict[Entry, str]:
    """The same, with a mark on each whose guarantee is broken."""
    names = plain_names(results)
    for entry in broken_entries(results):
        names[entry] += " (promise broken)"
    return names


def runs_by_name(results: Results, dataset: str) -> dict[str, pd.DataFrame]:
    """Each method's computed runs there, in the leaderboard's order."""
    rows = computed_rows(results)
    runs = dict(iter(rows[rows["dataset"] == dataset].groupby(["model", "method"])))
    return {name: runs[entry] for entry, name in entry_names(results).items() if entry in runs}
