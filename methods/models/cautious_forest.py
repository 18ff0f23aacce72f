"""The cautious random forest (Zhang, Quost and Masson 2023)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import bench
from bench import Array, Masses

from ..rules._subset_search import best_subsets, containment
from .credal_tree import leaf_sets


def most_believed(masses: Masses, max_size: int) -> Array:
    """The set of at most `max_size` classes that maximises u65(1/|A|)·Bel(A)."""
    z = 1 / np.arange(1, min(max_size, masses.shape[1]) + 1)
    gain = np.append(0, 1.6 * z - 0.6 * z**2)
    credit = containment(masses.shape[1])
    credit[:, max_size + 1 :] = credit[:, [min(max_size, masses.shape[1])]]
    return best_subsets(masses, gain, credit)


@dataclass
class CautiousForest:
    forest: Any
    n_classes: int
    s: float
    max_size: int

    def fit(self, X: Array, y: Array) -> "CautiousForest":
        trees = [tree.tree_ for tree in self.forest.fit(X, y).estimators_]
        is_leaf = np.concatenate([tree.children_left < 0 for tree in trees])
        counts = np.zeros((is_leaf.sum(), self.n_classes))
        # `value` holds fractions, and only for the classes that training saw.
        seen = np.concatenate([tree.value[:, 0] * tree.weighted_n_node_samples[:, None] for tree in trees])
        counts[:, self.forest.classes_] = seen[is_leaf].round()
        packed, vote = np.unique(np.packbits(leaf_sets(counts, self.s), axis=1), axis=0, return_inverse=True)
        self.focal = np.unpackbits(packed, axis=1, count=self.n_classes)
        self.vote_of_node = np.zeros(len(is_leaf), dtype=int)
        self.vote_of_node[is_leaf] = vote.ravel()
        self.first_node = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        return self

    def predict_masses(self, X: Array) -> Masses:
        votes = self.vote_of_node[self.forest.apply(X) + self.first_node]
        cells = votes + np.arange(len(X))[:, None] * len(self.focal)
        tally = np.bincount(cells.ravel(), minlength=len(X) * len(self.focal)).reshape(len(X), -1)
        return Masses(self.focal, tally / votes.shape[1])

    def predict_set(self, X: Array) -> Array:
        return most_believed(self.predict_masses(X), self.max_size)


@bench.model(
    gives=("sets", "masses"),
    limits={"s": "[0, inf)", "max_size": "[1, inf)", "n_estimators": "[1, inf)", "min_samples_leaf": "[1, inf)"},
)
def cautious_forest(
    n_classes: int, seed: int, *, s: float = 2.0, max_size: int = 5, n_estimators: int = 100, min_samples_leaf: int = 5
) -> CautiousForest:
    """Trees vote for sets, and the set of highest lower expected u65 wins (Zhang, Quost and Masson 2023)."""
    forest = RandomForestClassifier(n_estimators, min_samples_leaf=min_samples_leaf, random_state=seed)
    return CautiousForest(forest, n_classes, s, max_size)
