"""What a rule promises of new rows, and whether labelled rows contradict that."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.calibration import Calibration
from ..core.labels import UNLABELLED
from .metrics import Predictions

COVERAGE, SINGLE_ACCURACY, DETERMINACY = "impr.acc", "single.acc", "determinacy"
PROMISABLE = (COVERAGE, SINGLE_ACCURACY, DETERMINACY)
SEGMENT, CLASS = "segment", "class"
NO_PROMISE = "Its scores are only estimated: this method gives no guarantee."
ALL_ROWS = "all rows"
FALSE_ALARMS = 0.001  # of a batch, or of a whole run

Cell = tuple[Any, ...]  # a segment's name or a class's column, for each part of a scope


def outcomes(metric: str, seen: Predictions, known_only: bool = False) -> tuple[Array, Array]:
    """Which rows the metric counts, and which of those succeed. Both bool (n,)."""
    is_single = seen.size == 1
    needs_label = metric != DETERMINACY or known_only
    counted = seen.y != UNLABELLED if needs_label else np.ones(len(seen.y), dtype=bool)
    if metric == SINGLE_ACCURACY:
        counted &= is_single
    if known_only:
        counted &= ~seen.unknown
    return counted, counted & (is_single if metric == DETERMINACY else seen.hit)


def _percent(share: float) -> str:
    return f"{100 * share:.6g}%"


@dataclass(frozen=True)
class Check:
    """A promise on the rows of one place. `p_value` allows for the other places checked."""

    place: str
    successes: int
    count: int
    p_value: float

    @property
    def share(self) -> float:
        return self.successes / self.count


@dataclass(frozen=True)
class Promise:
    """A metric is at least `level`: with that `confidence`, or else on average.

    scope: it holds in each SEGMENT, for each CLASS, or both. If empty, it is of all rows together.
    guaranteed: if not, the level is only aimed at.
    rows: each cell of the scope, with the number of calibration rows on which it rests there.
    known_only: it leaves out the rows whose label is no class.
    slack: it is of the long run, on any sequence: the misses never exceed its share by more.
    """

    metric: str
    level: float
    confidence: float | None = None
    scope: tuple[str, ...] = ()
    guaranteed: bool = True
    rows: tuple[tuple[Cell, int], ...] = ()
    known_only: bool = False
    slack: float | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any] | None) -> "Promise | None":
        if stored is None:
            return None
        promise = cls(**stored)
        rows = tuple((tuple(cell), n_rows) for cell, n_rows in promise.rows)
        return replace(promise, scope=tuple(promise.scope), rows=rows)

    def resting_on(self, n_rows: int) -> "Promise":
        return replace(self, scope=(), rows=(((), n_rows),))

    def aimed_at(self) -> "Promise":
        return replace(self, guaranteed=False, slack=None)

    def without_exchangeability(self) -> "Promise":
        """For new rows that are not drawn like the calibration rows."""
        return self if self.is_long_run else self.aimed_at()

    @property
    def is_long_run(self) -> bool:
        return self.slack is not None

    def with_waiting(self, n_rows: int) -> "Promise":
        """So many rows may be answered before their labels come, which also slows a rule."""
        return self if self.slack is None else replace(self, slack=self.slack + 3 * n_rows)

    @property
    def segments(self) -> list[str]:
        """Those in which it holds."""
        return (
            list(dict.fromkeys(cell[0] for cell, _ in self.rows)) if SEGMENT in self.scope else []
        )

    @property
    def brief(self) -> str:
        """For a table's cell. Coverage goes without saying."""
        metric = "" if self.metric == COVERAGE else f"{self.metric} "
        limits = " in scope" * self.known_only + " aimed at" * (not self.guaranteed)
        limits += " long run" * self.is_long_run
        return f"{metric}≥ {self.level:g}{limits}"

    @property
    def coverage(self) -> float | None:
        """The level, if it is that of impr.acc on all rows."""
        return self.level if self.metric == COVERAGE and not self.known_only else None

    @property
    def _claim(self) -> str:
        rest = _percent(1 - self.level)
        claim = {
            COVERAGE: f"The set holds the true class on at least {_percent(self.level)} of rows",
            SINGLE_ACCURACY: f"At most {rest} of the single answers are wrong",
            DETERMINACY: f"At most {rest} of rows go to review",
        }[self.metric]
        return claim + ", leaving out the rows that fit no class" * self.known_only

    @property
    def _how_sure(self) -> str:
        if self.is_long_run:
            return "in the long run"
        return f"with {_percent(self.confidence)} confidence" if self.confidence else "on average"

    @property
    def in_short(self) -> str:
        """One sentence, with no full stop."""
        where = f", in each {' and '.join(self.scope)}" if self.scope else ""
        return f"{self._claim}{where}" + f", {self._how_sure}" * self.guaranteed

    def __str__(self) -> str:
        if not self.guaranteed:
            return f"{self._claim}. That is only aimed at: this method gives no guarantee."
        if self.is_long_run:
            return (
                f"{self._claim}. That is guaranteed in the long run, on any sequence of rows, if "
                "the rule is updated with all their labels. A short stretch may fall below it."
            )
        words = [
            f"{self._claim}. That is guaranteed {self._how_sure}, for rows drawn like the "
            "calibration rows."
        ]
        if self.metric == COVERAGE:
            words.append("It sets no limit on errors among the single answers.")
        if self.scope:
            parts = ("calibrated segment" if part == SEGMENT else part for part in self.scope)
            words.append(f"This is so for each {' and '.join(parts)} on its own.")
        return " ".join(words)

    def chance_of_so_few(self, successes: int, count: int, n_calibration: int) -> float:
        """That of no more successes, if the promise is kept.

        One with a confidence is a claim about this very rule, so the count is binomial. One on
        average allows for the luck of calibration: a threshold at rank r of n rows succeeds at a
        rate of Beta(r, n + 1 − r), so the count is beta-binomial. Ties only raise it.
        """
        from scipy.special import bdtr, betaln  # far quicker to import than scipy.stats

        rank = Calibration.rank(n_calibration, self.level)
        if self.confidence or rank > n_calibration:
            return float(bdtr(successes, count, self.level))
        above = n_calibration + 1 - rank
        hits = np.arange(successes + 1)
        misses = count - hits
        log_ways = -np.log(count + 1) - betaln(hits + 1, misses + 1)
        log_chances = log_ways + betaln(hits + rank, misses + above) - betaln(rank, above)
        return float(np.exp(log_chances).sum())

    def _cell_of_row(self, seen: Predictions) -> Array:
        """Each row's place in `rows`, or one past the last."""
        if not self.scope:
            return np.zeros(len(seen.y), dtype=int)
        parts = [seen.context["segments"] if part == SEGMENT else seen.y for part in self.scope]
        place_of = {cell: place for place, (cell, _) in enumerate(self.rows)}
        cells = zip(*(part.tolist() for part in parts), strict=True)
        return np.array([place_of.get(cell, len(place_of)) for cell in cells], dtype=int)

    def places(self, classes: list[str]) -> list[str]:
        """Each cell in words."""

        def in_words(cell: Cell) -> str:
            named = zip(self.scope, cell, strict=True)
            words = (
                f"the {part} {classes[key] if part == CLASS else key!r}" for part, key in named
            )
            return " and ".join(words) or ALL_ROWS

        return [in_words(cell) for cell, _ in self.rows]

    def tally(self, seen: Predictions) -> tuple[Array, Array]:
        """The successes and the counted rows in each cell, and last in no cell."""
        seen = seen if self.is_long_run else seen.independent()
        counted, succeeded = outcomes(self.metric, seen, self.known_only)
        if SEGMENT in self.scope:  # nothing is promised of the others
            counted = counted & np.isin(seen.context["segments"], self.segments)
        cells, n_places = self._cell_of_row(seen), len(self.rows) + 1
        successes = np.bincount(cells[counted & succeeded], minlength=n_places)
        return successes, np.bincount(cells[counted], minlength=n_places)

    def _checked(self, place: str, successes: int, count: int, n_rows: int, n_tests: int) -> Check:
        shortfall = self.level * count - successes
        if self.slack is not None:
            chance = float(shortfall <= self.slack)
        else:
            chance = self.chance_of_so_few(successes, count, n_rows) if shortfall > 0 else 1
        return Check(place, int(successes), int(count), min(1, n_tests * chance))

    def check(self, seen: Predictions) -> list[Check]:
        """On all rows and in each cell of its scope, the most surprising first.

        With a scope, half of the chance of a false alarm goes to all rows, and half to the cells.
        """
        successes, counts = self.tally(seen)
        if not counts.any():
            return []
        calibration_rows = np.array([n_rows for _, n_rows in self.rows])
        if not self.scope:
            return [self._checked(ALL_ROWS, successes[0], counts[0], calibration_rows[0], 1)]

        # One threshold from so many rows would vary as much as the cells' do together.
        variance = np.sum((counts[:-1] / counts.sum()) ** 2 / calibration_rows.clip(min=1))
        n_effective = int(1 / variance) if variance else 0
        checks = [self._checked(ALL_ROWS, successes.sum(), counts.sum(), n_effective, 2)]
        places = self.places(seen.classes)
        for cell in np.flatnonzero(counts[:-1]):
            own = successes[cell], counts[cell], calibration_rows[cell]
            checks.append(self._checked(places[cell], *own, 2 * len(places)))
        return sorted(checks, key=lambda check: check.p_value)


def guaranteed_coverage(promise: Promise | None) -> float | None:
    return promise.coverage if promise and promise.guaranteed and not promise.is_long_run else None
