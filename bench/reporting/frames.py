"""A record's rows as DataFrames."""

import json
from collections.abc import Collection, Sequence
from dataclasses import astuple
from typing import Any

import pandas as pd

from ..scoring.guarantees import BROKEN
from ..scoring.records import Row, free_name
from .record import CurvePoint

_PARTS = ("model", "rule", "tuner")


def _cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict) else value


def _of_part(rows: Sequence[Row], part: str) -> pd.DataFrame:
    lines = []
    for row in rows:
        params = row.settings[part].params if part in row.settings else {}
        lines.append({f"{part}.{name}": _cell(value) for name, value in params.items()})
    return pd.DataFrame(lines)


def _plugin_name(row: Row, part: str) -> str:
    return row.settings[part].name if part in row.settings else ""


def settings_frame(rows: Sequence[Row]) -> pd.DataFrame:
    """The columns `rule` and `tuner`, and one such as `rule.beta` for each parameter."""
    names = {part: [_plugin_name(row, part) for row in rows] for part in ("rule", "tuner")}
    params = [_of_part(rows, part) for part in _PARTS]
    return pd.concat([pd.DataFrame(names), *params], axis=1)


def results_frame(
    rows: Sequence[Row], metrics: Collection[str], broken: Collection[Row]
) -> pd.DataFrame:
    lines = [
        {
            "dataset": row.split.dataset,
            "model": row.model,
            "method": row.method,
            "seed": row.split.repeat,
            "status": row.status,
            **{metric: row.score(metric) for metric in metrics},
            "guarantee": row.guarantee,
            "params": json.dumps(row.params),
            "details": json.dumps(row.details),
            "reason": row.reason,
        }
        for row in rows
    ]
    table = pd.DataFrame(lines).astype({"guarantee": float})
    added = settings_frame(rows)
    added.insert(0, BROKEN, [row in broken for row in rows])
    return table.join(added.rename(columns=lambda name: free_name(name, metrics)))


def curves_frame(points: Sequence[CurvePoint]) -> pd.DataFrame:
    columns = ["dataset", "model", "rule", "value", "size", "impr.acc"]
    return pd.DataFrame([astuple(point) for point in points], columns=columns)
