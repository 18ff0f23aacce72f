"""Running the reports on results, and saving what they give."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import folder
from .errors import MethodError
from .execution.executors import Executor, InProcess
from .execution.protocol import FAILED, NOT_APPLICABLE, OK, Channel, Outcome
from .execution.scheduler import Job, Scheduler, run_alone
from .exhibit import Exhibit
from .messages import Progress, printable, say, warn
from .plugins.fingerprint import engine_fingerprint, fingerprint
from .plugins.plugin import Plugin
from .results import Results
from .splits import content_hash
from .store import Arrays, Store, key_of, pack_json, unpack_json
from .tables import Cells, as_csv, as_latex, as_markdown, as_text, markdown_text, wrapped

_ENGINE = ("publishing", "tables", "comparison", "ranking", "statistics", "results", "metrics")
_TEXT_STAYS_TEXT: Any = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}


@dataclass(frozen=True)
class Rendered:
    """An exhibit as files. A table also has `cells`, and a plain text has `text`."""

    name: str
    title: str
    note: str
    show: bool
    cells: Cells | None = None
    text: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)

    def for_terminal(self, width: int) -> str:
        if self.cells:
            return as_text(self.cells, width)
        return "\n".join(wrapped(line, width) for line in printable(self.text or "").splitlines())


def _figure_files(name: str, figure: Any) -> dict[str, bytes]:
    files = {}
    for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
        stream = io.BytesIO()
        figure.savefig(stream, format=suffix, dpi=130, metadata=metadata)
        figure.set_layout_engine("none")  # laid out once, which is most of the cost
        files[f"{name}.{suffix}"] = stream.getvalue()
    return files


def _render(exhibit: Exhibit, notes: Sequence[str]) -> Rendered:
    name, content = exhibit.name, exhibit.content
    if not re.fullmatch(r"\w[\w.-]*", name) or name in ("results", folder.MANIFEST, folder.TABLE, folder.PREDICTIONS):
        raise MethodError(f"{name!r} cannot name an exhibit's file.")
    rendered = partial(Rendered, name, exhibit.title, exhibit.note, exhibit.show)
    if isinstance(content, pd.DataFrame | pd.Series):
        named = isinstance(content, pd.Series) or content.index.names != [None] or content.index.dtype.kind != "i"
        table = content.reset_index() if named else content
        cells = Cells.of(table, exhibit.title, [*exhibit.note.splitlines(), *notes])
        data = table if exhibit.data is None else exhibit.data
        csv = as_csv(data.assign(caveat=" ".join(notes)) if notes else data)
        files = {f"{name}.csv": csv, f"{name}.md": as_markdown(cells).encode(), f"{name}.tex": as_latex(cells).encode()}
        return rendered(cells=cells, files=files)
    if isinstance(content, str) and Path(name).suffix:
        return rendered(files={name: content.encode()})
    if isinstance(content, str):
        return rendered(text=content, files={f"{name}.md": markdown_text(content).encode() + b"\n"})
    if hasattr(content, "savefig"):
        return rendered(files=_figure_files(name, content))
    raise MethodError(f"A report gives DataFrames, figures or texts, not {type(content).__name__}.")


def _run_report(report: Plugin, results: Results, earlier: list[Rendered], channel: Channel) -> Arrays:
    import matplotlib

    prefix = f"collected.{report.name}."
    collected = {key.removeprefix(prefix): array for key, array in results._arrays.items() if key.startswith(prefix)}
    with matplotlib.rc_context(_TEXT_STAYS_TEXT):
        given = report(params=report.defaults, results=results, collected=collected, exhibits=earlier)
        items = given if isinstance(given, Iterator | list | tuple) else [] if given is None else [given]
        names = (report.name + (f"-{number}" if number > 1 else "") for number in range(1, 10_000))
        exhibits = (item if isinstance(item, Exhibit) else Exhibit(next(names), item, report.summary) for item in items)
        return _to_arrays([_render(exhibit, results.manifest["notes"]) for exhibit in exhibits])


def _files(rendered: Sequence[Rendered]) -> dict[str, bytes]:
    return {name: content for item in rendered for name, content in item.files.items()}


def _to_arrays(rendered: Sequence[Rendered]) -> Arrays:
    files = {name: np.frombuffer(content, np.uint8) for name, content in _files(rendered).items()}
    return {"index": pack_json([asdict(item) | {"files": list(item.files)} for item in rendered]), **files}


def _from_arrays(arrays: Arrays) -> list[Rendered]:
    return [
        Rendered(
            **item
            | {
                "cells": item["cells"] and Cells(**item["cells"]),
                "files": {n: arrays[n].tobytes() for n in item["files"]},
            }
        )
        for item in unpack_json(arrays["index"])
    ]


def _outcomes(
    results: Results, reports: Sequence[Plugin], inputs: str, executor: Executor, store: Store | None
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
    about = {key: value for key, value in results.manifest.items() if key not in ("files", "command", "failures")}
    inputs = key_of(engine_fingerprint(*_ENGINE), content_hash(np.frombuffer(predictions, np.uint8)), about)
    reports = [report for report in reports if f"collection for {report.name}" not in failures]
    gatherers = [report for report in reports if "exhibits" in report.inputs]
    others = [report for report in reports if report not in gatherers]
    outcomes = _outcomes(results, others, inputs, executor, store)
    rendered: list[Rendered] = []
    for report in others + gatherers:
        label, task = f"report {report.name}", partial(_run_report, report, results, rendered)
        failures.pop(label, None)
        outcome = outcomes.get(report) or run_alone(InProcess() if report.builtin else executor, task)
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
    files = {folder.PREDICTIONS: predictions, folder.TABLE: as_csv(results.table), **_files(rendered)}
    folder.write(out, results.manifest, files, keep_others=store is None)
    return rendered
