"""The decorators. Each works bare or with options, and returns the function unchanged.

A plugin's name is its function's, with hyphens for underscores. The engine fills in the arguments
that each decorator lists; the others are parameters. `limits` gives their legal values, as in
{"beta": "[0, inf)"}.
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol, TypeVar, overload

from ..core.errors import InputError, unknown
from .base import Function, Params, Plugin
from .loading import running
from .records import (
    ConformalPlugin,
    DatasetPlugin,
    MetricPlugin,
    ModelPlugin,
    ReportPlugin,
    RulePlugin,
    TunerPlugin,
)
from .registry import register

F = TypeVar("F", bound=Callable[..., Any])


class Decorator(Protocol):
    @overload
    def __call__(self, function: F, /) -> F: ...

    @overload
    def __call__(self, *, name: str | None = None, **options: Any) -> Callable[[F], F]: ...


def _declare(record: type[Plugin], function: Function, name: str | None, options: Params) -> Plugin:
    if not inspect.isfunction(inspect.unwrap(function)):
        raise InputError(
            f"@bench.{record.decorator or record.kind} goes on a function, not on {function!r}. "
            "To give a name, write name=..."
        )
    for option in options:
        if option not in record.options():
            raise unknown(
                f"option of @bench.{record.decorator or record.kind}", option, record.options()
            )
    name = name or function.__name__.replace("_", "-")
    plugin = record(name, function, **record.read_options(function, options))
    plugin.check()
    return plugin if plugin.builtin else replace(plugin, snapshot=running.get())


def _decorator(record: type[Plugin], doc: str) -> Decorator:
    def decorator(function: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
        def apply(function: F) -> F:
            register(_declare(record, function, name, options))
            return function

        return apply if function is None else apply(function)

    decorator.__name__ = decorator.__qualname__ = record.decorator or record.kind
    decorator.__module__ = "bench"
    decorator.__doc__ = inspect.cleandoc(doc)
    return decorator


rule = _decorator(
    RulePlugin,
    """Register `function(evidence, **parameters) -> bool (n, K)`, which decides each row alone.

    takes: "proba", "masses", "members", "scores" or "sets". By default the first argument's name,
        or else "proba".
    tune: {parameter: (low, high)}, the ranges that `grid` and `optuna` search.
    entry: `entry(evidence) -> (n, K)`, the value of the one tuned parameter at which each class
        enters its row's set.
    shrinks: the sets shrink as that parameter rises, so a class is in below its entry value.
    breakpoints: what `bench.breakpoints` calls. By default it sorts the entry values.
    learn: `learn(evidence, y) -> JSON value`, run on the calibration rows. The rule gets the value
        as `learned`. It may hold `bench.Predictor`s.
    needs: further inputs, as arguments of those names: "classes" (their names), "segments" (a text
        for each row), "features" (numbers), "costs" (truths, answers), "review_cost",
        "parents" (a `bench.Hierarchy`), "prior" (the classes' shares in training), "fold_proba" (as
        in `bench.calibrate`), "uniform" (each row's own random number in [0, 1), as a column) or
        "p_values" (its own, which no update may change; a stream then computes them only once).
    wraps: the parameter that holds another method. Pass its value to `bench.calibrate` as it is:
        it carries the costs and the unknown labels. With needs=["row_inputs"], a wrapper gets a
        dict of all that is known of each row, to pass on with `**`. With a first argument called
        `evidence`, it takes what that method takes. Its `learn` may name `guarantee`, that
        method's coverage; `level`, the same even if it is only aimed at; and `promised`, the metric
        that it promises. Each may be None.
    guarantee: the parameter ε for which the rule guarantees coverage 1 − ε; or the one that it
        `wraps`, if it keeps that method's guarantee.
    holds_if: `holds_if(parameters...) -> bool`. Where it is false, the level is only aimed at.
    pools: for a wrapper that pools the p-values of several calibrations of its method, which must
        then have one threshold. `pools(coverage)` is what it guarantees, from what that does.
    scope: for a wrapper that answers with its method's own sets, and so keeps any promise of that
        method: "all"; "known", if it passes on only the rows whose label is a class; or "segment",
        if it learns a `bench.Predictor` under each segment's name.
    p_values: `p_values(evidence) -> (n, K)`, for `Predictor.p_values`, with the rule's arguments.
    update: `update(evidence, learned) -> JSON value`, what it knows next. If it names `y`,
        it learns from labels, and may name the `sets` that those rows got. A run then needs times,
        and reveals each label after its row's set. Otherwise a run gives it the test rows once.
    long_run: its guarantee is of the long run, on any sequence. `long_run(level, parameters...)`
        bounds its misses beyond ε a row, when labels come one at a time.
    rowwise: the engine may hand over a block of rows at a time, which bounds memory.

    `entry` and `learn` may also name `seed`, the rule's needs and its parameters; `entry` may name
    `y`. An unknown label is -1 there, and in a wrapper's `learn`. Any other `learn` gets only the
    other rows, with an ε that allows for those.
    """,
)
conformal = _decorator(
    ConformalPlugin,
    """Register `function(evidence, **parameters) -> (n, K)`, a non-conformity score, as a rule.

    A lower score enters the set first, and each row is scored on its own. The engine adds the
    parameter `epsilon`, the threshold, the guarantee, the p-values and exact tuning.

    If the score never falls as a class gets less likely, call the first argument `ranked`. It is
    then a `bench.Ranked`, with a column for each rank.

    takes, needs: as for `bench.rule`.
    by_class: True gives each class its own threshold and guarantee. Or `by_class(learned)` numbers
        each class's cluster, as in `bench.Calibration`; the level is then only aimed at.
    split_ties: of equally likely classes, the lower index ranks first. Otherwise they tie.
    learn: `learn(evidence, y) -> (JSON value, used)`. The score gets the value as `learned`, and
        the threshold comes from the rows where `used` is False. It may name `epsilon`, `seed` and
        the score's parameters. An unknown label is -1.

    The score may name `seed` and `calibrating`. It must not be higher when that is False.
    """,
)

tuner = _decorator(
    TunerPlugin,
    """Register `function(tuning: bench.Tuning, **parameters) -> dict` of a rule's parameters.

    needs: "entry" for a rule with entry values, or the name of a parameter that the rule must tune.
    promise: `promise() -> (metric, level, confidence)`, for "impr.acc", "single.acc" or
        "determinacy". With a confidence of None it holds on average. It may name the parameters.
    proof_needs_entry: on a rule with no entry values, its promise is only aimed at.
    trials: `trials(ranges) -> int`, how many values it will try, so that an absurd number is
        refused before any work. It may name the tuner's parameters.
    """,
)
model = _decorator(
    ModelPlugin,
    """Register `function(**parameters) -> unfitted estimator`, with `fit(X, y)` for labels 0..K-1.

    gives: the kinds of evidence. Each needs its method: `predict_proba`, `predict_masses`,
        `predict_members` (unless it is a bagging ensemble), `predict_scores` or `predict_set`.
        By default, "proba".
    requires: a module that it cannot run without.
    embeds: it has `embed(X)`, which gives each row's learnt features.
    on_embedding: over a base that `embeds`, it gets that embedding as its features, and `base`
        trains a logistic regression. That saves training a network many times.
    threaded: on large data it should have all cores to itself.
    share: `share(X, y) -> array`, a first step of training, which the model gets as `shared`. It
        may name the model's inputs and parameters, and is done once for all settings that agree on
        those that it names.
    details: `details(fitted estimator) -> dict` of JSON values, which the results record.

    It may name `seed`, `n_classes`, `base`, `categorical`, `progress` and `checkpoint`.
    """,
)
dataset = _decorator(
    DatasetPlugin,
    """Register `function(**parameters) -> bench.Data or (X, y)`.

    It may name `seed`, `data_dir` and `cache_dir`.

    fresh: rows that change with `seed` are independent draws. True by default. Say False if they
        are taken from one table, so that the tests allow for their overlap.
    needs: any of "target", "drop" and "keep", to be given those flags as arguments.
    gives: "proba" or "logits", if X is a model's outputs and not features. Nothing is then trained.
    cached: keep its data until its code, its arguments or a file in `data_dir` change. A change in
        anything else that it reads is seen only with --force.
    """,
)
metric = _decorator(
    MetricPlugin,
    """Register a function that gives each row's score, (n,). NaN leaves a row out of the mean.

    It names any of `y`, `sets`, `hit`, `size`, `top` and `n_classes`. Its other arguments are
    parameters, set as in `name:key=value`.

    needs: "classes" (their names), "segments" (a text for each row), "unknown" (true where the
        label is), "costs", "review_cost", "parents", "prior", "features" (numbers) or "proba"
        (the model's), as arguments of those names. If any label is unknown, a metric that names `y`
        sees one more class, which no set holds.
    higher: whether more is better. True by default.
    counterweight: the metric that is given up to win this one cheaply, as coverage is for size. A
        ranking by this one then names the Pareto front of the two, and no winner.
    rowwise: False if a row's score depends on the other rows. It then has no exact curve.
    combine: for scores of shape (n, m), turns their m means, on the last axis, into one number.
        It may name the metric's parameters.
    grouped: with `combine`, each row counts in one of the m means alone. The function then gives
        its scores (n,), each row's group from 0 or −1 for none, and m or their names.
    lowest: with `grouped`, the scores are 0 or 1 and `combine` takes the least share. A bootstrap
        is biased for that, so its intervals are Clopper and Pearson's.
    bounds: (low, high), the values that it can take. Its intervals are kept within them.
    always: False scores it only when it is asked for by name.
    """,
)
report = _decorator(
    ReportPlugin,
    """Register a function that returns or yields DataFrames, figures, texts or `bench.Exhibit`s.

    It names any of `results`, `collected` and `exhibits` (those of the other reports).

    collect: run once, on the first split. The arrays that it returns are saved, and come back as
        `collected`.
    always: False keeps it to the suites that list it.
    """,
)
