"""Calibration through MAPIE, on stored probabilities and integer labels.

MAPIE computes the calibration scores. The rules compare with the threshold themselves, because
MAPIE's comparison has an absolute tolerance of 1e-8: it inflates LAC's sets on an overconfident
model, and makes APS and RAPS leave out every class below 1e-8, which voids their guarantee. Its
score classes are used directly where its classifier would refuse two classes or a class with one
row.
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
    """1 − p of each row's true class, (n,)."""
    model = Stored().fit(proba)
    mapie = SplitConformalClassifier(model, conformity_score="lac", prefit=True)
    # MAPIE warns of classes with few rows, which do no harm.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        mapie.conformalize(proba, y)
    return np.ravel(mapie.conformity_scores)


def top_k_scores(proba: Array, y: Array) -> Array:
    """The rank of each row's true class, from 0, (n,)."""
    score = TopKConformityScore()
    ranks = score.get_conformity_scores(y, proba, y_enc=y)
    return np.ravel(ranks)


def _padded(proba: Array) -> Array:
    """MAPIE's one-hot labels need three classes. One that has no probability changes no score."""
    n_missing = max(0, 3 - proba.shape[1])
    return np.pad(proba, ((0, 0), (0, n_missing)))


def _adaptive_scores(score: APSConformityScore, proba: Array, y: Array, seed: int) -> Array:
    """The APS score of each row's true class, (n, 1). It leaves their ranks in `score.cutoff`."""
    padded = _padded(proba)
    score.classes = np.arange(padded.shape[1])
    score.random_state = seed
    scores = APSConformityScore.get_conformity_scores(score, y, padded, y_enc=y)
    return np.asarray(scores)


def aps_scores(proba: Array, y: Array, seed: int) -> Array:
    """The APS score of each row's true class, (n,)."""
    return _adaptive_scores(APSConformityScore(), proba, y, seed).ravel()


def raps_scores(
    proba: Array, y: Array, held: Array, epsilon: float, seed: int
) -> tuple[Array, int, float]:
    """The penalised scores of the rows not `held`, the free size, and the penalty.

    MAPIE chooses the last two on the rows that are held.
    """
    score = RAPSConformityScore()
    plain = _adaptive_scores(score, proba[~held], y[~held], seed)

    held_proba = proba[held]
    held_y = y[held]
    score.X_raps = score.y_pred_proba_raps = _padded(held_proba)
    score.y_raps_no_enc = held_y
    score.position_raps = top_k_scores(held_proba, held_y)[:, None]
    score.get_conformity_score_quantiles(plain, np.array([epsilon]), cv="prefit")
    free = int(score.k_star[0])
    penalty = float(score.lambda_star)

    past_free = np.maximum(score.cutoff - free, 0)
    return plain.ravel() + penalty * past_free, free, penalty
