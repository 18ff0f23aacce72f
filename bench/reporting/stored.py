"""The stored form of a record: manifest.json, predictions.npz and timings.csv.

No other module knows it. Times stay out of the first two, so that equal runs store equal sets.
"""

import json
import math
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.arrays import (
    Array,
    from_under,
    open_arrays,
    pack_json,
    under,
    unpack_json,
    write_arrays,
)
from ..core.compact import Compressed
from ..core.design import PARTS, Design, Seconds, SplitName
from ..core.errors import InputError
from ..core.hashing import hash_file
from ..core.inputs import INPUTS, Context
from ..core.json_values import pack_arrays, unpack_arrays
from ..core.messages import warn
from ..scoring.promise import COVERAGE, Check, Promise
from ..scoring.result_rows import DatasetFacts, MetricFacts, Row, Setting, Truth
from . import version_1
from .record import CurvePoint, Manifest, Record

FORMAT = "cautious-bench results"
VERSION = 4
MANIFEST = "manifest.json"
PREDICTIONS = "predictions.npz"
TABLE = "results.csv"
TIMINGS = "timings.csv"
SPLITS = "splits.csv"

Json = dict[str, Any]

_KEPT_APART = ("sets", "top", "row_scores", "seconds")
# What a run was before version 3.
_PLAIN_SUITE = {
    "folds": 1,
    "refit": False,
    "sweep": {},
    "test_files": [],
    "metrics": [],
    "digits": 4,
}


def _metric_to_json(metric: MetricFacts) -> Json:
    bounds = [end if math.isfinite(end) else None for end in metric.bounds]
    return asdict(metric) | {"bounds": bounds}


def _metric_from_json(stored: Json) -> MetricFacts:
    low, high = stored["bounds"]
    bounds = (-math.inf if low is None else low), (math.inf if high is None else high)
    return MetricFacts(stored["higher"], stored["plugin"], bounds, stored.get("counterweight"))


def _dataset_to_json(dataset: DatasetFacts) -> Json:
    return vars(dataset) | {"inputs": pack_arrays(dict(dataset.inputs))}


def _dataset_from_json(stored: Json) -> DatasetFacts:
    values = dict(stored)
    costs = values.pop("costs", None)  # before version 4
    inputs = unpack_arrays(values.get("inputs"))
    if costs:
        inputs = {"costs": np.array(costs["table"]), "review_cost": costs["review"]}
    design = Design(stored["test_rows"]) if stored["test_rows"] else None
    return replace(DatasetFacts(**values), test_rows=design, inputs=Context(inputs))


def manifest_to_json(manifest: Manifest) -> Json:
    metrics = {name: _metric_to_json(metric) for name, metric in manifest.metrics.items()}
    document = {"format": FORMAT, "format_version": VERSION, **vars(manifest), "metrics": metrics}
    document["datasets"] = list(map(_dataset_to_json, manifest.datasets))
    in_plain_types: Json = json.loads(json.dumps(document))
    return in_plain_types


def manifest_file(manifest: Manifest) -> bytes:
    text = json.dumps(manifest_to_json(manifest), indent=2, ensure_ascii=False)
    return text.encode() + b"\n"


def _manifest_from_json(stored: Json) -> Manifest:
    stored = {"stored": {}} | stored
    values = {item.name: stored[item.name] for item in fields(Manifest)}
    values["datasets"] = [_dataset_from_json(dataset) for dataset in stored["datasets"]]
    values["metrics"] = {name: _metric_from_json(item) for name, item in stored["metrics"].items()}
    for name in stored["files"]:
        if Path(name).name != name:
            raise ValueError(f"{name} is outside the folder")
    return Manifest(**values)


def _read_json(folder: Path) -> Json:
    path = folder / MANIFEST
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"{folder} is not a result folder: cannot read its {MANIFEST} ({error.strerror})."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is another program's: {error}.") from error
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f"{path} was not written by cautious-bench.")
    version = stored.get("format_version")
    if version not in range(1, VERSION + 1):
        raise InputError(
            f"{folder} has format version {version}, and this release reads up to {VERSION}. "
            "Upgrade cautious-bench."
        )
    return stored


def _manifest(folder: Path, stored: Json) -> Manifest:
    try:
        if stored["format_version"] == 1:
            stored = version_1.upgrade_manifest(stored)
        if stored["format_version"] < 3:
            stored = stored | {
                "suite": _PLAIN_SUITE | stored["suite"],
                "levels": [{}],
                "labels": {},
            }
        if stored["format_version"] < 4:
            # No later run is taken for the same experiment, so none replaces it without a copy.
            added = {"experiment": "before version 4", "test_names": stored["suite"]["test_files"]}
            stored = {"glossary": {}} | stored | added
        return _manifest_from_json(stored)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder / MANIFEST} is damaged: a field is missing or wrong.") from error


def read_manifest(folder: Path) -> Manifest:
    return _manifest(folder, _read_json(folder))


def _row_to_json(row: Row) -> Json:
    stored = {name: value for name, value in vars(row).items() if name not in _KEPT_APART}
    stored["split"] = asdict(row.split)
    stored |= {name: stored[name] and asdict(stored[name]) for name in ("promise", "check")}
    stored["settings"] = {part: vars(setting) for part, setting in row.settings.items()}
    return stored


def _row_arrays(row: Row, index: int) -> dict[str, ArrayLike]:
    named: dict[str, ArrayLike | None] = {
        "sets": row.sets,
        "top": row.top,
        **under("scores", row.row_scores),
    }
    return {f"{name}.{index}": array for name, array in named.items() if array is not None}


def _split(stored: Json) -> SplitName:
    level = tuple((axis, value) for axis, value in stored.get("level", ()))
    return SplitName(stored["dataset"], stored["repeat"], stored["fold"], level)


def _row(stored: Json, index: int, arrays: Mapping[str, Array]) -> Row:
    values = dict(stored)
    values["split"] = _split(stored["split"])
    values["settings"] = {part: Setting(**item) for part, item in stored["settings"].items()}
    values["promise"] = Promise.from_json(stored.get("promise"))
    values["check"] = Check(**stored["check"]) if stored.get("check") else None
    coverage = values.pop("guarantee", None)  # before version 4
    if coverage is not None:
        values["promise"] = Promise(COVERAGE, coverage)
    keys = {metric: f"scores.{metric}.{index}" for metric in stored["scores"]}
    sets = arrays.get(f"sets.{index}")
    return Row(
        **values,
        sets=None if sets is None else Compressed(sets),
        top=arrays.get(f"top.{index}"),
        row_scores={metric: arrays[key] for metric, key in keys.items() if key in arrays},
    )


def _as_bits(rows: Array) -> Array:
    return np.packbits(np.bincount(rows) > 0)


def _from_bits(bits: Array) -> Array:
    return np.flatnonzero(np.unpackbits(bits))


def write_predictions(record: Record, path: Path, compression: int = zipfile.ZIP_DEFLATED) -> None:
    arrays: dict[str, ArrayLike] = {
        "rows": pack_json([_row_to_json(row) for row in record.rows]),
        "splits": pack_json([asdict(split) for split in record.truths]),
        "curves": pack_json([asdict(point) for point in record.curves]),
    }
    for index, row in enumerate(record.rows):
        arrays |= _row_arrays(row, index)
    for index, truth in enumerate(record.truths.values()):
        arrays[f"labels.{index}"] = truth.labels
        arrays |= under(
            f"parts.{index}", {part: _as_bits(rows) for part, rows in truth.rows.items()}
        )
        arrays |= {f"{name}.{index}": values for name, values in truth.inputs.items()}
        optional = {"units": truth.units, "times": truth.times}
        arrays |= {f"{name}.{index}": own for name, own in optional.items() if own is not None}
    for report, collected in record.collected.items():
        arrays |= under(f"collected.{report}", collected)
    with path.open("wb") as stream:
        write_arrays(stream, dict(sorted(arrays.items())), compression)


def _with_check(row: Row, record: Record) -> Row:
    """Before version 4, a row held only the coverage that was guaranteed."""
    if row.promise is None or row.promise.rows:
        return row
    held = record.truths[row.split].rows.get("calibration")
    usual = record.dataset_of(row).rows["calibration"]
    promise = row.promise.resting_on(usual if held is None else len(held))
    return replace(row, promise=promise, check=promise.check(record.predictions(row))[0])


def _record(manifest: Manifest, arrays: Mapping[str, Array]) -> Record:
    rows = [_row(stored, index, arrays) for index, stored in enumerate(unpack_json(arrays["rows"]))]
    truths = {}
    for index, split in enumerate(unpack_json(arrays["splits"])):
        bits = {part: arrays.get(f"parts.{index}.{part}") for part in PARTS}
        parts = {part: _from_bits(own) for part, own in bits.items() if own is not None}
        inputs = Context({one.name: arrays.get(f"{one.name}.{index}") for one in INPUTS})
        units = arrays.get(f"units.{index}", inputs.get("groups"))  # the same before version 4
        truth = Truth(arrays[f"labels.{index}"], units, parts, inputs, arrays.get(f"times.{index}"))
        truths[_split(split)] = truth
    curves = [CurvePoint(**point) for point in unpack_json(arrays["curves"])]
    collected = {name: from_under(f"collected.{name}", arrays) for name in manifest.reports}
    record = Record(manifest, rows, truths, curves, collected)
    return replace(record, rows=[_with_check(row, record) for row in rows])


def _with_times(record: Record, path: Path) -> Record:
    if path.name not in record.manifest.files:
        return record
    if not path.is_file() or hash_file(path) != record.manifest.files[path.name]:
        warn(f"{path} is missing or was edited, so the results have no timings.")
        return record
    table = pd.read_csv(path, engine="pyarrow")
    if tuple(table.columns[-3:]) != Seconds._fields:  # a user's report has that name
        return record
    times = map(Seconds._make, table.iloc[:, -3:].to_numpy(float).tolist())
    rows = [row if row.baseline else replace(row, seconds=next(times)) for row in record.rows]
    return replace(record, rows=rows)


def read_record(folder: Path) -> Record:
    stored = _read_json(folder)
    manifest = _manifest(folder, stored)
    path = folder / PREDICTIONS
    if not path.is_file() or hash_file(path) != manifest.files.get(PREDICTIONS):
        raise InputError(
            f"{path} is missing or damaged. Run the experiment again; its cached work is reused."
        )
    with open_arrays(path) as arrays:
        if stored["format_version"] == 1:
            arrays = version_1.upgrade_arrays(stored, dict(arrays))
        return _with_times(_record(manifest, arrays), folder / TIMINGS)
