"""Rules on masses that compare single classes."""

import numpy as np

import bench
from bench import Array, Masses

from ._ranking import TIE, first_best, only


@bench.rule
def strong_dominance(masses: Masses) -> Array:
    """Drop b when some a has Bel(a) > Pl(b): interval dominance (Troffaes 2007)."""
    return np.asarray(masses.plausibility() >= masses.belief().max(axis=1, keepdims=True) - TIE)


@bench.rule
def weak_dominance(masses: Masses) -> Array:
    """Drop b when some a is no lower in both Bel and Pl, and higher in one (Denœux 2019)."""
    belief, plausibility = masses.belief(), masses.plausibility()
    dominated = np.zeros(masses.shape, dtype=bool)
    for a in range(masses.shape[1]):
        leads = belief[:, [a]] - belief, plausibility[:, [a]] - plausibility
        dominated |= (np.minimum(*leads) >= -TIE / masses.shape[1]) & (np.maximum(*leads) > TIE)
    return ~dominated


@bench.rule
def pignistic(masses: Masses) -> Array:
    """The class of highest pignistic probability (Smets and Kennes 1994)."""
    return only(first_best(masses.pignistic()), masses.shape[1])
