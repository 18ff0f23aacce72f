"""What a run will do, checked in full before anything is trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..core.errors import InputError, install_hint, listed
from ..core.labels import repeated
from ..core.messages import say
from ..data.splits import Shares
from ..learning.model import Model, from_estimator, given_model
from ..learning.parsing import check_parameters, lacks_library, parse_model
from ..method import Method, expand
from ..plugins import registry
from ..plugins.parts import part_name
from ..plugins.records import MetricPlugin, ModelPlugin, ReportPlugin
from ..scoring.comparison import find_entries
from ..scoring.metrics import all_metrics, find_metric
from .items import gives_outputs
from .request import Request
from .suite import Suite

_LIBRARY_NAMES = {"torch": "PyTorch"}


@dataclass(frozen=True)
class Plan:
    suite: Suite
    methods: list[Method]
    metrics: dict[str, MetricPlugin]
    reports: list[ReportPlugin]
    notes: list[str]
    rank_by: str
    against: str | None

    @property
    def models(self) -> tuple[Model, ...]:
        return tuple(dict.fromkeys(method.model for method in self.methods))

    @property
    def shares(self) -> Shares:
        trains = any(model.learns for model in self.models)
        return Shares(self.suite.calibration, self.suite.test, trains)

    @property
    def metric_groups(self) -> list[tuple[MetricPlugin, ...]]:
        """The built-in metrics together, and each user's alone, where a fault costs no other."""
        built_in = tuple(metric for metric in self.metrics.values() if metric.builtin)
        return [built_in, *((metric,) for metric in self.metrics.values() if not metric.builtin)]


def _or_stand_in(model: Any, suite: Suite, notes: list[str]) -> Any:
    """A base model whose library is missing gives way to the suite's stand-in, with a note."""
    name = part_name(model) if isinstance(model, str) else None
    if name is None or name not in suite.stand_ins:
        return model
    plugin = registry.find(ModelPlugin, name)
    if not lacks_library(plugin):
        return model
    library = str(plugin.requires)
    stand_in = suite.stand_ins[name]
    notes.append(
        f"{_LIBRARY_NAMES.get(library, library)} is not installed, so {part_name(stand_in)} stands "
        f"in for {name}: these are not the {name}'s results. {install_hint(library)}"
    )
    say(notes[-1])
    return stand_in


def _base_models(suite: Suite, notes: list[str]) -> list[Model]:
    bases = []
    for model in suite.models:
        model = _or_stand_in(model, suite, notes)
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


def _metrics(methods: Sequence[Method], rank_by: str) -> dict[str, MetricPlugin]:
    decisions = (method.decision for method in methods if method.decision)
    tuned_by = [decision.metric.name for decision in decisions if decision.metric]
    return all_metrics([rank_by, *sorted(tuned_by)])


def with_usual_reports(named: Sequence[ReportPlugin]) -> list[ReportPlugin]:
    usual = (report for report in registry.available(ReportPlugin).values() if report.always)
    return list(dict.fromkeys([*named, *usual]))


def _is_on_outputs(request: Request, suite: Suite) -> bool:
    if request.outputs is not None:
        return True
    of_outputs = [item for item in suite.datasets if gives_outputs(item)]
    if of_outputs and len(of_outputs) < len(suite.datasets):
        raise InputError(
            f"{listed(of_outputs)} gives a model's outputs, and the other datasets give features. "
            "Run them apart."
        )
    if of_outputs and request.models:
        raise InputError(f"{listed(of_outputs)} gives a model's outputs, so models cannot apply.")
    return bool(of_outputs)


def make_plan(request: Request) -> Plan:
    suite = request.resolved_suite()
    notes: list[str] = []
    bases = [given_model()] if _is_on_outputs(request, suite) else _base_models(suite, notes)
    methods = _methods(suite.methods, bases)
    for model in dict.fromkeys(method.model for method in methods):
        check_parameters(model)
    whole_file_calibrates = request.outputs is not None and request.test is not None
    if not (suite.calibration or whole_file_calibrates):
        _check_need_no_calibration(methods)
    if request.against:
        find_entries(request.against, [(method.model.text, method.text) for method in methods])
    rank_by = find_metric(request.rank_by).name
    named_reports = [registry.find(ReportPlugin, name) for name in suite.reports]
    return Plan(
        suite=replace(suite, models=tuple(base.text for base in bases)),
        methods=methods,
        metrics=_metrics(methods, rank_by),
        reports=with_usual_reports(named_reports),
        notes=notes,
        rank_by=rank_by,
        against=request.against,
    )
