"""The jobs of one split: what each needs, what its key covers, and what its task is given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from ..core.arrays import Array, Arrays, pack_sets, unpack_json
from ..core.compact import Compressed
from ..core.errors import listed
from ..core.evidence import SETS, Kind
from ..core.hashing import content_hash, key_of
from ..core.inputs import Context
from ..core.messages import warn
from ..core.rows import LabelledRows, Rows
from ..core.status import NOT_APPLICABLE
from ..core.timing import Seconds
from ..data.dataset import Dataset
from ..data.splits import Split, Training
from ..decision.decision import Decision
from ..execution.job import Job, Place
from ..execution.protocol import Outcome, Task
from ..learning.model import Model
from ..learning.training import Groundwork
from ..plugins.catalogue import Catalogue
from ..plugins.parts import Part
from ..plugins.records import MetricPlugin
from ..scoring.merit import Rating, best_rated
from ..scoring.metrics import Predictions
from ..scoring.promise import Promise
from . import tasks
from .outputs import AllRows, Learned, Output, Seen
from .tasks import Answer, Occasion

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
    """Its first input is what the model's embedder `Learned`, if it has one."""

    training: Training
    model: Model

    def __str__(self) -> str:
        return f"{self.model.text} on {self.training.name}"

    @property
    def needs(self) -> list[Job]:
        return [Train(self.training, self.model.embedder)] if self.model.embedder else []

    @property
    def _on_its_features(self) -> Model:
        """The model less its embedder, whose embedding it is given in place of the features."""
        return replace(self.model, embedder=None)

    def _features(self, inputs: Sequence[Any]) -> Iterator[Any]:
        return iter(inputs[0].embedding) if self.model.embedder else self.training.features()

    def threaded(self, inputs: Sequence[Any]) -> bool:
        features = inputs[0].embedding[0] if self.model.embedder else self.training.dataset.X
        n_cells = len(self.training.y) * math.prod(features.shape[1:])
        return self.model.plugin.threaded and bool(n_cells > _THREADED_CELLS)

    def _key_of(self, model: Model, inputs: Sequence[Any], catalogue: Catalogue) -> str:
        training = self.training
        if self.model.embedder:
            rows = content_hash(inputs[0].embedding_digest, training.y)
        else:
            rows = training.digest
        names = training.dataset.class_names
        classes = names if model.is_users else len(names)  # `class_weight` goes by name
        code = model_key(model, catalogue)
        return key_of(type(self).__name__, code, rows, classes, training.seed)


class Share(_OnTrainingRows):
    """Gives the array that a model's settings share. Its key has only the parameters it names."""

    def key(self, inputs: Sequence[Any], catalogue: Catalogue) -> str:
        part = Part(self.model.plugin, self.model.shared_params)
        return self._key_of(replace(self._on_its_features, part=part), inputs, catalogue)

    def task(self, inputs: Sequence[Any]) -> Task:
        training = self.training
        rows = next(self._features(inputs)), training.y, len(training.dataset.classes)
        return partial(tasks.share, self._on_its_features, *rows, training.seed)


class Train(_OnTrainingRows):
    """Gives what the model `Learned`."""

    @property
    def needs(self) -> list[Job]:
        shared = [Share(self.training, self.model)] if self.model.plugin.share else []
        return [*super().needs, *shared]

    def key(self, inputs: Sequence[Any], catalogue: Catalogue) -> str:
        kinds = [kind.name for kind in self.model.gives]
        return key_of(self._key_of(self._on_its_features, inputs, catalogue), kinds)

    def task(self, inputs: Sequence[Any]) -> Task:
        training = self.training
        model = self._on_its_features
        groundwork = Groundwork()
        if model.plugin.share:
            groundwork.shared[Groundwork.key(model)] = inputs[-1]["shared"]
        rows = list(self._features(inputs)), training.y, training.dataset.class_names
        return partial(tasks.train, model, *rows, training.seed, groundwork)

    def value(self, inputs: Sequence[Any], result: Arrays) -> Learned:
        borrowed = [inputs[0].seconds, *inputs[0].borrowed] if self.model.embedder else []
        if self.model.plugin.share:
            borrowed.append(np.append(inputs[-1]["seconds"], 0 * result["seconds"][1:]))
        return Learned(result, len(self.training.calibration), borrowed)


@dataclass(frozen=True)
class ReadOff(Job):
    """Gives each kind of evidence on `AllRows`, for a model that was trained elsewhere."""

    dataset: Dataset
    model: Model
    place = Place.THIS_PROCESS

    def task(self, inputs: Sequence[Any]) -> Task:
        return partial(tasks.read_off, self.model, self.dataset.X, len(self.dataset.classes))


@dataclass(frozen=True)
class Look(Job):
    """Gives what is `Seen` of a trained model on one split."""

    split: Split
    model: Model
    place = Place.THIS_PROCESS

    @property
    def needs(self) -> list[Job]:
        if self.model.learns:
            return [Train(self.split.training, self.model)]
        return [ReadOff(self.split.dataset, self.model)]

    def _of_learned(self, learned: Learned) -> Seen:
        split = self.split
        test = split.training.tests.index(split.test)
        return learned.seen_by(self.model, split.calibration_places, test)

    def _of_given(self, given: dict[Kind, AllRows]) -> Seen:
        rows = self.split.rows
        outputs = {kind: given[kind].on(rows["calibration"], rows["test"]) for kind in given}
        return Seen(outputs, {}, Seconds(0, 0, 0), frozenset())

    def task(self, inputs: Sequence[Any]) -> Task:
        seen = self._of_learned if self.model.learns else self._of_given
        return lambda _: seen(inputs[0])


@dataclass(frozen=True)
class AfterTraining(Job):
    """With a `judge`, its `Answer` has a rating by that metric on the calibration rows."""

    trained: Look
    judge: MetricPlugin | None = field(default=None, kw_only=True)

    @property
    def needs(self) -> list[Job]:
        return [self.trained]

    def _rating(self, calibration_sets: Array) -> Rating | None:
        if self.judge is None:
            return None
        split = self.trained.split
        context = split.context("calibration")
        seen = Predictions.of(split.y["calibration"], calibration_sets, context=context)
        return Rating.of(self.judge, seen)


@dataclass(frozen=True)
class _OfRule(AfterTraining):
    decision: Decision

    def _output(self, inputs: Sequence[Seen]) -> Output:
        return inputs[0].outputs[self.decision.rule.plugin.takes]

    @property
    def _gets_features(self) -> bool:
        return "features" in self.decision.needs and self.trained.model.learns

    def _context(self, part: str) -> Context:
        split = self.trained.split
        features = split.features(part) if self._gets_features else None
        return split.context(part) | {"features": features}

    def _occasion(self, inputs: Sequence[Seen]) -> Occasion:
        """The test rows have no labels."""
        split = self.trained.split
        output = self._output(inputs)
        y = split.y["calibration"]
        return Occasion(
            LabelledRows(output.calibration, split.seed, y, context=self._context("calibration")),
            Rows(output.test, split.seed, context=self._context("test")),
            split.features("train") if self._gets_features else None,
        )

    def key(self, inputs: Sequence[Seen], catalogue: Catalogue) -> str:
        split = self.trained.split
        rows = self._output(inputs).digest, content_hash(split.y["calibration"]), split.seed
        contexts = map(self._context, ("calibration", "test"))
        known = [context.digest for context in contexts]
        if self._gets_features:
            known.append(split.training.digest)
        judge = catalogue.hash_of(self.judge) if self.judge else None
        code = decision_key(self.decision, catalogue)
        return key_of(type(self).__name__, code, rows, known, judge)


class Decide(_OfRule):
    """Gives the `Answer` of a rule and its tuner."""

    def task(self, inputs: Sequence[Seen]) -> Task:
        return partial(tasks.decide, self.decision, self._occasion(inputs), self.judge)

    def value(self, inputs: Sequence[Seen], result: Arrays) -> Answer:
        chosen = unpack_json(result["chosen"])
        chosen["promise"] = Promise.from_json(chosen["promise"])
        return Answer(
            sets=Compressed(result["sets"]),
            top=self._output(inputs).top,
            training=inputs[0].details,
            rating=Rating(*result["rating"]) if self.judge else None,
            seconds=Seconds(*(inputs[0].seconds + result["seconds"])),
            borrowed=inputs[0].borrowed,
            **chosen,
        )


class Sweep(_OfRule):
    """Gives a rule's packed test sets, by the value of its one open parameter."""

    def task(self, inputs: Sequence[Seen]) -> Task:
        return partial(tasks.sweep, self.decision, self._occasion(inputs))

    def value(self, inputs: Sequence[Seen], result: Arrays) -> dict[float, Compressed]:
        return dict(zip(result["values"].tolist(), map(Compressed, result["sets"]), strict=True))


class TakeSets(AfterTraining):
    """Gives the `Answer` of a model that needs no rule."""

    place = Place.THIS_PROCESS

    def task(self, inputs: Sequence[Seen]) -> Task:
        output = inputs[0].outputs[SETS]
        sets = Compressed(pack_sets(np.asarray(output.test)))
        rating = self._rating(np.asarray(output.calibration))
        seen = inputs[0]
        answer = Answer(sets, None, training=seen.details, rating=rating)
        return lambda _: replace(answer, seconds=seen.seconds, borrowed=seen.borrowed)


@dataclass(frozen=True)
class TakeTopClass(AfterTraining):
    """Gives the baseline's `Answer`, from the last of `kinds` that names a top class, or None."""

    kinds: tuple[Kind, ...]
    place = Place.THIS_PROCESS

    def task(self, inputs: Sequence[Seen]) -> Task:
        outputs = (inputs[0].outputs[kind] for kind in reversed(self.kinds))
        output = next((output for output in outputs if output.top is not None), None)
        if output is None:
            return lambda _: None
        alone = np.eye(len(self.trained.split.dataset.classes), dtype=bool)
        rating = None
        if self.judge:
            rating = self._rating(alone[output.kind.top_class(output.calibration)])
        return lambda _: Answer(Compressed(pack_sets(alone)[output.top]), output.top, rating=rating)


@dataclass(frozen=True)
class Choose(Job):
    """Gives the `Answer` of the candidate that is rated best on the calibration rows."""

    candidates: tuple[AfterTraining, ...]
    place = Place.THIS_PROCESS

    @property
    def needs(self) -> tuple[Job, ...]:
        return self.candidates

    def obstacle(self, needed: Sequence[Outcome]) -> Outcome | None:
        """A setting that does not apply is left out, unless all are."""
        is_possible = [need.status != NOT_APPLICABLE for need in needed]
        return super().obstacle(list(compress(needed, is_possible)) or needed)

    def _best(self, inputs: Sequence[Any]) -> Answer | None:
        models = [candidate.trained.model for candidate in self.candidates]
        answers = [replace(a, model=model) for a, model in zip(inputs, models, strict=True) if a]
        if not answers:
            return None
        left_out = [model.text for a, model in zip(inputs, models, strict=True) if not a]
        if left_out:
            warn(f"These settings do not apply, and are left out: {listed(left_out, 3)}.")
        judge = self.candidates[0].judge
        assert judge
        best: Answer = answers[best_rated([answer.rating for answer in answers], judge.name)]
        train, tune, _ = np.sum([answer.seconds for answer in answers], axis=0)
        borrowed = frozenset(piece for answer in answers for piece in answer.borrowed)
        best = replace(best, promise=best.promise and best.promise.aimed_at())
        return replace(best, seconds=Seconds(train, tune, best.seconds.predict), borrowed=borrowed)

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
