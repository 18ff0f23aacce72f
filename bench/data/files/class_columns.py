"""Which of a table's columns are classes, and what those hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.labels import class_key, repeated
from ...core.messages import warn
from ..target import MOST_CLASSES
from .naming import class_of_columns, is_number, negative_and_positive
from .numbers import Numbers
from .table import Table, holds_lists, label_name

_SETTLE = "Name the class columns with --classes."
_ROUNDING = 0.02


@dataclass(frozen=True)
class ClassColumns:
    """The columns in the order of the classes. A lone one is that of the second of two."""

    classes: list[str]
    columns: list[str]
    values: Array  # (rows, columns)


def _could_be(kind: str, values: Array) -> bool:
    """Whether a column holds what a class's would. A fold's number or an identifier does not."""
    if kind == "sets":
        return bool(np.isin(values, (0, 1)).all())
    if kind == "proba":
        return not ((values < 0) | (values > 1)).any()
    return not ((values >= 0) & (values == values.round())).all()


def _spread_list(table: Table, column: str) -> list[str]:
    """Put a column of lists' places in its stead."""
    places = {f"{column}[{n}]": cells for n, cells in enumerate(table.spread(column))}
    del table.columns[column]
    table.columns |= places
    return list(places)


class Finder:
    """kind: "proba", "logits" or "sets".

    known: the labels that were seen or, if `are_all`, the classes in order.
    given: what --classes names: columns, or the classes that unnamed columns stand for.
    """

    def __init__(
        self, table: Table, kind: str, known: Sequence[str], are_all: bool, given: Sequence[str]
    ) -> None:
        self._table = table
        self._kind = kind
        self._known = list(known)
        self._are_all = are_all
        self._given = list(given)
        self._by_place = not table.named
        self._picked = False
        self._candidates = list(table.columns)
        are_names_for_all = self._by_place and len(given) in (len(table.columns), 2)
        if given and all(name in table.columns for name in given):
            self._picked = not are_names_for_all or len(table.columns) > len(given)
        if self._picked:
            self._candidates, self._given = self._given, []
        self._open_list()
        self._numbers = Numbers(table, self._candidates)

    def _open_list(self) -> None:
        """A column of lists holds all the classes, unless others are named after them."""
        lists = [name for name in self._candidates if holds_lists(self._table.columns[name])]
        self._candidates = [name for name in self._candidates if name not in lists]
        if not lists or self._are_covered(self._reading(self._known)):
            return
        if len(lists) > 1:
            raise InputError(f"{self._table.source} has lists in {listed(lists)}. {_SETTLE}")
        self._candidates = _spread_list(self._table, lists[0])
        self._by_place = True

    def _reading(self, wanted: Sequence[str]) -> dict[str, str]:
        return class_of_columns(self._table.source, self._candidates, wanted)

    def _are_covered(self, class_of: dict[str, str]) -> bool:
        return set(self._known) <= set(class_of.values())

    def _values(self, columns: Sequence[str]) -> Array:
        return np.column_stack([self._numbers.required(name) for name in columns])

    def _found(self, class_of: dict[str, str]) -> ClassColumns:
        classes = list(class_of.values())
        if repeated(map(class_key, classes)) or not 2 <= len(classes) <= MOST_CLASSES:
            raise InputError(
                f"{self._table.source} needs one column for each of 2 to {MOST_CLASSES:,} classes. "
                f"It has: {listed(class_of)}. {_SETTLE}"
            )
        return ClassColumns(classes, list(class_of), self._values(list(class_of)))

    def _named_classes(self) -> list[str]:
        """Those of --classes, spelt as the known ones are."""
        known = {class_key(name): name for name in self._known}
        return [known.get(class_key(name), label_name(name)) for name in self._given]

    def _in_place(self, columns: Sequence[str]) -> ClassColumns:
        classes = self._named_classes()
        if not classes and self._are_all:
            classes = self._known
        elif not classes:
            known = {class_key(name): name for name in self._known}
            classes = [known.get(str(place), str(place)) for place in range(len(columns))]
        if len(classes) != len(columns):
            raise InputError(
                f"{self._table.source} has {len(columns)} columns for {len(classes)} classes. "
                "--drop any that is no class."
            )
        return self._found(dict(zip(columns, classes, strict=True)))

    def _lone(self, column: str) -> ClassColumns:
        """One column of P(positive), or of its logit."""
        self._table.check_header()
        source = self._table.source
        classes = self._named_classes() or self._known
        if len(classes) != 2:
            raise InputError(
                f"{source} has the one column {column!r}, which serves only for two classes, not "
                f"for {listed(classes)}. Give a column for each, or --classes NEGATIVE POSITIVE."
            )
        if not self._given:
            classes = negative_and_positive(source, "" if self._by_place else column, classes)
        self._table.remarks.append(f"{column!r} is for the class {classes[1]!r}")
        return ClassColumns(classes, [column], self._values([column]))

    def _sums_to_one(self, columns: Sequence[str]) -> bool:
        return bool((np.abs(self._values(columns).sum(axis=1) - 1) <= _ROUNDING).all())

    def _classes_with_no_row(self, class_of: dict[str, str], sure: list[str]) -> list[str]:
        """Of the columns that are no row's label, those that are classes all the same."""
        others = class_of.keys() - set(sure)
        numeric = [name for name in class_of if name in others]
        numeric = [name for name in numeric if self._numbers.is_mostly_numbers(name)]
        possible = [
            name
            for name in numeric
            if self._numbers.is_all_numbers(name) and _could_be(self._kind, self._values([name]))
        ]
        kept = possible
        if all(map(is_number, self._known)):
            kept = [name for name in possible if is_number(class_of[name])]
        if self._kind == "proba" and numeric:
            choices = (extra for extra in (kept, possible, []) if self._sums_to_one(sure + extra))
            kept = next(choices, kept)

        source = self._table.source
        doubtful = possible if self._kind == "sets" else numeric
        left_out = [name for name in doubtful if name not in kept]
        if kept:
            warn(f"{source}: no row's label, but taken as a class: {listed(kept)}. {_SETTLE}")
        if left_out:
            warn(f"{source}: no row's label, and taken as no class: {listed(left_out)}. {_SETTLE}")
        return kept

    def _by_name(self, class_of: dict[str, str], wanted: list[str]) -> ClassColumns:
        is_wanted = set(wanted).__contains__
        sure = [column for column, name in class_of.items() if is_wanted(name)]
        if any(column != class_of[column] for column in sure):
            example = f"the column {sure[0]!r} is the class {class_of[sure[0]]!r}, and so on"
            self._table.remarks.append(example)
        if self._picked:
            return self._found(class_of)
        if self._given or self._are_all:
            sure.sort(key=lambda column: wanted.index(class_of[column]))
            return self._found({column: class_of[column] for column in sure})
        kept = {*sure, *self._classes_with_no_row(class_of, sure)}
        return self._found({column: class_of[column] for column in class_of if column in kept})

    def _unmatched(self, class_of: dict[str, str], wanted: list[str]) -> InputError:
        self._table.check_header()
        absent = [repr(name) for name in wanted if name not in class_of.values()]
        what = "class" if self._are_all or self._given else "label"
        are_all_absent = what == "label" and len(absent) == len(wanted)
        other_target = " If these are not the labels, give --target." if are_all_absent else ""
        if what == "label" and not are_all_absent:
            other_target = " Give a label that is outside the classes as --unknown."
        return InputError(
            f"{self._table.source}: the {what} {listed(absent, 4)} has no column. Columns are "
            f"matched by name, and they are: {listed(self._candidates)}. {_SETTLE}{other_target}"
        )

    def find(self) -> ClassColumns:
        wanted = self._named_classes() or self._known
        numeric = [name for name in self._candidates if self._numbers.is_mostly_numbers(name)]
        if len(numeric) == 1 and self._kind != "sets":
            return self._lone(numeric[0])
        if self._by_place:
            return self._in_place(numeric)
        class_of = self._reading(wanted)
        is_whole = not self._picked or len(class_of) == len(self._candidates)
        if is_whole and set(wanted) <= set(class_of.values()):
            return self._by_name(class_of, wanted)
        if self._picked:  # their names say nothing, so their order does
            return self._in_place(self._candidates)
        raise self._unmatched(class_of, wanted)
