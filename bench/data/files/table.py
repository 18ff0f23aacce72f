"""A user's table, whatever its format, with each row's place kept for messages."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import InputError, listed, unknown
from ...core.messages import say
from ...core.names import lacking, loose_key, spelling

BLANKS = " \t\r\n\u00a0\u202f\u200b\ufeff"
MISSING = ["", "?", ".", "-", "--", "–", "—", "na", "n/a", "nan", "<na>", "null", "none", "\\n"]
MISSING += ["#n/a", "#null!"]
# Those marks as programs write them, less any that people also use as a name.
NOT_GIVEN = ("", "?", "NA", "N/A", "NaN", "nan", "<NA>", "NULL", "null", "\\N", "#N/A")
TRUTH = {"1": 1, "0": 0, "true": 1, "false": 0, "yes": 1, "no": 0}
TEXT = "string[pyarrow]"
_LONG_NAME = 100  # in an array of texts, each row has the room of the longest
_SAMPLE_ROWS = 1000


def first_cell(column: pd.Series) -> Any:
    """The first that is filled, unless the column's type is that of numbers."""
    first = column.first_valid_index() if column.dtype.kind == "O" else None
    return None if first is None else column[first]


def stripped(column: pd.Series) -> pd.Series:
    """Cells as text, with "" for those that are missing."""
    return column.astype(TEXT).fillna("").str.strip(BLANKS)


def holds_lists(column: pd.Series) -> bool:
    return column.dtype == object and isinstance(first_cell(column), list | np.ndarray | dict)


def has_fractions(column: pd.Series) -> bool:
    """Whether some of its first cells are numbers that are not whole."""
    cells = column[:_SAMPLE_ROWS]
    if cells.dtype.kind != "O":
        return cells.dtype.kind == "f" and bool((cells.replace(-np.inf, 0.5) % 1).any())
    fraction = r"[+-]?\d*(?:[.,]\d*[1-9]\d*(?:[eE][+-]?\d+)?%?|[.,]?\d*[eE]-\d*[1-9]\d*)"
    return not holds_lists(cells) and bool(stripped(cells).str.fullmatch(fraction).any())


def label_name(text: str) -> str:
    """A label as it is shown. 1,0 from a spreadsheet and 1.0e+00 from NumPy are both 1."""
    name = spelling(re.sub(r"^([+-]?\d+),(?!000$)0+$", r"\1", text))
    return loose_key(name) if re.fullmatch(r"[+-]?[\d.]+[eE][+-]\d+", name) else name


@dataclass
class Table:
    """`columns` hold text, except where the format has types of its own.

    lines: each row's number in the file.
    named: the file names its columns. If not, they are numbered.
    has_types: the format tells numbers from texts.
    dropped: columns that are no data, although a flag may name them.
    index: columns that a program saved as its row names, which are no data.
    declared: the columns that the file declares as text, with their values if it lists them.
    empty_lines: those below the header that were left out for holding nothing.
    doubt: why the header seems to be a row of data, if it does.
    members: of an array with three axes, each column's (rows, members). It then holds their means.
    percentages, dates: the columns that were read as such; the latter with the forms that fit.
    decimal: the mark that its numbers prove; until they are read, the training table's.
    """

    source: str
    columns: dict[str, pd.Series]
    lines: Array
    named: bool = True
    delimiter: str = ""
    has_types: bool = True
    dropped: dict[str, pd.Series] = field(default_factory=dict)
    index: dict[str, pd.Series] = field(default_factory=dict)
    declared: dict[str, list[str]] = field(default_factory=dict)
    empty_lines: list[int] = field(default_factory=list)
    doubt: str = ""
    remarks: list[str] = field(default_factory=list)
    members: dict[str, Array] | None = None
    percentages: set[str] = field(default_factory=set)
    dates: dict[str, list[str]] = field(default_factory=dict)
    decimal: str = ""

    def fault(self, row: int, column: str | None, cause: str) -> InputError:
        place = f"{self.source}, row {self.lines[row]}"
        if column is not None:
            place += f", column {column!r}"
        return InputError(f"{place}: {cause}")

    def check_header(self) -> None:
        """For a reader that has no names to look for, by which it would know a header."""
        if self.doubt:
            raise InputError(self.doubt)

    def check_has_no_empty_row(self) -> None:
        """For a reader that gives one row for each of the file's."""
        if self.empty_lines:
            raise InputError(
                f"{self.source}, row {self.empty_lines[0]}: the row is empty, and so can get no "
                "set. Fill it in, or remove it."
            )

    def with_all_columns(self) -> "Table":
        """Those of the index and the dropped ones too."""
        return replace(self, columns=self.index | self.dropped | self.columns)

    def has(self, name: str | None) -> bool:
        if name in self.columns:
            return True
        names = map(str.casefold, [*self.columns, *self.index, *self.dropped])
        return name is not None and name.strip().casefold() in names

    def find(self, name: str, anywhere: bool = False) -> str:
        """The column of that name, in any letter case if that leaves no doubt."""
        wanted = str(name).strip()
        if wanted in self.columns:
            return wanted
        if anywhere:
            return self.with_all_columns().find(name)
        found = [own for own in self.columns if own.casefold() == wanted.casefold()]
        if len(found) > 1:
            raise InputError(
                f"{self.source}: {name!r} could be any of the columns {listed(found)}."
            )
        if not found:
            self.check_header()
            raise InputError(f"{self.source}: {unknown('column', name, self.columns)}")
        return found[0]

    def kept(self, names: Iterable[str]) -> list[str]:
        """The columns that --keep names. With several files, it may name some of another."""
        return [self.find(name, anywhere=True) for name in names if self.has(name)]

    def drop(self, names: Iterable[str]) -> None:
        for name in {self.find(name, anywhere=True) for name in names} & self.columns.keys():
            self.dropped[name] = self.columns.pop(name)

    def take(self, rows: Array, only: Sequence[str] | None = None) -> "Table":
        names = self.columns if only is None else only
        columns = {name: self.columns[name].iloc[rows].reset_index(drop=True) for name in names}
        return Table(self.source, columns, self.lines[rows], has_types=self.has_types)

    def cells(self, name: str) -> pd.Series:
        """Wherever the column is."""
        if name in self.columns:
            return self.columns[name]
        return self.with_all_columns().columns[self.find(name, anywhere=True)]

    def text(self, column: str, n_rows: int | None = None) -> pd.Series:
        return stripped(self.cells(column)[:n_rows])

    def truths_as_digits(self, columns: Iterable[str]) -> None:
        for name in columns:
            codes, cells = pd.factorize(self.text(name))
            digits = [str(TRUTH.get(loose_key(cell), cell)) for cell in cells]
            self.columns[name] = pd.Series(np.take(digits, codes))

    def add_labels(self, name: str, labels: pd.Series) -> str:
        """Add a column of labels that were kept apart, and give its name."""
        if len(labels) != len(self.lines):
            raise InputError(
                f"{self.source} has {len(self.lines):,} rows, but {len(labels):,} labels."
            )
        while name in self.columns:
            name += "_"
        self.columns[name] = labels
        return name

    def names(self, column: str, what: str) -> Array:
        """A column's cells as names. Only an empty one is missing, and not NA."""
        if holds_lists(self.cells(column)):
            raise self.fault(0, column, f"a list is no {what}. Name the labels with --target.")
        codes, cells = pd.factorize(self.text(column))
        if "" in cells:
            is_empty = codes == cells.get_loc("")
            cause = f"the {what} is missing. Fill it in, or remove the row."
            raise self.fault(int(is_empty.argmax()), column, cause)
        names = [label_name(cell) for cell in cells]
        is_long = max(map(len, names), default=0) > _LONG_NAME
        return np.asarray(np.array(names, dtype=object if is_long else str)[codes])

    def labels(self, column: str, known: Sequence[str]) -> Array:
        """As `names`, but "" for a row that has no label yet. Only the `known` may look missing."""
        text = self.text(column)
        is_given = ~text.isin(lacking(NOT_GIVEN, known)).to_numpy(bool)
        labelled = self.with_all_columns().take(np.flatnonzero(is_given), only=[column])
        labels = np.full(len(text), "", dtype=object)
        labels[is_given] = labelled.names(column, "label")
        return labels

    def tell(self, summary: str) -> None:
        facts = [f"{len(self.lines):,} rows", summary, *self.remarks]
        if self.empty_lines:
            facts.append(f"{len(self.empty_lines)} lines with no data are skipped")
        say(f"Read {self.source}: {'; '.join(facts)}.")
