"""The jobs that give a model's evidence on one split."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Array, Arrays, from_under, unpack_json
from ..core.design import Seconds
from ..core.evidence import Kind
from ..core.hashing import content_hash, key_of
from ..data.dataset import Dataset
from ..data.splits import Crossing, ModelInputs, Split
from ..execution.job import Job, Place
from ..execution.protocol import Task
from ..learning.model import Model
from ..learning.training import SharedWork
from ..pipeline import in_own_fold, out_of_fold, side_by_side
from ..plugins.catalogue import Catalogue
from ..plugins.parts import Part
from . import tasks
from .model_evidence import EvidenceTable, ModelEvidence, SplitEvidence

_THREADED_CELLS = 5_000_000


def model_key(model: Model, catalogue: Catalogue) -> list[str]:
    return [catalogue.key_of(link.part) for link in model.chain()]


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


def _as_tuning(seconds: Array) -> Array:
    """A fold's model is trained only to calibrate the rule."""
    return np.array([0, seconds[0] + seconds[1], *(0 * seconds[2:])])


@dataclass(frozen=True)
class CrossFit(Job):
    """Gives the `ModelEvidence` of the model of all rows, with that of each fold's."""

    whole: ModelInputs
    crossing: Crossing
    model: Model

    place = Place.THIS_PROCESS

    @property
    def needs(self) -> list[Job]:
        return [FitModel(rows, self.model) for rows in (self.whole, *self.crossing.folds)]

    def _out_of_fold(self, kind: Kind, folds: Sequence[ModelEvidence]) -> EvidenceTable:
        held = (np.arange(len(rows.calibration)) for rows in self.crossing.folds)
        by_fold = [one.table(0, kind).evidence(own) for one, own in zip(folds, held, strict=True)]
        evidence = out_of_fold(kind, by_fold, self.crossing.fold_of_row)
        return EvidenceTable(kind, kind.to_arrays(evidence))

    def _joined(self, whole: ModelEvidence, *folds: ModelEvidence) -> ModelEvidence:
        borrowed = [_as_tuning(seconds) for fold in folds for seconds in fold.borrowed]
        return replace(
            whole,
            seconds=whole.seconds + sum(_as_tuning(fold.seconds) for fold in folds),
            borrowed=[*whole.borrowed, *borrowed],
            folds=folds,
            out_of_fold={kind: self._out_of_fold(kind, folds) for kind in self.model.gives},
        )

    def task(self, inputs: Sequence[ModelEvidence]) -> Task:
        return lambda _: self._joined(*inputs)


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
        if self.split.crossing:
            return CrossFit(self.split.model_inputs, self.split.crossing, self.model)
        if self.model.learns:
            return FitModel(self.split.model_inputs, self.model)
        return GivenEvidence(self.split.dataset, self.model)

    @property
    def test(self) -> int:
        """The table that has the test rows."""
        return self.split.model_inputs.tests.index(self.split.test) if self.model.learns else 0

    def _tested(self, rows: ModelInputs) -> Array:
        """The test rows' places in their table, from a model of these inputs."""
        above = 0 if self.test else len(rows.calibration)
        return above + self.split.test_places

    def evidence(self, source: ModelEvidence, kind: Kind) -> SplitEvidence:
        split = self.split
        held, tested = split.rows["calibration"], split.rows["test"]
        if self.model.learns:
            held, tested = split.calibration_places, self._tested(split.model_inputs)
        first = source.out_of_fold[kind] if split.crossing else source.table(0, kind)
        return SplitEvidence(first, held, source.table(self.test, kind), tested)

    def fold_proba(self, source: ModelEvidence, kind: Kind) -> tuple[Array, Array]:
        """That input, of the calibration rows and of the test rows."""
        crossing, places = self.split.crossing, self.split.calibration_places
        assert crossing
        held = kind.probabilities(source.out_of_fold[kind].evidence(places))
        tested = [
            fold.table(self.test, kind).evidence(self._tested(rows))
            for fold, rows in zip(source.folds, crossing.folds, strict=True)
        ]
        return in_own_fold(held, crossing.fold_of_row[places], len(tested)), side_by_side(
            kind, tested
        )

    def times(self, source: ModelEvidence) -> tuple[Seconds, frozenset[Seconds]]:
        split = self.split
        answered = split.crossing.fold_of_row if split.crossing else split.model_inputs.calibration
        return source.times(self.test, len(split.calibration_places) / max(len(answered), 1))
