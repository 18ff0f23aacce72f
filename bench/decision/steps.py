"""The exact curve of a rule whose sets grow with one parameter.

Each (row, class) has a value at which the class enters, so every metric is a step function of the
parameter. One sort of those values, and one cumulative sum of what each entry changes, give the
whole function.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import MethodError, NotApplicable
from ..plugins.limits import Interval
from ..plugins.records import MetricPlugin, RulePlugin
from ..scoring.metrics import Predictions, measure, row_scores, summarise, totals
from .events import Batch, Events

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


def _running(first: Array, changes: Array, batch: Batch) -> tuple[Array, Array]:
    """A total that each event changes: at the batch's end, (m,), and on each step, (steps, m)."""
    running = np.empty((1 + len(changes), len(first)))
    running[0] = first
    changes.take(batch.order, axis=0, out=running[1:], mode="clip")  # which needs no buffer
    np.cumsum(running, axis=0, out=running)
    return running[-1].copy(), running.take(batch.passed, axis=0)


class Steps:
    """The stretches of the parameter over which no set changes, from the smallest sets on.

    A position is the parameter, negated for a rule that shrinks, so that sets always grow with it.
    """

    def __init__(self, rule: RulePlugin, entry: Array, sets_at: Callable[[float], Array]) -> None:
        (self.name,) = rule.tune
        self._rule = rule
        self._entry = entry
        self._sets_at = sets_at
        self._domain = rule.domain(self.name)
        self._sign = -1 if rule.shrinks else 1
        self._span = span = _mirrored(self._domain) if rule.shrinks else self._domain
        self._events = Events(entry, self._sign, span.low, span.high)

        # A class that enters just at an end makes that end a step of its own, as β = 0 is for ties.
        self._before = self._end_step(span.low, span.holds_low, inside=span.low)
        self._after = self._end_step(span.high, span.holds_high, np.nextafter(span.high, -np.inf))
        if not rule.builtin:
            self._confirm_some_steps()

    def _entered(self, position: Any) -> Array:
        """The sets that the entry values give just past a position, or one for each row."""
        if self._rule.shrinks:
            return np.asarray(self._entry >= -position)
        return np.asarray(self._entry <= position)

    def _end_step(self, end: float, is_legal: bool, inside: float) -> list[Array]:
        """The sets at an end of the domain, if they differ from those just inside it."""
        if not is_legal or self._sign * end not in self._entry:
            return []
        sets = self._sets_at(self._parameter_values(end)[0])
        return [] if np.array_equal(sets, self._entered(inside)) else [sets]

    def _confirm_some_steps(self) -> None:
        """Wrong entry values would give a wrong curve, even if the step that is picked is right."""
        n_inner = sum(len(batch.passed) for batch in self._events.batches())
        n_steps = len(self._before) + n_inner + len(self._after)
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
        ends = self._span.low, self._span.high
        inner = [
            batch.edges[np.stack([batch.passed, batch.passed + 1])]
            for batch in self._events.batches()
        ]
        starts, stops = (np.pad(own, padding, constant_values=ends) for own in np.hstack(inner))
        if self._rule.shrinks:
            return 0.0 - stops, 0.0 - starts
        return starts, stops

    def pieces(
        self, metric: MetricPlugin, predicted: Callable[[Array], Predictions]
    ) -> Iterator[Array]:
        """The metric on each step, some at a time. `predicted` adds all that it needs to sets."""
        if not metric.rowwise:
            raise NotApplicable(
                f"{metric.name} scores rows together, so it has no exact curve. Use grid."
            )
        yield np.array([measure(metric, predicted(sets)) for sets in self._before])
        first = predicted(self._entered(self._span.low))
        scores = row_scores(metric, first)
        if scores.shape[1] * self._entry.size > _MOST_CELLS:
            raise NotApplicable(
                f"The exact curve of {metric.name} on this many rows and classes is too large. "
                "Use grid."
            )
        sums, counts = totals(scores)
        for batch in self._events.batches():
            to_sums, to_counts = self._changes(metric, first, batch, len(sums))
            sums, sums_by_step = _running(sums, to_sums, batch)
            counts_by_step = counts
            if to_counts.any():
                counts, counts_by_step = _running(counts, to_counts.astype(float), batch)
            yield summarise(metric, sums_by_step, counts_by_step)
        yield np.array([measure(metric, predicted(sets)) for sets in self._after])

    def _changes(
        self, metric: MetricPlugin, seen: Predictions, batch: Batch, n_columns: int
    ) -> tuple[Array, Array]:
        """What each event adds to the sums of the scores, and to their counts. Both (events, m)."""
        n_rows = len(seen.y)
        truth_enters = self._sign * self._entry[np.arange(n_rows), seen.y]

        # Part-way through equal entry values, hit and size disagree. No step ends there, so the
        # error cancels.
        @lru_cache(maxsize=1)
        def scores_with(size: int) -> tuple[Array, Array]:
            last_enters = self._events.by_rank[size - 1] if size else np.full(n_rows, np.nan)
            hit = (truth_enters <= last_enters) & ~seen.unknown
            grown = replace(seen, hit=hit, size=np.full(n_rows, size))
            if "sets" in metric.inputs:
                grown = replace(grown, sets=self._entered(last_enters[:, None]))
            scores = np.asarray(row_scores(metric, grown))
            is_counted = ~np.isnan(scores)
            return np.where(is_counted, scores, 0), is_counted.astype(np.int8)

        to_sums = np.empty((len(batch.order), n_columns))
        to_counts = np.empty(to_sums.shape, dtype=np.int8)
        n_done = 0
        for rank in np.flatnonzero(batch.holds.any(axis=1)):
            rows = np.flatnonzero(batch.holds[rank])
            own = slice(n_done, n_done + len(rows))
            before, counted_before = scores_with(rank)
            after, counted_after = scores_with(rank + 1)
            to_sums[own] = (after - before).take(rows, axis=0)
            to_counts[own] = (counted_after - counted_before).take(rows, axis=0)
            n_done = own.stop
        return to_sums, to_counts

    def _inner_bounds(self, inner_step: int) -> list[float] | None:
        for batch in self._events.batches():
            if inner_step < len(batch.passed):
                edge = batch.passed[inner_step]
                return list(map(float, batch.edges[edge : edge + 2]))
            inner_step -= len(batch.passed)
        return None

    def value_in(self, step: int, *, at_start: bool = False) -> float:
        """A value in the middle of a step, or just past its start, that the rule confirms."""
        if step < len(self._before):
            return self._parameter_values(self._span.low)[0]
        bounds = self._inner_bounds(step - len(self._before))
        if bounds is None:
            return self._parameter_values(self._span.high)[0]

        start, stop = bounds
        middle = _middle(start, stop)
        early = [position for position in _just_past(start) if at_start and position < middle]
        expected = self._entered(start)
        for position in [*early, middle]:
            for value in self._parameter_values(position):
                if value in self._domain and np.array_equal(self._sets_at(value), expected):
                    return value
        raise MethodError(
            f"The entry values of {self._rule.name} disagree with its sets at "
            f"{self.name}={self._sign * middle:g}. A class must be in its set above its entry "
            "value; or below it, with shrinks=True."
        )
