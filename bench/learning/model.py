"""A model with its parameters, before training."""

from dataclasses import dataclass, field
from types import NoneType
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.evidence import Kind
from ..plugins.base import Params
from ..plugins.parts import Part
from ..plugins.records import ModelPlugin

_PLAIN = (str, int, float, tuple, NoneType)


@dataclass(frozen=True)
class Model:
    """Two models with one text are equal.

    base: the model that it is built over.
    embedder: the model on whose embedding it learns, in place of the features.
    takes_frames: it holds a user's pipeline, which prepares the features itself.
    """

    text: str
    part: Part[ModelPlugin] = field(compare=False)
    base: "Model | None" = field(default=None, compare=False)
    embedder: "Model | None" = field(default=None, compare=False)
    takes_frames: bool = field(default=False, compare=False)

    @property
    def plugin(self) -> ModelPlugin:
        return self.part.plugin

    @property
    def gives(self) -> tuple[Kind, ...]:
        return self.plugin.gives

    @property
    def is_users(self) -> bool:
        """Whether it is a classifier that a user passed in, and not a plugin."""
        return self.plugin.function is from_template

    @property
    def learns(self) -> bool:
        return self.plugin.function is not _already_trained

    @property
    def settings(self) -> Params:
        """Every parameter, with those of the model that it is built over as `base.NAME`."""
        if self.is_users:
            params = self.part.params["template"].get_params()
            return {key: params[key] for key in params if isinstance(params[key], _PLAIN)}
        settings = dict(self.part.params)
        over = self.embedder or self.base
        if over:
            settings["base"] = over.plugin.name
            settings |= {f"base.{key}": value for key, value in over.settings.items()}
        return settings

    def chain(self) -> list["Model"]:
        """Itself, and every model that it is built on."""
        chain = [self]
        for inner in filter(None, (self.base, self.embedder)):
            chain += inner.chain()
        return chain


def from_template(seed: int, *, template: Any) -> Any:
    """A user's scikit-learn classifier, with the seed wherever its `random_state` is None."""
    params = template.get_params()
    unseeded = [key for key in params if key.endswith("random_state") and params[key] is None]
    return clone(template).set_params(**dict.fromkeys(unseeded, seed))


def from_estimator(estimator: Any, text: str | None = None) -> Model:
    if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
        raise InputError(f"A model is a name or a scikit-learn classifier, not {estimator!r}.")
    if text is None:
        in_full = estimator.__repr__(N_CHAR_MAX=10_000)
        text = "".join(in_full.split()).removesuffix("()")
    plugin = ModelPlugin(type(estimator).__name__, from_template)
    steps = (estimator, *estimator.get_params().values())
    has_pipeline = any(isinstance(step, Pipeline) for step in steps)
    return Model(text, Part(plugin, {"template": clone(estimator)}), takes_frames=has_pipeline)


class _FeaturesAsProbabilities:
    def fit(self, X: Array, y: Array) -> "_FeaturesAsProbabilities":
        return self

    def predict_proba(self, X: Array) -> Array:
        return X


def _already_trained() -> _FeaturesAsProbabilities:
    return _FeaturesAsProbabilities()


def given_model(text: str = "given") -> Model:
    """Stands for a model that was trained elsewhere: its features are its probabilities."""
    return Model(text, Part(ModelPlugin(text, _already_trained), {}))
