"""Fitting a method: train, calibrate, rate, choose.

`fit_method` does it all at once. A run's jobs are the same steps, cached and shared among methods.
`bench.calibrate` and the command `calibrate` are given the evidence, and so take only `fit_rule`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .core.arrays import Array
from .core.errors import NotApplicable, listed
from .core.evidence import MEMBERS, Evidence, Kind
from .core.inputs import Context
from .core.labels import UNKNOWN
from .core.members import members_of
from .core.messages import warn
from .core.prior import shares_of
from .core.rows import LabelledRows, Rows
from .data.dataset import as_table
from .data.dividing import take
from .decision.calibrating import fit_rule
from .decision.decision import AS_GIVEN, Decision
from .decision.predictor import Predictor, sets_of
from .learning.model import Model
from .learning.preparation import Preparation
from .learning.training import SharedWork, Trained
from .method import Method
from .plugins.base import Params
from .plugins.records import MetricPlugin
from .scoring.merit import Rating, best_rated
from .scoring.metrics import Predictions, with_proba


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows of features, with labels that are column numbers or UNKNOWN."""

    X: Any
    y: Array
    context: Context
    weights: Array | None = None

    def take(self, rows: Array) -> "Examples":
        weights = None if self.weights is None else self.weights[rows]
        return Examples(take(self.X, rows), self.y[rows], self.context.take(rows), weights)


@dataclass(frozen=True, eq=False)
class Prefit:
    """A classifier that was trained elsewhere, in place of a `Trained` one."""

    estimator: Any

    def evidence(self, kind: Kind, X: Any) -> Evidence:
        given = (
            members_of(self.estimator, X) if kind is MEMBERS else self.estimator.predict_proba(X)
        )
        return kind.check(given)


def feature_preparation(decision: Decision, X_train: Any) -> Preparation | None:
    """What turns rows into the features of a rule that needs them."""
    if "features" not in decision.needs:
        return None
    return Preparation(as_table(X_train, "X"), as_codes=False)


def with_features(context: Context, prepare: Preparation | None, X: Any) -> Context:
    return context | prepare.as_inputs(as_table(X, "X")) if prepare else context


def out_of_fold(kind: Kind, by_fold: Sequence[Evidence], fold_of_row: Array) -> Evidence:
    """Each fold's evidence on its own rows, put back in the order of all rows."""
    fold_by_fold = np.argsort(fold_of_row, kind="stable")
    return kind.stacked(by_fold)[np.argsort(fold_by_fold)]


def in_own_fold(proba: Array, fold_of_row: Array, n_folds: int) -> Array:
    """Out-of-fold probabilities as the input `fold_proba`."""
    is_own = fold_of_row[:, None] == np.arange(n_folds)
    return np.where(is_own[:, :, None], proba[:, None], np.nan)


def side_by_side(kind: Kind, by_fold: Sequence[Evidence]) -> Array:
    """Each fold's evidence on the same new rows, as the input `fold_proba`."""
    return np.stack(list(map(kind.probabilities, by_fold)), axis=1)


def calibrate_and_rate(
    decision: Decision, rows: LabelledRows, judge: MetricPlugin | None
) -> tuple[Predictor, Rating | None]:
    """With a `judge`, the rows also choose among models, so the rule's level is only aimed at."""
    rule = fit_rule(decision, rows, rows.context["classes"])
    if judge is None:
        return rule, None
    kind = decision.rule.plugin.takes
    top = kind.top_class(rows.evidence)
    context = with_proba(rows.context, [judge], kind, rows.evidence)
    rating = Rating.of(judge, Predictions.of(rows.y, sets_of(rule, rows), top, context))
    return replace(rule, _promise=rule._promise and rule._promise.without_exchangeability()), rating


def choose(method: Method, ratings: Sequence[Rating | None]) -> int:
    """The place of the model's best setting. One that does not apply has no rating."""
    if method.judge is None:
        return 0
    rated = {place: rating for place, rating in enumerate(ratings) if rating}
    left_out = [one.text for place, one in enumerate(method.model.candidates) if place not in rated]
    if left_out:
        warn(f"These settings do not apply, and are left out: {listed(left_out, 3)}.")
    return list(rated)[best_rated(list(rated.values()), method.judge.name)]


@dataclass(frozen=True, eq=False)
class FittedMethod:
    """`settings` are the model's parameters and details. Few rules need `fold_models`."""

    model: Trained | Prefit
    rule: Predictor
    prepare_features: Preparation | None
    settings: Params
    fold_models: Sequence[Trained] = ()

    @property
    def kind(self) -> Kind:
        return self.rule._rule.takes

    def evidence(self, X: Any) -> Evidence:
        return self.model.evidence(self.kind, X)

    @property
    def gives_sets(self) -> bool:
        """Whether its model stands alone."""
        return self.rule.method == AS_GIVEN.text

    def rows(self, X: Any, inputs: Mapping[str, Any]) -> Rows:
        """All that its rule is given of new rows."""
        evidence = self.evidence(X)
        context = Context().with_rows(len(evidence), inputs)
        context = with_features(context, self.prepare_features, X)
        if self.fold_models:
            by_fold = [model.evidence(self.kind, X) for model in self.fold_models]
            context |= {"fold_proba": side_by_side(self.kind, by_fold)}
        return Rows(evidence, 0, context=context)


def as_given(classes: list[Any], unknown: Sequence[Any] = ()) -> Predictor:
    """The rule of a model that gives sets."""
    context = Context.of(0, classes, {"unknown": unknown})
    no_rows = LabelledRows(np.empty((0, len(classes))), 0, np.array([], int), context=context)
    return fit_rule(AS_GIVEN, no_rows, classes)


class _Trainer:
    """Trains each setting of a model on the same rows."""

    def __init__(self, rows: Examples, seed: int) -> None:
        self.rows = rows.take(np.flatnonzero(rows.y != UNKNOWN))
        self._seed = seed
        self._shared_work = SharedWork()

    def __call__(self, setting: Model) -> Trained:
        rows = self.rows
        classes = rows.context["classes"]
        return Trained(
            setting,
            rows.X,
            rows.y,
            len(classes),
            seed=self._seed,
            classes=classes,
            shared_work=self._shared_work,
            weights=rows.weights,
            groups=rows.context.get("groups"),
        )


def fit_method(
    method: Method,
    train: Examples | Prefit,
    calibration: Examples,
    seed: int,
    fold_of_row: Array | None = None,
) -> FittedMethod:
    """Train each setting of the model, calibrate its rule, and keep the best.

    With `fold_of_row`, the calibration rows get their evidence from models of their other folds.
    """
    decision, kind = method.deciding, method.kind
    trainer = train if isinstance(train, Prefit) else _Trainer(train, seed)
    X_train = calibration.X if isinstance(trainer, Prefit) else trainer.rows.X
    prepare = feature_preparation(decision, X_train)
    context = with_features(calibration.context, prepare, calibration.X)
    if "prior" in decision.needs and "prior" not in context and not isinstance(train, Prefit):
        context |= {"prior": shares_of(train.y, len(context["classes"]))}
    are_held = [] if fold_of_row is None else [fold_of_row == k for k in np.unique(fold_of_row)]
    fold_trainers = [_Trainer(calibration.take(np.flatnonzero(~held)), seed) for held in are_held]

    def held_out(model: Trained | Prefit) -> LabelledRows:
        evidence: Evidence = np.empty((0, len(context["classes"])))
        if len(calibration.y):
            evidence = model.evidence(kind, calibration.X)
        return LabelledRows(evidence, seed, calibration.y, context=context)

    def crossed(models: Sequence[Trained], folds: Array) -> LabelledRows:
        own_rows = (take(calibration.X, np.flatnonzero(held)) for held in are_held)
        by_fold = [model.evidence(kind, X) for model, X in zip(models, own_rows, strict=True)]
        evidence = kind.check(out_of_fold(kind, by_fold, folds))
        known = context
        if decision.uses_folds:
            known |= {"fold_proba": in_own_fold(kind.probabilities(evidence), folds, len(models))}
        return LabelledRows(evidence, seed, calibration.y, context=known, is_out_of_fold=True)

    def fit(setting: Model) -> tuple[FittedMethod, Rating | None]:
        model = trainer if isinstance(trainer, Prefit) else trainer(setting)
        settings = {} if isinstance(model, Prefit) else setting.settings | dict(model.details)
        fold_models = [own(setting) for own in fold_trainers]
        rows = held_out(model) if fold_of_row is None else crossed(fold_models, fold_of_row)
        rule, rating = calibrate_and_rate(decision, rows, method.judge)
        kept = fold_models if decision.uses_folds else ()
        return FittedMethod(model, rule, prepare, settings, kept), rating

    fitted: dict[int, tuple[FittedMethod, Rating | None]] = {}
    for place, setting in enumerate(method.model.candidates):
        try:
            fitted[place] = fit(setting)
        except NotApplicable:
            if not fitted and setting is method.model.candidates[-1]:
                raise
    places = range(len(method.model.candidates))
    best = choose(method, [fitted[place][1] if place in fitted else None for place in places])
    return fitted[best][0]
