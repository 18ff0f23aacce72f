"""The proposal of Imoussaten (2023, section 4): read β off the rows where the model is unsure."""

import warnings
from typing import Any

import numpy as np

import bench
from bench import Array, Masses, Members

from ..rules.eclair import pair_breakpoint
from ..rules.ndc import beats_top_class


def _strange_rows(evidence: Array | Masses, p: float) -> Array | Masses:
    """The rows in which no single class has a probability, or a mass, of p or more."""
    single = evidence.belief() if isinstance(evidence, Masses) else evidence
    is_strange = single.max(axis=1) < p
    return evidence[is_strange]


def _from_probabilities(strange: Array) -> Array:
    """Eq. 11 for sizes 2..K, on the mean of the sorted rows. Size 2 is Eq. 17."""
    ranked = np.sort(strange, axis=1)[:, ::-1]
    fictive = ranked.mean(axis=0, keepdims=True)
    return beats_top_class(fictive).ravel()


def _from_masses(strange: Masses) -> Array:
    """Eq. 16, with m12 the mean mass on sets of several classes, and m1 = 2(1 − m12)/3. (1,)."""
    is_several = strange.focal.sum(axis=1) > 1
    on_several = strange.expected(is_several)
    m12 = on_several.mean(keepdims=True).clip(max=1)
    m1 = 2 * (1 - m12) / 3
    m2 = (1 - m12) / 3
    return pair_breakpoint(m1, m2, m12)


@bench.tuner(needs="beta", limits={"p": "(0, 1]", "size": "[2, inf) | best"})
def threshold(
    tuning: bench.Tuning,
    *,
    p: float = 0.99,
    size: int | str = 2,
    metric: str = "u65",
) -> dict[str, Any]:
    """The β that gives a set to an average strange row, with all classes below p (Imoussaten 2023).

    `size` is the number of classes in that set. "best" tries each, on the calibration rows.
    """
    n_classes = tuning.evidence.shape[1]
    if isinstance(size, int) and size > n_classes:
        raise bench.NotApplicable(
            f"threshold's size is {size}, but there are only {n_classes} classes."
        )
    evidence = tuning.evidence
    strange = _strange_rows(evidence.mean() if isinstance(evidence, Members) else evidence, p)
    if not len(strange):
        message = f"No calibration row is strange at p={p:g}, so beta is 0. Raise p."
        warnings.warn(message, stacklevel=2)
        return {"beta": 0.0}

    betas = _from_masses(strange) if isinstance(strange, Masses) else _from_probabilities(strange)
    tuning.details["strange_rows"] = len(strange)
    tuning.details["candidates"] = betas
    if isinstance(size, str):
        candidates = [{"beta": beta} for beta in betas]
        return tuning.best(candidates, metric)
    if isinstance(strange, Masses) and size > 2:
        message = f"On masses, Eq. 16 gives one beta, so size={size} has no effect."
        warnings.warn(message, stacklevel=2)
        return {"beta": betas[0]}
    return {"beta": betas[size - 2]}
