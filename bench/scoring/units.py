"""What a bootstrap draws: test rows or groups of them, with their sums of scores and counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy

from ..core.arrays import Array
from .metrics import Grouped


@dataclass(frozen=True, eq=False)
class Units:
    """Most units score alike, so drawing counts of the distinct ones is far quicker.

    distinct: a dense or sparse matrix. Each row has a unit's sums, and then its counts.
    counts: how many units are like each. Their order does not depend on that of the columns.
    shape: of the sums, (seeds, variants, methods, m).
    """

    distinct: Any
    counts: Array
    shape: tuple[int, ...]

    @classmethod
    def _of(cls, units: Any, signatures: Any, shape: tuple[int, ...]) -> "Units":
        in_order_met, _ = pd.factorize(signatures)
        _, first_rows, counts = np.unique(in_order_met, return_index=True, return_counts=True)
        return cls(units[first_rows], counts, shape)

    @classmethod
    def of_scores(cls, scores: Array, groups: Array | None = None) -> "Units":
        """`scores` is (rows, seeds, variants, methods, m), NaN where a row does not count.

        Rows that share one of `groups` are one unit.
        """
        flat = scores.reshape(len(scores), -1)
        units = np.hstack([np.nan_to_num(flat), ~np.isnan(flat)])
        if groups is not None:
            units = np.asarray(pd.DataFrame(units).groupby(groups).sum())
        hashes = pd.util.hash_pandas_object(pd.DataFrame(units), index=False)
        return cls._of(units, hashes, scores.shape[1:])

    @classmethod
    def of_classes(cls, scores: Array, labels: Array) -> "Units":
        """Each row is a unit, with the mean scores of its class."""
        flat = scores.reshape(len(scores), -1)
        classes = pd.DataFrame(np.hstack([np.nan_to_num(flat), ~np.isnan(flat)])).groupby(labels)
        return cls(np.asarray(classes.mean()), np.asarray(classes.size()), scores.shape[1:])

    @classmethod
    def of_grouped(
        cls, results: list[Grouped], shape: tuple[int, ...], groups: Array | None
    ) -> "Units":
        """The same, and never dense. `results` are in the order of `shape`, less its last axis."""
        sums, counts = [], []
        for result in results:
            rows = result.counted
            cells = rows, result.groups[rows]
            sums.append(scipy.sparse.csr_array((result.scores[rows], cells), result.shape))
            counts.append(scipy.sparse.csr_array((np.ones(len(rows)), cells), result.shape))
        units = scipy.sparse.hstack(sums + counts, format="csr")
        if groups is not None:
            _, numbers = np.unique(groups, return_inverse=True)
            cells = numbers, np.arange(len(numbers))
            units = scipy.sparse.csr_array((np.ones(len(numbers)), cells)) @ units
        units.eliminate_zeros()
        units.sort_indices()
        columns, values = (np.split(own, units.indptr[1:-1]) for own in (units.indices, units.data))
        signatures = [a.tobytes() + b.tobytes() for a, b in zip(columns, values, strict=True)]
        return cls._of(units, np.array(signatures, dtype=object), shape)
