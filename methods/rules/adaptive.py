"""Conformal rules that add classes in order of probability: APS, RAPS and top-k."""

import math
from itertools import product

import numpy as np

import bench
from bench import Array

from ._adaptive import Score, SortedRows, more_likely, total_above, true_places
from ._cells import count_each, in_blocks
from ._conformal import conformal_options, of_truth, p_values, threshold, threshold_between
from ._ranking import TIE, by_class
from ._row_noise import uniform

_RAPS_HELD_OUT = 0.2
_PENALTIES = (0.001, 0.01, 0.1, 0.2, 0.5)  # those that its authors try


def _mapies_order(proba: Array) -> Array:
    """Each row's classes from best to worst, with ties as MAPIE orders them."""
    return np.argsort(proba, axis=1)[:, ::-1]


def _mapies_draws(n_rows: int, seed: int) -> Array:
    """They follow a row's place in its batch, so they serve for calibration alone."""
    return np.random.RandomState(seed).uniform(size=n_rows)


def _mapies_scores(proba: Array, y: Array, draws: Array) -> Array:
    """The total down to the true class, less a random share of that class, (n,)."""
    order = _mapies_order(proba)
    totals = np.take_along_axis(proba, order, axis=1).cumsum(axis=1)
    return np.asarray(totals[order == y[:, None]] - draws * of_truth(proba, y))


def learn_aps(proba: Array, y: Array, epsilon: float, last_label: str, seed: int) -> float:
    if last_label == "randomized":
        return Score(seed).threshold(proba, y, epsilon)
    draws = _mapies_draws(len(y), seed)
    own = of_truth(proba, y)
    low = in_blocks(total_above, proba, own) + (1 - draws) * own
    n_others_tied = count_each(proba == own[:, None]) - 1
    high = low + n_others_tied * own

    def exact(rows: Array) -> Array:
        return in_blocks(_mapies_scores, proba[rows], y[rows], draws[rows])

    return threshold_between(low, high, exact, epsilon)


def aps_entry(proba: Array, y: Array, last_label: str, seed: int) -> Array:
    def scores(block: Array) -> Array:
        _, total = more_likely(block)
        if last_label == "randomized":
            return np.asarray(total + uniform(block, seed) * block)
        return total - TIE

    known = y >= 0
    if last_label == "randomized":
        true_scores = in_blocks(Score(seed).true_scores, proba, y.clip(min=0))
    else:
        draws = np.zeros(len(y))
        draws[known] = _mapies_draws(known.sum(), seed)
        true_scores = in_blocks(_mapies_scores, proba, y.clip(min=0), draws)
    return p_values(proba, true_scores[known], scores)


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
    return Score(seed).sets(SortedRows.of(proba, last_label, seed), learned)


def _held_for_choosing(n_rows: int, epsilon: float, seed: int) -> Array:
    n_held = int(n_rows * _RAPS_HELD_OUT)
    fewest_held = math.ceil(1 / min(epsilon, 1 - epsilon))
    if n_held < fewest_held:
        needed = round(fewest_held / _RAPS_HELD_OUT)
        raise bench.NotApplicable(
            f"raps at epsilon={epsilon:g} needs {needed} calibration rows, as it holds out a fifth "
            f"to choose its penalty; there are {n_rows}. Give penalty= and free= to hold out none."
        )
    return np.random.default_rng(seed).permutation(n_rows) < n_held


def _frees_to_try(proba: Array, y: Array, epsilon: float) -> list[int]:
    """The k of top-k-conformal, which its authors take, and the powers of two below it."""
    top_k = int(threshold(true_places(proba, y), epsilon)) + 1
    return sorted({top_k, *(2**power for power in range(top_k.bit_length()))})


def learn_raps(
    proba: Array,
    y: Array,
    epsilon: float,
    last_label: str,
    penalty: float | None,
    free: int | None,
    seed: int,
) -> dict[str, float]:
    if penalty is None or free is None:
        held = _held_for_choosing(len(y), epsilon, seed)
        trial, trial_y = proba[held], y[held]
        trial_sorted = SortedRows.of(trial, last_label, seed)
        penalties = _PENALTIES if penalty is None else [penalty]
        frees = _frees_to_try(trial, trial_y, epsilon) if free is None else [free]

        def total_size(setting: tuple[float, int]) -> int:
            score = Score(seed, *setting)
            bound = score.threshold(trial, trial_y, epsilon)
            return int(score.sets(trial_sorted, bound).sum())

        penalty, free = min(product(penalties, frees), key=total_size)
        proba, y = proba[~held], y[~held]
    bound = Score(seed, penalty, free).threshold(proba, y, epsilon)
    return {"threshold": bound, "free": free, "penalty": penalty}


@bench.rule(
    learn=learn_raps,
    **conformal_options(last_label="included | randomized", penalty="[0, inf)", free="[0, inf)"),
)
def raps(
    proba: Array,
    learned: dict[str, float],
    seed: int,
    *,
    epsilon: float = 0.05,
    last_label: str = "included",
    penalty: float | None = None,
    free: int | None = None,
) -> Array:
    """APS with a `penalty` on each class past the first `free` (Angelopoulos et al. 2021).

    Whichever of those is not given is chosen for the smallest sets, on a fifth of the calibration
    rows. The last label is treated as in `aps`.
    """
    score = Score(seed, learned["penalty"], learned["free"])
    return score.sets(SortedRows.of(proba, last_label, seed), learned["threshold"])


def _true_ranks(proba: Array, y: Array) -> Array:
    places = np.arange(proba.shape[1])
    ranks = in_blocks(lambda block: by_class(_mapies_order(block), places[None]), proba)
    return of_truth(ranks, y)


def learn_top_k(proba: Array, y: Array, epsilon: float) -> float:
    return threshold(_true_ranks(proba, y), epsilon)


def top_k_entry(proba: Array, y: Array) -> Array:
    return p_values(proba, _true_ranks(proba, y), lambda block: more_likely(block)[0])


@bench.rule(learn=learn_top_k, entry=top_k_entry, **conformal_options())
def top_k_conformal(proba: Array, learned: float, *, epsilon: float = 0.05) -> Array:
    """The top k classes and their ties, for the least k that covers (Angelopoulos et al. 2021)."""
    count, _ = more_likely(proba)
    return count <= learned
