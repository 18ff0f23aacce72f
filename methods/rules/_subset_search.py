"""The set A that maximises gain(|A|)·Σ_B m(B)·credit(|B|, |A ∩ B|), found by branch and bound.

`hurwicz`, `owa` and the cautious forest all decide this way. The problem is NP-hard, so the search
has a limit. It is exact, and runs on many rows at once.
"""

from dataclasses import dataclass

import numpy as np

import bench
from bench import Array, Masses

from ._ranking import descending, leading, only

MOST_NODES = 1 << 16  # for one row; no search on up to 15 classes can need more
_BATCH_CELLS = 1 << 18
# This settles ties for the smaller set. A far smaller cost settles the rest for the lower indices.
_SIZE_COST = 1e-10


@dataclass(frozen=True)
class _Nodes:
    """A batch of m nodes of the search."""

    rows: Array  # (m,): the row that each is for
    chosen: Array  # bool (m, K): the classes in its set so far
    free: Array  # bool (m, K): the classes that may still join

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | Array) -> "_Nodes":
        return _Nodes(self.rows[which], self.chosen[which], self.free[which])

    def split(self, classes: Array) -> "_Nodes":
        """Two children of each node: one leaves out its class in `classes` (m,), one takes it."""
        settled = only(classes, self.free.shape[1])
        free = self.free & ~settled
        return _Nodes(
            rows=np.tile(self.rows, 2),
            chosen=np.concatenate([self.chosen, self.chosen | settled]),
            free=np.concatenate([free, free]),
        )


def _steepest_slopes(credit: Array) -> Array:
    """The most credit per class that can be gained from each overlap on, (K + 1, K + 1)."""
    n_classes = len(credit) - 1
    slopes = np.zeros(credit.shape)
    for held in range(n_classes):
        gained = credit[:, held + 1 :] - credit[:, [held]]
        n_added = np.arange(1, n_classes - held + 1)
        slopes[:, held] = (gained / n_added).max(axis=1)
    return slopes


class _Search:
    """The best set found so far for each row, in `sets`, and its objective, in `best`."""

    def __init__(self, masses: Masses, gain: Array, credit: Array, slope: Array) -> None:
        n_rows, n_classes = masses.shape
        self.gain = gain
        self.credit = credit
        self.slope = slope
        self.index_cost = _SIZE_COST * np.arange(n_classes) / n_classes**2

        # Mass on all classes pays by the size of A alone. Kept apart, it needs no bound.
        focal_sizes = masses.focal.sum(axis=1)
        is_whole = focal_sizes == n_classes
        self.ignorance = masses.mass @ is_whole

        can_pay = credit[focal_sizes].any(axis=1)
        has_mass = masses.mass.any(axis=0)
        useful = ~is_whole & can_pay & has_mass
        self.mass = masses.mass[:, useful]
        self.focal = masses.focal[useful].astype(float)
        self.row_start = focal_sizes[useful] * (n_classes + 1)

        self.best = np.full(n_rows, -np.inf)
        self.sets = np.zeros(masses.shape, dtype=bool)

    def _cells(self, sets: Array) -> Array:
        """Where each (set, focal set) is in the flattened tables of credit and slope, (m, F)."""
        overlap = (sets @ self.focal.T).astype(np.intp)
        return np.asarray(overlap + self.row_start)

    def _earned(self, mass: Array, credit: Array, sets: Array) -> Array:
        """Σ_B m(B)·credit for each set, less the cost of its class indices, (m, 1)."""
        earned = (mass * credit).sum(axis=1)
        earned -= sets @ self.index_cost
        return np.asarray(earned[:, None])

    def _objective(self, rows: Array, earned: Array, size: Array) -> Array:
        """The objective, for (m, options) of credit earned and set size."""
        is_allowed = (size > 0) & (size < len(self.gain))
        possible = is_allowed & np.isfinite(earned)
        size = np.where(possible, size, 0)
        earned = np.where(possible, earned, 0)
        from_ignorance = self.ignorance[rows, None] * self.credit[-1, size]
        value = self.gain[size] * (earned + from_ignorance)
        value -= _SIZE_COST * size
        return np.where(possible, value, -np.inf)

    def _try(self, rows: Array, mass: Array, sets: Array) -> None:
        """Keep each of these sets that is its row's best so far."""
        credit = self.credit.take(self._cells(sets))
        earned = self._earned(mass, credit, sets)
        size = sets.sum(axis=1, keepdims=True)
        value = self._objective(rows, earned, size)[:, 0]
        np.maximum.at(self.best, rows, value)
        leads = value == self.best[rows]
        self.sets[rows[leads]] = sets[leads]

    def _bounds(self, nodes: _Nodes, mass: Array) -> tuple[Array, Array]:
        """Each node's classes by promise, (m, K), and its most with 0..K more, (m, K + 1)."""
        cells = self._cells(nodes.chosen)
        credit = self.credit.take(cells)
        widest_cells = self._cells(nodes.chosen | nodes.free)
        within_reach = self.credit.take(widest_cells) - credit

        # A class's promise is the most that it can add, whichever others join it.
        per_class = np.minimum(self.slope.take(cells), within_reach)
        promise = (mass * per_class) @ self.focal - self.index_cost
        promise[~nodes.free] = -np.inf
        order, ranked = descending(promise)

        added = np.pad(ranked, ((0, 0), (1, 0))).cumsum(axis=1)
        most_added = (mass * within_reach).sum(axis=1, keepdims=True)
        added = np.minimum(added, most_added)
        earned = self._earned(mass, credit, nodes.chosen)
        n_chosen = nodes.chosen.sum(axis=1, keepdims=True)
        size = n_chosen + np.arange(added.shape[1])
        return order, self._objective(nodes.rows, earned + added, size)

    def expand(self, nodes: _Nodes) -> _Nodes:
        """Try each node's most promising set, and split the nodes that could hold a better one."""
        mass = self.mass[nodes.rows]
        order, bounds = self._bounds(nodes, mass)
        promising = leading(order, bounds.argmax(axis=1))
        self._try(nodes.rows, mass, nodes.chosen | promising)

        to_beat = self.best[nodes.rows] + 1e-15
        alive = bounds.max(axis=1) > to_beat
        alive &= nodes.free.any(axis=1)
        return nodes[alive].split(order[alive, 0])


def _searched(masses: Masses, gain: Array, credit: Array, slope: Array) -> Array:
    n_rows, n_classes = masses.shape
    search = _Search(masses, gain, credit, slope)
    batch_size = max(1, _BATCH_CELLS // max(search.focal.shape))
    visited = np.zeros(n_rows, dtype=int)
    roots = _Nodes(
        rows=np.arange(n_rows),
        chosen=np.zeros(masses.shape, dtype=bool),
        free=np.ones(masses.shape, dtype=bool),
    )
    waiting = [roots]
    while waiting:
        nodes = waiting.pop()
        if len(nodes) > batch_size:
            waiting.append(nodes[:-batch_size])
            nodes = nodes[-batch_size:]
        np.add.at(visited, nodes.rows, 1)
        if visited[nodes.rows].max() > MOST_NODES:
            raise bench.NotApplicable(
                f"The search for one row's best subset of {n_classes} classes passed its limit of "
                f"{MOST_NODES:,} steps. Use eclair, which needs no search."
            )
        children = search.expand(nodes)
        if children:
            waiting.append(children)
    return search.sets


def best_subsets(masses: Masses, gain: Array, credit: Array) -> Array:
    """The best non-empty set of each row, bool (n, K).

    `gain[k]` is for sets of k classes, up to the largest size allowed. `credit[b, j]`,
    (K + 1, K + 1), is for holding j of a focal set's b classes: 0 at j = 0, and never falling
    with j.
    """
    slope = _steepest_slopes(credit)
    return np.concatenate([_searched(part, gain, credit, slope) for part in masses.parts()])


def containment(n_classes: int) -> Array:
    """The credit that makes the sum Bel(A): 1 when A holds the whole focal set. (K + 1, K + 1)."""
    size, held = np.indices((n_classes + 1, n_classes + 1))
    holds_all = (held >= size) & (held > 0)
    return np.asarray(holds_all, dtype=float)
