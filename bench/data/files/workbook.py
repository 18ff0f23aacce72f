"""One sheet of an Excel workbook."""

from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import range_boundaries
from openpyxl.worksheet.table import Table
from openpyxl.xml.functions import fromstring

from ...core.errors import InputError, unknown
from ...core.messages import warn
from . import size_limits
from .grid import HEAD_ROWS, Grid


def _sheets(stream: Any, with_formulas: bool) -> dict[str, Any]:
    book = openpyxl.load_workbook(stream, read_only=True, data_only=not with_formulas)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs record them wrongly
    return {sheet.title: sheet for sheet in book.worksheets}


def _holds_table(sheet: Any, n_columns: int) -> bool:
    """Whether two or more of a sheet's first rows have so many cells filled."""
    n_filled = (len(row) - row.count(None) for row in islice(sheet.values, HEAD_ROWS))
    return sum(n >= n_columns for n in n_filled) > 1


def _first_with_table(path: Path, sheets: dict[str, Any]) -> str:
    visible = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
    for n_columns in (2, 1):
        for name in visible:
            if _holds_table(sheets[name], n_columns):
                return name
    raise InputError(f"{path} has no visible sheet with a table in it. --sheet names a hidden one.")


def _rows(path: Path, stored: Any, written: Any) -> list[list[str]]:
    """`stored` is the sheet with each formula's value, and `written` the same with the formulas."""
    rows: list[list[str]] = []
    results = set()
    for cells, entries in zip(stored.rows, written.rows, strict=True):
        size_limits.check_shape(path, len(rows) + 1, len(cells))
        for cell, entry in zip(cells, entries, strict=True):
            if entry.data_type != "f":
                continue
            if cell.value is None and cell.data_type == "n":  # an empty text has another type
                raise InputError(
                    f"{path}, cell {entry.coordinate}: the formula has no stored value. "
                    "Open the workbook in a spreadsheet program, and save it."
                )
            results.add(cell.value)
        rows.append(["" if cell.value is None else str(cell.value) for cell in cells])
    if results == {0}:
        warn(
            f"{path}: every formula has the stored value 0, as if none was ever computed. "
            "If so, open the workbook in a spreadsheet program, and save it."
        )
    size_limits.check_shape(path, len(rows), max(map(len, rows), default=0))
    return rows


def _rows_of_totals(archive: ZipFile, sheet: Any) -> list[int]:
    """Those that its tables declare. A read-only sheet does not load its tables."""
    links = get_rels_path(sheet._worksheet_path)
    parts = (
        get_dependents(archive, links).find(Table._rel_type) if links in archive.namelist() else ()
    )
    tables = (Table.from_tree(fromstring(archive.read(part.target))) for part in parts)
    return [range_boundaries(table.ref)[-1] for table in tables if table.totalsRowCount]


def read_grid(path: Path, name: str | None, remarks: list[str]) -> Grid:
    with path.open("rb") as stream:
        written = _sheets(stream, with_formulas=True)
        if name is None:
            name = _first_with_table(path, written)
            if len(written) > 1:
                remarks.append(f"only the sheet {name!r} is read (--sheet names another)")
        elif name not in written:
            raise InputError(f"{path}: {unknown('sheet', name, written)}")
        stored = _sheets(stream, with_formulas=False)
        rows = _rows(path, stored[name], written[name])
        for line in sorted(_rows_of_totals(ZipFile(stream), written[name]), reverse=True):
            remarks.append(f"row {line} holds totals, and is left out")
            rows[line - 1 : line] = [[]] * (line < len(rows))
        return Grid.of_rows(str(path), rows)
