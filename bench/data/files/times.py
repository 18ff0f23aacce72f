"""Columns of dates, and the one that says when each row was recorded."""

import re
import warnings
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ...core.arrays import Array
from .numbers import Numbers
from .table import MISSING, Table

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(?:\d{{1,4}}[-/]\d\d?[-/]\d{{1,4}}|\d\d?\.\d\d?\.\d{{4}}|\d{{2,4}}\.\d\d\.\d\d"
    rf"|(?:\d\d?[-/ ])?{_MONTH}(?:[- ]\d\d?,?)?[-/ ](?:\d\d)?\d\d"
    r"|(?:19|20)\d\d[-/](?:0\d|1[0-2])|(?:0?\d|1[0-2])/(?:19|20)\d\d)(?:,?[ T]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_NOT_GUESSED = (
    *(
        f"%{a}{mark}%{b}{mark}%y{clock}"
        for a, b in ("dm", "md")
        for mark in "/.-"
        for clock in ("", " %H:%M")
    ),
    *("%d-%b-%y", "%b-%y", "%b %Y", "%B %Y", "%b-%Y", "%m/%Y"),
)
# Dates that pass for numbers, and sort otherwise.
_AS_NUMBERS = {
    r"\d{4}\.\d\d?": ["%Y.%j"],  # a month or a week of a year
    r"\d\d?\.\d\d?": ["%d.%m %Y"],  # which is given a leap year
    r"\d\d?\.\d{4}": ["%m.%Y"],
    r"\d{7,8}": ["%d%m%Y", "%m%d%Y"],
    r"(?!(?:19|20)\d\d(?:0[1-9]|1[0-2]))\d{5,6}": ["%d%m%y", "%m%d%y", "%m%Y"],
}
_NO_DATE = {*MISSING, "nat"}
_SAMPLE = 100


def _filled(text: pd.Series) -> pd.Series:
    return text.mask(text.str.lower().isin(_NO_DATE))


def holds_dates(table: Table, column: str) -> bool:
    if pd.api.types.is_numeric_dtype(table.columns[column].dtype):
        return False
    cells = table.text(column, 10 * _SAMPLE).tolist()
    sample = list(islice((cell for cell in cells if cell.lower() not in _NO_DATE), _SAMPLE))
    return sum(bool(_DATE.fullmatch(cell)) for cell in sample) > len(sample) / 2


def _parsed(cells: pd.Index, form: str) -> pd.Index:
    return pd.to_datetime(cells, format=form, utc=True, errors="coerce").tz_convert(None)


def _forms(cells: pd.Index) -> list[str]:
    """Those that fit the first cell. A year that comes first is followed by the month."""
    with warnings.catch_warnings(action="ignore"):  # that the day cannot be where it was asked for
        guessed = {guess_datetime_format(cell, first) for cell in cells[:10] for first in (0, 1)}
    forms = ["ISO8601", *sorted(filter(None, guessed)), *_NOT_GUESSED]
    forms = [form for form in forms if not re.match("%Y.?%d", form)]
    return [form for form in forms if _parsed(cells[:1], form).notna().all()]


def _distinct(readings: dict[str, pd.Index]) -> dict[str, pd.Index]:
    """Those that read every cell, less any that agree with an earlier one."""
    kept: dict[str, pd.Index] = {}
    for form, dates in readings.items():
        if dates.notna().all() and not any(map(dates.equals, kept.values())):
            kept[form] = dates
    return kept


def read_dates(tables: Sequence[Table], column: str, cure: str = "") -> list[pd.Series]:
    """In each table. One that shows where the day stands settles it for the others."""
    texts = [_filled(table.text(column)) for table in tables]
    codes, cells = pd.factorize(pd.concat(texts))
    readings = {form: _parsed(cells, form) for form in _forms(cells)}
    distinct = _distinct(readings)
    whole = list(distinct.values())
    if not whole and len(tables) > 1:
        return [read_dates([table], column, cure)[0] for table in tables]
    if not whole:
        first_wrong = max((dates.isna().argmax() for dates in readings.values()), default=0)
        cause = f"this is no date like the rest. Write it as 2024-01-31{cure}."
        raise tables[0].fault(int((codes == first_wrong).argmax()), column, cause)
    if any((dates.argsort() != whole[0].argsort()).any() for dates in whole):
        cause = f"the day or the month may come first. Write 2024-01-31{cure}."
        raise tables[0].fault(0, column, cause)
    for table in tables:
        table.dates[column] = list(distinct)
    dates = whole[0].take(codes, fill_value=pd.NaT).to_numpy()
    return list(map(pd.Series, np.split(dates, np.cumsum(list(map(len, texts)))[:-1])))


def dates_in_form(table: Table, column: str, form: str) -> pd.Series:
    """In the form of an earlier table if that fits, or else in the only one that does."""
    codes, cells = pd.factorize(_filled(table.text(column)))
    dates = _parsed(cells, form)
    if dates.notna().all():
        return pd.Series(dates.append(pd.DatetimeIndex([pd.NaT]))[codes])
    (own,) = read_dates([table], column)
    if len(table.dates[column]) > 1:
        raise table.fault(0, column, "the day or the month may come first. Write 2024-01-31.")
    return own


def _check_sort_as_numbers(table: Table, column: str, numbers: Array) -> None:
    """As numbers, 2024.10 comes before 2024.9, and 01022024 before 31012024."""
    text = table.text(column).str.replace(",", ".")
    codes, cells = pd.factorize(text)
    for pattern, forms in _AS_NUMBERS.items():
        if not cells.str.fullmatch(pattern).all():
            continue
        padded = cells if "." in cells[0] else cells.str.zfill(6 if len(cells[0]) < 7 else 8)
        for dates in (_parsed(padded + " 2000" * (" " in form), form) for form in forms):
            are_dates = dates.notna().all() and dates.year.min() >= 1900 and dates.year.max() < 2100
            if "%j" in forms[0]:
                are_dates = are_dates and dates.day_of_year.max() <= 53
            if are_dates and not pd.Series(dates[codes]).rank().equals(pd.Series(numbers).rank()):
                cause = "these may be dates, whose order is not that of numbers. Write 2024-01-31."
                raise table.fault(0, column, cause)


def read_times(table: Table, column: str) -> Array:
    """Numbers or dates."""
    if table.columns[column].dtype.kind == "M":
        times = pd.to_datetime(table.columns[column], utc=True).dt.tz_convert(None).to_numpy()
    elif (numbers := Numbers(table, [column])).is_all_numbers(column):
        times = numbers.required(column)
    else:
        times = read_dates([table], column, ", or a number")[0].to_numpy()
    if pd.isna(times).any():
        raise table.fault(int(pd.isna(times).argmax()), column, "the time is missing.")
    if times.dtype.kind == "f":
        _check_sort_as_numbers(table, column, times)
    return np.asarray(times)
