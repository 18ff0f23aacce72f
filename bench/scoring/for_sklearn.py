"""A metric of sets as a `scoring=` for scikit-learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..core.errors import InputError, listed
from ..core.inputs import BY_ROW, FLAGGED, Context
from ..core.labels import as_labels, encode, label_list
from ..core.names import lacking
from ..core.pairing import paired
from ..plugins.records import MetricPlugin
from .metrics import Predictions, check_can_score, find_metric, measure


def _unwrapped(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The classifier of sets inside pipelines and searches, and the features as it gets them."""
    while not hasattr(estimator, "predict_set"):
        if isinstance(estimator, Pipeline):
            if len(estimator) > 1:
                X = estimator[:-1].transform(X)
            estimator = estimator[-1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            raise InputError(
                f"{type(estimator).__name__} has no predict_set. "
                "Wrap it in bench.CautiousClassifier."
            )
    return estimator, X


def predictions_of(estimator: Any, X: Any, y: Any, metric: MetricPlugin) -> Predictions:
    """An estimator's sets, with all that the metric needs."""
    y = paired(y, X)
    estimator, X = _unwrapped(estimator, X)
    known = np.asarray(estimator.classes_).tolist()
    y = as_labels(y, known)
    # A fold's training rows can lack a class. No set then holds it.
    unknown = label_list(getattr(estimator, "unknown", None))
    labels = np.unique(y).tolist()
    unseen = lacking(labels, [*known, *unknown])
    if len(labels) == len(unseen) > 1:
        raise InputError(f"No label ({listed(labels)}) is among the classes ({listed(known)}).")
    classes = known + unseen
    sets = np.pad(estimator.predict_set(X), ((0, 0), (0, len(unseen))))
    top = None
    if "top" in metric.inputs:
        top = encode(estimator.predict(X), sets.shape, classes)
    truth = encode(y, sets.shape, classes, unknown)
    inputs = {name: getattr(estimator, name, None) for name in FLAGGED if name not in BY_ROW}
    if hasattr(estimator, "_row_inputs"):
        inputs |= estimator._row_inputs(X, {})
    if "features" in metric.needs:
        inputs["features"] = X
    if "proba" in metric.needs:
        inputs["proba"] = np.pad(estimator.predict_proba(X), ((0, 0), (0, len(unseen))))
    context = Context.of(len(truth), classes, inputs if metric.needs else {})
    check_can_score([metric], context)
    return Predictions.of(truth, sets, top, context)


@dataclass(frozen=True)
class _SetScorer:
    metric: str

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        metric = find_metric(self.metric)
        value = measure(metric, predictions_of(estimator, X, y, metric))
        return value if metric.higher else -value


def scorer(metric: str = "u65") -> Any:
    """Make a `scoring=` for scikit-learn that scores a `CautiousClassifier` by its sets.

    Parameters
    ----------
    metric : str
        Any metric. One for which less is better is negated, as is usual there.

    Returns
    -------
    callable
        A function of a fitted classifier, X and y.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> classifier = bench.CautiousClassifier("vacuous")  # which answers with all three classes
    >>> cross_val_score(classifier, X, y, cv=2, scoring=bench.scorer("size"))
    array([-3., -3.])
    """
    return _SetScorer(find_metric(metric).name)
