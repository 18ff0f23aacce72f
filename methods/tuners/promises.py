"""Tuners that promise something of new rows: coverage, an error rate, or a share for review."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import bench
from bench import Array, Calibration

from ._boundary import Search

_CANDIDATES = 50
_SHARE = "(0, 1)"


def _counts(tuning: bench.Tuning, metric: str) -> Array:
    """The number of rows that score 1, on each step."""
    return np.asarray(np.rint(tuning.curve(metric) * len(tuning.y)).astype(int))


def _flawless_rows(level: float, alpha: float) -> int:
    """The fewest rows that show a level, if all of them succeed."""
    return math.ceil(math.log(alpha) / math.log(level))


def _must_succeed(n_rows: int, level: float, confidence: float | None) -> int:
    """How many calibration rows must succeed, for that share of new ones to (Vovk 2012)."""
    rank = Calibration.rank(n_rows, level)
    if confidence is None:
        return rank
    from scipy.stats import binom

    may_fail = binom.ppf(1 - confidence, n_rows, 1 - level)
    may_fail -= binom.cdf(may_fail, n_rows, 1 - level) > 1 - confidence
    return max(rank, n_rows - int(may_fail))


def _check_enough_rows(n_rows: int, level: float, confidence: float | None, what: str) -> None:
    if _must_succeed(n_rows, level, confidence) > n_rows:
        flawless = _flawless_rows(level, 1 - confidence) if confidence else 0
        needed = max(Calibration.rows_needed(level), flawless)
        raise bench.NotApplicable(
            f"{what} cannot be reached with {n_rows} calibration rows: it needs {needed}."
        )


def _highest(start: float, works: Callable[[float], bool]) -> float:
    """The highest level from `start` down, in four decimals, that a tuner would accept; or 0."""
    levels = (step / 10_000 for step in range(math.floor(10_000 * start), 0, -1))
    return next(filter(works, levels), 0)


def _coverage_by_search(
    tuning: bench.Tuning, level: float, confidence: float | None
) -> dict[str, Any]:
    y = tuning.y
    what = f"Coverage {level:g}"
    _check_enough_rows(len(y), level, confidence, what)
    needed = _must_succeed(len(y), level, confidence)
    n_covered = []

    def covers_enough(sets: Array) -> bool:
        n_covered.append(np.sum(sets[np.arange(len(y)), y] & (y >= 0)))
        return bool(n_covered[-1] >= needed)

    params = Search(tuning, covers_enough, cost=lambda sets: float(sets.sum())).run()
    if params is None:
        raise bench.NotApplicable(
            f"{what} cannot be reached: it needs {needed} of {len(y)} calibration rows to be "
            f"covered, and this rule covers at most {max(n_covered)}. Lower the level, or use lac."
        )
    return params


@bench.tuner(
    promise=lambda level, confidence: ("impr.acc", level, confidence),
    proof_needs_entry=True,
    limits={"level": _SHARE, "confidence": _SHARE},
)
def coverage(
    tuning: bench.Tuning, *, level: float = 0.95, confidence: float | None = None
) -> dict[str, Any]:
    """The smallest sets that guarantee a coverage: on average, or with a confidence.

    The value at which the true class enters is a conformal score. The parameter goes just past the
    ⌈(n + 1)·level⌉-th of these, as a class may need a strict inequality to be in. A rule with no
    such values is searched, and the level is then only aimed at, as its sets need not be nested.
    """
    if not tuning.has_curve:
        return _coverage_by_search(tuning, level, confidence)
    n_rows = len(tuning.y)
    n_covered = _counts(tuning, "impr.acc")
    n_unreachable = n_rows - int(n_covered[-1])
    is_at_risk = tuning.may_be_unknown or tuning.curve("size")[-1] < tuning.evidence.shape[1]
    reachable = Calibration.reachable(n_rows, n_unreachable) if is_at_risk else 1

    def padding(level: float) -> int:
        return Calibration.padding(n_rows, n_unreachable, level) if is_at_risk else 0

    def rank(level: float) -> int:
        return _must_succeed(n_rows + padding(level), level, confidence)

    def can_reach(level: float) -> bool:
        return level < reachable and rank(level) <= n_covered[-1]

    if not is_at_risk:
        _check_enough_rows(n_rows, level, confidence, f"Coverage {level:g}")
    if not can_reach(level):
        raise bench.NotApplicable(
            f"Coverage {level:g} cannot be reached: on {n_unreachable} of {n_rows} calibration "
            "rows the true class never enters the set, as when its probability is 0 or it is "
            f"unknown, and on new rows that share may be {1 - reachable:.1%}. Lower the level to "
            f"{_highest(min(level, reachable), can_reach):.4f}; or give more rows; or, for zeros, "
            "use lac; or, for unknown labels, in-scope:rule=(...)."
        )
    if padding(level):
        tuning.details["padding"] = padding(level)
    first_step = int(np.argmax(n_covered >= rank(level)))
    return tuning.pick(first_step, at_start=True)


@bench.tuner(
    needs="entry",
    promise=lambda share, confidence: ("determinacy", 1 - share, confidence),
    limits={"share": _SHARE, "confidence": _SHARE},
)
def review(
    tuning: bench.Tuning, *, share: float = 0.2, confidence: float | None = None
) -> dict[str, Any]:
    """The most cautious sets that leave at most a share of the rows without a single answer."""
    n_rows = len(tuning.y)
    what = f"A review share of {share:g}"
    _check_enough_rows(n_rows, 1 - share, confidence, what)
    n_answered = _counts(tuning, "determinacy")
    if (np.diff(n_answered) > 0).any():
        raise bench.NotApplicable(
            f"{what} cannot be promised of a rule whose sets can be empty. Use reject+review."
        )

    def can_reach(level: float) -> bool:
        return bool(_must_succeed(n_rows, level, confidence) <= n_answered[0])

    if not can_reach(1 - share):
        least = 1 - _highest(n_answered[0] / n_rows, can_reach)
        raise bench.NotApplicable(f"{what} cannot be reached: this rule's least is {least:.4f}.")
    rank = _must_succeed(n_rows, 1 - share, confidence)
    return tuning.pick(int(np.flatnonzero(n_answered >= rank)[-1]))


def _candidate_steps(n_answered: Array, fewest: int) -> Array:
    """Steps that answer evenly more and more rows. No label has a say in them."""
    most_from_here = np.maximum.accumulate(n_answered[::-1])[::-1]
    targets = np.linspace(min(fewest, n_answered.max()), n_answered.max(), _CANDIDATES)
    peak = int(n_answered.argmax())
    steps = peak + np.searchsorted(-most_from_here[peak:], -targets)
    return np.asarray(steps.clip(max=len(n_answered) - 1))


def _passed_in_turn(p_values: Array, alpha: float) -> Array:
    """Wiens's (2003) fallback test.

    α is split among the candidates. A candidate that passes gives its α to the next.
    """
    passed = np.zeros(len(p_values), dtype=bool)
    allowed = 0.0
    for place, p_value in enumerate(p_values):
        allowed += alpha / len(p_values)
        passed[place] = p_value <= allowed
        allowed *= passed[place]
    return passed


def _best_step(n_answered: Array, n_wrong: Array, error: float, alpha: float) -> int | None:
    """The candidate that passes its test and answers most rows, from the counts on each step."""
    from scipy.stats import binom

    steps = _candidate_steps(n_answered, _flawless_rows(1 - error, alpha / _CANDIDATES))
    answered = n_answered[steps]
    passed = _passed_in_turn(binom.cdf(n_wrong[steps], answered, error), alpha)
    return int(steps[np.argmax(answered * passed)]) if passed.any() else None


def _what_it_would_take(
    n_answered: Array, n_wrong: Array, n_rows: int, error: float, alpha: float
) -> str:
    """Each figure is one with which the test itself passes."""
    if not (n_wrong < n_answered).any():
        return "The rule gives no right single answer here."

    def passes(error: float, times: int = 1, margin: float = 0) -> bool:
        wrong = np.ceil(times * n_wrong + margin * np.sqrt(times * n_wrong))
        return _best_step(times * n_answered, wrong, error, alpha) is not None

    # Steps that answer as many rows are alike, and there may be millions of them.
    _, distinct = np.unique(n_answered, return_index=True)
    n_answered, n_wrong = n_answered[np.sort(distinct)], n_wrong[np.sort(distinct)]
    errors = (step / 1000 for step in range(math.floor(1000 * error) + 1, 1000))
    least = next(filter(passes, errors), None)
    advice = (
        f"These rows support an error of {least:g}." if least else "These rows support no level."
    )
    # The margin is one standard deviation, as further rows will not repeat these.
    multiples = np.unique(np.geomspace(2, 1000, 60).astype(int)).tolist()
    enough = next(
        (times for times in multiples if passes(error, times, margin=1) and passes(error, times)),
        None,
    )
    if enough is None:
        return f"{advice} More rows like them would not do."
    rows = f"{enough} times as many rows, {enough * n_rows:,}"
    return f"{advice} At the same rates, it would take {rows}."


@bench.tuner(
    needs="entry",
    promise=lambda error, confidence: ("single.acc", 1 - error, confidence),
    limits={"error": _SHARE, "confidence": _SHARE},
)
def risk(tuning: bench.Tuning, *, error: float = 0.05, confidence: float = 0.9) -> dict[str, Any]:
    """The most single answers, with at most a share of them wrong (Angelopoulos et al. 2021).

    This is Learn then Test: each candidate gets a binomial test, and all are corrected together.
    """
    alpha = 1 - confidence
    n_answered = _counts(tuning, "determinacy")
    n_wrong = n_answered - _counts(tuning, "acc")
    step = _best_step(n_answered, n_wrong, error, alpha)
    if step is None:
        n_rows = len(tuning.y)
        fewest = _flawless_rows(1 - error, alpha / _CANDIDATES)
        raise bench.NotApplicable(
            f"An error of {error:g} cannot be promised at confidence {confidence:g} from {n_rows} "
            f"calibration rows: that needs {fewest} single answers with none wrong, or more with "
            f"few. {_what_it_would_take(n_answered, n_wrong, n_rows, error, alpha)}"
        )
    tuning.details.update(answered=int(n_answered[step]), wrong=int(n_wrong[step]))
    return tuning.pick(step, at_start=True)
