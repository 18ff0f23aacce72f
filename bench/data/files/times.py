"""A column that says when each row was recorded."""

import numpy as np
import pandas as pd

from ...core.arrays import Array
from .numbers import Numbers
from .table import Table

_DAY_OR_MONTH_FIRST = ("%d/%m/%Y", "%m/%d/%Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S")


def _readings(text: pd.Series) -> list[pd.Series]:
    """The dates under each form that fits the first of them, with NaT where it fails."""
    slashed = text.str.replace(r"^(\d\d?)[.-](\d\d?)[.-](\d{4})", r"\1/\2/\3", regex=True)
    forms = ["ISO8601", *(date + clock for date in _DAY_OR_MONTH_FIRST for clock in _CLOCKS)]

    def dates(cells: pd.Series, form: str) -> pd.Series:
        return pd.to_datetime(cells, format=form, utc=True, errors="coerce")

    return [dates(slashed, form) for form in forms if dates(slashed[:1], form).notna().all()]


def take_times(table: Table, name: str | None) -> Array | None:
    """Remove the column, and give numbers that are in the order of its times."""
    if name is None:
        return None
    if name in table.index:
        table.columns[name] = table.index.pop(name)
    column = table.find(name)
    numbers = Numbers(table, [column])
    is_dated = pd.api.types.is_datetime64_any_dtype(table.columns[column].dtype)
    if is_dated:
        readings = [table.columns[column]]
    elif numbers.is_all_numbers(column):
        readings = [pd.Series(numbers.required(column))]
    else:
        readings = _readings(table.text(column))
    whole = [times.rank(method="dense") for times in readings if times.notna().all()]
    if not whole:
        row = max((int(times.isna().argmax()) for times in readings), default=0)
        raise table.fault(row, column, "this is no time. Write a number, or a date as 2024-01-31.")
    if not whole[0].equals(whole[-1]):
        raise table.fault(0, column, "the day or the month may come first. Write 2024-01-31.")
    del table.columns[column]
    return np.asarray(whole[0])
