"""The decision step of eclair (Imoussaten and Jacquin 2022).

Equations are those of Imoussaten (2023).
"""

import numpy as np

import bench
from bench import Array, Masses

from ._ranking import TIE, descending, first_best, leading


def pair_breakpoint(best: Array, other: Array, both: Array) -> Array:
    """The β above which two classes beat the better one, from the masses of each and of the pair.

    Eq. 16 is a quadratic, a·β⁴ + b·β² + c = 0, and this is its one root that is not negative.
    """
    a = 2 * other + both
    b = 3 * other + 2 * both - 2 * best
    c = other - best
    discriminant = b * b - 4 * a * c
    with np.errstate(divide="ignore"):
        root = (np.sqrt(discriminant) - b) / (2 * a)
    beta_squared = np.maximum(root, 0)
    return np.asarray(np.sqrt(beta_squared))


def breakpoints(masses: Masses) -> Array:
    """The β above which each row's set holds both classes, (n, 1)."""
    if masses.shape[1] != 2:
        raise bench.InputError(
            "Eq. 16 holds for two classes. With more, eclair's sets need not be nested as β grows."
        )
    single = masses.belief()
    best = single.max(axis=1)
    other = single.min(axis=1)
    both = masses.expected(masses.focal.sum(axis=1) == 2)
    return pair_breakpoint(best, other, both)[:, None]


def _best_of_all(mass: Array, focal: Array, beta_squared: float) -> Array:
    """The best of all subsets, bool (n, K), for `mass` (n, F) on the sets `focal` (F, K).

    The utility of a set of k classes is a sum of one term w_k(c) for each, so the best such set is
    the top k by w_k. The term is the sum, over the B that hold c, of m(B)·(1 + β²) / (β²·|B| + k).
    """
    n_classes = focal.shape[1]
    sizes = np.arange(1, n_classes + 1)
    focal_sizes = focal.sum(axis=1)
    denominator = beta_squared * focal_sizes + sizes[:, None]
    share = (1 + beta_squared) / denominator  # (K sizes, F)

    utility = np.empty((len(mass), n_classes))
    for k in sizes:
        terms = mass @ (focal * share[k - 1, :, None])
        terms.sort(axis=1)
        utility[:, k - 1] = terms[:, -k:] @ np.ones(k)

    best = first_best(utility)
    terms = (mass * share[best]) @ focal
    order, _ = descending(terms.round(13))  # so that rounding splits no tie
    return leading(order, sizes[best])


def _best_focal(mass: Array, focal: Array, beta_squared: float) -> Array:
    """The best of each row's own focal sets, bool (n, K)."""
    sizes = focal.sum(axis=1)
    # Ties go to the smaller set, then to the lower classes. lexsort reads its last key first.
    lacks_class = ~focal.T[::-1]
    order = np.lexsort((*lacks_class, sizes))
    candidates = focal[order]

    overlap = focal.astype(float) @ candidates.T
    denominator = beta_squared * sizes[:, None] + sizes[order]
    f_beta = (1 + beta_squared) * overlap / denominator
    is_own = mass[:, order] > TIE
    utility = np.where(is_own, mass @ f_beta, -1)
    return np.asarray(candidates[first_best(utility)])


def _sets(masses: Masses, beta_squared: float, candidates: str) -> Array:
    """A class with the mass m is worth at least m, and any other set at most 1 − m / (2 + β²).

    Where the first is more, as on most rows of a good model, nothing is left to compare.
    """
    sets = masses.belief() > (2 + beta_squared) / (3 + beta_squared) + TIE
    in_doubt = ~sets.any(axis=1)
    best_sets = _best_of_all if candidates == "all" else _best_focal
    sets[in_doubt] = best_sets(masses.mass[in_doubt], masses.focal, beta_squared)
    return sets


@bench.rule(
    tune={"beta": (0.0, 3.0)},
    limits={"beta": "[0, 1e100]", "candidates": "all | focal"},
    breakpoints=breakpoints,
)
def eclair(masses: Masses, *, beta: float = 1.0, candidates: str = "all") -> Array:
    """The set of highest expected F_β under a mass function (Imoussaten and Jacquin 2022).

    Eq. 5-7: A maximises Σ_B m(B)·(1 + β²)·|A ∩ B| / (β²·|B| + |A|). This is exact over all subsets,
    with no search, by the argument of Dembczyński et al. (2011). `candidates=focal` looks only at
    the row's own focal sets, as the authors' program does.
    """
    return np.concatenate([_sets(part, beta * beta, candidates) for part in masses.parts()])
