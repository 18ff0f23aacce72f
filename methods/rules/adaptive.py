"""Conformal rules that add classes in order of probability, calibrated through MAPIE: APS, RAPS and top-k."""

import math

import numpy as np

import bench
from bench import Array

from ._conformal import CONFORMAL, of_truth, p_values, threshold
from ._ranking import TIE, by_class, descending
from ._row_noise import uniform

_RAPS_HELD_OUT = 0.2


def _above(proba: Array) -> tuple[Array, Array]:
    """How many classes are strictly more likely than each, and their total probability. Both (n, K).

    Whichever way MAPIE ordered a tie when it scored a class, these do not exceed that score, so coverage holds.
    """
    order, ranked = descending(proba)
    is_new = np.diff(ranked, axis=1, prepend=np.inf) < 0
    count = np.maximum.accumulate(is_new * np.arange(proba.shape[1]), axis=1)
    total = np.take_along_axis(ranked.cumsum(axis=1) - ranked, count, axis=1)
    return by_class(order, count), by_class(order, total)


def _aps_scores(proba: Array, last_label: str, seed: int) -> Array:
    before = _above(proba)[1]
    return before + uniform(proba, seed) * proba if last_label == "randomized" else before - TIE


def _aps_calibration(proba: Array, y: Array, last_label: str, seed: int) -> Array:
    if last_label == "randomized":  # MAPIE's draws follow a row's place in its batch
        return of_truth(_aps_scores(proba, last_label, seed), y)
    from ._mapie import aps_scores

    return aps_scores(proba, y, seed)


def learn_aps(proba: Array, y: Array, epsilon: float, last_label: str, seed: int) -> float:
    return threshold(_aps_calibration(proba, y, last_label, seed), epsilon)


def aps_entry(proba: Array, y: Array, last_label: str, seed: int) -> Array:
    return p_values(_aps_scores(proba, last_label, seed), _aps_calibration(proba, y, last_label, seed))


@bench.rule(
    learn=learn_aps,
    entry=aps_entry,
    **CONFORMAL | {"limits": CONFORMAL["limits"] | {"last_label": "included | randomized"}},
)
def aps(proba: Array, learned: float, seed: int, *, epsilon: float = 0.05, last_label: str = "included") -> Array:
    """Adaptive prediction sets: add classes until their total passes the threshold (Romano et al. 2020).

    By default the class that passes it is included, as in MAPIE, so coverage exceeds 1 − ε and no set is empty.
    """
    return _aps_scores(proba, last_label, seed) <= learned


def learn_raps(proba: Array, y: Array, epsilon: float, seed: int) -> dict[str, float]:
    from ._mapie import raps_scores

    held_rows = math.ceil(1 / min(epsilon, 1 - epsilon))
    if int(len(y) * _RAPS_HELD_OUT) < held_rows:
        raise bench.NotApplicable(
            f"raps at epsilon={epsilon:g} needs {round(held_rows / _RAPS_HELD_OUT)} calibration rows, "
            f"as it holds out a fifth to choose its penalty; there are {len(y)}."
        )
    held = np.random.default_rng(seed).permutation(len(y)) < int(len(y) * _RAPS_HELD_OUT)
    scores, free, penalty = raps_scores(proba, y, held, epsilon, seed)
    return {"threshold": threshold(scores, epsilon), "free": free, "penalty": penalty}


@bench.rule(learn=learn_raps, **CONFORMAL)
def raps(proba: Array, learned: dict[str, float], *, epsilon: float = 0.05) -> Array:
    """APS with a penalty on each class past the first few, the last label included (Angelopoulos et al. 2021)."""
    count, total = _above(proba)
    return np.asarray(total + learned["penalty"] * np.maximum(count - learned["free"], 0) - TIE <= learned["threshold"])


def _true_ranks(proba: Array, y: Array) -> Array:
    from ._mapie import top_k_scores

    return top_k_scores(proba, y)


def learn_top_k(proba: Array, y: Array, epsilon: float) -> float:
    return threshold(_true_ranks(proba, y), epsilon)


def top_k_entry(proba: Array, y: Array) -> Array:
    return p_values(_above(proba)[0], _true_ranks(proba, y))


@bench.rule(learn=learn_top_k, entry=top_k_entry, **CONFORMAL)
def top_k_conformal(proba: Array, learned: float, *, epsilon: float = 0.05) -> Array:
    """The top k classes and their ties, for the smallest k that covers (Angelopoulos et al. 2021)."""
    return _above(proba)[0] <= learned
