"""Features as the numbers that a model takes."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from ..core.evidence import Array, read_only
from ..core.labels import class_key

_MOST_CATEGORIES = 100  # rarer ones share a column


class Preparation:
    """Fills missing cells and encodes text columns, from what the training rows hold.

    Numbers come first in the result. Text becomes one column per category or, with `as_codes`, one of codes.
    """

    def __init__(self, X: Any, as_codes: bool) -> None:
        self.is_text = np.zeros(X.shape[1], dtype=bool)
        if isinstance(X, pd.DataFrame):
            self.is_text = np.array([not pd.api.types.is_numeric_dtype(dtype) for dtype in X.dtypes])
        numbers = self._numbers(X)
        self.medians = pd.DataFrame(numbers).median().fillna(0).to_numpy()
        self.categorical = np.sort(self.is_text) & as_codes
        self.encoder = None
        if self.is_text.any():
            codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
            columns = OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False)
            self.encoder = (codes if as_codes else columns).fit(self._texts(X))

    def _numbers(self, X: Any) -> Array:
        return (
            X.loc[:, ~self.is_text].to_numpy(float, na_value=np.nan) if isinstance(X, pd.DataFrame) else np.asarray(X)
        )

    def _texts(self, X: Any) -> Array:
        """Each category in one spelling: pandas turns 1 into 1.0 as soon as a cell beside it is missing."""
        columns = (pd.factorize(column) for _, column in X.loc[:, self.is_text].items())
        return np.column_stack([np.array([*map(class_key, seen), ""], dtype=object)[index] for index, seen in columns])

    def __call__(self, X: Any) -> Array:
        numbers = self._numbers(X)
        if numbers.dtype.kind == "f" and np.isnan(numbers).any():
            numbers = np.where(np.isnan(numbers), self.medians, numbers)
        return read_only(np.hstack([numbers, self.encoder.transform(self._texts(X))]) if self.encoder else numbers)
