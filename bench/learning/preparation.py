"""Features as the numbers that a model takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, read_only
from ..core.errors import NotApplicable
from ..core.labels import is_categorical
from ..core.names import spelling, unified
from ..core.values import as_days

_MOST_CATEGORIES = 100  # rarer ones share a column


def _in_one_spelling(column: pd.Series, known: Sequence[str] | None) -> Array:
    """pandas turns 1 into 1.0 as soon as a cell beside it is missing."""
    codes, seen = pd.factorize(column)
    names = list(map(spelling, seen))
    if known or not is_categorical(column):
        names = unified(names, np.bincount(codes[codes >= 0]), known)
    return np.asarray(np.array([*names, ""], dtype=object)[codes])  # a missing cell's code is −1


def _with_days(X: pd.DataFrame) -> pd.DataFrame:
    """With each date as its number of days."""
    are_dates = [dtype.kind == "M" for dtype in X.dtypes]
    if any(are_dates):
        X = X.copy()
        for place in np.flatnonzero(are_dates):
            X.isetitem(place, as_days(X.iloc[:, place]))
    return X


def _encoder(as_codes: bool) -> Any:
    from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

    if as_codes:
        return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return OneHotEncoder(
        handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False
    )


class Preparation:
    """Fills missing cells and encodes text columns, from what the training rows hold.

    Numbers come first in the result. Text becomes one column for each category or, with `as_codes`,
    one column of codes. Without `fills`, missing numbers stay missing.
    """

    columns: Sequence[str] = ()  # which older pickles lack

    def __init__(self, X: Any, as_codes: bool, fills: bool = True) -> None:
        if isinstance(X, pd.Series):
            raise NotApplicable("Raw texts need a model that reads them, such as a Pipeline.")
        self.is_text = np.zeros(X.shape[1], dtype=bool)
        if isinstance(X, pd.DataFrame):
            are_numbers = map(pd.api.types.is_numeric_dtype, _with_days(X).dtypes)
            self.is_text[:] = [not is_number for is_number in are_numbers]
        self.columns = list(map(str, getattr(X, "columns", range(X.shape[1]))))
        medians = pd.DataFrame(self._numbers(X)).median()
        self.medians = medians.fillna(0).to_numpy() if fills else np.nan
        self.categorical = np.sort(self.is_text) & as_codes
        self.encoder = None
        if self.is_text.any():
            self.encoder = _encoder(as_codes).fit(self._texts(X))

    def _numbers(self, X: Any) -> Array:
        if isinstance(X, pd.DataFrame):
            X = _with_days(X.loc[:, ~self.is_text]).to_numpy(float, na_value=np.nan)
        return np.asarray(X)

    def _texts(self, X: Any) -> Array:
        columns = [column for _, column in X.loc[:, self.is_text].items()]
        known = map(list, self.encoder.categories_) if self.encoder else [None] * len(columns)
        return np.column_stack(list(map(_in_one_spelling, columns, known)))

    def __call__(self, X: Any) -> Array:
        numbers = self._numbers(X)
        if numbers.dtype.kind == "f" and np.isnan(numbers).any():
            numbers = np.where(np.isnan(numbers), self.medians, numbers)
        if self.encoder:
            encoded = self.encoder.transform(self._texts(X))
            numbers = np.hstack([numbers, encoded])
        return read_only(numbers)

    def as_inputs(self, X: Any) -> dict[str, Any]:
        """The features that a rule gets, and their names. A category's is COLUMN_VALUE."""
        names = np.array(self.columns or range(len(self.is_text))).astype(str)
        encoded = self.encoder.get_feature_names_out(names[self.is_text]) if self.encoder else []
        all_names = [*names[~self.is_text].tolist(), *encoded]
        features = self(X).astype(float) if len(X) else np.empty((0, len(all_names)))
        return {"features": features, "feature_names": all_names}


class Filling:
    """Fills missing numbers with the training rows' medians, and leaves all else as it is."""

    def __init__(self, X: Any) -> None:
        self.medians = pd.DataFrame(X).median(numeric_only=True).fillna(0).to_dict()

    def changes(self, X: Any) -> bool:
        return bool(pd.DataFrame(X)[list(self.medians.keys())].isna().any(axis=None))

    def __call__(self, X: Any) -> Any:
        filled = pd.DataFrame(X).fillna(self.medians)
        return with_text_names(filled) if isinstance(X, pd.DataFrame) else filled.to_numpy()


def with_text_names(frame: pd.DataFrame) -> pd.DataFrame:
    """scikit-learn refuses a frame in which only some of the names are texts."""
    is_mixed = len(set(map(type, frame.columns))) > 1
    return frame.rename(columns=str) if is_mixed else frame.copy()


def is_table(X: Any) -> bool:
    """Whether a `Preparation` or a `Filling` could take it."""
    is_matrix = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"
    return is_matrix or isinstance(X, pd.DataFrame)


def has_text(X: Any) -> bool:
    is_frame = isinstance(X, pd.DataFrame)
    return is_frame and not all(map(pd.api.types.is_numeric_dtype, X.dtypes))
