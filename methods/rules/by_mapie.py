"""MAPIE's own sets, untouched, for comparison with the rules that are written here."""

import warnings
from typing import Any

import numpy as np

import bench
from bench import Array

_TOLERANCE = 1e-8  # MAPIE's, below which its APS and RAPS never take a class


def stored_classifier(n_classes: int) -> Any:
    """One whose features are its probabilities. scikit-learn is slow to import."""
    from sklearn.base import BaseEstimator, ClassifierMixin

    class Stored(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
        def fit(self) -> "Stored":
            self.classes_ = np.arange(n_classes)
            return self

        def predict_proba(self, proba: Array) -> Array:
            return proba

        def predict(self, proba: Array) -> Array:
            return np.asarray(proba.argmax(axis=1))

    return Stored().fit()


def _sets(
    calibration: Array, y: Array, proba: Array, score: str, epsilon: float, seed: int
) -> Array:
    from mapie.classification import SplitConformalClassifier

    stored = stored_classifier(proba.shape[1])
    classifier = SplitConformalClassifier(stored, 1 - epsilon, score, random_state=seed)
    # MAPIE warns of classes with few rows, which do no harm.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        classifier.conformalize(calibration, y)
    _, sets = classifier.predict_set(proba)
    return np.asarray(sets[:, :, 0], dtype=bool)


def keep_rows(proba: Array, y: Array, score: str, epsilon: float, seed: int) -> dict[str, Array]:
    """MAPIE can be saved only as a pickle, so the rule keeps the rows that calibrate it."""
    try:
        _sets(proba, y, proba[:1], score, epsilon, seed)  # it refuses only when it predicts
    except ValueError as error:
        reason = " ".join(str(error).split())
        raise bench.NotApplicable(f"MAPIE's {score} refuses these rows: {reason}") from error
    if score in ("aps", "raps") and (proba[np.arange(len(y)), y] < _TOLERANCE).any():
        warnings.warn(
            f"MAPIE's {score} never takes a class below {_TOLERANCE:g}, and some true classes are. "
            f"Its coverage can fall short; that of the rule {score} does not.",
            stacklevel=2,
        )
    return {"proba": proba, "y": y}


@bench.rule(
    learn=keep_rows,
    tune={"epsilon": (0.01, 0.5)},
    limits={"epsilon": "(0, 1)", "score": "lac | aps | raps | top_k"},
    guarantee="epsilon",
    holds_if=lambda score: score in ("lac", "top_k"),  # the others never take a class below 1e-8
)
def mapie(
    proba: Array, learned: dict[str, Any], seed: int, *, score: str = "lac", epsilon: float = 0.05
) -> Array:
    """The sets of MAPIE's own SplitConformalClassifier.predict_set, with its defaults."""
    calibration = np.array(learned["proba"])
    return _sets(calibration, np.array(learned["y"]), proba, score, epsilon, seed)
