"""Weka's ARFF files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.names import lacking
from . import size_limits
from .table import TEXT, Table

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_OPENING = r"(?<![^\s,{])"  # a quotation mark inside a word is a letter
_UNCOMMENTED = re.compile(rf"(?:{_OPENING}(?:{_QUOTED})|[^%])*+")
_BY_COMMAS = re.compile(rf"((?:{_OPENING}(?:{_QUOTED})|[^,])*+),")
_BY_SPACES = re.compile(rf"{_QUOTED}|\S+")
_DATA_LINE = re.compile(r"(?<![^\r\n])[ \t]*+[^\s%@][^\r\n]*")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_WEIGHT = re.compile(r"[\s,}]\s*\{\s*[\d.eE+-]+\s*\}$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC_TYPES = ("numeric", "real", "integer")


@dataclass(frozen=True)
class _Attribute:
    """`values` is None for a number, and empty for a string or a date."""

    name: str
    values: list[str] | None

    @property
    def when_left_out(self) -> str:
        """In a sparse row, it has the value 0, which for a nominal attribute is the first."""
        if self.values is None:
            return "0"
        if not self.values:
            raise ValueError(f"the sparse row has no value for the text {self.name!r}")
        return self.values[0]


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, code)


def _value(token: str) -> str:
    token = token.strip()
    if token == "?":
        return ""
    if not token.startswith(("'", '"')):
        return token
    if not re.fullmatch(_QUOTED, token):
        raise ValueError(f"{token[:40]!r} has a quotation mark out of place")
    text = re.sub(r"\\(u[0-9a-fA-F]{4}|[0-3]?[0-7]{1,2}|.)", _unescaped, token[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16")  # Java escapes each half


def _tokens(line: str) -> list[str]:
    """Commas part them, or else spaces."""
    has_quotes = "'" in line or '"' in line
    tokens = _BY_COMMAS.findall(line + ",") if has_quotes else line.split(",")
    return tokens if len(tokens) > 1 else _BY_SPACES.findall(line)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that hold more than a comment, with their numbers."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if "%" in line:
            line = _UNCOMMENTED.findall(line)[0]
        if line.strip():
            yield number, line.strip()


def _attribute(line: str) -> _Attribute:
    match = _ATTRIBUTE.fullmatch(line)
    if not match:
        raise ValueError(f"expected @relation, @attribute or @data, not {line[:40]!r}")
    name, kind = _value(match[1]), match[2]
    if kind.startswith("{"):
        listing, _, _ = kind[1:].rpartition("}")
        return _Attribute(name, [_value(token) for token in _tokens(listing)])
    if kind.lower().startswith(_NUMERIC_TYPES):
        return _Attribute(name, None)
    if kind.lower().startswith(("string", "date")):
        return _Attribute(name, [])
    raise ValueError(f"the type {kind[:40]!r} is not read")


def _sparse_row(line: str, attributes: list[_Attribute]) -> list[str]:
    given = {}
    for pair in filter(str.strip, _BY_COMMAS.findall(line[1:].removesuffix("}") + ",")):
        match = re.fullmatch(r"\s*(\d+)\s+(.+)", pair)
        if not match or int(match[1]) >= len(attributes) or not line.endswith("}"):
            raise ValueError(f"{pair[:40]!r} is not an attribute's number and its value")
        given[int(match[1])] = _value(match[2])
    for place, attribute in enumerate(attributes):
        if place not in given:
            given[place] = attribute.when_left_out
    return [given[place] for place in range(len(attributes))]


def _row(line: str, attributes: list[_Attribute]) -> list[str]:
    if line.endswith("}") and _WEIGHT.search(line):
        raise ValueError("the row has a weight, which no score here would use. Remove it")
    if line.startswith("{"):
        return _sparse_row(line, attributes)
    cells = [_value(token) for token in _tokens(line.rstrip(", \t"))]
    if len(cells) != len(attributes):
        raise ValueError(f"it has {len(cells)} cells, but there are {len(attributes)} attributes")
    return cells


def _check_declared(table: Table, name: str, values: list[str]) -> None:
    column = table.columns[name]
    for value in lacking(filter(None, column.unique()), values):
        row = int((column == value).argmax())
        raise table.fault(row, name, f"{value!r} is not among the declared values.")


def read_arff(path: Path, text: str) -> Table:
    attributes: list[_Attribute] = []
    rows: dict[int, list[str]] = {}
    is_in_data = False
    for number, line in _lines(text):
        try:
            if is_in_data:
                rows[number] = _row(line, attributes)
            elif line.lower().startswith("@data"):
                is_in_data = True
                n_rows = sum(1 for _ in _DATA_LINE.finditer(text))
                size_limits.check_shape(path, n_rows, len(attributes))
            elif not line.lower().startswith("@relation"):
                attributes.append(_attribute(line))
        except ValueError as error:
            raise InputError(f"{path}, row {number}: {error}.") from None
    if not rows:
        raise InputError(f"{path} has no rows below @data.")

    table = Table(str(path), {}, np.array(list(rows)))
    for attribute, cells in zip(attributes, zip(*rows.values(), strict=True), strict=True):
        name = attribute.name.strip()
        if name in table.columns:
            raise InputError(f"{path} has the attribute {name!r} more than once.")
        table.columns[name] = pd.Series(cells, dtype=TEXT)
        if attribute.values is not None:
            table.declared[name] = attribute.values
            if attribute.values:
                _check_declared(table, name, attribute.values)
    return table
