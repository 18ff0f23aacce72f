"""The six decorators. Each works bare or with options, and returns the function unchanged.

A plugin's name is its function's, with hyphens for underscores. Arguments with the names in `plugin.INPUTS` are filled
in by the engine; the others are parameters. `limits` gives their legal values, as in {"beta": "[0, inf)"}.
"""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeVar, overload

from ..core.errors import InputError, listed, unknown
from ..core.evidence import KINDS
from .plugin import INPUTS, Function, Plugin, argument_names
from .registry import register

F = TypeVar("F", bound=Callable[..., Any])

_COLUMN = re.compile(
    r"dataset|model|method|seed|status|guarantee|params|details|reason|baseline|caveat"
    r"|rank|low|high|runs|tied|covers|mean\.rank|vs\..*|u[5-9]\d"
)
_OPTIONS = {
    "rule": ("limits", "takes", "tune", "entry", "shrinks", "breakpoints", "learn", "guarantee", "rowwise"),
    "tuner": ("limits", "needs", "guarantee"),
    "model": ("limits", "gives", "requires", "embeds", "threaded"),
    "dataset": ("limits",),
    "metric": ("higher", "combine"),
    "report": ("collect", "always"),
}


class Decorator(Protocol):
    @overload
    def __call__(self, function: F, /) -> F: ...

    @overload
    def __call__(self, *, name: str | None = None, **options: Any) -> Callable[[F], F]: ...


def _check_tuning(plugin: Plugin) -> None:
    for name, ends in plugin.tune.items():
        if not (isinstance(ends, Sequence) and len(ends) == 2 and ends[0] < ends[1]):
            raise InputError(f"The rule {plugin.name} must give the range of {name!r} as (low, high), not {ends!r}.")
    if plugin.entry and len(plugin.tune) != 1:
        raise InputError(f"The rule {plugin.name} gives entry values, so it must tune exactly one parameter.")
    if ("learned" in plugin.inputs) != bool(plugin.learn):
        raise InputError(f"The rule {plugin.name} must have both learn=... and an argument `learned`, or neither.")


def _check(plugin: Plugin) -> None:
    if not re.fullmatch(r"[^\W\d][\w.-]*", plugin.name):
        raise InputError(f"{plugin.name!r} cannot name a plugin. Use letters, digits and hyphens, a letter first.")
    if plugin.kind == "metric" and _COLUMN.fullmatch(plugin.name):
        raise InputError(f"{plugin.name!r} is already a column of the results. Give the metric another name.")
    for name in (*plugin.tune, *plugin.limits, *([plugin.guarantee] if plugin.guarantee else [])):
        if name not in plugin.defaults:
            raise unknown(f"parameter of {plugin.name}", name, plugin.defaults)
    for kind in (plugin.takes, *plugin.gives):
        if kind not in KINDS:
            raise unknown("kind of evidence", kind, KINDS)
    if plugin.kind in ("metric", "report"):
        for name in (name for name, value in plugin.defaults.items() if value is inspect.Parameter.empty):
            raise InputError(
                f"The {plugin.kind} {plugin.name} asks for {name!r}. It can have {listed(INPUTS[plugin.kind])}."
            )
    _check_tuning(plugin)


def _plugin(kind: str, function: Function, name: str | None, options: Mapping[str, Any]) -> Plugin:
    if not inspect.isfunction(inspect.unwrap(function)):
        raise InputError(f"@bench.{kind} goes on a function, not on {function!r}. To give a name, write name=...")
    settings = dict(options)
    for option in settings.keys() - _OPTIONS[kind]:
        raise unknown(f"option of @bench.{kind}", option, _OPTIONS[kind])
    arguments = argument_names(function)
    if kind in ("rule", "tuner") and not arguments:
        raise InputError(f"The {kind} {function.__name__} needs a first argument.")
    if kind == "rule" and arguments[0] in KINDS:
        settings.setdefault("takes", arguments[0])
    if isinstance(settings.get("gives"), str):
        settings["gives"] = (settings["gives"],)
    plugin = Plugin(kind, name or function.__name__.replace("_", "-"), function, **settings)
    _check(plugin)
    return plugin


def _decorator(kind: str, doc: str) -> Decorator:
    def decorator(function: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
        def apply(function: F) -> F:
            register(_plugin(kind, function, name, options))
            return function

        return apply if function is None else apply(function)

    decorator.__name__ = decorator.__qualname__ = kind
    decorator.__module__, decorator.__doc__ = "bench", inspect.cleandoc(doc)
    return decorator


rule = _decorator(
    "rule",
    """Register `function(evidence, **parameters) -> bool (n, K)`, which decides each row on its own.

    takes: "proba", "masses", "scores" or "sets". By default the first argument's name, or else "proba".
    tune: {parameter: (low, high)}, the ranges that `grid` and `optuna` search.
    entry: `entry(evidence) -> (n, K)`, the value of the one tuned parameter at which each class enters its row's set.
    shrinks: the sets shrink as that parameter rises, so a class is in below its entry value.
    breakpoints: what `bench.breakpoints` calls. By default it sorts the entry values.
    learn: `learn(evidence, y) -> JSON value`, run on the calibration rows. The rule gets the value as `learned`.
    guarantee: the parameter ε for which the rule guarantees coverage 1 − ε.
    rowwise: the engine may hand over a block of rows at a time, which bounds memory.

    `entry` and `learn` may also name `seed` and any of the rule's parameters; `entry` may name `y`.
    """,
)
tuner = _decorator(
    "tuner",
    """Register `function(tuning: bench.Tuning, **parameters) -> dict`, which chooses a rule's parameters.

    needs: "entry" for a rule with entry values, or the name of a parameter that the rule must tune.
    guarantee: the parameter that holds the coverage level it guarantees.
    """,
)
model = _decorator(
    "model",
    """Register `function(**parameters) -> unfitted estimator`, which has `fit(X, y)` for labels 0..K-1.

    gives: the kinds of evidence. Each needs its method: `predict_proba`, `predict_masses`, `predict_scores` or
        `predict_set`. By default, "proba".
    requires: a module that it cannot run without.
    embeds: it has `embed(X)`, on which a model built over it learns.
    threaded: on large data it should have all cores to itself.

    It may name `seed`, `n_classes`, `base`, `categorical`, `progress` and `checkpoint`.
    """,
)
dataset = _decorator(
    "dataset",
    """Register `function(**parameters) -> bench.Data or (X, y)`. It may name `seed`, `data_dir` and `cache_dir`.""",
)
metric = _decorator(
    "metric",
    """Register a function that gives each row's score, (n,). NaN leaves a row out of the mean.

    It names any of `y`, `sets`, `hit`, `size`, `top` and `n_classes`.

    higher: whether more is better. True by default.
    combine: for scores of shape (n, m), turns their m means, on the last axis, into one number.
    """,
)
report = _decorator(
    "report",
    """Register a function that returns or yields DataFrames, figures, texts or `bench.Exhibit`s.

    It names any of `results`, `collected` and `exhibits` (those of the other reports).

    collect: run once, on the first split. The arrays that it returns are saved, and come back as `collected`.
    always: False keeps it to the suites that list it.
    """,
)
