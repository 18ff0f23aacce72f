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
from .core.evidence import PROBA
from .core.inputs import BY_ROW, FLAGGED, Context
from .core.labels import (
    UNKNOWN,
    are_among,
    as_labels,
    classes_among,
    encode,
    is_categorical,
    label_list,
)
from .core.messages import warn
from .core.pairing import paired
from .core.rows import Rows
from .core.values import admitted, are_texts, is_frame
from .data.copies import copies_among, joined
from .data.dividing import cross_folds, hold_out
from .decision.answers import Options
from .decision.predictor import sets_of
from .learning.model import Model, from_estimator, given_model
from .learning.parsing import parse_model
from .learning.preparation import is_table
from .learning.users_estimators import (
    follows_protocol,
    holds_pipeline,
    is_outsider,
    kinds_given,
    unfitted_copy,
)
from .method import Method, check_cross, expand
from .pipeline import Examples, FittedMethod, Prefit, as_given, fit_method
from .plugins.parts import split_model
from .plugins.records import RulePlugin
from .scoring.for_sklearn import _SetScorer as _SetScorer  # where older pickles look for it
from .scoring.for_sklearn import predictions_of
from .scoring.metrics import find_metric, row_scores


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


def _with_copies_grouped(X: Any, context: Context) -> Context:
    """Rows that only their estimator can read are not compared."""
    table = pd.Series(list(X), dtype=object) if are_texts(admitted(X)) else admitted(X)
    can_compare = is_table(table) or issparse(table) or are_texts(table)
    copies = copies_among(table) if can_compare else None
    return (
        context if copies is None else context | {"groups": joined(copies, context.get("groups"))}
    )


def _check_sees_enough_classes(method: Method, y: Array) -> None:
    """No set holds a class that was never seen. Good (1953) estimates their share of new rows."""
    guarantee = method.deciding.guarantee
    n_alone = int(np.sum(np.bincount(y[y != UNKNOWN]) == 1))
    if guarantee and n_alone / len(y) > 1 - guarantee:
        raise NotApplicable(
            f"Coverage {guarantee:g} cannot be reached: {n_alone} of {len(y)} rows are the only "
            f"one of their class, so about {n_alone / len(y):.1%} of new rows will be of classes "
            "that were never seen. Ask for less, give more rows, or merge the rare classes."
        )


def _for_calibration(method: Method, rows: Examples) -> Examples:
    """With the only row of a class as a miss, since a new row of a new class would be one.

    A conformal score puts a class of probability 0 last anyway, but `reject` or `climb` does not.
    """
    decision = method.deciding
    rules = (one for one in decision.plugins if isinstance(one, RulePlugin))
    if not decision.guarantee or any(rule.guarantee and not rule.wraps for rule in rules):
        return rows
    _, of_row, counts = np.unique(rows.y, return_inverse=True, return_counts=True)
    return replace(rows, y=np.where(counts[of_row] == 1, UNKNOWN, rows.y))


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
    return not hasattr(classifier, "_fitted") or classifier._fitted.kind.has_probabilities


def _upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """A pickle from before version 0.2 holds the parts of its fitted method one by one."""
    state = (
        dict.fromkeys(["by", "unknown", "costs", "review_cost", "cross", "parents", "prior"])
        | {"stratify": False}
        | state
    )
    if "_kind" not in state:
        return state
    model: Any = state.pop("_model") or Prefit(state["estimator"])
    if embedder := state.pop("_embedder", None):
        model.embedder = embedder
    prepare = state.pop("_prepare_features", None)
    rule = state["rule_"]
    if prepare and not prepare.encoder and "feature_names_in_" in state:
        names = state["feature_names_in_"].tolist()
        rule = state["rule_"] = replace(rule, _context=rule._context | {"feature_names": names})
    if rule is None:
        rule = as_given(state["classes_"].tolist())
    del state["_kind"]
    state.pop("_costs", None)
    return state | {"_fitted": FittedMethod(model, rule, prepare, state.get("model_params_", {}))}


class CautiousClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier whose `predict_set` answers with a set of classes.

    Parameters
    ----------
    method : str
        Any method, such as "ndc+exact", "forest/lac:epsilon=0.1" or "ncc".
    estimator : classifier or str, optional
        The base model: a scikit-learn classifier, or a model's name. By default, "logistic".
    calibration : float
        The share of rows that is held out, if the method needs calibration rows.
    prefit : bool
        The estimator is fitted already, so all rows go to calibration. A `FrozenEstimator` means
        the same, and stays fitted through `clone`.
    random_state : int, optional
        Seeds the split, the tuner and a built-in model.
    by : str or int, optional
        The column of X that has each row's segment. It stays a feature.
    unknown : list, optional
        Labels outside the classes. Their rows train nothing, and count as misses.
    costs, review_cost, parents : optional
        As in `calibrate`.
    stratify : bool
        Keep the class counts in both parts. Use it only where those counts are fixed by design, as
        it breaks a guarantee on any other data.
    cross : int, optional
        A number of folds. No rows are then held out: the rule learns from out-of-fold evidence, and
        the model trains on all rows. Except in `cv-plus`, a level is then only aimed at.
    prior : optional
        As in `calibrate`. A model that is trained here takes it from its training rows.

    Attributes
    ----------
    classes_ : array
        The class of each column of the sets.
    rule_ : Predictor
        The calibrated rule, which can be saved.
    model_params_ : dict
        The parameters of a model that was trained here, as chosen among any alternatives such as
        "ncc:s=1|2".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> classifier = bench.CautiousClassifier("logistic/ndc:beta=1").fit(X, y)
    >>> classifier.predict_labels([[5.0, 3.5, 1.4, 0.2], [6.0, 2.8, 4.9, 1.65]])
    [[0], [2, 1]]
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
        stratify: bool = False,
        cross: int | None = None,
        parents: Any = None,
        prior: Any = None,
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
        self.stratify = stratify
        self.cross = cross
        self.parents = parents
        self.prior = prior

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
        super().__setstate__(_upgraded(state))

    @property
    def estimator_(self) -> Any:
        """The fitted model. If trained here, it knows each class by its place in `classes_`."""
        check_is_fitted(self, "rule_")
        return self._fitted.model.estimator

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
        if self.cross and self._is_prefit:
            raise InputError(
                "cross trains a model for each fold, so the estimator cannot be prefit."
            )
        check_cross(self.cross, [method])
        return method

    def fit(
        self, X: Any, y: Any, *, by: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> "CautiousClassifier":
        """Train the model, and calibrate the rule.

        Parameters
        ----------
        X, y : array or DataFrame
            The features and the labels.
        by : array, optional
            Each row's segment, where no column of X has it.
        groups : array, optional
            Rows that share a value all train, or all calibrate. A promise is then about new groups.
        sample_weight : array, optional
            It goes to the model alone. Each calibration row counts once, so a guarantee is about
            unweighted rows.
        """
        if y is None:
            raise InputError(
                "CautiousClassifier requires y to be passed, but the target y is None."
            )
        X = self._checked(X, reset=True)
        y, groups, sample_weight = (paired(admitted(own), X) for own in (y, groups, sample_weight))
        if np.asarray(y).shape[1:] > (1,):
            y = as_labels(y, self.estimator.classes_ if self._is_prefit else None)
        labels = column_or_1d(y, warn=True)
        check_consistent_length(X, labels)
        check_classification_targets(labels)
        method = self._parsed()
        seed = _seed(self.random_state)
        unknown = label_list(self.unknown)
        seen = np.unique(labels[~are_among(labels, unknown)])
        if seen.dtype.kind in "OU":
            seen = seen[np.isin(seen, classes_among(labels, is_categorical(y)))]
        self.classes_ = np.array(self.estimator.classes_ if self._is_prefit else seen)
        if len(self.classes_) < 2:
            raise InputError("The labels hold only one class. At least two are needed.")
        classes = self.classes_.tolist()
        y = encode(labels, labels.shape, classes, unknown)
        weights = None if sample_weight is None else _weights(sample_weight, len(y))

        common = {name: getattr(self, name) for name in FLAGGED if name not in BY_ROW}
        context = Context.of(
            len(y), classes, common | self._row_inputs(X, {"by": by, "group": groups})
        )
        if method.model.learns:
            _check_sees_enough_classes(method, y)
            X = _for_model(X, method.model)
            rows = Examples(X, y, _with_copies_grouped(X, context), weights)
            self._fitted = self._trained(method, rows, seed)
            self.model_params_ = self._fitted.settings
            if "groups" not in context:  # copies are no groups that new rows could name
                self._fitted.rule.calibration.pop("by_group", None)
        else:
            if weights is not None:
                warn("sample_weight has no effect, as the estimator is already fitted.")
            self._fitted = fit_method(method, Prefit(self.estimator), Examples(X, y, context), seed)
        self.rule_ = self._fitted.rule if method.decision else None
        return self

    def _row_inputs(self, X: Any, given: Mapping[str, Any]) -> dict[str, Any]:
        """Each as it is given here, or else as the classifier has it. A name is a column of X."""
        inputs = {}
        for argument in (name for name in FLAGGED if name in BY_ROW):
            values = (
                getattr(self, argument, None) if given.get(argument) is None else given[argument]
            )
            if isinstance(values, str | Integral):
                table = pd.DataFrame(admitted(X))
                if isinstance(values, str) and values not in table:
                    raise unknown(f"column for `{argument}`", values, map(str, table))
                values = table[values] if isinstance(values, str) else table.iloc[:, values]
            inputs[argument] = paired(values, X)
        return inputs

    def _trained(self, method: Method, rows: Examples, seed: int) -> FittedMethod:
        groups = rows.context.get("groups")
        if self.cross and method.needs_calibration:
            folds = cross_folds(rows.y, self.cross, seed, groups, self.stratify)
            return fit_method(method, rows, rows, seed, folds)
        kept, held = self._split(method, rows.y, seed, groups)
        return fit_method(method, rows.take(kept), _for_calibration(method, rows).take(held), seed)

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
        kept, held = hold_out(y, share, seed, groups, self.stratify)
        if not len(held):
            units = "rows" if groups is None else "groups"
            raise InputError(f"There are too few {units} to hold any out for calibration.")
        return kept, held

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self, "rule_")
        return self._checked(X, reset=False)

    def _rows(self, X: Any, by: Any) -> Rows:
        X = self._new_rows(X)
        return self._fitted.rows(X, self._row_inputs(X, {"by": by}))

    def predict_set(self, X: Any, *, by: Any = None) -> Array:
        """Bool (n, K), whose columns follow `classes_`. `by` is as in `fit`."""
        rows = self._rows(X, by)
        return sets_of(self._fitted.rule, rows)

    def predict_labels(self, X: Any, *, by: Any = None) -> list[list[Any]]:
        """A list of classes for each row, the likeliest first. An empty set is an empty list."""
        rows = self._rows(X, by)
        options = Options.of(sets_of(self._fitted.rule, rows), self._fitted.kind, rows.evidence)
        return options.by_row(options.names(self.classes_.tolist()))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The u65 of its sets, which is what a search with no `scoring` goes by."""
        metric = find_metric("u65")
        scores = np.asarray(row_scores(metric, predictions_of(self, X, y, metric)))
        return float(np.average(scores[:, 0], weights=paired(sample_weight, X)))

    def predict(self, X: Any, output: str = "class") -> Any:
        """The model's one best class. For a model that gives only sets, the set's first class.

        With `output` "sets" or "labels", it is `predict_set` or `predict_labels`. A Pipeline hands
        that argument on to its last step.
        """
        of_sets = {"sets": self.predict_set, "labels": self.predict_labels}
        if output in of_sets:
            return of_sets[output](X)
        if output != "class":
            raise unknown("output", output, ["class", *of_sets])
        X = self._new_rows(X)
        evidence = self._fitted.evidence(X)
        top = self._fitted.kind.top_class(evidence)
        if top is None:
            top = np.asarray(evidence).argmax(axis=1)
        return np.asarray(self.classes_[top])

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """The model's probabilities; from masses, the pignistic ones."""
        X = self._new_rows(X)
        evidence = self._fitted.evidence(X)
        return self._fitted.kind.probabilities(evidence)
