"""The jobs of one split: what each needs, what its key covers, and what its task is given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Arrays, from_under, unpack_json
from ..core.compact import Compressed
from ..core.design import FAILED, NOT_APPLICABLE, OK, PARTS, Seconds
from ..core.evidence import PROBA, Kind
from ..core.hashing import content_hash, key_of
from ..core.rows import LabelledRows, Rows
from ..data.dataset import Dataset
from ..data.splits import ModelInputs, Split
from ..decision.decision import AS_GIVEN, Decision
from ..execution.job import Job, Place
from ..execution.protocol import Outcome, Task
from ..learning.model import Model
from ..learning.training import SharedWork
from ..method import Method
from ..pipeline import choose
from ..plugins.catalogue import Catalogue
from ..plugins.parts import Part
from ..plugins.records import MetricPlugin
from ..scoring.merit import Rating
from ..scoring.promise import Promise
from . import tasks
from .model_evidence import EvidenceTable, ModelEvidence, SplitEvidence, TopClasses
from .tasks import Answer

_THREADED_CELLS = 5_000_000


def model_key(model: Model, catalogue: Catalogue) -> list[str]:
    return [catalogue.key_of(link.part) for link in model.chain()]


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
class _OnTrainingRows(Job):
    """Its first input is the `ModelEvidence` of the model's embedder, if it has one."""

    rows: ModelInputs
    model: Model

    def __str__(self) -> str:
        return f"{self.model.text} on {self.rows.name}"

    @property
    def needs(self) -> list[Job]:
        return [FitModel(self.rows, self.model.embedder)] if self.model.embedder else []

    @property
    def _on_its_features(self) -> Model:
        """The model less its embedder, whose embedding it is given in place of the features."""
        return replace(self.model, embedder=None)

    def _features(self, inputs: Sequence[Any]) -> Iterator[Any]:
        return iter(inputs[0].embedding) if self.model.embedder else self.rows.features()

    def threaded(self, inputs: Sequence[Any]) -> bool:
        features = inputs[0].embedding[0] if self.model.embedder else self.rows.dataset.X
        n_cells = len(self.rows.y) * math.prod(features.shape[1:])
        return self.model.plugin.threaded and bool(n_cells > _THREADED_CELLS)

    def _key_of(self, model: Model, inputs: Sequence[Any], catalogue: Catalogue) -> str:
        rows = self.rows
        digest = (
            content_hash(inputs[0].embedding_digest, rows.y) if self.model.embedder else rows.digest
        )
        names = rows.dataset.class_names
        classes = names if model.is_users else len(names)  # `class_weight` goes by name
        return key_of(type(self).__name__, model_key(model, catalogue), digest, classes, rows.seed)


class SharedStep(_OnTrainingRows):
    """Gives the array that a model's settings share. Its key has only the parameters it names."""

    def key(self, inputs: Sequence[Any], catalogue: Catalogue) -> str:
        part = Part(self.model.plugin, self.model.shared_params)
        return self._key_of(replace(self._on_its_features, part=part), inputs, catalogue)

    def task(self, inputs: Sequence[Any]) -> Task:
        X, n_classes = next(self._features(inputs)), len(self.rows.dataset.classes)
        return partial(
            tasks.share, self._on_its_features, X, self.rows.y, n_classes, self.rows.seed
        )


class FitModel(_OnTrainingRows):
    """Gives the `ModelEvidence`. Its first table has the calibration rows above the test rows."""

    @property
    def needs(self) -> list[Job]:
        shared = [SharedStep(self.rows, self.model)] if self.model.plugin.share else []
        return [*super().needs, *shared]

    def key(self, inputs: Sequence[Any], catalogue: Catalogue) -> str:
        kinds = [kind.name for kind in self.model.gives]
        return key_of(self._key_of(self._on_its_features, inputs, catalogue), kinds)

    def task(self, inputs: Sequence[Any]) -> Task:
        model, rows = self._on_its_features, self.rows
        done = SharedWork()
        if model.plugin.share:
            done.shared[SharedWork.key(model)] = inputs[-1]["shared"]
        features = list(self._features(inputs))
        return partial(
            tasks.train,
            model,
            features,
            rows.y,
            rows.groups,
            rows.dataset.class_names,
            rows.seed,
            done,
        )

    def _tables(self, arrays: Arrays) -> dict[Kind, EvidenceTable] | str:
        if "refusal" in arrays:
            return str(unpack_json(arrays["refusal"]))
        return {kind: EvidenceTable(kind, arrays) for kind in self.model.gives}

    def value(self, inputs: Sequence[Any], result: Arrays) -> ModelEvidence:
        seconds = result["seconds"]
        borrowed = [inputs[0].seconds, *inputs[0].borrowed] if self.model.embedder else []
        if self.model.plugin.share:
            borrowed.append(np.append(inputs[-1]["seconds"], 0 * seconds[1:]))
        tables = [
            self._tables(from_under(f"test.{test}", result)) for test in range(len(seconds) - 2)
        ]
        parts = range(len(seconds) if self.model.plugin.embeds else 0)
        embedding = [result[f"embedding.{part}"] for part in parts]
        return ModelEvidence(tables, unpack_json(result["details"]), seconds, borrowed, embedding)


@dataclass(frozen=True)
class GivenEvidence(Job):
    """Gives the `ModelEvidence` of a model that was trained elsewhere: one table, of all rows."""

    dataset: Dataset
    model: Model

    place = Place.THIS_PROCESS

    def task(self, inputs: Sequence[Any]) -> Task:
        return partial(tasks.given, self.model, self.dataset.X, len(self.dataset.classes))


@dataclass(frozen=True)
class ModelOnSplit:
    """Where a model's evidence on one split comes from."""

    split: Split
    model: Model

    @property
    def job(self) -> Job:
        if self.model.learns:
            return FitModel(self.split.model_inputs, self.model)
        return GivenEvidence(self.split.dataset, self.model)

    @property
    def test(self) -> int:
        """The table that has the test rows."""
        return self.split.model_inputs.tests.index(self.split.test) if self.model.learns else 0

    def evidence(self, source: ModelEvidence, kind: Kind) -> SplitEvidence:
        split = self.split
        held, tested = split.rows["calibration"], split.rows["test"]
        if self.model.learns:
            above = 0 if self.test else len(split.model_inputs.calibration)
            held, tested = split.calibration_places, above + np.arange(len(tested))
        first, own = source.tables[0], source.tables[self.test]
        assert not (isinstance(first, str) or isinstance(own, str))
        return SplitEvidence(first[kind], held, own[kind], tested)

    def times(self, source: ModelEvidence) -> tuple[Seconds, frozenset[Seconds]]:
        n_answered = len(self.split.model_inputs.calibration)
        return source.times(self.test, len(self.split.calibration_places) / max(n_answered, 1))


@dataclass(frozen=True)
class _OfRule(Job):
    """Its one input is the `ModelEvidence`."""

    on: ModelOnSplit
    decision: Decision
    judge: MetricPlugin | None = None

    @property
    def needs(self) -> list[Job]:
        return [self.on.job]

    def obstacle(self, needed: Sequence[Outcome]) -> Outcome | None:
        """Test rows that the model refuses cost only their own level."""
        if needed[0].status != OK:
            return needed[0]
        table = needed[0].value.tables[self.on.test]
        return Outcome(FAILED, reason=table) if isinstance(table, str) else None

    def evidence(self, inputs: Sequence[ModelEvidence]) -> SplitEvidence:
        return self.on.evidence(inputs[0], self.decision.rule.plugin.takes)

    @property
    def _gets_features(self) -> bool:
        return "features" in self.decision.needs and self.on.model.learns

    def rows(self, inputs: Sequence[ModelEvidence]) -> tasks.RuleRows:
        """The test rows have no labels."""
        split, evidence = self.on.split, self.evidence(inputs)
        held = split.context("calibration")
        tested = split.context("test")
        if self.decision is not AS_GIVEN:
            held |= {"repeats": evidence.calibration_table.repeats[evidence.calibration_rows]}
            tested |= {"repeats": evidence.test_table.repeats[evidence.test_rows]}
        return tasks.RuleRows(
            LabelledRows(evidence.calibration, split.seed, split.y["calibration"], context=held),
            Rows(evidence.test, split.seed, context=tested),
            list(map(split.features, PARTS)) if self._gets_features else None,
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
        judge = catalogue.hash_of(self.judge) if self.judge else None
        code = decision_key(self.decision, catalogue)
        return key_of(type(self).__name__, code, rows, known, judge)


class Decide(_OfRule):
    """Gives the `Answer` of a rule and its tuner. With a `judge`, it is rated by that metric."""

    @property
    def calibrates(self) -> bool:
        return self.decision.needs_calibration or self.judge is not None

    def task(self, inputs: Sequence[ModelEvidence]) -> Task:
        return partial(tasks.decide, self.decision, self.rows(inputs), self.judge)

    def value(self, inputs: Sequence[ModelEvidence], result: Arrays) -> Answer:
        chosen = unpack_json(result["chosen"])
        seconds, borrowed = self.on.times(inputs[0])
        return Answer(
            sets=Compressed(result["sets"]),
            top=self.evidence(inputs).top,
            params=chosen["params"],
            details=inputs[0].details | chosen["details"],
            promise=Promise.from_json(chosen["promise"]),
            model=self.on.model,
            settings=self.on.model.settings | inputs[0].details,
            rating=Rating(*result["rating"]) if self.judge else None,
            seconds=Seconds(*(seconds + result["seconds"])),
            borrowed=borrowed,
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


@dataclass(frozen=True)
class Score(Job):
    """Gives, for each of `answered`, what it `Scored` by each metric. It is never stored."""

    split: Split
    answered: tuple[Job, ...]
    metrics: tuple[MetricPlugin, ...]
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
        return partial(tasks.score, self.metrics, inputs, split.y["test"], split.context("test"))
