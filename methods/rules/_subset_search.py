"""The set A that maximises gain(|A|)·Σ_B m(B)·credit(|B|, |A ∩ B|), found by branch and bound.

`hurwicz`, `owa` and the cautious forest all decide this way. The problem is NP-hard, so the search has a limit. It is
exact, and runs on many rows at once: a node is a row, the classes chosen for it so far, and the classes still free.
"""

import numpy as np

import bench
from bench import Array, Masses

from ._ranking import by_class

MOST_NODES = 1 << 16  # for one row; no search on up to 15 classes can need more
_BATCH_CELLS = 1 << 18
_SIZE_COST = 1e-10  # settles ties for the smaller set; a far smaller cost settles the rest for the lower indices

Nodes = tuple[Array, Array, Array]


class _Search:
    def __init__(self, masses: Masses, gain: Array, credit: Array) -> None:
        n_rows, n_classes = masses.shape
        self.gain, self.credit = gain, credit
        # Mass on all classes pays by the size of A alone. Kept apart, it needs no bound.
        whole = masses.focal.all(axis=1)
        self.ignorance = masses.mass @ whole
        useful = ~whole & credit[masses.focal.sum(axis=1)].any(axis=1) & masses.mass.any(axis=0)
        self.mass, self.focal = masses.mass[:, useful], masses.focal[useful].astype(float)
        self.row_start = masses.focal[useful].sum(axis=1) * (n_classes + 1)
        # The most credit per class that can be gained from each overlap on.
        self.slope = np.zeros(credit.shape)
        for j in range(n_classes):
            self.slope[:, j] = ((credit[:, j + 1 :] - credit[:, [j]]) / np.arange(1, n_classes - j + 1)).max(axis=1)
        self.index_cost = _SIZE_COST * np.arange(n_classes) / n_classes**2
        self.best = np.full(n_rows, -np.inf)
        self.sets = np.zeros(masses.shape, dtype=bool)

    def _cells(self, sets: Array) -> Array:
        """Where each (set, focal set) is found in the flattened tables of credit and slope."""
        return np.asarray((sets @ self.focal.T).astype(np.intp) + self.row_start)

    def _value(self, rows: Array, earned: Array, size: Array) -> Array:
        """The objective, for (nodes, options) of credit earned and set size."""
        possible = (size > 0) & (size < len(self.gain)) & np.isfinite(earned)
        size = np.where(possible, size, 0)
        total = np.where(possible, earned, 0) + self.ignorance[rows, None] * self.credit[-1, size]
        return np.where(possible, self.gain[size] * total - _SIZE_COST * size, -np.inf)

    def _record(self, rows: Array, mass: Array, sets: Array) -> None:
        earned = (mass * self.credit.take(self._cells(sets))).sum(axis=1) - sets @ self.index_cost
        value = self._value(rows, earned[:, None], sets.sum(axis=1, keepdims=True))[:, 0]
        np.maximum.at(self.best, rows, value)
        leads = value == self.best[rows]
        self.sets[rows[leads]] = sets[leads]

    def expand(self, rows: Array, chosen: Array, free: Array) -> Nodes:
        """Try each node's most promising set, and split the nodes that could still hold a better one."""
        mass, cells = self.mass[rows], self._cells(chosen)
        credit = self.credit.take(cells)
        within_reach = self.credit.take(self._cells(chosen | free)) - credit
        promise = (mass * np.minimum(self.slope.take(cells), within_reach)) @ self.focal - self.index_cost
        promise[~free] = -np.inf
        order = np.argsort(-promise, axis=1, kind="stable")
        added = np.pad(np.take_along_axis(promise, order, axis=1), ((0, 0), (1, 0))).cumsum(axis=1)
        added = np.minimum(added, (mass * within_reach).sum(axis=1, keepdims=True))
        earned = (mass * credit).sum(axis=1) - chosen @ self.index_cost
        counts = np.arange(added.shape[1])
        bounds = self._value(rows, earned[:, None] + added, chosen.sum(axis=1, keepdims=True) + counts)
        self._record(rows, mass, chosen | by_class(order, counts[:-1] < bounds.argmax(axis=1)[:, None]))

        alive = (bounds.max(axis=1) > self.best[rows] + 1e-15) & free.any(axis=1)
        branch = order[alive, :1] == counts[:-1]
        rows, chosen, free = rows[alive], chosen[alive], free[alive] & ~branch
        return np.tile(rows, 2), np.concatenate([chosen, chosen | branch]), np.concatenate([free, free])


def best_subsets(masses: Masses, gain: Array, credit: Array) -> Array:
    """The best non-empty set of each row, bool (n, K).

    `gain[k]` is for sets of k classes, up to the largest size allowed. `credit[b, j]`, (K + 1, K + 1), is for holding
    j of a focal set's b classes: 0 at j = 0, and never falling with j.
    """
    search = _Search(masses, gain, credit)
    batch = max(1, _BATCH_CELLS // max(search.focal.shape))
    visited = np.zeros(len(masses), dtype=int)
    waiting: list[Nodes] = [(np.arange(len(masses)), np.zeros(masses.shape, bool), np.ones(masses.shape, bool))]
    while waiting:
        rows, chosen, free = waiting.pop()
        if len(rows) > batch:
            waiting.append((rows[:-batch], chosen[:-batch], free[:-batch]))
        np.add.at(visited, rows[-batch:], 1)
        if visited[rows[-batch:]].max() > MOST_NODES:
            raise bench.NotApplicable(
                f"The search for one row's best subset of {masses.shape[1]} classes passed its limit of "
                f"{MOST_NODES:,} steps. Use eclair, which needs no search."
            )
        children = search.expand(rows[-batch:], chosen[-batch:], free[-batch:])
        if len(children[0]):
            waiting.append(children)
    return search.sets


def containment(n_classes: int) -> Array:
    """The credit that makes the sum Bel(A): 1 when A holds the whole focal set."""
    size, held = np.indices((n_classes + 1, n_classes + 1))
    return np.asarray((held >= size) & (held > 0), dtype=float)
