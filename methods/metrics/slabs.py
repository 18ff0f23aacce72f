"""Worst-slab coverage (Cauchois, Gupta and Duchi 2021; Romano, Sesia and Candès 2020).

A slab is the rows whose features, projected on one direction, lie between two values.
"""

import math

import numpy as np

import bench
from bench import Array

_BLOCK_CELLS = 1 << 20


def least_covered_run(hits: Array, fewest: int) -> tuple[int, int, int]:
    """The direction, start and stop of the run of at least `fewest` rows with the lowest share.

    `hits` is (directions, n), in order along each. A run is below a share c when its sum of
    hit − c is negative. So the lowest such sum gives a lower c, until none is (Dinkelbach 1967).
    """
    n_rows = hits.shape[1]
    totals = np.pad(hits.cumsum(axis=1), ((0, 0), (1, 0)))
    best = 0, 0, n_rows
    n_covered, length = int(totals[0, -1]), n_rows
    while True:
        excess = totals * length - n_covered * np.arange(n_rows + 1)  # in whole numbers
        at_best_start = np.maximum.accumulate(excess[:, : n_rows + 1 - fewest], axis=1)
        sums = excess[:, fewest:] - at_best_start
        direction, place = map(int, np.unravel_index(sums.argmin(), sums.shape))
        if sums[direction, place] >= 0:
            return best
        start, stop = int(excess[direction, : place + 1].argmax()), place + fewest
        best = direction, start, stop
        n_covered, length = int(totals[direction, stop] - totals[direction, start]), stop - start


def _worst_slab(
    features: Array, hit: Array, directions: Array, share: float
) -> tuple[Array, float, float]:
    """Its direction, and the two values."""
    slabs = []
    for some in np.array_split(
        directions, min(len(directions), 1 + len(directions) * len(hit) // _BLOCK_CELLS)
    ):
        projected = some @ features.T
        order = np.argsort(projected, axis=1)
        direction, start, stop = least_covered_run(hit[order], math.ceil(share * len(hit)))
        rows = order[direction, start:stop]
        ends = projected[direction, rows[[0, -1]]]
        slabs.append((hit[rows].mean(), some[direction], *ends))
    return min(slabs, key=lambda slab: slab[0])[1:]


@bench.metric(
    name="worst.slab",
    needs=["features"],
    always=False,
    rowwise=False,
    bounds=(0, 1),
    counterweight="size",
    limits={"share": "(0, 1]", "directions": "[1, 100000]", "search": "(0, 1]"},
)
def worst_slab_coverage(
    hit: Array, features: Array, *, share: float = 0.1, directions: int = 1000, search: float = 0.25
) -> Array:
    """Coverage in the slab of feature space, with a `share` of the rows, that is least covered.

    The slab is sought in the share `search` of the rows, and scored on the others. With search=1
    all rows do both, as in MAPIE, which makes even perfectly even coverage look low.
    """
    rng = np.random.default_rng(0)
    turn = rng.permutation(len(hit))
    is_searched = turn < max(1, round(search * len(hit)))
    deviations = features.std(axis=0)
    scaled = (features - features.mean(axis=0)) / np.where(deviations > 0, deviations, 1)
    tried = rng.normal(size=(directions, features.shape[1]))
    direction, low, high = _worst_slab(scaled[is_searched], hit[is_searched], tried, share)
    projected = scaled @ direction
    is_inside = (low - 1e-9 <= projected) & (projected <= high + 1e-9)
    is_scored = ~is_searched | (search == 1)
    return np.where(is_inside & is_scored, hit, np.nan)
