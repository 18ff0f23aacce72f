"""MAPIE's own sets, untouched, for comparison with the rules that are written here."""

import warnings
from typing import Any

import numpy as np

import bench
from bench import Array

from ._conformal import conformal_options, of_truth

_TOLERANCE = 1e-8  # MAPIE's, below which its APS and RAPS never take a class
_OPTIONS = conformal_options(score="lac | aps | raps | top_k")
_OPTIONS["rowwise"] = False  # MAPIE would be calibrated again for each block


def _sets(
    calibration: Array, y: Array, proba: Array, score: str, epsilon: float, seed: int
) -> Array:
    from ._mapie import conformalised

    classifier = conformalised(
        calibration, y, confidence_level=1 - epsilon, conformity_score=score, random_state=seed
    )
    _, sets = classifier.predict_set(proba)
    return np.asarray(sets[:, :, 0], dtype=bool)


def keep_rows(proba: Array, y: Array, score: str, epsilon: float, seed: int) -> dict[str, Array]:
    """MAPIE can be saved only as a pickle, so the rule keeps the rows that calibrate it."""
    try:
        _sets(proba, y, proba[:1], score, epsilon, seed)  # it refuses only when it predicts
    except ValueError as error:
        reason = " ".join(str(error).split())
        raise bench.NotApplicable(f"MAPIE's {score} refuses these rows: {reason}") from error
    if score in ("aps", "raps") and (of_truth(proba, y) < _TOLERANCE).any():
        warnings.warn(
            f"MAPIE's {score} never takes a class below {_TOLERANCE:g}, and some true classes are. "
            f"Its coverage can fall short; that of the rule {score} does not.",
            stacklevel=2,
        )
    return {"proba": proba, "y": y}


@bench.rule(learn=keep_rows, **_OPTIONS)
def mapie(
    proba: Array, learned: dict[str, Any], seed: int, *, score: str = "lac", epsilon: float = 0.05
) -> Array:
    """The sets of MAPIE's own SplitConformalClassifier.predict_set, with its defaults."""
    calibration = np.array(learned["proba"])
    return _sets(calibration, np.array(learned["y"]), proba, score, epsilon, seed)
