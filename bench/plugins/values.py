"""Values in a method string. Parentheses hold one whole: a tuple, a path or another method."""

import re
from typing import Any

from ..core.errors import InputError
from .limits import DEEPEST

_WORDS = {"true": True, "false": False, "none": None}
_OPENS_VALUE = re.compile(r"(?:^|[=|:,])\s*\(")
_ENDS_VALUE = re.compile(r"\s*(?:$|[,|/+])")
_SEPARATOR = re.compile(r"[,/+|]|^\(|:.*=")
_NO_TUPLE = re.compile(r"[:=/\\]")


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
