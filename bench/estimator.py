"""Any method as a scikit-learn classifier."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_consistent_length, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .core.errors import InputError
from .core.evidence import Array, Evidence, Masses, checked, top_class
from .core.labels import encode
from .data.splits import hold_out, take
from .decision import predictor
from .learning.models import from_estimator, parse_model, stored_outputs
from .learning.training import Trained
from .method import Method, expand
from .plugins.parts import split_model
from .scoring.metrics import find_metric, mean_score, outcome, row_scores


class CautiousClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose `predict_set` answers with a set of classes.

    method: any method string, such as "ndc+exact", "forest/lac:epsilon=0.1" or "ncc".
    estimator: the base model, a scikit-learn classifier or a model's name. By default, "logistic".
    calibration: the share of rows held out, only if the method needs calibration rows.
    prefit: the estimator is already fitted, so all rows go to calibration. A `FrozenEstimator` means the same, and
        stays fitted through `clone`.
    random_state: seeds the split, the tuner and a built-in model.

    After `fit`, `classes_` names the columns of the sets, and `rule_` is the `bench.Predictor`, which can be saved.
    """

    def __init__(
        self,
        method: str = "ndc+exact",
        estimator: Any = None,
        *,
        calibration: float = 0.2,
        prefit: bool = False,
        random_state: Any = None,
    ) -> None:
        self.method = method
        self.estimator = estimator
        self.calibration = calibration
        self.prefit = prefit
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @property
    def _is_prefit(self) -> bool:
        return self.prefit or isinstance(self.estimator, FrozenEstimator)

    def _checked(self, X: Any, reset: bool) -> Any:
        """Frames, and a pipeline's raw input, pass as they are: they may hold text."""
        if isinstance(X, pd.DataFrame) or self._is_prefit:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if isinstance(self.estimator, Pipeline) and np.ndim(X) == 1 and isinstance(next(iter(X), None), str):
            return pd.Series(X)
        X = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan", accept_sparse="csr")
        takes_sparse = isinstance(self.estimator, BaseEstimator) and get_tags(self.estimator).input_tags.sparse
        return X.toarray() if issparse(X) and not takes_sparse else X

    def _parsed(self) -> Method:
        if self._is_prefit:
            check_is_fitted(self.estimator)
            base = stored_outputs("the fitted estimator")
        elif self.estimator is None or isinstance(self.estimator, str):
            base = parse_model(self.estimator or "logistic")
        else:
            base = from_estimator(clone(self.estimator))
        (method,) = expand(self.method, [base])
        uses_base = any(base is model for model in (method.model, method.model.base, method.model.embedder))
        if (self.estimator is not None and not uses_base) or (self._is_prefit and split_model(self.method)[0]):
            raise InputError(f"{self.method!r} names a model of its own, so it cannot also use `estimator`.")
        return method

    def fit(self, X: Any, y: Any) -> "CautiousClassifier":
        if y is None:
            raise InputError("CautiousClassifier requires y to be passed, but the target y is None.")
        X, labels = self._checked(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(X, labels)
        check_classification_targets(labels)
        method = self._parsed()
        state = self.random_state
        seed = int(state) if isinstance(state, Integral) else int(check_random_state(state).randint(1 << 31))
        self.classes_ = np.asarray(self.estimator.classes_) if self._is_prefit else np.unique(labels)
        if len(self.classes_) < 2:
            raise InputError("The labels hold only one class. At least two are needed.")
        codes = encode(labels, labels.shape, self.classes_.tolist())
        self._kind = method.kind
        self._embedder: Trained | None = None
        self._model: Trained | None = None
        if not self._is_prefit:
            X, codes = self._train(method, X, codes, seed)
        self.rule_ = None
        if method.decision:
            evidence = self._evidence(X) if len(codes) else np.empty((0, len(self.classes_)))
            self.rule_ = predictor.fit(method.decision, evidence, codes, self.classes_.tolist(), seed)
        return self

    def _train(self, method: Method, X: Any, y: Array, seed: int) -> tuple[Any, Array]:
        """Train the model, and give the rows that were held out."""
        share = self.calibration if method.decision and method.decision.needs_calibration else None
        if share is not None and not (isinstance(share, Real) and 0 < float(share) < 1):
            raise InputError(f"{self.method} needs calibration rows, so calibration must be in (0, 1), not {share!r}.")
        kept, held = hold_out(y, share or 0, seed)
        if share and not len(held):
            raise InputError("There are too few rows to hold any out for calibration.")
        features = take(X, kept)
        if method.model.embedder:
            self._embedder = Trained(method.model.embedder, features, y[kept], len(self.classes_), seed=seed)
            features = self._embedder.embed(features)
        classes = self.classes_.tolist()
        self._model = Trained(method.model, features, y[kept], len(classes), seed=seed, classes=classes)
        return take(X, held), y[held]

    def _evidence(self, X: Any) -> Evidence:
        if self._model is None:
            return checked("proba", self.estimator.predict_proba(X))
        return self._model.evidence(self._kind, self._embedder.embed(X) if self._embedder else X)

    def _new_evidence(self, X: Any) -> Evidence:
        check_is_fitted(self, "rule_")
        return self._evidence(self._checked(X, reset=False))

    def predict_set(self, X: Any) -> Array:
        """Bool (n, K), whose columns follow `classes_`."""
        evidence = self._new_evidence(X)
        return self.rule_.predict_set(evidence) if self.rule_ else np.array(evidence)

    def predict(self, X: Any) -> Array:
        """The model's one best class. For a model that gives only sets, the set's first class."""
        evidence = self._new_evidence(X)
        top = top_class(self._kind, evidence)
        return np.asarray(self.classes_[np.asarray(evidence).argmax(axis=1) if top is None else top])

    @available_if(lambda self: getattr(self, "_kind", "proba") in ("proba", "masses"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """The model's probabilities; from masses, the pignistic ones."""
        evidence = self._new_evidence(X)
        return evidence.pignistic() if isinstance(evidence, Masses) else evidence.copy()


@dataclass(frozen=True)
class _SetScorer:
    metric: str

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        while not hasattr(estimator, "predict_set"):
            if isinstance(estimator, Pipeline):
                X, estimator = estimator[:-1].transform(X) if len(estimator) > 1 else X, estimator[-1]
            elif hasattr(estimator, "best_estimator_"):
                estimator = estimator.best_estimator_
            else:
                raise InputError(f"{type(estimator).__name__} has no predict_set. Wrap it in bench.CautiousClassifier.")
        # A fold's training rows can lack a class. No set then holds it.
        classes = np.concatenate([estimator.classes_, np.setdiff1d(np.asarray(y), estimator.classes_)]).tolist()
        sets = np.pad(estimator.predict_set(X), ((0, 0), (0, len(classes) - len(estimator.classes_))))
        metric = find_metric(self.metric)
        top = encode(estimator.predict(X), sets.shape, classes) if "top" in metric.inputs else None
        value = mean_score(metric, row_scores(metric, outcome(encode(y, sets.shape, classes), sets, top)))
        return value if metric.higher else -value


def scorer(metric: str = "u65") -> Any:
    """A `scoring=` for scikit-learn that scores sets. As is usual there, a metric to minimise is negated."""
    return _SetScorer(find_metric(metric).name)
