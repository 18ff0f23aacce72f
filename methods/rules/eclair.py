"""The decision step of eclair (Imoussaten and Jacquin 2022). Equations are those of Imoussaten (2023)."""

import numpy as np

import bench
from bench import Array, Masses

from ._ranking import TIE, first_best, ranks

_BLOCK_ROWS = 2048


def pair_breakpoint(best: Array, other: Array, both: Array) -> Array:
    """The β above which two classes beat the better one, from the masses of each and of the pair.

    Eq. 16 is a quadratic in β², and this is its one root that is not negative.
    """
    a, b, c = 2 * other + both, 3 * other + 2 * both - 2 * best, other - best
    with np.errstate(divide="ignore"):
        return np.asarray(np.sqrt(np.maximum((np.sqrt(b * b - 4 * a * c) - b) / (2 * a), 0)))


def breakpoints(masses: Masses) -> Array:
    if masses.shape[1] != 2:
        raise bench.InputError("Eq. 16 holds for two classes. With more, eclair's sets need not be nested as β grows.")
    single = masses.belief()
    both = masses.mass @ masses.focal.all(axis=1)
    return pair_breakpoint(single.max(axis=1), single.min(axis=1), both)[:, None]


def _best_of_all(mass: Array, focal: Array, weight: float) -> Array:
    """Among sets of k classes the utility is a sum of one term w_k(c) per class, so the best is the top k by w_k."""
    n_classes = focal.shape[1]
    sizes = np.arange(1, n_classes + 1)
    share = (1 + weight) / (weight * focal.sum(axis=1) + sizes[:, None])
    utility = np.empty((len(mass), n_classes))
    for k in sizes:
        terms = mass @ (focal * share[k - 1, :, None])
        terms.sort(axis=1)
        utility[:, k - 1] = terms[:, -k:] @ np.ones(k)
    best = first_best(utility)
    return np.asarray(ranks(((mass * share[best]) @ focal).round(13)) <= best[:, None])


def _best_focal(mass: Array, focal: Array, weight: float) -> Array:
    sizes = focal.sum(axis=1)
    order = np.lexsort((*~focal.T[::-1], sizes))  # the order in which ties are settled
    overlap = focal.astype(float) @ focal[order].T
    utility = mass @ ((1 + weight) * overlap / (weight * sizes[:, None] + sizes[order]))
    return np.asarray(focal[order[first_best(np.where(mass[:, order] > TIE, utility, -1))]])


@bench.rule(
    tune={"beta": (0.0, 3.0)}, limits={"beta": "[0, 1e100]", "candidates": "all | focal"}, breakpoints=breakpoints
)
def eclair(masses: Masses, *, beta: float = 1.0, candidates: str = "all") -> Array:
    """The set of highest expected F_β under a mass function (Imoussaten and Jacquin 2022).

    Eq. 5-7: A maximises Σ_B m(B)·(1 + β²)·|A ∩ B| / (β²·|B| + |A|). This is exact over all subsets, with no search, by
    the argument of Dembczyński et al. (2011). `candidates=focal` looks only at the row's own focal sets, as the
    authors' program does.
    """
    best = _best_of_all if candidates == "all" else _best_focal
    starts = range(0, len(masses), _BLOCK_ROWS)
    return np.concatenate([best(masses.mass[at : at + _BLOCK_ROWS], masses.focal, beta * beta) for at in starts])
