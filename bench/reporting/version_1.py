"""A result folder of version 1, as version 2.

Version 1 kept several facts only inside names, so here alone they are read out of names.
"""

import json
import re
from typing import Any

from ..core.arrays import Arrays, pack_json, unpack_json
from ..core.errors import InputError
from ..plugins.parts import parse_part, split_tuner

Json = dict[str, Any]

# Files that are now named after their datasets.
NUMBERED = re.compile(r"(dataset|class-coverage|together)-\d+\.\w+")
_NOISE = re.compile(r"[:,]\s*noise\s*=\s*([\d.eE+-]+)\s*$")
_TUNER_DEFAULTS: dict[str, Json] = {
    "coverage": {"level": 0.95},
    "exact": {"metric": "u65"},
    "grid": {"points": 15, "metric": "u65"},
    "optuna": {"trials": 50, "metric": "u65"},
    "size": {"mean": 1.2},
    "threshold": {"p": 0.99, "size": 2, "metric": "u65"},
}


def _dataset(stored: Json) -> Json:
    name = stored["name"]
    added: Json = {"source": name, "condition": {}, "rows": {}, "test_rows": None}
    noise = _NOISE.search(name)
    if noise:
        added["source"] = name[: noise.start()]
        added["condition"] = {"noise": float(noise[1])}
    return added | stored


def _bounds(name: str, metric: Json) -> list[float | None]:
    if metric["plugin"]:
        return [None, None]
    return [0.0, None] if "size" in name else [0.0, 1.0]


def upgrade_manifest(stored: Json) -> Json:
    datasets = [_dataset(dataset) for dataset in stored["datasets"]]
    metrics = {
        name: metric | {"bounds": _bounds(name, metric)}
        for name, metric in stored["metrics"].items()
    }
    return stored | {"datasets": datasets, "metrics": metrics}


def _setting(text: str) -> Json:
    try:
        name, params = parse_part(text)
    except InputError:  # the text of a user's estimator
        name, params = text, {}
    return {"name": name, "params": params}


def _settings(row: Json) -> Json:
    """Of a model, only the parameters that its text names can be known."""
    settings = {"model": _setting(row["model"])}
    if row["baseline"]:
        return settings
    if row["method"] == row["model"]:
        settings["model"]["params"] |= json.loads(row["params"])
        return settings
    rule, tuner = split_tuner(row["method"])
    settings["rule"] = _setting(rule)
    settings["rule"]["params"] = json.loads(row["params"]) or settings["rule"]["params"]
    if tuner:
        written = _setting(tuner)
        defaults = _TUNER_DEFAULTS.get(written["name"], {})
        settings["tuner"] = written | {"params": defaults | written["params"]}
    return settings


def _split(dataset: str, seed: int) -> Json:
    return {"dataset": dataset, "repeat": seed, "fold": 0}


def _row(row: Json, metrics: list[str]) -> Json:
    unchanged = ("model", "method", "status", "reason", "guarantee", "baseline")
    return {
        **{key: row[key] for key in unchanged},
        "split": _split(row["dataset"], row["seed"]),
        "settings": _settings(row),
        "details": json.loads(row["details"]),
        "scores": {metric: row[metric] for metric in metrics if row[metric] is not None},
    }


def _curve_point(point: Json) -> Json:
    return {("coverage" if key == "impr.acc" else key): value for key, value in point.items()}


def upgrade_arrays(manifest: Json, arrays: Arrays) -> Arrays:
    upgraded = dict(arrays)
    splits: list[Json] = []
    for number, dataset in enumerate(manifest["datasets"]):
        for seed in range(manifest["suite"]["seeds"] if dataset["checksums"] else 0):
            for name in ("labels", "groups"):
                if f"{name}.{number}.{seed}" in arrays:
                    upgraded[f"{name}.{len(splits)}"] = upgraded.pop(f"{name}.{number}.{seed}")
            splits.append(_split(dataset["name"], seed))
    rows = [_row(row, list(manifest["metrics"])) for row in unpack_json(arrays["rows"])]
    curves = [_curve_point(point) for point in unpack_json(arrays["curves"])]
    upgraded["splits"] = pack_json(splits)
    upgraded["rows"] = pack_json(rows)
    upgraded["curves"] = pack_json(curves)
    return upgraded
