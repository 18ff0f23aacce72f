"""What the reports on Imoussaten (2023) share: the rows and probabilities that they read."""

import json
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

import bench
from bench import Array, Results


def first_probabilities(proba: Mapping[str, tuple[Array, Array]], y: Mapping[str, Array]) -> dict[str, Any]:
    """The `collect` step of a report that needs the first base model's probabilities."""
    if not proba:
        return {}
    model, (calibration, test) = next(iter(proba.items()))
    return {"model": model, "calibration": calibration, "test": test, "y_calibration": y["calibration"]}


def finished(results: Results, collected: Mapping[str, Array] | None = None) -> pd.DataFrame:
    """The first dataset's good rows, with `params` and `details` read; with `collected`, only its model's."""
    table = results.table
    rows = table[(table["status"] == "ok") & (table["dataset"] == results.manifest["datasets"][0]["name"])]
    if collected is not None:
        if "model" not in collected:
            raise bench.NotApplicable("no model gave probabilities.")
        rows = rows[rows["model"] == str(collected["model"])]
    return rows.assign(params=rows["params"].map(json.loads), details=rows["details"].map(json.loads))


def tuned_ndc(results: Results, collected: Mapping[str, Array]) -> pd.DataFrame:
    """The first seed's rows of ndc with a tuner, with their `beta`, `tuner` and, for a threshold, its `p`."""
    rows = finished(results, collected)
    rows = rows[rows["method"].str.startswith("ndc+") & (rows["seed"] == 0)]
    if rows.empty:
        raise bench.NotApplicable("the run has no ndc with a tuner.")
    tuners = [method.removeprefix("ndc+").partition(":")[0] for method in rows["method"]]
    thresholds = [float(found[1]) if (found := re.search(r"[:,]p=([^,]+)", m)) else 0.99 for m in rows["method"]]
    return rows.assign(beta=[params["beta"] for params in rows["params"]], tuner=tuners, p=thresholds)
