"""Training a model on features, and getting its evidence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier

from ..core.arrays import Array, read_only
from ..core.errors import InputError, MethodError, NotApplicable
from ..core.evidence import PROBA, Evidence, Kind
from ..core.labels import encode
from ..core.messages import warn
from .model import Model
from .preparation import Preparation

_PLATT_FOLDS = 5


def no_progress(done: int, total: int) -> None:
    """The `progress` of a model that nobody watches."""


@dataclass
class Checkpoint:
    """Where a model keeps named arrays from which it can resume."""

    earlier: Mapping[str, Array] | None = None
    keep: Callable[[Mapping[str, Array]], None] | None = None

    def load(self) -> Mapping[str, Array] | None:
        """The last ones saved, or None."""
        return self.earlier

    def save(self, arrays: Mapping[str, Array]) -> None:
        if self.keep:
            self.keep(arrays)


def build(model: Model, seed: int = 0, **inputs: Any) -> Any:
    """The unfitted estimator."""
    train_base = partial(Trained, model.base, seed=seed) if model.base else None
    return model.plugin(params=model.part.params, seed=seed, base=train_base, **inputs)


def _renumber_weights(estimator: Any, classes: Sequence[Any] | None) -> None:
    """A user's `class_weight` names classes as the data does, but the estimator will see 0..K-1."""
    for key, weights in estimator.get_params().items():
        if not (key.endswith("class_weight") and isinstance(weights, dict)):
            continue
        if classes is None:
            raise NotApplicable(
                "class_weight names single classes, so it cannot serve a model of set labels."
            )
        numbers = encode(list(weights), (len(weights), len(classes)), classes)
        renumbered = dict(zip(numbers.tolist(), weights.values(), strict=True))
        estimator.set_params(**{key: renumbered})


def _with_probabilities(classifier: Any, y: Array, seed: int) -> Any:
    """Platt scaling within the training rows, for a classifier with only a decision function."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    alone_in_class = np.flatnonzero(np.bincount(y)[y] == 1)
    folds = []
    for fold in range(min(_PLATT_FOLDS, len(y))):
        held = by_class[fold::_PLATT_FOLDS]
        others = np.setdiff1d(by_class, held)
        kept = np.union1d(others, alone_in_class)  # every fold must train on every class
        folds.append((kept, held))
    return CalibratedClassifierCV(classifier, cv=folds, ensemble=False)


def _are_all_alike(rows: Array) -> bool:
    return len(rows) > 0 and bool((rows == rows[0]).all())


def _prepares_its_own(model: Model, X: Any) -> bool:
    is_frame = isinstance(X, pd.DataFrame | pd.Series)
    return bool(issparse(X)) or (model.takes_frames and is_frame)


class Trained:
    """A model fitted to labels 0..K-1. Its evidence has K columns, whichever classes it saw."""

    embedder: "Trained | None" = None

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
        self.name = model.text
        self.n_classes = n_classes
        if model.embedder:
            self.embedder = Trained(model.embedder, X, y, n_classes, seed=seed)
            X = self.embedder.embed(X)
        self.prepare = None
        if not _prepares_its_own(model, X):
            self.prepare = Preparation(X, as_codes="categorical" in model.plugin.inputs)
        self.estimator = build(
            model,
            seed,
            n_classes=n_classes,
            categorical=self.prepare.categorical if self.prepare else None,
            progress=progress,
            checkpoint=checkpoint or Checkpoint(),
        )
        if model.is_users:
            _renumber_weights(self.estimator, classes)
        self._fit(model.gives, self._prepared(X), y, seed)

    def _fit(self, gives: tuple[Kind, ...], features: Any, y: Array, seed: int) -> None:
        if gives == (PROBA,) and self._cannot_learn(features, y):
            warn(
                "The training rows have one class or only constant features, "
                "so the model gives class frequencies."
            )
            self.estimator = DummyClassifier()
        elif self._has("decision_function") and not self._has(PROBA.predict):
            self.estimator = _with_probabilities(self.estimator, y, seed)
        for method in ("fit", *(kind.predict for kind in gives)):
            if not self._has(method):
                raise MethodError(
                    f"The model {self.name} must return an estimator with a method {method}()."
                )
        self.estimator.fit(features, read_only(y))

    def _cannot_learn(self, features: Any, y: Array) -> bool:
        return _are_all_alike(y) or (self.prepare is not None and _are_all_alike(features))

    def _has(self, method: str) -> bool:
        return hasattr(self.estimator, method)

    def _prepared(self, X: Any) -> Any:
        return self.prepare(X) if self.prepare else X.copy()

    def _features(self, X: Any) -> Any:
        return self._prepared(self.embedder.embed(X) if self.embedder else X)

    def evidence(self, kind: Kind, X: Any) -> Evidence:
        values = kind.from_estimator(self.estimator, self._features(X), self.n_classes)
        try:
            evidence = kind.check(values)
        except InputError as error:
            raise MethodError(f"The model {self.name} gave invalid {kind.noun}. {error}") from error
        expected = X.shape[0], self.n_classes
        if evidence.shape != expected:
            raise MethodError(f"The model {self.name} gave shape {evidence.shape}, not {expected}.")
        return evidence

    def predict_proba(self, X: Any) -> Evidence:
        return self.evidence(PROBA, X)

    def embed(self, X: Any) -> Array:
        return np.asarray(self.estimator.embed(self._features(X)))
