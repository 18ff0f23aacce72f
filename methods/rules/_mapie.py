"""Calibration through MAPIE, on stored probabilities and integer labels.

MAPIE computes the calibration scores. The rules compare with the threshold themselves, because MAPIE's comparison has
an absolute tolerance of 1e-8: it inflates LAC's sets on an overconfident model, and makes APS and RAPS leave out
every class below 1e-8, which voids their guarantee. Its score classes are used directly where its classifier would
refuse two classes or a class with one row.
"""

import warnings

import numpy as np
from mapie.classification import SplitConformalClassifier
from mapie.conformity_scores import APSConformityScore, RAPSConformityScore, TopKConformityScore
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


def lac_scores(proba: Array, y: Array) -> Array:
    mapie = SplitConformalClassifier(Stored().fit(proba), conformity_score="lac", prefit=True)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of classes with few rows, which do no harm
        return np.asarray(mapie.conformalize(proba, y).conformity_scores).ravel()


def top_k_scores(proba: Array, y: Array) -> Array:
    return np.asarray(TopKConformityScore().get_conformity_scores(y, proba, y_enc=y)).ravel()


def _padded(proba: Array) -> Array:
    """MAPIE's one-hot labels need three classes. One that has no probability changes no score."""
    return np.pad(proba, ((0, 0), (0, max(0, 3 - proba.shape[1]))))


def _adaptive_scores(score: APSConformityScore, proba: Array, y: Array, seed: int) -> Array:
    score.classes, score.random_state = np.arange(_padded(proba).shape[1]), seed
    return np.asarray(APSConformityScore.get_conformity_scores(score, y, _padded(proba), y_enc=y))


def aps_scores(proba: Array, y: Array, seed: int) -> Array:
    return _adaptive_scores(APSConformityScore(), proba, y, seed).ravel()


def raps_scores(proba: Array, y: Array, held: Array, epsilon: float, seed: int) -> tuple[Array, int, float]:
    """The penalised scores of the rows not `held`, and the free size and penalty that MAPIE chose on those held."""
    score = RAPSConformityScore()
    plain = _adaptive_scores(score, proba[~held], y[~held], seed)
    score.X_raps = score.y_pred_proba_raps = _padded(proba[held])
    score.y_raps_no_enc, score.position_raps = y[held], top_k_scores(proba[held], y[held])[:, None]
    score.get_conformity_score_quantiles(plain, np.array([epsilon]), cv="prefit")
    free, penalty = int(score.k_star[0]), float(score.lambda_star)
    return plain.ravel() + penalty * np.maximum(score.cutoff - free, 0), free, penalty
