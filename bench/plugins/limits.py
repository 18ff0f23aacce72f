"""The values that a parameter may take, written as in "[0, inf)" or "[2, inf) | best"."""

import math
import re
import sys
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core.errors import InputError

_INSIDE = 1e-6
UTILITY = re.compile(r"u[5-9]\d")  # what the word uNN stands for
DEEPEST = 32
_INTERVAL = re.compile(r"([\[(])\s*([^,]+),\s*([^,]+)([\])])")


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    holds_low: bool = True
    holds_high: bool = True

    @property
    def ends(self) -> tuple[float, float]:
        """An end that it does not hold is moved just inside."""
        return self.low + _INSIDE * (not self.holds_low), self.high - _INSIDE * (
            not self.holds_high
        )

    def __contains__(self, value: float) -> bool:
        if value == self.low:
            return self.holds_low
        if value == self.high:
            return self.holds_high
        return self.low < value < self.high


def _alternatives(limit: str) -> list[str]:
    return [alternative.strip() for alternative in limit.split("|")]


def parse_limit(limit: str) -> tuple[Interval | None, list[str]]:
    """The interval and the words that a limit allows."""
    interval = None
    words = []
    for alternative in _alternatives(limit):
        match = _INTERVAL.fullmatch(alternative)
        if match:
            opening, low, high, closing = match.groups()
            interval = Interval(float(low), float(high), opening == "[", closing == "]")
        else:
            words.append(alternative)
    return interval, words


def check_sane(label: str, value: Any, depth: int = 0) -> None:
    """Refuse a whole number or a nesting that no setting needs, and that libraries choke on."""
    if depth > DEEPEST:
        raise InputError(f"{label} is nested more than {DEEPEST} deep.")
    if isinstance(value, int) and abs(value) >= 2**63:
        raise InputError(f"{label} has a whole number that is too large: the limit is 2^63.")
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            check_sane(label, item, depth + 1)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def _is_allowed_word(value: Any, limit: str) -> bool:
    if not isinstance(value, str):
        return False
    _, words = parse_limit(limit)
    return value in words or ("uNN" in words and bool(UTILITY.fullmatch(value)))


def _check_within(label: str, value: Any, limit: str) -> None:
    interval, words = parse_limit(limit)
    advice = ""
    if interval and _is_number(value):
        if value in interval:
            return
        if value < 0 <= interval.low:
            advice = " It cannot be negative."
    allowed = [text if text in words else f"a number in {text}" for text in _alternatives(limit)]
    raise InputError(f"{label} must be {' or '.join(allowed)}, not {value!r}.{advice}")


def _like_default(label: str, value: Any, default: Any, is_limited: bool) -> Any:
    if isinstance(default, bool):
        if value not in (True, False):
            raise InputError(f"{label} must be true or false, not {value!r}.")
        return bool(value)
    if not isinstance(default, Real):
        return value
    if not _is_number(value):
        raise InputError(f"{label} must be a number, not {value!r}.")
    if not isinstance(default, Integral):
        return float(value)
    if float(value).is_integer():
        return int(value)
    if is_limited:  # with no limit, a default such as 1 need not mean that only whole numbers do
        raise InputError(f"{label} must be a whole number, not {value!r}.")
    return value


def checked_value(label: str, value: Any, default: Any, limit: str | None) -> Any:
    """`value`, in the type of the parameter's default and within its limit."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        check_sane(label, value)
    if value is None and default is None:
        return None
    if limit:
        if _is_allowed_word(value, limit):
            return value
        _check_within(label, value, limit)
    return _like_default(label, value, default, is_limited=bool(limit))
