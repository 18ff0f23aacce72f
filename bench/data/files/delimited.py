"""Delimited text, cut into cells by Arrow's parser."""

import csv
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ...core.errors import InputError
from ...core.messages import GUARDED, HARMLESS, UNGUARDED
from . import size_limits
from .grid import HEAD_ROWS, Grid

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
_DELIMITERS = (b"\t", b";", b",", b"|")
_SPACE = b" "
_SAMPLE_BYTES = 1 << 20
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"?'
_NOT_TEXT = (
    "is not text in UTF-8, UTF-16 or Windows-1252. "
    "Name its --encoding, or save it as CSV, xlsx, Parquet or ARFF."
)
_SAVETXT_HEADER = re.compile(rb"# (?!of ).*[\r\n]+[-+\d.eE,; \t]+[\r\n]")
_NOT_READ = {
    "Weka's predictions": (
        rb"\A(?:.*\n){0,8}? *inst#[, \t]+actual",
        "Save a column for each class and one of labels, without the stars and the 2: of 2:name.",
    ),
    "a LIBSVM table": (
        rb"\A(?:#.*\n)*(?:[-+\d.,]+(?: +\w+:[-+\d.eE]+)+ *\r?\n){2}",
        "Load it with scikit-learn's load_svmlight_file, and give that pair to bench.run.",
    ),
}
_BLOCK = 1 << 22
_LARGEST_BLOCK = (1 << 31) - 1


def as_text(path: Path, content: bytes, encoding: str | None, remarks: list[str]) -> str:
    found = (
        encoding
        or chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content))["encoding"]
    )
    try:
        text = content.decode(found or "utf-8")
    except (LookupError, UnicodeError) as error:
        fault = f"cannot be read with --encoding {encoding}: {error}." if encoding else _NOT_TEXT
        raise InputError(f"{path} {fault}") from error
    if "\0" in text:
        raise InputError(f"{path} {_NOT_TEXT}")
    if not (encoding or content.isascii()):
        remarks.append(f"it was read as {found} (--encoding names another)")
    return text.removeprefix("\ufeff").rstrip("\x1a")  # DOS's end of file


def _quoted_cells(delimiter: bytes) -> re.Pattern[bytes]:
    """A quotation mark counts only at the start of a cell, perhaps after spaces."""
    return re.compile(rb"(?<![^%b\r\n]) *(%b)" % (delimiter, _QUOTED))


def _usual_width(sample: bytes, delimiter: bytes) -> tuple[int, int, int]:
    """The first rows' commonest width above one, how many have it, and how many they are."""
    if b'"' in sample:
        sample = _quoted_cells(delimiter).sub(b" x", sample)
    lines = list(islice(filter(None, sample.splitlines()), HEAD_ROWS))
    rows = (line.split(None if delimiter == _SPACE else delimiter) for line in lines)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    return width, widths[width], len(lines)


def _layout(sample: bytes, spaces: bool) -> tuple[bytes, int]:
    """The delimiter that cuts the most of the first rows alike, and into how many cells."""
    cuts = {delimiter: _usual_width(sample, delimiter) for delimiter in _DELIMITERS}
    delimiter = max(cuts, key=lambda delimiter: cuts[delimiter][1])
    width, n_alike, _ = cuts[delimiter]
    # Spaces also stand inside cells, so they need a clear lead.
    spaced_width, n_spaced, n_rows = _usual_width(sample, _SPACE)
    if spaces and n_spaced > max(2 * n_alike, 0.9 * n_rows):
        return _SPACE, spaced_width
    return (delimiter if n_alike else b","), width


def _tidied(text: bytes, delimiter: bytes) -> bytes:
    """Without the spaces that align columns or stand before a quoted cell."""
    if delimiter == _SPACE:
        quoted = rb"(?<![^ \r\n])(%b)" % _QUOTED
        surplus = rb"(?<![^ \r\n]) +| +(?![^\r\n])"
        return re.sub(quoted + b"|" + surplus, rb"\1", text.replace(b"\t", _SPACE))
    if b'"' in text and b' "' in text:
        return _quoted_cells(delimiter).sub(rb"\1", text)
    return text


def _check_quotes(path: Path, text: bytes, delimiter: bytes) -> None:
    """A stray quotation mark would silently make one cell of all rows up to the next."""
    cell_end = re.compile(rb" *(?![^%b\r\n])" % delimiter)
    for match in _quoted_cells(delimiter).finditer(text):
        cell = match[1]
        is_closed = cell.count(b'"') % 2 == 0 and cell_end.match(text, match.end())
        if not is_closed and re.search(rb"[\r\n]", cell):
            line = len(text[: match.start() + 1].splitlines())
            raise InputError(f"{path}, row {line}: a quotation mark is opened and never closed.")


def _cells(text: bytes, delimiter: str, width: int, on_odd_row: Any = None) -> pa.Table:
    """With `on_odd_row` it is slower: rows are numbered, and may be of any length."""
    names = [str(place) for place in range(width)]
    return arrow_csv.read_csv(
        pa.py_buffer(text),
        arrow_csv.ReadOptions(
            column_names=names,
            use_threads=not on_odd_row,
            block_size=_LARGEST_BLOCK if on_odd_row else _BLOCK,
        ),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=b'"' in text,
            ignore_empty_lines=False,
            invalid_row_handler=on_odd_row,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )


def _parsed(text: bytes, delimiter: str, width: int) -> tuple[pa.Table, dict[int, list[str]]]:
    """The rows that have `width` cells, and by their place those that have not."""
    odd_rows = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        (odd_rows[row.number - 1],) = csv.reader([row.text], delimiter=delimiter)
        return "skip"

    try:
        return _cells(text, delimiter, width), odd_rows
    except pa.ArrowInvalid:
        return _cells(text, delimiter, width, set_aside), odd_rows


def _unguarded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Unless it has a cell that shows that bench did not write it."""
    is_harmless = pc.match_substring_regex(column, f"^(?:{HARMLESS})$")
    is_bare_formula = pc.and_not(pc.match_substring_regex(column, UNGUARDED), is_harmless)
    is_quoted = pc.match_substring_regex(column, f"^'(?:{HARMLESS})'$")
    if pc.any(pc.or_(is_bare_formula, is_quoted)).as_py():
        return column
    return pc.replace_substring_regex(column, GUARDED, r"\1")


def read_grid(path: Path, text: bytes, spaces: bool) -> Grid:
    """With `spaces`, those may be what parts the cells."""
    for_excel = re.match(rb'"?sep=."?(?=[\r\n])', text)  # a first line that only it reads
    if for_excel:
        text = text[for_excel.end() :]
    if _SAVETXT_HEADER.match(text):
        text = text[2:]
    for name, (sign, cure) in _NOT_READ.items():
        if re.search(sign, text[:_SAMPLE_BYTES]):
            raise InputError(f"{path} holds {name}, a format that is not read. {cure}")
    if b"\r\r\n" in text[:_SAMPLE_BYTES]:  # as Python's csv module writes on Windows
        text = text.replace(b"\r\r\n", b"\r\n")
    if text.endswith((b"\n\n", b"\r\r", b"\n\r\n")):
        text = text.rstrip(b"\r\n")
    if not text:
        raise InputError(f"{path} is empty.")
    delimiter, width = _layout(text[:_SAMPLE_BYTES], spaces)
    text = _tidied(text, delimiter)
    n_lines = (text.count(b"\n") or text.count(b"\r")) + (not text.endswith((b"\n", b"\r")))
    size_limits.check_shape(path, n_lines - 1, width)
    cells, odd_rows = _parsed(text, delimiter.decode(), width)
    if len(cells) + len(odd_rows) < n_lines:
        _check_quotes(path, text, delimiter)
    grid = Grid.with_odd_rows(str(path), cells, odd_rows, delimiter.decode())
    if b"'" in text:
        grid.cells = pa.table(list(map(_unguarded, grid.cells.columns)), grid.cells.column_names)
    return grid
