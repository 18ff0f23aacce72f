"""A user's table, in any format: its header found, and each row's place in the file kept for messages."""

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

from ..errors import InputError, listed, unknown
from ..evidence import Array
from ..labels import class_key
from ..messages import say
from . import limits
from .text import Rows, arff_rows, delimited_rows, find_delimiter, read_text

_BLANKS = " \t\r\n\u00a0\u202f\u200b\ufeff"
_BLOCK_CELLS = 1 << 20


@dataclass
class Table:
    """`frame` holds text, except where the format has types of its own. `lines` are the rows' numbers in the file."""

    source: str
    frame: pd.DataFrame
    lines: Array
    delimiter: str = ""
    header_is_sure: bool = True  # the format declares it, so it cannot be a row of data
    declared: dict[str, list[str]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def fault(self, row: int, column: str | None, cause: str) -> InputError:
        place = f"{self.source}, row {self.lines[row]}" + ("" if column is None else f", column {column!r}")
        return InputError(f"{place}: {cause}")

    def find(self, name: str) -> str:
        """The column of that name, in any letter case if that leaves no doubt."""
        wanted = str(name).strip()
        found = [wanted] if wanted in self.frame else [c for c in self.frame if c.casefold() == wanted.casefold()]
        if len(found) > 1:
            raise InputError(f"{self.source}: {name!r} could be any of the columns {listed(found)}.")
        if not found:
            raise InputError(f"{self.source}: {unknown('column', name, self.frame.columns)}")
        return found[0]

    def drop(self, names: Iterable[str]) -> None:
        self.frame = self.frame.drop(columns=[self.find(name) for name in names])

    def text(self, column: str | int) -> pd.Series:
        return self.frame[column].astype("string").fillna("").str.strip(_BLANKS)

    def target(self, name: str | None) -> str:
        if name is None:
            self.remarks.append(f"the target is the last column, {self.frame.columns[-1]!r} (--target names another)")
        return str(self.frame.columns[-1]) if name is None else self.find(name)

    def take_labels(self, column: str, what: str = "label") -> Array:
        """Remove a column, and give it as class names. Only an empty cell is missing: `NA` can be a class."""
        index, seen = pd.factorize(self.text(column))
        if "" in seen:
            raise self.fault(
                int(np.argmax(index == seen.get_loc(""))),
                column,
                f"the {what} is missing. Fill it in, or remove the row.",
            )
        self.frame = self.frame.drop(columns=column)
        return np.asarray(np.take([label_key(label) for label in seen], index))

    def tell(self, summary: str) -> None:
        say(f"Read {self.source}: {'; '.join([f'{len(self.frame):,} rows', summary, *self.remarks])}.")


def label_key(text: str) -> str:
    """As `class_key`, and 1,0 is 1 too, as a spreadsheet with decimal commas writes it."""
    return class_key(re.sub(r"^([+-]?\d+),(?!000$)0+$", r"\1", text))


def _reach(row: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((k for k in range(len(row), 0, -1) if row[k - 1].strip(_BLANKS)), 0)


def _header_place(head: Sequence[tuple[int, list[str]]]) -> int:
    """Titles stand above the header. They are narrower than the table, or else an empty line parts them from it."""
    filled = [sum(bool(cell.strip(_BLANKS)) for cell in row) for _, row in head]
    widths = Counter(_reach(row) for (_, row), count in zip(head, filled, strict=True) if count > 1)
    width = max(widths, key=lambda reach: (widths[reach], reach), default=0)
    enough = min(max(2, width // 2), width - 1)
    wide = [place for place, (_, row) in enumerate(head) if _reach(row) >= width and filled[place] >= enough]
    if len(wide) > 2 and head[wide[1]][0] > head[wide[0]][0] + 1:
        has_numbers = [any(re.match(r"\s*[+-]?\.?\d", cell) for cell in head[place][1]) for place in wide[1:3]]
        return wide[has_numbers == [False, True]]
    return wide[0] if wide else 0


def _from_rows(path: Path, rows: Rows, table: Table, has_titles: bool = True) -> None:
    filled = ((line, row) for line, row in rows if _reach(row))
    head = list(islice(filled, 200))
    place, table.header_is_sure = _header_place(head) if has_titles else 0, not has_titles
    if len(head) < place + 2:
        raise InputError(f"{path} has no rows below its header." if head else f"{path} is empty.")
    if place:
        table.remarks.append(f"the header is row {head[place][0]}, and what stands above it is left out")
    header = head[place][1]
    width = _reach(header)
    if width < 2:
        raise InputError(f"{path} has only one column. Separate columns by commas, semicolons or tabs.")
    limits.check_shape(path, 1, width)
    blocks: list[pd.DataFrame] = []
    lines: list[int] = []
    body = chain(head[place + 1 :], filled)
    while block := list(islice(body, 1 + _BLOCK_CELLS // width)):
        for line, row in block:
            if row == header:
                raise InputError(f"{path}, row {line}: this row repeats the header. Remove it.")
            if len(row) < width or _reach(row) > width:
                cure = (
                    "Quote any cell that holds the separator."
                    if len(row) > width
                    else "Complete the row, or remove it."
                )
                raise InputError(f"{path}, row {line}: it has {len(row)} cells, but the header has {width}. {cure}")
        lines += [line for line, _ in block]
        limits.check_shape(path, len(lines), width)
        blocks.append(pd.DataFrame([row[:width] for _, row in block], dtype="string[pyarrow]"))
    if gaps := lines[-1] - head[place][0] - len(lines) if has_titles else 0:
        table.remarks.append(f"{gaps} lines with no data are skipped")
    table.frame, table.lines = pd.concat(blocks, ignore_index=True).set_axis(header[:width], axis=1), np.array(lines)


def _read_workbook(path: Path, table: Table) -> None:
    import openpyxl

    with path.open("rb") as stream:
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record them wrongly
        sheets = [
            s for s in book.worksheets if sum(sum(v is not None for v in row) > 1 for row in islice(s.values, 200)) > 1
        ]
        if not sheets:
            raise InputError(f"{path} has no sheet with a table in it.")
        if len(book.worksheets) > 1:
            table.remarks.append(f"only the sheet {sheets[0].title!r} is read, the first that holds a table")

        def rows() -> Rows:
            width = 0
            for line, values in enumerate(sheets[0].values, start=1):
                width = max(width, len(values))
                limits.check_shape(path, line, width)
                yield line, ["" if value is None else str(value) for value in values] + [""] * (width - len(values))

        _from_rows(path, rows(), table)


def _read_parquet(path: Path, table: Table) -> None:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        about = file.metadata
        limits.check_shape(path, about.num_rows, about.num_columns)
        limits.check_bytes(
            path, sum(about.row_group(k).total_byte_size for k in range(about.num_row_groups)), " once decompressed"
        )
        frame = file.read().to_pandas()
    if not isinstance(frame.index, pd.RangeIndex):
        table.remarks.append("its saved index is left out")
    table.frame, table.lines = frame.reset_index(drop=True), np.arange(1, len(frame) + 1)


def _is_saved_index(name: str, values: pd.Series) -> bool:
    if not name or re.fullmatch(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__", name):
        return bool(values.is_unique or values.str.isdigit().all())
    counts = (np.arange(start, start + len(values)).astype(str) for start in (0, 1))
    return name.lower() in ("index", "level_0") and any((values.to_numpy(str) == count).all() for count in counts)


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
            raise InputError(f"{table.source}: column {place + 1} has no name in the header. Name it, or remove it.")
    if twice := [name for name, count in Counter(kept.values()).items() if count > 1]:
        raise InputError(
            f"{table.source}: the header has {listed(map(repr, twice))} more than once. Is the header row missing?"
        )
    table.frame = table.frame[list(kept)].rename(columns=kept)
    if table.frame.empty:
        raise InputError(f"{table.source} has no rows.")
    return table


def from_frame(frame: pd.DataFrame) -> Table:
    return _name_columns(Table("the DataFrame", frame.reset_index(drop=True), np.arange(len(frame))))


def read_table(source: str | PathLike[str]) -> Table:
    path = Path(source)
    limits.check_file(path)
    table = Table(str(path), pd.DataFrame(), np.array([]))
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if suffix in (".xlsx", ".xlsm"):
            _read_workbook(path, table)
        elif suffix in (".parquet", ".pq"):
            _read_parquet(path, table)
        elif suffix == ".arff":
            _from_rows(path, arff_rows(path, read_text(path, table.remarks), table.declared), table, has_titles=False)
        else:
            text = read_text(path, table.remarks)
            table.delimiter = find_delimiter(text)
            _from_rows(path, delimited_rows(path, re.sub(r'^"?sep=."?(?=[\r\n])', "", text), table.delimiter), table)
    except InputError:
        raise
    except Exception as error:  # openpyxl and pyarrow have many ways to refuse a damaged file
        raise InputError(f"Cannot read {path}: {error}. Check that it is whole, and that its suffix fits.") from error
    return _name_columns(table)
