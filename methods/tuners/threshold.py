"""The proposal of Imoussaten (2023, section 4): read β off the rows on which the model is unsure."""

import warnings
from typing import Any

import numpy as np

import bench
from bench import Array, Masses

from ..rules.eclair import pair_breakpoint
from ..rules.ndc import beats_top_class


def _from_probabilities(strange: Array) -> Array:
    """Eq. 11 for sizes 2..K, on the fictive distribution: the mean of the sorted rows. Size 2 is Eq. 17."""
    return np.asarray(beats_top_class(np.sort(strange, axis=1)[:, ::-1].mean(axis=0, keepdims=True))[0])


def _from_masses(strange: Masses) -> Array:
    """Eq. 16, with m12 the mean mass on sets of several classes, and m1 = 2(1 − m12)/3."""
    both = (strange.mass @ (strange.focal.sum(axis=1) > 1)).mean(keepdims=True).clip(max=1)
    return pair_breakpoint(2 * (1 - both) / 3, (1 - both) / 3, both)


@bench.tuner(needs="beta", limits={"p": "(0, 1]", "size": "[2, inf) | best"})
def threshold(tuning: bench.Tuning, *, p: float = 0.99, size: int | str = 2, metric: str = "u65") -> dict[str, Any]:
    """The β at which an average strange row, one with no class at p or more, gets a set (Imoussaten 2023)."""
    evidence = tuning.evidence
    if isinstance(size, int) and size > evidence.shape[1]:
        raise bench.NotApplicable(f"threshold's size is {size}, but there are only {evidence.shape[1]} classes.")
    is_strange = (evidence.belief() if isinstance(evidence, Masses) else evidence).max(axis=1) < p
    if not is_strange.any():
        warnings.warn(f"No calibration row is strange at p={p:g}, so beta is 0. Raise p.", stacklevel=2)
        return {"beta": 0.0}
    strange = evidence[is_strange]
    candidates = _from_masses(strange) if isinstance(strange, Masses) else _from_probabilities(strange)
    tuning.details.update(strange_rows=len(strange), candidates=candidates)
    if isinstance(size, str):
        return tuning.best(({"beta": beta} for beta in candidates), metric)
    if isinstance(strange, Masses) and size > 2:
        warnings.warn(f"On masses, Eq. 16 gives one beta, so size={size} has no effect.", stacklevel=2)
    return {"beta": candidates[min(size - 2, len(candidates) - 1)]}
