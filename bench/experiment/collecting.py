"""A report's `collect` step, which saves what it needs of the data for later rendering."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..core.arrays import Arrays, storable
from ..core.evidence import PROBA
from ..core.hashing import key_of
from ..data.splits import PARTS, Split
from ..execution.job import Job
from ..execution.protocol import Channel, Task
from ..learning.model import Model
from ..plugins.base import argument_names, call_with
from ..plugins.catalogue import Catalogue
from ..plugins.records import ReportPlugin
from .jobs import Train
from .tasks import Learned, Output


def _collect(report: ReportPlugin, offered: Mapping[str, Any], channel: Channel) -> Arrays:
    assert report.collect
    return storable(call_with(report.collect, offered), "What collect returns")


@dataclass(frozen=True)
class Collect(Job):
    report: ReportPlugin
    split: Split
    models: tuple[Model, ...]
    tolerant = True

    def _asks_for(self, name: str) -> bool:
        assert self.report.collect
        return name in argument_names(self.report.collect)

    @property
    def needs(self) -> list[Train]:
        if not self._asks_for("proba"):
            return []
        settled = (model for model in self.models if not model.alternatives)
        return [Train(self.split, model) for model in settled if PROBA in model.gives]

    @property
    def timed(self) -> bool:
        return not self.report.builtin

    def _probabilities(self, inputs: Sequence[Learned | None]) -> dict[str, Output]:
        trainings = zip(self.needs, inputs, strict=True)
        return {job.model.text: learned.outputs[PROBA] for job, learned in trainings if learned}

    def key(self, inputs: Sequence[Learned | None], catalogue: Catalogue) -> str:
        split = self.split
        proba = [(model, output.digest) for model, output in self._probabilities(inputs).items()]
        rows = split.dataset.checksum, split.model_inputs, split.seed
        return key_of("collect", catalogue.hash_of(self.report), rows, proba)

    def task(self, inputs: Sequence[Learned | None]) -> Task:
        split = self.split
        outputs = self._probabilities(inputs).items()
        offered = {
            "y": split.y,
            "classes": split.dataset.classes,
            "proba": {model: (output.calibration, output.test) for model, output in outputs},
            "seed": split.seed,
        }
        if self._asks_for("X"):
            offered["X"] = {part: split.features(part) for part in PARTS}
        return partial(_collect, self.report, offered)
