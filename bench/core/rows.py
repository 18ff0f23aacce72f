"""Rows as a rule meets them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from .arrays import Array, by_column_if_narrow, read_only
from .evidence import Evidence, blocks_of
from .inputs import Context
from .labels import UNKNOWN

_GROUP_STREAM = 6  # with a seed, it starts a stream of its own
_CACHED_CELLS = 1 << 15


def _scramble(bits: Array) -> Array:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014), in place."""
    shifted = bits >> 30
    bits ^= shifted
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= np.right_shift(bits, 27, out=shifted)
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= np.right_shift(bits, 31, out=shifted)
    return bits


@lru_cache(maxsize=8)
def _salts(seed: int, n_classes: int) -> Array:
    return np.random.SeedSequence(seed).generate_state(n_classes, np.uint64)


def _cell_hash_sums(cells: Array, seed: int) -> Array:
    # Single precision hides the last digits, in which a model's output can vary with the batch.
    rounded = by_column_if_narrow(cells.astype(np.float32))
    rounded += 0  # which turns −0.0 into 0.0
    bits = rounded.view(np.uint32).astype(np.uint64)
    bits += _salts(seed, cells.shape[1])
    return np.asarray(_scramble(bits).sum(axis=1))


def uniform(cells: Array, seed: int, repeats: Array | None = None) -> Array:
    """One number in [0, 1) for each row, (n, 1), hashed from the seed and the row."""
    sums = np.empty((len(cells), 1), np.uint64)
    for rows in blocks_of(cells, _CACHED_CELLS):
        sums[rows, 0] = _cell_hash_sums(cells[rows], seed)
    if repeats is not None:  # 0 stays 0
        sums[:, 0] += _scramble(repeats.astype(np.uint64))
    return np.asarray((_scramble(sums) >> 11) / 2.0**53)  # the 53 bits that a float can hold


@dataclass(frozen=True, eq=False)
class Rows:
    """Checked evidence, with the seed of any random draw on it. Test rows go no further."""

    evidence: Evidence
    seed: int
    context: Context = field(default_factory=Context, kw_only=True)

    def __len__(self) -> int:
        return len(self.evidence)

    @property
    def n_classes(self) -> int:
        return int(self.evidence.shape[1])

    @cached_property
    def uniform(self) -> Array:
        """Each row's own random number in [0, 1), (n, 1)."""
        assert isinstance(self.evidence, np.ndarray)
        return read_only(uniform(self.evidence, self.seed, self.context.get("repeats")))

    def take(self, rows: slice | Array) -> Self:
        evidence = self.evidence[rows]
        if isinstance(evidence, np.ndarray):
            evidence = read_only(evidence)
        labels: dict[str, Any] = {"y": self.y[rows]} if isinstance(self, LabelledRows) else {}
        few = replace(self, evidence=evidence, context=self.context.take(rows), **labels)
        if "uniform" in vars(self):  # hashing the rows is much of a randomised rule's time
            vars(few)["uniform"] = self.uniform[rows]
        return few

    def blocks(self) -> Iterator[tuple[slice, Self]]:
        return ((place, self.take(place)) for place in blocks_of(self.evidence))


@dataclass(frozen=True, eq=False)
class LabelledRows(Rows):
    """Calibration rows. Their labels `y` are column numbers, or UNKNOWN.

    is_out_of_fold: their evidence is from the models of other folds, and not from the one that
        answers new rows.
    """

    y: Array
    is_out_of_fold: bool = field(default=False, kw_only=True)

    @property
    def may_be_unknown(self) -> bool:
        """Whether new rows can have a label outside the classes."""
        return "unknown_labels" in self.context or bool((self.y == UNKNOWN).any())

    @property
    def known(self) -> "LabelledRows":
        """Those whose label is a class."""
        rows = np.flatnonzero(self.y != UNKNOWN)
        return self if len(rows) == len(self) else self.take(rows)


def one_of_each_group(groups: Array, seed: int) -> Array:
    """Rows that are independent of each other, drawn with no regard to their labels."""
    shuffled = np.random.default_rng([seed, _GROUP_STREAM]).permutation(len(groups))
    _, first = np.unique(groups[shuffled], return_index=True)
    return np.sort(shuffled[first])
