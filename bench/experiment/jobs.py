"""The jobs of one split: what each needs, what its key covers, and what its task is given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Array, Arrays, pack_sets, unpack_json
from ..core.evidence import SETS, Kind
from ..core.hashing import content_hash, key_of
from ..core.rows import LabelledRows, Rows
from ..data.splits import PARTS, Split
from ..decision.decision import Decision
from ..execution.job import Job, Place
from ..execution.protocol import Task
from ..learning.model import Model
from ..learning.training import Groundwork
from ..plugins.catalogue import Catalogue
from ..plugins.parts import Part
from ..plugins.records import MetricPlugin
from ..scoring.merit import Rating, best_rated
from ..scoring.metrics import Predictions
from . import tasks
from .tasks import Answer, Learned, Output

_THREADED_CELLS = 5_000_000


def model_key(model: Model, catalogue: Catalogue) -> list[str]:
    return [catalogue.key_of(link.part) for link in model.chain()]


def decision_key(decision: Decision, catalogue: Catalogue) -> list[Any]:
    """It leaves out the text, so `ndc` and `ndc:beta=1` share their work."""
    key: list[Any] = [catalogue.key_of(decision.rule)]
    if decision.tuner:
        key += [catalogue.key_of(decision.tuner), sorted(decision.ranges)]
    if decision.metric:
        key.append(catalogue.hash_of(decision.metric))
    return key


@dataclass(frozen=True)
class _OnTrainingRows(Job):
    """Its first input is what the model's embedder `Learned`, if it has one."""

    split: Split
    model: Model

    def __str__(self) -> str:
        return f"{self.model.text} on {self.split}"

    @property
    def needs(self) -> list[Job]:
        return [Train(self.split, self.model.embedder)] if self.model.embedder else []

    @property
    def _on_its_features(self) -> Model:
        """The model less its embedder, whose embedding it is given in place of the features."""
        return replace(self.model, embedder=None)

    def _features(self, inputs: Sequence[Any], part: str) -> Any:
        return inputs[0].embedding[part] if self.model.embedder else self.split.features(part)

    def threaded(self, inputs: Sequence[Any]) -> bool:
        features = inputs[0].embedding["train"] if self.model.embedder else self.split.dataset.X
        n_cells = len(self.split.y["train"]) * math.prod(features.shape[1:])
        return self.model.plugin.threaded and bool(n_cells > _THREADED_CELLS)

    def _key_of(self, model: Model, inputs: Sequence[Any], catalogue: Catalogue) -> str:
        split = self.split
        if self.model.embedder:
            rows = content_hash(inputs[0].embedding_digest, split.y["train"])
        else:
            rows = split.model_inputs
        names = split.dataset.class_names
        classes = names if model.is_users else len(names)  # `class_weight` goes by name
        return key_of(type(self).__name__, model_key(model, catalogue), rows, classes, split.seed)


class Share(_OnTrainingRows):
    """Gives the array that a model's settings share. Its key has only the parameters it names."""

    def key(self, inputs: Sequence[Any], catalogue: Catalogue) -> str:
        part = Part(self.model.plugin, self.model.shared_params)
        return self._key_of(replace(self._on_its_features, part=part), inputs, catalogue)

    def task(self, inputs: Sequence[Any]) -> Task:
        split = self.split
        rows = self._features(inputs, "train"), split.y["train"], len(split.dataset.classes)
        return partial(tasks.share, self._on_its_features, *rows, split.seed)


class Train(_OnTrainingRows):
    """Gives what the model `Learned`. One that was trained elsewhere has nothing worth storing."""

    @property
    def needs(self) -> list[Job]:
        shared = [Share(self.split, self.model)] if self.model.plugin.share else []
        return [*super().needs, *shared]

    @property
    def place(self) -> Place:
        return Place.ANY_WORKER if self.model.learns else Place.THIS_PROCESS

    def key(self, inputs: Sequence[Any], catalogue: Catalogue) -> str | None:
        return self._key_of(self._on_its_features, inputs, catalogue) if self.model.learns else None

    def task(self, inputs: Sequence[Any]) -> Task:
        split = self.split
        model = self._on_its_features
        X = {part: self._features(inputs, part) for part in PARTS}
        groundwork = Groundwork()
        if model.plugin.share:
            groundwork.shared[Groundwork.key(model)] = inputs[-1]["shared"]
        classes = split.dataset.class_names
        return partial(tasks.train, model, X, split.y["train"], classes, split.seed, groundwork)

    def value(self, inputs: Sequence[Any], result: Arrays) -> Learned:
        return Learned.from_arrays(result, self.model, len(self.split.y["calibration"]))


@dataclass(frozen=True)
class AfterTraining(Job):
    """With a `judge`, its `Answer` has a rating by that metric on the calibration rows."""

    trained: Train
    judge: MetricPlugin | None = field(default=None, kw_only=True)

    @property
    def needs(self) -> list[Job]:
        return [self.trained]

    def _rating(self, calibration_sets: Array) -> Rating | None:
        if self.judge is None:
            return None
        y = self.trained.split.y["calibration"]
        return Rating.of(self.judge, Predictions.of(y, calibration_sets))


@dataclass(frozen=True)
class _OfRule(AfterTraining):
    decision: Decision

    def _output(self, inputs: Sequence[Learned]) -> Output:
        return inputs[0].outputs[self.decision.rule.plugin.takes]

    def _rows(self, inputs: Sequence[Learned]) -> tuple[LabelledRows, Rows]:
        """The calibration rows, and the test rows with no labels."""
        split = self.trained.split
        output = self._output(inputs)
        calibration = LabelledRows(output.calibration, split.seed, split.y["calibration"])
        return calibration, Rows(output.test, split.seed)

    def key(self, inputs: Sequence[Learned], catalogue: Catalogue) -> str:
        split = self.trained.split
        rows = self._output(inputs).digest, content_hash(split.y["calibration"]), split.seed
        judge = catalogue.hash_of(self.judge) if self.judge else None
        return key_of(type(self).__name__, decision_key(self.decision, catalogue), rows, judge)


class Decide(_OfRule):
    """Gives the `Answer` of a rule and its tuner."""

    def task(self, inputs: Sequence[Learned]) -> Task:
        return partial(tasks.decide, self.decision, *self._rows(inputs), self.judge)

    def value(self, inputs: Sequence[Learned], result: Arrays) -> Answer:
        return Answer(
            sets=result["sets"],
            top=self._output(inputs).top,
            training=inputs[0].details,
            rating=Rating(*result["rating"]) if self.judge else None,
            **unpack_json(result["chosen"]),
        )


class Sweep(_OfRule):
    """Gives the `values` of a rule's one open parameter, and its packed test `sets` at each."""

    def task(self, inputs: Sequence[Learned]) -> Task:
        return partial(tasks.sweep, self.decision, *self._rows(inputs))


class TakeSets(AfterTraining):
    """Gives the `Answer` of a model that needs no rule."""

    place = Place.THIS_PROCESS

    def task(self, inputs: Sequence[Learned]) -> Task:
        output = inputs[0].outputs[SETS]
        sets = pack_sets(np.asarray(output.test))
        rating = self._rating(np.asarray(output.calibration))
        return lambda _: Answer(sets, top=None, training=inputs[0].details, rating=rating)


@dataclass(frozen=True)
class TakeTopClass(AfterTraining):
    """Gives the baseline's `Answer`, from the last of `kinds` that names a top class, or None."""

    kinds: tuple[Kind, ...]
    place = Place.THIS_PROCESS

    def task(self, inputs: Sequence[Learned]) -> Task:
        outputs = (inputs[0].outputs[kind] for kind in reversed(self.kinds))
        output = next((output for output in outputs if output.top is not None), None)
        if output is None:
            return lambda _: None
        alone = np.eye(len(self.trained.split.dataset.classes), dtype=bool)
        rating = self._rating(alone[output.kind.top_class(output.calibration)])
        return lambda _: Answer(pack_sets(alone[output.top]), output.top, rating=rating)


@dataclass(frozen=True)
class Choose(Job):
    """Gives the `Answer` of the candidate that is rated best on the calibration rows."""

    candidates: tuple[AfterTraining, ...]
    place = Place.THIS_PROCESS

    @property
    def needs(self) -> tuple[Job, ...]:
        return self.candidates

    def _best(self, answers: Sequence[Any]) -> Answer | None:
        if None in answers:
            return None
        judge = self.candidates[0].judge
        assert judge
        best = best_rated([answer.rating for answer in answers], judge.name)
        chosen: Answer = replace(answers[best], model=self.candidates[best].trained.model)
        return chosen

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
        n_classes = len(self.split.dataset.classes)
        return partial(tasks.score, self.metrics, inputs, self.split.y["test"], n_classes)
