"""How sure a comparison is: over test rows, over seeds, or over datasets.

Each class gives a 95% interval and a p-value for contrasts: weighted sums of the methods' mean scores, given as a
matrix (contrasts, methods). One weight of 1 is a method's own score; 1 and −1 are a paired difference.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import stats

from ..core.arrays import Array

ALPHA = 0.05
DRAWS = 2000
_NOTHING = 1e-12  # a difference this small is rounding
_BATCH_CELLS = 1 << 22


class Uncertainty(Protocol):
    def intervals(self, contrasts: Array) -> Array:
        """(contrasts, 2)."""

    def p_values(self, contrasts: Array) -> Array:
        """Two-sided, against a contrast of 0."""


def holm(p_values: Array) -> Array:
    """Holm's step-down adjustment, which bounds the chance of any false alarm."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(
        max=1
    )
    return adjusted


def allow_for_unseen(shares: Array, intervals: Array, n_rows: int) -> Array:
    """Widen the intervals of scores in [0, 1]. Thirty rows with no error do not show that there are none."""
    unseen = 1 - (ALPHA / 2) ** (
        1 / n_rows
    )  # the largest rate of an outcome that these rows could all have missed
    low, high = (
        np.minimum(intervals[:, 0], shares * (1 - unseen)),
        np.maximum(intervals[:, 1], shares + (1 - shares) * unseen),
    )
    return np.column_stack([low, high])


def _t_test(mean: Array, error: Array, units: int) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * stats.t.sf(np.abs(mean) / error, units - 1)
    # A difference that never varies tells no more than its sign does.
    return np.where(np.abs(mean) < _NOTHING, 1, np.where(error < _NOTHING, 0.5 ** (units - 1), p))


@dataclass(frozen=True)
class OverSeeds:
    """The corrected resampled t-test (Nadeau and Bengio 2003) on scores (seeds, methods).

    `overlap` is the number of test rows over that of the other rows, or 0 when each seed has data of its own.
    """

    scores: Array
    overlap: float = 0.0

    def _mean_and_error(self, contrasts: Array) -> tuple[Array, Array]:
        values = self.scores @ contrasts.T
        return values.mean(axis=0), np.sqrt(
            values.var(axis=0, ddof=1) * (1 / len(values) + self.overlap)
        )

    def intervals(self, contrasts: Array) -> Array:
        mean, error = self._mean_and_error(contrasts)
        return np.asarray(
            mean[:, None]
            + error[:, None] * stats.t.ppf([ALPHA / 2, 1 - ALPHA / 2], len(self.scores) - 1)
        )

    def p_values(self, contrasts: Array) -> Array:
        return _t_test(*self._mean_and_error(contrasts), len(self.scores))


class OverDatasets(OverSeeds):
    """t intervals and Wilcoxon's signed-rank test (Demšar 2006; Benavoli et al. 2016) on scores (datasets, methods)."""

    def p_values(self, contrasts: Array) -> Array:
        return np.array(
            [_wilcoxon(differences.round(12)) for differences in contrasts @ self.scores.T]
        )


def _wilcoxon(differences: Array) -> float:
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0
    if len(differences) > 13 or len(np.unique(np.abs(differences))) == len(differences):
        return float(stats.wilcoxon(differences).pvalue)
    # With ties, SciPy's exact test calls itself once for each pattern of signs. This is the same test, vectorised.
    signed_ranks = np.sign(differences) * stats.rankdata(np.abs(differences))
    return float(
        stats.permutation_test(
            (signed_ranks,), np.sum, permutation_type="samples", n_resamples=np.inf
        ).pvalue
    )


def friedman(scores: Array) -> float:
    """The p-value that all methods rank alike, on scores (datasets, methods). It needs three methods."""
    scores = scores.round(12)
    if scores.shape[1] < 3:
        return np.nan
    return (
        1.0 if (scores == scores[:, :1]).all() else float(stats.friedmanchisquare(*scores.T).pvalue)
    )


class OverRows:
    """A paired bootstrap: each draw scores all methods on the same resampled test rows.

    `scores` has one array (rows, methods, m) for each seed, NaN where a row does not count. `summarise` turns sums
    and counts (..., m) into the metric. Rows that share a group are drawn together. Several seeds are resampled too.
    """

    def __init__(
        self,
        scores: Sequence[Array],
        summarise: Callable[[Array, Array], Array],
        groups: Array | None = None,
    ) -> None:
        stacked = np.stack(scores, axis=1)
        shape = stacked.shape[1:]
        units = np.hstack(
            [
                np.nan_to_num(stacked).reshape(len(stacked), -1),
                ~np.isnan(stacked).reshape(len(stacked), -1),
            ]
        )
        if groups is not None:
            units = pd.DataFrame(units).groupby(groups).sum().to_numpy()
        self._units, self._unbiased = len(units), np.sqrt(len(units) / (len(units) - 1))
        # Most rows score alike, so drawing counts of the distinct rows is far quicker than drawing rows. Their order
        # is that of their first rows, so the draws do not depend on the order of the methods.
        pattern = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(units), index=False))[0]
        first, counts = np.unique(pattern, return_index=True, return_counts=True)[1:]
        rng = np.random.default_rng(0)

        def by_seed(weights: Array) -> Array:
            sums, counted = np.split(weights @ units[first], 2, axis=1)
            return summarise(sums.reshape(-1, *shape), counted.reshape(-1, *shape))

        batches = np.array_split(
            np.arange(DRAWS), min(DRAWS, 1 + DRAWS * len(first) // _BATCH_CELLS)
        )
        draws = np.concatenate(
            [by_seed(rng.multinomial(len(units), counts / len(units), len(b))) for b in batches]
        )
        seeds = rng.integers(len(scores), size=(DRAWS, len(scores)))
        self._draws = draws[np.arange(DRAWS)[:, None], seeds].mean(axis=1)
        self._estimate = by_seed(counts[None])[0].mean(axis=0)

    def _contrast_draws(self, contrasts: Array) -> Array:
        undefined = np.isnan(self._draws) @ (contrasts != 0).T
        return np.where(undefined, np.nan, np.nan_to_num(self._draws) @ contrasts.T)

    def intervals(self, contrasts: Array) -> Array:
        """Percentiles, widened from normal to Student's scale, which matters when there are few rows or groups."""
        ends = np.nanquantile(self._contrast_draws(contrasts), [ALPHA / 2, 1 - ALPHA / 2], axis=0).T
        widening = (
            self._unbiased * stats.t.ppf(ALPHA / 2, self._units - 1) / stats.norm.ppf(ALPHA / 2)
        )
        middle = (contrasts @ self._estimate)[:, None]
        return np.asarray(middle + widening * (ends - middle))

    def p_values(self, contrasts: Array) -> Array:
        """From the bootstrap's standard error: its percentiles are too coarse for a correction over many pairs."""
        return _t_test(
            contrasts @ self._estimate,
            self._unbiased * np.nanstd(self._contrast_draws(contrasts), axis=0),
            self._units,
        )
