"""A user's table, in any format: its header found, and each row's place kept for messages."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import InputError, listed, unknown
from ...core.labels import class_key
from ...core.messages import say
from . import limits
from .text import Rows, arff_rows, delimited_rows, find_delimiter, read_text

_BLANKS = " \t\r\n\u00a0\u202f\u200b\ufeff"
_BLOCK_CELLS = 1 << 20
_HEAD_ROWS = 200  # the header is looked for among these


@dataclass
class Table:
    """`frame` holds text, except where the format has types of its own.

    `lines` are the rows' numbers in the file.
    """

    source: str
    frame: pd.DataFrame
    lines: Array
    delimiter: str = ""
    header_is_sure: bool = True  # the format declares it, so it cannot be a row of data
    declared: dict[str, list[str]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def fault(self, row: int, column: str | None, cause: str) -> InputError:
        place = f"{self.source}, row {self.lines[row]}"
        if column is not None:
            place += f", column {column!r}"
        return InputError(f"{place}: {cause}")

    def find(self, name: str) -> str:
        """The column of that name, in any letter case if that leaves no doubt."""
        wanted = str(name).strip()
        if wanted in self.frame:
            return wanted
        found: list[str] = [own for own in self.frame if own.casefold() == wanted.casefold()]
        if len(found) > 1:
            raise InputError(
                f"{self.source}: {name!r} could be any of the columns {listed(found)}."
            )
        if not found:
            raise InputError(f"{self.source}: {unknown('column', name, self.frame.columns)}")
        return found[0]

    def drop(self, names: Iterable[str]) -> None:
        columns = [self.find(name) for name in names]
        self.frame = self.frame.drop(columns=columns)

    def text(self, column: str | int) -> pd.Series:
        cells = self.frame[column].astype("string")
        return cells.fillna("").str.strip(_BLANKS)

    def target(self, name: str | None) -> str:
        if name is not None:
            return self.find(name)
        last = self.frame.columns[-1]
        self.remarks.append(f"the target is the last column, {last!r} (--target names another)")
        return str(last)

    def take_labels(self, column: str, what: str = "label") -> Array:
        """Remove a column, and give it as class names.

        Only an empty cell is missing: `NA` can be a class.
        """
        codes, labels = pd.factorize(self.text(column))
        if "" in labels:
            is_empty = codes == labels.get_loc("")
            cause = f"the {what} is missing. Fill it in, or remove the row."
            raise self.fault(int(is_empty.argmax()), column, cause)
        self.frame = self.frame.drop(columns=column)
        names = [label_key(label) for label in labels]
        return np.asarray(np.take(names, codes))

    def tell(self, summary: str) -> None:
        facts = [f"{len(self.frame):,} rows", summary, *self.remarks]
        say(f"Read {self.source}: {'; '.join(facts)}.")


def label_key(text: str) -> str:
    """As `class_key`, and 1,0 is 1 too, as a spreadsheet with decimal commas writes it."""
    return class_key(re.sub(r"^([+-]?\d+),(?!000$)0+$", r"\1", text))


def _reach(row: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    reach = len(row)
    while reach and not row[reach - 1].strip(_BLANKS):
        reach -= 1
    return reach


def _count_filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip(_BLANKS))


def _has_number(row: Sequence[str]) -> bool:
    return any(re.match(r"\s*[+-]?\.?\d", cell) for cell in row)


def _header_place(head: Sequence[tuple[int, list[str]]]) -> int:
    """Which of the first rows is the header.

    Titles stand above it. They are narrower than the table, or an empty line parts them from it.
    """
    lines = [line for line, _ in head]
    rows = [row for _, row in head]
    widths = Counter(_reach(row) for row in rows if _count_filled(row) > 1)
    width = max(widths, key=lambda reach: (widths[reach], reach), default=0)
    enough = min(max(2, width // 2), width - 1)
    wide = [
        place
        for place, row in enumerate(rows)
        if _reach(row) >= width and _count_filled(row) >= enough
    ]
    if len(wide) > 2:
        first, second, third = wide[:3]
        is_set_apart = lines[second] > lines[first] + 1
        if is_set_apart and not _has_number(rows[second]) and _has_number(rows[third]):
            return second
    return wide[0] if wide else 0


def _check_row(path: Path, line: int, row: list[str], header: list[str], width: int) -> None:
    if row == header:
        raise InputError(f"{path}, row {line}: this row repeats the header. Remove it.")
    if len(row) < width:
        cure = "Complete the row, or remove it."
    elif _reach(row) > width:
        cure = "Quote any cell that holds the separator."
    else:
        return
    raise InputError(
        f"{path}, row {line}: it has {len(row)} cells, but the header has {width}. {cure}"
    )


def _read_body(path: Path, body: Rows, header: list[str]) -> tuple[pd.DataFrame, list[int]]:
    """The rows below the header as a frame of text, and their numbers in the file."""
    width = _reach(header)
    if width < 2:
        raise InputError(
            f"{path} has only one column. Separate columns by commas, semicolons or tabs."
        )
    limits.check_shape(path, 1, width)
    block_rows = 1 + _BLOCK_CELLS // width
    frames = []
    lines = []
    while block := list(islice(body, block_rows)):
        for line, row in block:
            _check_row(path, line, row, header, width)
            lines.append(line)
        limits.check_shape(path, len(lines), width)
        cells = [row[:width] for _, row in block]
        frames.append(pd.DataFrame(cells, dtype="string[pyarrow]"))
    frame = pd.concat(frames, ignore_index=True)
    return frame.set_axis(header[:width], axis=1), lines


def _from_rows(path: Path, rows: Rows, table: Table, has_titles: bool = True) -> None:
    filled = ((line, row) for line, row in rows if _reach(row))
    head = list(islice(filled, _HEAD_ROWS))
    if not head:
        raise InputError(f"{path} is empty.")
    place = _header_place(head) if has_titles else 0
    header_line, header = head[place]
    below_header = head[place + 1 :]
    if not below_header:
        raise InputError(f"{path} has no rows below its header.")
    if place:
        remark = f"the header is row {header_line}, and what stands above it is left out"
        table.remarks.append(remark)

    table.frame, lines = _read_body(path, chain(below_header, filled), header)
    table.lines = np.array(lines)
    table.header_is_sure = not has_titles
    n_skipped = lines[-1] - header_line - len(lines)
    if has_titles and n_skipped:
        table.remarks.append(f"{n_skipped} lines with no data are skipped")


def _holds_table(sheet: Any) -> bool:
    """Whether two or more of a sheet's first rows have several cells filled."""
    n_wide_rows = 0
    for values in islice(sheet.values, _HEAD_ROWS):
        n_filled = sum(value is not None for value in values)
        if n_filled > 1:
            n_wide_rows += 1
    return n_wide_rows > 1


def _sheet_rows(path: Path, sheet: Any) -> Rows:
    width = 0
    for line, values in enumerate(sheet.values, start=1):
        width = max(width, len(values))
        limits.check_shape(path, line, width)
        cells = ["" if value is None else str(value) for value in values]
        padding = [""] * (width - len(cells))
        yield line, cells + padding


def _read_workbook(path: Path, table: Table) -> None:
    import openpyxl

    with path.open("rb") as stream:
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record them wrongly
        sheets = [sheet for sheet in book.worksheets if _holds_table(sheet)]
        if not sheets:
            raise InputError(f"{path} has no sheet with a table in it.")
        sheet = sheets[0]
        if len(book.worksheets) > 1:
            remark = f"only the sheet {sheet.title!r} is read, the first that holds a table"
            table.remarks.append(remark)
        _from_rows(path, _sheet_rows(path, sheet), table)


def _read_parquet(path: Path, table: Table) -> None:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        about = file.metadata
        limits.check_shape(path, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        limits.check_bytes(path, size, " once decompressed")
        frame = file.read().to_pandas()
    if not isinstance(frame.index, pd.RangeIndex):
        table.remarks.append("its saved index is left out")
    table.frame = frame.reset_index(drop=True)
    table.lines = np.arange(1, len(frame) + 1)


def _read_arff(path: Path, table: Table) -> None:
    text = read_text(path, table.remarks)
    rows = arff_rows(path, text, table.declared)
    _from_rows(path, rows, table, has_titles=False)


def _read_delimited(path: Path, table: Table) -> None:
    text = read_text(path, table.remarks)
    table.delimiter = find_delimiter(text)
    text = re.sub(r'^"?sep=."?(?=[\r\n])', "", text)  # a first line that only Excel reads
    rows = delimited_rows(path, text, table.delimiter)
    _from_rows(path, rows, table)


def _is_saved_index(name: str, values: pd.Series) -> bool:
    if not name or re.fullmatch(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__", name):
        return bool(values.is_unique or values.str.isdigit().all())
    if name.lower() not in ("index", "level_0"):
        return False
    cells = values.to_numpy(str)
    count = np.arange(len(values) + 1).astype(str)
    return np.array_equal(cells, count[:-1]) or np.array_equal(cells, count[1:])


def _name_columns(table: Table) -> Table:
    names = [str(name).strip(_BLANKS) for name in table.frame.columns]
    table.frame = table.frame.set_axis(range(len(names)), axis=1)
    kept: dict[Any, str] = {}
    for place, name in enumerate(names):
        if not kept and _is_saved_index(name, table.text(place)):
            table.remarks.append(f"column {place + 1} is a saved index, and is left out")
        elif name:
            kept[place] = name
        elif (table.text(place) != "").any():
            raise InputError(
                f"{table.source}: column {place + 1} has no name in the header. "
                "Name it, or remove it."
            )
    counts = Counter(kept.values())
    repeated = [repr(name) for name, count in counts.items() if count > 1]
    if repeated:
        raise InputError(
            f"{table.source}: the header has {listed(repeated)} more than once. "
            "Is the header row missing?"
        )
    table.frame = table.frame[list(kept)].rename(columns=kept)
    if table.frame.empty:
        raise InputError(f"{table.source} has no rows.")
    return table


def from_frame(frame: pd.DataFrame) -> Table:
    lines = np.arange(len(frame))
    table = Table("the DataFrame", frame.reset_index(drop=True), lines)
    return _name_columns(table)


def read_table(source: str | PathLike[str]) -> Table:
    path = Path(source)
    limits.check_file(path)
    table = Table(str(path), pd.DataFrame(), np.array([]))
    plain_name = path.name.lower().removesuffix(".gz")
    suffix = Path(plain_name).suffix
    try:
        if suffix in (".xlsx", ".xlsm"):
            _read_workbook(path, table)
        elif suffix in (".parquet", ".pq"):
            _read_parquet(path, table)
        elif suffix == ".arff":
            _read_arff(path, table)
        else:
            _read_delimited(path, table)
    except InputError:
        raise
    except Exception as error:  # openpyxl and pyarrow have many ways to refuse a damaged file
        raise InputError(
            f"Cannot read {path}: {error}. Check that it is whole, and that its suffix fits."
        ) from error
    return _name_columns(table)
