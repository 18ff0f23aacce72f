"""Clustered conformal prediction (Ding et al. 2023), on the score 1 − p."""

import warnings

import numpy as np

import bench
from bench import Array

from .conformal import lac

_QUANTILES = (0.5, 0.6, 0.7, 0.8, 0.9)  # which describe a class's scores
_NULL = -1
_STREAM = 1  # apart from that of simulated data with the same seed


def _cluster_of_class(scores: Array, y: Array, usable: Array, n_clusters: int, seed: int) -> Array:
    """By k-means on the `usable` classes' quantiles. The others are null."""
    from sklearn.cluster import KMeans

    clusters = np.full(len(usable), _NULL)
    classes = np.flatnonzero(usable)
    if 1 < n_clusters < len(classes):
        described = [np.quantile(scores[y == k], _QUANTILES) for k in classes]
        weights = np.sqrt(np.bincount(y)[classes])
        k_means = KMeans(n_clusters, n_init=10, random_state=seed)
        with warnings.catch_warnings(action="ignore"):  # of classes that are described alike
            clusters[classes] = k_means.fit_predict(described, sample_weight=weights)
    return clusters


def cluster(proba: Array, y: Array, epsilon: float, seed: int) -> tuple[Array, Array]:
    """Each class's cluster, and the rows that describe the classes."""
    n_classes = proba.shape[1]
    is_known = y >= 0
    counts = np.bincount(y[is_known], minlength=n_classes)
    fewest = bench.Calibration.rows_needed(1 - epsilon)
    n_least = max(fewest, int(counts.min()))
    n_full = int(np.sum(counts >= n_least))
    n_describing = n_least * n_full // (75 + n_full)

    describes = np.random.default_rng([seed, _STREAM]).random(len(y)) < n_describing / n_least
    rows = np.flatnonzero(describes & is_known)
    scores = lac(proba[rows, y[rows]])
    usable = np.bincount(y[rows], minlength=n_classes) >= fewest
    return _cluster_of_class(scores, y[rows], usable, n_describing // 2, seed), describes


@bench.conformal(learn=cluster, by_class=lambda clusters: clusters)
def clustered(proba: Array) -> Array:
    """LAC with one threshold for each cluster of classes that score alike (Ding et al. 2023).

    Each cluster is covered at 1 − ε. Classes too rare to be clustered need not be, so no guarantee
    is claimed for all rows.
    """
    return lac(proba)
