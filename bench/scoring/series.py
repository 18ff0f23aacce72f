"""One method's results over a whole run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.status import OK
from .promise import Promise
from .records import DatasetFacts, Row

Entry = tuple[str, str]  # model, method


def _mean_of_known(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


@dataclass(frozen=True, eq=False)
class Series:
    """`rows` are in order of dataset, seed and fold. `tables` has each one's source table."""

    entry: Entry
    rows: list[Row]
    tables: list[str]

    def _of_each_table(self, metric: str) -> list[Array]:
        scores = np.array([row.score(metric) for row in self.rows])
        tables = np.array(self.tables)
        return [scores[tables == table] for table in dict.fromkeys(self.tables)]

    def by_table(self, metric: str, n_splits: int) -> Array:
        """(tables, splits), with the variants of a table averaged. It needs every run."""
        each = self._of_each_table(metric)
        return np.array([scores.reshape(-1, n_splits).mean(axis=0) for scores in each])

    def mean(self, metric: str) -> float:
        """Each table counts once, by its runs that have a value."""
        means = [_mean_of_known(scores) for scores in self._of_each_table(metric)]
        return _mean_of_known(np.array(means))

    def why_unranked(self, metric: str) -> str:
        missing = [row for row in self.rows if np.isnan(row.score(metric))]
        if not missing:
            return ""
        first = missing[0]
        if first.status == OK:
            why = f"{metric} is undefined"
        else:
            why = f"{first.status}: {first.reason.rstrip('.')}"
        return (
            f"{len(missing)} of {len(self.rows)} runs are missing, and left out of its means. "
            f"On {first.split.dataset}, {why}."
        )

    @property
    def promise(self) -> Promise | None:
        return next((row.promise for row in self.rows if row.promise), None)

    @property
    def guarantee(self) -> float:
        levels = [row.guarantee for row in self.rows if row.guarantee is not None]
        return max(levels, default=np.nan)


def by_method(rows: Sequence[Row], datasets: Sequence[DatasetFacts]) -> list[Series]:
    table_of = {dataset.name: dataset.source for dataset in datasets}
    rows_of: dict[Entry, list[Row]] = defaultdict(list)
    for row in rows:
        rows_of[row.model, row.method].append(row)
    return [
        Series(entry, own, [table_of[row.split.dataset] for row in own])
        for entry, own in sorted(rows_of.items())
    ]
