"""What all kinds of plugin share: a named function, its parameters, and what it asks for."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar

from ..core.errors import InputError, unknown
from . import usage
from .limits import check_sane, checked_value
from .sources import Snapshot

Function = Callable[..., Any]
Params = dict[str, Any]

REQUIRED = inspect.Parameter.empty  # the default of a parameter that has none


def argument_names(function: Function) -> list[str]:
    return list(inspect.signature(function).parameters)


def call_with(function: Function, offered: Mapping[str, Any], *first: Any) -> Any:
    """Call `function` with `first`, and with those of the offered arguments that it names."""
    names = argument_names(function)[len(first) :]
    wanted = {name: offered[name] for name in names if name in offered}
    return function(*first, **wanted)


@dataclass(frozen=True, eq=False)
class Plugin:
    """A registered function. The fields that each kind adds are its decorator's options."""

    kind: ClassVar[str]
    decorator: ClassVar[str | None] = None  # its name, if that is not the kind's
    folder: ClassVar[str]  # where the built-in ones are
    placed_arguments: ClassVar[int] = 0  # how many come first, and are passed by place
    # The arguments that the engine fills in for their name alone. These lists are closed, since
    # any other name may be a user's parameter. A further input is asked for in the decorator.
    named_inputs: ClassVar[tuple[str, ...]] = ()
    can_need: ClassVar[tuple[str, ...]] = ()  # those further inputs
    set_by_use: ClassVar[tuple[str, ...]] = ()  # the fields that a method string can change

    name: str
    function: Function
    snapshot: Snapshot | None = None  # the source that was run, for a plugin loaded from a file
    limits: Mapping[str, str] = field(default_factory=dict)
    needs: Sequence[str] = ()

    @classmethod
    def options(cls) -> list[str]:
        names = [item.name for item in fields(cls)]
        return names[names.index("limits") :]

    @classmethod
    def read_options(cls, function: Function, options: Params) -> Params:
        """The decorator's options, as the record's fields."""
        needs = options.get("needs") or ()
        return options | {"needs": (needs,) if isinstance(needs, str) else tuple(needs)}

    def check(self) -> None:
        """Refuse a declaration that cannot work."""
        if not re.fullmatch(r"[^\W\d][\w.-]*", self.name):
            raise InputError(
                f"{self.name!r} cannot name a plugin. "
                "Use letters, digits and hyphens, a letter first."
            )
        if len(argument_names(self.function)) < self.placed_arguments:
            raise InputError(f"The {self.kind} {self.function.__name__} needs a first argument.")
        self._check_are_parameters(*self.limits)
        self._check_needs()

    @property
    def helpers(self) -> list[Function]:
        """The functions among its options."""
        options = (getattr(self, name) for name in self.options())
        return [option for option in options if callable(option)]

    def _check_needs(self) -> None:
        """Each must be an argument of its function, or of a helper."""
        arguments = [argument_names(one) for one in (self.function, *self.helpers)]
        for name in self.needs:
            if name not in self.can_need:
                raise unknown(f"need of the {self.kind} {self.name}", name, self.can_need)
            if not any(name in names for names in arguments):
                raise InputError(
                    f"The {self.kind} {self.name} needs {name}, but has no such argument."
                )

    def _check_are_parameters(self, *names: str | None) -> None:
        for name in names:
            if name and name not in self.defaults:
                raise unknown(f"parameter of {self.name}", name, self.defaults)

    def facts(self) -> list[str]:
        """What `bench list` says of it, beyond its summary."""
        return []

    @cached_property
    def _arguments(self) -> list[inspect.Parameter]:
        arguments = inspect.signature(self.function).parameters.values()
        return list(arguments)[self.placed_arguments :]

    @property
    def offered(self) -> tuple[str, ...]:
        """The arguments that the engine fills in, for its function and its helpers."""
        return (*self.named_inputs, *self.needs)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """What it asks of the engine."""
        names = (argument.name for argument in self._arguments)
        return tuple(name for name in names if name in self.offered)

    @cached_property
    def defaults(self) -> Params:
        """The parameters that users set."""
        defaults = {}
        for argument in self._arguments:
            is_starred = argument.kind in (argument.VAR_KEYWORD, argument.VAR_POSITIONAL)
            if not is_starred and argument.name not in self.inputs:
                defaults[argument.name] = argument.default
        return defaults

    @property
    def open_ended(self) -> bool:
        """Whether it passes further parameters on, as `forest` does to scikit-learn."""
        return any(argument.kind is argument.VAR_KEYWORD for argument in self._arguments)

    @property
    def summary(self) -> str:
        docstring = inspect.getdoc(self.function) or ""
        return docstring.partition("\n")[0]

    @property
    def builtin(self) -> bool:
        return self.function.__module__.startswith("bench.builtin.")

    @property
    def file(self) -> str:
        return str(inspect.unwrap(self.function).__code__.co_filename)

    @property
    def line(self) -> int:
        return int(inspect.unwrap(self.function).__code__.co_firstlineno)

    def field_values(self) -> Params:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def resolve(self, given: Mapping[str, Any]) -> Params:
        """The given parameters, checked, with the defaults filled in."""
        params = dict(self.defaults)
        for name, value in given.items():
            label = f"{self.name}'s {name}"
            if self.builtin:
                check_sane(label, value)
            if name in self.defaults:
                value = checked_value(label, value, self.defaults[name], self.limits.get(name))
            elif not self.open_ended:
                raise unknown(f"parameter of {self.name}", name, self.defaults)
            params[name] = value
        for name, value in params.items():
            if value is REQUIRED:
                raise InputError(
                    f"{self.name} needs a value for {name!r}. Write {self.name}:{name}=VALUE."
                )
        return params

    def note_use(self) -> None:
        usage.note(self.kind, self.name.partition(":")[0])

    def __call__(self, *first: Any, params: Mapping[str, Any] | None = None, **offered: Any) -> Any:
        self.note_use()
        inputs = {name: offered[name] for name in self.inputs}
        return self.function(*first, **inputs, **(params or {}))
