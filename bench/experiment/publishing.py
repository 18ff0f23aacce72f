"""Running the reports on results, and saving what they give."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Arrays
from ..core.hashing import content_hash, key_of
from ..core.messages import say, warn
from ..execution.executors import Executor, InProcess
from ..execution.progress import Progress
from ..execution.protocol import FAILED, NOT_APPLICABLE, OK, Channel, Outcome
from ..execution.scheduler import Job, Scheduler, run_alone
from ..execution.store import Store
from ..plugins.base import Plugin
from ..plugins.fingerprint import engine_fingerprint, fingerprint
from ..reporting import folder
from ..reporting.exhibit import Exhibit
from ..reporting.rendering import Rendered, _files, _from_arrays, _render, _to_arrays
from ..reporting.results import Results
from ..reporting.tables import as_csv

_ENGINE = ("publishing", "tables", "comparison", "ranking", "statistics", "results", "metrics")
_TEXT_STAYS_TEXT: Any = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}


def _run_report(
    report: Plugin, results: Results, earlier: list[Rendered], channel: Channel
) -> Arrays:
    import matplotlib

    prefix = f"collected.{report.name}."
    collected = {
        key.removeprefix(prefix): array
        for key, array in results._arrays.items()
        if key.startswith(prefix)
    }
    with matplotlib.rc_context(_TEXT_STAYS_TEXT):
        given = report(
            params=report.defaults, results=results, collected=collected, exhibits=earlier
        )
        items = (
            given
            if isinstance(given, Iterator | list | tuple)
            else []
            if given is None
            else [given]
        )
        names = (report.name + (f"-{number}" if number > 1 else "") for number in range(1, 10_000))
        exhibits = (
            item if isinstance(item, Exhibit) else Exhibit(next(names), item, report.summary)
            for item in items
        )
        return _to_arrays([_render(exhibit, results.manifest["notes"]) for exhibit in exhibits])


def _outcomes(
    results: Results,
    reports: Sequence[Plugin],
    inputs: str,
    executor: Executor,
    store: Store | None,
) -> dict[Plugin, Outcome]:
    outcomes: dict[Plugin, Outcome] = {}

    def job(report: Plugin) -> Job:
        key = key_of("report", fingerprint(report), inputs)
        task = partial(_run_report, report, results, [])
        return Job(
            f"report {report.name}",
            key,
            lambda _: task,
            partial(outcomes.__setitem__, report),
            timed=not report.builtin,
        )

    scheduler = Scheduler(executor, store, Progress(len(reports)))
    scheduler.add(list(map(job, reports)))
    scheduler.finish()
    return outcomes


def publish(
    results: Results, reports: Sequence[Plugin], out: Path, executor: Executor, store: Store | None
) -> list[Rendered]:
    """Render the reports and write the folder. With no store, earlier files of reports that are not here stay.

    A report that fails is noted in the manifest's `failures`, and costs nothing else.
    """
    predictions, failures = folder.pack_predictions(results._arrays), results.manifest["failures"]
    about = {
        key: value
        for key, value in results.manifest.items()
        if key not in ("files", "command", "failures")
    }
    inputs = key_of(
        engine_fingerprint(*_ENGINE), content_hash(np.frombuffer(predictions, np.uint8)), about
    )
    reports = [report for report in reports if f"collection for {report.name}" not in failures]
    gatherers = [report for report in reports if "exhibits" in report.inputs]
    others = [report for report in reports if report not in gatherers]
    outcomes = _outcomes(results, others, inputs, executor, store)
    rendered: list[Rendered] = []
    for report in others + gatherers:
        label, task = f"report {report.name}", partial(_run_report, report, results, rendered)
        failures.pop(label, None)
        outcome = outcomes.get(report) or run_alone(
            InProcess() if report.builtin else executor, task
        )
        items = _from_arrays(outcome.value) if outcome.status == OK else []
        for message in outcome.warnings:
            warn(f"{label}: {message}")
        if twice := _files(items).keys() & _files(rendered).keys():
            failures[label] = f"Another report already writes {min(twice)}."
        elif outcome.status == FAILED:
            failures[label] = outcome.reason
        elif outcome.status == NOT_APPLICABLE:
            say(f"The {label} is left out: {outcome.reason}")
        else:
            rendered += items
    files = {
        folder.PREDICTIONS: predictions,
        folder.TABLE: as_csv(results.table),
        **_files(rendered),
    }
    folder.write(out, results.manifest, files, keep_others=store is None)
    return rendered
