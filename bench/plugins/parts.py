"""The parts of a method string, `[model/]rule[+tuner]`, each written `name[:k=v,...]`."""

from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError
from .plugin import Params, Plugin

_WORDS = {"true": True, "false": False, "none": None}


@dataclass(frozen=True)
class Part:
    """A plugin with all its parameters."""

    plugin: Plugin
    params: Params


def _value(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)


def parse_part(text: str, first: str | None = None) -> tuple[str, Params]:
    """Split `name:k=v,...`. A value with no key goes to the parameter `first`, as in `openml:41`."""
    name, colon, rest = (piece.strip() for piece in text.partition(":"))
    params: Params = {}
    for item in rest.split(",") if colon else ():
        key, equals, value = (piece.strip() for piece in item.partition("="))
        if first and key and not equals and not params:
            key, value = first, key
        if not key or not value:
            raise InputError(
                f"Cannot read {item.strip()!r} in {text!r}. Write parameters as {name}:key=value,key=value."
            )
        if key in params:
            raise InputError(f"{text!r} sets {key} twice.")
        params[key] = _value(value)
    if not name:
        raise InputError(f"A name is missing in {text!r}. A method is written [model/]rule[:key=value][+tuner].")
    return name, params


def split_model(text: str) -> tuple[str | None, str]:
    """The model's part of a method string, if it has one, and the rest."""
    if not isinstance(text, str):
        raise InputError(f"A method is a string, such as 'ndc+exact', not {text!r}.")
    if text.count("/") > 1:
        raise InputError(f"{text!r} has more than one '/'. A method is written [model/]rule[:key=value][+tuner].")
    model, slash, rest = text.rpartition("/")
    return (model.strip() if slash else None), rest.strip()
