"""The nearest-neighbour non-conformity score (Shafer and Vovk 2008), which reproduces the paper's Table 4."""

from collections.abc import Callable

import numpy as np
from sklearn.neighbors import NearestNeighbors

import bench
from bench import Array


class NearestRatio:
    def __init__(self, n_classes: int, progress: Callable[[int, int], None]) -> None:
        self.n_classes, self.progress = n_classes, progress

    def fit(self, X: Array, y: Array) -> "NearestRatio":
        self.rows_by_class = {int(k): X[y == k] for k in np.unique(y)}
        return self

    def predict_scores(self, X: Array) -> Array:
        X = X.astype(float)
        own = np.full((len(X), self.n_classes), np.inf)
        for done, (k, rows) in enumerate(self.rows_by_class.items(), start=1):
            own[:, k] = NearestNeighbors(n_neighbors=1).fit(rows.astype(float)).kneighbors(X)[0][:, 0]
            self.progress(done, len(self.rows_by_class))
        nearest, second = np.sort(own, axis=1)[:, :2].T[:, :, None]
        other = np.where(own == nearest, second, nearest)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(own == other, 1, own / other)  # 0/0 is a row as near to one class as to another


@bench.model(gives="scores", threaded=True)
def nn_ratio(n_classes: int, progress: Callable[[int, int], None]) -> NearestRatio:
    """Distance to a class's nearest training row, over that to any other class's (Shafer and Vovk 2008)."""
    return NearestRatio(n_classes, progress)
