"""A record's rows as DataFrames."""

import json
from collections.abc import Collection, Sequence
from dataclasses import astuple
from typing import Any

import pandas as pd

from ..core.design import TEST, SplitName
from ..scoring.comparison import entry_name
from ..scoring.result_rows import BROKEN, Row, free_name
from .record import CurvePoint, Manifest, Record

_PARTS = ("model", "rule", "tuner")
_LEAVE_ROWS = ("sweep.noise", "sweep.noise-all", "sweep.missing", "sweep.shift", "sweep.drift")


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


def _place(split: SplitName, manifest: Manifest) -> dict[str, Any]:
    """The columns that tell a split from the others of its dataset and seed."""
    level = dict(split.level)
    only_test = next(iter(manifest.test_names), "")
    place = {"fold": split.fold, TEST: level.pop(TEST, only_test)}
    return place | {f"sweep.{axis}": value for axis, value in level.items()}


def settings_frame(rows: Sequence[Row], manifest: Manifest) -> pd.DataFrame:
    """The columns `fold`, `test`, `sweep.NAME`, `rule`, `tuner`, and such as `rule.beta`."""
    places = pd.DataFrame(_place(row.split, manifest) for row in rows)
    names: dict[str, list[Any]] = {
        part: [_plugin_name(row, part) for row in rows] for part in ("rule", "tuner")
    }
    if manifest.labels:
        names["label"] = [manifest.labels.get(entry_name(r.model, r.method), "") for r in rows]
    if manifest.stored:
        names["stored"] = [bool(row.stored) for row in rows]
    params = [_of_part(rows, part) for part in _PARTS]
    return pd.concat([places, pd.DataFrame(names), *params], axis=1)


def _key(row: Row) -> dict[str, Any]:
    split = row.split
    return {
        "dataset": split.dataset,
        "model": row.model,
        "method": row.method,
        "seed": split.repeat,
    }


def timings_frame(rows: Sequence[Row], manifest: Manifest) -> pd.DataFrame:
    lines = (_key(row) | _place(row.split, manifest) | row.seconds._asdict() for row in rows)
    return pd.DataFrame(lines)


def splits_frame(record: Record) -> pd.DataFrame:
    """A line for each part of each split, with its row numbers. Most axes leave those alone."""
    lines = {}
    for split, truth in record.truths.items():
        place = {"dataset": split.dataset, "seed": split.repeat, **_place(split, record.manifest)}
        place = {key: place[key] for key in place if key not in _LEAVE_ROWS}
        for part, rows in truth.rows.items():
            key = (*place.values(), part)
            if key not in lines:
                lines[key] = place | {"part": part, "rows": " ".join(map(str, rows.tolist()))}
    return pd.DataFrame(list(lines.values()))


def results_frame(rows: Sequence[Row], manifest: Manifest, broken: Collection[Row]) -> pd.DataFrame:
    metrics = manifest.metrics
    lines = [
        {
            **_key(row),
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
    added = settings_frame(rows, manifest)
    added.insert(0, BROKEN, [row in broken for row in rows])
    added.insert(1, "promise", [row.promise.brief if row.promise else "" for row in rows])
    return table.join(added.rename(columns=lambda name: free_name(name, metrics)))


def curves_frame(points: Sequence[CurvePoint]) -> pd.DataFrame:
    columns = ["dataset", "model", "rule", "value", "size", "impr.acc", "determinacy", "single.acc"]
    table = pd.DataFrame([astuple(point) for point in points], columns=columns)
    return table.astype(dict.fromkeys(columns[3:], float))
