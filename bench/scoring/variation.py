"""The sources of chance in the methods' mean scores.

Each is asked about contrasts: weighted sums of those scores, as a matrix (contrasts, methods). One
weight of 1 is a method's own score; 1 and −1 are a paired difference.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd
import scipy  # which loads scipy.special only when it is used

from ..core.arrays import Array
from .metrics import Grouped
from .units import Units

ALPHA = 0.05
DRAWS = 2000
_NORMAL = 1.959963984540054  # its quantile at 1 − ALPHA / 2
_BATCH_CELLS = 1 << 20

Summarise = Callable[[Array, Array], Array]  # the metric, from sums and counts (..., m)


def student(freedom: Array, alpha: Array | float = ALPHA) -> Array:
    """The two-sided quantile."""
    return np.asarray(-scipy.special.stdtrit(freedom, np.divide(alpha, 2)))


class Variation(Protocol):
    def errors(self, contrasts: Array) -> tuple[Array, Array]:
        """Each contrast's standard error, and its degrees of freedom."""

    def margins(self, contrasts: Array) -> Array:
        """How far its 95% interval would reach below and above, (contrasts, 2)."""


@dataclass(frozen=True, eq=False)
class Deviations:
    """The variance is `scale` times the mean square of these `values`, (draws, methods).

    A draw in which a method is NaN does not count for it.
    """

    values: Array
    scale: float
    freedom: float

    def _of(self, contrasts: Array) -> Array:
        is_undefined = np.isnan(self.values) @ (contrasts != 0).T
        return np.where(is_undefined, np.nan, np.nan_to_num(self.values) @ contrasts.T)

    def _about_centre(self, values: Array) -> Array:
        return values

    @cached_property
    def _condensed(self) -> Array:
        """At most a row for each method, with the same sum of squares for any contrast."""
        return np.asarray(np.linalg.qr(self._about_centre(np.nan_to_num(self.values)), mode="r"))

    @cached_property
    def _has_gaps(self) -> Array:
        return np.asarray(np.isnan(self.values).any(axis=0))

    def _spread(self, contrasts: Array) -> tuple[Array, Array]:
        """Each contrast's standard error, and the number of draws that count for it."""
        squares = np.sum((self._condensed @ contrasts.T) ** 2, axis=0)
        n_draws = np.full(len(contrasts), len(self.values))
        has_gaps = contrasts[:, self._has_gaps].any(axis=1)
        if has_gaps.any():
            values = self._of(contrasts[has_gaps])
            squares[has_gaps] = np.nansum(self._about_centre(values) ** 2, axis=0)
            n_draws[has_gaps] = np.sum(~np.isnan(values), axis=0)
        return np.sqrt(self.scale * squares / np.where(n_draws, n_draws, np.nan)), n_draws

    def errors(self, contrasts: Array) -> tuple[Array, Array]:
        errors, n_draws = self._spread(contrasts)
        return errors, np.clip(n_draws, 1, self.freedom)

    def margins(self, contrasts: Array) -> Array:
        errors, freedom = self.errors(contrasts)
        return np.column_stack([errors * student(freedom)] * 2)


def over_repeats(scores: Array, overlap: float = 0) -> Deviations:
    """Of scores (repeats, methods), as in the corrected resampled t (Nadeau and Bengio 2003).

    `overlap` is the number of test rows over that of the other rows, or 0 for independent repeats.
    """
    n_repeats = len(scores)
    scale = (1 / n_repeats + overlap) * n_repeats / (n_repeats - 1)
    return Deviations(scores - scores.mean(axis=0), scale, n_repeats - 1)


class Bootstrap(Deviations):
    """Its values are many draws, less the estimate."""

    def _about_centre(self, values: Array) -> Array:
        return np.asarray(values - np.nanmean(values, axis=0))

    def errors(self, contrasts: Array) -> tuple[Array, Array]:
        return self._spread(contrasts)[0], np.full(len(contrasts), self.freedom)

    def margins(self, contrasts: Array) -> Array:
        """Percentiles, widened to Student's scale, which matters with few rows or groups."""
        ends = np.nanquantile(self._of(contrasts), (ALPHA / 2, 1 - ALPHA / 2), axis=0).T
        widening = np.sqrt(self.scale) * student(np.array(self.freedom)) / _NORMAL
        return np.asarray(widening * ends * [-1, 1]).clip(min=0)


def over_units(units: Units, summarise: Summarise) -> Bootstrap:
    """A paired bootstrap: each draw scores all methods on the same resampled units."""
    distinct, counts = units.distinct, units.counts
    n_units = int(counts.sum())

    def scores(weights: Array) -> Array:
        """(draws, methods), from how often each draw takes each distinct unit."""
        sums, counted = np.split(weights @ distinct, 2, axis=1)
        shape = (-1, *units.shape)
        return np.asarray(summarise(sums.reshape(shape), counted.reshape(shape)).mean(axis=(1, 2)))

    rng = np.random.default_rng(0)
    n_batches = min(DRAWS, 1 + DRAWS * sum(distinct.shape) // _BATCH_CELLS)
    batches = np.array_split(np.arange(DRAWS), n_batches)
    draws = [scores(rng.multinomial(n_units, counts / n_units, len(one))) for one in batches]
    deviations = np.concatenate(draws) - scores(counts[None])
    return Bootstrap(deviations, n_units / (n_units - 1), n_units - 1)


@dataclass(frozen=True, eq=False)
class Bounds:
    """Each method's mean and its own 95% bounds, with no pairing. All are (methods,)."""

    means: Array
    low: Array
    high: Array

    def margins(self, contrasts: Array) -> Array:
        sides = np.column_stack([self.means - self.low, self.high - self.means]).clip(min=0)
        is_undefined = (contrasts != 0) @ np.isnan(sides)
        squares = np.nan_to_num(sides) ** 2
        added, taken = contrasts.clip(min=0), contrasts.clip(max=0)
        return np.where(
            is_undefined, np.nan, np.sqrt(added**2 @ squares + taken**2 @ squares[:, ::-1])
        )

    def errors(self, contrasts: Array) -> tuple[Array, Array]:
        below, above = self.margins(contrasts).T
        towards_zero = np.where(contrasts @ self.means > 0, below, above)
        return towards_zero / _NORMAL, np.full(len(contrasts), np.inf)


def _shares(hits: Grouped, units: Array | None) -> pd.DataFrame:
    """Each group's `share` of hits, and the independent `rows` that it is worth.

    Those follow from the variance between units, as in Korn and Graubard (1998).
    """
    sums, counts = hits.totals()
    table = pd.DataFrame({"share": sums / counts.clip(min=1), "rows": counts * 1.0})
    if units is not None:
        rows = hits.counted
        groups = hits.groups[rows]
        residuals = pd.Series(hits.scores[rows] - table["share"].to_numpy()[groups])
        squares = (residuals.groupby([groups, units[rows]]).sum() ** 2).groupby(level=0)
        n_units = squares.size()
        variance = squares.sum() / table["rows"] ** 2 * n_units / (n_units - 1)
        worth = table["share"] * (1 - table["share"]) / variance
        worth *= (_NORMAL / pd.Series(student(n_units.to_numpy() - 1), n_units.index)) ** 2
        table["rows"] = worth.fillna(n_units).clip(1, table["rows"].clip(lower=1))
    return table.set_axis(hits.names)[counts > 0]


def bounds_of_lowest(
    splits: Sequence[tuple[Grouped, Array | None]], n_fresh: float
) -> tuple[float, float]:
    """Of the lowest share of any group, from each split's hits and units.

    They are the least of Clopper and Pearson's bounds, with Bonferroni's correction on the upper
    ones. All splits together have as many distinct rows as `n_fresh` of them.
    """
    each = pd.concat([_shares(*split) for split in splits])
    totals = each.assign(hits=each["share"] * each["rows"]).groupby(level=0).sum()
    rows, hits = (totals[name].to_numpy() * n_fresh / len(splits) for name in ("rows", "hits"))
    misses = (rows - hits).round(9)
    low = scipy.special.betaincinv(hits, misses + 1, ALPHA / 2)
    high = scipy.special.betaincinv(hits + 1, misses, 1 - ALPHA / 2 / len(rows))
    return np.where(hits > 0, low, 0).min(), np.where(misses > 0, high, 1).min()
