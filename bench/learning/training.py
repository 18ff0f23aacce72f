"""Training a model on features, and getting its evidence."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from ..core.arrays import Array, plain, read_only
from ..core.errors import InputError, MethodError, raise_if_out_of_memory
from ..core.evidence import MEMBERS, PROBA, Evidence, Kind
from ..core.messages import one_line, warn
from ..core.values import admitted
from ..plugins.base import call_with
from .model import Model
from .preparation import Filling, Preparation, has_text, is_table, with_text_names
from .users_estimators import (
    groups_argument,
    names_columns,
    renumber_weights,
    unfitted_copy,
    weights_argument,
)

_PLATT_FOLDS = 5
_ENCODED = "its text columns are one-hot encoded"
_FILLED = "missing numbers get the median of the training rows"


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


def _base_trainer(model: Model, seed: int) -> Callable[..., "Trained"] | None:
    return partial(Trained, model.base, seed=seed) if model.base else None


def build(model: Model, seed: int = 0, **inputs: Any) -> Any:
    """The unfitted estimator."""
    base = _base_trainer(model, seed)
    return model.plugin(params=model.part.params, seed=seed, base=base, **inputs)


def _preparation(model: Model, X: Any) -> Preparation | None:
    if issparse(X) or model.passes_input_on:
        return None
    return Preparation(X, as_codes="categorical" in model.plugin.inputs)


def shared_step(
    model: Model,
    X: Any,
    y: Array,
    n_classes: int,
    seed: int,
    progress: Callable[[int, int], None] = no_progress,
) -> Array:
    """What the model's `share` gives on the training rows."""
    assert model.plugin.share
    prepare = _preparation(model, X)
    offered = {
        "seed": seed,
        "n_classes": n_classes,
        "base": _base_trainer(model, seed),
        "categorical": prepare.categorical if prepare else None,
        "progress": progress,
        **model.shared_params,
    }
    features = prepare(admitted(X)) if prepare else _untouched(X)
    shared = np.asarray(call_with(model.plugin.share, offered, features, read_only(y)))
    if shared.dtype.kind not in "biuf":
        raise MethodError(f"The share step of {model.plugin.name} must give an array of numbers.")
    return shared


@dataclass
class SharedWork:
    """What the settings of one model have in common on the same rows, so that it is done once."""

    embedders: dict[Model, "Trained"] = field(default_factory=dict)
    shared: dict[str, Array] = field(default_factory=dict)

    @staticmethod
    def key(model: Model) -> str:
        return repr((model.shared_params, [link.text for link in model.chain()[1:]]))


def _with_probabilities(classifier: Any, y: Array, seed: int) -> Any:
    """Platt scaling within the training rows, for a classifier with only a decision function."""
    from sklearn.calibration import CalibratedClassifierCV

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


def _are_all_alike(rows: Any) -> bool:
    """Of numbers alone. Other rows are for their estimator to judge."""
    if isinstance(rows, pd.DataFrame) and not has_text(rows):
        rows = rows.to_numpy(float, na_value=np.nan)
    if not (isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf" and len(rows)):
        return False
    return bool((rows == rows[0]).all())


def _unrouted() -> Any:
    """Each argument of `fit` names its own way to the step that takes it."""
    from sklearn import config_context

    return config_context(enable_metadata_routing=False)


def _untouched(X: Any) -> Any:
    """A copy where one can be made, as an estimator may write into what other models share."""
    return X.copy() if hasattr(X, "copy") else X


class Trained:
    """A model fitted to labels 0..K-1. Its evidence has K columns, whichever classes it saw.

    prepare: what all its input goes through, if anything.
    filling: what input with missing numbers goes through, if a user's classifier refuses it.
    details: what its plugin says of the training.
    """

    embedder: "Trained | None" = None
    filling: Filling | None = None
    details: Mapping[str, Any] = MappingProxyType({})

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
        shared_work: SharedWork | None = None,
        weights: Array | None = None,
        groups: Array | None = None,
    ) -> None:
        done = shared_work or SharedWork()
        self.name = model.text
        self.n_classes = n_classes
        self.prepare: Callable[[Any], Any] | None = None
        if model.embedder:
            if model.embedder not in done.embedders:
                done.embedders[model.embedder] = Trained(model.embedder, X, y, n_classes, seed=seed)
            self.embedder = done.embedders[model.embedder]
            X = self.embedder.embed(X)
        if model.is_users:
            self._fit_users(model, X, y, seed, classes, weights, groups)
            return

        self.prepare = preparation = _preparation(model, X)
        key = SharedWork.key(model)
        if model.plugin.share and key not in done.shared:
            done.shared[key] = shared_step(model, X, y, n_classes, seed, progress)
        estimator = build(
            model,
            seed,
            n_classes=n_classes,
            categorical=preparation.categorical if preparation else None,
            progress=progress,
            checkpoint=checkpoint or Checkpoint(),
            shared=read_only(done.shared[key]) if model.plugin.share else None,
        )
        self._fit(estimator, model.gives, X, y, seed, weights, groups)
        if model.plugin.details and self.estimator is estimator:
            details = dict(model.plugin.details(estimator))
            self.details = plain(details, f"The details of {model.plugin.name}")

    def _fit_users(
        self,
        model: Model,
        X: Any,
        y: Array,
        seed: int,
        classes: Sequence[Any] | None,
        weights: Array | None,
        groups: Array | None,
    ) -> None:
        """On the rows as they are. Only if it refuses them are they prepared."""
        estimator = build(model, seed)
        renumber_weights(estimator, classes)
        table = admitted(X)
        if is_table(table):
            self.filling = Filling(table)
        refusals: list[Exception] = []
        for prepare, remedy in self._ways_to_offer(X, table, estimator):
            self.prepare = prepare
            try:
                self._fit(unfitted_copy(estimator), model.gives, X, y, seed, weights, groups)
            except Exception as refusal:  # each library has errors of its own
                raise_if_out_of_memory(refusal)
                refusals.append(refusal)
                continue
            if remedy:
                self._tell(remedy, refusals[0])
            return
        raise refusals[-1]

    def _ways_to_offer(self, X: Any, table: Any, estimator: Any) -> Iterator[tuple[Any, str]]:
        """Each changes the rows more than the last, and comes with what a user must be told."""
        yield None, ""
        is_frame = isinstance(table, pd.DataFrame)
        if is_frame and (table is not X or len(set(map(type, table.columns))) > 1):
            yield with_text_names, ""
        has_gaps = self.filling is not None and self.filling.changes(table)
        if has_text(table) and not names_columns(estimator):
            yield Preparation(table, as_codes=False, fills=False), _ENCODED
            if has_gaps:
                yield Preparation(table, as_codes=False), f"{_ENCODED}, and {_FILLED}"
        elif has_gaps:
            yield self.filling, _FILLED

    def _tell(self, remedy: str, refusal: Exception) -> None:
        first_sentence, _, _ = one_line(refusal).partition(". ")
        warn(f"{self.name} cannot take the rows as they are ({first_sentence[:120]}), so {remedy}.")

    def _fit(
        self,
        estimator: Any,
        gives: tuple[Kind, ...],
        X: Any,
        y: Array,
        seed: int,
        weights: Array | None,
        groups: Array | None,
    ) -> None:
        features = self._prepared(X)
        gives_others = set(gives) - {PROBA, MEMBERS}
        if not gives_others and (_are_all_alike(y) or _are_all_alike(features)):
            warn(
                "The training rows have one class or only constant features, "
                "so the model gives class frequencies."
            )
            from sklearn.dummy import DummyClassifier

            estimator = DummyClassifier()
        elif hasattr(estimator, "decision_function") and not hasattr(estimator, PROBA.predict):
            estimator = _with_probabilities(estimator, y, seed)
        lacked = [] if hasattr(estimator, "fit") else ["fit"]
        lacked += [kind.predict for kind in gives if not kind.can_come_from(estimator)]
        if lacked:
            raise MethodError(
                f"The model {self.name} must return an estimator with a method {lacked[0]}()."
            )
        arguments = {} if weights is None else {self._weights_argument(estimator): weights}
        if groups is not None and (name := groups_argument(estimator)):
            arguments[name] = groups
        with _unrouted() if arguments else nullcontext():
            estimator.fit(features, read_only(y), **arguments)
        self.estimator = estimator

    def _weights_argument(self, estimator: Any) -> str:
        from sklearn.calibration import CalibratedClassifierCV

        is_scaled = isinstance(estimator, CalibratedClassifierCV)
        is_taken = weights_argument(estimator.estimator) == "sample_weight" if is_scaled else True
        argument = weights_argument(estimator)
        if not (argument and is_taken) or self.embedder:
            raise InputError(f"The model {self.name} cannot take sample_weight.")
        return argument

    def _prepared(self, X: Any) -> Any:
        return self.prepare(admitted(X)) if self.prepare else _untouched(X)

    def _features(self, X: Any) -> Any:
        return self._prepared(self.embedder.embed(X) if self.embedder else X)

    def _values(self, kind: Kind, X: Any) -> Any:
        """A number may be missing here although none was in training."""
        try:
            return kind.from_estimator(self.estimator, self._features(X), self.n_classes)
        except Exception as refusal:
            raise_if_out_of_memory(refusal)
            table = admitted(X)
            if not (self.filling and is_table(table) and self.filling.changes(table)):
                raise
            filled = self._features(self.filling(table))
            values = kind.from_estimator(self.estimator, filled, self.n_classes)
            self._tell(_FILLED, refusal)
            return values

    def evidence(self, kind: Kind, X: Any) -> Evidence:
        values = self._values(kind, X)
        try:
            evidence = kind.check(values)
        except InputError as error:
            raise MethodError(f"The model {self.name} gave invalid {kind.noun}. {error}") from error
        expected = (X.shape[0] if hasattr(X, "shape") else len(X)), self.n_classes
        if evidence.shape != expected:
            raise MethodError(f"The model {self.name} gave shape {evidence.shape}, not {expected}.")
        return evidence

    def predict_proba(self, X: Any) -> Evidence:
        return self.evidence(PROBA, X)

    def embed(self, X: Any) -> Array:
        return np.asarray(self.estimator.embed(self._features(X)))
