"""Tables 3 and 4 of Imoussaten (2023), ours beside the paper's."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit, Results

from ._paper import finished, first_probabilities, tuned_ndc

METRICS = ["acc", "u50", "u65", "u80", "impr.acc"]
PAPER_TABLE_3 = {  # β, u65
    "p=0.55": (1.379, 0.9241),
    "p=0.6": (1.118, 0.9245),
    "p=0.65": (1.224, 0.9249),
    "p=0.7": (1.339, 0.9245),
    "p=0.75": (0.803, 0.9244),
    "grid": (0.857, 0.9244),
}
PAPER_TABLE_4 = {0.05: (0.6785, 0.792, 0.83, 0.868, 0.947), 0.01: (0.4817, 0.6642, 0.729, 0.7945, 0.9888)}


def _seeds(results: Results, what: str) -> str:
    seeds = results.manifest["suite"]["seeds"]
    return f" {what.format(seeds)}" if seeds > 1 else ""


@bench.report(collect=first_probabilities, always=False)
def table3(results: Results, collected: Mapping[str, Array]) -> Exhibit:
    """Table 3: u65 of ndc, with β by the threshold rule and by grid search."""
    rows, y, records = tuned_ndc(results, collected), results.labels(), []
    for row in rows[rows["tuner"].isin(["threshold", "grid"])].itertuples():
        name = "grid" if row.tuner == "grid" else f"p={row.p:g}"
        paper = PAPER_TABLE_3.get(name, (np.nan, np.nan))
        record = {"tuner": name, "beta": row.beta, "paper beta": paper[0], "u65": row.u65, "paper u65": paper[1]}
        if candidates := row.details.get("candidates"):
            on_test = [
                bench.score(y, bench.decide("ndc", collected["test"], beta=b), metrics="u65")["u65"] for b in candidates
            ]
            record |= {"oracle beta": candidates[int(np.argmax(on_test))], "oracle u65": max(on_test)}
            record |= {f"size {size}": beta for size, beta in enumerate(candidates, start=2)}
        records.append(record | {"model": row.model, "method": row.method})
    if not records:
        raise bench.NotApplicable("the run has no ndc+threshold or ndc+grid.")
    table = pd.DataFrame(records)
    shown = [
        name
        for name in table
        if name not in ("model", "method") and not (name.startswith("size") and int(name[5:]) > 4)
    ]
    note = (
        "β and u65 are ours, with β chosen on the calibration rows. size k is the candidate that Eq. 11 gives for "
        "k classes. The oracle picks among the candidates on the test rows, as the paper appears to do: it is there "
        "for comparison, and is no fair result. The leaderboard says which differences are within sampling noise."
    )
    title = f"Table 3: ndc on {collected['model']}, beside Imoussaten (2023)"
    return Exhibit(
        "table3",
        table[shown].rename(columns=lambda name: name.replace("beta", "β")),
        title,
        note + _seeds(results, "This is the first of {} seeds."),
        True,
        table,
    )


@bench.report(always=False)
def table4(results: Results) -> Exhibit:
    """Table 4: conformal prediction."""
    rows = finished(results)
    rows = rows[rows["method"].str.fullmatch(r"(lac|conformal)(:[^+]*)?")]
    if rows.empty:
        raise bench.NotApplicable("the run has no conformal or lac.")
    rows = rows.assign(
        epsilon=[params["epsilon"] for params in rows["params"]], lac=rows["method"].str.startswith("lac")
    )
    records = []
    means = rows.groupby(["lac", "model", "epsilon"])[METRICS].mean().sort_index(ascending=[True, True, False])
    for (is_lac, model, epsilon), scores in means.iterrows():
        records.append([f"ours, {model}/{'lac' if is_lac else 'conformal'}", f"{epsilon:g}", *scores])
        if not is_lac and epsilon in PAPER_TABLE_4:
            records.append(["the paper's", f"{epsilon:g}", *PAPER_TABLE_4[epsilon]])
    note = (
        "The paper's figures are those of a nearest-neighbour score on raw pixels, so lac on the same model as ndc is "
        "there too, as the like-for-like comparison with Table 3. Each row of ours guarantees coverage 1 − ε on "
        "average; one test set can fall a little short."
    )
    table = pd.DataFrame(records, columns=["source", "epsilon", *METRICS])
    title = "Table 4: conformal prediction, beside Imoussaten (2023)"
    return Exhibit("table4", table, title, note + _seeds(results, "Ours are means over {} seeds."), show=True)
