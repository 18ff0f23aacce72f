"""Conformal rules that add classes in order of probability: APS, RAPS and top-k."""

import math
from functools import cached_property
from itertools import product

import numpy as np

import bench
from bench import Array

from ._conformal import conformal_options, of_truth, p_values, threshold
from ._ranking import TIE, by_class, count_each, descending, down_to, sorted_down
from ._row_noise import uniform

_RAPS_HELD_OUT = 0.2
_PENALTIES = (0.001, 0.01, 0.1, 0.2, 0.5)  # those that its authors try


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
        return _Penalised(proba[y >= 0], seed).true_scores(y[y >= 0], penalty=0, free=0)
    from ._mapie import aps_scores

    return aps_scores(proba[y >= 0], y[y >= 0], seed)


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
    unpenalised = {"threshold": learned, "penalty": 0, "free": 0}
    return _Penalised(proba, seed).sets(unpenalised, last_label)


class _Penalised:
    """The RAPS scores of some rows, for any penalty λ and any number k of free classes.

    A score rises with the rank, so a set is all classes down to some probability.
    """

    def __init__(self, proba: Array, seed: int) -> None:
        self._proba = proba
        self._seed = seed
        self._ranked = sorted_down(proba)
        self._sum_before = self._ranked.cumsum(axis=1) - self._ranked

    @cached_property
    def _noise(self) -> Array:
        return uniform(self._proba, self._seed)

    def true_places(self, y: Array) -> Array:
        """How many classes are strictly more likely than the true one, (n,)."""
        return count_each(self._proba > of_truth(self._proba, y)[:, None])

    def true_scores(self, y: Array, penalty: float, free: float) -> Array:
        """Σ of the more likely classes + U·p + λ·max(rank − k, 0)."""
        places = self.true_places(y)
        own_part = self._noise[:, 0] * of_truth(self._proba, y)
        past_free = np.maximum(places + 1 - free, 0)
        return np.asarray(of_truth(self._sum_before, places) + own_part + penalty * past_free)

    def calibrated(self, y: Array, epsilon: float, penalty: float, free: int) -> dict[str, float]:
        true_scores = self.true_scores(y, penalty, free)
        return {"threshold": threshold(true_scores, epsilon), "free": free, "penalty": penalty}

    def sets(self, learned: dict[str, float], last_label: str) -> Array:
        penalty, free = learned["penalty"], learned["free"]
        places = np.arange(self._proba.shape[1])
        if last_label == "randomized":
            scores = self._sum_before + self._noise * self._ranked
            scores += penalty * np.maximum(places + 1 - free, 0)
        else:  # the score of the class before
            scores = self._sum_before + penalty * np.maximum(places - free, 0)
            scores -= TIE
        sizes = count_each(scores <= learned["threshold"])
        return down_to(self._proba, self._ranked, sizes)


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


def _frees_to_try(rows: _Penalised, y: Array, epsilon: float) -> list[int]:
    """The k of top-k-conformal, which its authors take, and the powers of two below it."""
    top_k = int(threshold(rows.true_places(y), epsilon)) + 1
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
    if penalty is not None and free is not None:
        return _Penalised(proba, seed).calibrated(y, epsilon, penalty, free)

    held = _held_for_choosing(len(y), epsilon, seed)
    trial = _Penalised(proba[held], seed)
    penalties = _PENALTIES if penalty is None else [penalty]
    frees = _frees_to_try(trial, y[held], epsilon) if free is None else [free]

    def total_size(setting: tuple[float, int]) -> int:
        learned = trial.calibrated(y[held], epsilon, *setting)
        return int(trial.sets(learned, last_label).sum())

    smallest = min(product(penalties, frees), key=total_size)
    return _Penalised(proba[~held], seed).calibrated(y[~held], epsilon, *smallest)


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
    return _Penalised(proba, seed).sets(learned, last_label)


def _true_ranks(proba: Array, y: Array) -> Array:
    from ._mapie import top_k_scores

    return top_k_scores(proba[y >= 0], y[y >= 0])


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
