"""What a tuner is given."""

import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..core.errors import InputError, MethodError
from ..core.evidence import Array, Evidence, read_only, top_class
from ..plugins.plugin import Params, Plugin
from ..scoring.metrics import find_metric, mean_score, outcome, row_scores
from . import rules
from .decision import Decision
from .steps import Steps

_TIE = 1e-12


class Tuning:
    """One rule on the calibration rows. The engine makes it; a tuner asks it questions.

    evidence, y: the calibration rows.
    ranges: {parameter: (low, high)} of what is to be chosen. Both ends are ints for a whole-number parameter.
    seed: for a tuner that draws random numbers.
    details: a dict in which to leave JSON values for reports.
    """

    def __init__(self, decision: Decision, evidence: Evidence, y: Array, seed: int) -> None:
        self._decision, self._rule = decision, decision.rule.plugin
        self.evidence, self.y, self.seed = evidence, read_only(y), seed
        self.ranges: dict[str, tuple[float, float]] = {
            name: (low, high) if self._rule.is_whole(name) else (float(low), float(high))
            for name, (low, high) in decision.ranges.items()
        }
        self.details: dict[str, Any] = {}

    def sets(self, params: Mapping[str, Any]) -> Array:
        """The rule's sets on the calibration rows, with these parameters."""
        full = self._rule.resolve(self._decision.rule.params | dict(params))
        with warnings.catch_warnings(action="ignore"):  # only the parameters that are chosen should warn
            learned = rules.learn(self._rule, full, self.evidence, self.y, self.seed)
            return rules.apply(self._rule, full, self.evidence, learned, self.seed)

    def score(self, params: Mapping[str, Any], metric: str = "u65") -> float:
        """What to maximise: the metric, negated if less of it is better, or -inf where it is undefined."""
        return self._merit(params, self._metric(metric))[0]

    def best(self, candidates: Iterable[Mapping[str, Any]], metric: str = "u65") -> Params:
        """The candidate that scores best. A tie goes to the smaller sets, and then to the earlier candidate."""
        listed, measure = list(candidates), self._metric(metric)
        merits, sizes = np.array([self._merit(params, measure) for params in listed]).T
        return dict(listed[int(np.where(self._are_best(merits, metric), sizes, np.inf).argmin())])

    def curve(self, metric: str) -> Array:
        """The metric on each step of the exact curve, from the smallest sets to the largest. Needs entry values."""
        measure = self._metric(metric)
        return self._steps.values(measure, self.y, self._top(measure))

    def best_step(self, metric: str = "u65") -> int:
        """The first step of the curve on which the metric is at its best."""
        measure = self._metric(metric)
        merits = self._steps.values(measure, self.y, self._top(measure), until_best=True)
        return int(self._are_best(merits if measure.higher else -merits, metric).argmax())

    def pick(self, step: int, *, at_start: bool = False) -> Params:
        """The parameter in the middle of a step of the curve, or just past its start."""
        return {self._steps.name: self._steps.value_in(step, at_start=at_start)}

    @cached_property
    def _steps(self) -> Steps:
        if not self._rule.entry:
            raise InputError(f"{self._rule.name} gives no entry values, so it has no exact curve. Use grid or optuna.")
        (name,) = self._rule.tune
        entry = rules.entry_values(self._rule, self._decision.rule.params, self.evidence, self.y, self.seed)
        return Steps(self._rule, entry, lambda value: self.sets({name: value}))

    def _metric(self, name: str) -> Plugin:
        carried = self._decision.metric
        return carried if carried and carried.name == name.replace("_", "-") else find_metric(name)

    def _top(self, metric: Plugin) -> Array | None:
        return top_class(self._rule.takes, self.evidence) if "top" in metric.inputs else None

    def _merit(self, params: Mapping[str, Any], metric: Plugin) -> tuple[float, float]:
        inputs = outcome(self.y, self.sets(params), self._top(metric))
        value = mean_score(metric, row_scores(metric, inputs)) * (1 if metric.higher else -1)
        return -np.inf if np.isnan(value) else value, inputs["size"].mean()

    @staticmethod
    def _are_best(merits: Array, metric: str) -> Array:
        best = np.fmax.reduce(merits)
        if not best > -np.inf:
            raise InputError(f"{metric} is undefined on the calibration rows, whatever the parameter. Tune by another.")
        return np.asarray(merits >= best - _TIE)


def tune(decision: Decision, evidence: Evidence, y: Array, seed: int) -> tuple[Params, Params]:
    """The rule's parameters once its tuner has chosen, and the details that the tuner left."""
    if decision.tuner is None:
        return decision.rule.params, {}
    tuner, tuning = decision.tuner.plugin, Tuning(decision, evidence, y, seed)
    chosen = tuner(tuning, params=decision.tuner.params)
    if not isinstance(chosen, Mapping) or not chosen or not chosen.keys() <= decision.ranges.keys():
        raise MethodError(
            f"The tuner {tuner.name} must return a dict with keys among {list(decision.ranges)}, not {chosen!r}."
        )
    params = decision.rule.plugin.resolve(decision.rule.params | dict(chosen))
    return params, rules.plain(tuning.details, f"The details of {tuner.name}")


def step_bounds(tuning: Tuning) -> tuple[Array, Array]:
    """The lower and upper end of each step of the curve."""
    return tuning._steps.bounds()
