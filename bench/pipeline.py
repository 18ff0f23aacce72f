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
from .core.rows import LabelledRows, Rows
from .data.dataset import as_table
from .data.dividing import take
from .decision.calibrating import fit_rule
from .decision.decision import Decision
from .decision.predictor import Predictor, sets_of
from .learning.model import Model
from .learning.preparation import Preparation
from .learning.training import SharedWork, Trained
from .method import Method
from .plugins.base import Params
from .plugins.records import MetricPlugin
from .scoring.merit import Rating, best_rated
from .scoring.metrics import Predictions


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


def calibrate_and_rate(
    decision: Decision, rows: LabelledRows, judge: MetricPlugin | None
) -> tuple[Predictor, Rating | None]:
    """With a `judge`, the rows also choose among models, so the rule's level is only aimed at."""
    rule = fit_rule(decision, rows, rows.context["classes"])
    if judge is None:
        return rule, None
    top = decision.rule.plugin.takes.top_class(rows.evidence)
    rating = Rating.of(judge, Predictions.of(rows.y, sets_of(rule, rows), top, rows.context))
    return replace(rule, _promise=rule._promise and rule._promise.aimed_at()), rating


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
    """`settings` are the model's parameters and details."""

    model: Trained | Prefit
    rule: Predictor
    prepare_features: Preparation | None
    settings: Params

    @property
    def kind(self) -> Kind:
        return self.rule._rule.takes

    def evidence(self, X: Any) -> Evidence:
        return self.model.evidence(self.kind, X)

    def sets(self, X: Any, inputs: Mapping[str, Any]) -> Array:
        evidence = self.evidence(X)
        context = Context().with_rows(len(evidence), inputs)
        context = with_features(context, self.prepare_features, X)
        return sets_of(self.rule, Rows(evidence, 0, context=context))


def fit_method(
    method: Method, train: Examples | Prefit, calibration: Examples, seed: int
) -> FittedMethod:
    """Train each setting of the model, calibrate its rule, and keep the best."""
    classes = calibration.context["classes"]
    if isinstance(train, Examples):
        train = train.take(np.flatnonzero(train.y != UNKNOWN))
    prepare = feature_preparation(
        method.deciding, calibration.X if isinstance(train, Prefit) else train.X
    )
    context = with_features(calibration.context, prepare, calibration.X)
    shared_work = SharedWork()

    def fit(setting: Model) -> tuple[FittedMethod, Rating | None]:
        model: Trained | Prefit
        if isinstance(train, Prefit):
            model, settings = train, {}
        else:
            options = {"classes": classes, "shared_work": shared_work, "weights": train.weights}
            options["groups"] = train.context.get("groups")
            model = Trained(setting, train.X, train.y, len(classes), seed=seed, **options)
            settings = setting.settings | dict(model.details)
        evidence: Evidence = np.empty((0, len(classes)))
        if len(calibration.y):
            evidence = model.evidence(method.kind, calibration.X)
        rows = LabelledRows(evidence, seed, calibration.y, context=context)
        rule, rating = calibrate_and_rate(method.deciding, rows, method.judge)
        return FittedMethod(model, rule, prepare, settings), rating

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
