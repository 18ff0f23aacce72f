"""The jobs that turn a model's evidence on one split into sets, and those into scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Arrays, unpack_json
from ..core.compact import Compressed
from ..core.design import FAILED, NOT_APPLICABLE, OK, PARTS, Seconds
from ..core.evidence import PROBA, Kind
from ..core.hashing import content_hash, key_of
from ..core.inputs import Context
from ..core.rows import LabelledRows, Rows
from ..data.splits import Split
from ..decision.decision import AS_GIVEN, Decision
from ..decision.updating import Stream
from ..execution.job import Job, Place
from ..execution.protocol import Outcome, Task
from ..learning.preparation import Preparation
from ..method import Method
from ..pipeline import choose, with_features
from ..plugins.catalogue import Catalogue
from ..plugins.records import MetricPlugin
from ..scoring.merit import Rating
from ..scoring.promise import Promise
from ..scoring.result_rows import Row
from . import tasks
from .model_evidence import ModelEvidence, SplitEvidence, TopClasses
from .model_jobs import ModelOnSplit
from .tasks import Answer


def decision_key(decision: Decision, catalogue: Catalogue) -> list[Any]:
    """It leaves out the text, so `ndc` and `ndc:beta=1` share their work."""
    key: list[Any] = [catalogue.key_of(decision.rule)]
    if decision.tuner:
        key += [catalogue.key_of(decision.tuner), sorted(decision.ranges)]
    if decision.inner:
        key.append(decision_key(decision.inner, catalogue))
    if decision.metric:
        key.append(catalogue.hash_of(decision.metric))
    return key


@dataclass(frozen=True)
class _OfRule(Job):
    """Its one input is the `ModelEvidence`."""

    on: ModelOnSplit
    decision: Decision
    judge: MetricPlugin | None = None
    delay: int = 0

    @property
    def needs(self) -> list[Job]:
        return [self.on.job]

    def obstacle(self, needed: Sequence[Outcome]) -> Outcome | None:
        """Test rows that the model refuses cost only their own level."""
        if needed[0].status != OK:
            return needed[0]
        source = needed[0].value
        answering = [source, *(source.folds if self.decision.uses_folds else ())]
        refusal = next(filter(None, (one.refusal(self.on.test) for one in answering)), None)
        return Outcome(FAILED, reason=refusal) if refusal else None

    def evidence(self, inputs: Sequence[ModelEvidence]) -> SplitEvidence:
        return self.on.evidence(inputs[0], self.decision.rule.plugin.takes)

    @property
    def _gets_features(self) -> bool:
        return "features" in self.decision.needs and self.on.model.learns

    @property
    def _stream(self) -> Stream | None:
        split = self.on.split
        turns = split.turns if self.decision.rule.plugin.updates_from_labels else None
        return None if turns is None else Stream(split.y["test"], turns, self.delay)

    def rows(self, inputs: Sequence[ModelEvidence]) -> tasks.RuleRows:
        """The test rows have no labels."""
        split, evidence = self.on.split, self.evidence(inputs)
        held = split.context("calibration")
        tested = split.context("test")
        if self.decision is not AS_GIVEN:
            held |= {"repeats": evidence.calibration_table.repeats[evidence.calibration_rows]}
            tested |= {"repeats": evidence.test_table.repeats[evidence.test_rows]}
        if self.decision.uses_folds:
            of_held, of_tested = self.on.fold_proba(inputs[0], self.decision.rule.plugin.takes)
            held |= {"fold_proba": of_held}
            tested |= {"fold_proba": of_tested}
        y, is_crossed = split.y["calibration"], split.crossing is not None
        return tasks.RuleRows(
            LabelledRows(
                evidence.calibration, split.seed, y, context=held, is_out_of_fold=is_crossed
            ),
            Rows(evidence.test, split.seed, context=tested),
            list(map(split.features, PARTS)) if self._gets_features else None,
            self._stream,
        )

    @property
    def place(self) -> Place:
        return Place.THIS_PROCESS if self.decision is AS_GIVEN else Place.ANY_WORKER

    def key(self, inputs: Sequence[ModelEvidence], catalogue: Catalogue) -> str | None:
        if self.decision is AS_GIVEN:  # which is quicker than the cache
            return None
        split = self.on.split
        rows = self.evidence(inputs).digest, content_hash(split.y["calibration"]), split.seed
        known = [split.context(part).digest for part in ("calibration", "test")]
        if self._gets_features:
            known.append(content_hash(*map(split.features, PARTS)))
        if self.decision.uses_folds:
            known.append(
                content_hash(*self.on.fold_proba(inputs[0], self.decision.rule.plugin.takes))
            )
        if stream := self._stream:
            known.append(content_hash(stream.y, stream.times, stream.delay))
        judge = catalogue.hash_of(self.judge) if self.judge else None
        code = decision_key(self.decision, catalogue)
        return key_of(type(self).__name__, code, rows, known, judge, split.crossing is None)


@dataclass(frozen=True)
class Decide(_OfRule):
    """Gives the `Answer` of a rule and its tuner. With a `judge`, it is rated by that metric."""

    keeps_proba: bool = False

    def known(self, inputs: Sequence[ModelEvidence], part: str) -> Context:
        """What metrics are given of the model's evidence on the calibration or the test rows."""
        if not self.keeps_proba:
            return Context()
        evidence = self.evidence(inputs)
        if part == "test":
            return evidence.test_table.known_of(evidence.test_rows)
        return evidence.calibration_table.known_of(evidence.calibration_rows)

    @property
    def calibrates(self) -> bool:
        return self.decision.needs_calibration or self.judge is not None

    def task(self, inputs: Sequence[ModelEvidence]) -> Task:
        return partial(tasks.decide, self.decision, self.rows(inputs), self.judge)

    def value(self, inputs: Sequence[ModelEvidence], result: Arrays) -> Answer:
        chosen = unpack_json(result["chosen"])
        seconds, borrowed = self.on.times(inputs[0])
        if self.decision is not AS_GIVEN:  # which is never cached, so its time would always differ
            seconds = Seconds(*(seconds + result["seconds"]))
        return Answer(
            sets=Compressed(result["sets"]),
            top=self.evidence(inputs).top,
            params=chosen["params"],
            details=inputs[0].details | chosen["details"],
            promise=Promise.from_json(chosen["promise"]),
            model=self.on.model,
            settings=self.on.model.settings | inputs[0].details,
            rating=Rating(*result["rating"]) if self.judge else None,
            seconds=seconds,
            borrowed=borrowed,
            known=self.known(inputs, "test"),
        )


@dataclass(frozen=True)
class Baseline(Decide):
    """Its sets are the top class of the model's evidence of one kind."""

    kind: Kind = PROBA

    def evidence(self, inputs: Sequence[ModelEvidence]) -> SplitEvidence:
        return TopClasses(**vars(self.on.evidence(inputs[0], self.kind)))


class Sweep(_OfRule):
    """Gives a rule's packed test sets, by the value of its one open parameter."""

    def task(self, inputs: Sequence[ModelEvidence]) -> Task:
        return partial(tasks.sweep, self.decision, self.rows(inputs))

    def value(self, inputs: Sequence[ModelEvidence], result: Arrays) -> dict[float, Compressed]:
        return dict(zip(result["values"].tolist(), map(Compressed, result["sets"]), strict=True))


def without_inapplicable(settings: Sequence[Outcome]) -> Sequence[Outcome]:
    """A model's setting that does not apply is left out, unless all are."""
    return [setting for setting in settings if setting.status != NOT_APPLICABLE] or settings


@dataclass(frozen=True)
class Choose(Job):
    """Gives the `Answer` of the model's setting that is rated best on the calibration rows."""

    method: Method
    candidates: tuple[Decide, ...]

    place = Place.THIS_PROCESS

    @property
    def needs(self) -> tuple[Job, ...]:
        return self.candidates

    def obstacle(self, needed: Sequence[Outcome]) -> Outcome | None:
        return super().obstacle(without_inapplicable(needed))

    def _best(self, inputs: Sequence[Any]) -> Answer:
        """It bears the cost of them all."""
        best: Answer = inputs[choose(self.method, [answer and answer.rating for answer in inputs])]
        answers = list(filter(None, inputs))
        train, tune, _ = np.sum([answer.seconds for answer in answers], axis=0)
        return replace(
            best,
            details=best.details | {"chosen": best.model.text},
            seconds=Seconds(train, tune, best.seconds.predict),
            borrowed=frozenset(piece for answer in answers for piece in answer.borrowed),
        )

    def task(self, inputs: Sequence[Answer | None]) -> Task:
        return lambda _: self._best(inputs)


def context_for(metrics: Sequence[MetricPlugin], split: Split, part: str) -> Context:
    """That of a part of a split, with its features if it has any and a metric needs them."""
    is_needed = any("features" in metric.needs for metric in metrics)
    has_features = len(split.rows["train"]) and not isinstance(split.dataset.X, pd.Series)
    if not (is_needed and has_features):
        return split.context(part)
    prepare = Preparation(split.features("train"), as_codes=False)
    return with_features(split.context(part), prepare, split.features(part))


@dataclass(frozen=True)
class Score(Job):
    """Gives, for each of `answered` and `stored`, what it `Scored` by each metric.

    It is never cached.
    """

    split: Split
    answered: tuple[Job, ...]
    metrics: tuple[MetricPlugin, ...]
    stored: tuple[Row, ...]
    tolerant = True

    @property
    def needs(self) -> tuple[Job, ...]:
        return self.answered

    @property
    def place(self) -> Place:
        are_builtin = all(metric.builtin for metric in self.metrics)
        return Place.THIS_PROCESS if are_builtin else Place.LOCAL_WORKER

    def task(self, inputs: Sequence[Answer | None]) -> Task:
        split = self.split
        context = context_for(self.metrics, split, "test")
        return partial(tasks.score, self.metrics, [*inputs, *self.stored], split.y["test"], context)
