"""The parameters that only just meet a condition, by search, for rules with no exact curve.

The sets need not be nested, nor grow with a parameter. So a grid comes first, and a bisection then
refines its best point.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import product

import numpy as np

import bench
from bench import Array

Point = tuple[float, ...]

_POINTS = 9
_WIDENINGS = 12
_BISECTIONS = 12


class Search:
    """Seeks the least `cost` among the sets for which `is_met`, both functions of the sets."""

    def __init__(
        self, tuning: bench.Tuning, is_met: Callable[[Array], bool], cost: Callable[[Array], float]
    ) -> None:
        self._tuning = tuning
        self._is_met = is_met
        self._cost = cost
        self._low, self._high = np.array(list(tuning.ranges.values()), dtype=float).T
        self._tried: set[Point] = set()
        self.met: dict[Point, float] = {}  # each point's cost
        self.unmet: dict[Point, float] = {}

    def _params(self, point: Point) -> dict[str, float]:
        named = zip(self._tuning.ranges.items(), point, strict=True)
        return {
            name: round(value) if isinstance(low, int) else value
            for (name, (low, _)), value in named
        }

    def _try(self, values: Array) -> bool:
        """Whether they meet the condition. Where the rule does not apply, they do not."""
        point = tuple(self._params(tuple(values.tolist())).values())
        if point not in self._tried:
            self._tried.add(point)
            with suppress(bench.NotApplicable):
                sets = self._tuning.sets(self._params(point))
                (self.met if self._is_met(sets) else self.unmet)[point] = self._cost(sets)
        return point in self.met

    def _best(self) -> Point:
        return min(self.met, key=self.met.__getitem__)

    def _rival(self) -> Array | None:
        """The point nearest to the best that costs less, but fails the condition."""
        best = self._best()
        rivals = np.array([point for point, cost in self.unmet.items() if cost < self.met[best]])
        if not len(rivals):
            return None
        distances = np.linalg.norm((rivals - best) / (self._high - self._low), axis=1)
        return np.asarray(rivals[distances.argmin()])

    def _widen(self) -> None:
        """Beyond the usual ranges, until the condition is met on one side and not on the other."""
        least, most = np.array([self._tuning.limits[name] for name in self._tuning.ranges]).T
        for reach in 2.0 ** np.arange(_WIDENINGS)[:, None] * (self._high - self._low):
            if self.met and self.unmet:
                return
            ends = np.fmax(self._low - reach, least), np.fmin(self._high + reach, most)
            for corner in product(*zip(*ends, strict=True)):
                self._try(np.array(corner))

    def run(self) -> dict[str, float] | None:
        """The parameters, or None if none that were tried meet the condition."""
        for point in product(*np.linspace(self._low, self._high, _POINTS).T):
            self._try(np.array(point))
        self._widen()
        if not self.met:
            if not self.unmet:
                self._tuning.sets(self._params(tuple(self._low.tolist())))  # which says why
            return None
        inside, outside = np.array(self._best()), self._rival()
        for _ in range(_BISECTIONS):
            if outside is None:
                break
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if self._try(middle) else (inside, middle)
        return self._params(self._best())
