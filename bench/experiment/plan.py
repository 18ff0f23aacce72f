"""What a run will do, checked in full before anything is trained."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..core.design import Level, usual_level
from ..core.errors import InputError, install_hint, listed
from ..core.inputs import Context, implied_metrics
from ..core.messages import say, warn
from ..core.names import repeated
from ..data.dividing import SplitSizes
from ..learning.model import Model, from_estimator
from ..learning.parsing import check_parameters, lacks_library, parse_model
from ..method import Method, check_cross, expand, sparing
from ..plugins import registry
from ..plugins.limits import UTILITY
from ..plugins.parts import part_name
from ..plugins.records import MetricPlugin, ModelPlugin, ReportPlugin
from ..reporting.wording import label_text
from ..scoring.comparison import entry_name, find_entries
from ..scoring.metrics import all_metrics, check_can_score, find_metric
from ..scoring.requirement import Requirement
from ..scoring.result_rows import Entry
from .given_outputs import GivenOutputs
from .joining import StoredRows
from .options import Execution, Options, Study, gives_outputs, plugin_of
from .sweeps import NEED_FEATURES, Axes, checked_axes, levels_of, method_at, parameters

_LIBRARY_NAMES = {"torch": "PyTorch"}
_MOST_RESULTS = 500_000


@dataclass(frozen=True)
class Plan:
    options: Options
    methods: list[Method]
    metrics: dict[str, MetricPlugin]
    reports: list[ReportPlugin]
    notes: list[str]
    levels: Mapping[Level, Mapping[Method, Method]]  # each method as it is at each level
    labels: Mapping[str, str]  # by the method's full name
    given: GivenOutputs
    stored: StoredRows

    @property
    def study(self) -> Study:
        return self.options.study

    @property
    def execution(self) -> Execution:
        return self.options.execution

    @property
    def usual_level(self) -> Level:
        return tuple(usual_level([dict(level) for level in self.levels]).items())

    @property
    def models(self) -> tuple[Model, ...]:
        return tuple(dict.fromkeys(method.model for method in self.methods))

    @property
    def sizes(self) -> SplitSizes:
        trains = any(model.learns for model in self.models)
        study = self.study
        return SplitSizes(
            study.calibration, study.test, trains, study.folds, study.stratify, study.cross
        )

    @property
    def metric_groups(self) -> list[tuple[MetricPlugin, ...]]:
        """The built-in metrics together, and each user's alone, where a fault costs no other."""
        built_in = tuple(metric for metric in self.metrics.values() if metric.builtin)
        return [built_in, *((metric,) for metric in self.metrics.values() if not metric.builtin)]

    @cached_property
    def resampled_metric_groups(self) -> list[tuple[MetricPlugin, ...]]:
        """With the other built-in metrics too, by which a result folder can be ranked later."""
        built_in, *users = self.metric_groups
        others = (
            metric
            for name, metric in registry.builtins(MetricPlugin).items()
            if not (name in self.metrics or UTILITY.fullmatch(name) or metric.needs_more_than_sets)
        )
        return [(*built_in, *others), *users]


def _or_stand_in(model: Any, study: Study, notes: list[str]) -> Any:
    """A base model whose library is missing gives way to the suite's stand-in, with a note."""
    name = part_name(model) if isinstance(model, str) else None
    if name is None or name not in study.stand_ins:
        return model
    plugin = registry.find(ModelPlugin, name)
    if not lacks_library(plugin):
        return model
    library = str(plugin.requires)
    stand_in = study.stand_ins[name]
    notes.append(
        f"{_LIBRARY_NAMES.get(library, library)} is not installed, so {part_name(stand_in)} stands "
        f"in for {name}: these are not the {name}'s results. {install_hint(library)}"
    )
    say(notes[-1])
    return stand_in


def _base_models(study: Study, notes: list[str]) -> list[Model]:
    bases = []
    for model in study.models:
        model = _or_stand_in(model, study, notes)
        bases.append(parse_model(model) if isinstance(model, str) else from_estimator(model))
    names = [base.text for base in bases]
    if repeated(names):
        raise InputError(f"Two of the models have the same name: {listed(names)}.")
    return bases


def _methods(texts: Sequence[str], bases: Sequence[Model]) -> list[Method]:
    has_features = any(base.learns for base in bases)
    methods: list[Method] = []
    for text in texts:
        for method in expand(text, bases):
            if method.model.learns and not has_features:
                raise InputError(
                    f"{text} names a model, which needs features. "
                    "These rows hold only probabilities."
                )
            if method in methods:
                say(f"{method.model.text}/{method.text} is listed twice. It runs once.")
            else:
                methods.append(method)
    return methods


def _check_need_no_calibration(methods: Sequence[Method]) -> None:
    needy = dict.fromkeys(
        method.model.text if method.model.alternatives else method.text
        for method in methods
        if method.needs_calibration
    )
    if needy:
        raise InputError(
            f"With calibration 0 there are no rows for {listed(needy)}. Set a share, such as 0.2."
        )


def _metrics(methods: Iterable[Method], named: Sequence[str]) -> dict[str, MetricPlugin]:
    decisions = (method.decision for method in methods if method.decision)
    tuned_by = [decision.metric.name for decision in decisions if decision.metric]
    return all_metrics([*named, *sorted(tuned_by)])


def with_usual_reports(named: Sequence[ReportPlugin]) -> list[ReportPlugin]:
    usual = (report for report in registry.available(ReportPlugin).values() if report.always)
    return list(dict.fromkeys([*named, *usual]))


def _is_on_outputs(study: Study, names_models: bool) -> bool:
    if study.outputs:
        return True
    of_outputs = [item for item in study.datasets if gives_outputs(item)]
    if of_outputs and len(of_outputs) < len(study.datasets):
        raise InputError(
            f"{listed(of_outputs)} gives a model's outputs, and the other datasets give features. "
            "Run them apart."
        )
    if of_outputs and names_models:
        raise InputError(f"{listed(of_outputs)} gives a model's outputs, so models cannot apply.")
    return bool(of_outputs)


def _without_swept_values(study: Study, axes: Axes) -> Study:
    for axis, parameter in parameters(axes).items():
        labels = {}
        for key, label in study.labels.items():
            cleared, text = parameter.cleared_method(key), label_text(label)
            if cleared != key and any(map(str.isdigit, text)):
                warn(f"The sweep over {axis} replaces the value in {key}, so {text!r} is not used.")
            else:
                labels[cleared] = label
        study = replace(
            study,
            datasets=tuple(parameter.cleared(i) if plugin_of(i) else i for i in study.datasets),
            models=tuple(parameter.cleared(m) if isinstance(m, str) else m for m in study.models),
            methods=tuple(map(parameter.cleared_method, study.methods)),
            labels=labels,
        )
    return study


def _check_axes_apply(axes: Axes, study: Study, methods: Sequence[Method]) -> None:
    if not any(method.model.learns for method in methods):
        idle = [axis for axis in axes if axis in NEED_FEATURES]
        idle += ["refit"] * study.refit + ["cross"] * bool(study.cross)
        if idle:
            raise InputError(f"{listed(idle)} cannot apply to a model's outputs: nothing trains.")
    plugins = [plugin.name for plugin in map(plugin_of, study.datasets) if plugin]
    for axis, parameter in parameters(axes).items():
        changes_any = any(method_at(one, {axis: axes[axis][0]}) != one for one in methods)
        if not (changes_any or any(map(parameter.names, plugins))):
            raise InputError(
                f"The sweep over {axis} would change nothing: no dataset or method of the run has "
                f"{parameter.plugin or 'a rule'}, with {parameter.name} left to be set and not "
                "tuned."
            )


def _check_size(study: Study, n_levels: int, methods: Sequence[Method]) -> None:
    counts = {
        "datasets": max(len(study.datasets), 1),
        "seeds": study.seeds,
        "folds": study.folds,
        "levels": n_levels,
        "methods": sum(len(method.model.candidates) for method in methods),
    }
    total = math.prod(counts.values())
    if total > _MOST_RESULTS:
        factors = " × ".join(f"{count:,} {what}" for what, count in counts.items() if count > 1)
        raise InputError(
            f"This design has {total:,} results ({factors}). The limit is {_MOST_RESULTS:,}."
        )


def _labels(
    study: Study,
    bases: Sequence[Model],
    entries: Sequence[Entry],
    stored: StoredRows,
    metrics: Collection[str],
) -> dict[str, str]:
    """A key is a method as the suite writes it, or as the leaderboard does; or else a metric."""
    labels = dict(stored.labels)
    for key, given in study.labels.items():
        label = label_text(given)
        named = [one for one in [*entries, *stored.entries] if key in (entry_name(*one), one[1])]
        if key in study.methods:
            named = [(method.model.text, method.text) for method in expand(key, bases)]
        if not named and key not in metrics and label not in labels.values():
            say(f"The label {label!r} is not used, as the run has no {key}.")
        for model, method in named:
            labels[entry_name(model, method)] = label if len(named) == 1 else f"{model}/{label}"
    names = [entry_name(*entry) for entry in [*entries, *stored.entries]]
    twice = repeated(labels.get(name, name) for name in names)
    if twice:
        raise InputError(f"Two methods have the label {listed(twice)}.")
    return labels


def _check_can_score(
    metrics: Sequence[MetricPlugin], inputs: Mapping[str, Any], is_on_outputs: bool
) -> None:
    if "review_cost" not in inputs:
        check_can_score((metric for metric in metrics if "costs" in metric.needs), Context())
    needy = [metric.name for metric in metrics if "features" in metric.needs]
    if needy and is_on_outputs:
        raise InputError(f"{needy[0]} needs features. These rows hold only probabilities.")


def make_plan(options: Options) -> Plan:
    study, inputs = options.study, options.reading.inputs
    axes = checked_axes(study.sweep)
    study = _without_swept_values(study, axes)
    notes: list[str] = []
    given = GivenOutputs(options)
    is_on_outputs = _is_on_outputs(study, options.names_models)
    bases = given.models if is_on_outputs else _base_models(study, notes)
    methods = _methods(study.methods, bases)
    _check_axes_apply(axes, study, methods)
    levels = levels_of(axes, study.apart, study.test_names)
    _check_size(study, len(levels), methods)
    at_level = {level: {one: method_at(one, dict(level)) for one in methods} for level in levels}
    all_forms = [method for forms in at_level.values() for method in forms.values()]
    spared = sparing(all_forms)
    for forms in at_level.values():
        forms.update({method: spared[form] for method, form in forms.items()})
    for model in dict.fromkeys(method.model for method in all_forms):
        check_parameters(model)
    all_others_calibrate = not bases[0].learns and (study.test_files or study.folds > 1)
    check_cross(study.cross, all_forms)
    if study.delay and not any(one.deciding.rule.plugin.updates_from_labels for one in all_forms):
        raise InputError("delay would change nothing: no method learns from labels as they come.")
    if study.cross and study.calibration not in (0, Study().calibration):
        say("With cross no rows are held out, so the share for calibration is not used.")
    if not (study.calibration or study.cross or all_others_calibrate):
        _check_need_no_calibration(methods)
    entries = [(method.model.text, method.text) for method in methods]
    stored = StoredRows(study, levels, entries, is_on_outputs)
    labels = _labels(study, bases, entries, stored, registry.available(MetricPlugin))
    against = study.against or (bases[0].text if given.are_versions else None)
    if study.against:
        for parameter in parameters(axes).values():
            against = parameter.cleared_method(str(against))
        find_entries(str(against), [*entries, *stored.entries], labels)
    rank_by = find_metric(study.rank_by).name
    named_reports = [registry.find(ReportPlugin, name) for name in study.reports]
    shown = tuple(find_metric(name).name for name in study.metrics)
    by_dataset = tuple(find_metric(name).name for name in study.by_dataset)
    required = [Requirement.parse(text).metric for text in study.require]
    asked = list(map(find_metric, [rank_by, *shown, *by_dataset, *required]))
    _check_can_score(asked, inputs, is_on_outputs)
    stored.check_can_rank(map(find_metric, [rank_by, *required]))
    scored = [
        *(metric.name for metric in asked),
        *filter(None, [asked[0].counterweight]),
        *study.more_metrics,
        *implied_metrics(inputs),
    ]
    as_run = replace(
        study,
        models=tuple(base.text for base in bases),
        sweep=axes,
        rank_by=rank_by,
        against=against,
        metrics=shown,
        by_dataset=by_dataset,
    )
    return Plan(
        options=replace(options, study=as_run),
        methods=methods,
        metrics=_metrics(all_forms, scored),
        reports=with_usual_reports(named_reports),
        notes=notes,
        levels=at_level,
        labels=labels,
        given=given,
        stored=stored,
    )
