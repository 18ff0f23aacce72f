"""A report's `collect` step, which saves what it needs of the data for later rendering."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..core.arrays import Arrays, storable
from ..core.design import PARTS
from ..core.evidence import PROBA
from ..core.hashing import key_of
from ..data.splits import Split
from ..execution.job import Job
from ..execution.protocol import Channel, Task
from ..learning.model import Model
from ..plugins.base import argument_names, call_with
from ..plugins.catalogue import Catalogue
from ..plugins.records import ReportPlugin
from .model_evidence import ModelEvidence, SplitEvidence
from .model_jobs import ModelOnSplit


def _collect(report: ReportPlugin, offered: Mapping[str, Any], channel: Channel) -> Arrays:
    assert report.collect
    return storable(call_with(report.collect, offered), "What collect returns")


@dataclass(frozen=True)
class Collect(Job):
    report: ReportPlugin
    split: Split
    models: tuple[tuple[Model, Model], ...]  # each as the run names it, and as it is at this level
    tolerant = True

    def _asks_for(self, name: str) -> bool:
        assert self.report.collect
        return name in argument_names(self.report.collect)

    @property
    def _sources(self) -> dict[str, ModelOnSplit]:
        """Of the models whose probabilities it gets, by name."""
        return {
            model.text: ModelOnSplit(self.split, form)
            for model, form in self.models
            if self._asks_for("proba") and PROBA in form.gives and not form.alternatives
        }

    @property
    def needs(self) -> list[Job]:
        return [on.job for on in self._sources.values()]

    @property
    def time_limits(self) -> int:
        return 0 if self.report.builtin else 1

    def _probabilities(self, inputs: Sequence[ModelEvidence | None]) -> dict[str, SplitEvidence]:
        return {
            name: on.evidence(source, PROBA)
            for (name, on), source in zip(self._sources.items(), inputs, strict=True)
            if source and not source.refusal(on.test)
        }

    def key(self, inputs: Sequence[ModelEvidence | None], catalogue: Catalogue) -> str:
        split = self.split
        proba = [(model, output.digest) for model, output in self._probabilities(inputs).items()]
        rows = split.dataset.checksum, split.model_inputs.digest, split.seed, split.name.level
        return key_of("collect", catalogue.hash_of(self.report), rows, proba)

    def task(self, inputs: Sequence[ModelEvidence | None]) -> Task:
        split = self.split
        proba = {
            model: (PROBA.check(output.calibration), PROBA.check(output.test))
            for model, output in self._probabilities(inputs).items()
        }
        offered = {
            "y": split.y,
            "classes": split.dataset.classes,
            "proba": proba,
            "seed": split.seed,
        }
        if self._asks_for("X"):
            offered["X"] = {part: split.features(part) for part in PARTS}
        return partial(_collect, self.report, offered)
