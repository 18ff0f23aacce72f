"""A report's `collect` step, which saves what it needs of the data, so that it can be rendered without them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ..core.arrays import Arrays, storable
from ..core.hashing import content_hash, key_of
from ..data.splits import PARTS
from ..execution.protocol import FAILED, OK, Channel, Outcome
from ..execution.scheduler import Job
from ..plugins import registry
from ..plugins.base import Plugin, argument_names, call_with
from ..plugins.fingerprint import engine_fingerprint, fingerprint
from ..plugins.records import (
    RECORDS,
)
from .pipeline import SplitRun
from .recording import Recorder


def _collect(report: Plugin, offered: Mapping[str, Any], channel: Channel) -> Arrays:
    assert report.collect
    return storable(call_with(report.collect, offered), "What collect returns")


def collection_job(report: Plugin, first: SplitRun, recorder: Recorder) -> Job:
    assert report.collect
    split, wanted = first.split, argument_names(report.collect)
    X = {part: split.features(part) for part in PARTS} if "X" in wanted else None
    # In the order of the methods, and not that in which their models happened to finish.
    models = (method.model.text for method in first.methods)
    probabilities = {
        model: first.probabilities[model] for model in models if model in first.probabilities
    }
    offered = {
        "X": X,
        "y": split.y,
        "classes": split.dataset.classes,
        "proba": probabilities,
        "seed": split.seed,
    }
    # A collection may use any built-in method, so an edit to one must redo it.
    methods = [
        fingerprint(p)
        for kind in ("model", "rule", "tuner")
        for p in registry.available(RECORDS[kind]).values()
        if p.builtin
    ]
    proba = [
        (model, content_hash(*parts)) for model, parts in probabilities.items() if "proba" in wanted
    ]
    engine = engine_fingerprint("estimator", "training", "predictor", "tuning", "steps")
    key = key_of(
        "collect",
        fingerprint(report),
        methods,
        engine,
        split.model_inputs,
        split.dataset.checksum,
        proba,
    )

    def then(outcome: Outcome) -> None:
        if outcome.status == OK:
            recorder.arrays |= {
                f"collected.{report.name}.{name}": array for name, array in outcome.value.items()
            }
        elif outcome.status == FAILED:
            recorder.failures[f"collection for {report.name}"] = outcome.reason

    return Job(
        f"collection for {report.name}",
        key,
        lambda _: partial(_collect, report, offered),
        then,
        timed=not report.builtin,
    )
