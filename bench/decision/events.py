"""The events of an exact curve, in order. An event is one class entering one row's set.

There are as many as cells, so they are sorted a batch at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.evidence import blocks_of

SAME = 1e-9  # entry values this close, relatively, differ by rounding alone, and move together
_BATCH_EVENTS = 1 << 20
_SAMPLED_IN_BATCH = 256


@dataclass(frozen=True, eq=False)
class Batch:
    """The events in one stretch of positions, and the steps that they make.

    holds: bool (K, n), which of `Events.by_rank` they are.
    order: what sorts them by position.
    edges: the stretch's start, each event's position, and the stretch's end.
    passed: how many events have passed at the start of each step.
    """

    holds: Array
    order: Array
    edges: Array
    passed: Array


class Events:
    """Those between two positions. `by_rank` is (K, n): where each row gains its next class."""

    def __init__(self, entry: Array, sign: int, low: float, high: float) -> None:
        self.by_rank = np.empty(entry.shape[::-1])
        for rows in blocks_of(entry):
            self.by_rank[:, rows] = np.sort(sign * entry[rows], axis=1).T
        self._cuts = [low, *self._inner_cuts(low, high), high]
        self._first = self._sorted_batch(0)  # most curves have no other, and most picks lie in it

    def _inner_cuts(self, low: float, high: float) -> list[float]:
        """Positions of events, about a batch apart."""
        if self.by_rank.size <= _BATCH_EVENTS:
            return []
        n_sampled = _SAMPLED_IN_BATCH * self.by_rank.size // _BATCH_EVENTS
        sample = np.random.default_rng(0).choice(self.by_rank.ravel(), n_sampled)
        inside = np.sort(sample[(sample > low) & (sample < high)])
        return list(np.unique(inside[_SAMPLED_IN_BATCH::_SAMPLED_IN_BATCH]))

    def _sorted_batch(self, number: int) -> Batch:
        start, stop = self._cuts[number : number + 2]
        holds = self.by_rank >= start if number else self.by_rank > start
        holds &= self.by_rank < stop
        positions = self.by_rank[holds]
        order = np.argsort(positions)
        positions = positions.take(order)
        edges = np.concatenate([[start], positions, [stop]])
        rounding = np.abs(positions, out=positions)
        rounding *= SAME
        has_room = np.append(edges[1] > start, np.diff(edges[1:]) > rounding)
        return Batch(holds, order, edges, passed=np.flatnonzero(has_room))

    def batches(self) -> Iterator[Batch]:
        yield self._first
        yield from map(self._sorted_batch, range(1, len(self._cuts) - 1))
