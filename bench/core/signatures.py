"""Functions whose keyword arguments come from a table of options."""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def _documented(function: Callable[..., Any], keywords: Mapping[str, tuple[Any, str]]) -> str:
    """Its docstring, with numpydoc's section for the keywords before any notes and examples."""
    opening, *closing = re.split(r"\n\n(?=Notes\n|Examples\n)", inspect.getdoc(function) or "")
    lines = ["Other Parameters", "-" * 16]
    for name, (_, meaning) in keywords.items():
        lines += [name, textwrap.indent(textwrap.fill(f"{meaning}.", 84), " " * 4)]
    return "\n\n".join([opening, "\n".join(lines), *closing])


def with_keywords(
    keywords: Mapping[str, tuple[Any, str]], keeps_others: bool = False
) -> Callable[[F], F]:
    """Shows arguments that a function takes as `**` in its signature and its help.

    Each has a default and a meaning. Unless it `keeps_others`, no other argument is accepted.
    """

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        *own, others = signature.parameters.values()
        kind = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, kind, default=keywords[name][0]) for name in keywords]
        known = {*keywords, *(one.name for one in own)}

        @wraps(function)
        def checked(*placed: Any, **named: Any) -> Any:
            if not (keeps_others or known.issuperset(named)):
                stranger = min(named.keys() - known)
                raise TypeError(f"{function.__name__}() got an unexpected argument {stranger!r}")
            return function(*placed, **named)

        checked.__doc__ = _documented(function, keywords)
        parameters = [*own, *added, *[others] * keeps_others]
        vars(checked)["__signature__"] = signature.replace(parameters=parameters)
        return cast(F, checked)

    return decorate
