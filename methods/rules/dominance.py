"""Rules on masses that compare single classes."""

import numpy as np

import bench
from bench import Array, Masses

from ._ranking import TIE, first_best, only


@bench.rule
def strong_dominance(masses: Masses) -> Array:
    """Drop b when some a has Bel(a) > Pl(b): interval dominance (Troffaes 2007)."""
    highest_belief = masses.belief().max(axis=1, keepdims=True)
    return np.asarray(masses.plausibility() >= highest_belief - TIE)


@bench.rule
def weak_dominance(masses: Masses) -> Array:
    """Drop b when some a is no lower in both Bel and Pl, and higher in one (Denœux 2019)."""
    n_classes = masses.shape[1]
    belief = masses.belief()
    plausibility = masses.plausibility()
    dominated = np.zeros(masses.shape, dtype=bool)
    for a in range(n_classes):
        belief_lead = belief[:, [a]] - belief
        plausibility_lead = plausibility[:, [a]] - plausibility
        no_lower = np.minimum(belief_lead, plausibility_lead) >= -TIE / n_classes
        higher = np.maximum(belief_lead, plausibility_lead) > TIE
        dominated |= no_lower & higher
    return ~dominated


@bench.rule
def pignistic(masses: Masses) -> Array:
    """The class of highest pignistic probability (Smets and Kennes 1994)."""
    top = first_best(masses.pignistic())
    return only(top, masses.shape[1])
