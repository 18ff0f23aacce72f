"""Credal sets from an ensemble's members (Nguyen, Zhang and Destercke 2023)."""

from typing import Any

import numpy as np

import bench
from bench import Array, Members

from ._ranking import TIE

_OPTIONS: dict[str, Any] = {
    "tune": {"alpha": (0.0, 1.0)},
    "limits": {"alpha": "[0, 1]"},
    "rowwise": True,
}


def _vertices(members: Members, alpha: float) -> Array:
    """The mean, and the ⌊(1 − α)·T⌋ members nearest to it: (n, vertices, K)."""
    mean = members.mean()[:, None]
    distances = ((members.proba - mean) ** 2).sum(axis=2)
    n_kept = int((1 - alpha) * distances.shape[1] + 1e-9)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :n_kept]
    kept = np.take_along_axis(members.proba, nearest[:, :, None], axis=1)
    return np.concatenate([mean, kept], axis=1)


def _undominated(vertices: Array) -> Array:
    sets = np.ones(vertices[:, 0].shape, dtype=bool)
    # Dominance is transitive, so a class that is out need not be tried. The likeliest go first.
    for classes in np.argsort(-vertices[:, 0], axis=1).T:
        rows = np.flatnonzero(sets[np.arange(len(sets)), classes])
        leads = vertices[rows, :, classes[rows], None] - vertices[rows]
        sets[rows] &= ~((leads >= -TIE).all(axis=1) & (leads > TIE).any(axis=1))
    return sets


def _some_mixture_wins(leads: Array) -> bool:
    """Whether a mixture of the vertices has no negative lead, from (vertices, rivals)."""
    from scipy.optimize import linprog

    n_vertices, n_rivals = leads.shape
    weights_sum_to_one = {"A_eq": np.ones((1, n_vertices)), "b_eq": [1]}
    solved = linprog(np.zeros(n_vertices), -leads.T, np.zeros(n_rivals), **weights_sum_to_one)
    return bool(solved.status == 0)


@bench.rule(**_OPTIONS)
def maximality(members: Members, *, alpha: float = 0.5) -> Array:
    """The classes that no other beats under all of an ensemble's central members.

    `alpha` is the share of members, the farthest from their mean, that are left out.
    """
    return _undominated(_vertices(members, alpha))


@bench.rule(**_OPTIONS)
def e_admissibility(members: Members, *, alpha: float = 0.5) -> Array:
    """The classes that are most likely under some mixture of an ensemble's central members."""
    vertices = _vertices(members, alpha)
    sets = _undominated(vertices)
    wins_at_a_vertex = (vertices >= vertices.max(axis=2, keepdims=True) - TIE).any(axis=1)
    for row, k in np.argwhere(sets & ~wins_at_a_vertex):
        leads = vertices[row, :, k, None] - vertices[row]
        sets[row, k] = _some_mixture_wins(leads)
    return sets
