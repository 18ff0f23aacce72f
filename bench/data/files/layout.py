"""How a training table was read, so that new rows can be read in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ..data import Data


@dataclass(frozen=True)
class Layout:
    """features: their names, in order.
    categories: the values of each feature that is a text.
    ranges: the least and the greatest value of each other feature.
    truths, percentages: the features that were written so.
    dates: each feature that was a date, with the forms that gave it different values.
    decimal: the mark that its numbers proved, if any.
    target: the column of labels.
    flags: those that said how to read it, and that apply to new rows too.
    """

    features: list[str]
    categories: Mapping[str, list[str]]
    ranges: Mapping[str, list[float]]
    truths: list[str]
    percentages: list[str] = field(default_factory=list)
    dates: Mapping[str, list[str]] = field(default_factory=dict)
    decimal: str = ""
    target: str | None = None
    flags: Mapping[str, str | bool] = field(default_factory=dict)

    @classmethod
    def of(cls, X: pd.DataFrame) -> "Layout":
        texts = [name for name, dtype in X.dtypes.items() if not is_numeric_dtype(dtype)]
        numbers = X.drop(columns=texts)
        ends = np.nan_to_num(np.array([numbers.min(), numbers.max()], dtype=float))
        return cls(
            features=list(X),
            categories={name: list(map(str, X[name].dropna().unique())) for name in texts},
            ranges=dict(zip(numbers, ends.T.tolist(), strict=True)),
            truths=list(X.select_dtypes("bool")),
        )

    def made_up_rows(self, n_rows: int = 12) -> pd.DataFrame:
        """Spread over the features' values, and the same on any machine.

        A saved model holds its answers to them, so they must never change.
        """
        columns = {}
        for place, name in enumerate(self.features):
            shares = (0.618 * (np.arange(n_rows) + 1) * (place + 1)) % 1
            if name in self.categories:
                values = np.array([*self.categories[name], np.nan], dtype=object)
                columns[name] = pd.Series(values[(shares * len(values)).astype(int)], dtype=object)
            else:
                columns[name] = pd.Series(np.interp(shares, [0, 1], self.ranges[name]))
        return pd.DataFrame(columns)


@dataclass(frozen=True, eq=False)
class TableData(Data):
    """The data of a user's table."""

    layout: Layout = field(kw_only=True, repr=False)
