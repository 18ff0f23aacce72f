"""Numbers as people and spreadsheets write them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..evidence import Array
from ..messages import warn
from .table import Table

_MISSING = ["", "?", "-", "--", "–", "—", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "\\n"]
_GAP = " \u00a0\u202f'’"
_WHOLE = r"(?:[0-9]+|[1-9][0-9]{0,2}(?:[GROUP][0-9]{3})+)"
_NUMBER = rf"[+-]?(?:(?:{_WHOLE}(?:[MARK][0-9]*)?|[MARK][0-9]+)(?:[eE][+-]?[0-9]+)?|[iI]nf)%?"
_SPELLING = {mark: _NUMBER.replace("MARK", mark).replace("GROUP", other + _GAP) for mark, other in (".,", ",.")}
_FEW_NUMBERS = 10


def _values(text: pd.Series, mark: str) -> Array:
    """`text` is missing, or spelt with this decimal mark."""
    plain = text.str.replace(f"[{',' if mark == '.' else '.'}{_GAP}%]", "", regex=True).str.replace(",", ".")
    values = plain.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    return np.asarray(np.where(text.str.endswith("%").fillna(False).to_numpy(bool), values / 100, values))


class Numbers:
    """The columns of a table as numbers. One decimal mark holds for the whole file."""

    def __init__(self, table: Table, columns: Sequence[str]) -> None:
        self._table = table
        self._text: dict[str, pd.Series] = {}
        self._fits: dict[str, dict[str, Array]] = {}
        for column in (c for c in columns if not pd.api.types.is_numeric_dtype(table.frame[c])):
            text = table.text(column).astype("string[pyarrow]").str.replace("−", "-")
            self._text[column] = text = text.mask(text.str.lower().isin(_MISSING))
            self._fits[column] = {
                m: text.str.fullmatch(f"(?:{s})").fillna(True).to_numpy(bool) for m, s in _SPELLING.items()
            }
        proven = {
            mark
            for fits in self._fits.values()
            for mark in ".,"
            if fits[mark].all() and not all(f.all() for f in fits.values())
        }
        self._proven = proven.pop() if len(proven) == 1 else None
        if self._proven == ",":
            table.remarks.append("numbers have decimal commas")

    def _doubtful_mark(self, column: str) -> str:
        """The mark of a column that can be read with either, such as one that holds only 1,234."""
        text = self._text[column]
        has_comma, has_point = (text.str.contains(mark, regex=False).fillna(False).to_numpy(bool) for mark in ",.")
        european = self._proven == "," or (self._proven is None and self._table.delimiter == ";")
        if not has_comma.any() and not (has_point.any() and european):
            return "."
        if has_comma.any() and (self._proven or self._table.delimiter == ";"):
            return self._proven or ","
        row = int((has_comma | has_point).argmax())
        cause = (
            f"{text.iloc[row]!r} may have a decimal mark or a thousands separator. "
            "Save it with no thousands separators, and a decimal point."
        )
        raise self._table.fault(row, column, cause)

    def of(self, column: str, required: bool = False) -> Array | None:
        """The column as floats, with NaN for missing cells; or None if it is text, unless numbers are `required`."""
        if column not in self._text:
            return np.asarray(self._table.frame[column].to_numpy(float, na_value=np.nan))
        text, fits = self._text[column], self._fits[column]
        marks = [mark for mark in ".," if fits[mark].all()]
        if marks:
            return _values(text, marks[0] if len(marks) == 1 else self._doubtful_mark(column))
        best = max(fits.values(), key=np.count_nonzero)
        numbers, words = text[best].dropna(), int((~best).sum())
        row = int(best.argmin())
        # Codes such as 2, 3, 4 and 5more are categories. A few words among many numbers are mistakes.
        stray = len(numbers) > words and (numbers.nunique() > _FEW_NUMBERS or words < 0.05 * len(text))
        if required or stray or (fits["."] | fits[","]).all():
            raise self._table.fault(
                row, column, f"{text.iloc[row]!r} is not a number like the rest. Correct it, or --drop the column."
            )
        if len(numbers):
            warn(
                str(
                    self._table.fault(
                        row, column, f"{text.iloc[row]!r} is not a number, so the whole column is read as categories."
                    )
                )
            )
        return None
