"""An axis over a plugin's parameter, such as ndc.beta, as it applies to methods and datasets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..core.design import PLAIN, TEST
from ..core.errors import InputError
from ..decision.decision import Decision, parse_decision
from ..learning.model import Model
from ..learning.users_estimators import unfitted_copy
from ..method import Method
from ..plugins import registry
from ..plugins.parts import (
    P,
    Part,
    parse_part,
    part_name,
    split_model,
    split_part,
    split_tuner,
    with_setting,
    without_setting,
)
from ..plugins.records import RulePlugin
from ..plugins.values import alternatives, read_value


@dataclass(frozen=True)
class Parameter:
    """Where a method tunes it, or chooses among alternatives for it, it is left alone."""

    plugin: str
    name: str

    @classmethod
    def of(cls, axis: str) -> "Parameter":
        plugin, _, name = axis.rpartition(".")
        return cls(plugin, name)

    def names(self, text: str) -> bool:
        return part_name(text).replace("_", "-") == self.plugin.replace("_", "-")

    def cleared(self, text: str) -> str:
        """A part's text without it, as a name must not hold a value that the sweep replaces."""
        if self.name not in text:
            return text
        _, given = split_part(text, first="first")
        keys = [self.name] if self.names(text) else []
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
        return "+".join(self.cleared(part) for part in (rule, tuner) if part is not None)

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

    def _written_in(self, decision: Decision, value: Any) -> str:
        """The decision's text with this value, also in any method that it wraps."""
        rule, tuner = split_tuner(decision.text)
        is_tuned = decision.tuner and self.name in decision.ranges
        if (
            decision.inner
            and (inner := self._written_in(decision.inner, value)) != decision.inner.text
        ):
            rule = with_setting(rule, str(decision.rule.plugin.wraps), inner)
        if self.names(rule) and not is_tuned:
            rule = with_setting(rule, self.name, value)
        if tuner and self.names(tuner):
            tuner = with_setting(tuner, self.name, value)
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
    for axis, parameter in parameters(level).items():
        method = parameter.in_method(method, value_of(level[axis]))
    return method
