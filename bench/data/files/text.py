"""Delimited text and ARFF files, as numbered rows of cells."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from . import limits

Rows = Iterator[tuple[int, list[str]]]

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ARFF_CELL = re.compile(rf"\s*({_QUOTED}|[^,]*)\s*,")
_ARFF_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)


def _content(path: Path) -> bytes:
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as stream:
            size = 0
            # It is measured first, so that a bomb is never held in memory.
            while block := stream.read(1 << 24):
                size += len(block)
                limits.check_bytes(path, size, " once decompressed")
            stream.seek(0)
            return stream.read()
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}.") from error


def _encoding(content: bytes) -> str:
    """The encoding that a byte order mark declares, or else UTF-8."""
    for mark, name in _MARKS.items():
        if content.startswith(mark):
            return name
    return "utf-8-sig"


def read_text(path: Path, remarks: list[str]) -> str:
    content = _content(path)
    try:
        text = content.decode(_encoding(content))
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
        remarks.append("it is not UTF-8, and was read as Windows-1252")
    if "\0" in text:
        raise InputError(
            f"{path} is not a text table. Save it as CSV in UTF-8, or as xlsx, Parquet or ARFF."
        )
    n_lines = max(text.count("\n"), text.count("\r"))
    limits.check_shape(path, n_lines - 1, 1)
    return text.rstrip("\x1a")  # the end-of-file mark of DOS


def _split(text: str, delimiter: str) -> Any:
    stream = io.StringIO(text, newline="")
    return csv.reader(stream, delimiter=delimiter, skipinitialspace=True)


def find_delimiter(text: str) -> str:
    """The delimiter that cuts the most of the first rows into the same number of cells."""

    def agreement(delimiter: str) -> int:
        first_rows = islice(_split(text[: 1 << 21], delimiter), 200)
        try:
            widths = Counter(len(row) for row in first_rows if len(row) > 1)
        except csv.Error:
            return 0
        return max(widths.values(), default=0)

    return max("\t;,|", key=agreement)


def _swallows_rows(row: list[str], delimiter: str) -> bool:
    """Whether a cell holds what look like later rows, as after a stray quotation mark."""
    fewest_delimiters = max(len(row) - 1, 2)
    return any("\n" in cell and cell.count(delimiter) >= fewest_delimiters for cell in row)


def delimited_rows(path: Path, text: str, delimiter: str) -> Rows:
    reader = _split(text, delimiter)
    line = 1
    try:
        for row in reader:
            spans_lines = reader.line_num > line
            if spans_lines and _swallows_rows(row, delimiter):
                raise csv.Error("a quotation mark is opened and never closed")
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, row {line}: {error}. Check its quotation marks.") from error


def _unquoted(text: str) -> str:
    if not re.fullmatch(_QUOTED, text):
        return text
    return re.sub(r"\\(.)", r"\1", text[1:-1])


def _arff_cells(line: str) -> list[str]:
    cells = [cell.strip() for cell in _ARFF_CELL.findall(line + ",")]
    return ["" if cell == "?" else _unquoted(cell) for cell in cells]


def _arff_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are neither empty nor comments, with their numbers."""
    stream = io.StringIO(text, newline=None)
    for number, line in enumerate(stream, start=1):
        line = line.strip()
        if line and not line.startswith("%"):
            yield number, line


def arff_rows(path: Path, text: str, declared: dict[str, list[str]]) -> Rows:
    """The attributes' names, then the data. `declared` gets each nominal attribute's values."""
    lines = _arff_lines(text)
    names: list[str] = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            yield number, names
            break
        attribute = _ARFF_ATTRIBUTE.fullmatch(line)
        if attribute:
            name = _unquoted(attribute[1]).strip()
            kind = attribute[2]
            names.append(name)
            if kind.startswith("{"):
                values = kind[1:].rpartition("}")[0]
                declared[name] = _arff_cells(values)
        elif not line.lower().startswith("@relation"):
            raise InputError(
                f"{path}, row {number}: expected @relation, @attribute or @data, not {line[:40]!r}."
            )
    for number, line in lines:
        if line.startswith("{"):
            raise InputError(
                f"{path}, row {number}: sparse ARFF is not read. Save it in the dense form."
            )
        yield number, _arff_cells(line)
