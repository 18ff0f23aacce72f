"""What a run will do, checked in full before anything is trained."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core.errors import InputError, install_hint, listed
from ..core.messages import say
from ..learning.model import Model, from_estimator, given_model
from ..learning.parsing import check_parameters, parse_model
from ..method import Method, expand
from ..plugins import registry
from ..plugins.base import Plugin
from ..plugins.parts import parse_part
from ..plugins.records import (
    ModelPlugin,
    ReportPlugin,
)
from ..scoring.comparison import find_entries
from ..scoring.metrics import all_metrics, find_metric
from .suite import Suite


@dataclass(frozen=True)
class Plan:
    suite: Suite
    methods: list[Method]
    metrics: dict[str, Plugin]
    reports: list[Plugin]
    notes: list[str]


def _with_stand_ins(suite: Suite) -> tuple[Suite, list[str]]:
    """Swap each base model whose library is missing for the stand-in that the suite names, and say so."""
    models, notes = list(suite.models), []
    for index, text in enumerate(models):
        name = parse_part(text)[0] if isinstance(text, str) else None
        needed = (
            registry.find(ModelPlugin, name).requires if name and name in suite.stand_ins else None
        )
        if name and needed and importlib.util.find_spec(needed) is None:
            models[index] = suite.stand_ins[name]
            library = "PyTorch" if needed == "torch" else needed
            notes.append(
                f"{library} is not installed, so {parse_part(models[index])[0]} stands in for {name}: "
                f"these are not the {name}'s results. {install_hint(needed)}"
            )
            say(notes[-1])
    return replace(suite, models=tuple(models)), notes


def _methods(texts: Sequence[str], bases: Sequence[Model]) -> list[Method]:
    methods: dict[tuple[str, str], Method] = {}
    for text in texts:
        for method in expand(text, bases):
            if not bases[0].learns and method.model.learns:
                raise InputError(
                    f"{text} names a model, which needs features. These rows hold only probabilities."
                )
            if methods.setdefault((method.model.text, method.text), method) is not method:
                say(f"{method.model.text}/{method.text} is listed twice. It runs once.")
    for model in {method.model.text: method.model for method in methods.values()}.values():
        check_parameters(model)
    return list(methods.values())


def make_plan(
    suite: Suite, outputs_given: bool, has_calibration: bool, rank_by: str, against: str | None
) -> Plan:
    suite, notes = _with_stand_ins(suite)
    if outputs_given:
        bases = [given_model("given")]
        suite = replace(suite, models=("given",))
    else:
        bases = [
            parse_model(model) if isinstance(model, str) else from_estimator(model)
            for model in suite.models
        ]
    if len({base.text for base in bases}) < len(bases):
        raise InputError(
            f"Two of the models have the same name: {listed(base.text for base in bases)}."
        )
    methods = _methods(suite.methods, bases)
    needy = [
        method.text for method in methods if method.decision and method.decision.needs_calibration
    ]
    if needy and not has_calibration:
        raise InputError(
            f"With calibration 0 there are no rows for {listed(dict.fromkeys(needy))}. Set a share, such as 0.2."
        )
    if against:
        find_entries(against, [(method.model.text, method.text) for method in methods])
    tuned_by = [m.decision.metric.name for m in methods if m.decision and m.decision.metric]
    metrics = all_metrics([find_metric(rank_by).name, *sorted(tuned_by)])
    named = [registry.find(ReportPlugin, name) for name in suite.reports]
    reports = named + [
        report
        for report in registry.available(ReportPlugin).values()
        if report.always and report not in named
    ]
    return Plan(
        replace(suite, models=tuple(base.text for base in bases)), methods, metrics, reports, notes
    )
