"""What the reports on Imoussaten (2023) share: the rows and probabilities that they read."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

import bench
from bench import Array, Results

from ._runs import computed_rows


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
    """The first dataset's good rows, with `details` read.

    With `collected`, only the rows of its model.
    """
    first_dataset = results.manifest["datasets"][0]["name"]
    rows = computed_rows(results)
    rows = rows[rows["dataset"] == first_dataset]
    if collected is not None:
        if "model" not in collected:
            raise bench.NotApplicable("no model gave probabilities.")
        model = str(collected["model"])
        rows = rows[rows["model"] == model]
    return rows.assign(details=rows["details"].map(json.loads))


def tuned_ndc(results: Results, collected: Mapping[str, Array]) -> pd.DataFrame:
    """The first seed's rows of ndc with a tuner, with `beta` and a threshold's `p`."""
    rows = finished(results, collected)
    rows = rows.query("rule == 'ndc' and tuner != '' and seed == 0 and fold == 0")
    if rows.empty:
        raise bench.NotApplicable("the run has no ndc with a tuner.")
    return rows.assign(beta=rows["rule.beta"], p=rows.get("tuner.p"))
