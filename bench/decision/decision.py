"""The method string, `[model[:k=v,...]/]rule[:k=v,...][+tuner[:k=v,...]]`, parsed and checked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError, listed, unknown
from ..plugins import registry
from ..plugins.parts import Part, parse_part, split_model
from ..plugins.plugin import Plugin
from ..scoring.metrics import find_metric


@dataclass(frozen=True)
class Decision:
    """A method less its model: a rule, and perhaps a tuner with the ranges left for it to choose in."""

    text: str
    rule: Part
    tuner: Part | None
    ranges: Mapping[str, tuple[float, float]]
    metric: Plugin | None  # the one that the tuner names, carried along for workers that have not loaded it

    @property
    def needs_calibration(self) -> bool:
        return bool(self.tuner or self.rule.plugin.learn)

    @property
    def guarantee(self) -> float | None:
        """The coverage that is guaranteed. None is, once the calibration rows have served twice."""
        rule, tuner = self.rule, self.tuner
        if tuner is None:
            return round(1 - float(rule.params[rule.plugin.guarantee]), 12) if rule.plugin.guarantee else None
        if tuner.plugin.guarantee and not rule.plugin.learn:
            return float(tuner.params[tuner.plugin.guarantee])
        return None


def _check_pairing(rule: Plugin, tuner: Plugin, ranges: Mapping[str, Any]) -> None:
    if not rule.tune:
        raise InputError(
            f"The rule {rule.name} has no parameter to tune, by {tuner.name}, grid or optuna. Leave out +{tuner.name}."
        )
    if not ranges:
        raise InputError(f"{listed(rule.tune)} is set by hand and also left to {tuner.name}. Do one or the other.")
    if tuner.needs == "entry" and not rule.entry:
        raise InputError(
            f"{tuner.name} needs a rule whose sets grow with one parameter and that gives its entry values; "
            f"{rule.name} does not. Use {rule.name}+grid or {rule.name}+optuna."
        )
    if tuner.needs not in (None, "entry", *ranges):
        raise InputError(f"{tuner.name} chooses {tuner.needs}, which {rule.name} lacks. Use grid or optuna.")


def _find_rule(name: str) -> Plugin:
    try:
        return registry.find("rule", name)
    except InputError:
        models = registry.available("model")
        if name in models:
            raise InputError(
                f"{name} is a model, and a rule is needed here. Write, for example, {name}/RULE."
            ) from None
        alone = [name for name, model in models.items() if "sets" in model.gives]
        raise unknown("rule", name, sorted([*registry.available("rule"), *alone])) from None


def parse_decision(text: str, overrides: Mapping[str, Any] | None = None) -> Decision:
    """Parse `rule[:k=v,...][+tuner[:k=v,...]]`. `overrides` are further parameters of the rule."""
    model, text = split_model(text)
    if model is not None:
        raise InputError(f"{model!r} is a model, but its output is already given here. Write only {text!r}.")
    rule_text, *tuner_texts = re.split(r"(?<!\d[eE])\+|\+(?!\d)", text)
    if len(tuner_texts) > 1:
        raise InputError(f"{text!r} has more than one tuner.")
    name, given = parse_part(rule_text)
    if twice := given.keys() & (overrides or {}).keys():
        raise InputError(f"{listed(twice)} is set both in {text!r} and as an argument.")
    rule = _find_rule(name)
    given |= overrides or {}
    ranges = {name: ends for name, ends in rule.tune.items() if name not in given}
    if not tuner_texts:
        return Decision(text, Part(rule, rule.resolve(given)), None, ranges, None)
    name, tuner_given = parse_part(tuner_texts[0])
    tuner = registry.find("tuner", name)
    _check_pairing(rule, tuner, ranges)
    params = tuner.resolve(tuner_given)
    metric = find_metric(params["metric"]) if "metric" in params else None
    undefaulted = {name: ends[0] for name, ends in ranges.items() if not isinstance(rule.defaults[name], int | float)}
    return Decision(text, Part(rule, rule.resolve(undefaulted | given)), Part(tuner, params), ranges, metric)
