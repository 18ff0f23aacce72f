"""CSV that no spreadsheet runs."""

import re
from typing import Any

import pandas as pd

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMULA_STARTS = ("=", "+", "-", "@")


def _inert(value: Any) -> Any:
    """A text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    return "'" + value if value.lstrip().startswith(_FORMULA_STARTS) else value


def _inert_column(column: pd.Series) -> pd.Series:
    return column if pd.api.types.is_numeric_dtype(column) else column.map(_inert)


def as_csv(table: pd.DataFrame) -> bytes:
    safe = table.apply(_inert_column).rename(columns=_inert)
    text: str = safe.to_csv(index=False, lineterminator="\n")
    return text.encode()
