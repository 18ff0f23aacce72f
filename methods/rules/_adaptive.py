"""The score of RAPS, which with no penalty is that of APS.

It is Σ of the more likely classes + U·p + λ·max(rank − k, 0). As it rises with the rank, a set is
all classes down to some probability, and sorted values are enough to find that.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bench import Array

from ._cells import above, count_each, in_blocks, quick_order, running_totals
from ._conformal import of_truth, threshold_between
from ._ranking import TIE, by_class, descending, down_to, sorted_down
from ._row_noise import uniform

_FIRST_RANKS = 64  # scored before any others, as most sets end within them


def more_likely(proba: Array) -> tuple[Array, Array]:
    """How many classes are strictly more likely than each, and their total. Both (n, K).

    However a tie was ordered when a true class was scored, these do not exceed that score, so
    coverage holds.
    """
    order, ranked = descending(proba)
    places = np.arange(proba.shape[1])
    # Tied classes all take the place of the first of them.
    is_first = np.diff(ranked, axis=1, prepend=np.inf) < 0
    first_places = np.where(is_first, places, 0)
    count = np.maximum.accumulate(first_places, axis=1)
    total = np.take_along_axis(_sum_before(ranked), count, axis=1)
    return by_class(order, count), by_class(order, total)


def _sum_before(ranked: Array) -> Array:
    totals = running_totals(ranked)
    totals -= ranked
    return totals


def total_above(proba: Array, cuts: Array) -> Array:
    """Of the classes above each row's cut, (n,). It needs no sort."""
    return np.asarray(np.einsum("nk,nk->n", proba, above(proba, cuts)))


def true_places(proba: Array, y: Array) -> Array:
    """How many classes are strictly more likely than the true one, (n,)."""
    own = of_truth(proba, y)
    return count_each(above(np.asarray(proba, order=quick_order(proba)), own))


class SortedRows(NamedTuple):
    """What the sets of some rows need, whatever the penalty."""

    proba: Array
    ranked: Array
    noise: Array | None

    @classmethod
    def of(cls, proba: Array, last_label: str, seed: int) -> "SortedRows":
        noise = uniform(proba, seed) if last_label == "randomized" else None
        return cls(proba, sorted_down(proba), noise)


@dataclass(frozen=True)
class Score:
    """With a `penalty` λ on each class past the first k, which are `free`."""

    seed: int
    penalty: float = 0
    free: float = 0

    def _penalty_at(self, rank: Array) -> Array:
        return np.asarray(self.penalty * np.maximum(rank - self.free, 0))

    def true_scores(self, proba: Array, y: Array) -> Array:
        """(n,), rounded just as in `sets`."""
        places = true_places(proba, y)
        total = _sum_before(sorted_down(proba))[np.arange(len(y)), places]
        own_part = uniform(proba, self.seed)[:, 0] * of_truth(proba, y)
        return np.asarray(total + own_part + self._penalty_at(places + 1))

    def threshold(self, proba: Array, y: Array, epsilon: float) -> float:
        own = of_truth(proba, y)
        low = in_blocks(total_above, proba, own)
        if self.penalty:
            low += self._penalty_at(in_blocks(true_places, proba, y) + 1)

        def exact(rows: Array) -> Array:
            return in_blocks(self.true_scores, proba[rows], y[rows])

        return threshold_between(low, low + own, exact, epsilon)

    def _by_rank(self, ranked: Array, noise: Array | None) -> Array:
        """With no noise, the score of the class before, so that the last label is included."""
        places = np.arange(ranked.shape[1])
        scores = _sum_before(ranked)
        if noise is None:
            scores += self._penalty_at(places)
            scores -= TIE
        else:
            scores += noise * ranked
            scores += self._penalty_at(places + 1)
        return scores

    def sets(self, rows: SortedRows, threshold: float) -> Array:
        proba, ranked, noise = rows
        n_ranks = _FIRST_RANKS
        while True:
            is_within = self._by_rank(ranked[:, :n_ranks], noise) <= threshold
            if n_ranks >= proba.shape[1] or not is_within[:, -1].any():
                return down_to(proba, ranked, count_each(is_within))
            n_ranks *= 4
