"""What a model gives: on all its rows, and as one split sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Array, Arrays, from_under, unpack_json
from ..core.compact import Selection
from ..core.errors import MethodError
from ..core.evidence import Evidence, Kind, blocks_of
from ..core.hashing import content_hash
from ..core.timing import Seconds
from ..learning.model import Model
from ..plugins.base import Params


@dataclass(frozen=True, eq=False)
class Output:
    """A model's evidence of one kind on one split, as `kind.check` takes it."""

    kind: Kind
    calibration: Any
    test: Any

    @cached_property
    def digest(self) -> str:
        of_calibration = self.kind.to_arrays(self.calibration).values()
        of_test = self.kind.to_arrays(self.test).values()
        return content_hash(*of_calibration, *of_test)

    @cached_property
    def top(self) -> Array | None:
        return self.kind.top_class(self.test)


@dataclass(frozen=True, eq=False)
class _Selected(Output):
    of: "AllRows"

    @cached_property
    def digest(self) -> str:
        return content_hash(self.of.digest, self.calibration.rows, self.test.rows)

    @cached_property
    def top(self) -> Array:
        return np.asarray(self.of.top[self.test.rows])


class AllRows:
    """The evidence on every row of a model that was trained elsewhere. No split copies it."""

    def __init__(self, kind: Kind, evidence: Evidence) -> None:
        self._kind = kind
        (self._cells,) = kind.to_arrays(evidence).values()
        self.digest = content_hash(self._cells)
        tops = [np.asarray(kind.top_class(evidence[rows])) for rows in blocks_of(evidence)]
        self.top = np.concatenate(tops)

    def on(self, calibration: Array, test: Array) -> Output:
        parts = Selection(self._cells, calibration), Selection(self._cells, test)
        return _Selected(self._kind, *parts, self)


@dataclass(frozen=True, eq=False)
class Learned:
    """All that one training gave.

    arrays: as `train` stores them.
    borrowed: the `seconds` of the work that it shares with other models, such as an embedder's.
    """

    arrays: Arrays
    n_calibration: int
    borrowed: Sequence[Array]

    @property
    def seconds(self) -> Array:
        """To train, to answer for the calibration rows, and then for each set of test rows."""
        return self.arrays["seconds"]

    @property
    def embedding(self) -> list[Array]:
        """Of the rows of `Training.features`, if the model embeds."""
        return [self.arrays[f"embedding.{part}"] for part in range(len(self.seconds))]

    @cached_property
    def embedding_digest(self) -> str:
        return content_hash(*self.embedding)

    def _evidence(self, kind: Kind, test: int) -> Evidence:
        arrays = from_under(f"test.{test}", self.arrays)
        if "refusal" in arrays:
            raise MethodError(unpack_json(arrays["refusal"]))
        return kind.from_arrays(arrays)

    def seen_by(self, model: Model, calibration: Array, test: int) -> "Seen":
        """With the calibration rows at these places, and that set of test rows."""
        outputs = {}
        for kind in model.gives:
            first = self._evidence(kind, 0)
            is_whole = len(calibration) == self.n_calibration
            held = first[: self.n_calibration] if is_whole else kind.check(first[calibration])
            tested = self._evidence(kind, test) if test else first[self.n_calibration :]
            outputs[kind] = Output(kind, held, tested)
        share_held = len(calibration) / max(self.n_calibration, 1)
        own, *borrowed = (
            Seconds(train, tune * share_held, predict[test])
            for train, tune, *predict in (self.seconds, *self.borrowed)
        )
        return Seen(outputs, unpack_json(self.arrays["details"]), own, frozenset(borrowed))


@dataclass(frozen=True, eq=False)
class Seen:
    """What a trained model gives on one split."""

    outputs: Mapping[Kind, Output]
    details: Params
    seconds: Seconds
    borrowed: frozenset[Seconds]
