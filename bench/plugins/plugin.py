"""A registered function, and what it declared about itself."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..core.errors import InputError, unknown
from .limits import Interval, checked_value, parse_limit
from .sources import Snapshot

Function = Callable[..., Any]
Params = dict[str, Any]

# What the engine can hand to a plugin, by argument name. Rules and tuners also get a first argument.
INPUTS = {
    "rule": ("learned", "seed"),
    "tuner": (),
    "model": ("seed", "n_classes", "base", "categorical", "progress", "checkpoint"),
    "dataset": ("seed", "data_dir", "cache_dir"),
    "metric": ("y", "sets", "hit", "size", "top", "n_classes"),
    "report": ("results", "collected", "exhibits"),
}


def argument_names(function: Function) -> list[str]:
    return list(inspect.signature(function).parameters)


def call(function: Function, *first: Any, **offered: Any) -> Any:
    """Call `function` with those of the offered arguments that it names."""
    names = argument_names(function)[len(first) :]
    return function(*first, **{name: value for name, value in offered.items() if name in names})


@dataclass(frozen=True, eq=False)
class Plugin:
    """See the decorators for the meaning of each option."""

    kind: str
    name: str
    function: Function
    snapshot: Snapshot | None = None  # the source that was run, for a plugin loaded from a file
    limits: Mapping[str, str] = field(default_factory=dict)
    takes: str = "proba"
    tune: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    entry: Function | None = None
    shrinks: bool = False
    breakpoints: Function | None = None
    learn: Function | None = None
    rowwise: bool = False
    guarantee: str | None = None
    needs: str | None = None
    gives: tuple[str, ...] = ("proba",)
    requires: str | None = None
    embeds: bool = False
    threaded: bool = False
    higher: bool = True
    combine: Function | None = None
    collect: Function | None = None
    always: bool = True

    @cached_property
    def _arguments(self) -> list[inspect.Parameter]:
        arguments = list(inspect.signature(self.function).parameters.values())
        return arguments[1:] if self.kind in ("rule", "tuner") else arguments

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """What it asks of the engine."""
        return tuple(a.name for a in self._arguments if a.name in INPUTS[self.kind])

    @cached_property
    def defaults(self) -> Params:
        """The parameters that users set. One that has no default is `inspect.Parameter.empty`."""
        named = (a for a in self._arguments if a.kind not in (a.VAR_KEYWORD, a.VAR_POSITIONAL))
        return {a.name: a.default for a in named if a.name not in self.inputs}

    @property
    def open_ended(self) -> bool:
        """Whether it passes further parameters on, as `forest` does to scikit-learn."""
        return any(a.kind is a.VAR_KEYWORD for a in self._arguments)

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    @property
    def builtin(self) -> bool:
        return self.function.__module__.startswith("bench.builtin.")

    @property
    def file(self) -> str:
        return str(inspect.unwrap(self.function).__code__.co_filename)

    @property
    def line(self) -> int:
        return int(inspect.unwrap(self.function).__code__.co_firstlineno)

    def is_whole(self, name: str) -> bool:
        """Whether a tunable parameter takes whole numbers only."""
        return all(type(value) is int for value in (self.defaults[name], *self.tune[name]))

    def domain(self, name: str) -> Interval:
        """Every legal value of a tunable parameter: its limit, or else its tuning range."""
        return parse_limit(self.limits.get(name, ""))[0] or Interval(*self.tune[name])

    def resolve(self, given: Mapping[str, Any]) -> Params:
        """The given parameters, checked, with the defaults filled in."""
        params = dict(self.defaults)
        for name, value in given.items():
            if name in self.defaults:
                label = f"{self.name}'s {name}"
                value = checked_value(label, value, self.defaults[name], self.limits.get(name))
            elif not self.open_ended:
                raise unknown(f"parameter of {self.name}", name, self.defaults)
            params[name] = value
        for name, value in params.items():
            if value is inspect.Parameter.empty:
                raise InputError(f"{self.name} needs a value for {name!r}. Write {self.name}:{name}=VALUE.")
        return params

    def __call__(self, *first: Any, params: Mapping[str, Any] | None = None, **offered: Any) -> Any:
        return self.function(*first, **{name: offered[name] for name in self.inputs}, **(params or {}))
