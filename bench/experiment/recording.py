"""Scoring a run's answers, and gathering them into `Results`."""

import json
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Array, Arrays
from ..core.errors import listed
from ..core.messages import warn
from ..core.version import __version__
from ..execution.executors import Executor
from ..execution.protocol import OK, Channel, Outcome
from ..execution.scheduler import run_alone
from ..method import Method
from ..plugins.base import Plugin
from ..plugins.fingerprint import fingerprint, library_version
from ..reporting.results import Results, unpack_sets
from ..scoring.metrics import Predictions, mean_score, row_scores
from .loading import Source
from .pipeline import Answer, SplitRun
from .plan import Plan

_LIBRARIES = ("numpy", "scipy", "pandas", "sklearn", "mapie", "optuna")


def _plugin_scores(
    metric: Plugin, y: Array, n_classes: int, answers: Sequence[Answer], channel: Channel
) -> Any:
    scores = [
        row_scores(metric, Predictions.of(y, unpack_sets(a.sets, n_classes), a.top))
        for a in answers
    ]
    return [(mean_score(metric, rows), rows) for rows in scores]


def _describe(source: Source) -> dict[str, Any]:
    if not source.splits:
        return {"name": source.name, "classes": [], "checksums": []}
    first = source.splits[0]
    checksums = list(dict.fromkeys(split.dataset.checksum for split in source.splits))
    return {
        "name": source.name,
        "classes": list(map(str, first.dataset.classes)),
        "checksums": checksums,
        "rows": {part: len(y) for part, y in first.y.items()},
        "test_rows": "fresh"
        if len(checksums) > 1
        else "fixed"
        if first.dataset.n_test
        else "resampled",
    }


def _notes(plan: Plan, sources: Sequence[Source]) -> list[str]:
    notes = list(plan.notes)
    for dataset in (source.splits[0].dataset for source in sources if source.splits):
        grouped = "Rows come in groups, so a coverage guarantee, which assumes exchangeable rows, is approximate."
        for note in filter(None, (dataset.note, grouped if dataset.groups is not None else None)):
            notes.append(f"{dataset.name}: {note}" if len(sources) > 1 else note)
    return notes


@dataclass
class Recorder:
    plan: Plan
    guard: Executor  # where a stranger's metric runs
    rows: list[dict[str, Any]] = field(default_factory=list)
    curves: list[dict[str, Any]] = field(default_factory=list)
    arrays: Arrays = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    warned: dict[str, dict[str, None]] = field(default_factory=dict)

    def _row(self, dataset: str, seed: int, method: Method, answer: Answer) -> dict[str, Any]:
        for message in answer.outcome.warnings:
            self.warned.setdefault(message, {})[f"{method.text} on {dataset}"] = None
        return {
            "dataset": dataset,
            "model": method.model.text,
            "method": method.text,
            "seed": seed,
            "status": answer.outcome.status,
            **dict.fromkeys(self.plan.metrics),
            "guarantee": method.decision.guarantee
            if method.decision and answer.sets is not None
            else None,
            "params": json.dumps(answer.params),
            "details": json.dumps(
                answer.details
                | ({"warnings": answer.outcome.warnings} if answer.outcome.warnings else {})
            ),
            "reason": answer.outcome.reason,
            "baseline": False,
        }

    def add_failed(self, source: Source) -> None:
        assert source.failure
        for seed in range(self.plan.suite.seeds):
            self.rows += [
                self._row(source.name, seed, method, Answer(source.failure))
                for method in self.plan.methods
            ]

    def add(self, run: SplitRun, number: int) -> None:
        """`number` is the dataset's place in the run."""
        split, dataset = run.split, run.split.dataset
        y, n_classes = split.y["test"], len(dataset.classes)
        self.arrays[f"labels.{number}.{split.seed}"] = y
        if dataset.groups is not None and not dataset.n_test:
            self.arrays[f"groups.{number}.{split.seed}"] = dataset.groups[split.rows["test"]]
        answers = [run.answers[index] for index in range(len(run.methods))]
        rows = [
            self._row(dataset.name, split.seed, *pair)
            for pair in zip(run.methods, answers, strict=True)
        ]
        # Each model's own top class is the baseline of its methods, whether or not argmax is among them.
        for model, (row, top) in {
            r["model"]: (r, a.top) for r, a in zip(rows, answers, strict=True) if a.top is not None
        }.items():
            answers.append(
                Answer(Outcome(OK), np.packbits(top[:, None] == np.arange(n_classes), axis=1), top)
            )
            rows.append(row | {"model": model, "method": "argmax", "baseline": True})
        scored = {
            len(self.rows) + index: answer
            for index, answer in enumerate(answers)
            if answer.sets is not None
        }
        self.rows += rows
        for index, answer in scored.items():
            self.arrays |= {
                f"{name}.{index}": a
                for name, a in (("sets", answer.sets), ("top", answer.top))
                if a is not None
            }
            inputs = Predictions.of(y, unpack_sets(answer.sets, n_classes), answer.top)
            own = (metric for metric in self.plan.metrics.values() if metric.builtin)
            self.rows[index] |= {
                metric.name: mean_score(metric, row_scores(metric, inputs)) for metric in own
            }
        for metric in self.plan.metrics.values():
            if not metric.builtin and f"metric {metric.name}" not in self.failures:
                self._add_plugin_scores(metric, y, n_classes, scored)
        self._add_curves(run)

    def _add_plugin_scores(
        self, metric: Plugin, y: Array, n_classes: int, scored: dict[int, Answer]
    ) -> None:
        fingerprint(metric)  # which notes the local modules that must travel with it
        result = run_alone(
            self.guard, partial(_plugin_scores, metric, y, n_classes, list(scored.values()))
        )
        if result.status != OK:
            self.failures[f"metric {metric.name}"] = result.reason
            return
        for index, (mean, rows) in zip(scored, result.value, strict=True):
            self.rows[index][metric.name] = mean
            if not metric.combine:  # kept, so that intervals can be drawn again without the plugin
                self.arrays[f"scores.{metric.name}.{index}"] = rows

    def _add_curves(self, run: SplitRun) -> None:
        dataset = run.split.dataset
        for (model, rule), swept in sorted(run.sweeps.items()):
            assert swept
            if swept.status != OK:
                self.warned.setdefault(f"No curve is drawn. {swept.reason}", {})[
                    f"{rule} on {dataset.name}"
                ] = None
                continue
            for value, sets in zip(
                swept.value["values"].tolist(), swept.value["sets"], strict=True
            ):
                seen = Predictions.of(run.split.y["test"], unpack_sets(sets, len(dataset.classes)))
                point = {
                    "value": value,
                    "size": float(seen.size.mean()),
                    "impr.acc": float(seen.hit.mean()),
                }
                self.curves.append({"dataset": dataset.name, "model": model, "rule": rule} | point)

    def results(self, sources: Sequence[Source], settings: dict[str, Any]) -> Results:
        for message, places in self.warned.items():
            warn(f"{listed(places, 3)}: {message}")
        needed = {
            link.part.plugin.requires
            for m in self.plan.methods
            for link in (m.model, m.model.embedder)
            if link
        }
        libraries = {
            name: library_version(name) for name in (*_LIBRARIES, *sorted(filter(None, needed)))
        }
        suite = {key: getattr(self.plan.suite, key) for key in asdict(type(self.plan.suite)())}
        manifest = {
            "suite": suite | {"datasets": [source.name for source in sources]},
            "versions": {
                "cautious-bench": __version__,
                "python": platform.python_version(),
                **libraries,
            },
            "datasets": [_describe(source) for source in sources],
            "metrics": {
                name: {"higher": m.higher, "plugin": not m.builtin}
                for name, m in self.plan.metrics.items()
            },
            "reports": [report.name for report in self.plan.reports],
            "notes": _notes(self.plan, sources),
            "failures": self.failures,
            **settings,
        }
        return Results(json.loads(json.dumps(manifest)), self.rows, self.curves, self.arrays)
