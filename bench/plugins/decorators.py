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
    """Register `function(evidence, **parameters) -> bool (rows, classes)` as a rule.

    A rule decides each row on its own. It may also name the arguments `learned` and `seed`.

    Parameters
    ----------
    name : str, optional
        By default the function's, with hyphens for underscores.
    limits : dict, optional
        The legal values of its parameters, as in `{"beta": "[0, inf)"}`.
    takes : str, optional
        The kind of evidence: "proba", "masses", "members", "scores" or "sets". By default it is the
        first argument's name, or else "proba".
    tune : dict, optional
        The range (low, high) of each parameter that `grid` and `optuna` search.
    entry : callable, optional
        `entry(evidence) -> (rows, classes)` gives the entry values: the value of the one tuned
        parameter at which each class enters its row's set.
    shrinks : bool
        The sets shrink as that parameter rises, so a class is in below its entry value.
    breakpoints : callable, optional
        What `bench.breakpoints` calls. By default it sorts the entry values.
    learn : callable, optional
        `learn(evidence, y) -> JSON value` is run on the calibration rows. The rule gets the value
        as `learned`. It may hold objects of `Predictor`.
    needs : list of str, optional
        Further inputs, which come as arguments of the same names: "classes" (their names),
        "segments" (a text for each row), "features" (numbers), "costs" (truths, answers),
        "review_cost", "parents" (a `Hierarchy`), "prior" (the classes' shares in training),
        "fold_proba" (as in `calibrate`), "uniform" (each row's own random number in [0, 1), as a
        column) and "p_values" (the rule's own; no update may change them, and a stream then
        computes them only once).
    wraps : str, optional
        The parameter that holds another method. Pass its value to `calibrate` as it is, since it
        carries the costs and the unknown labels. With `needs=["row_inputs"]`, a wrapper gets a dict
        of all that is known of each row, to pass on with `**`. If its first argument is called
        `evidence`, it takes whatever the inner method takes. Its `learn` may name `guarantee` (the
        inner method's coverage), `level` (the same, even if it is only aimed at) and `promised`
        (the metric that it promises). Each may be None.
    guarantee : str, optional
        The parameter ε for which the rule guarantees a coverage of 1 − ε. Or the parameter that it
        `wraps`, if it keeps the inner method's guarantee.
    holds_if : callable, optional
        `holds_if(parameters...) -> bool`. Where it is false, the level is only aimed at.
    pools : callable, optional
        For a wrapper that pools the p-values of several calibrations of its method, which must then
        have one threshold. `pools(coverage)` gives what the wrapper guarantees, from what the
        method does.
    scope : str, optional
        For a wrapper that answers with its method's own sets, and so keeps any promise of that
        method. It is "all"; "known", if it passes on only the rows whose label is a class; or
        "segment", if it learns a `Predictor` under each segment's name.
    p_values : callable, optional
        `p_values(evidence) -> (rows, classes)`, for `Predictor.p_values`. It may name the rule's
        arguments.
    update : callable, optional
        `update(evidence, learned) -> JSON value` gives what the rule knows after new rows. If it
        names `y`, it learns from labels, and may name the `sets` that those rows got. A run then
        needs times, and reveals each label after its row's set. Otherwise a run gives it the test
        rows once.
    long_run : callable, optional
        The guarantee holds in the long run, on any sequence. `long_run(level, parameters...)`
        bounds the misses beyond ε a row, when labels come one at a time.
    rowwise : bool
        The engine may hand over a block of rows at a time, which bounds the memory.

    Notes
    -----
    `entry` and `learn` may also name `seed`, the rule's needs and its parameters. `entry` may name
    `y`. An unknown label is -1 there, and in a wrapper's `learn`. Any other `learn` gets only the
    rows with a known label, and an ε that allows for the others.

    Examples
    --------
    >>> @bench.rule(tune={"ratio": (0.05, 1.0)})
    ... def within_ratio(proba, *, ratio=0.5):
    ...     return proba >= ratio * proba.max(axis=1, keepdims=True)
    >>> bench.decide("within-ratio", [[0.5, 0.4, 0.1]])
    array([[ True,  True, False]])
    """,
)
conformal = _decorator(
    ConformalPlugin,
    """Register a non-conformity score, `function(evidence, **parameters) -> (rows, classes)`.

    A class with a lower score enters the set first, and each row is scored on its own. The engine
    makes a rule of it, with the parameter `epsilon`, the threshold, the guarantee, p-values and
    exact tuning.

    If the score never falls as a class gets less likely, call the first argument `ranked`. It is
    then a `Ranked`, with a column for each rank. The score may also name `seed` and `calibrating`.
    It must not be higher when `calibrating` is False.

    Parameters
    ----------
    name : str, optional
        By default the function's, with hyphens for underscores.
    limits : dict, optional
        The legal values of its parameters, as in `{"beta": "[0, inf)"}`.
    takes, needs
        As for `rule`.
    by_class : bool or callable
        True gives each class its own threshold and guarantee. Or `by_class(learned)` numbers each
        class's cluster, as in `Calibration`, and the level is then only aimed at.
    split_ties : bool
        Of equally likely classes, the one of lower index ranks first. By default they tie.
    learn : callable, optional
        `learn(evidence, y) -> (JSON value, used)`. The score gets the value as `learned`, and the
        threshold comes from the rows where `used` is False. It may name `epsilon`, `seed` and the
        score's parameters. An unknown label is -1.

    Examples
    --------
    >>> @bench.conformal
    ... def margin(proba):
    ...     return proba.max(axis=1, keepdims=True) - proba
    >>> proba, y = [[0.7, 0.3], [0.6, 0.4], [0.2, 0.8], [0.1, 0.9]], [0, 1, 1, 1]
    >>> bench.calibrate("margin:epsilon=0.2", proba, y).predict_labels([[0.55, 0.45], [0.9, 0.1]])
    [[0, 1], [0]]
    """,
)

tuner = _decorator(
    TunerPlugin,
    """Register `function(tuning, **parameters) -> dict`, which chooses a rule's parameters.

    Its first argument is a `Tuning`.

    Parameters
    ----------
    name : str, optional
        By default the function's, with hyphens for underscores.
    limits : dict, optional
        The legal values of its parameters, as in `{"beta": "[0, inf)"}`.
    needs : str, optional
        "entry" if the rule must have entry values, or the name of a parameter that the rule must
        tune.
    promise : callable, optional
        `promise() -> (metric, level, confidence)`, where the metric is "impr.acc", "single.acc" or
        "determinacy". With a confidence of None, it holds on average. It may name the tuner's
        parameters.
    proof_needs_entry : bool
        On a rule with no entry values, its promise is only aimed at.
    trials : callable, optional
        `trials(ranges) -> int` says how many values it will try, so that an absurd number is
        refused before any work. It may name the tuner's parameters.

    Examples
    --------
    >>> @bench.tuner(needs="beta")
    ... def three_tries(tuning):
    ...     return tuning.best([{"beta": beta} for beta in (0.1, 1.0, 10.0)])
    >>> bench.calibrate("ndc+three-tries", [[0.5, 0.4, 0.1], [0.9, 0.05, 0.05]], [1, 0]).params
    {'beta': 1.0}
    """,
)
model = _decorator(
    ModelPlugin,
    """Register `function(**parameters) -> unfitted estimator` as a model.

    The estimator's `fit(X, y)` gets labels from 0 up. The function may name `seed`, `n_classes`,
    `base`, `categorical`, `progress` and `checkpoint`.

    Parameters
    ----------
    name : str, optional
        By default the function's, with hyphens for underscores.
    limits : dict, optional
        The legal values of its parameters, as in `{"beta": "[0, inf)"}`.
    gives : str or list of str
        The kinds of evidence, by default "proba". Each needs its method: `predict_proba`,
        `predict_masses`, `predict_members` (unless it is a bagging ensemble), `predict_scores` or
        `predict_set`.
    requires : str, optional
        A module that it cannot run without.
    embeds : bool
        It has `embed(X)`, which gives each row's learnt features.
    on_embedding : bool
        Over a base model that `embeds`, it gets that embedding as its features, and `base` trains a
        logistic regression. That saves training a network many times.
    threaded : bool
        On large data it should have all cores to itself.
    share : callable, optional
        `share(X, y) -> array` is a first step of training, whose result the model gets as `shared`.
        It may name the model's inputs and parameters. It is done once for all settings that agree
        on the parameters that it names.
    details : callable, optional
        `details(fitted estimator) -> dict` gives JSON values, which the results record.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> @bench.model
    ... def stump(seed):
    ...     return DecisionTreeClassifier(max_depth=1, random_state=seed)
    >>> classifier = bench.CautiousClassifier("stump/ndc").fit([[0], [0], [1], [1]], list("abcc"))
    >>> classifier.predict_labels([[0], [1]])
    [['a', 'b'], ['c']]
    """,
)
dataset = _decorator(
    DatasetPlugin,
    """Register `function(**parameters) -> Data or (X, y)` as a dataset.

    It may name `seed`, `data_dir` and `cache_dir`.

    Parameters
    ----------
    name : str, optional
        By default the function's, with hyphens for underscores.
    limits : dict, optional
        The legal values of its parameters, as in `{"beta": "[0, inf)"}`.
    fresh : bool
        Rows that change with `seed` are independent draws, which is the default. Say False if they
        are taken from one table, so that the tests allow for their overlap.
    needs : list of str, optional
        Any of "target", "drop" and "keep", to be given those flags as arguments.
    gives : str, optional
        "proba" or "logits", if X is a model's outputs and not features. Nothing is then trained.
    cached : bool
        Keep its data until its code, its arguments, a file that it read or any file in `data_dir`
        change. A change in what a server answers is seen only with `--force`.

    Examples
    --------
    >>> @bench.dataset
    ... def two_clouds(seed, *, rows=100):
    ...     y = np.arange(rows) % 2
    ...     return np.random.default_rng(seed).normal(y[:, None], 1, (rows, 2)), y
    >>> len(bench.run(data="two-clouds:rows=50", methods=["nbc/ndc"], jobs=0).labels())
    10
    """,
)
metric = _decorator(
    MetricPlugin,
    """Register a function that scores each row, as a metric. NaN leaves a row out of the mean.

    It names any of `y`, `sets`, `hit` (the set holds the truth), `size`, `top` (the model's best
    class) and `n_classes`. Its other arguments are parameters, set as in `name:key=value`. If any
    label is unknown, a metric that names `y` sees one more class, which no set holds.

    Parameters
    ----------
    name : str, optional
        By default the function's, with hyphens for underscores.
    limits : dict, optional
        The legal values of its parameters, as in `{"beta": "[0, inf)"}`.
    needs : list of str, optional
        Further inputs, which come as arguments of the same names: "classes" (their names),
        "segments" (a text for each row), "unknown" (true where the label is unknown), "costs",
        "review_cost", "parents", "prior", "features" (numbers) and "proba" (the model's).
    higher : bool
        Whether more is better. True by default.
    counterweight : str, optional
        The metric that is given up to win this one cheaply, as coverage is for size. A ranking by
        this one then names the Pareto front of the two, and no winner.
    rowwise : bool
        False if a row's score depends on the other rows. It then has no exact curve.
    combine : callable, optional
        For scores of shape (rows, m). It turns their m means, on the last axis, into one number. It
        may name the metric's parameters.
    grouped : bool
        With `combine`, each row counts in only one of the m means. The function then returns three
        things: the scores, each row's group from 0 (or −1 for none), and m or the groups' names.
    lowest : bool
        With `grouped`, the scores are 0 or 1 and `combine` takes the least share. A bootstrap is
        biased for that, so its intervals are Clopper and Pearson's.
    bounds : (float, float), optional
        The values that it can take. Its intervals are kept within them.
    always : bool
        False scores it only when it is asked for by name.

    Examples
    --------
    >>> @bench.metric(bounds=(0, 1))
    ... def short_and_right(hit, size):
    ...     return hit & (size <= 2)
    >>> bench.score([0, 1], [[True, True, False], [True] * 3], metrics=["short-and-right"])
    {'short-and-right': 0.5}
    """,
)
report = _decorator(
    ReportPlugin,
    """Register a function that returns or yields DataFrames, figures, texts or objects of
    `Exhibit`.

    It names any of `results`, `collected` and `exhibits` (those of the other reports).

    Parameters
    ----------
    name : str, optional
        By default the function's, with hyphens for underscores.
    collect : callable, optional
        It is run once, on the first split. The arrays that it returns are saved, and come back as
        `collected`.
    always : bool
        False keeps the report to the suites that list it.

    Examples
    --------
    >>> @bench.report
    ... def winner(results):
    ...     return results.leaderboard()["method"][0] + " wins."
    >>> _ = bench.run(proba=([[0.6, 0.4]] * 20, [0, 1] * 10), methods=["ndc"], out="out", jobs=0)
    >>> Path("out/winner.md").read_text().strip()
    'ndc wins.'
    """,
)
