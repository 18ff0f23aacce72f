"""The stored rows of other runs of the same design, which join a run's leaderboard."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, count, product
from pathlib import Path
from typing import Any

from ..core.design import Seconds, SplitName
from ..core.errors import InputError, listed
from ..core.messages import say
from ..plugins.limits import UTILITY
from ..plugins.records import MetricPlugin
from ..reporting.record import CurvePoint, Record
from ..reporting.stored import read_record
from ..scoring.comparison import entry_name
from ..scoring.result_rows import DatasetFacts, Entry, Row
from .options import Study

PUBLISHED = "published"
PUBLISHED_FOLDER = Path(__file__).parents[1] / PUBLISHED

_PROTOCOL = ("seeds", "folds", "cross", "refit", "stratify", "test", "calibration", "resamples")
_ROUNDING = 1e-9


def _refusal(name: str, why: str) -> InputError:
    return InputError(f"The rows of {name} cannot join this run: {why}")


def _check_protocol(name: str, record: Record, study: Study, levels: Sequence[Any]) -> None:
    """A run that resamples nothing can leave the stored resamples unused."""
    idle = ["calibration", "refit"] * bool(study.cross) + ["resamples"] * (not study.resamples)
    if not any(dataset.splits for dataset in record.manifest.datasets):
        raise _refusal(
            name, "they have no record of their splits, as before version 0.2. Run them again."
        )
    theirs = record.manifest.suite
    differing = [key for key in _PROTOCOL if key not in idle and theirs[key] != getattr(study, key)]
    if differing:
        own = ", ".join(f"{key}={getattr(study, key)}" for key in differing)
        stored = ", ".join(f"{key}={theirs[key]}" for key in differing)
        advice = f"Run --suite {theirs['name']}." if name == PUBLISHED else "Give the same."
        raise _refusal(name, f"their protocol has {stored}, and this has {own}. {advice}")
    if theirs.get("delay", 0) != study.delay and any(
        row.promise and row.promise.is_long_run for row in record.rows
    ):
        raise _refusal(
            name, f"their labels came with delay={theirs.get('delay', 0)}. Give the same."
        )
    if record.manifest.levels != list(map(dict, levels)):
        raise _refusal(name, "their sweep or their test files differ. Give the same.")


def _check_dataset(name: str, record: Record, own: DatasetFacts) -> None:
    stored = {dataset.name: dataset for dataset in record.manifest.datasets}
    if own.name not in stored:
        raise _refusal(name, f"they have no dataset {own.name}, but only {listed(stored)}.")
    theirs = stored[own.name]
    differences = {
        "the data": theirs.checksums != own.checksums or theirs.condition != own.condition,
        "the segments, costs or unknown labels": theirs.inputs_checksum != own.inputs_checksum,
        "the splits": theirs.splits != own.splits,
    }
    for what in filter(differences.get, differences):
        raise _refusal(name, f"{what} of {own.name} are not the same. Run their methods again.")


class StoredRows:
    """A method that the run computes, or that an earlier folder has, is taken from no other.

    entries: the methods that join.
    commands: that made the rows of each origin.
    labels, glossary: as in a manifest.
    """

    def __init__(
        self, study: Study, levels: Sequence[Any], computed: Collection[Entry], on_outputs: bool
    ) -> None:
        published = PUBLISHED_FOLDER / ("outputs" if on_outputs else "tables")
        self._records = {
            name: read_record(published if name == PUBLISHED else Path(name))
            for name in study.with_
        }
        self.entries: list[Entry] = []
        self.commands: dict[str, str | None] = {}
        self.labels: dict[str, str] = {}
        self.glossary: dict[str, str] = {}
        self._rows: dict[SplitName, list[Row]] = defaultdict(list)
        for name, record in self._records.items():
            _check_protocol(name, record, study, levels)
            self._add(name, record, {*computed, *self.entries}, bool(study.resamples))

    def _add(self, name: str, record: Record, taken: Collection[Entry], resamples: bool) -> None:
        own = dict.fromkeys(row.entry for row in record.rows if not row.baseline)
        twice = [entry_name(*entry) for entry in own if entry in taken]
        if twice:
            say(f"The run has these already, so they are not taken from {name}: {listed(twice)}.")
        joining = [entry for entry in own if entry not in taken]
        self.entries += joining
        names = {entry_name(*entry) for entry in joining}
        manifest = record.manifest
        self.labels |= {key: label for key, label in manifest.labels.items() if key in names}
        self.glossary |= manifest.glossary
        for row in record.rows:
            if row.baseline:
                origin = name
            elif row.entry in taken:
                continue
            elif row.stored:
                origin = self._origin(row.stored, manifest.stored[row.stored])
            else:
                origin = self._origin(name, manifest.command)
            changes = row.changes if resamples else None
            self._rows[row.split].append(
                replace(row, stored=origin, changes=changes, seconds=Seconds())
            )

    def _origin(self, name: str, command: str | None) -> str:
        """A folder may hold rows of an earlier run into a folder of the same name."""
        names = chain([name], (f"{name} ({number})" for number in count(2)))
        return next(own for own in names if self.commands.setdefault(own, command) == command)

    def check_can_rank(self, metrics: Iterable[MetricPlugin]) -> None:
        """Or else only the run's own methods would be ranked, and one of them would win."""
        for (name, record), metric in product(self._records.items(), metrics):
            facts = record.manifest.metrics.get(metric.name)
            is_stored = (facts and metric.builtin and not facts.plugin) or UTILITY.fullmatch(
                metric.name
            )
            from_sets = record.truths and (facts or not metric.needs_more_than_sets)
            if not (is_stored or from_sets):
                raise _refusal(
                    name,
                    f"they have no score of {metric.name}, nor what it takes to compute one. Run "
                    "their methods again.",
                )

    @property
    def notes(self) -> list[str]:
        notes = []
        for origin, command in self.commands.items():
            rows = (row for own in self._rows.values() for row in own if row.stored == origin)
            methods = dict.fromkeys(entry_name(*row.entry) for row in rows if not row.baseline)
            which = f" ({listed(methods)})" * (len(self.commands) > 1)
            notes.append(
                f"† marks stored rows, which this run did not compute. Those from {origin}{which} "
                f"were made by `{command or 'bench.run'}`."
            )
        return notes

    def check_datasets(self, datasets: Iterable[DatasetFacts]) -> None:
        for dataset in datasets:
            for name, record in self._records.items():
                _check_dataset(name, record, dataset)

    def on(self, split: SplitName) -> list[Row]:
        return self._rows.get(split, [])

    def curves(self, drawn: Sequence[CurvePoint], datasets: Collection[str]) -> list[CurvePoint]:
        """Those that the run has not drawn itself."""
        owners: dict[tuple[str, str, str], str | None] = {
            (point.dataset, point.model, point.rule): None for point in drawn
        }
        return [
            point
            for name, record in self._records.items()
            for point in record.curves
            if point.dataset in datasets
            and owners.setdefault((point.dataset, point.model, point.rule), name) == name
        ]


def with_baselines_once(rows: Sequence[Row]) -> list[Row]:
    """One split's rows, computed and then stored. A model's baselines must all agree."""
    firsts: dict[str, Row] = {}
    for row in (row for row in rows if row.baseline):
        first = firsts.setdefault(row.model, row)
        if abs(row.score("acc") - first.score("acc")) > _ROUNDING:
            where = f"in {first.stored}" if first.stored else "here"
            raise _refusal(
                row.stored,
                f"on {row.split}, the top class of {row.model} has the accuracy "
                f"{row.score('acc'):.4f} there, but {first.score('acc'):.4f} {where}. The model or "
                "a library has changed, so run their methods again.",
            )
    return [row for row in rows if not row.baseline or row is firsts[row.model]]
