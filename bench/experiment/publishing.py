"""Running the reports on results, and saving what they give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..core.arrays import Arrays
from ..core.atomic import writing_to
from ..core.design import FAILED, NOT_APPLICABLE
from ..core.errors import MethodError
from ..core.hashing import content_hash, key_of
from ..core.messages import say, warn
from ..execution.job import Job, Place
from ..execution.protocol import Channel, Outcome, Task
from ..execution.scheduler import Scheduler
from ..plugins.catalogue import Catalogue
from ..plugins.records import ReportPlugin
from ..reporting import folder, frames, stored
from ..reporting.folder import Content
from ..reporting.formats.spreadsheet import as_csv
from ..reporting.record import Record, collection_label, report_label
from ..reporting.rendering import Rendered, files_of, pack_rendered, render, unpack_rendered
from ..reporting.results import Results
from .options import EXECUTION


class Exhibition:
    """Where a user's report and a built-in one write the same file, the user's is kept."""

    def __init__(self) -> None:
        self._shown: list[tuple[ReportPlugin, Rendered]] = []

    def add(self, report: ReportPlugin, items: Sequence[Rendered]) -> None:
        peers = [item for other, item in self._shown if other.builtin == report.builtin]
        twice = files_of(items).keys() & files_of(peers).keys()
        if twice:
            raise MethodError(f"Another report already writes {min(twice)}.")
        self._shown += [(report, item) for item in items]
        users_files = files_of([item for other, item in self._shown if not other.builtin])
        for other, item in list(self._shown):
            taken = item.files.keys() & users_files.keys()
            if other.builtin and taken:
                warn(f"Your report writes {min(taken)}, so the built-in {item.name} is left out.")
                self._shown.remove((other, item))

    @property
    def items(self) -> list[Rendered]:
        return [item for _, item in self._shown]


def _render(
    report: ReportPlugin, results: Results, others: Sequence[Rendered], channel: Channel
) -> Arrays:
    return pack_rendered(render(report, results, others))


@dataclass(frozen=True, eq=False)
class _Render(Job):
    """`digest` is the hash of all that the report is shown, if its exhibits are to be stored."""

    report: ReportPlugin
    results: Results
    digest: str | None = None
    others: Sequence[Rendered] = ()

    @property
    def place(self) -> Place:
        return Place.SPARE_CORE if self.report.builtin else Place.LOCAL_WORKER

    @property
    def time_limits(self) -> int:
        return 0 if self.report.builtin else 1

    def key(self, inputs: Sequence[Any], catalogue: Catalogue) -> str | None:
        if self.digest is None:
            return None
        return key_of("report", catalogue.hash_of(self.report), self.digest)

    def task(self, inputs: Sequence[Any]) -> Task:
        return partial(_render, self.report, self.results, self.others)

    def value(self, inputs: Sequence[Any], result: Arrays) -> list[Rendered]:
        return unpack_rendered(result)


def _digest(record: Record, files: Mapping[str, Content]) -> str:
    """How the work was done changes no report."""
    suite = dict(record.manifest.suite) | dict.fromkeys(one.key for one in EXECUTION)
    about = replace(record.manifest, suite=suite, files={}, command=None, failures={})
    return key_of(*map(folder.hash_of, [*files.values(), stored.manifest_file(about)]))


def _digest_for_page(record: Record, digest: str, others: Sequence[Rendered]) -> str:
    packed = pack_rendered(others)
    shown = content_hash(list(packed), *packed.values())
    return key_of(digest, record.manifest.command, record.manifest.failures, shown)


def _files(results: Results, record: Record, scratch: Path) -> dict[str, Content]:
    """Those that are no report's."""
    with writing_to(scratch.parent):
        stored.write_predictions(record, scratch / stored.PREDICTIONS)
    files: dict[str, Content] = {
        stored.PREDICTIONS: scratch / stored.PREDICTIONS,
        stored.TABLE: as_csv(results.table),
    }
    if results.timings["train"].notna().any():
        files[stored.TIMINGS] = as_csv(results.timings)
    splits = frames.splits_frame(record)
    return files if splits.empty else files | {stored.SPLITS: as_csv(splits)}


def _exhibit(exhibition: Exhibition, report: ReportPlugin, outcome: Outcome) -> dict[str, str]:
    """Add what a report gave, or else give its failure."""
    label = report_label(report.name)
    for message in outcome.warnings:
        warn(f"{label}: {message}")
    if outcome.status == FAILED:
        return {label: outcome.reason}
    if outcome.status == NOT_APPLICABLE:
        say(f"The {label} is left out: {outcome.reason}")
        return {}
    try:
        exhibition.add(report, outcome.value)
    except MethodError as error:
        return {label: str(error)}
    return {}


def _run_reports(
    reports: Sequence[ReportPlugin], results: Results, digest: str, scheduler: Scheduler
) -> tuple[list[Rendered], dict[str, str]]:
    """Their exhibits, and the run's failures as they now are."""
    record = results._record
    failures = dict(record.manifest.failures)
    reports = [report for report in reports if collection_label(report.name) not in failures]
    for report in reports:
        failures.pop(report_label(report.name), None)
    exhibition = Exhibition()

    jobs = [_Render(report, results, digest) for report in reports if not report.gathers]
    outcomes = scheduler.outcomes(jobs)
    for job in jobs:
        failures |= _exhibit(exhibition, job.report, outcomes[job])

    for report in (report for report in reports if report.gathers):
        so_far = record.with_manifest(failures=failures)
        # A user's page may well read a template, which no hash covers.
        key = _digest_for_page(so_far, digest, exhibition.items) if report.builtin else None
        outcome = scheduler.outcome(_Render(report, Results(so_far), key, exhibition.items))
        failures |= _exhibit(exhibition, report, outcome)
    return exhibition.items, failures


def publish(
    record: Record,
    reports: Sequence[ReportPlugin],
    out: Path,
    scheduler: Scheduler,
    keep_others: bool = False,
) -> tuple[Results, list[Rendered]]:
    """Render the reports, and write the folder as `folder.write` does.

    A report that fails is noted in the manifest's `failures`, and costs nothing else.
    """
    results = Results(record)
    with TemporaryDirectory(prefix="bench-") as scratch:
        files = _files(results, record, Path(scratch))
        exhibits, failures = _run_reports(reports, results, _digest(record, files), scheduler)
        exhibited = files_of(exhibits)
        for name in exhibited.keys() & files.keys():
            warn(f"Your report writes {name}, so the built-in file of that name is left out.")
        manifest = replace(record.manifest, failures=failures)
        manifest = folder.write(out, manifest, {**files, **exhibited}, keep_others)
    return Results(replace(record, manifest=manifest)), exhibits
