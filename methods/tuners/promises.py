"""Tuners that promise something of new rows: coverage, an error rate, or a share for review."""

import math
from typing import Any

import numpy as np

import bench
from bench import Array, Calibration

_CANDIDATES = 50
_SHARE = "(0, 1)"


def _counts(tuning: bench.Tuning, metric: str) -> Array:
    """The number of rows that score 1, on each step."""
    return np.asarray(np.rint(tuning.curve(metric) * len(tuning.y)).astype(int))


def _flawless_rows(level: float, alpha: float) -> int:
    """The fewest rows that show a level, if all of them succeed."""
    return math.ceil(math.log(alpha) / math.log(level))


def _must_succeed(n_rows: int, level: float, confidence: float | None, what: str) -> int:
    """How many calibration rows must succeed, for that share of new ones to (Vovk 2012)."""
    rank, needed = Calibration.rank(n_rows, level), Calibration.rows_needed(level)
    if confidence is not None:
        from scipy.stats import binom

        chances = binom.cdf(np.arange(n_rows), n_rows, 1 - level)
        may_fail = np.count_nonzero(chances <= 1 - confidence) - 1
        rank = max(rank, n_rows - int(may_fail))
        needed = max(needed, _flawless_rows(level, 1 - confidence))
    if rank > n_rows:
        raise bench.NotApplicable(
            f"{what} cannot be reached with {n_rows} calibration rows: it needs {needed}."
        )
    return rank


def _highest_level(n_successes: int, n_rows: int, confidence: float | None) -> float:
    """That these rows can promise, rounded down."""
    from scipy.stats import beta

    level = n_successes / (n_rows + 1)
    if confidence is not None and n_successes:
        level = min(level, beta.isf(confidence, n_successes, n_rows + 1 - n_successes))
    return math.floor(10_000 * level) / 10_000


@bench.tuner(
    needs="entry",
    promise=lambda level, confidence: ("impr.acc", level, confidence),
    limits={"level": _SHARE, "confidence": _SHARE},
)
def coverage(
    tuning: bench.Tuning, *, level: float = 0.95, confidence: float | None = None
) -> dict[str, Any]:
    """The smallest sets that guarantee a coverage: on average, or with a confidence.

    The value at which the true class enters is a conformal score. The parameter goes just past the
    ⌈(n + 1)·level⌉-th of these, as a class may need a strict inequality to be in.
    """
    n_rows = len(tuning.y)
    rank = _must_succeed(n_rows, level, confidence, f"Coverage {level:g}")
    n_covered = _counts(tuning, "impr.acc")
    if n_covered[-1] < rank:
        highest = _highest_level(n_covered[-1], n_rows, confidence)
        raise bench.NotApplicable(
            f"Coverage {level:g} cannot be reached: on {n_rows - n_covered[-1]} of {n_rows} "
            "calibration rows the true class never enters the set, as when its probability is 0 or "
            f"it is unknown. Lower the level to {highest:.4f}; or, for zeros, use lac."
        )
    first_step = int(np.argmax(n_covered >= rank))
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
    rank = _must_succeed(n_rows, 1 - share, confidence, what)
    n_answered = _counts(tuning, "determinacy")
    if n_answered.max() < rank:
        least = 1 - _highest_level(n_answered.max(), n_rows, confidence)
        raise bench.NotApplicable(f"{what} cannot be reached: this rule's least is {least:.4f}.")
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


def _what_it_would_take(wrong: Array, answered: Array, error: float, alpha: float) -> str:
    from scipy.stats import beta, binom

    if not (wrong < answered).any():
        return "The rule gives no right single answer here."
    wrong, answered = wrong[wrong < answered], answered[wrong < answered]
    least = math.ceil(1000 * beta.isf(alpha, wrong + 1, answered - wrong).min()) / 1000
    advice = f"These rows support an error of about {least:g}."
    factors = np.unique(np.geomspace(1, 1000, 200).round(1))[:, None]
    chances = binom.cdf(np.rint(factors * wrong), np.rint(factors * answered), error)
    enough = factors[(chances <= alpha).any(axis=1), 0]
    if not len(enough):
        return f"{advice} At best {(wrong / answered).min():.2%} of their answers are wrong."
    return f"{advice} At the same rates, it would take about {enough[0]:g} times as many rows."


@bench.tuner(
    needs="entry",
    promise=lambda error, confidence: ("single.acc", 1 - error, confidence),
    limits={"error": _SHARE, "confidence": _SHARE},
)
def risk(tuning: bench.Tuning, *, error: float = 0.05, confidence: float = 0.9) -> dict[str, Any]:
    """The most single answers, with at most a share of them wrong (Angelopoulos et al. 2021).

    This is Learn then Test: each candidate gets a binomial test, and all are corrected together.
    """
    from scipy.stats import binom

    alpha = 1 - confidence
    fewest = _flawless_rows(1 - error, alpha / _CANDIDATES)
    n_answered = _counts(tuning, "determinacy")
    steps = _candidate_steps(n_answered, fewest)
    answered = n_answered[steps]
    wrong = answered - _counts(tuning, "acc")[steps]
    passed = _passed_in_turn(binom.cdf(wrong, answered, error), alpha)
    if not passed.any():
        advice = _what_it_would_take(wrong, answered, error, alpha / _CANDIDATES)
        raise bench.NotApplicable(
            f"An error of {error:g} cannot be promised at confidence {confidence:g} from "
            f"{len(tuning.y)} calibration rows: that needs {fewest} single answers with none "
            f"wrong, or more with few. {advice}"
        )
    best = int(np.argmax(answered * passed))
    tuning.details.update(answered=int(answered[best]), wrong=int(wrong[best]))
    return tuning.pick(int(steps[best]), at_start=True)
