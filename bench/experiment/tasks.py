"""The work that a run hands to workers. No model, rule or tuner is ever given a test label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Array, Arrays, pack_json, pack_sets, unpack_json, unpack_sets
from ..core.errors import MethodError
from ..core.evidence import Evidence, Kind
from ..core.hashing import content_hash
from ..core.rows import LabelledRows, Rows
from ..data.dataset import stacked
from ..data.splits import PARTS
from ..decision import predictor
from ..decision.decision import Decision
from ..decision.sweep import sets_along
from ..execution.protocol import Channel
from ..learning.model import Model
from ..learning.training import Checkpoint, Groundwork, Trained, shared_step
from ..plugins.base import Params
from ..plugins.records import MetricPlugin
from ..scoring.merit import Rating
from ..scoring.metrics import Predictions, mean_score, row_scores

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Output:
    """A model's evidence of one kind on one split."""

    kind: Kind
    calibration: Evidence
    test: Evidence

    @cached_property
    def digest(self) -> str:
        of_calibration = self.kind.to_arrays(self.calibration).values()
        of_test = self.kind.to_arrays(self.test).values()
        return content_hash(*of_calibration, *of_test)

    @cached_property
    def top(self) -> Array | None:
        return self.kind.top_class(self.test)


@dataclass(frozen=True, eq=False)
class Learned:
    """All that one training gave. `embedding` has each part's rows, if the model embeds."""

    outputs: Mapping[Kind, Output]
    embedding: Arrays
    details: Params

    @cached_property
    def embedding_digest(self) -> str:
        return content_hash(*self.embedding.values())

    @classmethod
    def from_arrays(cls, arrays: Arrays, model: Model, n_calibration: int) -> "Learned":
        outputs = {}
        for kind in model.gives:
            evidence = kind.from_arrays(arrays)
            outputs[kind] = Output(kind, evidence[:n_calibration], evidence[n_calibration:])
        parts = PARTS if model.plugin.embeds else ()
        embedding = {part: arrays[f"embedding.{part}"] for part in parts}
        return cls(outputs, embedding, unpack_json(arrays["details"]))


@dataclass(frozen=True, eq=False)
class Answer:
    """A method's packed sets on the test rows, its model's top classes, and what was chosen.

    params, details: those of its rule and tuner.
    training: the model's own details.
    rating: on the calibration rows, if it is one of several candidates.
    model: the setting that was chosen, if there were several.
    """

    sets: Array
    top: Array | None
    params: Params | None = None
    details: Params | None = None
    training: Params | None = None
    rating: Rating | None = None
    model: Model | None = None


@dataclass(frozen=True, eq=False)
class Scored:
    """A metric of one answer. A user's row scores are kept, so that intervals need no plugin."""

    mean: float
    by_row: Array | None


def share(model: Model, X: Any, y: Array, n_classes: int, seed: int, channel: Channel) -> Arrays:
    return {"shared": shared_step(model, X, y, n_classes, seed, channel.progress)}


def train(
    model: Model,
    X: Mapping[str, Any],
    y: Array,
    classes: Sequence[str],
    seed: int,
    groundwork: Groundwork,
    channel: Channel,
) -> Arrays:
    """Each kind of evidence that the model gives, on the calibration and then the test rows."""
    trained = Trained(
        model,
        X["train"],
        y,
        len(classes),
        seed=seed,
        classes=classes,
        progress=channel.progress,
        checkpoint=Checkpoint(channel.resumed, channel.checkpoint),
        groundwork=groundwork,
    )
    unseen = stacked(X["calibration"], X["test"])
    arrays = {"details": pack_json(dict(trained.details))}
    for kind in model.gives:
        arrays |= kind.to_arrays(trained.evidence(kind, unseen))
    if model.plugin.embeds:
        arrays |= {f"embedding.{part}": trained.embed(X[part]) for part in PARTS if len(X[part])}
        arrays.setdefault("embedding.calibration", arrays["embedding.test"][:0])
    return arrays


def _arrived(rows: LabelledRows, kind: Kind) -> LabelledRows:
    """Arrays that were pickled can be written to, until they are checked again."""
    return LabelledRows(kind.check(rows.evidence), rows.seed, rows.y)


def decide(
    decision: Decision,
    calibration: LabelledRows,
    test: Rows,
    judge: MetricPlugin | None,
    channel: Channel,
) -> Arrays:
    kind = decision.rule.plugin.takes
    calibration = _arrived(calibration, kind)
    rule = predictor.fit(decision, calibration)
    sets = rule.predict_set(test.evidence)
    chosen = {"params": rule.params, "details": rule.details}
    arrays = {"sets": pack_sets(sets), "chosen": pack_json(chosen)}
    if judge:
        own_sets = rule.predict_set(calibration.evidence)
        seen = Predictions.of(calibration.y, own_sets, kind.top_class(calibration.evidence))
        arrays["rating"] = np.array(Rating.of(judge, seen))
    return arrays


def sweep(decision: Decision, calibration: LabelledRows, test: Rows, channel: Channel) -> Arrays:
    kind = decision.rule.plugin.takes
    test = Rows(kind.check(test.evidence), test.seed)
    sets = sets_along(decision, _arrived(calibration, kind), test)
    return {"values": np.array(list(sets)), "sets": np.array(list(sets.values()))}


def _scored(metric: MetricPlugin, predictions: Predictions) -> Scored:
    by_row = row_scores(metric, predictions)
    mean = mean_score(metric, by_row)
    low, high = metric.bounds
    if mean < low - _ROUNDING or mean > high + _ROUNDING:
        raise MethodError(f"It scores {mean:g}, outside its bounds {metric.bounds}.")
    is_kept = not (metric.builtin or metric.combine)
    return Scored(mean, by_row if is_kept else None)


def score(
    metrics: Sequence[MetricPlugin],
    answers: Sequence[Answer | None],
    y: Array,
    n_classes: int,
    channel: Channel,
) -> list[dict[str, Scored]]:
    """Each answer's scores, by metric."""
    scores: list[dict[str, Scored]] = []
    for answer in answers:
        scores.append({})
        if answer:
            predictions = Predictions.of(y, unpack_sets(answer.sets, n_classes), answer.top)
            scores[-1] = {metric.name: _scored(metric, predictions) for metric in metrics}
    return scores
