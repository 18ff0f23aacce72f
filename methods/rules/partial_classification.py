"""Generalised Hurwicz and OWA criteria (Ma and Denœux 2021)."""

from functools import lru_cache

import numpy as np

import bench
from bench import Array, Masses

from ._subset_search import best_subsets, containment


@lru_cache(maxsize=4096)
def owa_weights(length: int, orness: float) -> Array:
    """The weights of greatest entropy whose Σ w_i·(n − i)/(n − 1) is `orness`. They are geometric."""
    from scipy.optimize import brentq
    from scipy.special import softmax

    height = np.linspace(1, 0, length)
    if length == 1 or orness in (0, 1):
        return np.asarray((height == orness) | (length == 1), dtype=float)
    reach = 800.0 * length
    slope = brentq(lambda slope: softmax(slope * height) @ height - orness, -reach, reach, xtol=1e-14, maxiter=500)
    return np.asarray(softmax(slope * height))


def _gain(n_classes: int, gamma: float) -> Array:
    """g(k), the worth of a right set of k classes at tolerance γ."""
    return np.array([0, *(owa_weights(k, gamma)[0] for k in range(1, n_classes + 1))])


@bench.rule(tune={"gamma": (0.5, 0.95)}, limits={"alpha": "[0, 1]", "gamma": "[0.5, 1]"})
def hurwicz(masses: Masses, *, alpha: float = 0.5, gamma: float = 0.8) -> Array:
    """The set that maximises g(|A|)·(α·Bel(A) + (1 − α)·Pl(A)) (Ma and Denœux 2021)."""
    n_classes = masses.shape[1]
    credit = alpha * containment(n_classes) + (1 - alpha) * (np.arange(n_classes + 1) > 0)
    return best_subsets(masses, _gain(n_classes, gamma), credit)


@bench.rule(tune={"gamma": (0.5, 0.95)}, limits={"optimism": "[0, 1]", "gamma": "[0.5, 1]"})
def owa(masses: Masses, *, optimism: float = 0.5, gamma: float = 0.8) -> Array:
    """The set that maximises g(|A|)·Σ m(B)·(v_1 + ... + v_|A∩B|), for OWA weights v (Ma and Denœux 2021)."""
    n_classes = masses.shape[1]
    credit = containment(n_classes)
    for size in range(1, n_classes + 1):
        credit[size, 1:size] = owa_weights(size, optimism).cumsum()[:-1]
    return best_subsets(masses, _gain(n_classes, gamma), credit)
