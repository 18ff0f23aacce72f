"""A rule that is a non-conformity score: its threshold, its sets and its p-values."""

import math
from functools import partial
from typing import Any, TypedDict

import numpy as np

from ..core.arrays import Array, of_truth, plain, read_only, set_sizes
from ..core.calibration import Calibration
from ..core.errors import MethodError, NotApplicable
from ..core.evidence import PROBA
from ..core.labels import UNKNOWN
from ..core.messages import warn
from ..core.ranked import Ranked, RankedTruth
from ..core.rows import LabelledRows, Rows
from ..plugins.base import call_with
from ..plugins.records import ConformalPlugin
from .calling import Rule, inputs_on
from .old_scores import OLD_SCORES

_FIRST_RANKS = 64  # scored before any others, as most sets end within them
_ROUNDING = 1e-9


class Fitted(TypedDict):
    """learned: what the score's own `learn` gave.
    threshold: one number, or one for each class.
    calibration: None in a rule that was saved before format 4.
    """

    learned: Any
    threshold: Any
    calibration: Calibration | None


def padding_for_unknown(level: float, rows: LabelledRows) -> int:
    """As `Calibration.padding`. A level that unknown labels may put out of reach is refused."""
    if not rows.may_be_unknown:
        return 0
    n_unknown = int(np.sum(rows.y == UNKNOWN))
    reachable = Calibration.reachable(len(rows), n_unknown)
    if level >= reachable:
        highest = math.floor(10_000 * reachable - _ROUNDING) / 10_000
        raise NotApplicable(
            f"Coverage {level:g} cannot be reached: {n_unknown} of {len(rows)} calibration rows "
            f"have an unknown label, so up to {1 - reachable:.1%} of new rows may. Ask for "
            f"{highest:.4f} or less (epsilon={1 - highest:.4f}), give more rows, promise an "
            "error rate with reject+risk, or leave those rows out with in-scope:rule=(...)."
        )
    return Calibration.padding(len(rows), n_unknown, level)


class ConformalRule:
    """A score with its parameters."""

    def __init__(self, rule: Rule, fitted: Fitted | None = None) -> None:
        assert isinstance(rule.plugin, ConformalPlugin)
        self._rule = rule
        self._plugin = rule.plugin
        is_old = fitted is not None and fitted["calibration"] is None
        self._old_score = OLD_SCORES.get(rule.plugin.name) if is_old else None
        self._params = dict(rule.params)
        self._epsilon = self._params.pop("epsilon")

    def _score(self, given: Any, rows: Rows, learned: Any, calibrating: bool = False) -> Array:
        """`given` is the rows' evidence, or a `Ranked` of it."""
        inputs = inputs_on(self._rule, rows) | {"learned": learned, "calibrating": calibrating}
        if self._old_score:
            return np.asarray(call_with(self._old_score, inputs | self._params, given))
        scores = np.asarray(self._plugin(given, params=self._params, **inputs))
        if self._plugin.is_by_rank:
            return self._checked_by_rank(scores, given)
        return self._checked(scores, given.shape)

    def _checked(self, scores: Array, shape: tuple[int, ...]) -> Array:
        is_numbers = scores.shape == shape and scores.dtype.kind in "iuf"
        if not is_numbers or (not self._plugin.builtin and np.isnan(scores).any()):
            raise MethodError(
                f"The score {self._plugin.name} must give numbers of shape {shape}, with no NaN. "
                f"It gave {scores.dtype} of shape {scores.shape}."
            )
        return scores

    def _checked_by_rank(self, scores: Array, ranked: Ranked) -> Array:
        self._checked(scores, ranked.shape)
        if not self._plugin.builtin and (np.diff(scores, axis=1) < -_ROUNDING).any():
            raise MethodError(
                f"The score {self._plugin.name} falls from one rank to the next, so it cannot take "
                "`ranked`. Call its first argument `proba`, and score each class."
            )
        return scores

    def _true_scores(self, rows: LabelledRows, learned: Any) -> Array:
        """A built-in score treats each rank on its own, so it needs only that of the true class."""
        true_scores = np.empty(len(rows))
        for place, few in rows.blocks():
            if self._plugin.is_by_rank and self._plugin.builtin:
                draw = partial(_uniform_of, rows, place)
                truth = RankedTruth(np.asarray(few.evidence), few.y, draw, self._plugin.split_ties)
                true_scores[place] = self._score(truth, few, learned, calibrating=True)[:, 0]
            else:
                true_scores[place] = of_truth(self._scores(few, learned, calibrating=True), few.y)
        true_scores[rows.y == UNKNOWN] = np.inf
        return true_scores

    def _learn(self, rows: LabelledRows) -> tuple[Any, LabelledRows]:
        """What the score learns, and the rows that it leaves for the threshold."""
        plugin = self._plugin
        if plugin.learn is None:
            return None, rows
        offered = inputs_on(self._rule, rows) | self._rule.params
        given = call_with(plugin.learn, offered, rows.evidence, read_only(rows.y))
        used = np.asarray(given[1] if isinstance(given, tuple) and len(given) == 2 else None)
        if used.dtype != bool or used.shape != rows.y.shape:
            raise MethodError(
                f"The learn of {plugin.name} must give what it learnt, and a bool for each row "
                "that says whether it used that row."
            )
        learned = plain(given[0], f"What {plugin.name} learns")
        return learned, rows.take(np.flatnonzero(~used)) if used.any() else rows

    def _clusters(self, learned: Any, n_classes: int) -> Any:
        by_class = self._plugin.by_class
        if callable(by_class):
            return by_class(learned)
        return np.arange(n_classes) if by_class else None

    def fit(self, rows: LabelledRows, is_tuned: bool) -> Fitted:
        """A tuner may try any ε, as it promises none."""
        learned, rows = self._learn(rows)
        n_more = 0 if is_tuned else padding_for_unknown(1 - self._epsilon, rows)
        clusters = self._clusters(learned, rows.n_classes)
        true_scores = self._true_scores(rows, learned)
        y = None if clusters is None else np.append(rows.y, [UNKNOWN] * n_more)
        calibration = Calibration(np.append(true_scores, [np.inf] * n_more), y, clusters)
        threshold = calibration.threshold(self._epsilon)
        needed = Calibration.rows_needed(1 - self._epsilon)
        if len(rows) < needed:
            warn(
                f"epsilon={self._epsilon:g} needs {needed} calibration rows. "
                f"With {len(rows)}, every set holds all classes."
            )
        elif clusters is not None and np.isinf(threshold).any():
            warn(f"A class with fewer than {needed} calibration rows is put in every set.")
        elif self._plugin.takes is PROBA:
            self._warn_of_zeros(rows, true_scores, threshold)
        return Fitted(learned=learned, threshold=threshold.tolist(), calibration=calibration)

    def _warn_of_zeros(self, rows: LabelledRows, true_scores: Array, threshold: Array) -> None:
        is_zero = (of_truth(np.asarray(rows.evidence), rows.y) == 0) & (rows.y != UNKNOWN)
        if not is_zero.any():
            return
        thresholds = np.broadcast_to(threshold, rows.n_classes)[rows.y[is_zero]]
        are_too_many = threshold.ndim or np.mean(is_zero | (rows.y == UNKNOWN)) > self._epsilon / 2
        if are_too_many and (true_scores[is_zero] <= thresholds).any():
            warn(
                f"On {is_zero.sum()} of {len(rows)} calibration rows the true class has "
                f"probability 0, too many for epsilon={self._epsilon:g}. So the sets take classes "
                "of probability 0 too, and may hold every class. Raise epsilon, or give every "
                "class a probability."
            )

    def sets(self, rows: Rows, fitted: Fitted) -> Array:
        threshold, learned = np.asarray(fitted["threshold"]), fitted["learned"]
        if not self._plugin.is_by_rank:
            return np.asarray(self._score(rows.evidence, rows, learned) <= threshold)
        ranked = Ranked(np.asarray(rows.evidence), draw=lambda: rows.uniform)
        if self._plugin.builtin:  # a user's may look at the later ranks too
            ranked.n_ranks = min(_FIRST_RANKS, rows.n_classes)
        while True:
            is_within = self._score(ranked, rows, learned) <= threshold
            if ranked.n_ranks == rows.n_classes or not is_within[:, -1].any():
                return ranked.sets(set_sizes(is_within), self._plugin.split_ties)
            ranked.n_ranks = min(4 * ranked.n_ranks, rows.n_classes)

    def _scores(self, rows: Rows, learned: Any, calibrating: bool = False) -> Array:
        """Of every class."""
        if not self._plugin.is_by_rank:
            return self._score(rows.evidence, rows, learned, calibrating)
        ranked = Ranked(np.asarray(rows.evidence), draw=lambda: rows.uniform)
        by_rank = self._score(ranked, rows, learned, calibrating)
        return np.take_along_axis(by_rank, ranked.places(self._plugin.split_ties), axis=1)

    def p_values(self, rows: Rows, fitted: Fitted) -> Array:
        calibration = fitted["calibration"]
        assert calibration is not None
        p_values = np.empty(rows.evidence.shape)
        for place, few in rows.blocks():
            p_values[place] = calibration.p_values(self._scores(few, fitted["learned"]))
        return p_values


def _uniform_of(rows: Rows, place: slice) -> Array:
    """Drawn for all the rows at once, which keep them for their own sets."""
    return rows.uniform[place]
