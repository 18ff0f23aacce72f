"""Which of a table's columns are classes, and what those hold."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.messages import warn
from ...core.names import lacking, match, repeated, spelling
from ..target import MOST_CLASSES
from .candidates import Candidates
from .listed_outputs import opened
from .lone_column import FEW_ROWS, lone_classes
from .naming import class_of_columns
from .table import Table, holds_lists, label_name
from .vectors import holds_vectors

_SETTLE = "Say which column is which class, with --classes COLUMN=CLASS ..."


@dataclass(frozen=True)
class ClassColumns:
    """The columns in the order of the classes. A lone one is that of the second of two."""

    classes: list[str]
    columns: list[str]
    values: Array  # (rows, columns)
    by_place: bool

    def as_flag(self, classes: Sequence[str]) -> list[str]:
        """What --classes takes, to say that the columns are these classes."""
        if self.by_place:
            return list(classes)
        own = classes[-len(self.columns) :]
        return [f"{column}={name}" for column, name in zip(self.columns, own, strict=True)]


@dataclass(frozen=True)
class Wanted:
    """kind: "proba", "logits" or "sets".

    known: the labels that were seen or, if `are_all`, the classes in order.
    given: what --classes says: columns, the classes of the columns, or COLUMN=CLASS for each.
    is_recalled: it was said of an earlier file, and counts only if this one has those columns.
    keep: columns that are to raise no doubt.
    """

    kind: str
    known: Sequence[str]
    are_all: bool
    given: Sequence[str]
    is_recalled: bool
    keep: Sequence[str]


class Finder:
    """Where cells list the classes, the table gains a column for each."""

    def __init__(self, table: Table, wanted: Wanted) -> None:
        self._table = table
        self._wanted = wanted
        self._given = list(wanted.given)
        are_columns = bool(self._given) and all(name in table.columns for name in self._given)
        are_names_for_all = not table.named and len(self._given) >= len(table.columns)
        self._picked = are_columns and not are_names_for_all
        names = list(table.columns)
        if self._picked:
            names, self._given = self._given, []
        vectors = [name for name in names if holds_vectors(table.columns[name])]
        flat = [name for name in names if not (name in vectors or holds_lists(table.columns[name]))]
        self._candidates = Candidates(table, flat, wanted.kind, by_place=not table.named)
        if wanted.kind == "sets" or self._covers(self._reading(), self._candidates.numeric):
            return
        if columns := opened(self._candidates, vectors, self._classes, self._picked):
            self._candidates, self._picked = columns, False

    @property
    def _pairs(self) -> dict[str, str]:
        """The class of each column, if all that is given has the form COLUMN=CLASS."""
        pairs = {
            text[: sign.start()]: text[sign.end() :]
            for text in self._given
            for sign in re.finditer("=(?=.)", text)
            if text[: sign.start()] in self._table.columns
        }
        return pairs if len(pairs) == len(self._given) else {}

    @property
    def _named(self) -> list[str]:
        """The classes that --classes names, spelt as the known ones are."""
        given = self._pairs.values() or ([] if self._wanted.is_recalled else self._given)
        names, known = list(map(label_name, given)), self._wanted.known
        places = match(names, known)
        return [known[at] if at >= 0 else name for name, at in zip(names, places, strict=True)]

    @property
    def _classes(self) -> list[str]:
        return self._named or list(self._wanted.known)

    def _reading(self) -> dict[str, str]:
        return class_of_columns(self._table.source, self._candidates.names, self._classes)

    def _covers(self, class_of: dict[str, str], columns: Sequence[str]) -> bool:
        own = [class_of[column] for column in columns if column in class_of]
        return not (self._candidates.by_place or lacking(self._classes, own))

    def _refuse_new_classes(self, columns: list[str]) -> None:
        class_of = {name: str(place) for place, name in enumerate(self._candidates.numbered)}
        if not class_of.keys() >= set(columns):
            class_of = {name: name for name in columns} | self._reading()
        further, _ = self._candidates.further_classes(columns, class_of, fewest=True)
        if new := [name for name in further if name not in self._wanted.keep]:
            first = shlex.quote(new[0])
            raise InputError(
                f"{self._table.source}: {listed(map(repr, new))} seems to be a class that is not "
                f"among {listed(self._wanted.known)}. Calibrate on outputs that have it too. If it "
                f"is no class, give --drop {first}, or --keep {first} to pass it through."
            )

    def _found(self, class_of: dict[str, str]) -> ClassColumns:
        wanted, columns, classes = self._wanted, list(class_of), list(class_of.values())
        if repeated(map(spelling, classes)) or not 2 <= len(classes) <= MOST_CLASSES:
            raise InputError(
                f"{self._table.source} needs one column for each of 2 to {MOST_CLASSES:,} classes. "
                f"It has: {listed(class_of)}. {_SETTLE}"
            )
        is_settled = wanted.given and not wanted.is_recalled
        if wanted.are_all and not is_settled and wanted.kind != "sets":
            self._refuse_new_classes(columns)
        values = self._candidates.values(columns)
        return ClassColumns(classes, columns, values, self._candidates.by_place)

    def _in_place(self, columns: Sequence[str]) -> ClassColumns:
        classes = self._classes
        if not (self._named or self._wanted.are_all):
            places = match(range(len(columns)), classes)
            classes = [classes[at] if at >= 0 else str(n) for n, at in enumerate(places)]
        if len(classes) != len(columns):
            raise InputError(
                f"{self._table.source} has {len(columns)} columns ({listed(columns)}) for "
                f"{len(classes)} classes. --drop any that is no class."
            )
        return self._found(dict(zip(columns, classes, strict=True)))

    def _lone(self, column: str, classes: list[str]) -> ClassColumns:
        are_in_order = bool(self._named)
        is_few = len(self._table.lines) < FEW_ROWS
        is_trusted = column in self._wanted.keep or (are_in_order and is_few)
        classes = lone_classes(self._candidates, column, classes, are_in_order, is_trusted)
        values = self._candidates.values([column])
        return ClassColumns(classes, [column], values, self._candidates.by_place)

    def _classes_with_no_row(self, sure: list[str], class_of: dict[str, str]) -> list[str]:
        further, is_plain = self._candidates.further_classes(sure, class_of, fewest=False)
        fact = f"no row's label, but taken as a class: {listed(further)}"
        doubtful = [] if is_plain else [name for name in further if name not in self._wanted.keep]
        if doubtful and self._wanted.kind != "sets":
            raise InputError(
                f"{self._table.source}: {listed(map(repr, doubtful))} is no row's label. If it is "
                f"a class all the same, give --keep {shlex.join(doubtful)}. If not, --drop it."
            )
        if doubtful:
            warn(f"{self._table.source}: {fact}. If it is none, --drop it.")
        elif further:
            self._table.remarks.append(fact)
        return further

    def _by_name(self, class_of: dict[str, str]) -> ClassColumns:
        columns, classes = list(class_of), self._classes
        sure = [columns[place] for place in match(classes, list(class_of.values()))]
        if sure != classes:
            example = f"the column {sure[0]!r} is the class {class_of[sure[0]]!r}, and so on"
            self._table.remarks.append(example)
        if self._picked:
            return self._found(class_of)
        if self._named or self._wanted.are_all:
            return self._found(dict(zip(sure, classes, strict=True)))
        kept = {*sure, *self._classes_with_no_row(list(dict.fromkeys(sure)), class_of)}
        return self._found({column: class_of[column] for column in columns if column in kept})

    def _one_for_each_name(self, class_of: dict[str, str]) -> list[str] | None:
        """The columns that --classes names in order, unless their own names contradict it."""
        candidates, classes = self._candidates, self._named
        if len(candidates.numbered) == len(classes):
            return candidates.numbered
        for columns in (candidates.numeric, candidates.fractional):
            places = match((class_of.get(column, "") for column in columns), classes)
            if len(columns) == len(classes) and all(at in (n, -1) for n, at in enumerate(places)):
                return columns
        return None

    def _unmatched(self, class_of: dict[str, str]) -> InputError:
        self._table.check_header()
        absent = lacking(self._classes, list(class_of.values()))
        are_labels = not (self._wanted.are_all or self._named)
        cure = _SETTLE
        if len(absent) == len(self._classes) and not self._named:
            cure = "Name the class of each, in order, with --classes."
            cure += " If these are not the labels, give --target." * are_labels
        elif are_labels:
            cure += " Give a label that is outside the classes as --unknown."
        return InputError(
            f"{self._table.source}: the {'label' if are_labels else 'class'} "
            f"{listed(map(repr, absent), 4)} has no column. Columns are matched by name, and they "
            f"are: {listed(self._candidates.names)}. {cure}"
        )

    def find(self) -> ClassColumns:
        candidates, classes = self._candidates, self._classes
        may_be_lone = self._wanted.kind != "sets"
        if len(self._pairs) == 1 and may_be_lone:
            (column,) = self._pairs
            return self._lone(column, [*lacking(self._wanted.known, classes), *classes])
        if self._pairs:
            return self._found(dict(zip(self._pairs, classes, strict=True)))
        if len(candidates.numeric) == 1 and may_be_lone:
            return self._lone(candidates.numeric[0], classes)
        if candidates.by_place:
            return self._in_place(candidates.numeric)
        class_of = self._reading()
        is_whole = not self._picked or len(class_of) == len(candidates.names)
        if is_whole and self._covers(class_of, candidates.names):
            return self._by_name(class_of)
        if self._picked:  # their names say nothing, so their order does
            return self._in_place(candidates.names)
        if len(candidates.fractional) == 1 and len(classes) == 2 and may_be_lone:
            return self._lone(candidates.fractional[0], classes)
        if self._named and (columns := self._one_for_each_name(class_of)):
            return self._in_place(columns)
        raise self._unmatched(class_of)
