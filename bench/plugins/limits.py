"""The values that a parameter may take, written as in "[0, inf)" or "[2, inf) | best"."""

import math
import re
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core.errors import InputError

UTILITY = re.compile(r"u[5-9]\d")  # what the word uNN stands for
_INTERVAL = re.compile(r"([\[(])\s*([^,]+),\s*([^,]+)([\])])")


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    holds_low: bool = True
    holds_high: bool = True

    def __contains__(self, value: float) -> bool:
        at_an_end = (self.holds_low and value == self.low) or (self.holds_high and value == self.high)
        return self.low < value < self.high or at_an_end


def parse_limit(limit: str) -> tuple[Interval | None, list[str]]:
    """The interval and the words that a limit allows."""
    interval, words = None, []
    for part in (part.strip() for part in limit.split("|")):
        if match := _INTERVAL.fullmatch(part):
            interval = Interval(float(match[2]), float(match[3]), match[1] == "[", match[4] == "]")
        else:
            words.append(part)
    return interval, words


def checked_value(label: str, value: Any, default: Any, limit: str | None) -> Any:
    """`value`, in the type of the parameter's default and within its limit."""
    interval, words = parse_limit(limit or "")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str) and (value in words or ("uNN" in words and UTILITY.fullmatch(value))):
        return value
    if value is None and default is None:
        return None
    number = isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)
    if limit and not (number and interval and value in interval):
        allowed = [
            f"a number in {part.strip()}" if _INTERVAL.match(part.strip()) else part for part in limit.split("|")
        ]
        negative = " It cannot be negative." if number and interval and value < 0 <= interval.low else ""
        raise InputError(f"{label} must be {' or '.join(a.strip() for a in allowed)}, not {value!r}.{negative}")
    if isinstance(default, bool):
        if value not in (True, False):
            raise InputError(f"{label} must be true or false, not {value!r}.")
        return bool(value)
    if isinstance(default, Real):
        if not number:
            raise InputError(f"{label} must be a number, not {value!r}.")
        if not isinstance(default, Integral):
            return float(value)
        if float(value).is_integer():
            return int(value)
        if limit:  # with no limit, a default such as 1 need not mean that only whole numbers will do
            raise InputError(f"{label} must be a whole number, not {value!r}.")
    return value
