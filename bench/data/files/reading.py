"""What a user says about how files are to be read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from os import PathLike
from typing import Any

from ...core.errors import InputError
from ...core.inputs import BY_ROW, FLAGGED

FilePath = str | PathLike[str]


def is_path(value: Any) -> bool:
    return isinstance(value, str | PathLike)


def as_list(value: Any) -> list[Any]:
    """One name, number or path may stand for a list of one."""
    return [value] if is_path(value) or isinstance(value, Real) else list(value)


def as_tests(test: Any) -> list[Any]:
    """Each set of test rows that an argument gives: a file, a frame, or a pair (values, y)."""
    if test is None:
        return []
    are_several = isinstance(test, list) or (isinstance(test, tuple) and all(map(is_path, test)))
    return list(test) if are_several else [test]


@dataclass(frozen=True)
class Reading:
    """Each field is the flag of its name. `labels` has a file for each file of rows, or none."""

    target: str | None = None
    group: str | None = None
    drop: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    no_header: bool = False
    sheet: str | None = None
    encoding: str | None = None
    time: str | None = None
    inputs: Mapping[str, Any] = field(default_factory=dict)  # those given, by their arguments

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Reading":
        """From a command's or a function's arguments, of which it takes its own."""
        inputs = {name: arguments[name] for name in FLAGGED if arguments.get(name) is not None}
        if not as_list(inputs.get("unknown", ())):
            inputs.pop("unknown", None)
        values: dict[str, Any] = {"inputs": inputs}
        for item in fields(cls):
            value = arguments.get(item.name)
            if value is not None and item.default == ():
                values[item.name] = tuple(map(str, as_list(value)))
            elif value is not None:
                values[item.name] = value if item.default is False else str(value)
        reading = cls(**values)
        n_files = 1 + len(as_tests(arguments.get("test")))
        if len(reading.labels) not in (0, n_files):
            raise InputError("--labels takes one file, and then one more for each --test file.")
        return reading

    @property
    def flags(self) -> list[str]:
        """The names of those that are set."""
        own = (item for item in fields(self) if item.name != "inputs")
        return [item.name for item in own if getattr(self, item.name) != item.default]

    @property
    def unknown(self) -> tuple[str, ...]:
        return tuple(map(str, as_list(self.inputs.get("unknown", ()))))

    @property
    def columns(self) -> dict[str, str]:
        """The inputs that are given as the name of a column."""
        given = self.inputs.items()
        return {name: value for name, value in given if name in BY_ROW and isinstance(value, str)}

    def of_test_file(self, number: int) -> "Reading":
        return replace(self, labels=self.labels[1 + number :])
