"""The nearest-neighbour non-conformity score (Shafer and Vovk 2008).

It reproduces Table 4 of Imoussaten (2023).
"""

from collections.abc import Callable

import numpy as np

import bench
from bench import Array


class NearestRatio:
    def __init__(self, n_classes: int, progress: Callable[[int, int], None]) -> None:
        self.n_classes = n_classes
        self.progress = progress

    def fit(self, X: Array, y: Array) -> "NearestRatio":
        self.rows_by_class = {int(k): X[y == k] for k in np.unique(y)}
        return self

    def _class_distances(self, X: Array) -> Array:
        """The distance to each class's nearest training row, (n, K); infinite if it has none."""
        from sklearn.neighbors import NearestNeighbors

        distances = np.full((len(X), self.n_classes), np.inf)
        for done, (k, rows) in enumerate(self.rows_by_class.items(), start=1):
            index = NearestNeighbors(n_neighbors=1)
            index.fit(rows.astype(float))
            nearest, _ = index.kneighbors(X)
            distances[:, k] = nearest[:, 0]
            self.progress(done, len(self.rows_by_class))
        return distances

    def predict_scores(self, X: Array) -> Array:
        own = self._class_distances(X.astype(float))
        ordered = np.sort(own, axis=1)
        nearest = ordered[:, [0]]
        second = ordered[:, [1]]
        other = np.where(own == nearest, second, nearest)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = own / other
        return np.where(own == other, 1, ratio)  # 0/0 is a row as near to one class as to another


@bench.model(gives="scores", threaded=True)
def nn_ratio(n_classes: int, progress: Callable[[int, int], None]) -> NearestRatio:
    """Distance to a class's nearest training row, over any other class's (Shafer and Vovk 2008)."""
    return NearestRatio(n_classes, progress)
