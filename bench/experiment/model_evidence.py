"""A model's evidence on all the rows that it answers for, from which each split takes its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, equal_rows
from ..core.compact import Selection
from ..core.design import Seconds
from ..core.evidence import Evidence, Kind, blocks_of
from ..core.hashing import content_hash
from ..core.inputs import Context
from ..plugins.base import Params


class EvidenceTable:
    """One kind of evidence on some rows. No split copies it."""

    def __init__(self, kind: Kind, arrays: Mapping[str, Array]) -> None:
        self._kind = kind
        self._evidence = kind.from_arrays(arrays)
        self._arrays = list(kind.to_arrays(self._evidence).values())

    @cached_property
    def digest(self) -> str:
        return content_hash(*self._arrays)

    @cached_property
    def top(self) -> Array | None:
        blocks = blocks_of(self._evidence)
        tops: list[Any] = [self._kind.top_class(self._evidence[rows]) for rows in blocks]
        return None if tops[0] is None else np.concatenate(tops)

    @cached_property
    def repeats(self) -> Array:
        """How many rows before each are equal to it, as the hash of its random number sees them."""
        cells = self._evidence
        if not isinstance(cells, np.ndarray):
            return np.zeros(len(cells), dtype=int)
        numbers = pd.Series(equal_rows(row.astype(np.float32) for row in cells))
        return np.asarray(numbers.groupby(numbers).cumcount())

    def top_as_sets(self, rows: Array) -> Array:
        assert self.top is not None
        return np.asarray(self.top[rows, None] == np.arange(self._evidence.shape[1]))

    def evidence(self, rows: Array) -> Evidence:
        return self._evidence[rows]

    def known_of(self, rows: Array) -> Context:
        """Their probabilities, if it has any, as a metric is given them."""
        has_any = self._kind.has_probabilities
        return Context(
            {"proba": self._kind.probabilities(self._evidence[rows]) if has_any else None}
        )

    def take(self, rows: Array) -> Any:
        """As `kind.check` takes it."""
        return Selection(self._arrays[0], rows) if len(self._arrays) == 1 else self._evidence[rows]


@dataclass(frozen=True, eq=False)
class SplitEvidence:
    """The calibration rows and the test rows, each as a table and the rows' places in it."""

    calibration_table: EvidenceTable
    calibration_rows: Array
    test_table: EvidenceTable
    test_rows: Array

    @property
    def calibration(self) -> Any:
        return self.calibration_table.take(self.calibration_rows)

    @property
    def test(self) -> Any:
        return self.test_table.take(self.test_rows)

    @property
    def top(self) -> Array | None:
        """Of the test rows."""
        top = self.test_table.top
        return None if top is None else top[self.test_rows]

    @property
    def calibration_top(self) -> Array | None:
        top = self.calibration_table.top
        return None if top is None else top[self.calibration_rows]

    @property
    def digest(self) -> str:
        tables = self.calibration_table.digest, self.test_table.digest
        return content_hash(*tables, self.calibration_rows, self.test_rows)


class TopClasses(SplitEvidence):
    """The same rows, each as the set of its top class alone."""

    @property
    def calibration(self) -> Array:
        return self.calibration_table.top_as_sets(self.calibration_rows)

    @property
    def test(self) -> Array:
        return self.test_table.top_as_sets(self.test_rows)


@dataclass(frozen=True, eq=False)
class ModelEvidence:
    """tables: for each set of test rows, by kind; or else why the model refused those rows.
    seconds: to train, to answer for the calibration rows, and then for each set of test rows.
    borrowed: the same, of the work that it shares with other models, such as an embedder's.
    embedding: of the rows of `ModelInputs.features`, if the model embeds.
    folds, out_of_fold: with a `Crossing`, what its models gave, and its rows' evidence from them.
    """

    tables: Sequence[Mapping[Kind, EvidenceTable] | str]
    details: Params = field(default_factory=dict)
    seconds: Array = field(default_factory=lambda: np.zeros(3))
    borrowed: Sequence[Array] = ()
    embedding: Sequence[Array] = ()
    folds: Sequence["ModelEvidence"] = ()
    out_of_fold: Mapping[Kind, EvidenceTable] = field(default_factory=dict)

    def table(self, test: int, kind: Kind) -> EvidenceTable:
        tables = self.tables[test]
        assert not isinstance(tables, str)
        return tables[kind]

    def refusal(self, test: int) -> str | None:
        tables = self.tables[test]
        return tables if isinstance(tables, str) else None

    @cached_property
    def embedding_digest(self) -> str:
        return content_hash(*self.embedding)

    def times(self, test: int, share_held: float) -> tuple[Seconds, frozenset[Seconds]]:
        """Its own and the borrowed ones, for one set of test rows and a share of the others."""
        own, *borrowed = (
            Seconds(train, tune * share_held, predict[test])
            for train, tune, *predict in (self.seconds, *self.borrowed)
        )
        return own, frozenset(borrowed)
