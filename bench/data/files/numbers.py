"""Numbers as people and spreadsheets write them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.messages import warn
from .table import Table

_MISSING = ["", "?", "-", "--", "–", "—", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "\\n"]
_GAP = " \u00a0\u202f'’"
_WHOLE = r"(?:[0-9]+|[1-9][0-9]{0,2}(?:[GROUP][0-9]{3})+)"
_NUMBER = rf"[+-]?(?:(?:{_WHOLE}(?:[MARK][0-9]*)?|[MARK][0-9]+)(?:[eE][+-]?[0-9]+)?|[iI]nf)%?"
_OTHER_MARK = {".": ",", ",": "."}  # what may group the thousands, beside each decimal mark
_SPELLING = {
    mark: _NUMBER.replace("MARK", mark).replace("GROUP", other + _GAP)
    for mark, other in _OTHER_MARK.items()
}
_FEW_NUMBERS = 10


def _flags(answers: pd.Series, missing: bool = False) -> Array:
    """The answers of a test on text as bool (n,), with `missing` for the cells that have none."""
    return np.asarray(answers.fillna(missing).to_numpy(bool))


def _values(text: pd.Series, mark: str) -> Array:
    """`text` is missing, or spelt with this decimal mark."""
    ignored = f"[{_OTHER_MARK[mark]}{_GAP}%]"
    plain = text.str.replace(ignored, "", regex=True)
    plain = plain.str.replace(",", ".")
    values = plain.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    is_percentage = _flags(text.str.endswith("%"))
    return np.asarray(np.where(is_percentage, values / 100, values))


def _fitting_cells(text: pd.Series) -> dict[str, Array]:
    """For each decimal mark, which cells are missing or are numbers spelt with it."""
    return {
        mark: _flags(text.str.fullmatch(f"(?:{spelling})"), missing=True)
        for mark, spelling in _SPELLING.items()
    }


class Numbers:
    """The columns of a table as numbers. One decimal mark holds for the whole file."""

    def __init__(self, table: Table, columns: Sequence[str]) -> None:
        self._table = table
        self._text: dict[str, pd.Series] = {}
        self._fits: dict[str, dict[str, Array]] = {}
        proven = set()
        for column in columns:
            if pd.api.types.is_numeric_dtype(table.frame[column]):
                continue
            text = table.text(column).astype("string[pyarrow]")
            text = text.str.replace("−", "-")
            is_missing = text.str.lower().isin(_MISSING)
            self._text[column] = text.mask(is_missing)
            self._fits[column] = _fitting_cells(self._text[column])
            marks = self._possible_marks(column)
            if len(marks) == 1:
                proven.add(marks[0])
        self._proven = proven.pop() if len(proven) == 1 else None
        if self._proven == ",":
            table.remarks.append("numbers have decimal commas")

    def _possible_marks(self, column: str) -> list[str]:
        """The decimal marks with which the whole column can be read."""
        return [mark for mark, fits in self._fits[column].items() if fits.all()]

    def _doubtful_mark(self, column: str) -> str:
        """The mark of a column that can be read with either, such as one that holds only 1,234."""
        text = self._text[column]
        has_comma = _flags(text.str.contains(",", regex=False))
        has_point = _flags(text.str.contains(".", regex=False))
        likely = self._proven
        if likely is None and self._table.delimiter == ";":
            likely = ","

        if has_comma.any():
            if likely:
                return likely
        elif likely != "," or not has_point.any():
            return "."
        row = int((has_comma | has_point).argmax())
        cause = (
            f"{text.iloc[row]!r} may have a decimal mark or a thousands separator. "
            "Save it with no thousands separators, and a decimal point."
        )
        raise self._table.fault(row, column, cause)

    def _check_text(self, column: str, required: bool) -> None:
        """Refuse a column of text that should be numbers, and warn of one that holds some."""
        text = self._text[column]
        fits = self._fits[column]
        is_number = max(fits.values(), key=np.count_nonzero)
        numbers = text[is_number].dropna()
        n_words = np.count_nonzero(~is_number)
        row = int(is_number.argmin())
        word = text.iloc[row]

        # Codes such as 2, 3, 4 and 5more are categories. A few words among many numbers are errors.
        are_varied = numbers.nunique() > _FEW_NUMBERS
        words_are_rare = n_words < 0.05 * len(text)
        are_stray = len(numbers) > n_words and (are_varied or words_are_rare)
        mixes_marks = (fits["."] | fits[","]).all()
        if required or are_stray or mixes_marks:
            cause = f"{word!r} is not a number like the rest. Correct it, or --drop the column."
            raise self._table.fault(row, column, cause)
        if len(numbers):
            cause = f"{word!r} is not a number, so the whole column is read as categories."
            warn(str(self._table.fault(row, column, cause)))

    def of(self, column: str, required: bool = False) -> Array | None:
        """The column as floats, with NaN for missing cells.

        None if it is text, unless numbers are `required`.
        """
        if column not in self._text:
            typed = self._table.frame[column]
            return np.asarray(typed.to_numpy(float, na_value=np.nan))
        marks = self._possible_marks(column)
        if not marks:
            self._check_text(column, required)
            return None
        mark = marks[0] if len(marks) == 1 else self._doubtful_mark(column)
        return _values(self._text[column], mark)
