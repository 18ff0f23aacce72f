"""Any method as a scikit-learn classifier."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_consistent_length, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .core.arrays import Array
from .core.errors import InputError, NotApplicable, unknown
from .core.evidence import KINDS, MEMBERS, PROBA, Evidence
from .core.inputs import BY_ROW, FLAGGED, Context
from .core.labels import UNKNOWN, are_among, as_labels, encode, label_list
from .core.members import members_of
from .core.messages import warn
from .core.rows import LabelledRows, Rows
from .core.values import admitted, are_texts, is_frame
from .data.dataset import as_table, group_numbers
from .data.dividing import hold_out, take
from .decision import predictor
from .decision.calibrating import fit_rule
from .learning.model import Model, from_estimator, given_model
from .learning.parsing import parse_model
from .learning.preparation import Preparation
from .learning.training import Groundwork, Trained
from .learning.users_estimators import (
    follows_protocol,
    holds_pipeline,
    is_outsider,
    kinds_given,
    unfitted_copy,
)
from .method import Method, expand
from .plugins.parts import split_model
from .plugins.records import MetricPlugin
from .scoring.for_sklearn import _SetScorer as _SetScorer  # where older pickles look for it
from .scoring.merit import Rating, best_rated
from .scoring.metrics import Predictions


def _takes_sparse(estimator: Any) -> bool:
    return isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.sparse


def _for_model(X: Any, model: Model) -> Any:
    """Only a user's estimator gets its input's own type. Any other picks rows as NumPy does."""
    if model.is_users:
        return X
    X = admitted(X)
    if isinstance(X, list | tuple):
        return np.array(X, dtype=object if are_texts(X) else None)
    return X


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(1 << 31))


def _weights(sample_weight: Any, n_rows: int) -> Array:
    weights = np.asarray(admitted(sample_weight), dtype=float)
    if weights.shape != (n_rows,) or not (np.isfinite(weights).all() and weights.min() >= 0):
        raise InputError(f"sample_weight needs a number from 0 up for each of {n_rows} rows.")
    if not weights.any():
        raise InputError("Each sample weight is zero. At least one must be above zero.")
    return weights


def _has_probabilities(classifier: "CautiousClassifier") -> bool:
    return KINDS[getattr(classifier, "_kind", PROBA.name)].has_probabilities


class CautiousClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose `predict_set` answers with a set of classes.

    method: any method string, such as "ndc+exact", "forest/lac:epsilon=0.1" or "ncc".
    estimator: the base model, a scikit-learn classifier or a model's name. By default, "logistic".
    calibration: the share of rows held out, only if the method needs calibration rows.
    prefit: the estimator is already fitted, so all rows go to calibration. A `FrozenEstimator`
        means the same, and stays fitted through `clone`.
    random_state: seeds the split, the tuner and a built-in model.
    by: the name or place of the column of X that has each row's segment. It stays a feature.
    unknown: labels outside the classes. Their rows train nothing, and count as misses.
    costs, review_cost: as in `bench.calibrate`.

    After `fit`, `classes_` names the columns of the sets, `estimator_` is the fitted model, and
    `rule_` is the `bench.Predictor`, which can be saved. `model_params_` has the parameters of a
    model that was trained here, as chosen among any alternatives such as "ncc:s=1|2".
    """

    def __init__(
        self,
        method: str = "ndc+exact",
        estimator: Any = None,
        *,
        calibration: float = 0.2,
        prefit: bool = False,
        random_state: Any = None,
        by: str | int | None = None,
        unknown: Any = None,
        costs: Any = None,
        review_cost: float | None = None,
    ) -> None:
        self.method = method
        self.estimator = estimator
        self.calibration = calibration
        self.prefit = prefit
        self.random_state = random_state
        self.by = by
        self.unknown = unknown
        self.costs = costs
        self.review_cost = review_cost

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def __sklearn_clone__(self) -> Any:
        """`clone` would refuse some estimators that follow the protocol."""
        inside = self.get_params().values()
        if self._is_prefit or not any(map(is_outsider, inside)):
            return super().__sklearn_clone__()
        params = self.get_params(deep=False) | {"estimator": unfitted_copy(self.estimator)}
        return type(self)(**params)

    def __setstate__(self, state: dict[str, Any]) -> None:
        added = ("by", "unknown", "costs", "review_cost", "_prepare_features")
        state = dict.fromkeys(added) | state
        embedder = state.pop("_embedder", None)  # older pickles hold it beside the model
        if embedder:
            state["_model"].embedder = embedder
        super().__setstate__(state)

    @property
    def estimator_(self) -> Any:
        """The fitted model. If trained here, it knows each class by its place in `classes_`."""
        check_is_fitted(self, "rule_")
        return self._model.estimator if self._model else self.estimator

    @property
    def _is_prefit(self) -> bool:
        return self.prefit or isinstance(self.estimator, FrozenEstimator)

    @property
    def _reads_its_own(self) -> bool:
        """Whether the estimator may take what is no table of numbers: texts, dicts or images."""
        if self._is_prefit:
            return True
        if not follows_protocol(self.estimator):
            return False
        return holds_pipeline(self.estimator) or not isinstance(self.estimator, BaseEstimator)

    def _checked(self, X: Any, reset: bool) -> Any:
        """A frame keeps its own type, for a user's estimator. Its names are checked as pandas'."""
        table = admitted(X)
        if is_frame(table):
            validate_data(self, table, reset=reset, skip_check_array=True)
            return X
        if are_texts(table) and self._reads_its_own:
            return table
        if self._reads_its_own and not issparse(table):
            return validate_data(self, table, reset=reset, skip_check_array=True)
        options = {"ensure_all_finite": "allow-nan", "accept_sparse": "csr"}
        X = validate_data(self, table, reset=reset, **options)
        if issparse(X) and not (self._reads_its_own or _takes_sparse(self.estimator)):
            return X.toarray()
        return X

    def _base_model(self) -> Model:
        if self._is_prefit:
            if isinstance(self.estimator, BaseEstimator) or not hasattr(self.estimator, "classes_"):
                check_is_fitted(self.estimator)
            if np.size(self.estimator.classes_) < 2 or not hasattr(self.estimator, PROBA.predict):
                raise InputError(
                    "A prefit estimator must be fitted, and have predict_proba. "
                    "CalibratedClassifierCV adds that to one with only a decision_function."
                )
            return given_model("the fitted estimator", kinds_given(self.estimator))
        if self.estimator is None or isinstance(self.estimator, str):
            return parse_model(self.estimator or "logistic")
        return from_estimator(self.estimator)

    def _parsed(self) -> Method:
        base = self._base_model()
        (method,) = expand(self.method, [base])
        uses_base = any(link is own for link in method.model.chain() for own in base.candidates)
        ignores_estimator = self.estimator is not None and not uses_base
        retrains_fitted = self._is_prefit and split_model(self.method)[0]
        if ignores_estimator or retrains_fitted:
            raise InputError(
                f"{self.method!r} names a model of its own, so it cannot also use `estimator`."
            )
        return method

    def fit(
        self, X: Any, y: Any, *, by: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> "CautiousClassifier":
        """`by` has each row's segment, where no column of X does.

        Rows that share a value of `groups` all train, or all calibrate. `sample_weight` goes to the
        model alone: each calibration row counts once, so a guarantee is of unweighted rows.
        """
        if y is None:
            raise InputError(
                "CautiousClassifier requires y to be passed, but the target y is None."
            )
        X = self._checked(X, reset=True)
        y = admitted(y)
        if np.asarray(y).shape[1:] > (1,):
            y = as_labels(y, self.estimator.classes_ if self._is_prefit else None)
        labels = column_or_1d(y, warn=True)
        check_consistent_length(X, labels)
        check_classification_targets(labels)
        method = self._parsed()
        seed = _seed(self.random_state)
        unknown = label_list(self.unknown)
        seen = np.unique(labels[~are_among(labels, unknown)])
        self.classes_ = np.array(self.estimator.classes_ if self._is_prefit else seen)
        if len(self.classes_) < 2:
            raise InputError("The labels hold only one class. At least two are needed.")
        classes = self.classes_.tolist()
        y = encode(labels, labels.shape, classes, unknown)
        weights = None if sample_weight is None else _weights(sample_weight, len(y))

        self._kind = method.kind.name
        self._model: Trained | None = None
        self._prepare_features: Preparation | None = None
        common = {name: getattr(self, name) for name in FLAGGED if name not in BY_ROW}
        context = Context.of(len(y), classes, common | self._row_inputs(X, {"by": by}))
        if method.model.learns:
            split = self._split(method, y, seed, group_numbers(groups, len(y), "`groups`"))
            self._train(method, _for_model(X, method.model), y, seed, context, split, weights)
        else:
            if weights is not None:
                warn("sample_weight has no effect, as the estimator is already fitted.")
            self._note_features(method, X)
            self.rule_ = self._calibrated(method, self._rows(X, y, seed, context))
        return self

    def _note_features(self, method: Method, X: Any) -> None:
        if method.decision and "features" in method.decision.needs:
            self._prepare_features = Preparation(as_table(X, "X"), as_codes=False)

    def _row_inputs(self, X: Any, given: Mapping[str, Any]) -> dict[str, Any]:
        """Each as it is given here, or else as the classifier has it. A name is a column of X."""
        inputs = {}
        for argument in (name for name in FLAGGED if name in BY_ROW):
            values = getattr(self, argument) if given.get(argument) is None else given[argument]
            if isinstance(values, str | Integral):
                table = pd.DataFrame(admitted(X))
                if isinstance(values, str) and values not in table:
                    raise unknown(f"column for `{argument}`", values, map(str, table))
                values = table[values] if isinstance(values, str) else table.iloc[:, values]
            inputs[argument] = values
        return inputs

    def _with_features(self, X: Any, context: Context) -> Context:
        if self._prepare_features is None:
            return context
        return context | self._prepare_features.as_inputs(as_table(X, "X"))

    def _rows(self, X: Any, y: Array, seed: int, context: Context) -> LabelledRows:
        context = self._with_features(X, context)
        if not len(y):
            return LabelledRows(np.empty((0, len(self.classes_))), seed, y, context=context)
        return LabelledRows(self._evidence(X), seed, y, context=context)

    def _calibrated(self, method: Method, rows: LabelledRows) -> predictor.Predictor | None:
        if not method.decision:
            return None
        rule = fit_rule(method.decision, rows, self.classes_.tolist())
        return (
            replace(rule, _promise=rule._promise.aimed_at())
            if method.model.alternatives and rule._promise
            else rule
        )

    def _rating(self, judge: MetricPlugin, rows: LabelledRows) -> Rating:
        top = KINDS[self._kind].top_class(rows.evidence)
        return Rating.of(judge, Predictions.of(rows.y, self._sets(rows), top, rows.context))

    def _train(
        self,
        method: Method,
        X: Any,
        y: Array,
        seed: int,
        context: Context,
        split: tuple[Array, Array],
        weights: Array | None,
    ) -> None:
        """Train and calibrate each of the model's settings, and keep the best."""
        classes = self.classes_.tolist()
        kept, held = split
        kept = kept[y[kept] != UNKNOWN]
        X_kept, X_held = take(X, kept), take(X, held)
        self._note_features(method, X_kept)
        options: dict[str, Any] = {"seed": seed, "classes": classes, "groundwork": Groundwork()}
        options["weights"] = None if weights is None else weights[kept]
        judge = method.judge
        fitted: list[tuple[Trained, predictor.Predictor | None, dict[str, Any]]] = []
        ratings = []
        for model in method.model.candidates:
            try:
                self._model = Trained(model, X_kept, y[kept], len(classes), **options)
                rows = self._rows(X_held, y[held], seed, context.take(held))
                self.rule_ = self._calibrated(method, rows)
            except NotApplicable as error:
                if not fitted and model is method.model.candidates[-1]:
                    raise
                warn(f"{model.text} does not apply, and is left out: {error}")
                continue
            fitted.append((self._model, self.rule_, model.settings | dict(self._model.details)))
            if judge:
                ratings.append(self._rating(judge, rows))
        best = best_rated(ratings, judge.name) if judge else 0
        self._model, self.rule_, self.model_params_ = fitted[best]

    def _split(
        self, method: Method, y: Array, seed: int, groups: Array | None
    ) -> tuple[Array, Array]:
        """The training rows and the calibration rows."""
        if not method.needs_calibration:
            return hold_out(y, 0, seed)
        share = self.calibration
        if not (isinstance(share, Real) and 0 < float(share) < 1):
            raise InputError(
                f"{self.method} needs calibration rows, so calibration must be in (0, 1), "
                f"not {share!r}."
            )
        kept, held = hold_out(y, share, seed, groups)
        if not len(held):
            units = "rows" if groups is None else "groups"
            raise InputError(f"There are too few {units} to hold any out for calibration.")
        return kept, held

    def _evidence(self, X: Any) -> Evidence:
        if self._model is None:
            kind = KINDS[self._kind]
            if kind is MEMBERS:
                return kind.check(members_of(self.estimator, X))
            return kind.check(self.estimator.predict_proba(X))
        return self._model.evidence(KINDS[self._kind], X)

    def _new_evidence(self, X: Any) -> Evidence:
        check_is_fitted(self, "rule_")
        return self._evidence(self._checked(X, reset=False))

    def _sets(self, rows: Rows) -> Array:
        return predictor.sets_of(self.rule_, rows) if self.rule_ else np.array(rows.evidence)

    def predict_set(self, X: Any, *, by: Any = None) -> Array:
        """Bool (n, K), whose columns follow `classes_`. `by` is as in `fit`."""
        evidence = self._new_evidence(X)
        context = Context().with_rows(len(evidence), self._row_inputs(X, {"by": by}))
        context = self._with_features(X, context)
        return self._sets(Rows(evidence, 0, context=context))

    def predict_labels(self, X: Any, *, by: Any = None) -> list[list[Any]]:
        """A list of classes for each row. An empty set is an empty list."""
        return predictor.as_names(self.predict_set(X, by=by), self.classes_.tolist())

    def predict(self, X: Any) -> Array:
        """The model's one best class. For a model that gives only sets, the set's first class."""
        evidence = self._new_evidence(X)
        top = KINDS[self._kind].top_class(evidence)
        if top is None:
            top = np.asarray(evidence).argmax(axis=1)
        return np.asarray(self.classes_[top])

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """The model's probabilities; from masses, the pignistic ones."""
        evidence = self._new_evidence(X)
        return KINDS[self._kind].probabilities(evidence)
