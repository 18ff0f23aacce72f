"""The exact curve of a rule whose sets grow with one parameter.

Each (row, class) has a value at which the class enters, so every metric is a step function of the parameter. One sort
of those values, and one cumulative sum of what each entry changes, give the whole function.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.errors import MethodError, NotApplicable
from ..core.evidence import Array
from ..plugins.plugin import Plugin
from ..scoring.metrics import mean_score, outcome, row_scores, summarise

_SAME = 1e-9  # entry values this close, relatively, differ by rounding alone, and move together
_MOST_CELLS = 250_000_000
_NUDGES = (0, 1e-12, 1e-9, 1e-6, 1e-4)


def _sorted(values: Array, places: Array) -> tuple[Array, Array]:
    """These places in the order of their values, which must be finite, and those values."""
    # NumPy sorts numbers several times faster than it sorts indices. So each place rides in the last bits of its value,
    # and a stable sort, which is quick on what is nearly in order, mends what that disturbs.
    last_bits = (1 << len(values).bit_length()) - 1
    tagged = values.take(places).view(np.int64)
    tagged &= ~last_bits
    tagged |= places
    tagged.view(np.float64).sort()
    places = np.bitwise_and(tagged, last_bits, out=tagged)
    ordered = values.take(places)
    if (ordered[1:] < ordered[:-1]).any():
        order = np.argsort(ordered, kind="stable")
        places, ordered = places.take(order), ordered.take(order)
    return places, ordered


class Steps:
    """The stretches of the parameter over which no set changes, from the smallest sets to the largest.

    Inside, the parameter is multiplied by `sign`, so that sets always grow with it.
    """

    def __init__(self, rule: Plugin, entry: Array, sets_at: Callable[[float], Array]) -> None:
        (self.name,) = rule.tune
        self._rule, self._sets_at = rule, sets_at
        self._sign = -1 if rule.shrinks else 1
        self._entry = -entry if rule.shrinks else entry
        domain = rule.domain(self.name)
        ends = [(domain.low, domain.holds_low), (domain.high, domain.holds_high)][:: self._sign]
        low, high = self._sign * ends[0][0], self._sign * ends[1][0]

        self._low, self._high = low, high
        self._by_rank = np.ascontiguousarray(np.sort(self._entry, axis=1).T)  # (K, n)
        self._edges = np.array([low, low])

        # A class that enters just at an end of the domain makes that end a step of its own, as β = 0 is for ties.
        self._before = self._end_step(low, ends[0][1], self._entry <= low)
        self._after = self._end_step(high, ends[1][1], self._entry < high)
        if not rule.builtin:  # wrong entry values would give a wrong curve, even if the step that is picked is right
            for step in np.unique(np.linspace(0, len(self.bounds()[0]) - 1, 7).astype(int)):
                self.value_in(step)

    def _sort_up_to(self, end: float) -> None:
        """Find the steps that start before `end`. A step keeps its number when more are found."""
        if end > self._edges[-1]:
            flat = self._by_rank.ravel()
            self._events, values = _sorted(flat, np.flatnonzero((flat > self._low) & (flat < end)))
            self._edges = np.concatenate([[self._low], values, [end]])
            room = np.diff(self._edges)
            room[1:] -= _SAME * np.abs(values)
            self._events_passed = np.flatnonzero(room > 0)

    def _sizes_at(self, position: float) -> Array:
        return np.asarray(np.einsum("kn->n", self._by_rank <= position, dtype=np.intp))

    def _hopeless_from(self, merits: Array) -> float:
        """A position past which the sum of `merits` (K + 1, n) is sure to stay below what it has already reached."""
        hope = merits.copy()  # the best that each row can still score, from each size on
        for size in range(len(hope) - 2, -1, -1):
            np.maximum(hope[size], hope[size + 1], out=hope[size])
        sample = self._by_rank[:, :: 1 + merits.shape[1] // 200].ravel()
        sample = np.sort(sample[(sample > self._low) & (sample < self._high)])
        reached, n_rows = -np.inf, merits.shape[1]
        for value in sample[len(sample) // np.array([16, 8, 4, 2])] if len(sample) else ():
            position = value + 100 * _SAME * abs(value)  # clear of the values that move with this one
            cells = self._sizes_at(position) * n_rows + np.arange(n_rows)
            if hope.take(cells).sum() < reached - _SAME * n_rows:
                return min(float(position), self._high)
            reached = max(reached, merits.take(cells).sum())
        return self._high

    def _end_step(self, end: float, is_legal: bool, inner_sets: Array) -> list[Array]:
        if not (is_legal and (self._entry == end).any()):
            return []
        sets = self._sets_at(self._typed(end)[0])
        return [] if np.array_equal(sets, inner_sets) else [sets]

    def _typed(self, position: float) -> list[float]:
        value = float(self._sign * position) + 0.0
        return [int(np.floor(value)), int(np.ceil(value))] if self._rule.is_whole(self.name) else [value]

    def bounds(self) -> tuple[Array, Array]:
        """The lower and upper end of each step, as values of the parameter."""
        self._sort_up_to(self._high)
        padding, ends = (len(self._before), len(self._after)), self._edges[[0, -1]]
        starts, stops = (np.pad(self._edges[self._events_passed + k], padding, constant_values=ends) for k in (0, 1))
        return (starts, stops) if self._sign > 0 else (0.0 - stops, 0.0 - starts)

    def values(self, metric: Plugin, y: Array, top: Array | None, until_best: bool = False) -> Array:
        """The metric on each step. With `until_best`, late steps that cannot be the best may be left off."""
        scores = self._scores_by_size(metric, y, top)
        counted = ~np.isnan(scores)
        may_stop = until_best and not metric.combine and counted.all()
        self._sort_up_to(
            self._hopeless_from(scores[..., 0] if metric.higher else -scores[..., 0]) if may_stop else self._high
        )
        if counted.all():
            inner = summarise(metric, self._running_sum(scores), np.array(len(y)))
        else:
            inner = summarise(metric, self._running_sum(np.where(counted, scores, 0)), self._running_sum(counted * 1.0))

        def direct(sets: Array) -> float:
            return mean_score(metric, row_scores(metric, outcome(y, sets, top)))

        if self._edges[-1] < self._high:  # the last step found is cut short
            return np.concatenate([[*map(direct, self._before)], inner[:-1]])
        return np.concatenate([[*map(direct, self._before)], inner, [*map(direct, self._after)]])

    def _scores_by_size(self, metric: Plugin, y: Array, top: Array | None) -> Array:
        """Each row's score when its set is its first 0, 1, ..., K classes: (K + 1, n, m)."""
        n_rows, n_classes = self._entry.shape
        inputs: dict[str, Any] = outcome(y, np.zeros((n_rows, n_classes), dtype=bool), top)
        truth_enters = self._entry[np.arange(n_rows), y]
        first = row_scores(metric, inputs)
        if first.size * n_classes > _MOST_CELLS:
            raise NotApplicable(
                f"The exact curve of {metric.name} on this many rows and classes is too large. Use grid."
            )
        scores = np.empty((n_classes + 1, *first.shape))
        scores[0] = first
        # Part-way through equal entry values, hit and size disagree. No step ends there, so the error cancels.
        for size, last in enumerate(self._by_rank, start=1):
            inputs |= {"hit": truth_enters <= last, "size": np.full(n_rows, size)}
            if "sets" in metric.inputs:
                inputs["sets"] = self._entry <= last[:, None]
            scores[size] = row_scores(metric, inputs)
        return scores

    def _running_sum(self, scores: Array) -> Array:
        start = scores[self._sizes_at(self._low), np.arange(len(self._entry))].sum(axis=0)
        running = np.empty((len(self._events) + 1, scores.shape[2]))
        running[0] = start
        np.diff(scores, axis=0).reshape(self._entry.size, -1).take(self._events, axis=0, out=running[1:], mode="clip")
        return running.cumsum(axis=0, out=running).take(self._events_passed, axis=0)

    def value_in(self, step: int, *, at_start: bool = False) -> float:
        """A value in the middle of a step, or just past its start, that the rule itself confirms."""
        inner = step - len(self._before)
        if self._edges[-1] == self._low or inner >= len(self._events_passed) - 1:
            self._sort_up_to(self._high)
        if not 0 <= inner < len(self._events_passed):
            return self._typed(self._edges[0 if inner < 0 else -1])[0]
        start, stop = self._edges[self._events_passed[inner] :][:2].tolist()
        if np.isinf(start):
            middle = 0.0 if np.isinf(stop) else stop - abs(stop) - 1
        else:
            middle = start + abs(start) + 1 if np.isinf(stop) else start / 2 + stop / 2
        near = [start + nudge * (abs(start) or 1) for nudge in _NUDGES] if at_start and np.isfinite(start) else []
        expected = self._entry <= start
        for position in [*(position for position in near if position < middle), middle]:
            for value in self._typed(position):
                if value in self._rule.domain(self.name) and np.array_equal(self._sets_at(value), expected):
                    return value
        raise MethodError(
            f"The entry values of {self._rule.name} disagree with its sets at {self.name}={self._sign * middle:g}. "
            "A class must be in its set above its entry value; or below it, with shrinks=True."
        )
