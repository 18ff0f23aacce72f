"""What a tuner is given."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..core.arrays import Array, plain, read_only
from ..core.errors import InputError, MethodError
from ..core.rows import LabelledRows
from ..plugins.base import Params
from ..plugins.records import MetricPlugin
from ..scoring.merit import Rating, best_rated, place_of_best
from ..scoring.metrics import Predictions, find_metric, with_proba
from . import rules
from .calling import Rule
from .decision import Decision
from .steps import Steps


def _sets(decision: Decision, rows: LabelledRows, params: Mapping[str, Any]) -> Array:
    rule = decision.rule_with(params)
    with warnings.catch_warnings(action="ignore"):  # only the chosen parameters should warn
        return rules.apply(rule, rows, rules.learn(rule, rows))


class Tuning:
    """One rule on the calibration rows. The engine makes it, and a tuner asks it questions.

    Attributes
    ----------
    evidence, y : array
        The calibration rows. An unknown label is -1.
    may_be_unknown : bool
        Whether new rows can have an unknown label, even if none of these has.
    ranges : dict
        The (low, high) of each parameter that is to be chosen. Both are ints for a parameter that
        is a whole number.
    limits : dict
        The (least, most) legal value of each. They may reach beyond its range.
    has_curve : bool
        Whether the rule gives entry values, which `curve`, `best_step` and `pick` need.
    seed : int
        For a tuner that draws random numbers.
    details : dict
        A place to leave JSON values for reports.

    Examples
    --------
    >>> @bench.tuner(needs="entry")
    ... def best_coverage(tuning):
    ...     return tuning.pick(tuning.best_step("impr.acc"))
    >>> proba, y = [[0.5, 0.4, 0.1], [0.9, 0.05, 0.05]], [1, 0]
    >>> bench.calibrate("ndc+best-coverage", proba, y).calibration["coverage"]
    1.0
    """

    def __init__(self, decision: Decision, rows: LabelledRows) -> None:
        self._decision = decision
        self._rule = decision.rule.plugin
        self._rows = rows
        self.evidence = rows.evidence
        self.y = read_only(rows.y)
        self.may_be_unknown = rows.may_be_unknown
        self.seed = rows.seed
        self.details: dict[str, Any] = {}
        self.ranges: dict[str, tuple[float, float]] = {}
        self.limits = {name: self._rule.domain(name).ends for name in decision.ranges}
        self.has_curve = self._rule.has_entry
        for name, (low, high) in decision.ranges.items():
            number = int if self._rule.is_whole(name) else float
            self.ranges[name] = number(low), number(high)

    def sets(self, params: Mapping[str, Any]) -> Array:
        """The rule's sets on the calibration rows, with these parameters."""
        return _sets(self._decision, self._rows, params)

    def score(self, params: Mapping[str, Any], metric: str = "u65") -> float:
        """What to maximise: the metric, negated if less is better, or -inf if it is undefined."""
        return self._rating(params, find_metric(metric)).merit

    def best(self, candidates: Iterable[Mapping[str, Any]], metric: str = "u65") -> Params:
        """The candidate that scores best. A tie goes to the smaller sets, then to the earlier."""
        candidates = list(candidates)
        plugin = find_metric(metric)
        ratings = [self._rating(params, plugin) for params in candidates]
        return dict(candidates[best_rated(ratings, metric)])

    def curve(self, metric: str) -> Array:
        """The metric on each step of the exact curve, from the smallest sets to the largest.

        The rule must give entry values.
        """
        return np.concatenate(list(curve_in_pieces(self, metric)))

    def best_step(self, metric: str = "u65") -> int:
        """The first step of the curve on which the metric is at its best."""
        return place_of_best(curve_in_pieces(self, metric), find_metric(metric))

    def pick(self, step: int, *, at_start: bool = False) -> Params:
        """The parameter in the middle of a step of the curve, or just past its start."""
        return {self._steps.name: self._steps.value_in(step, at_start=at_start)}

    @cached_property
    def _steps(self) -> Steps:
        if not self._rule.has_entry:
            raise InputError(
                f"{self._rule.name} gives no entry values, so it has no exact curve. "
                "Use grid or optuna."
            )
        (name,) = self._rule.tune
        entry = rules.entry_values(self._decision.rule, self._rows)
        sets = partial(_sets, self._decision, self._rows)  # a cycle would hold on to the memory
        return Steps(self._rule, entry, lambda value: sets({name: value}))

    def _predictions(self, metric: MetricPlugin, sets: Array) -> Predictions:
        context = with_proba(self._rows.context, [metric], self._rule.takes, self.evidence)
        context.check_has(metric.needs, metric.name)
        top = self._rule.takes.top_class(self.evidence) if "top" in metric.inputs else None
        return Predictions.of(self.y, sets, top, context)

    def _rating(self, params: Mapping[str, Any], metric: MetricPlugin) -> Rating:
        return Rating.of(metric, self._predictions(metric, self.sets(params)))


def tune(decision: Decision, rows: LabelledRows) -> tuple[Rule, Params]:
    """The rule once its tuner has chosen, and the details that the tuner left."""
    if decision.tuner is None:
        return rules.allowing_for_unknown(decision.rule, rows), {}
    tuner = decision.tuner.plugin
    tuning = Tuning(decision, rows)
    chosen = tuner(tuning, params=decision.tuner.params)
    is_choice = isinstance(chosen, Mapping) and chosen and chosen.keys() <= decision.ranges.keys()
    if not is_choice:
        raise MethodError(
            f"The tuner {tuner.name} must return a dict with keys among "
            f"{list(decision.ranges)}, not {chosen!r}."
        )
    details = plain(tuning.details, f"The details of {tuner.name}")
    return decision.rule_with(chosen), details


def curve_in_pieces(tuning: Tuning, metric: str) -> Iterator[Array]:
    """`Tuning.curve`, which can be as large as the evidence, some steps at a time."""
    plugin = find_metric(metric)
    return tuning._steps.pieces(plugin, partial(tuning._predictions, plugin))


def step_bounds(tuning: Tuning) -> tuple[Array, Array]:
    """The lower and upper end of each step of the curve."""
    return tuning._steps.bounds()
