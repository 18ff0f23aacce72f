"""Conformal scores that add classes in order of probability: APS, RAPS, SAPS and top-k."""

import math
import warnings
from itertools import product
from typing import Any

import numpy as np

import bench
from bench import Array, Ranked

from ._ranking import TIE

_LAST_LABEL = {"last_label": "included | randomized"}
_RAPS_HELD_OUT = 0.2
_PENALTIES = (0.001, 0.01, 0.1, 0.2, 0.5)  # those that its authors try


@bench.conformal
def top_k_conformal(ranked: Ranked) -> Array:
    """The top k classes and their ties, for the least k that covers (Angelopoulos et al. 2021)."""
    return ranked.rank - 1


@bench.conformal(limits=_LAST_LABEL)
def aps(ranked: Ranked, calibrating: bool, *, last_label: str = "included") -> Array:
    """Adaptive prediction sets: add classes until their total passes a bound (Romano et al. 2020).

    By default the class that passes it is included, so coverage exceeds 1 − ε and no set is empty.
    The score is that total less 1, summed from the small end so that rounding ties no classes.
    """
    if calibrating or last_label == "randomized":
        return np.asarray(-(ranked.total_after + (1 - ranked.uniform) * ranked.proba))
    return np.asarray(-(1 + TIE) * (ranked.total_after + ranked.proba))


@bench.conformal(limits={"weight": "(0, inf)"}, split_ties=True)
def saps(ranked: Ranked, *, weight: float = 0.2) -> Array:
    """Conformal sets from the top probability and the ranks; `weight` is λ (Huang et al. 2024)."""
    first = ranked.uniform * ranked.top
    later = ranked.top + (ranked.rank - 2 + ranked.uniform) * weight
    return np.where(ranked.rank == 1, first, later)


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
    ranks = 1 + (proba > proba[np.arange(len(y)), y, None]).sum(axis=1)
    top_k = int(min(bench.Calibration(ranks).threshold(epsilon), proba.shape[1]))
    return sorted({top_k, *(2**power for power in range(top_k.bit_length()))})


def choose_penalty(
    proba: Array,
    y: Array,
    epsilon: float,
    last_label: str,
    penalty: float | None,
    free: int | None,
    seed: int,
) -> tuple[dict[str, float], Array]:
    """The setting with the smallest sets, and the rows that chose it."""
    if penalty is not None and free is not None:
        return {"penalty": penalty, "free": free}, np.zeros(len(y), dtype=bool)
    held = _held_for_choosing(len(y), epsilon, seed)
    proba, y = proba[held & (y >= 0)], y[held & (y >= 0)]
    penalties = _PENALTIES if penalty is None else [penalty]
    frees = _frees_to_try(proba, y, epsilon) if free is None else [free]

    def mean_size(setting: dict[str, Any]) -> float:
        with warnings.catch_warnings(action="ignore"):
            options = {"epsilon": epsilon, "last_label": last_label, **setting}
            return float(
                bench.calibrate("raps", proba, y, seed=seed, **options).calibration["size"]
            )

    settings = [{"penalty": a, "free": b} for a, b in product(penalties, frees)]
    return min(settings, key=mean_size), held


@bench.conformal(
    learn=choose_penalty, limits={**_LAST_LABEL, "penalty": "[0, inf)", "free": "[0, inf)"}
)
def raps(
    ranked: Ranked,
    learned: dict[str, float],
    calibrating: bool,
    *,
    last_label: str = "included",
    penalty: float | None = None,
    free: int | None = None,
) -> Array:
    """APS with a `penalty` on each class past the first `free` (Angelopoulos et al. 2021).

    Whichever of those is not given is chosen for the smallest sets, on a fifth of the calibration
    rows. With the last label included, a class pays the penalty of the one before it.
    """
    is_included = last_label == "included" and not calibrating
    n_penalised = np.maximum(ranked.rank - is_included - learned["free"], 0)
    return np.asarray(
        aps(ranked, calibrating, last_label=last_label) + learned["penalty"] * n_penalised
    )
