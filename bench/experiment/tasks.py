"""The work that a run hands to workers. No model, rule or tuner here is ever given a test label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, Arrays, pack_json
from ..core.errors import MethodError
from ..core.evidence import Evidence
from ..core.rows import LabelledRows, Rows
from ..decision import predictor
from ..decision.decision import Decision
from ..decision.sweep import sets_along
from ..execution.protocol import Channel
from ..learning.model import Model
from ..learning.training import Checkpoint, Trained
from ..plugins import registry
from ..plugins.base import Plugin
from ..plugins.fingerprint import source_fingerprint


@dataclass(frozen=True)
class Stamps:
    """The plugins that a task's key covers, with the hashes that the run found for them."""

    plugins: tuple[tuple[Plugin, str], ...]

    def verify(self) -> None:
        for plugin, stamp in self.plugins:
            registry.adopt(plugin)
            if plugin.builtin and source_fingerprint(plugin) != stamp:
                raise MethodError(
                    f"The worker's {plugin.name} is not the one that this run started with: its source or a library's "
                    "version differs. Install the same versions everywhere, and run again."
                )


def train(
    stamps: Stamps,
    model: Model,
    X: Mapping[str, Any],
    y: Array,
    classes: Sequence[str],
    seed: int,
    checkpoint: Arrays | None,
    channel: Channel,
) -> Arrays:
    """Every kind of evidence that the model gives, on the calibration rows and then the test rows."""
    stamps.verify()
    resumable = Checkpoint(checkpoint, channel.checkpoint)
    trained = Trained(
        model,
        X["train"],
        y,
        len(classes),
        seed=seed,
        classes=classes,
        progress=channel.progress,
        checkpoint=resumable,
    )
    unseen = [X["calibration"], X["test"]]
    rows = pd.concat(unseen) if isinstance(X["test"], pd.DataFrame) else np.concatenate(unseen)
    arrays: Arrays = {}
    for kind in model.gives:
        arrays |= kind.to_arrays(trained.evidence(kind, rows))
    if model.part.plugin.embeds:
        arrays |= {f"embedding.{part}": trained.embed(X[part]) for part in X if len(X[part])}
        arrays.setdefault("embedding.calibration", arrays["embedding.test"][:0])
    return arrays


def decide(
    stamps: Stamps,
    decision: Decision,
    calibration: Evidence,
    y: Array,
    test: Evidence,
    seed: int,
    channel: Channel,
) -> Arrays:
    stamps.verify()
    kind = decision.rule.plugin.takes
    rule = predictor.fit(decision, LabelledRows(kind.check(calibration), seed, y))
    chosen = {"params": rule.params, "details": rule.details}
    return {"sets": np.packbits(rule.predict_set(test), axis=1), "chosen": pack_json(chosen)}


def sweep(
    stamps: Stamps,
    decision: Decision,
    calibration: Evidence,
    y: Array,
    test: Evidence,
    seed: int,
    channel: Channel,
) -> Arrays:
    """The test sets at several values of a rule's one tunable parameter, from which its curve is drawn."""
    stamps.verify()
    check = decision.rule.plugin.takes.check
    sets = sets_along(decision, LabelledRows(check(calibration), seed, y), Rows(check(test), seed))
    return {"values": np.array(list(sets)), "sets": np.array(list(sets.values()))}
