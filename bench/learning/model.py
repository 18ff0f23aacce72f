"""A model with its parameters, before training."""

from dataclasses import dataclass, field
from types import NoneType
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.evidence import MEMBERS, PROBA, Kind
from ..plugins.base import Params, argument_names
from ..plugins.parts import Part
from ..plugins.records import ModelPlugin
from .users_estimators import follows_protocol, holds_pipeline, kinds_given, text_of, unfitted_copy

_PLAIN = (str, int, float, tuple, NoneType)


@dataclass(frozen=True)
class Model:
    """Two models with one text are equal.

    base: the model that it is built over.
    embedder: the model on whose embedding it learns, in place of the features.
    takes_frames: it holds a user's pipeline, which prepares the features itself.
    alternatives: the settings of which calibration rows are to choose one, if its text has bars.
    spared: the kinds of evidence that it could give, but that no method of the run takes.
    """

    text: str
    part: Part[ModelPlugin] = field(compare=False)
    base: "Model | None" = field(default=None, compare=False)
    embedder: "Model | None" = field(default=None, compare=False)
    takes_frames: bool = field(default=False, compare=False)
    alternatives: tuple["Model", ...] = field(default=(), compare=False)
    spared: tuple[Kind, ...] = field(default=(), compare=False)

    @property
    def candidates(self) -> tuple["Model", ...]:
        """The models that are trained for it."""
        return self.alternatives or (self,)

    @property
    def plugin(self) -> ModelPlugin:
        return self.part.plugin

    @property
    def gives(self) -> tuple[Kind, ...]:
        return tuple(kind for kind in self.plugin.gives if kind not in self.spared)

    @property
    def is_users(self) -> bool:
        """Whether it is a classifier that a user passed in, and not a plugin."""
        return self.plugin.function is from_template

    @property
    def passes_input_on(self) -> bool:
        """Whether it is built over a user's classifier, which should get the rows as they are.

        A user's own wrapper is promised numbers, unless that classifier holds a pipeline.
        """
        if self.base is None or not (self.base.is_users or self.base.passes_input_on):
            return False
        return self.plugin.builtin or self.takes_frames

    @property
    def learns(self) -> bool:
        return self.plugin.function is not _already_trained

    @property
    def settings(self) -> Params:
        """Every parameter, with those of the model that it is built over as `base.NAME`.

        With alternatives, it has those on which all agree.
        """
        if self.alternatives:
            first, *others = (model.settings for model in self.alternatives)
            agreed = (key for key in first if all(other.get(key) == first[key] for other in others))
            return {key: first[key] for key in agreed}
        if not self.learns:
            return {}
        if self.is_users:
            params = self.part.params["template"].get_params()
            return {key: params[key] for key in params if isinstance(params[key], _PLAIN)}
        settings = dict(self.part.params)
        over = self.embedder or self.base
        if over:
            settings["base"] = over.plugin.name
            settings |= {f"base.{key}": value for key, value in over.settings.items()}
        return settings

    @property
    def shared_params(self) -> Params:
        """The parameters that its plugin's `share` step names."""
        named = argument_names(self.plugin.share) if self.plugin.share else []
        return {name: value for name, value in self.part.params.items() if name in named}

    def chain(self) -> list["Model"]:
        """Itself, and every model that it is built on."""
        if self.alternatives:
            return [link for model in self.alternatives for link in model.chain()]
        chain = [self]
        for inner in filter(None, (self.base, self.embedder)):
            chain += inner.chain()
        return chain


def from_template(seed: int, *, template: Any) -> Any:
    """A user's scikit-learn classifier, with the seed wherever its `random_state` is None."""
    params = template.get_params()
    unseeded = [key for key in params if key.endswith("random_state") and params[key] is None]
    estimator = unfitted_copy(template)
    if unseeded:
        estimator.set_params(**dict.fromkeys(unseeded, seed))
    return estimator


def from_estimator(estimator: Any, text: str | None = None) -> Model:
    if isinstance(estimator, type) or not follows_protocol(estimator):
        raise InputError(f"A model is a name or a scikit-learn classifier, not {estimator!r}.")
    plugin = ModelPlugin(type(estimator).__name__, from_template, gives=kinds_given(estimator))
    part = Part(plugin, {"template": unfitted_copy(estimator)})
    return Model(text or text_of(estimator), part, takes_frames=holds_pipeline(estimator))


@dataclass
class _FeaturesAsProbabilities:
    """Those of an ensemble's members stand side by side, in these of the features' `columns`."""

    n_classes: int
    columns: slice

    def fit(self, X: Array, y: Array) -> "_FeaturesAsProbabilities":
        return self

    def predict_members(self, X: Array) -> Array:
        X = X[:, self.columns]
        return X.reshape(len(X), X.shape[1] // self.n_classes, self.n_classes)

    def predict_proba(self, X: Array) -> Array:
        members = self.predict_members(X)
        return members[:, 0] if members.shape[1] == 1 else np.asarray(members.mean(axis=1))


def _already_trained(n_classes: int, *, columns: Any = (None,)) -> _FeaturesAsProbabilities:
    return _FeaturesAsProbabilities(n_classes, slice(*columns))


def given_model(
    text: str = "given",
    gives: tuple[Kind, ...] = (PROBA, MEMBERS),
    columns: tuple[int, int] | None = None,
) -> Model:
    """Stands for a model that was trained elsewhere: its features are its probabilities.

    Where several models' stand side by side, `columns` has the start and the stop of its own.
    """
    plugin = ModelPlugin(text, _already_trained, gives=gives)
    return Model(text, Part(plugin, {"columns": columns} if columns else {}))
