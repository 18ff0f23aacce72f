"""The cells of a text file or a sheet, and which of their rows is the header."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Array
from ...core.errors import InputError, listed
from .table import BLANKS, MISSING

HEAD_ROWS = 200  # the header is looked for among these
_HEAD_CELLS = 50_000  # or among fewer, in a wide table
_HEAD_COLUMNS = 100  # enough to tell a header from a row of data
_FEW_ROWS = 10
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_NUMERIC = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")

Row = Sequence[str]


def _reach(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    reach = len(row)
    while reach and not row[reach - 1].strip(BLANKS):
        reach -= 1
    return reach


def _text_table(rows: Sequence[Row], width: int) -> pa.Table:
    padded = [[*row, *[""] * (width - len(row))][:width] for row in rows]
    columns = np.array(padded, dtype=object).reshape(len(rows), width).T
    return pa.table({str(n): pa.array(cells, pa.large_string()) for n, cells in enumerate(columns)})


def _equals(column: pa.ChunkedArray, text: str) -> Array:
    return np.asarray(pc.equal(pc.utf8_trim(column, BLANKS), text))


def _fit(cell: str, below: Row) -> int:
    """1 if a cell is like those below it, −1 if it stands out from them, or else 0."""
    filled = [other for other in below if other.lower() not in MISSING]
    if not filled or cell.lower() in MISSING:
        return 0
    if all(map(_NUMERIC.fullmatch, filled)):
        return 1 if _NUMERIC.fullmatch(cell) else -1
    if cell in filled:
        return 1
    if " " not in cell and sum(" " in other for other in filled) > 0.9 * len(filled):
        return -1  # one word above sentences
    return -1 if len(set(filled)) <= len(filled) / 2 else 0


def _fits(rows: Sequence[Row]) -> list[int]:
    """Of the first row's cells, in the last columns."""
    columns = list(zip(*rows, strict=True))[-_HEAD_COLUMNS:]
    return [_fit(cell, below) for cell, *below in columns]


def _is_in_range(cell: str, below: Row) -> bool:
    numbers = [float(text.replace(",", ".")) for text in (cell, *below) if _NUMERIC.fullmatch(text)]
    first, *others = numbers
    if not others:
        return False
    margin = np.ptp(others) / 2
    return bool(min(others) - margin <= first <= max(others) + margin)


def _are_like_their_columns(rows: Sequence[Row]) -> bool:
    """Whether the first row's numbers lie among those below them, and are not evenly spaced."""
    columns = [column for column in zip(*rows, strict=True) if _NUMERIC.fullmatch(column[0])]
    steps = np.diff([float(column[0].replace(",", ".")) for column in columns])
    if len(steps) > 1 and np.allclose(steps, steps[0], rtol=0.05):
        return False
    return all(_is_in_range(cell, below) for cell, *below in columns[-_HEAD_COLUMNS:])


def _begins_with_data(rows: Sequence[Row]) -> bool:
    names = rows[0][: _reach(rows[0])]
    numbers = [float(name.replace(",", ".")) for name in names if _NUMERIC.fullmatch(name)]
    # pandas numbers columns, and spectra name theirs by wavelength: such names rise steadily.
    are_numbered = len(numbers) >= len(names) - 1 and numbers == list(range(len(numbers)))
    if numbers and are_numbered and _NUMERIC.fullmatch(names[-1]):
        return False
    last_is_a_label = any(row[len(names) - 1] == names[-1] for row in rows[1:])
    if len(numbers) >= max(len(names) / 2, 1):
        is_rising = len(numbers) > 1 and (np.diff(numbers) > 0).all()
        return last_is_a_label or not is_rising or _are_like_their_columns(rows)
    return sum(_fits(rows)) > 0


def _stands_out(rows: Sequence[Row]) -> bool:
    """Whether the first row is unlike the many below it, in most of its cells."""
    fits = _fits(rows)
    return len(rows) > _FEW_ROWS and max(fits) < 1 and fits.count(-1) >= max(2, len(fits) / 2)


def _header_place(rows: Sequence[Row], lines: Array) -> int:
    """Titles stand above the header. They are narrower, or an empty line parts them from it."""
    n_filled = [sum(map(bool, row)) for row in rows]
    reaches = Counter(_reach(row) for row, n in zip(rows, n_filled, strict=True) if n > 1)
    width = max(reaches, key=lambda reach: (reaches[reach], reach), default=0)
    enough = min(max(2, width // 2), width - 1)
    wide = [n for n, row in enumerate(rows) if _reach(row) >= width and n_filled[n] >= enough]
    if len(wide) > 2 and lines[wide[1]] > lines[wide[0]] + 1:
        second = rows[wide[1] :]
        fits = _fits(second)
        is_over_numbers = any(map(_NUMERIC.fullmatch, second[1]))
        if is_over_numbers and max(fits) < 1 and min(fits) < 0:
            return wide[1]
    return wide[0] if wide else 0


@dataclass(frozen=True)
class Body:
    """A grid's rows of data under their names. The other fields are those of a `Table`."""

    names: list[str]
    columns: list[pd.Series]
    lines: Array
    empty_lines: list[int]
    doubt: str
    remarks: list[str]


@dataclass
class Grid:
    """`cells` are padded or cut to one width, and `odd_rows` has those rows as they were."""

    source: str
    cells: pa.Table
    odd_rows: Mapping[int, Row]
    delimiter: str = ""

    @classmethod
    def of_rows(cls, source: str, rows: Sequence[Row]) -> "Grid":
        return cls(source, _text_table(rows, max(map(len, rows), default=1)), {})

    @classmethod
    def with_odd_rows(
        cls, source: str, cells: pa.Table, odd_rows: Mapping[int, Row], delimiter: str
    ) -> "Grid":
        if odd_rows:
            places = np.delete(np.arange(len(cells) + len(odd_rows)), list(odd_rows))
            evened = _text_table(list(odd_rows.values()), cells.num_columns)
            in_order = np.argsort(np.concatenate([places, list(odd_rows)]))
            cells = pa.concat_tables([cells, evened]).take(in_order)
        return cls(source, cells, odd_rows, delimiter)

    def _rows_like(self, wanted: Row) -> Array:
        """The rows whose cells are these. Each column leaves fewer to look at."""
        first, *others = self.cells.columns
        rows = np.flatnonzero(_equals(first, wanted[0]))
        for column, text in zip(others, wanted[1:], strict=True):
            if len(rows):
                rows = rows[_equals(column.take(rows), text)]
        return rows

    def _is_filled(self) -> Array:
        is_filled = np.ones(len(self.cells), dtype=bool)
        is_filled[self._rows_like([""] * self.cells.num_columns)] = False
        is_filled[[place for place, row in self.odd_rows.items() if _reach(row)]] = True
        return is_filled

    def _head(self, rows: Array) -> list[Row]:
        n_rows = np.clip(_HEAD_CELLS // self.cells.num_columns, 30, HEAD_ROWS)
        first_rows = rows[:n_rows]
        cells = self.cells.slice(first_rows[0], np.ptp(first_rows) + 1).take(
            first_rows - first_rows[0]
        )
        columns = [column.to_pylist() for column in cells.columns]
        return [[cell.strip(BLANKS) for cell in row] for row in zip(*columns, strict=True)]

    def _check_lengths(self, rows: Array, width: int) -> None:
        """Every row has the header's cells, and nothing beyond them."""
        lengths = np.full(len(self.cells), self.cells.num_columns)
        is_too_long = np.zeros(len(self.cells), dtype=bool)
        for column in self.cells.columns[width:]:
            is_too_long |= ~_equals(column, "")
        for place, row in self.odd_rows.items():
            lengths[place] = len(row)
            is_too_long[place] = _reach(row) > width
        wrong = rows[is_too_long[rows] | (lengths[rows] < width)]
        if len(wrong):
            row = wrong[0]
            cure = "Complete the row, or remove it."
            if is_too_long[row]:
                cure = "Quote any cell that holds the separator."
            raise InputError(
                f"{self.source}, row {row + 1}: it has {lengths[row]} cells, "
                f"but the table has {width} columns. {cure}"
            )

    def _columns(self, rows: Array, width: int) -> list[pd.Series]:
        self._check_lengths(rows, width)
        is_unbroken = rows[-1] - rows[0] + 1 == len(rows)
        cells = self.cells.slice(rows[0], len(rows)) if is_unbroken else self.cells.take(rows)
        return [pd.Series(pd.arrays.ArrowStringArray(column)) for column in cells.columns[:width]]

    def _has_row_names(self, rows: Array, head: Sequence[Row], place: int) -> bool:
        """R leaves the first column out of the header, which is then one cell short."""
        if not place or not _begins_with_data(head[place:]):
            return False
        is_one_short = len(self.odd_rows.get(rows[place - 1], ())) == self.cells.num_columns - 1
        first_cells = self.cells.column(0).take(rows[place:])
        return is_one_short and len(first_cells.unique()) == len(first_cells)

    def _header(self, rows: Array) -> tuple[int, list[str], str]:
        """Its place among `rows`, its names, and any doubt that it is one."""
        head = self._head(rows)
        place = _header_place(head, rows)
        if self._has_row_names(rows, head, place):
            return place - 1, ["", *head[place - 1][:-1]], ""
        header = self.odd_rows.get(rows[place], head[place])
        names = list(header[: _reach(header)])
        sample = [row for row in head[place + 1 :] if row != head[place]]
        repeats = self._rows_like(head[place])
        repeats = repeats[repeats > rows[place]]
        if _begins_with_data([head[place], *sample]):
            doubt = (
                f"{self.source} seems to have no header: row {rows[place] + 1} is "
                f"{listed(names, 4)}. Give --no-header; or, if it is one, name the --target."
            )
            return place, names, doubt
        if len(repeats) and len(names) > 1:
            line = repeats[0] + 1
            raise InputError(f"{self.source}, row {line}: this row repeats the header. Remove it.")
        return place, names, ""

    def _check_are_data(self, rows: Array, has_header: bool) -> None:
        """Refuse a first row of names, questions or units, and a last row of totals."""
        head = self._head(rows)
        if _stands_out(head):
            cure = "Remove it" if has_header else "If it is the header, leave out --no-header"
            raise InputError(
                f"{self.source}, row {rows[0] + 1}: {listed(head[0], 3)} is unlike the rows below "
                f"it, as a header is. {cure}."
            )
        for column, cell in zip(self.cells.columns, self._head(rows[-1:])[0], strict=True):
            if _TOTAL.fullmatch(cell) and _equals(column, cell).sum() == 1:
                raise InputError(
                    f"{self.source}, row {rows[-1] + 1}: these are totals. Remove them."
                )

    def body(self, has_header: bool) -> Body:
        is_filled = self._is_filled()
        rows = np.flatnonzero(is_filled)
        if not len(rows):
            raise InputError(f"{self.source} is empty.")
        remarks = []
        if has_header:
            place, names, doubt = self._header(rows)
            first = rows[place] + 1
            rows = rows[place + 1 :]
            if not len(rows):
                raise InputError(f"{self.source} has no rows below its header.")
            if place:
                remarks.append(f"the header is row {first}, and what stands above it is left out")
        else:
            first, doubt = 0, ""
            width = max(map(_reach, self._head(rows)))
            names = [str(number) for number in range(1, width + 1)]
        empty_rows = first + np.flatnonzero(~is_filled[first:])
        columns = self._columns(rows, len(names))
        self._check_are_data(rows, has_header)
        return Body(names, columns, rows + 1, (empty_rows + 1).tolist(), doubt, remarks)
