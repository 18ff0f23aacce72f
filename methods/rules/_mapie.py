"""MAPIE's classifier, on stored probabilities and integer labels. It is slow to import."""

import warnings
from typing import Any

import numpy as np
from mapie.classification import SplitConformalClassifier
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
