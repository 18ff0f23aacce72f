"""The exact curve of a rule whose sets grow with one parameter.

Each (row, class) has a value at which the class enters, so every metric is a step function of the
parameter. One sort of those values, and one cumulative sum of what each entry changes, give the
whole function.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..core.errors import MethodError, NotApplicable
from ..plugins.limits import Interval
from ..plugins.records import MetricPlugin, RulePlugin
from ..scoring.metrics import Predictions, measure, row_scores, summarise

_SAME = 1e-9  # entry values this close, relatively, differ by rounding alone, and move together
_MOST_CELLS = 250_000_000
_NUDGES = (0, 1e-12, 1e-9, 1e-6, 1e-4)
_STEPS_TO_CONFIRM = 7


def _mirrored(interval: Interval) -> Interval:
    return Interval(-interval.high, -interval.low, interval.holds_high, interval.holds_low)


def _middle(start: float, stop: float) -> float:
    if np.isinf(start) and np.isinf(stop):
        return 0.0
    if np.isinf(start):
        return stop - abs(stop) - 1
    if np.isinf(stop):
        return start + abs(start) + 1
    return start / 2 + stop / 2


def _just_past(start: float) -> list[float]:
    if np.isinf(start):
        return []
    scale = abs(start) or 1
    return [start + nudge * scale for nudge in _NUDGES]


class Steps:
    """The stretches of the parameter over which no set changes, from the smallest sets on.

    A position is the parameter, negated for a rule that shrinks, so that sets always grow with it.
    An event is one class entering one row's set.
    """

    def __init__(self, rule: RulePlugin, entry: Array, sets_at: Callable[[float], Array]) -> None:
        (self.name,) = rule.tune
        self._rule = rule
        self._sets_at = sets_at
        self._domain = rule.domain(self.name)
        self._sign = -1 if rule.shrinks else 1
        self._entry = -entry if rule.shrinks else entry
        span = _mirrored(self._domain) if rule.shrinks else self._domain

        self._by_rank = np.ascontiguousarray(np.sort(self._entry, axis=1).T)  # (K, n)
        positions = self._by_rank.ravel()
        inside = np.flatnonzero((positions > span.low) & (positions < span.high))
        self._events = inside[np.argsort(positions[inside])]
        event_positions = positions[self._events]

        self._edges = np.concatenate([[span.low], event_positions, [span.high]])
        room = np.diff(self._edges)
        room[1:] -= _SAME * np.abs(event_positions)
        self._events_passed = np.flatnonzero(room > 0)  # at the start of each step

        # A class that enters just at an end makes that end a step of its own, as β = 0 is for ties.
        self._before = self._end_step(span.low, span.holds_low, self._entry <= span.low)
        self._after = self._end_step(span.high, span.holds_high, self._entry < span.high)
        if not rule.builtin:
            self._confirm_some_steps()

    def _end_step(self, end: float, is_legal: bool, inner_sets: Array) -> list[Array]:
        """The sets at an end of the domain, if they differ from those just inside it."""
        if not is_legal or end not in self._entry:
            return []
        sets = self._sets_at(self._parameter_values(end)[0])
        return [] if np.array_equal(sets, inner_sets) else [sets]

    def _confirm_some_steps(self) -> None:
        """Wrong entry values would give a wrong curve, even if the step that is picked is right."""
        n_steps = len(self._before) + len(self._events_passed) + len(self._after)
        spread = np.linspace(0, n_steps - 1, _STEPS_TO_CONFIRM).astype(int)
        for step in np.unique(spread):
            self.value_in(step)

    def _parameter_values(self, position: float) -> list[float]:
        """The value at a position; or, for a whole-number parameter, the two around it."""
        value = float(self._sign * position) + 0.0  # never −0.0
        if self._rule.is_whole(self.name):
            return [int(np.floor(value)), int(np.ceil(value))]
        return [value]

    def bounds(self) -> tuple[Array, Array]:
        """The lower and upper end of each step, as values of the parameter."""
        padding = len(self._before), len(self._after)
        ends = self._edges[[0, -1]]
        starts = np.pad(self._edges[self._events_passed], padding, constant_values=ends)
        stops = np.pad(self._edges[self._events_passed + 1], padding, constant_values=ends)
        if self._rule.shrinks:
            return 0.0 - stops, 0.0 - starts
        return starts, stops

    def values(self, metric: MetricPlugin, predicted: Callable[[Array], Predictions]) -> Array:
        """The metric on each step. `predicted` adds all that it may ask for to some sets."""
        scores = self._scores_by_size(metric, predicted(np.zeros(self._entry.shape, dtype=bool)))
        is_counted = ~np.isnan(scores)
        if is_counted.all():
            sums = self._running_sum(scores)
            counts = np.array(len(self._entry))
        else:
            sums = self._running_sum(np.where(is_counted, scores, 0))
            counts = self._running_sum(is_counted.astype(float))
        before = [measure(metric, predicted(sets)) for sets in self._before]
        after = [measure(metric, predicted(sets)) for sets in self._after]
        return np.concatenate([before, summarise(metric, sums, counts), after])

    def _scores_by_size(self, metric: MetricPlugin, empty: Predictions) -> Array:
        """Each row's score when its set is its first 0, 1, ..., K classes: (K + 1, n, m)."""
        n_rows, n_classes = self._entry.shape
        when_empty = row_scores(metric, empty)
        if when_empty.size * n_classes > _MOST_CELLS:
            raise NotApplicable(
                f"The exact curve of {metric.name} on this many rows and classes is too large. "
                "Use grid."
            )
        scores = np.empty((n_classes + 1, *when_empty.shape))
        scores[0] = when_empty
        truth_enters = self._entry[np.arange(n_rows), empty.y]
        # Part-way through equal entry values, hit and size disagree. No step ends there, so the
        # error cancels.
        for size, last_enters in enumerate(self._by_rank, start=1):
            hit = (truth_enters <= last_enters) & ~empty.unknown
            grown = replace(empty, hit=hit, size=np.full(n_rows, size))
            if "sets" in metric.inputs:
                grown = replace(grown, sets=self._entry <= last_enters[:, None])
            scores[size] = row_scores(metric, grown)
        return scores

    def _running_sum(self, scores: Array) -> Array:
        """The sum over rows on each inner step, (steps, m), of scores by size."""
        first_sizes = np.count_nonzero(self._by_rank <= self._edges[0], axis=0)
        first_sum = scores[first_sizes, np.arange(len(first_sizes))].sum(axis=0)
        changes = np.diff(scores, axis=0).reshape(self._entry.size, -1)
        running = np.vstack([first_sum, changes.take(self._events, axis=0)])
        np.cumsum(running, axis=0, out=running)
        return running.take(self._events_passed, axis=0)

    def value_in(self, step: int, *, at_start: bool = False) -> float:
        """A value in the middle of a step, or just past its start, that the rule confirms."""
        inner_step = step - len(self._before)
        if inner_step < 0:
            return self._parameter_values(self._edges[0])[0]
        if inner_step >= len(self._events_passed):
            return self._parameter_values(self._edges[-1])[0]

        edge = self._events_passed[inner_step]
        start, stop = self._edges[edge : edge + 2].tolist()
        middle = _middle(start, stop)
        early = [position for position in _just_past(start) if at_start and position < middle]
        expected = self._entry <= start
        for position in [*early, middle]:
            for value in self._parameter_values(position):
                if value in self._domain and np.array_equal(self._sets_at(value), expected):
                    return value
        raise MethodError(
            f"The entry values of {self._rule.name} disagree with its sets at "
            f"{self.name}={self._sign * middle:g}. A class must be in its set above its entry "
            "value; or below it, with shrinks=True."
        )
