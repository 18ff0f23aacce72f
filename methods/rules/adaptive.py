"""Conformal rules that add classes in order of probability: APS, RAPS and top-k."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

import bench
from bench import Array

from ._conformal import conformal_options, of_truth, p_values, threshold
from ._ranking import TIE, by_class, descending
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
        scores = _aps_scores(proba, last_label, seed)
        return of_truth(scores, y)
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
    return _aps_scores(proba, last_label, seed) <= learned


@dataclass(frozen=True)
class _Penalised:
    """The RAPS scores of some rows, for any penalty λ and any number k of free classes."""

    count: Array  # of the more likely classes, (n, K)
    total: Array  # of their probabilities
    own_part: Array  # U·p

    @classmethod
    def of(cls, proba: Array, seed: int) -> "_Penalised":
        return cls(*_above(proba), uniform(proba, seed) * proba)

    def scores(self, penalty: float, free: float) -> Array:
        """Σ of the more likely classes + U·p + λ·max(rank − k, 0)."""
        past_free = np.maximum(self.count + 1 - free, 0)
        return np.asarray(self.total + self.own_part + penalty * past_free)

    def calibrated(self, y: Array, epsilon: float, penalty: float, free: int) -> dict[str, float]:
        true_scores = of_truth(self.scores(penalty, free), y)
        return {"threshold": threshold(true_scores, epsilon), "free": free, "penalty": penalty}

    def sets(self, learned: dict[str, float], last_label: str) -> Array:
        penalty, free = learned["penalty"], learned["free"]
        if last_label == "randomized":
            return self.scores(penalty, free) <= learned["threshold"]
        of_class_before = self.total + penalty * np.maximum(self.count - free, 0)
        return np.asarray(of_class_before - TIE <= learned["threshold"])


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
    top_k = int(threshold(of_truth(rows.count, y), epsilon)) + 1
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
        return _Penalised.of(proba, seed).calibrated(y, epsilon, penalty, free)

    held = _held_for_choosing(len(y), epsilon, seed)
    trial = _Penalised.of(proba[held], seed)
    penalties = _PENALTIES if penalty is None else [penalty]
    frees = _frees_to_try(trial, y[held], epsilon) if free is None else [free]

    def total_size(setting: tuple[float, int]) -> int:
        learned = trial.calibrated(y[held], epsilon, *setting)
        return int(trial.sets(learned, last_label).sum())

    smallest = min(product(penalties, frees), key=total_size)
    return _Penalised.of(proba[~held], seed).calibrated(y[~held], epsilon, *smallest)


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
    return _Penalised.of(proba, seed).sets(learned, last_label)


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
