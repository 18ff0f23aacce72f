"""What the reports on Imoussaten (2023) share: the rows and probabilities that they read."""

import json
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

import bench
from bench import Array, Results

from ._runs import good_rows

_DEFAULT_P = 0.99


def first_probabilities(
    proba: Mapping[str, tuple[Array, Array]],
    y: Mapping[str, Array],
) -> dict[str, Any]:
    """The `collect` step of a report that needs the first base model's probabilities."""
    if not proba:
        return {}
    model = next(iter(proba))
    calibration, test = proba[model]
    return {
        "model": model,
        "calibration": calibration,
        "test": test,
        "y_calibration": y["calibration"],
    }


def finished(results: Results, collected: Mapping[str, Array] | None = None) -> pd.DataFrame:
    """The first dataset's good rows, with `params` and `details` read.

    With `collected`, only the rows of its model.
    """
    first_dataset = results.manifest["datasets"][0]["name"]
    rows = good_rows(results)
    rows = rows[rows["dataset"] == first_dataset]
    if collected is not None:
        if "model" not in collected:
            raise bench.NotApplicable("no model gave probabilities.")
        model = str(collected["model"])
        rows = rows[rows["model"] == model]
    return rows.assign(
        params=rows["params"].map(json.loads),
        details=rows["details"].map(json.loads),
    )


def _tuner_of(method: str) -> str:
    return method.removeprefix("ndc+").partition(":")[0]


def _p_of(method: str) -> float:
    found = re.search(r"[:,]p=([^,]+)", method)
    return float(found[1]) if found else _DEFAULT_P


def tuned_ndc(results: Results, collected: Mapping[str, Array]) -> pd.DataFrame:
    """The first seed's rows of ndc with a tuner, with `beta`, `tuner` and a threshold's `p`."""
    rows = finished(results, collected)
    is_tuned_ndc = rows["method"].str.startswith("ndc+")
    is_first_seed = rows["seed"] == 0
    rows = rows[is_tuned_ndc & is_first_seed]
    if rows.empty:
        raise bench.NotApplicable("the run has no ndc with a tuner.")
    return rows.assign(
        beta=[params["beta"] for params in rows["params"]],
        tuner=rows["method"].map(_tuner_of),
        p=rows["method"].map(_p_of),
    )
