"""What a user says about how files are to be read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...core.errors import InputError
from ...core.inputs import ARGUMENTS, BY_ROW, FILE, FLAGGED, INPUTS, LABELS, NUMBER, Input
from ...plugins.option_fields import Option, as_texts, checked_values, option, options_of


@dataclass(frozen=True)
class Reading:
    """`inputs` has those that are given, by their arguments."""

    target: str | None = option(None, "COL", "the column of labels (default: the last)")
    label_files: tuple[str, ...] = option(
        (),
        "FILE",
        "labels kept in a file of their own, and one more for each --test file",
        argument="labels",
        convert=as_texts,
        reads=True,
    )
    classes: tuple[str, ...] = option(
        (),
        "NAME",
        "the class columns, or the class of each in order, or COLUMN=CLASS",
        convert=as_texts,
    )
    drop: tuple[str, ...] = option((), "COL", "columns to leave out", convert=as_texts)
    keep: tuple[str, ...] = option(
        (), "COL", "use a column that looks like an identifier or a leak", convert=as_texts
    )
    time: str | None = option(
        None, "COL", "train on the earliest rows, calibrate on the next, and test on the latest"
    )
    no_header: bool = option(False, None, "the first row is data; columns are then named 1, 2, ...")
    sheet: str | None = option(
        None, "NAME", "a workbook's sheet (default: the first visible one with a table)"
    )
    encoding: str | None = option(
        None, "NAME", "of a text file that is not UTF-8, UTF-16 or Windows-1252"
    )
    inputs: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Reading":
        """From a command's or a function's arguments, of which it takes its own."""
        values = checked_values(READING, arguments)
        inputs = {name: values.pop(name, None) for name in FLAGGED}
        return cls(**values, inputs={name: own for name, own in inputs.items() if own is not None})

    def check_label_files(self, n_tests: int) -> None:
        if len(self.label_files) not in (0, 1 + n_tests):
            raise InputError("--labels takes one file, and then one more for each --test file.")

    @property
    def flags(self) -> list[str]:
        """The arguments that only a table can follow."""
        own = (one for one in options_of(Reading) if getattr(self, one.key) != one.default)
        return [one.argument for one in own if one.key != "keep"] + ["group"] * bool(self.group)

    @property
    def group(self) -> str | None:
        return self.columns.get("group")

    @property
    def feature_columns(self) -> dict[str, str]:
        return {name: own for name, own in self.columns.items() if ARGUMENTS[name].is_feature}

    @property
    def unknown(self) -> tuple[str, ...]:
        return tuple(self.inputs.get("unknown", ()))

    @property
    def columns(self) -> dict[str, str]:
        """The inputs that are given as the name of a column."""
        given = self.inputs.items()
        return {name: value for name, value in given if name in BY_ROW and isinstance(value, str)}

    @property
    def roles(self) -> dict[str, str]:
        """Those columns, and that of the time."""
        return self.columns | ({"time": self.time} if self.time else {})

    def of_each_file(self, n_files: int) -> list["Reading"]:
        """Of files that are pooled."""
        if len(self.label_files) not in (0, n_files):
            raise InputError(f"--labels takes one file for each of the {n_files} that are pooled.")
        return [replace(self, label_files=self.label_files[n : n + 1]) for n in range(n_files)]

    def of_test_file(self, number: int) -> "Reading":
        return replace(self, label_files=self.label_files[1 + number :])


def _as_option(one: Input) -> Option:
    """Python may give the values themselves, in place of a column or a file."""
    form = {LABELS: tuple, NUMBER: float}.get(str(one.flag), str)
    convert = (lambda labels: as_texts(labels) or None) if form is tuple else lambda value: value
    declared = Option(None, form, one.flag, one.meaning, convert=convert, reads=one.flag == FILE)
    return declared.named(one.argument)


READING = [*options_of(Reading), *(_as_option(one) for one in INPUTS if one.flag)]
