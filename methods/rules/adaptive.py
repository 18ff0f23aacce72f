"""Conformal rules that add classes in order of probability: APS, RAPS and top-k, through MAPIE."""

import math

import numpy as np

import bench
from bench import Array

from ._conformal import conformal_options, of_truth, p_values, threshold
from ._ranking import TIE, by_class, descending
from ._row_noise import uniform

_RAPS_HELD_OUT = 0.2


def _above(proba: Array) -> tuple[Array, Array]:
    """How many classes are strictly more likely than each, and their total. Both (n, K).

    Whichever way MAPIE ordered a tie when it scored a class, these do not exceed that score, so
    coverage holds.
    """
    order, ranked = descending(proba)
    places = np.arange(proba.shape[1])
    sum_before = ranked.cumsum(axis=1) - ranked
    # Tied classes all take the place of the first of them.
    is_first = np.diff(ranked, axis=1, prepend=np.inf) < 0
    first_places = np.where(is_first, places, 0)
    count = np.maximum.accumulate(first_places, axis=1)
    total = np.take_along_axis(sum_before, count, axis=1)
    return by_class(order, count), by_class(order, total)


def _aps_scores(proba: Array, last_label: str, seed: int) -> Array:
    """The score of every class, (n, K)."""
    _, total = _above(proba)
    if last_label == "randomized":
        return np.asarray(total + uniform(proba, seed) * proba)
    return total - TIE


def _aps_calibration(proba: Array, y: Array, last_label: str, seed: int) -> Array:
    """The score of each row's true class, (n,)."""
    if last_label == "randomized":  # MAPIE's draws follow a row's place in its batch
        scores = _aps_scores(proba, last_label, seed)
        return of_truth(scores, y)
    from ._mapie import aps_scores

    return aps_scores(proba, y, seed)


def learn_aps(proba: Array, y: Array, epsilon: float, last_label: str, seed: int) -> float:
    true_scores = _aps_calibration(proba, y, last_label, seed)
    return threshold(true_scores, epsilon)


def aps_entry(proba: Array, y: Array, last_label: str, seed: int) -> Array:
    scores = _aps_scores(proba, last_label, seed)
    true_scores = _aps_calibration(proba, y, last_label, seed)
    return p_values(scores, true_scores)


@bench.rule(
    learn=learn_aps,
    entry=aps_entry,
    **conformal_options(last_label="included | randomized"),
)
def aps(
    proba: Array,
    learned: float,
    seed: int,
    *,
    epsilon: float = 0.05,
    last_label: str = "included",
) -> Array:
    """Adaptive prediction sets: add classes until their total passes a bound (Romano et al. 2020).

    By default the class that passes it is included, as in MAPIE, so coverage exceeds 1 − ε and no
    set is empty.
    """
    return _aps_scores(proba, last_label, seed) <= learned


def learn_raps(proba: Array, y: Array, epsilon: float, seed: int) -> dict[str, float]:
    from ._mapie import raps_scores

    n_rows = len(y)
    n_held = int(n_rows * _RAPS_HELD_OUT)
    fewest_held = math.ceil(1 / min(epsilon, 1 - epsilon))
    if n_held < fewest_held:
        needed = round(fewest_held / _RAPS_HELD_OUT)
        raise bench.NotApplicable(
            f"raps at epsilon={epsilon:g} needs {needed} calibration rows, "
            f"as it holds out a fifth to choose its penalty; there are {n_rows}."
        )
    rng = np.random.default_rng(seed)
    held = rng.permutation(n_rows) < n_held
    scores, free, penalty = raps_scores(proba, y, held, epsilon, seed)
    return {"threshold": threshold(scores, epsilon), "free": free, "penalty": penalty}


@bench.rule(learn=learn_raps, **conformal_options())
def raps(proba: Array, learned: dict[str, float], *, epsilon: float = 0.05) -> Array:
    """APS with a penalty on each class past the first few (Angelopoulos et al. 2021).

    The last label is included.
    """
    count, total = _above(proba)
    past_free = np.maximum(count - learned["free"], 0)
    scores = total + learned["penalty"] * past_free
    return np.asarray(scores - TIE <= learned["threshold"])


def _true_ranks(proba: Array, y: Array) -> Array:
    from ._mapie import top_k_scores

    return top_k_scores(proba, y)


def learn_top_k(proba: Array, y: Array, epsilon: float) -> float:
    return threshold(_true_ranks(proba, y), epsilon)


def top_k_entry(proba: Array, y: Array) -> Array:
    count, _ = _above(proba)
    return p_values(count, _true_ranks(proba, y))


@bench.rule(learn=learn_top_k, entry=top_k_entry, **conformal_options())
def top_k_conformal(proba: Array, learned: float, *, epsilon: float = 0.05) -> Array:
    """The top k classes and their ties, for the least k that covers (Angelopoulos et al. 2021)."""
    count, _ = _above(proba)
    return count <= learned
