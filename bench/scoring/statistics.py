"""How sure a comparison is: 95% intervals and p-values for contrasts of the methods' means."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import scipy  # which loads scipy.stats only when it is used

from ..core.arrays import Array
from .variation import ALPHA, Variation, over_repeats, student

_NOTHING = 1e-12  # a difference this small is rounding
_LEAST_P = 1e-30  # that is searched for
_MOST_TO_ENUMERATE = 13  # beyond so many differences with ties, SciPy approximates
_SIGN_FLIPS = 1 << 14  # all patterns of signs up to so many, and otherwise so many at random


def holm(p_values: Array) -> Array:
    """Holm's step-down adjustment, which bounds the chance of any false alarm."""
    order = np.argsort(p_values)
    tests_left = np.arange(len(order), 0, -1)
    stepped = np.maximum.accumulate(p_values[order] * tests_left)
    adjusted = np.empty(len(order))
    adjusted[order] = stepped.clip(max=1)
    return adjusted


def allow_for_unseen(
    means: Array, intervals: Array, n_rows: int, bounds: tuple[float, float]
) -> Array:
    """Widen a bounded score's intervals. Thirty rows with no error do not show that none exist."""
    unseen = 1 - (ALPHA / 2) ** (1 / n_rows)  # the largest rate that all rows could have missed
    least, most = bounds
    low = np.minimum(intervals[:, 0], means * (1 - unseen) + least * unseen)
    high = np.maximum(intervals[:, 1], means + (most - means) * unseen)
    return np.column_stack([low, high])


def _least_level(distance: Array, errors: Array, freedom: Array) -> Array:
    """The least α at which the interval would leave out a point at this distance.

    `errors` and `freedom` are (sources, contrasts). With one source, this is the t-test.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        by_source = 2 * scipy.special.stdtr(freedom, -distance / np.linalg.norm(errors, axis=0))
    low, high = by_source.min(axis=0).clip(min=_LEAST_P), by_source.max(axis=0)
    while (high > 1.0001 * low).any():
        middle = np.sqrt(low * high.clip(min=_LEAST_P))
        is_left_out = np.linalg.norm(errors * student(freedom, middle), axis=0) < distance
        low, high = np.where(is_left_out, [low, np.fmin(middle, high)], [middle, high])
    return np.asarray(high)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Of the methods' `means`. Each source keeps its own Student quantile (Banerjee 1961)."""

    means: Array
    sources: Sequence[Variation]

    def intervals(self, contrasts: Array, alpha: float = ALPHA) -> Array:
        """(contrasts, 2). With another `alpha`, each source's part is scaled as Student's is."""
        each = [source.margins(contrasts) for source in self.sources]
        if alpha != ALPHA:
            freedom = np.array([source.errors(contrasts)[1] for source in self.sources])
            each = list(each * (student(freedom, alpha) / student(freedom))[..., None])
        margins = np.linalg.norm(each, axis=0)
        return np.asarray((contrasts @ self.means)[:, None] + margins * [-1, 1])

    def p_values(self, contrasts: Array) -> Array:
        """Two-sided, against a contrast of 0."""
        distance = np.abs(contrasts @ self.means)
        errors, freedom = np.stack([source.errors(contrasts) for source in self.sources], axis=1)
        # A difference that never varies tells no more than its sign does.
        by_sign = 0.5 ** freedom[0]
        is_constant = np.linalg.norm(errors, axis=0) < _NOTHING
        p_values = np.where(is_constant, by_sign, _least_level(distance, errors, freedom))
        return np.where(distance < _NOTHING, 1, p_values)

    def p_none_above(self, contrasts: Array) -> float:
        """One-sided, that no contrast is above 0. With rivals less a method: that it is best.

        It is Bonferroni's bound.
        """
        two_sided = np.nan_to_num(self.p_values(contrasts), nan=2)
        one_sided = np.where(contrasts @ self.means > 0, two_sided / 2, 1)
        return float(min(1, len(contrasts) * one_sided.min()))


@dataclass(frozen=True, eq=False)
class OverDatasets(Uncertainty):
    """t intervals and Wilcoxon's signed-rank test on `scores`, (datasets, methods).

    See Demšar (2006), and Benavoli, Corani and Mangili (2016).
    """

    scores: Array

    @classmethod
    def of(cls, scores: Array) -> "OverDatasets":
        return cls(scores.mean(axis=0), [over_repeats(scores)], scores)

    def p_values(self, contrasts: Array) -> Array:
        differences = (contrasts @ self.scores.T).round(12)
        return np.array([_wilcoxon(row) for row in differences])

    def p_none_above(self, contrasts: Array) -> float:
        """The largest standardised signed-rank sum, against flips of whole datasets' signs.

        All contrasts share each flip, so rivals that resemble each other cost little power.
        """
        differences = (contrasts @ self.scores.T).round(12)
        sizes = np.where(differences == 0, np.nan, np.abs(differences))
        ranks = np.nan_to_num(scipy.stats.rankdata(sizes, axis=1, nan_policy="omit"))
        deviations = np.linalg.norm(ranks, axis=1, keepdims=True).clip(min=1)
        terms = np.sign(differences) * ranks / deviations
        largest = (_sign_flips(len(self.scores)) @ terms.T).max(axis=1)
        return float(np.mean(largest >= largest[0] - _NOTHING))


@cache
def _sign_flips(n_units: int) -> Array:
    """Patterns of ±1, (patterns, units). The first flips nothing."""
    if 2**n_units <= _SIGN_FLIPS:
        return np.array(list(product((1.0, -1.0), repeat=n_units)))
    flips = np.random.default_rng(0).choice((1.0, -1.0), (_SIGN_FLIPS, n_units))
    flips[0] = 1
    return flips


def _wilcoxon(differences: Array) -> float:
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0
    if len(differences) > _MOST_TO_ENUMERATE:
        return float(scipy.stats.wilcoxon(differences).pvalue)
    # This is SciPy's exact test, which with ties calls itself once for each pattern of signs.
    signed_ranks = np.sign(differences) * scipy.stats.rankdata(np.abs(differences))
    sums = np.abs(_sign_flips(len(differences)) @ signed_ranks)
    return float(np.mean(sums >= sums[0]))


def friedman(scores: Array) -> float:
    """The p-value that all methods rank alike, on scores (datasets, methods). It needs three."""
    scores = scores.round(12)
    if scores.shape[1] < 3:
        return np.nan
    if (scores == scores[:, :1]).all():
        return 1.0
    return float(scipy.stats.friedmanchisquare(*scores.T).pvalue)
