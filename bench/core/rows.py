"""Rows as a rule meets them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .arrays import Array, read_only
from .costs import Costs
from .errors import InputError, NotApplicable
from .evidence import Evidence
from .labels import UNKNOWN, as_labels, distinct, spelling
from .matrices import as_matrix

_MISSING = ("", "nan", "None", "<NA>", "NaT")
_MOST_CHARACTERS = 500_000_000  # as each row has the room of the longest name
_HOW_TO_GIVE = {
    "segments": "each row's segment, and there is none. Give --by COL, or by= in Python",
    "features": "each row's features, and there are only a model's outputs. "
    "In Python, give features=",
    "costs": "costs. Give --costs FILE and --review-cost X, or those arguments in Python",
    "review_cost": "costs. Give --review-cost X, or review_cost= in Python",
}


def as_segments(by: Any, n_rows: int) -> Array:
    """Each row's segment as a text. 1 and 1.0 are one, but the codes 1.1 and 1.10 are two."""
    values = as_labels(by)
    if values.shape != (n_rows,):
        raise InputError(f"`by` needs one segment for each of {n_rows} rows, not {values.shape}.")
    seen, places = distinct(values)
    if max(map(len, seen), default=0) * n_rows > _MOST_CHARACTERS:
        raise InputError("The segments look like free text. Give each row a short name.")
    for name in set(seen) & set(_MISSING):
        row = int((places == seen.index(name)).argmax())
        if not (name and isinstance(values[row], str)):  # a text may well say None
            raise InputError(f"Row {row} has no segment (counting from 0). Give each row one.")
    return np.array(list(map(spelling, seen)), dtype=str)[places]


@dataclass(frozen=True, eq=False)
class Context:
    """What a plugin may ask to know of rows, beside their evidence. Any of it may be absent.

    classes: the name of each column.
    segments: a text for each row.
    features: numbers, (n, d).
    """

    classes: Sequence[Any] | None = None
    segments: Array | None = None
    features: Any = None
    costs: Costs | None = None

    @classmethod
    def of(cls, n_rows: int, classes: Sequence[Any] | None, by: Any, features: Any) -> "Context":
        """From a user's values."""
        if features is not None:
            features = as_matrix(features, "features", min_columns=1).astype(float, copy=False)
            if len(features) != n_rows or not np.isfinite(features).all():
                raise InputError(f"The features must be finite numbers, for each of {n_rows} rows.")
        return cls(classes, None if by is None else as_segments(by, n_rows), features)

    def __getitem__(self, rows: slice | Array) -> "Context":
        return replace(self, **{name: v[rows] for name, v in self.by_row.items() if v is not None})

    @property
    def by_row(self) -> dict[str, Any]:
        """Under the names that plugins ask for."""
        own = {"segments": self.segments, "features": self.features}
        return {name: None if value is None else read_only(value) for name, value in own.items()}

    @property
    def offered(self) -> dict[str, Any]:
        costs = self.costs
        prices = (read_only(costs.matrix), costs.review) if costs else (None, None)
        return self.by_row | dict(zip(("costs", "review_cost"), prices, strict=True))

    def check_has(self, needs: Sequence[str], plugin: str) -> None:
        offered = self.offered if needs else {}
        for need in needs:
            if need in offered and offered[need] is None:
                raise NotApplicable(f"{plugin} needs {_HOW_TO_GIVE[need]}.")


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


@dataclass(frozen=True, eq=False)
class LabelledRows(Rows):
    """Calibration rows. Their labels `y` are column numbers, or UNKNOWN."""

    y: Array

    @property
    def known(self) -> "LabelledRows":
        """Those whose label is a class."""
        rows = np.flatnonzero(self.y != UNKNOWN)
        if len(rows) == len(self):
            return self
        evidence = self.evidence[rows]
        if isinstance(evidence, np.ndarray):
            evidence = read_only(evidence)
        return LabelledRows(evidence, self.seed, self.y[rows], context=self.context[rows])
