"""Tables 3 and 4 of Imoussaten (2023), ours beside the paper's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit, Results

from ._paper import finished, first_probabilities, tuned_ndc
from ._runs import broken_entries

METRICS = ["acc", "u50", "u65", "u80", "impr.acc"]
PAPER_TABLE_3 = {  # β, u65
    "p=0.55": (1.379, 0.9241),
    "p=0.6": (1.118, 0.9245),
    "p=0.65": (1.224, 0.9249),
    "p=0.7": (1.339, 0.9245),
    "p=0.75": (0.803, 0.9244),
    "grid": (0.857, 0.9244),
}
PAPER_TABLE_4 = {  # METRICS, by ε
    0.05: (0.6785, 0.792, 0.83, 0.868, 0.947),
    0.01: (0.4817, 0.6642, 0.729, 0.7945, 0.9888),
}
_LARGEST_SIZE_SHOWN = 4
_NOTE_3 = (
    "β and u65 are ours, with β chosen on the calibration rows. size k is the candidate that "
    "Eq. 11 gives for k classes. The oracle picks among the candidates on the test rows, as the "
    "paper appears to do: it is there for comparison, and is no fair result. The leaderboard says "
    "which differences are within sampling noise."
)
_LEGEND_3 = "β is chosen on the calibration rows, but the oracle's on the test rows."
_NOTE_4 = (
    "The paper's figures are those of a nearest-neighbour score on raw pixels, so lac on the same "
    "model as ndc is there too, as the like-for-like comparison with Table 3. Each row of ours "
    "guarantees coverage 1 − ε on average; one test set can fall a little short."
)


def _u65_of_ndc(beta: float, proba: Array, y: Array) -> float:
    sets = bench.decide("ndc", proba, beta=beta)
    scores = bench.score(y, sets, metrics="u65")
    return scores["u65"]


def _table3_record(row: Any, test_proba: Array, y: Array) -> dict[str, Any]:
    """One line of the table, from a row of `tuned_ndc`."""
    name = "grid" if row.tuner == "grid" else f"p={row.p:g}"
    paper_beta, paper_u65 = PAPER_TABLE_3.get(name, (np.nan, np.nan))
    record = {
        "tuner": name,
        "beta": row.beta,
        "paper beta": paper_beta,
        "u65": row.u65,
        "paper u65": paper_u65,
    }
    candidates = row.details.get("candidates")
    if candidates:
        on_test = [_u65_of_ndc(beta, test_proba, y) for beta in candidates]
        best = int(np.argmax(on_test))
        record["oracle beta"] = candidates[best]
        record["oracle u65"] = on_test[best]
        for size, beta in enumerate(candidates, start=2):
            record[f"size {size}"] = beta
    record["model"] = row.model
    record["method"] = row.method
    return record


def _is_shown(column: str) -> bool:
    """Whether Table 3 prints this column. Its CSV holds them all."""
    if column.startswith("size "):
        size = int(column.removeprefix("size "))
        return size <= _LARGEST_SIZE_SHOWN
    return column not in ("model", "method")


@bench.report(collect=first_probabilities, always=False)
def table3(results: Results, collected: Mapping[str, Array]) -> Exhibit:
    """Table 3: u65 of ndc, with β by the threshold rule and by grid search."""
    rows = tuned_ndc(results, collected)
    rows = rows[rows["tuner"].isin(["threshold", "grid"])]
    if rows.empty:
        raise bench.NotApplicable("the run has no ndc+threshold or ndc+grid.")
    y = results.labels()
    records = [_table3_record(row, collected["test"], y) for row in rows.itertuples()]
    table = pd.DataFrame(records)
    shown = table[[column for column in table if _is_shown(column)]]
    shown = shown.rename(columns=lambda column: column.replace("beta", "β"))

    title = f"Table 3: ndc on {collected['model']}, beside Imoussaten (2023)"
    note = _NOTE_3
    n_seeds = results.manifest["suite"]["seeds"]
    if n_seeds > 1:
        note += f" This is the first of {n_seeds} seeds."
    return Exhibit("table3", shown, title, note, show=True, data=table, legend=_LEGEND_3)


def _conformal_means(results: Results) -> pd.DataFrame:
    """The mean scores by (is lac, model, ε), with lac last and the larger ε first."""
    rows = finished(results)
    rows = rows.query("rule in ('lac', 'conformal') and tuner == ''")
    if rows.empty:
        raise bench.NotApplicable("the run has no conformal or lac.")
    broken = broken_entries(results)
    is_broken = [entry in broken for entry in zip(rows["model"], rows["method"], strict=True)]
    rows = rows.assign(lac=rows["rule"] == "lac", broken=is_broken)
    groups = rows.groupby(["lac", "model", "rule.epsilon"])
    means = groups[[*METRICS, "broken"]].mean()
    return means.sort_index(ascending=[True, True, False])


@bench.report(always=False)
def table4(results: Results) -> Exhibit:
    """Table 4: conformal prediction."""
    records = []
    for (is_lac, model, epsilon), scores in _conformal_means(results).iterrows():
        rule = "lac" if is_lac else "conformal"
        mark = " (promise broken)" if scores["broken"] else ""
        records.append([f"ours, {model}/{rule}{mark}", f"{epsilon:g}", *scores[METRICS]])
        if not is_lac and epsilon in PAPER_TABLE_4:
            records.append(["the paper's", f"{epsilon:g}", *PAPER_TABLE_4[epsilon]])
    table = pd.DataFrame(records, columns=["source", "epsilon", *METRICS])

    title = "Table 4: conformal prediction, beside Imoussaten (2023)"
    note = _NOTE_4
    n_seeds = results.manifest["suite"]["seeds"]
    if n_seeds > 1:
        note += f" Ours are means over {n_seeds} seeds."
    return Exhibit("table4", table, title, note, show=True)
