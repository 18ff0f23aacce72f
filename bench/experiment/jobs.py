"""The jobs of one split: what each needs, what its key covers, and what its task is given."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from ..core.arrays import Arrays, pack_sets
from ..core.evidence import SETS, Kind
from ..core.hashing import content_hash, key_of
from ..core.rows import LabelledRows, Rows
from ..data.splits import PARTS, Split
from ..decision.decision import Decision
from ..execution.job import Job, Place
from ..execution.protocol import Task
from ..learning.model import Model
from ..plugins.catalogue import Catalogue
from ..plugins.records import MetricPlugin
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
class Train(Job):
    """Gives what the model `Learned`. One that was trained elsewhere has nothing worth storing."""

    split: Split
    model: Model

    def __str__(self) -> str:
        return f"{self.model.text} on {self.split}"

    @property
    def needs(self) -> list[Job]:
        return [Train(self.split, self.model.embedder)] if self.model.embedder else []

    @property
    def place(self) -> Place:
        return Place.ANY_WORKER if self.model.learns else Place.THIS_PROCESS

    @property
    def _on_its_features(self) -> Model:
        """The model less its embedder, whose embedding it is given in place of the features."""
        return replace(self.model, embedder=None)

    def threaded(self, inputs: Sequence[Learned]) -> bool:
        features = inputs[0].embedding["train"] if inputs else self.split.dataset.X
        n_cells = len(self.split.y["train"]) * math.prod(features.shape[1:])
        return self.model.plugin.threaded and bool(n_cells > _THREADED_CELLS)

    def key(self, inputs: Sequence[Learned], catalogue: Catalogue) -> str | None:
        if not self.model.learns:
            return None
        split = self.split
        if inputs:
            rows = content_hash(*inputs[0].embedding.values(), split.y["train"])
        else:
            rows = split.model_inputs
        names = split.dataset.class_names
        classes = names if self.model.is_users else len(names)  # `class_weight` goes by name
        code = model_key(self._on_its_features, catalogue)
        return key_of("train", code, rows, classes, split.seed)

    def task(self, inputs: Sequence[Learned]) -> Task:
        split = self.split
        X = inputs[0].embedding if inputs else {part: split.features(part) for part in PARTS}
        classes = split.dataset.class_names
        return partial(tasks.train, self._on_its_features, X, split.y["train"], classes, split.seed)

    def value(self, inputs: Sequence[Learned], result: Arrays) -> Learned:
        return Learned.from_arrays(result, self.model, len(self.split.y["calibration"]))


@dataclass(frozen=True)
class _AfterTraining(Job):
    trained: Train

    @property
    def needs(self) -> list[Job]:
        return [self.trained]


@dataclass(frozen=True)
class _OfRule(_AfterTraining):
    """Applies `work` to a decision, the calibration rows, and the test rows with no labels."""

    decision: Decision
    work: ClassVar[Callable[..., Arrays]]

    def _output(self, inputs: Sequence[Learned]) -> Output:
        return inputs[0].outputs[self.decision.rule.plugin.takes]

    def key(self, inputs: Sequence[Learned], catalogue: Catalogue) -> str:
        split = self.trained.split
        rows = self._output(inputs).digest, content_hash(split.y["calibration"]), split.seed
        return key_of(type(self).__name__, decision_key(self.decision, catalogue), rows)

    def task(self, inputs: Sequence[Learned]) -> Task:
        split = self.trained.split
        output = self._output(inputs)
        calibration = LabelledRows(output.calibration, split.seed, split.y["calibration"])
        test = Rows(output.test, split.seed)
        return partial(type(self).work, self.decision, calibration, test)


class Decide(_OfRule):
    """Gives the `Answer` of a rule and its tuner."""

    work = tasks.decide

    def value(self, inputs: Sequence[Learned], result: Arrays) -> Answer:
        return Answer.from_arrays(result, self._output(inputs).top)


class Sweep(_OfRule):
    """Gives the `values` of a rule's one open parameter, and its packed test `sets` at each."""

    work = tasks.sweep


class TakeSets(_AfterTraining):
    """Gives the `Answer` of a model that needs no rule."""

    place = Place.THIS_PROCESS

    def task(self, inputs: Sequence[Learned]) -> Task:
        sets = np.asarray(inputs[0].outputs[SETS].test)
        return lambda _: Answer(pack_sets(sets), top=None)


@dataclass(frozen=True)
class TakeTopClass(_AfterTraining):
    """Gives the baseline's `Answer`, from the last of `kinds` that names a top class, or None."""

    kinds: tuple[Kind, ...]
    place = Place.THIS_PROCESS

    def task(self, inputs: Sequence[Learned]) -> Task:
        tops = (inputs[0].outputs[kind].top for kind in reversed(self.kinds))
        top = next((top for top in tops if top is not None), None)
        if top is None:
            return lambda _: None
        columns = np.arange(len(self.trained.split.dataset.classes))
        return lambda _: Answer(pack_sets(top[:, None] == columns), top)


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
