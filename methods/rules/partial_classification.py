"""Generalised Hurwicz and OWA criteria (Ma and Denœux 2021)."""

from functools import lru_cache

import numpy as np

import bench
from bench import Array, Masses

from ._subset_search import best_subsets, containment


@lru_cache(maxsize=4096)
def owa_weights(length: int, orness: float) -> Array:
    """The weights of greatest entropy whose Σ w_i·(n − i)/(n − 1) is `orness`, (length,).

    They are geometric, so their logarithms lie on a line, and only its slope has to be found.
    """
    from scipy.optimize import brentq
    from scipy.special import softmax

    if length == 1:
        return np.ones(1)
    height = np.linspace(1, 0, length)  # (n − i)/(n − 1)
    if orness in (0, 1):  # all the weight is at one end
        return np.asarray(height == orness, dtype=float)

    def excess_orness(slope: float) -> float:
        weights = softmax(slope * height)
        return float(weights @ height - orness)

    steepest = 800.0 * length
    slope = brentq(excess_orness, -steepest, steepest, xtol=1e-14, maxiter=500)
    return np.asarray(softmax(slope * height))


def _gain(n_classes: int, gamma: float) -> Array:
    """g(k), the worth of a right set of k = 0..K classes at tolerance γ."""
    gain = np.zeros(n_classes + 1)
    for size in range(1, n_classes + 1):
        gain[size] = owa_weights(size, gamma)[0]
    return gain


@bench.rule(
    tune={"gamma": (0.5, 0.95)},
    limits={"alpha": "[0, 1]", "gamma": "[0.5, 1]"},
)
def hurwicz(masses: Masses, *, alpha: float = 0.5, gamma: float = 0.8) -> Array:
    """The set that maximises g(|A|)·(α·Bel(A) + (1 − α)·Pl(A)) (Ma and Denœux 2021)."""
    n_classes = masses.shape[1]
    for_belief = containment(n_classes)
    for_plausibility = np.arange(n_classes + 1) > 0  # any overlap counts
    credit = alpha * for_belief + (1 - alpha) * for_plausibility
    gain = _gain(n_classes, gamma)
    return best_subsets(masses, gain, credit)


@bench.rule(
    tune={"gamma": (0.5, 0.95)},
    limits={"optimism": "[0, 1]", "gamma": "[0.5, 1]"},
)
def owa(masses: Masses, *, optimism: float = 0.5, gamma: float = 0.8) -> Array:
    """The set that maximises g(|A|)·Σ m(B)·(v_1 + ... + v_|A∩B|) (Ma and Denœux 2021).

    v are the OWA weights of length |B| whose orness is `optimism`.
    """
    n_classes = masses.shape[1]
    credit = containment(n_classes)
    for size in range(1, n_classes + 1):
        weights = owa_weights(size, optimism)
        credit[size, 1:size] = weights[:-1].cumsum()
    gain = _gain(n_classes, gamma)
    return best_subsets(masses, gain, credit)
