"""All that a run leaves behind, from which every report can be made again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..core.arrays import Arrays, unpack_sets
from ..core.design import Level, SplitName, usual_level
from ..core.hashing import key_of
from ..scoring.metrics import Predictions
from ..scoring.result_rows import DatasetFacts, MetricFacts, Row, Truth


@dataclass(frozen=True)
class Manifest:
    """What was run.

    suite: every key of a suite file, as the run used it.
    experiment: a hash, equal for two runs of the same methods on the same splits and inputs.
    levels: every level of the run. With no sweep there is one, which is empty.
    labels: short names, by the methods' full names.
    glossary: the meaning of each metric, and of each part of a method.
    failures: why each metric, collection or report that failed did so.
    stored: the command that made the stored rows of each origin.
    files: the SHA-256 of each file of the folder that this was read from.
    """

    suite: Mapping[str, Any]
    experiment: str
    test_names: list[str]
    versions: Mapping[str, str]
    datasets: list[DatasetFacts]
    metrics: Mapping[str, MetricFacts]
    reports: list[str]
    notes: list[str]
    failures: Mapping[str, str]
    rank_by: str
    against: str | None
    command: str | None
    levels: list[dict[str, Any]]
    labels: Mapping[str, str]
    glossary: Mapping[str, str]
    stored: Mapping[str, str | None] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)


def experiment_hash(
    datasets: Sequence[DatasetFacts], design: Mapping[str, Any], levels: Sequence[Mapping[str, Any]]
) -> str:
    """`design` has the options that shape the results. The order within a list does not."""
    data = sorted((one.name, one.checksums, one.inputs_checksum) for one in datasets)
    unordered = {key: sorted(own) if isinstance(own, list) else own for key, own in design.items()}
    return key_of(data, unordered, levels)


@dataclass(frozen=True)
class CurvePoint:
    """A rule's sets on the test rows of a dataset's first split, at one value of its parameter."""

    dataset: str
    model: str
    rule: str
    value: float
    size: float
    coverage: float
    determinacy: float | None = None
    single_accuracy: float | None = None


@dataclass(frozen=True, eq=False)
class Record:
    """`rows` go by dataset, seed, fold and level. `collected` has each report's arrays."""

    manifest: Manifest
    rows: list[Row]
    truths: Mapping[SplitName, Truth]
    curves: list[CurvePoint]
    collected: Mapping[str, Arrays]

    def dataset_of(self, row: Row) -> DatasetFacts:
        return next(one for one in self.manifest.datasets if one.name == row.split.dataset)

    def predictions(self, row: Row) -> Predictions:
        assert row.sets is not None
        dataset, truth = self.dataset_of(row), self.truths[row.split]
        sets = unpack_sets(row.sets, len(dataset.classes))
        context = dataset.inputs | truth.inputs | {"classes": dataset.classes}
        return Predictions.of(truth.labels, sets, row.top, context)

    def _counted(self, dataset: DatasetFacts, truths: Mapping[SplitName, Truth]) -> DatasetFacts:
        """With the test rows of its first split there, which a level can change."""
        own = (truth for split, truth in truths.items() if split.dataset == dataset.name)
        first = next(own, None)
        if first is None:
            return dataset
        return replace(dataset, rows={**dataset.rows, "test": len(first.labels)})

    def at(self, level: Level) -> "Record":
        """Curves and what was collected are of the usual level alone."""
        truths = {split: truth for split, truth in self.truths.items() if split.level == level}
        datasets = [self._counted(dataset, truths) for dataset in self.manifest.datasets]
        manifest = replace(self.manifest, levels=[dict(level)], datasets=datasets)
        rows = [row for row in self.rows if row.split.level == level]
        if dict(level) == usual_level(self.manifest.levels):
            return Record(manifest, rows, truths, self.curves, self.collected)
        return Record(manifest, rows, truths, [], {})

    def with_manifest(self, **changes: Any) -> "Record":
        return replace(self, manifest=replace(self.manifest, **changes))


def report_label(name: str) -> str:
    """How `failures` names a report."""
    return f"report {name}"


def collection_label(name: str) -> str:
    """How `failures` names a report's `collect` step."""
    return f"collection for {name}"
