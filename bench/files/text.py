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

from ..errors import InputError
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
            while block := stream.read(1 << 24):  # measured first, so that a bomb is never held in memory
                size += len(block)
                limits.check_bytes(path, size, " once decompressed")
            stream.seek(0)
            return stream.read()
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}.") from error


def read_text(path: Path, remarks: list[str]) -> str:
    content = _content(path)
    encoding = next((name for mark, name in _MARKS.items() if content.startswith(mark)), "utf-8-sig")
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
        remarks.append("it is not UTF-8, and was read as Windows-1252")
    if "\0" in text:
        raise InputError(f"{path} is not a text table. Save it as CSV in UTF-8, or as xlsx, Parquet or ARFF.")
    limits.check_shape(path, max(text.count("\n"), text.count("\r")) - 1, 1)
    return text.rstrip("\x1a")


def _split(text: str, delimiter: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def find_delimiter(text: str) -> str:
    """The delimiter that cuts the most of the first rows into the same number of cells."""

    def agreement(delimiter: str) -> int:
        try:
            widths = Counter(len(row) for row in islice(_split(text[: 1 << 21], delimiter), 200) if len(row) > 1)
        except csv.Error:
            return 0
        return max(widths.values(), default=0)

    return max("\t;,|", key=agreement)


def delimited_rows(path: Path, text: str, delimiter: str) -> Rows:
    reader, line = _split(text, delimiter), 1
    try:
        for row in reader:
            # A stray quotation mark makes one cell swallow the rows after it.
            if reader.line_num > line and any(
                "\n" in cell and cell.count(delimiter) >= max(len(row) - 1, 2) for cell in row
            ):
                raise csv.Error("a quotation mark is opened and never closed")
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, row {line}: {error}. Check its quotation marks.") from error


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text


def _arff_cells(line: str) -> list[str]:
    return ["" if cell.strip() == "?" else _unquoted(cell.strip()) for cell in _ARFF_CELL.findall(line + ",")]


def arff_rows(path: Path, text: str, declared: dict[str, list[str]]) -> Rows:
    """The attributes' names and then the data. `declared` gets the values of each nominal attribute."""
    lines = ((number, line.strip()) for number, line in enumerate(io.StringIO(text, newline=None), start=1))
    content = ((number, line) for number, line in lines if line and not line.startswith("%"))
    names: list[str] = []
    for number, line in content:
        if line.lower().startswith("@data"):
            yield number, names
            break
        if attribute := _ARFF_ATTRIBUTE.fullmatch(line):
            names.append(_unquoted(attribute[1]).strip())
            if attribute[2].startswith("{"):
                declared[names[-1]] = _arff_cells(attribute[2][1:].rpartition("}")[0])
        elif not line.lower().startswith("@relation"):
            raise InputError(f"{path}, row {number}: expected @relation, @attribute or @data, not {line[:40]!r}.")
    for number, line in content:
        if line.startswith("{"):
            raise InputError(f"{path}, row {number}: sparse ARFF is not read. Save it in the dense form.")
        yield number, _arff_cells(line)
