"""Training a model on features, and getting its evidence."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier

from ..core.errors import InputError, MethodError, NotApplicable
from ..core.evidence import KINDS, Array, Evidence, checked, read_only
from ..core.labels import encode
from ..plugins.parts import Part
from .preparation import Preparation

_PREDICT = {"proba": "predict_proba", "masses": "predict_masses", "scores": "predict_scores", "sets": "predict_set"}


@dataclass(frozen=True)
class Model:
    """A model with its parameters.

    base: the model that it is built over.
    embedder: the model whose embedding it learns on, in place of the features.
    takes_frames: it holds a user's pipeline, which prepares the features itself.
    given: it was trained elsewhere, and the dataset holds its probabilities.
    """

    text: str
    part: Part
    base: "Model | None" = None
    embedder: "Model | None" = None
    takes_frames: bool = False
    given: bool = False

    @property
    def is_users(self) -> bool:
        """Whether it is a classifier that a user passed in, and not a plugin."""
        return self.part.plugin.function is from_template

    @property
    def gives(self) -> tuple[str, ...]:
        return self.part.plugin.gives


def from_template(seed: int, *, template: Any) -> Any:
    """A user's scikit-learn classifier, with the seed wherever its `random_state` is None."""
    unset = [key for key, value in template.get_params().items() if key.endswith("random_state") and value is None]
    return clone(template).set_params(**dict.fromkeys(unset, seed))


def _renumber_weights(estimator: Any, classes: Sequence[Any] | None) -> None:
    """A user's `class_weight` names classes as the data does, but the estimator will see 0..K-1."""
    for key, weights in estimator.get_params().items():
        if key.endswith("class_weight") and isinstance(weights, dict):
            if classes is None:
                raise NotApplicable("class_weight names single classes, so it cannot serve a model of set labels.")
            numbers = encode(list(weights), (len(weights), len(classes)), classes).tolist()
            estimator.set_params(**{key: dict(zip(numbers, weights.values(), strict=True))})


def no_progress(done: int, total: int) -> None:
    """The `progress` of a model that nobody watches."""


@dataclass
class Checkpoint:
    """Where a model keeps named arrays from which it can resume. `load()` gives the last ones saved, or None."""

    earlier: Mapping[str, Array] | None = None
    keep: Callable[[Mapping[str, Array]], None] | None = None

    def load(self) -> Mapping[str, Array] | None:
        return self.earlier

    def save(self, arrays: Mapping[str, Array]) -> None:
        if self.keep:
            self.keep(arrays)


def build(model: Model, seed: int = 0, **inputs: Any) -> Any:
    """The unfitted estimator."""
    base = model.base and partial(Trained, model.base, seed=seed)
    return model.part.plugin(params=model.part.params, seed=seed, base=base, **inputs)


def _with_probabilities(classifier: Any, y: Array, seed: int) -> Any:
    """Platt scaling within the training rows, for a classifier that has only a decision function."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    dealt = shuffled[np.argsort(y[shuffled], kind="stable")]
    alone = np.flatnonzero(np.bincount(y)[y] == 1)  # every fold must train on every class
    folds = [(np.union1d(np.setdiff1d(dealt, dealt[k::5]), alone), dealt[k::5]) for k in range(min(5, len(y)))]
    return CalibratedClassifierCV(classifier, cv=folds, ensemble=False)


class Trained:
    """A model fitted to labels 0..K-1. Its evidence has all K columns, whichever classes training saw."""

    def __init__(
        self,
        model: Model,
        X: Any,
        y: Array,
        n_classes: int,
        *,
        seed: int,
        classes: Sequence[Any] | None = None,
        progress: Callable[[int, int], None] = no_progress,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.name, self.n_classes = model.text, n_classes
        own_preparation = issparse(X) or (model.takes_frames and isinstance(X, pd.DataFrame | pd.Series))
        self.prepare = None if own_preparation else Preparation(X, "categorical" in model.part.plugin.inputs)
        self.estimator = build(
            model,
            seed,
            n_classes=n_classes,
            categorical=self.prepare and self.prepare.categorical,
            progress=progress,
            checkpoint=checkpoint or Checkpoint(),
        )
        if model.is_users:
            _renumber_weights(self.estimator, classes)
        features = self._features(X)
        if model.gives == ("proba",) and ((y == y[0]).all() or (self.prepare and (features == features[0]).all())):
            message = (
                "The training rows have one class or only constant features, so the model gives class frequencies."
            )
            warnings.warn(message, stacklevel=2)
            self.estimator = DummyClassifier()
        elif not hasattr(self.estimator, "predict_proba") and hasattr(self.estimator, "decision_function"):
            self.estimator = _with_probabilities(self.estimator, y, seed)
        for needed in ("fit", *(_PREDICT[kind] for kind in model.gives)):
            if not hasattr(self.estimator, needed):
                raise MethodError(f"The model {self.name} must return an estimator with a method {needed}().")
        self.estimator.fit(features, read_only(y))

    def _features(self, X: Any) -> Any:
        return self.prepare(X) if self.prepare else X.copy()

    def evidence(self, kind: str, X: Any) -> Evidence:
        values = getattr(self.estimator, _PREDICT[kind])(self._features(X))
        if kind == "proba" and hasattr(self.estimator, "classes_"):
            seen, values = values, np.zeros((len(values), self.n_classes))
            values[:, self.estimator.classes_] = seen
        try:
            evidence = checked(kind, values)
        except InputError as error:
            raise MethodError(f"The model {self.name} gave invalid {KINDS[kind]}. {error}") from error
        if evidence.shape != (X.shape[0], self.n_classes):
            raise MethodError(f"The model {self.name} gave shape {evidence.shape}, not {(X.shape[0], self.n_classes)}.")
        return evidence

    def predict_proba(self, X: Any) -> Evidence:
        return self.evidence("proba", X)

    def embed(self, X: Any) -> Array:
        return np.asarray(self.estimator.embed(self._features(X)))
