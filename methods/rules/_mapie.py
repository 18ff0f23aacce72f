"""All that the rules take from MAPIE, on stored probabilities and integer labels.

`lac`, `aps` and `top-k-conformal` take their calibration scores from it. They compare with the
threshold themselves, because MAPIE's comparison has an absolute tolerance of 1e-8: it inflates
LAC's sets on an overconfident model, and makes APS leave out every class below 1e-8, which voids
its guarantee. Its score classes are used directly where its classifier would refuse two classes.
"""

import warnings
from typing import Any

import numpy as np
from mapie.classification import SplitConformalClassifier
from mapie.conformity_scores import APSConformityScore, TopKConformityScore
from sklearn.base import BaseEstimator, ClassifierMixin

from bench import Array


class Stored(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose features are its probabilities."""

    def fit(self, proba: Array, y: None = None) -> "Stored":
        self.classes_ = np.arange(proba.shape[1])
        return self

    def predict_proba(self, proba: Array) -> Array:
        return proba

    def predict(self, proba: Array) -> Array:
        return np.asarray(proba.argmax(axis=1))


def conformalised(proba: Array, y: Array, **options: Any) -> Any:
    """MAPIE's classifier, calibrated on these rows."""
    mapie = SplitConformalClassifier(Stored().fit(proba), prefit=True, **options)
    # MAPIE warns of classes with few rows, which do no harm.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return mapie.conformalize(proba, y)


def lac_scores(proba: Array, y: Array) -> Array:
    """1 − p of each row's true class, (n,)."""
    return np.ravel(conformalised(proba, y, conformity_score="lac").conformity_scores)


def top_k_scores(proba: Array, y: Array) -> Array:
    """The rank of each row's true class, from 0, (n,)."""
    score = TopKConformityScore()
    ranks = score.get_conformity_scores(y, proba, y_enc=y)
    return np.ravel(ranks)


def _padded(proba: Array) -> Array:
    """MAPIE's one-hot labels need three classes. One that has no probability changes no score."""
    n_missing = max(0, 3 - proba.shape[1])
    return np.pad(proba, ((0, 0), (0, n_missing)))


def aps_scores(proba: Array, y: Array, seed: int) -> Array:
    """The APS score of each row's true class, (n,)."""
    padded = _padded(proba)
    score = APSConformityScore()
    score.set_external_attributes(classes=np.arange(padded.shape[1]), random_state=seed)
    return np.ravel(score.get_conformity_scores(y, padded, y_enc=y))
