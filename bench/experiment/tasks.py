"""The work that a run hands to workers. No test label is given out before its row's set."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..core.arrays import (
    Array,
    Arrays,
    pack_json,
    pack_sets,
    under,
    unpack_sets,
)
from ..core.compact import Compressed
from ..core.design import Seconds
from ..core.errors import MethodError, explain, is_out_of_memory
from ..core.inputs import Context
from ..core.rows import LabelledRows, Rows
from ..data.dataset import stacked
from ..decision.analysis import sets_along
from ..decision.decision import Decision
from ..decision.predictor import sets_as_it_adapts
from ..decision.updating import Stream
from ..execution.protocol import Channel
from ..learning.model import Model
from ..learning.training import Checkpoint, SharedWork, Trained, shared_step
from ..pipeline import calibrate_and_rate, feature_preparation, with_features
from ..plugins.base import Params, Plugin
from ..plugins.by_value import import_libraries
from ..plugins.records import MetricPlugin
from ..scoring.merit import Rating
from ..scoring.metrics import Predictions, mean_score, row_scores
from ..scoring.promise import Promise
from ..scoring.result_rows import Row
from .model_evidence import EvidenceTable, ModelEvidence

R = TypeVar("R", bound=Rows)

_ROUNDING = 1e-9
_SPENT = "bench.seconds"


@dataclass(frozen=True, eq=False)
class Answer:
    """A method's packed sets on the test rows, its model's top classes, and what was chosen.

    params: those of its rule.
    details: what its model and its tuner noted.
    model, settings: the model's setting, and its parameters as they were used.
    known: the model's probabilities on the test rows, if a metric needs them.
    rating: on the calibration rows, if it is one of several candidates.
    """

    sets: Compressed
    top: Array | None
    params: Params
    details: Params
    promise: Promise | None
    model: Model
    settings: Params
    rating: Rating | None
    seconds: Seconds
    borrowed: frozenset[Seconds]
    known: Context

    @property
    def all_seconds(self) -> Seconds:
        """What the method would cost if it ran alone."""
        total = np.sum([self.seconds, *sorted(self.borrowed)], axis=0)
        return Seconds(*total.round(6).tolist())


@dataclass(frozen=True, eq=False)
class Scored:
    """A metric of one answer, with its row scores if the result folder could not give them."""

    mean: float
    by_row: Array | None


class Stopwatch:
    def __init__(self) -> None:
        self._start = time.perf_counter()

    @property
    def seconds(self) -> float:
        """Since the last lap."""
        return time.perf_counter() - self._start

    def lap(self) -> float:
        seconds = self.seconds
        self._start += seconds
        return seconds


def _started(plugins: Iterable[Plugin]) -> Stopwatch:
    """Only a process's first task would pay for the plugins' imports, so they come before."""
    for plugin in plugins:
        import_libraries(plugin)
    return Stopwatch()


def share(model: Model, X: Any, y: Array, n_classes: int, seed: int, channel: Channel) -> Arrays:
    watch = _started(link.plugin for link in model.chain())
    shared = shared_step(model, X, y, n_classes, seed, channel.progress)
    return {"shared": shared, "seconds": np.array(watch.seconds)}


def _timed_checkpoint(channel: Channel, watch: Stopwatch) -> tuple[Checkpoint, float]:
    """One that also keeps the time spent, and the time that an earlier try has spent."""
    resumed = dict(channel.resumed or {})
    spent = float(resumed.pop(_SPENT, 0))

    def keep(arrays: Mapping[str, Array]) -> None:
        channel.checkpoint({**arrays, _SPENT: np.array(spent + watch.seconds)})

    return Checkpoint(None if channel.resumed is None else resumed, keep), spent


def _answers(trained: Trained, model: Model, rows: Any, may_fail: bool) -> Arrays:
    """A further set of test rows that the model refuses costs only its own level."""
    arrays: Arrays = {}
    try:
        for kind in model.gives:
            arrays |= kind.to_arrays(trained.evidence(kind, rows))
    except Exception as error:
        if not may_fail or is_out_of_memory(error):
            raise
        return {"refusal": pack_json(explain(error))}
    return arrays


def train(
    model: Model,
    features: Sequence[Any],
    y: Array,
    groups: Array | None,
    classes: Sequence[str],
    seed: int,
    shared_work: SharedWork,
    channel: Channel,
) -> Arrays:
    """Each kind of evidence on each set of test rows. The first has the calibration rows on top."""
    X, calibration, *tests = features
    watch = _started(link.plugin for link in model.chain())
    checkpoint, spent = _timed_checkpoint(channel, watch)
    trained = Trained(
        model,
        X,
        y,
        len(classes),
        seed=seed,
        classes=classes,
        progress=channel.progress,
        checkpoint=checkpoint,
        shared_work=shared_work,
        groups=groups,
    )
    training = spent + watch.lap()
    arrays = {"details": pack_json(dict(trained.details))}
    answering = []
    for place, rows in enumerate([stacked(calibration, tests[0]), *tests[1:]]):
        arrays |= under(f"test.{place}", _answers(trained, model, rows, may_fail=place > 0))
        answering.append(watch.lap())
    tuning = answering[0] * len(calibration) / (len(calibration) + len(tests[0]))
    seconds = [training, tuning, answering[0] - tuning, *answering[1:]]
    arrays["seconds"] = np.array(seconds)
    if model.plugin.embeds:
        embedded = [trained.embed(rows) if len(rows) else None for rows in features]
        for part, rows in enumerate(embedded):
            arrays[f"embedding.{part}"] = arrays["embedding.0"][:0] if rows is None else rows
    return arrays


def given(model: Model, X: Array, n_classes: int, channel: Channel) -> ModelEvidence:
    """The evidence of a model whose features are its probabilities."""
    trained = Trained(model, X[:0], np.array([], dtype=int), n_classes, seed=0)
    arrays = _answers(trained, model, X, may_fail=False)
    return ModelEvidence([{kind: EvidenceTable(kind, arrays) for kind in model.gives}])


@dataclass(frozen=True, eq=False)
class RuleRows:
    """A rule's rows. If it needs `features`, these are the raw ones of each part of the split.

    stream: for a rule that learns from labels as they come. It alone hands them out.
    """

    calibration: LabelledRows
    test: Rows
    features: Sequence[Any] | None
    stream: Stream | None = None

    def checked(self, decision: Decision) -> tuple[LabelledRows, Rows]:
        """Arrays that were pickled can be written to, until they are checked again."""
        X_train, X_calibration, X_test = self.features or (None,) * 3
        prepare = feature_preparation(decision, X_train) if self.features else None

        def ready(rows: R, X: Any) -> R:
            evidence = decision.rule.plugin.takes.check(rows.evidence)
            return replace(rows, evidence=evidence, context=with_features(rows.context, prepare, X))

        return ready(self.calibration, X_calibration), ready(self.test, X_test)


def decide(
    decision: Decision, rows: RuleRows, judge: MetricPlugin | None, channel: Channel
) -> Arrays:
    calibration, test = rows.checked(decision)
    watch = _started(decision.plugins)
    rule, rating = calibrate_and_rate(decision, calibration, judge)
    tuning = watch.lap()
    sets = sets_as_it_adapts(rule, test, rows.stream)
    seconds = np.array([0, tuning if decision.needs_calibration else 0, watch.lap()])
    n_waiting = rows.stream.most_waiting if rows.stream else 0
    promise = rule._promise and asdict(rule._promise.with_waiting(n_waiting))
    chosen = pack_json({"params": rule.params, "details": rule.details, "promise": promise})
    rated = np.array(rating or ())
    return {"sets": pack_sets(sets), "chosen": chosen, "seconds": seconds, "rating": rated}


def sweep(decision: Decision, rows: RuleRows, channel: Channel) -> Arrays:
    sets = sets_along(decision, *rows.checked(decision))
    return {"values": np.array(list(sets)), "sets": np.array(list(sets.values()))}


def _scored(metric: MetricPlugin, predictions: Predictions) -> Scored:
    by_row = row_scores(metric, predictions)
    mean = mean_score(metric, by_row)
    low, high = metric.bounds
    if mean < low - _ROUNDING or mean > high + _ROUNDING:
        raise MethodError(f"It scores {mean:g}, outside its bounds {metric.bounds}.")
    is_kept = not metric.combine and (metric.needs_more_than_sets or not metric.builtin)
    return Scored(mean, np.asarray(by_row) if is_kept else None)


def score(
    metrics: Sequence[MetricPlugin],
    answers: Sequence[Answer | Row | None],
    y: Array,
    context: Context,
    channel: Channel,
) -> list[dict[str, Scored]]:
    """Each answer's or stored row's scores, by metric."""
    scores: list[dict[str, Scored]] = []
    for answer in answers:
        scores.append({})
        if answer and answer.sets is not None:
            sets = unpack_sets(answer.sets, len(context["classes"]))
            known = context | answer.known if isinstance(answer, Answer) else context
            predictions = Predictions.of(y, sets, answer.top, known)
            scores[-1] = {metric.name: _scored(metric, predictions) for metric in metrics}
    return scores
