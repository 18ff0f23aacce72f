"""The work that a run hands to workers. No model, rule or tuner here is ever given a test label."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Arrays, pack_json
from ..core.errors import MethodError, NotApplicable
from ..core.evidence import Array, Evidence, checked, to_arrays
from ..decision import predictor, rules
from ..decision.decision import Decision
from ..decision.tuning import Tuning
from ..execution.protocol import Channel
from ..learning.training import Checkpoint, Model, Trained
from ..plugins import registry
from ..plugins.fingerprint import source_fingerprint
from ..plugins.plugin import Plugin

_CURVE_POINTS = 12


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
        model, X["train"], y, len(classes), seed=seed, classes=classes, progress=channel.progress, checkpoint=resumable
    )
    unseen = [X["calibration"], X["test"]]
    rows = pd.concat(unseen) if isinstance(X["test"], pd.DataFrame) else np.concatenate(unseen)
    arrays: Arrays = {}
    for kind in model.gives:
        arrays |= to_arrays(kind, trained.evidence(kind, rows))
    if model.part.plugin.embeds:
        arrays |= {f"embedding.{part}": trained.embed(X[part]) for part in X if len(X[part])}
        arrays.setdefault("embedding.calibration", arrays["embedding.test"][:0])
    return arrays


def decide(
    stamps: Stamps, decision: Decision, calibration: Evidence, y: Array, test: Evidence, seed: int, channel: Channel
) -> Arrays:
    stamps.verify()
    kind = decision.rule.plugin.takes
    rule = predictor.fit(decision, checked(kind, calibration), y, list(range(test.shape[1])), seed)
    chosen = {"params": rule.params, "details": rule.details}
    return {"sets": np.packbits(rule.predict_set(test), axis=1), "chosen": pack_json(chosen)}


def sweep(
    stamps: Stamps, decision: Decision, calibration: Evidence, y: Array, test: Evidence, seed: int, channel: Channel
) -> Arrays:
    """The test sets at several values of a rule's one tunable parameter, from which its curve is drawn."""
    stamps.verify()
    rule = decision.rule.plugin
    calibration, test = checked(rule.takes, calibration), checked(rule.takes, test)
    ((name, (low, high)),) = rule.tune.items()
    values = np.linspace(low, high, _CURVE_POINTS)
    if rule.entry and len(y):  # spread the points over the set sizes, more densely where they are small
        tuning = Tuning(decision, calibration, y, seed)
        sizes = tuning.curve("size")
        wanted = [0.8, 0.9, *(1 + (min(sizes[-1], 5) - 1) * np.linspace(0, 1, _CURVE_POINTS) ** 3)]
        values = np.array([tuning.pick(step)[name] for step in np.searchsorted(sizes, wanted).clip(max=len(sizes) - 1)])
    values = np.unique(values.round() if rule.is_whole(name) else values)
    sets = {}
    for value in values.tolist():
        params = rule.resolve(decision.rule.params | {name: value})
        with suppress(NotApplicable):  # the curve spans the values at which the rule applies
            learned = rules.learn(rule, params, calibration, y, seed)
            sets[value] = np.packbits(rules.apply(rule, params, test, learned, seed), axis=1)
    return {"values": np.array(list(sets)), "sets": np.array(list(sets.values()))}
