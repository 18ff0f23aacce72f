"""The cautious random forest (Zhang, Quost and Masson 2023)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import bench
from bench import Array, Masses

from ..metrics.utilities import utility_by_size
from ..rules._subset_search import best_subsets, containment
from .credal_tree import leaf_sets


def most_believed(masses: Masses, max_size: int) -> Array:
    """The set of at most `max_size` classes that maximises u65(1/|A|)·Bel(A), bool (n, K)."""
    n_classes = masses.shape[1]
    largest = min(max_size, n_classes)
    gain = utility_by_size("u65", largest)
    # No set is larger, so a greater overlap earns no more. That tightens the search's bounds.
    credit = containment(n_classes)
    credit[:, largest + 1 :] = credit[:, [largest]]
    return best_subsets(masses, gain, credit)


def _packed_votes(tree: Any, seen: Array, n_classes: int, s: float) -> Array:
    """The set of each leaf of a scikit-learn tree, as bits. `seen` are the classes that it saw."""
    is_leaf = tree.children_left < 0
    fractions = tree.value[is_leaf, 0]
    counts = np.zeros((len(fractions), n_classes))
    counts[:, seen] = (fractions * tree.weighted_n_node_samples[is_leaf, None]).round()
    return np.packbits(leaf_sets(counts, s), axis=1)


@dataclass
class CautiousForest:
    forest: Any
    n_classes: int
    s: float
    max_size: int

    def fit(self, X: Array, y: Array) -> "CautiousForest":
        self.forest.fit(X, y)
        # The nodes of all trees are numbered in one sequence.
        trees = [estimator.tree_ for estimator in self.forest.estimators_]
        tree_sizes = [tree.node_count for tree in trees]
        self.first_node = np.cumsum([0, *tree_sizes[:-1]])
        is_leaf = np.concatenate([tree.children_left < 0 for tree in trees])
        seen = self.forest.classes_
        packed = np.concatenate(
            [_packed_votes(tree, seen, self.n_classes, self.s) for tree in trees]
        )

        # Each distinct set is a focal set, and a leaf's vote is the number of its own.
        distinct, votes = np.unique(packed, axis=0, return_inverse=True)
        self.focal = np.unpackbits(distinct, axis=1, count=self.n_classes)
        self.vote_of_node = np.zeros(len(is_leaf), dtype=int)
        self.vote_of_node[is_leaf] = votes.ravel()
        return self

    def predict_masses(self, X: Array) -> Masses:
        """The share of the trees that vote for each set."""
        leaves = self.forest.apply(X) + self.first_node
        votes = self.vote_of_node[leaves]
        n_rows, n_trees = votes.shape
        n_focal = len(self.focal)
        row_starts = np.arange(n_rows) * n_focal
        cells = row_starts[:, None] + votes
        _, first_votes, tally = np.unique(cells, return_index=True, return_counts=True)
        shares = np.zeros(votes.shape)
        shares.flat[first_votes] = tally / n_trees
        return Masses(self.focal, shares, places=votes)

    def predict_set(self, X: Array) -> Array:
        masses = self.predict_masses(X)
        return most_believed(masses, self.max_size)


@bench.model(
    gives=("sets", "masses"),
    limits={
        "s": "[0, inf)",
        "max_size": "[1, inf)",
        "n_estimators": "[1, inf)",
        "min_samples_leaf": "[1, inf)",
    },
)
def cautious_forest(
    n_classes: int,
    seed: int,
    *,
    s: float = 2.0,
    max_size: int = 5,
    n_estimators: int = 100,
    min_samples_leaf: int = 1,
) -> CautiousForest:
    """Trees vote for sets; the highest lower expected u65 wins (Zhang, Quost and Masson 2023)."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(
        n_estimators,
        min_samples_leaf=min_samples_leaf,
        random_state=seed,
    )
    return CautiousForest(forest, n_classes, s, max_size)
