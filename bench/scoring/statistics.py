"""How sure a comparison is: over test rows, over seeds, or over datasets.

Each class gives a 95% interval and a p-value for contrasts: weighted sums of the methods' mean
scores, given as a matrix (contrasts, methods). One weight of 1 is a method's own score; 1 and −1
are a paired difference.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Protocol

import numpy as np
import scipy  # which loads scipy.stats only when it is used

from ..core.arrays import Array
from .units import Units

ALPHA = 0.05
DRAWS = 2000
_TAILS = (ALPHA / 2, 1 - ALPHA / 2)
_NOTHING = 1e-12  # a difference this small is rounding
_BATCH_CELLS = 1 << 20
_MOST_TO_ENUMERATE = 13  # beyond so many differences with ties, SciPy approximates
_SIGN_FLIPS = 1 << 14  # all patterns of signs up to so many, and otherwise so many at random


class Uncertainty(Protocol):
    def intervals(self, contrasts: Array) -> Array:
        """(contrasts, 2)."""

    def p_values(self, contrasts: Array) -> Array:
        """Two-sided, against a contrast of 0."""

    def p_none_above(self, contrasts: Array) -> float:
        """One-sided, that no contrast is above 0. With rivals less a method: that it is best."""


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


def _t_test(mean: Array, error: Array, n_units: int) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        p_values = 2 * scipy.stats.t.sf(np.abs(mean) / error, n_units - 1)
    # A difference that never varies tells no more than its sign does.
    by_sign = 0.5 ** (n_units - 1)
    p_values = np.where(error < _NOTHING, by_sign, p_values)
    return np.where(np.abs(mean) < _NOTHING, 1, p_values)


def _bonferroni(means: Array, two_sided: Array) -> float:
    """The bound on the least of the one-sided p-values."""
    one_sided = np.where(means > 0, np.nan_to_num(two_sided, nan=2) / 2, 1)
    return float(min(1, len(means) * one_sided.min()))


@dataclass(frozen=True)
class OverSeeds:
    """The corrected resampled t-test (Nadeau and Bengio 2003) on scores (seeds, methods).

    `overlap` is the number of test rows over that of the other rows, or 0 when each seed has data
    of its own.
    """

    scores: Array
    overlap: float = 0.0

    def _mean_and_error(self, contrasts: Array) -> tuple[Array, Array]:
        values = self.scores @ contrasts.T
        variance = values.var(axis=0, ddof=1) * (1 / len(values) + self.overlap)
        return values.mean(axis=0), np.sqrt(variance)

    def intervals(self, contrasts: Array) -> Array:
        mean, error = self._mean_and_error(contrasts)
        quantiles = scipy.stats.t.ppf(_TAILS, len(self.scores) - 1)
        return np.asarray(mean[:, None] + error[:, None] * quantiles)

    def p_values(self, contrasts: Array) -> Array:
        mean, error = self._mean_and_error(contrasts)
        return _t_test(mean, error, len(self.scores))

    def p_none_above(self, contrasts: Array) -> float:
        return _bonferroni(contrasts @ self.scores.mean(axis=0), self.p_values(contrasts))


class OverDatasets(OverSeeds):
    """t intervals and Wilcoxon's signed-rank test on scores (datasets, methods).

    See Demšar (2006), and Benavoli, Corani and Mangili (2016).
    """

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
    sizes = np.abs(differences)
    has_ties = len(np.unique(sizes)) < len(sizes)
    if not has_ties or len(sizes) > _MOST_TO_ENUMERATE:
        return float(scipy.stats.wilcoxon(differences).pvalue)
    # With ties, SciPy's exact test calls itself once for each pattern of signs. This is the same
    # test, vectorised.
    signed_ranks = np.sign(differences) * scipy.stats.rankdata(sizes)
    test = scipy.stats.permutation_test(
        (signed_ranks,), np.sum, permutation_type="samples", n_resamples=np.inf
    )
    return float(test.pvalue)


def friedman(scores: Array) -> float:
    """The p-value that all methods rank alike, on scores (datasets, methods). It needs three."""
    scores = scores.round(12)
    if scores.shape[1] < 3:
        return np.nan
    if (scores == scores[:, :1]).all():
        return 1.0
    return float(scipy.stats.friedmanchisquare(*scores.T).pvalue)


class OverRows:
    """A paired bootstrap: each draw scores all methods on the same resampled test rows.

    `summarise` turns sums and counts (..., m) into the metric. Several seeds are resampled too.
    The variants of a table are averaged.
    """

    def __init__(self, units: Units, summarise: Callable[[Array, Array], Array]) -> None:
        n_seeds = units.shape[0]
        distinct, counts = units.distinct, units.counts
        self._n_units = n_units = int(counts.sum())
        self._unbiased = np.sqrt(n_units / (n_units - 1))

        def by_seed(weights: Array) -> Array:
            """(draws, seeds, methods), from how often each draw takes each distinct unit."""
            sums, counted = np.split(weights @ distinct, 2, axis=1)
            shape = (-1, *units.shape)
            by_variant = summarise(sums.reshape(shape), counted.reshape(shape))
            return np.asarray(by_variant.mean(axis=2))

        rng = np.random.default_rng(0)
        n_batches = min(DRAWS, 1 + DRAWS * sum(distinct.shape) // _BATCH_CELLS)
        batches = []
        for batch in np.array_split(np.arange(DRAWS), n_batches):
            weights = rng.multinomial(n_units, counts / n_units, len(batch))
            batches.append(by_seed(weights))
        draws = np.concatenate(batches)
        seeds = rng.integers(n_seeds, size=(DRAWS, n_seeds))
        self._draws = draws[np.arange(DRAWS)[:, None], seeds].mean(axis=1)
        self._estimate = by_seed(counts[None])[0].mean(axis=0)

    def _contrast_draws(self, contrasts: Array) -> Array:
        is_undefined = np.isnan(self._draws) @ (contrasts != 0).T
        values = np.nan_to_num(self._draws) @ contrasts.T
        return np.where(is_undefined, np.nan, values)

    def intervals(self, contrasts: Array) -> Array:
        """Percentiles, widened to Student's scale, which matters with few rows or groups."""
        ends = np.nanquantile(self._contrast_draws(contrasts), _TAILS, axis=0).T
        student = scipy.stats.t.ppf(ALPHA / 2, self._n_units - 1)
        widening = self._unbiased * student / scipy.stats.norm.ppf(ALPHA / 2)
        middle = (contrasts @ self._estimate)[:, None]
        return np.asarray(middle + widening * (ends - middle))

    def p_values(self, contrasts: Array) -> Array:
        """From the standard error: percentiles are too coarse for a correction over many pairs."""
        error = self._unbiased * np.nanstd(self._contrast_draws(contrasts), axis=0)
        return _t_test(contrasts @ self._estimate, error, self._n_units)

    def p_none_above(self, contrasts: Array) -> float:
        return _bonferroni(contrasts @ self._estimate, self.p_values(contrasts))
