"""The errors that users see."""

import difflib
import re
import traceback
from collections.abc import Iterable
from pathlib import Path

from .libraries import is_library
from .messages import abridged, one_line

_ENGINE = Path(__file__).parents[1]
# How the system, PyTorch, Arrow and C++ say so, in errors of other types than MemoryError.
_NO_MEMORY = re.compile(
    r"(?i)(can't|cannot) allocate memory|out of memory|bad_alloc|failed to map segment"
    r"|(can't start new|failed to launch worker) thread"
)
OUT_OF_MEMORY = "Out of memory. Use fewer rows or fewer jobs, or a machine with more."


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     bench.decide("ndc", [[0.9, 0.9]])
    ... except bench.InputError as error:
    ...     print("sum" in str(error))
    True
    """

    def __str__(self) -> str:
        return abridged(super().__str__())


class NotApplicable(InputError):
    """A method cannot apply to these rows. A run shows the reason, and does not count it as failed.

    Examples
    --------
    >>> @bench.rule
    ... def binary_only(proba):
    ...     if proba.shape[1] != 2:
    ...         raise bench.NotApplicable("it needs two classes.")
    ...     return proba >= 0.4
    >>> results = bench.run(data="iris", methods=["nbc/binary-only"], jobs=0)
    >>> results.table["status"].tolist()
    ['not applicable']
    """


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


def is_out_of_memory(error: BaseException) -> bool:
    """Of itself, or of whatever caused it."""
    may_say_so = not isinstance(error, ValueError | LookupError | MethodError)  # which quote users
    if isinstance(error, MemoryError) or (may_say_so and _NO_MEMORY.search(str(error))):
        return True
    return error.__cause__ is not None and is_out_of_memory(error.__cause__)


def raise_if_out_of_memory(error: BaseException) -> None:
    """For a handler that would blame its input."""
    if is_out_of_memory(error):
        raise MemoryError(str(error)) from error


def explain(error: BaseException) -> str:
    """One line for an exception, with the last place outside libraries that it passed through."""
    if is_out_of_memory(error):
        return f"{OUT_OF_MEMORY} {one_line(error)}".strip()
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
