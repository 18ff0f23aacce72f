"""The parts of a method string, `[model/]rule[+tuner]`. Each is written `name[:k=v,...]`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..core.errors import InputError
from .base import Params, Plugin

P = TypeVar("P", bound=Plugin, covariant=True)

_WORDS = {"true": True, "false": False, "none": None}
_PLUS = re.compile(r"(?<!\d[eE])\+|\+(?!\d)")  # any but the one in a number such as 1e+3
_FORM = "A method is written [model/]rule[:key=value][+tuner]."


@dataclass(frozen=True)
class Part(Generic[P]):
    """A plugin with all its parameters."""

    plugin: P
    params: Params


def read_value(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)


def alternatives(value: Any) -> list[Any]:
    """The values that bars part, as in 5|20|50."""
    if not isinstance(value, str) or "|" not in value:
        return [value]
    return [read_value(piece.strip()) for piece in value.split("|")]


def part_name(text: str) -> str:
    return text.partition(":")[0].strip()


def parse_part(text: str, first: str | None = None) -> tuple[str, Params]:
    """Split `name:k=v,...`. A value with no key goes to the parameter `first`, as in openml:41."""
    name = part_name(text)
    _, colon, settings = text.partition(":")
    params: Params = {}
    for setting in settings.split(",") if colon else ():
        key, equals, value = map(str.strip, setting.partition("="))
        if first and key and not equals and not params:
            key, value = first, key
        if not key or not value:
            raise InputError(
                f"Cannot read {setting.strip()!r} in {text!r}. "
                f"Write parameters as {name}:key=value,key=value."
            )
        if key in params:
            raise InputError(f"{text!r} sets {key} twice.")
        params[key] = read_value(value)
    if not name:
        raise InputError(f"A name is missing in {text!r}. {_FORM}")
    return name, params


def with_settings(text: str, params: Iterable[tuple[str, Any]]) -> str:
    """A part's text with further parameters written after its own."""
    for key, value in params:
        text += "," if ":" in text else ":"
        text += f"{key}={value}"
    return text


def without_setting(text: str, key: str) -> str:
    name, _, settings = text.partition(":")
    kept = [item for item in settings.split(",") if item.partition("=")[0].strip() != key]
    return f"{name}:{','.join(kept)}".removesuffix(":")


def split_model(text: str) -> tuple[str | None, str]:
    """The model's part of a method string, if it has one, and the rest."""
    if not isinstance(text, str):
        raise InputError(f"A method is a string, such as 'ndc+exact', not {text!r}.")
    if text.count("/") > 1:
        raise InputError(f"{text!r} has more than one '/'. {_FORM}")
    model, slash, rest = map(str.strip, text.rpartition("/"))
    return (model if slash else None), rest


def split_tuner(text: str) -> tuple[str, str | None]:
    """The rule's part of `rule[+tuner]`, and the tuner's if it has one."""
    rule, *tuners = _PLUS.split(text)
    if len(tuners) > 1:
        raise InputError(f"{text!r} has more than one tuner.")
    return rule, (tuners[0] if tuners else None)
