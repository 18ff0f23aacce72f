"""The errors that users see."""

import difflib
import traceback
from collections.abc import Iterable
from pathlib import Path

from .libraries import is_library
from .messages import one_line

_ENGINE = Path(__file__).parents[1]


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the cure."""


class NotApplicable(InputError):
    """A method cannot apply to these rows. A run shows the reason and does not fail."""


class MethodError(RuntimeError):
    """A plugin broke its contract."""


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def unknown(what: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a wrong name, which suggests the nearest right one."""
    names = list(choices)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    known = f"Choose from: {listed(names, 40)}." if names else "There are none."
    return InputError(f"Unknown {what} {name!r}.{hint} {known}")


def _is_users(file: str) -> bool:
    is_engines = Path(file).is_relative_to(_ENGINE)
    return not (is_engines or file.startswith("<frozen") or is_library(file))


def explain(error: BaseException) -> str:
    """One line for an exception, with the last place outside libraries that it passed through."""
    if isinstance(error, InputError | MethodError):
        return str(error)
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg} ({error.filename}, line {error.lineno})"
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if _is_users(frame.filename)]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {one_line(error)}{place}"


def install_hint(extra: str) -> str:
    return f"Install the extra cautious-bench[{extra}]: in a clone, pip install '.[{extra}]'."
