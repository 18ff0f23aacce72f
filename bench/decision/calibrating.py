"""From a method and its calibration rows to a rule that is ready to use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, of_truth
from ..core.calibration import Calibration
from ..core.column_order import check_order, in_python
from ..core.errors import InputError, NotApplicable
from ..core.inputs import ALL, BY_ROW, Context, paired_inputs, taking
from ..core.labels import (
    UNKNOWN,
    class_list,
    distinct,
    encode,
    label_list,
    named_columns,
    warn_of_idle_columns,
)
from ..core.names import match
from ..core.pairing import paired
from ..core.rows import LabelledRows, one_of_each_group
from ..plugins import registry
from ..plugins.base import Params
from ..plugins.parts import part_name, split_model, split_tuner
from ..plugins.records import RulePlugin
from ..scoring.metrics import Predictions
from . import rules
from .calling import Rule, Wrapped
from .decision import Decision, parse_decision
from .drift import tops_of
from .events import SAME
from .predictor import Predictor, has_entry_scores, resting
from .tuning import tune


@dataclass(frozen=True)
class Call:
    """A method as a user names it, with the arguments that are no parameters of its rule.

    outer: if a wrapper is the caller, what holds for all its rows.
    """

    decision: Decision
    inputs: Mapping[str, Any]
    logits: bool = False
    note: str | None = None
    keep: Any = None
    outer: Context | None = None

    @classmethod
    def of(cls, method: str, arguments: Params) -> "Call":
        """The other arguments are the rule's parameters, and so is any whose name the rule has."""
        outer = method.context if isinstance(method, Wrapped) else None
        _, text = split_model(method)
        plugin = registry.get(RulePlugin, part_name(split_tuner(text)[0]))
        own = plugin.defaults.keys() - (BY_ROW if outer else ()) if plugin else ()
        params = dict(arguments)

        def taken(names: Iterable[str]) -> Params:
            return {name: params.pop(name) for name in names if name in params and name not in own}

        inputs, options = taken(ALL), taken(["logits", "note", "keep"])
        return cls(parse_decision(method, params), inputs, **options, outer=outer)

    def context(self, table: Any, shape: tuple[int, ...], names: list[Any] | None) -> Context:
        n_rows, n_classes = shape
        context = Context.of(n_rows, names or range(n_classes), paired_inputs(self.inputs, table))
        if self.outer and names is None and len(self.outer["classes"]) == n_classes:
            return self.outer | (context | {"classes": None})
        return context

    def shaped(self, table: Any) -> Any:
        kind = self.decision.rule.plugin.takes
        return kind.shaped(kind.from_logits(table) if self.logits else table)


def _check_segments_are_not_labels(decision: Decision, rows: LabelledRows) -> None:
    if "segments" not in decision.needs or "segments" not in rows.context:
        return
    classes = [*rows.context["classes"], *rows.context.get("unknown_labels", ())]
    names, places = distinct(rows.context["segments"])
    columns = np.array(match(names, classes))[places]
    if len(names) > 1 and (columns == rows.y)[rows.y != UNKNOWN].all():
        raise NotApplicable(
            "The segments are the labels, which a rule must not see. For a guarantee in each "
            "class, use class-conditional."
        )


def labelled(
    call: Call, values: Any, y: ArrayLike, classes: Iterable[Any] | None, seed: int
) -> tuple[LabelledRows, list[Any] | None]:
    """A user's calibration rows, checked, and the names of their classes if they have any."""
    table, names = named_columns(values, classes)
    kind = call.decision.rule.plugin.takes
    evidence = kind.check(call.shaped(table))
    if names is not None:
        names = class_list(names, evidence.shape[1])
    context = call.context(table, evidence.shape, names)
    unknown = context.get("unknown_labels", ())
    if call.outer and names is None:  # a wrapper's labels are column numbers already
        unknown = label_list(call.inputs.get("unknown")) or [UNKNOWN]
    labels = encode(paired(y, table), evidence.shape, names, unknown)
    if not call.outer:
        source = f"The {kind.noun}"
        may_be_surplus = call.logits or not kind.has_probabilities  # as no sum of 1 shows
        if may_be_surplus and classes is None:
            warn_of_idle_columns(table, labels, source)
        advice = in_python(context["classes"])
        check_order(kind, evidence, labels, source, advice, label_list(call.keep))
    return LabelledRows(evidence, seed, labels, context=context), names


def _true_entries(rule: Rule, rows: LabelledRows, n_more: int) -> Calibration:
    scores = of_truth(rules.entry_scores(rule, rows), rows.y)
    scores *= 1 + SAME * np.sign(scores)  # so that rounding splits no tie
    return Calibration(np.append(np.where(rows.y == UNKNOWN, np.inf, scores), [np.inf] * n_more))


def fit_rule(
    decision: Decision,
    rows: LabelledRows,
    classes: list[Any] | None = None,
    *,
    is_kept: bool = True,
) -> Predictor:
    """Tune and learn. With no `classes`, they are the column numbers.

    A promise needs independent rows, so it takes one of each group (Dunn et al. 2022). A rule that
    `is_kept` for later rows notes what these looked like.
    """
    _check_segments_are_not_labels(decision, rows)
    groups = rows.context.get("groups")
    independent = rows if groups is None else rows.take(one_of_each_group(groups, rows.seed))
    if decision.promise:
        rows = independent
    rule, details = tune(decision, rows)
    learned = rules.learn(rule, rows, is_tuned=bool(decision.tuner))
    summary: Params = {"rows": len(rows)}
    if groups is not None:
        summary["by_group"] = True
    sizes = None
    if len(rows):
        predictions = Predictions.of(rows.y, rules.apply(rule, rows, learned))
        sizes = np.bincount(predictions.size, minlength=2).tolist()
        summary["coverage"] = predictions.coverage
        summary["size"] = predictions.mean_size
    context = rows.context.common
    if "features" not in decision.needs:
        context |= {"feature_names": None}
    fitted = Predictor(
        method=decision.text,
        params=dict(rule.params),
        classes=classes or list(range(rows.n_classes)),
        calibration=summary,
        details=details,
        _rule=rule.plugin,
        _learned=learned,
        _seed=rows.seed,
        made=datetime.now(UTC).isoformat(timespec="seconds"),
        _promise=None,
        _sizes=sizes,
        _entries=_true_entries(rule, rows, details.get("padding", 0))
        if has_entry_scores(rule, decision.promise)
        else None,
        _context=context,
        _tops=tops_of(rule.plugin.takes, independent.evidence) if is_kept else None,
    )
    promise = resting(decision.promise, fitted)
    if promise and rows.is_out_of_fold and not decision.uses_folds:
        promise = promise.without_exchangeability()
    if promise and promise.is_long_run and rows.may_be_unknown:  # which no set can cover
        promise = promise.aimed_at()
    return replace(fitted, _promise=promise)


@taking(ALL, keeps_others=True)
def calibrate(
    method: str,
    evidence: Any,
    y: ArrayLike,
    /,
    *,
    classes: Iterable[Any] | None = None,
    seed: int = 0,
    **params: Any,
) -> Predictor:
    """Fit a rule to calibration rows, which the model must not have been trained on.

    Parameters
    ----------
    method : str
        `rule[+tuner]`, such as "lac:epsilon=0.1" or "ndc+exact".
    evidence : array or DataFrame
        The model's outputs: probabilities, (rows, classes), or whatever else the rule takes.
    y : array
        The true labels. They are column numbers, unless `classes` or a DataFrame's columns name the
        classes.
    classes : list, optional
        The class of each column.
    seed : int
        For a rule or a tuner that draws random numbers.
    logits : bool
        The evidence is logits, and goes through a softmax. New rows may be either, so `predict_set`
        must be told too.
    note : str, optional
        Any text to keep with the rule, such as which model it belongs to.
    keep : str, optional
        "order" goes on although the columns would fit the labels far better in another order.
    **params
        Any other argument is a parameter of the rule, such as `epsilon=0.1`.

    Returns
    -------
    Predictor
        The rule, ready to answer new rows and to be saved.

    Examples
    --------
    >>> proba = [[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.2, 0.7, 0.1], [0.1, 0.3, 0.6]]
    >>> y = ["cat", "dog", "dog", "fox"]
    >>> rule = bench.calibrate("lac:epsilon=0.2", proba, y, classes=["cat", "dog", "fox"])
    >>> rule.guarantee
    0.8
    >>> rule.predict_labels([[0.45, 0.5, 0.05], [0.1, 0.1, 0.8]])
    [['dog', 'cat'], ['fox']]
    """
    call = Call.of(method, params)
    rows, names = labelled(call, evidence, y, classes, seed)
    return replace(fit_rule(call.decision, rows, names, is_kept=not call.outer), note=call.note)


@taking(ALL, keeps_others=True)
def decide(rule: str, evidence: Any, /, *, seed: int = 0, **params: Any) -> Array:
    """Give the sets of a rule that needs no calibration.

    Parameters
    ----------
    rule : str
        Its name, perhaps with parameters, as in "ndc:beta=1".
    evidence : array or DataFrame
        The model's outputs: probabilities, (rows, classes), or whatever else the rule takes.
    seed : int
        For a rule that draws random numbers.
    logits : bool
        The evidence is logits, and goes through a softmax.
    **params
        Any other argument is a parameter of the rule.

    Returns
    -------
    array of bool, (rows, classes)
        True where a row's set holds a class.

    Examples
    --------
    >>> bench.decide("ndc", [[0.5, 0.4, 0.1], [0.9, 0.05, 0.05]], beta=1)
    array([[ True,  True, False],
           [ True, False, False]])
    """
    call = Call.of(rule, params)
    decision = call.decision
    if decision.needs_calibration:
        raise InputError(
            f"{rule} needs calibration rows. "
            f"Use bench.calibrate({rule!r}, evidence, y).predict_set(...)."
        )
    table, names = named_columns(evidence, None)
    values = call.shaped(table)
    return rules.check_and_apply(
        decision.rule, values, seed, None, call.context(table, values.shape, names)
    )
