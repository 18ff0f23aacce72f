"""Numbers as people and spreadsheets write them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Array
from ...core.messages import warn
from .table import BLANKS, MISSING, TEXT, Table

_GAP = " \u00a0\u202f'’"
_WHOLE = r"(?:[0-9]+|[1-9][0-9]{0,2}(?:[GROUP][0-9]{3})+)"
_NUMBER = rf"^[+-]?(?:(?:{_WHOLE}(?:[MARK][0-9]*)?|[MARK][0-9]+)(?:[eE][+-]?[0-9]+)?|[iI]nf)%?$"
_OTHER_MARK = {".": ",", ",": "."}  # what may group the thousands, beside each decimal mark
_FEW_NUMBERS = 10
_SAMPLE_ROWS = 1000


def _flags(answers: pa.ChunkedArray, missing: bool = False) -> Array:
    """The answers of a test on text as bool, with `missing` for the cells that have none."""
    return np.asarray(pc.fill_null(answers, missing))


def _as_arrow(column: pd.Series) -> pa.ChunkedArray:
    text = column if column.dtype == TEXT else column.astype(TEXT)
    return text.array.__arrow_array__()


def _plain_numbers(text: pa.ChunkedArray) -> tuple[Array, bool] | None:
    """A column as programs write it, and whether it proves that the point is the decimal mark.

    None if it needs a closer look, as when its points could group thousands.
    """
    try:
        pc.cast(text[:_SAMPLE_ROWS], pa.float64())  # a cast that fails is slow, so try a few first
        values = np.asarray(pc.cast(text, pa.float64()))
    except pa.ArrowInvalid:
        return None
    sample = np.abs(values[:_SAMPLE_ROWS])
    if ((sample > 0) & (sample < 1) | (sample.round(3) != sample) & (sample < 1e9)).any():
        return values, True
    return None if _flags(pc.match_substring(text, ".")).any() else (values, False)


class _Spelling:
    """Columns of text under one decimal mark: which cells `fit` it, and their `values`.

    All columns go through each step together, as a step's fixed cost would add up in a wide table.
    """

    def __init__(self, text: pa.Array, mark: str, n_columns: int) -> None:
        self._text = text
        self._group_marks = _OTHER_MARK[mark] + _GAP
        pattern = _NUMBER.replace("MARK", mark).replace("GROUP", self._group_marks)
        self._is_number = pc.match_substring_regex(text, pattern)
        self.fit = _flags(self._is_number, missing=True).reshape(n_columns, -1)

    @cached_property
    def values(self) -> Array:
        numbers = pc.if_else(self._is_number, self._text, None)
        digits = pc.replace_substring_regex(numbers, f"[{self._group_marks}%]", "")
        values = pc.cast(pc.replace_substring(digits, ",", "."), pa.float64())
        return np.asarray(values).reshape(self.fit.shape)


class Numbers:
    """The columns of a table as numbers. One decimal mark holds for the whole file."""

    def __init__(self, table: Table, columns: Sequence[str]) -> None:
        self._table = table
        self._plain: dict[str, Array] = {}
        texts = {}
        proven = set()
        for name in columns:
            column = table.columns[name]
            if pd.api.types.is_numeric_dtype(column.dtype):
                self._plain[name] = column.to_numpy(float, na_value=np.nan)
                continue
            text = _as_arrow(column)
            plain = _plain_numbers(text)
            if plain is None:
                texts[name] = text
                continue
            self._plain[name], proves_point = plain
            if proves_point:
                proven.add(".")
        self._place = {name: place for place, name in enumerate(texts)}
        if texts:
            self._look_closely(list(texts.values()))
        for name in texts:
            marks = self._possible_marks(name)
            if len(marks) == 1:
                proven.add(marks[0])
        self._proven = proven.pop() if len(proven) == 1 else None
        self._expected = table.decimal
        table.decimal = self._proven or table.decimal
        if self._proven == ",":
            table.remarks.append("numbers have decimal commas")

    def _look_closely(self, texts: list[pa.ChunkedArray]) -> None:
        cells = pa.chunked_array(
            [chunk for text in texts for chunk in text.chunks]
        ).combine_chunks()
        cells = pc.replace_substring(pc.utf8_trim(cells, BLANKS), "−", "-")
        is_missing = pc.is_in(pc.utf8_lower(cells), pa.array(MISSING, cells.type))
        self._cells = pc.if_else(is_missing, None, cells)
        self._spellings = {mark: _Spelling(self._cells, mark, len(texts)) for mark in _OTHER_MARK}

    def _text(self, column: str) -> pa.Array:
        n_rows = len(self._table.lines)
        return self._cells.slice(self._place[column] * n_rows, n_rows)

    def _fits(self, column: str) -> dict[str, Array]:
        return {mark: one.fit[self._place[column]] for mark, one in self._spellings.items()}

    def _possible_marks(self, column: str) -> list[str]:
        """The decimal marks with which the whole column can be read."""
        return [mark for mark, fits in self._fits(column).items() if fits.all()]

    def _doubtful_mark(self, column: str) -> str:
        """The mark of a column that can be read with either, such as one that holds only 1,234."""
        text = self._text(column)
        has_comma = _flags(pc.match_substring(text, ","))
        has_point = _flags(pc.match_substring(text, "."))
        expects_comma = self._expected == "," if self._expected else self._table.delimiter == ";"
        likely = self._proven or ("," if expects_comma else None)

        if has_comma.any():
            if likely:
                return likely
        elif likely != "," or not has_point.any():
            return "."
        row = int((has_comma | has_point).argmax())
        cause = (
            f"{text[row].as_py()!r} may have a decimal mark or a thousands separator. "
            "Save it with no thousands separators, and a decimal point."
        )
        raise self._table.fault(row, column, cause)

    def _check_text(self, column: str, required: bool) -> None:
        """Refuse a column of text that should be numbers, and warn of one that holds some."""
        text = self._text(column)
        fits = self._fits(column)
        is_number = max(fits.values(), key=np.count_nonzero)
        numbers = text.filter(is_number).drop_null()
        n_words = np.count_nonzero(~is_number)
        row = int(is_number.argmin())
        word = text[row].as_py()

        # Codes such as 2, 3, 4 and 5more are categories. A few words among many numbers are errors.
        are_varied = len(numbers.unique()) > _FEW_NUMBERS
        words_are_rare = n_words < 0.05 * len(text)
        are_stray = len(numbers) > n_words and (are_varied or words_are_rare)
        mixes_marks = (fits["."] | fits[","]).all()
        if required or are_stray or mixes_marks:
            cause = f"{word!r} is not a number like the rest. Correct it, or --drop the column."
            raise self._table.fault(row, column, cause)
        if len(numbers):
            cause = f"{word!r} is not a number, so the whole column is read as categories."
            warn(str(self._table.fault(row, column, cause)))

    def _as_shares(self, column: str, values: Array) -> Array:
        """Percentages become shares. Beside them, a bare 15 could mean either."""
        is_percentage = _flags(pc.ends_with(self._text(column), "%"))
        if not is_percentage.any():
            return values
        is_bare = ~is_percentage & (np.abs(values) > 0)
        if is_bare.any():
            cause = "some of the column's numbers have a % sign, and this one has none."
            raise self._table.fault(int(is_bare.argmax()), column, cause)
        self._table.percentages.add(column)
        return values / 100

    def is_mostly_numbers(self, column: str) -> bool:
        if column in self._plain:
            return not np.isnan(self._plain[column]).all()
        text = self._text(column)
        n_words = min(np.count_nonzero(~fit) for fit in self._fits(column).values())
        return bool(n_words < (len(text) - text.null_count) / 2)

    def is_all_numbers(self, column: str) -> bool:
        return column in self._plain or bool(self._possible_marks(column))

    def required(self, column: str) -> Array:
        return np.asarray(self.of(column, required=True))

    def of(self, column: str, required: bool = False) -> Array | None:
        """The column as floats, with NaN for missing cells.

        None if it is text, unless numbers are `required`.
        """
        if column in self._plain:
            return self._plain[column]
        marks = self._possible_marks(column)
        if not marks:
            self._check_text(column, required)
            return None
        mark = marks[0] if len(marks) == 1 else self._doubtful_mark(column)
        return self._as_shares(column, self._spellings[mark].values[self._place[column]])
