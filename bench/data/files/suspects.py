"""Warnings of feature columns that would flatter a result, or would not mean what they seem to."""

import re

import numpy as np
import pandas as pd

from ...core.messages import warn

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|index|key)$)|[a-z](Id|ID)$")
_MONTH = r"(?:\d{1,2}|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(?:\d{{1,4}}[-/. ]{_MONTH}[-/. ]\d{{1,4}}|{_MONTH} \d{{1,2}},? \d{{4}}|\d{{4}}-\d\d)"
    r"(?:[ T]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_SAMPLE = 100


def _counts_rows(values: np.ndarray) -> bool:
    """Whether they are distinct whole numbers that rise, or that leave few gaps."""
    if len(values) < 20 or (values % 1).any() or np.isnan(values).any():
        return False
    is_rising = (np.diff(values) > 0).all()
    is_dense = np.ptp(values) < 2 * len(values)
    return bool(is_rising or (is_dense and len(np.unique(values)) == len(values)))


def _is_identifier(name: str, column: pd.Series) -> bool:
    if _ID_NAME.search(name) and column.nunique() > len(column) / 10:
        return True
    if pd.api.types.is_numeric_dtype(column.dtype):
        return _counts_rows(column.to_numpy(float))
    return bool(column.nunique() > max(20, 0.9 * len(column)))


def _holds_dates(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column.dtype):
        return False
    sample = column.dropna().head(_SAMPLE).astype(str)
    return sum(bool(_DATE.fullmatch(cell)) for cell in sample) > len(sample) / 2


def warn_of_suspects(source: str, X: pd.DataFrame) -> None:
    for name, column in X.items():
        if _holds_dates(column):
            warn(
                f"{source}: the column {name!r} holds dates, which are read as categories with no "
                "order. Turn them into numbers, or leave them out with --drop."
            )
        elif _is_identifier(name, column):
            warn(
                f"{source}: the column {name!r} looks like an identifier, which can flatter a "
                "result. Leave it out with --drop, or split by it with --group."
            )
