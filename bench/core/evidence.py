"""What models give and rules take. All that the engine knows of a kind is in its record here."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from .arrays import Array, Arrays, read_only
from .errors import InputError, NotApplicable, unknown
from .masses import Masses, stacked_masses
from .matrices import RowError, as_matrix, as_sets, normalised, softmax
from .members import Members, are_members, members_of
from .values import admitted

Evidence = Array | Masses | Members

# A block stays in the processor's cache between its check and its rule.
_BLOCK_CELLS = 1 << 19
_BLOCK_ROWS = 1 << 13


def blocks_of(evidence: Evidence, n_cells: int = _BLOCK_CELLS) -> list[slice]:
    step = min(_BLOCK_ROWS, 1 + n_cells // evidence.shape[1])
    return [slice(start, start + step) for start in range(0, len(evidence), step)]


class Kind(ABC):
    """A kind of evidence. Its values have `shape` (rows, classes), and can be sliced by row."""

    name: ClassVar[str]
    noun: ClassVar[str]  # for messages
    predict: ClassVar[str]  # the method by which an estimator gives it
    has_probabilities: ClassVar[bool] = False
    is_bulky: ClassVar[bool] = False  # so that a run asks for it only if a rule takes it

    def __reduce__(self) -> tuple[Any, ...]:
        return kind_named, (self.name,)

    def shaped(self, values: Any) -> Evidence:
        """A user's values in the right type and shape. Their cells are not yet checked."""
        if isinstance(values, Masses):
            raise InputError(
                f"Expected {self.noun}, but got masses. Use a rule on masses, such as eclair."
            )
        return as_matrix(values, self.noun)

    def from_logits(self, logits: Any) -> Array:
        """A user's logits as values of this kind."""
        if self not in (PROBA, MEMBERS):
            raise InputError(f"Logits give probabilities, and this rule takes {self.noun}.")
        logits = admitted(logits)
        cells = np.asarray(logits) if are_members(logits) else as_matrix(logits, "logits")
        return softmax(cells.astype(float), "logits=True")

    @abstractmethod
    def _check_cells(self, block: Any, first_row: int) -> Evidence:
        """Shaped values as valid, read-only evidence."""

    def check(self, values: Any) -> Evidence:
        return self._check_cells(self.shaped(values), 0)

    def checked_blocks(self, shaped: Evidence) -> Iterator[tuple[slice, Evidence]]:
        """As `check`, a block of rows at a time, so that the whole is never copied."""
        for rows in blocks_of(shaped):
            yield rows, self._check_cells(shaped[rows], rows.start)

    def can_come_from(self, estimator: Any) -> bool:
        return hasattr(estimator, self.predict)

    def check_serves(self, evidence: Any, rule: str) -> None:
        """Refuse valid evidence on which a rule of this kind would mean nothing."""
        return

    def from_estimator(self, estimator: Any, X: Any, n_classes: int) -> Any:
        """What a fitted estimator gives, not yet checked."""
        return getattr(estimator, self.predict)(X)

    def top_class(self, evidence: Any) -> Array | None:
        """The one class that the model would bet on for each row, if this kind names one."""
        return None

    def probabilities(self, evidence: Any) -> Array:
        """A new array (n, K), for a kind that `has_probabilities`."""
        raise InputError(f"No probabilities follow from {self.noun}.")

    def preference(self, evidence: Any) -> Array:
        """(n, K), higher for a class that the model favours more."""
        return self.probabilities(evidence) if self.has_probabilities else np.zeros(evidence.shape)

    def stacked(self, parts: Sequence[Any]) -> Evidence:
        """The rows of several models' evidence, one part below the other."""
        return read_only(np.concatenate(parts))

    def to_arrays(self, evidence: Any) -> Arrays:
        """Named arrays, which can be stored with no pickle beside those of the other kinds."""
        return {self.name: evidence}

    def from_arrays(self, arrays: Mapping[str, Array]) -> Evidence:
        return read_only(arrays[self.name])

    @abstractmethod
    def example(self, proba: Array) -> Any:
        """Values of this kind that resemble these probabilities, on which to try a plugin."""


def _with_unseen_classes(proba: Any, estimator: Any, n_classes: int) -> Any:
    """A class that training never saw gets zeros."""
    if not hasattr(estimator, "classes_"):
        return proba
    of_all = np.zeros((*np.shape(proba)[:-1], n_classes))
    of_all[..., estimator.classes_] = proba
    return of_all


class _Probabilities(Kind):
    name = "proba"
    noun = "probabilities"
    predict = "predict_proba"
    has_probabilities = True

    def shaped(self, values: Any) -> Evidence:
        return (
            MEMBERS.probabilities(MEMBERS.shaped(values))
            if are_members(values)
            else super().shaped(values)
        )

    def can_come_from(self, estimator: Any) -> bool:
        return super().can_come_from(estimator) or hasattr(estimator, MEMBERS.predict)

    def _check_cells(self, block: Array, first_row: int) -> Array:
        advice = " If these are logits, give the file as --logits, or logits=True, for a softmax."
        return read_only(normalised(block, self.noun, first_row, advice))

    def from_estimator(self, estimator: Any, X: Any, n_classes: int) -> Any:
        if not hasattr(estimator, self.predict):
            return MEMBERS.from_estimator(estimator, X, n_classes)
        return _with_unseen_classes(estimator.predict_proba(X), estimator, n_classes)

    def top_class(self, evidence: Array) -> Array:
        return np.asarray(evidence.argmax(axis=1))

    def probabilities(self, evidence: Array) -> Array:
        return evidence.copy()

    def example(self, proba: Array) -> Array:
        return proba


class _Masses(Kind):
    name = "masses"
    noun = "masses"
    predict = "predict_masses"
    has_probabilities = True

    def shaped(self, values: Any) -> Masses:
        if not isinstance(values, Masses):
            found = type(values).__name__
            raise InputError(f"Expected bench.Masses(focal, mass), but got {found}.")
        return values

    def _check_cells(self, block: Masses, first_row: int) -> Masses:
        return block  # it was checked when it was made

    def top_class(self, evidence: Masses) -> Array:
        return np.asarray(evidence.pignistic().round(12).argmax(axis=1))

    def probabilities(self, evidence: Masses) -> Array:
        return evidence.pignistic()

    def stacked(self, parts: Sequence[Masses]) -> Masses:
        return stacked_masses(parts)

    def to_arrays(self, evidence: Masses) -> Arrays:
        arrays = {"focal": evidence.focal, self.name: evidence._values}
        return arrays if evidence._places is None else arrays | {"places": evidence._places}

    def from_arrays(self, arrays: Mapping[str, Array]) -> Masses:
        return Masses(arrays["focal"], arrays[self.name], arrays.get("places"))

    def example(self, proba: Array) -> Masses:
        n_classes = proba.shape[1]
        first_two = np.arange(n_classes) < 2
        focal = np.vstack([np.eye(n_classes), first_two, np.ones(n_classes)])
        weights = np.hstack([proba, proba[:, :1], proba[:, -1:]])
        return Masses(focal, weights / weights.sum(axis=1, keepdims=True))


class _Members(Kind):
    name = "members"
    noun = "an ensemble's members"
    predict = "predict_members"
    has_probabilities = True
    is_bulky = True

    def shaped(self, values: Any) -> Members:
        return values if isinstance(values, Members) else Members(values)

    def _check_cells(self, block: Members, first_row: int) -> Members:
        return block  # it was checked when it was made

    def can_come_from(self, estimator: Any) -> bool:
        return PROBA.can_come_from(estimator)

    def check_serves(self, evidence: Members, rule: str) -> None:
        if evidence.proba.shape[1] < 2:
            raise NotApplicable(f"{rule} needs an ensemble's members, and there is one model.")

    def from_estimator(self, estimator: Any, X: Any, n_classes: int) -> Any:
        return _with_unseen_classes(members_of(estimator, X), estimator, n_classes)

    def top_class(self, evidence: Members) -> Array:
        return np.asarray(evidence.mean().argmax(axis=1))

    def probabilities(self, evidence: Members) -> Array:
        return evidence.mean()

    def stacked(self, parts: Sequence[Members]) -> Members:
        if len({part.proba.shape[1] for part in parts}) > 1:
            raise NotApplicable("The folds' ensembles differ in their number of members.")
        return Members(np.concatenate([part.proba for part in parts]))

    def to_arrays(self, evidence: Members) -> Arrays:
        return {self.name: evidence.proba}

    def from_arrays(self, arrays: Mapping[str, Array]) -> Members:
        return Members(arrays[self.name])

    def example(self, proba: Array) -> Members:
        others = [0.7 * proba + 0.3 * np.roll(proba, shift, axis=1) for shift in (1, -1)]
        return Members(np.stack([proba, *others], axis=1))


class _Scores(Kind):
    name = "scores"
    noun = "non-conformity scores"
    predict = "predict_scores"

    def _check_cells(self, block: Array, first_row: int) -> Array:
        has_nan = np.isnan(block).any(axis=1)
        if has_nan.any():
            raise RowError(self.noun, first_row + int(has_nan.argmax()), "holds a NaN.")
        return read_only(block.astype(np.float64, copy=False))

    def top_class(self, evidence: Array) -> Array:
        return np.asarray(evidence.argmin(axis=1))

    def preference(self, evidence: Array) -> Array:
        return -evidence

    def example(self, proba: Array) -> Array:
        return 1 - proba


class _Sets(Kind):
    name = "sets"
    noun = "sets"
    predict = "predict_set"

    def _check_cells(self, block: Array, first_row: int) -> Array:
        return read_only(as_sets(block, self.noun))

    def example(self, proba: Array) -> Array:
        return proba > 0.2


PROBA: Kind = _Probabilities()
MASSES: Kind = _Masses()
MEMBERS: Kind = _Members()
SCORES: Kind = _Scores()
SETS: Kind = _Sets()
KINDS = {kind.name: kind for kind in (PROBA, MASSES, MEMBERS, SCORES, SETS)}


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise unknown("kind of evidence", name, KINDS)
    return KINDS[name]
