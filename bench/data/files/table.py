"""A user's table, whatever its format, with each row's place kept for messages."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import InputError, listed, unknown
from ...core.labels import NUMBER, class_key, spelling
from ...core.messages import say, warn

BLANKS = " \t\r\n\u00a0\u202f\u200b\ufeff"
MISSING = ["", "?", "-", "--", "–", "—", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "\\n"]
TEXT = "string[pyarrow]"
_LONG_NAME = 100  # in an array of texts, each row has the room of the longest


def stripped(column: pd.Series) -> pd.Series:
    """Cells as text, with "" for those that are missing."""
    return column.astype(TEXT).fillna("").str.strip(BLANKS)


def holds_lists(column: pd.Series) -> bool:
    first = column.first_valid_index() if column.dtype == object else None
    return first is not None and isinstance(column[first], list | np.ndarray)


def label_name(text: str) -> str:
    """A label as it is shown. 1,0 from a spreadsheet and 1.0e+00 from NumPy are both 1."""
    name = spelling(re.sub(r"^([+-]?\d+),(?!000$)0+$", r"\1", text))
    return class_key(name) if re.search("[eE][+-]", name) else name


@dataclass
class Table:
    """`columns` hold text, except where the format has types of its own.

    lines: each row's number in the file.
    named: the file names its columns. If not, they are numbered.
    index: columns that a program saved as its row names, which are no data.
    declared: the columns that the file declares as text, with their values if it lists them.
    empty_lines: those below the header that were left out for holding nothing.
    doubt: why the header seems to be a row of data, if it does.
    members: of an array with three axes, each column's (rows, members). It then holds their means.
    """

    source: str
    columns: dict[str, pd.Series]
    lines: Array
    named: bool = True
    delimiter: str = ""
    index: dict[str, pd.Series] = field(default_factory=dict)
    declared: dict[str, list[str]] = field(default_factory=dict)
    empty_lines: list[int] = field(default_factory=list)
    doubt: str = ""
    remarks: list[str] = field(default_factory=list)
    members: dict[str, Array] | None = None

    def fault(self, row: int, column: str | None, cause: str) -> InputError:
        place = f"{self.source}, row {self.lines[row]}"
        if column is not None:
            place += f", column {column!r}"
        return InputError(f"{place}: {cause}")

    def check_header(self) -> None:
        """For a reader that has no names to look for, by which it would know a header."""
        if self.doubt:
            raise InputError(self.doubt)

    def has(self, name: str | None) -> bool:
        names = map(str.casefold, [*self.columns, *self.index])
        return name is not None and name.strip().casefold() in names

    def find(self, name: str) -> str:
        """The column of that name, in any letter case if that leaves no doubt."""
        wanted = str(name).strip()
        if wanted in self.columns:
            return wanted
        found = [own for own in self.columns if own.casefold() == wanted.casefold()]
        if len(found) > 1:
            raise InputError(
                f"{self.source}: {name!r} could be any of the columns {listed(found)}."
            )
        if not found:
            self.check_header()
            raise InputError(f"{self.source}: {unknown('column', name, self.columns)}")
        return found[0]

    def drop(self, names: Iterable[str]) -> None:
        for name in {self.find(name) for name in names if name not in self.index}:
            del self.columns[name]

    def text(self, column: str) -> pd.Series:
        return stripped(self.columns[column])

    def spread(self, column: str) -> list[pd.Series]:
        """A column of lists of numbers, as one column for each place in them."""
        cells = self.columns[column]
        lengths = cells.map(len, na_action="ignore").fillna(0).to_numpy()
        is_odd = (lengths != lengths[0]) | (lengths == 0)
        if is_odd.any():
            cause = "the list is empty, or not as long as the first row's."
            raise self.fault(int(is_odd.argmax()), column, cause)
        try:
            matrix = np.stack(cells.to_list()).astype(float).reshape(len(cells), -1)
        except (TypeError, ValueError):
            raise self.fault(0, column, "a list must hold numbers. --drop the column.") from None
        return [pd.Series(values) for values in matrix.T]

    def add_labels(self, name: str, labels: pd.Series) -> str:
        """Add a column of labels that were kept apart, and give its name."""
        while name in self.columns:
            name += "_"
        self.columns[name] = labels
        return name

    def target(self, name: str | None) -> str:
        if name is not None:
            return self.find(name)
        if not self.columns:
            raise InputError(f"{self.source} has no column left.")
        last = list(self.columns)[-1]
        self.remarks.append(f"the target is the last column, {last!r} (--target names another)")
        return last

    def take_labels(self, column: str, what: str = "label") -> Array:
        """Remove a column, and give it as names. Only an empty cell is missing, and not NA."""
        if holds_lists(self.columns[column]):
            raise self.fault(0, column, f"a list is no {what}. Name the labels with --target.")
        codes, cells = pd.factorize(self.text(column))
        if "" in cells:
            is_empty = codes == cells.get_loc("")
            cause = f"the {what} is missing. Fill it in, or remove the row."
            raise self.fault(int(is_empty.argmax()), column, cause)
        del self.columns[column]
        names = [label_name(cell) for cell in cells]
        if what == "label":
            names = self._merged(names)
        is_long = max(map(len, names), default=0) > _LONG_NAME
        return np.asarray(np.array(names, dtype=object if is_long else str)[codes])

    def _merged(self, names: list[str]) -> list[str]:
        """Each number in its shortest spelling, with warnings of labels that may be mistakes."""
        shortest = {class_key(name): name for name in sorted(names, key=len, reverse=True)}
        merged = [shortest[class_key(name)] for name in names]
        respelt = [f"{old} is {new}" for old, new in zip(names, merged, strict=True) if old != new]
        if respelt:
            warn(f"{self.source}: labels that are one number are one class: {listed(respelt, 4)}.")
        classes = pd.Series(list(shortest.values()))
        is_alike = classes.str.casefold().str.replace(r"\s", "", regex=True).duplicated(keep=False)
        if is_alike.any():
            alike = listed(map(repr, sorted(classes[is_alike])), 6)
            warn(f"{self.source}: labels that differ only in case or spacing stay apart: {alike}.")
        words = [name for name in classes if not NUMBER.fullmatch(name)]
        if words and len(words) < len(classes) and all(w.lower() in MISSING for w in words):
            warn(
                f"{self.source}: {words[0]!r} is taken as a class, although every other label is a "
                "number. If it marks a missing label, remove those rows."
            )
        return merged

    def tell(self, summary: str) -> None:
        facts = [f"{len(self.lines):,} rows", summary, *self.remarks]
        if self.empty_lines:
            facts.append(f"{len(self.empty_lines)} lines with no data are skipped")
        say(f"Read {self.source}: {'; '.join(facts)}.")
