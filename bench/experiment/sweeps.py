"""A run's axes: the levels that they make, and what a level does to a plugin's parameters."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from ..core.design import PLAIN, TEST, Level, usual_value
from ..core.errors import InputError, unknown
from ..decision.decision import Decision, parse_decision
from ..learning.model import Model
from ..learning.users_estimators import unfitted_copy
from ..method import Method
from ..plugins import registry
from ..plugins.limits import checked_value
from ..plugins.parts import (
    P,
    Part,
    alternatives,
    parse_part,
    part_name,
    read_value,
    split_model,
    split_part,
    split_tuner,
    with_setting,
    without_setting,
    written,
)
from ..plugins.records import RulePlugin
from ..scoring.promise import COVERAGE

Axes = dict[str, list[Any]]

_EPSILON = "epsilon"
_MOST_LEVELS = 10_000
_LIMITS = {
    "noise": "[0, 1)",
    "noise-all": "[0, 1)",
    "train": "(0, 1]",
    "calibration": "(0, 1]",
    "missing": "[0, 1]",
    "shift": "[0, inf)",
    "prior": "[0, 10]",
    "drift": "[0, inf)",
}
NEED_FEATURES = ("noise", "train", "missing", "shift", "drift")


def _flattened(sweep: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    """TOML reads `ndc.beta = [...]` as a table inside a table."""
    for name, values in sweep.items():
        if isinstance(values, Mapping):
            yield from ((f"{name}.{inner}", each) for inner, each in _flattened(values))
        else:
            yield str(name), values


def _values(axis: str, given: Any) -> list[Any]:
    rules = registry.available(RulePlugin).values()
    is_of_rules = axis != TEST and any(axis in rule.defaults for rule in rules)
    if not (axis in PLAIN or "." in axis or is_of_rules):
        error = unknown("axis", axis, [*PLAIN, _EPSILON])
        raise InputError(f"{error} PLUGIN.PARAMETER also works, as in ndc.beta.")
    if not isinstance(given, Sequence | np.ndarray) or isinstance(given, str) or not len(given):
        raise InputError(f"The sweep over {axis} needs a list of values, not {given!r}.")
    if len(given) > _MOST_LEVELS:
        raise InputError(f"{axis} has {len(given):,} values. The limit is {_MOST_LEVELS:,}.")
    values = [value.item() if isinstance(value, np.generic) else value for value in given]
    if axis in PLAIN:
        values = [checked_value(axis, value, 0.0, _LIMITS[axis]) for value in values]
    values = [written(value) if isinstance(value, tuple | list) else value for value in values]
    if not all(isinstance(value, str | int | float | None) for value in values):
        raise InputError(f"The values of {axis} must be numbers or texts.")
    if len(set(values)) < len(values):
        raise InputError(f"The sweep over {axis} has a value twice.")
    return values


def checked_axes(sweep: Any) -> Axes:
    if not isinstance(sweep, Mapping):
        raise InputError(
            f"sweep must give each axis its values, as noise = [0, 0.2], not {sweep!r}."
        )
    axes = {axis: _values(axis, values) for axis, values in _flattened(sweep)}
    if "noise" in axes and "noise-all" in axes:
        raise InputError("noise and noise-all both spoil the training labels. Sweep over one.")
    return axes


def levels_of(axes: Axes, apart: bool, test_names: Sequence[str]) -> list[Level]:
    """Every combination; or, if `apart`, each axis with the others at their usual value."""
    if apart:
        usual = {axis: usual_value(axis, values) for axis, values in axes.items()}
        moved = (usual | {axis: value} for axis in axes for value in axes[axis])
        levels = list(dict.fromkeys(tuple(level.items()) for level in moved)) or [()]
    else:
        count = math.prod(map(len, axes.values()))
        if count > _MOST_LEVELS:
            raise InputError(
                f"The sweep has {count:,} levels, and the limit is {_MOST_LEVELS:,}. "
                "Use fewer values, or --apart."
            )
        levels = [tuple(zip(axes, values, strict=True)) for values in product(*axes.values())]
    if len(test_names) < 2:
        return levels
    return [((TEST, name), *level) for name in test_names for level in levels]


@dataclass(frozen=True)
class Parameter:
    """With no `plugin`, it is that of every rule that has one of its name.

    Where a method tunes it, or chooses among alternatives for it, it is left alone.
    """

    plugin: str
    name: str

    @classmethod
    def of(cls, axis: str) -> "Parameter":
        plugin, _, name = axis.rpartition(".")
        return cls(plugin, name)

    @property
    def holds_a_method(self) -> bool:
        rules = registry.available(RulePlugin).values()
        return any(rule.wraps == self.name and self.names_rule(rule.name) for rule in rules)

    def names_rule(self, text: str) -> bool:
        if self.plugin:
            return self.names(text)
        rule = registry.get(RulePlugin, part_name(text))
        return rule is not None and self.name in rule.defaults

    def names(self, text: str) -> bool:
        return part_name(text).replace("_", "-") == self.plugin.replace("_", "-")

    def cleared(self, text: str, is_rule: bool = False) -> str:
        """A part's text without it, as a name must not hold a value that the sweep replaces."""
        if self.name not in text:
            return text
        _, given = split_part(text, first="first")
        keys = [self.name] if (self.names_rule if is_rule else self.names)(text) else []
        if self.names(str(given.get("base"))):
            keys.append(f"base.{self.name}")
        for key in keys:
            if len(alternatives(given.get(key, ""))) == 1:
                text = without_setting(text, key)
        return text

    def _cleared_decision(self, text: str) -> str:
        rule, tuner = split_tuner(text)
        plugin = registry.get(RulePlugin, part_name(rule))
        inner = parse_part(rule)[1].get(plugin.wraps) if plugin and plugin.wraps else None
        if plugin and isinstance(inner, str) and self._cleared_decision(inner) != inner:
            rule = with_setting(rule, str(plugin.wraps), self._cleared_decision(inner))
        rule = self.cleared(rule, is_rule=True)
        return rule if tuner is None else f"{rule}+{self.cleared(tuner)}"

    def cleared_method(self, text: str) -> str:
        model, rest = split_model(text)
        rest = self._cleared_decision(rest)
        return rest if model is None else f"{self.cleared(model)}/{rest}"

    def in_part(self, part: Part[P], value: Any) -> Part[P]:
        if not self.names(part.plugin.name):
            return part
        return Part(part.plugin, part.plugin.resolve(part.params | {self.name: value}))

    def _in_users_part(self, model: Model, value: Any) -> Part[Any]:
        if not (self.names(model.plugin.name) or self.names(model.text)):
            return model.part
        try:
            template = unfitted_copy(model.part.params["template"])
            template.set_params(**{self.name: value})
        except ValueError as error:
            raise InputError(f"Cannot sweep {self.plugin}.{self.name}: {error}") from error
        return Part(model.plugin, {"template": template})

    def _is_chosen(self, model: Model) -> bool:
        links = (link for link in model.chain() if self.names(link.plugin.name))
        return len({repr(link.part.params.get(self.name)) for link in links}) > 1

    def in_model(self, model: Model, value: Any) -> Model:
        """The same object if nothing in it has the parameter."""
        if model.alternatives:
            if self._is_chosen(model):
                return model
            settings = tuple(self.in_model(one, value) for one in model.alternatives)
            changes: dict[str, Any] = {"alternatives": settings}
            is_same = settings == model.alternatives
        else:
            part = (
                self._in_users_part(model, value)
                if model.is_users
                else self.in_part(model.part, value)
            )
            base = model.base and self.in_model(model.base, value)
            embedder = model.embedder and self.in_model(model.embedder, value)
            changes = {"part": part, "base": base, "embedder": embedder}
            is_same = all(new is getattr(model, field) for field, new in changes.items())
        if is_same:
            return model
        return replace(model, text=f"{model.text} ({self.plugin}.{self.name}={value})", **changes)

    def _sets_level_of(self, decision: Decision) -> bool:
        """Whether it is every rule's ε, and a tuner promises a coverage that it was not given."""
        if (self.plugin, self.name) != ("", _EPSILON) or not (decision.tuner and decision.promise):
            return False
        _, given = split_part(str(split_tuner(decision.text)[1]))
        is_open = "level" in decision.tuner.params.keys() - given.keys()
        return is_open and decision.promise.metric == COVERAGE

    def _written_in(self, decision: Decision, value: Any) -> str:
        """The decision's text with this value, also in any method that it wraps."""
        rule, tuner = split_tuner(decision.text)
        is_tuned = decision.tuner and self.name in decision.ranges
        if (
            decision.inner
            and (inner := self._written_in(decision.inner, value)) != decision.inner.text
        ):
            rule = with_setting(rule, str(decision.rule.plugin.wraps), inner)
        if self.names_rule(rule) and not is_tuned:
            rule = with_setting(rule, self.name, value)
        if tuner and self.names(tuner):
            tuner = with_setting(tuner, self.name, value)
        elif tuner and self._sets_level_of(decision):
            epsilon = checked_value(_EPSILON, value, 0.0, "(0, 1)")
            tuner = with_setting(tuner, "level", round(1 - epsilon, 12))
        return rule if tuner is None else f"{rule}+{tuner}"

    def in_decision(self, decision: Decision, value: Any) -> Decision:
        text = self._written_in(decision, value)
        return decision if text == decision.text else parse_decision(text)

    def in_method(self, method: Method, value: Any) -> Method:
        decision = method.decision and self.in_decision(method.decision, value)
        return Method(self.in_model(method.model, value), decision)


def value_of(level: Any) -> Any:
    """A level keeps a tuple as its text, which tables and files can hold."""
    return read_value(level) if isinstance(level, str) and level.startswith("(") else level


def parameters(axes: Iterable[str]) -> dict[str, Parameter]:
    return {axis: Parameter.of(axis) for axis in axes if axis not in (*PLAIN, TEST)}


def method_at(method: Method, level: Mapping[str, Any]) -> Method:
    """An axis that replaces a wrapper's inner method comes before any that sets a value in it."""
    in_turn = sorted(parameters(level).items(), key=lambda item: not item[1].holds_a_method)
    for axis, parameter in in_turn:
        method = parameter.in_method(method, value_of(level[axis]))
    return method
