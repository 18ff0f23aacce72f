"""Probabilities in order of rank: the quick way to sets that grow from the likeliest class down."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

import numpy as np

from .arrays import NARROW, Array, by_column_if_narrow, of_truth, set_sizes
from .errors import InputError

# A true class's total is summed in another order than a sorted row's, so it is moved by this much.
_ROUNDING = 1e-12


def _no_draws() -> Array:
    raise InputError("Only a conformal score is given random numbers.")


def _largest(values: Array, most: int | None) -> Array:
    """Each row's, in order. This is far quicker than finding their classes."""
    if most and 4 * most < values.shape[1]:
        values = np.partition(values, -most, axis=1)[:, -most:]
    return by_column_if_narrow(np.sort(values, axis=1)[:, ::-1][:, :most])


def _running_totals(values: Array) -> Array:
    """`values.cumsum(axis=1)` to the last digit, which is slow along short rows."""
    if values.shape[1] > NARROW:
        return values.cumsum(axis=1)
    columns = values.T.copy()
    for earlier, column in pairwise(columns):
        column += earlier
    return columns.T


class Ranked:
    """Each row's probabilities from the largest down, for scores that rise with the rank.

    Each attribute has a column for each rank, or a single column for the whole row.

    Parameters
    ----------
    proba : array, (rows, classes)
        The probabilities, in the order of the classes.
    most : int, optional
        Keep only so many of the largest.
    draw : callable, optional
        Gives `uniform`. The engine supplies it.

    Attributes
    ----------
    proba : array
        The probability at each rank.
    rank : array
        1, 2, and so on.
    total, total_before : array
        The sum of the probabilities down to each rank, with that rank and without it.
    total_after : array
        The sum over the later ranks, exact however small it is. It cannot be used with `most`.
    top : array
        The row's largest probability.
    uniform : array
        In a conformal score, the row's own random number in [0, 1).

    Examples
    --------
    >>> ranked = bench.Ranked(np.array([[0.1, 0.6, 0.3]]))
    >>> ranked.proba, ranked.total
    (array([[0.6, 0.3, 0.1]]), array([[0.6, 0.9, 1. ]]))
    """

    def __init__(
        self, proba: Array, most: int | None = None, draw: Callable[[], Array] = _no_draws
    ) -> None:
        self._by_class = proba
        self._most = most
        self._draw = draw
        self.n_ranks = min(most or proba.shape[1], proba.shape[1])  # lower it to see fewer

    @cached_property
    def _sorted(self) -> Array:
        return _largest(self._by_class, self._most)

    @property
    def proba(self) -> Array:
        return self._sorted[:, : self.n_ranks]

    @property
    def rank(self) -> Array:
        return by_column_if_narrow(np.broadcast_to(np.arange(1.0, self.n_ranks + 1), self.shape))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._by_class), self.n_ranks

    @property
    def total(self) -> Array:
        return _running_totals(self.proba)

    @property
    def total_before(self) -> Array:
        totals = self.total
        totals -= self.proba
        return totals

    @property
    def total_after(self) -> Array:
        later = np.empty_like(self.proba)
        later[:, 0] = self._sorted[:, self.n_ranks :].sum(axis=1)
        later[:, 1:] = self.proba[:, :0:-1]
        return _running_totals(later)[:, ::-1]

    @cached_property
    def top(self) -> Array:
        return np.asarray(by_column_if_narrow(self._by_class).max(axis=1, keepdims=True))

    @property
    def uniform(self) -> Array:
        return self._draw()

    def sets(self, sizes: Array, split_ties: bool = False) -> Array:
        """Each row's `sizes` (n,) likeliest classes, and any that tie with the last of them.

        With `split_ties`, only those of the lowest index are taken, up to that size.
        """
        is_sorted = "_sorted" in vars(self)
        ranked = self._sorted if is_sorted else _largest(self._by_class, sizes.max(initial=1))
        last = ranked[np.arange(len(sizes)), sizes - 1]
        last[sizes == 0] = np.inf
        sets = np.asarray(self._by_class >= last[:, None])
        if split_ties and np.count_nonzero(sets) > sizes.sum():
            tied = set_sizes(sets) > sizes
            sets[tied] = Ranked(self._by_class[tied]).places(split_ties) < sizes[tied, None]
        return sets

    def places(self, split_ties: bool = False) -> Array:
        """Each class's column here, (n, K). Tied classes all take the first of their columns."""
        order = np.argsort(-self._by_class, axis=1, kind="stable")
        columns = np.arange(order.shape[1])[None]
        if not split_ties:
            is_first = np.diff(self._sorted, axis=1, prepend=np.inf) < 0
            columns = np.maximum.accumulate(np.where(is_first, columns, 0), axis=1)
        places = np.empty_like(order)
        np.put_along_axis(places, order, columns, axis=1)
        return places


class RankedTruth(Ranked):
    """One column, for each row's true class, with what the built-in scores need and no sort."""

    def __init__(
        self, proba: Array, y: Array, draw: Callable[[], Array], split_ties: bool = False
    ) -> None:
        super().__init__(by_column_if_narrow(proba), most=1, draw=draw)
        self._sorted = of_truth(proba, y)[:, None]
        self._y = y
        self._is_ahead = self._by_class > self.proba
        if split_ties:
            is_tied = self._by_class == self.proba
            if np.count_nonzero(is_tied) > len(y):
                self._is_ahead |= is_tied & (np.arange(proba.shape[1]) < y[:, None])

    @property
    def rank(self) -> Array:
        return 1 + set_sizes(self._is_ahead)[:, None]

    @property
    def total_after(self) -> Array:
        is_after = ~self._is_ahead
        is_after[np.arange(len(self._y)), self._y] = False
        totals = np.einsum("nk,nk->n", self._by_class, is_after)
        return np.asarray(totals[:, None] * (1 - _ROUNDING))
