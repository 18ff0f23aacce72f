"""All that a run leaves behind, from which every report can be made again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..core.arrays import Array, Arrays
from ..core.design import SplitName
from ..scoring.records import DatasetFacts, MetricFacts, Row


@dataclass(frozen=True)
class Manifest:
    """What was run.

    suite: the keys of a suite file, resolved.
    failures: why each metric, collection or report that failed did so.
    files: the SHA-256 of each file of the folder that this was read from.
    """

    suite: Mapping[str, Any]
    versions: Mapping[str, str]
    datasets: list[DatasetFacts]
    metrics: Mapping[str, MetricFacts]
    reports: list[str]
    notes: list[str]
    failures: Mapping[str, str]
    rank_by: str
    against: str | None
    command: str | None
    files: Mapping[str, str] = field(default_factory=dict)

    @property
    def experiment(self) -> tuple[Any, ...]:
        """Equal for two runs of the same methods on the same splits."""
        data = sorted((dataset.name, dataset.checksums) for dataset in self.datasets)
        compared = [sorted(self.suite[key]) for key in ("models", "methods")]
        splits = [self.suite[key] for key in ("seeds", "calibration", "test")]
        return data, compared, splits


@dataclass(frozen=True, eq=False)
class Truth:
    """A split's test labels and, if they were held out by group, their groups."""

    labels: Array
    groups: Array | None


@dataclass(frozen=True)
class CurvePoint:
    """A rule's sets on the test rows of a dataset's first split, at one value of its parameter."""

    dataset: str
    model: str
    rule: str
    value: float
    size: float
    coverage: float


@dataclass(frozen=True, eq=False)
class Record:
    """`rows` are in order of dataset and seed. `collected` has each report's arrays."""

    manifest: Manifest
    rows: list[Row]
    truths: Mapping[SplitName, Truth]
    curves: list[CurvePoint]
    collected: Mapping[str, Arrays]

    def with_manifest(self, **changes: Any) -> "Record":
        return replace(self, manifest=replace(self.manifest, **changes))


def report_label(name: str) -> str:
    """How `failures` names a report."""
    return f"report {name}"


def collection_label(name: str) -> str:
    """How `failures` names a report's `collect` step."""
    return f"collection for {name}"
