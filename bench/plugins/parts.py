"""The parts of a method string, `[model/]rule[+tuner]`. Each is written `name[:k=v,...]`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..core.errors import InputError
from .base import Params, Plugin
from .limits import DEEPEST

_WORDS = {"true": True, "false": False, "none": None}
_OPENS_VALUE = re.compile(r"(?:^|[=|:,])\s*\(")
_ENDS_VALUE = re.compile(r"\s*(?:$|[,|/+])")
_SEPARATOR = re.compile(r"[,/+|]|^\(|:.*=")
_NO_TUPLE = re.compile(r"[:=/\\]")
P = TypeVar("P", bound=Plugin, covariant=True)

_PLUS = r"(?<!\d[eE])\+|\+(?!\d)"  # any but the one in a number such as 1e+3
_FORM = "A method is written [model/]rule[:key=value][+tuner]."


def _closing(text: str, opening: int) -> int | None:
    depth = 0
    for place in range(opening, len(text)):
        depth += (text[place] == "(") - (text[place] == ")")
        if depth > DEEPEST:
            raise InputError(f"Parentheses are nested more than {DEEPEST} deep in {text!r}.")
        if not depth:
            return place
    return None


def masked(text: str) -> str:
    """With all that parentheses hold blanked. One that opens no whole value is a letter."""
    start = 0
    while match := _OPENS_VALUE.search(text, start):
        start = match.end()
        end = _closing(text, start - 1)
        if end is not None and _ENDS_VALUE.match(text, end + 1):
            text = text[:start] + "_" * (end - start) + text[end:]
    return text


def pieces(text: str, separator: str) -> list[str]:
    """As `re.split`, but never inside a value's parentheses."""
    found = []
    start = 0
    for match in re.finditer(separator, masked(text)):
        found.append(text[start : match.start()])
        start = match.end()
    return [*found, text[start:]]


def _held(text: str) -> Any:
    items = [item.strip() for item in pieces(text, ",")]
    if not text:
        return ()
    if len(items) == 1 or _NO_TUPLE.search(masked(text)):
        return text if text.startswith("(") else read_value(text)
    return tuple(map(read_value, items if items[-1] else items[:-1]))


def read_value(text: str) -> Any:
    if re.fullmatch(r"\(_*\)", masked(text)):
        return _held(text[1:-1].strip())
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)


def written(value: Any) -> str:
    """The text that `read_value` takes for this value."""
    if isinstance(value, tuple | list):
        return f"({','.join(map(written, value))}{',' * (len(value) == 1)})"
    needs_holding = isinstance(value, str) and _SEPARATOR.search(value)
    return f"({value})" if needs_holding else str(value)


def alternatives(text: str) -> list[str]:
    """The values that bars part, as in 5|20|50."""
    return [piece.strip() for piece in pieces(text, r"\|")]


@dataclass(frozen=True)
class Part(Generic[P]):
    """A plugin with all its parameters."""

    plugin: P
    params: Params


def part_name(text: str) -> str:
    return text.partition(":")[0].strip()


def split_part(text: str, first: str | None = None) -> tuple[str, dict[str, str]]:
    """Split `name:k=v,...`. A value with no key goes to the parameter `first`, as in openml:41."""
    name = part_name(text)
    _, colon, settings = text.partition(":")
    params: dict[str, str] = {}
    for setting in pieces(settings, ",") if colon else ():
        key, equals, value = map(str.strip, setting.partition("="))
        if first and key and not equals and not params:
            key, value = first, key
        if not key or not value:
            raise InputError(
                f"Cannot read {setting.strip()!r} in {text!r}. "
                f"Write parameters as {name}:key=value,key=value, with parentheses round "
                "any value that holds a comma."
            )
        if key in params:
            raise InputError(f"{text!r} sets {key} twice.")
        params[key] = value
    if not name:
        raise InputError(f"A name is missing in {text!r}. {_FORM}")
    return name, params


def parse_part(text: str, first: str | None = None) -> tuple[str, Params]:
    name, texts = split_part(text, first)
    return name, {key: read_value(value) for key, value in texts.items()}


def with_texts(text: str, settings: Iterable[tuple[str, str]]) -> str:
    """A part's text with further settings written after its own."""
    for key, value in settings:
        text += "," if ":" in text else ":"
        text += f"{key}={value}"
    return text


def with_settings(text: str, params: Iterable[tuple[str, Any]]) -> str:
    return with_texts(text, ((key, written(value)) for key, value in params))


def without_setting(text: str, key: str) -> str:
    name, _, settings = text.partition(":")
    kept = [item for item in pieces(settings, ",") if item.partition("=")[0].strip() != key]
    return f"{name}:{','.join(kept)}".removesuffix(":")


def with_setting(text: str, key: str, value: Any) -> str:
    """In place of any that it has."""
    return with_settings(without_setting(text, key), [(key, value)])


def split_model(text: str) -> tuple[str | None, str]:
    """The model's part of a method string, if it has one, and the rest."""
    if not isinstance(text, str):
        raise InputError(f"A method is a string, such as 'ndc+exact', not {text!r}.")
    *models, rest = map(str.strip, pieces(text, "/"))
    if len(models) > 1:
        raise InputError(
            f"{text!r} has more than one '/'. {_FORM} Put a value that holds one in parentheses."
        )
    return (models[0] if models else None), rest


def split_tuner(text: str) -> tuple[str, str | None]:
    """The rule's part of `rule[+tuner]`, and the tuner's if it has one."""
    rule, *tuners = pieces(text, _PLUS)
    if len(tuners) > 1:
        raise InputError(f"{text!r} has more than one tuner.")
    return rule, (tuners[0] if tuners else None)
