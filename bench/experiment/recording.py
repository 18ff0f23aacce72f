"""Gathering a run's outcomes into its record."""

import math
import platform
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from ..core.arrays import Array, Arrays, pack_json, unpack_json, unpack_sets
from ..core.design import FAILED, OK, SplitName
from ..core.errors import listed
from ..core.libraries import __version__, library_version
from ..core.messages import warn
from ..data.splits import Split
from ..execution.job import Job
from ..execution.protocol import Outcome
from ..method import Method
from ..plugins.base import Params
from ..reporting.record import (
    CurvePoint,
    Manifest,
    Record,
    collection_label,
    experiment_hash,
)
from ..scoring.metrics import Predictions
from ..scoring.result_rows import BASELINE, MetricFacts, Row, Setting, Truth
from .collecting import Collect
from .jobs import Sweep
from .joining import with_baselines_once
from .options import OPTIONS
from .plan import Plan
from .resampling import Rescore
from .source import Source
from .tasks import Answer
from .trial import Trial

_LIBRARIES = ("numpy", "scipy", "pandas", "sklearn", "mapie", "optuna")


def _setting(name: str, params: Params) -> Setting:
    """As it will be once it is stored and read again."""
    return Setting(name, unpack_json(pack_json(params)))


def _settings(method: Method, answer: Answer | None) -> dict[str, Setting]:
    as_used = answer.settings if answer else method.model.settings
    settings = {"model": _setting(method.model.plugin.name, as_used)}
    chosen = answer.params if answer else None
    decision = method.decision
    if decision:
        settings["rule"] = _setting(decision.rule.plugin.name, chosen or decision.fixed_params)
    if decision and decision.tuner:
        settings["tuner"] = _setting(decision.tuner.plugin.name, decision.tuner.params)
    return settings


def _row(split: SplitName, method: Method, form: Method, outcome: Outcome) -> Row:
    """`form` is the method as it is at the split's level."""
    answer = outcome.value if outcome.status == OK else None
    settings = _settings(form, answer)
    row = Row(split, method.model.text, method.text, settings, outcome.status, outcome.reason)
    if answer is None:
        return row
    details = dict(answer.details)
    if outcome.warnings:
        details["warnings"] = list(dict.fromkeys(outcome.warnings))
    seconds = answer.all_seconds
    return replace(
        row,
        promise=answer.promise,
        details=details,
        sets=answer.sets,
        top=answer.top,
        seconds=seconds if form.needs_calibration else seconds._replace(tune=0.0),
    )


def _checked(row: Row, split: Split) -> Row:
    """With what the test rows say of its promise."""
    if row.promise is None or row.sets is None:
        return row
    sets = unpack_sets(row.sets, len(split.dataset.classes))
    seen = Predictions.of(split.y["test"], sets, context=split.context("test"))
    promise = row.promise if split.is_exchangeable else row.promise.without_exchangeability()
    return replace(row, promise=promise, check=next(iter(promise.check(seen)), None))


def _in_own_files(split: Split) -> dict[str, Array]:
    """Each part's row numbers. Fixed test rows count from the start of their own file."""
    test = split.rows["test"]
    first = split.model_inputs.division.tests[split.test.place][0]
    return split.rows | {"test": test - first if split.dataset.n_test else test}


def _truth(trial: Trial) -> Truth:
    split = trial.split
    inputs = split.context("test").by_row
    return Truth(split.y["test"], split.units("test"), _in_own_files(split), inputs, split.times)


def _versions(plan: Plan) -> dict[str, str]:
    required = {link.plugin.requires for model in plan.models for link in model.chain()}
    libraries = [*_LIBRARIES, *sorted(filter(None, required))]
    return {
        "cautious-bench": __version__,
        "python": platform.python_version(),
        **{name: library_version(name) for name in libraries},
    }


def _glossary(plan: Plan) -> dict[str, str]:
    """What each name in the tables means, from the first line of its plugin's docstring."""
    links = (link for model in plan.models for link in model.chain())
    models = [link.plugin for link in links if link.learns and not link.is_users]
    parts = [plugin for one in plan.methods if one.decision for plugin in one.decision.plugins]
    terms = {name: metric.summary for name, metric in plan.metrics.items()}
    terms |= {f"{plugin.name} ({plugin.kind})": plugin.summary for plugin in (*parts, *models)}
    terms = plan.stored.glossary | terms
    return {term: meaning or "Its author gave no description." for term, meaning in terms.items()}


def _notes(plan: Plan, sources: Sequence[Source]) -> list[str]:
    """Datasets with the same caveat share a note."""
    names_with: dict[str, list[str]] = defaultdict(list)
    for source in sources:
        for caveat in source.caveats:
            names_with[caveat].append(source.name)
    notes = [*plan.notes, *plan.stored.notes]
    for caveat, names in names_with.items():
        notes.append(f"{', '.join(names)}: {caveat}" if len(sources) > 1 else caveat)
    return notes


class Recorder:
    def __init__(self, plan: Plan, outcomes: Mapping[Job, Outcome]) -> None:
        self._plan = plan
        self._outcomes = outcomes
        self._rows: list[Row] = []
        self._truths: dict[SplitName, Truth] = {}
        self._curves: list[CurvePoint] = []
        self._collected: dict[str, Arrays] = {}
        self._failures: dict[str, str] = {}
        self._places_warned: dict[str, list[str]] = defaultdict(list)  # by message

    def _note_warnings(self, messages: Sequence[str], place: str) -> None:
        for message in messages:
            self._places_warned[message].append(place)

    def add_unloaded(self, source: Source) -> None:
        assert source.failure
        study, levels = self._plan.study, self._plan.levels
        for repeat, fold, level in product(range(study.seeds), range(study.folds), levels):
            split = SplitName(source.name, repeat, fold, level)
            self._rows += [_row(split, *forms, source.failure) for forms in levels[level].items()]
            stored = (row for row in self._plan.stored.on(split) if not row.baseline)
            reason = source.failure.reason
            self._rows += [
                Row(split, *row.entry, row.settings, FAILED, reason, stored=row.stored)
                for row in stored
            ]

    def add_trial(self, trial: Trial) -> None:
        split = trial.split.name
        rows: list[Row] = []  # as `Score` has them. Two methods may well share a job.
        for method, job in trial.answers.items():
            outcome = self._outcomes[job]
            rows.append(_checked(_row(split, method, trial.forms[method], outcome), trial.split))
            self._note_warnings(outcome.warnings, f"{method.text} on {split.dataset}")
        for model, job in trial.baselines.items():
            alone = Method(model, None)
            row = _row(split, alone, alone, self._outcomes[job])
            rows.append(replace(row, method=BASELINE, baseline=True))
        stored = trial.scores[0].stored
        self._add_scores(trial, [*rows, *stored])
        rows = list(
            map(self._with_changes, rows, map(trial.rescores.get, trial.scores[0].answered))
        )
        rows = [row for row in rows if not (row.baseline and row.sets is None)]
        self._rows += with_baselines_once([*rows, *stored])
        self._truths[split] = _truth(trial)

        answered = (one for one in trial.sweeps if self._outcomes[trial.answers[one]].status == OK)
        model_of = {trial.sweeps[method]: method.model.text for method in answered}
        for sweep in sorted(model_of, key=lambda job: (model_of[job], job.decision.text)):
            self._add_curve(sweep, model_of[sweep])

    def _add_scores(self, trial: Trial, rows: Sequence[Row]) -> None:
        for job in trial.scores:
            outcome = self._outcomes[job]
            label = f"metric {listed(metric.name for metric in job.metrics)}"
            self._note_warnings(outcome.warnings, label)
            if outcome.status != OK:
                self._failures.setdefault(label, outcome.reason)
                continue
            for row, scores in zip(rows, outcome.value, strict=True):
                if row.sets is None and not job.metrics[0].builtin:  # a namesake may be stored
                    row.scores.pop(job.metrics[0].name, None)
                elif row.sets is None and row.status == OK:
                    row.scores.update(row.utilities(metric.name for metric in job.metrics))
                for name, scored in scores.items():
                    if row.stored and math.isnan(scored.mean):  # it may need more than the sets
                        continue
                    row.scores[name] = scored.mean
                    if scored.by_row is not None:
                        row.row_scores[name] = scored.by_row

    def _with_changes(self, row: Row, rescores: Sequence[Rescore] | None) -> Row:
        if not rescores or row.status != OK:
            return row
        changes: dict[str, list[float]] = {}
        for job in rescores:
            outcome = self._outcomes[job]
            if outcome.status == OK:
                changes |= {name: values.tolist() for name, values in outcome.value.items()}
            elif any(metric.name in row.scores for metric in job.metrics):
                message = f"An interval is missing. On resampled calibration rows: {outcome.reason}"
                self._note_warnings([message], f"{row.method} on {row.split.dataset}")
        return replace(row, changes=changes)

    def _add_curve(self, sweep: Sweep, model: str) -> None:
        split = sweep.on.split
        dataset, rule = split.name.dataset, sweep.decision.text
        outcome = self._outcomes[sweep]
        if outcome.status != OK:
            self._note_warnings([f"No curve is drawn. {outcome.reason}"], f"{rule} on {dataset}")
            return
        for value, packed in outcome.value.items():
            sets = unpack_sets(packed, len(split.dataset.classes))
            seen = Predictions.of(split.y["test"], sets)
            is_single = seen.size == 1
            accuracy = float(seen.hit[is_single].mean()) if is_single.any() else None
            scores = seen.mean_size, seen.coverage, float(is_single.mean()), accuracy
            self._curves.append(CurvePoint(dataset, model, rule, value, *scores))

    def add_collection(self, job: Collect) -> None:
        outcome = self._outcomes[job]
        if outcome.status == OK:
            self._collected[job.report.name] = outcome.value
        elif outcome.status == FAILED:
            self._failures[collection_label(job.report.name)] = outcome.reason

    def record(self, sources: Sequence[Source], command: str | None) -> Record:
        """Each warning is shown now, once, with the places that gave it."""
        for message, places in self._places_warned.items():
            warn(f"{listed(dict.fromkeys(places), 3)}: {message}")
        plan = self._plan
        suite = unpack_json(pack_json(plan.options.recorded()))
        datasets = [source.facts for source in sources]
        levels = [dict(level) for level in plan.levels]
        design = {one.key: suite[one.key] for one in OPTIONS if one.is_design}
        manifest = Manifest(
            suite=suite,
            experiment=experiment_hash(datasets, design, levels),
            test_names=plan.study.test_names,
            versions=_versions(plan),
            datasets=datasets,
            metrics={name: MetricFacts.of(metric) for name, metric in plan.metrics.items()},
            reports=[report.name for report in plan.reports],
            notes=_notes(plan, sources),
            failures=self._failures,
            rank_by=plan.study.rank_by,
            against=plan.study.against,
            command=command,
            levels=levels,
            labels=plan.labels,
            glossary=_glossary(plan),
            stored=plan.stored.commands,
        )
        curves = self._curves + plan.stored.curves(self._curves, [one.name for one in datasets])
        return Record(manifest, self._rows, self._truths, curves, self._collected)
