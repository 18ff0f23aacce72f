"""What the calibration rows chose among a model's alternatives, and how much was relabelled."""

import json

import pandas as pd

import bench
from bench import Exhibit, Results

from ._runs import at_usual_level, entry_names, good_rows

_NOTE = (
    "The setting that the calibration rows chose most often, and in how many runs. ρ, in bits, and "
    "the share of training rows that got a set as their label are means over the runs; with none "
    "relabelled, eclair is ndc. results.csv has each run's."
)


def _summary(name: str, details: pd.DataFrame) -> dict[str, object]:
    counts = details["chosen"].value_counts()
    line: dict[str, object] = {"method": name, "chosen most often": "", "runs": ""}
    if len(counts):
        line["chosen most often"] = counts.index[0]
        line["runs"] = f"{counts.iloc[0]} of {len(details)}"
    for key, heading in (("rho", "ρ"), ("relabelled", "relabelled")):
        line[heading] = pd.to_numeric(details[key], errors="coerce").mean()
    return line


@bench.report
def choices(results: Results) -> Exhibit | None:
    """Which of a model's alternatives were chosen, and the share of rows that were relabelled."""
    rows = good_rows(results)
    details = pd.DataFrame(map(json.loads, rows["details"]), index=rows.index)
    details = details.reindex(columns=["chosen", "rho", "relabelled"])
    details = details.dropna(subset=["chosen", "relabelled"], how="all")
    if details.empty:
        return None
    of_entry = dict(iter(details.groupby([rows["model"], rows["method"]])))
    names = entry_names(results)
    lines = [_summary(names[entry], of_entry[entry]) for entry in names if entry in of_entry]
    return Exhibit(
        "choices",
        pd.DataFrame(lines).dropna(axis=1, how="all"),
        "Models' settings" + at_usual_level(results),
        _NOTE,
    )
