"""An option is declared once, as a field of a dataclass.

That gives its flag, its key in a suite file, its argument in Python and its entry in the manifest.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from os import PathLike
from typing import Any

from ..core.errors import InputError
from ..core.signatures import F, with_keywords
from .limits import checked_value

FilePath = str | PathLike[str]


def is_path(value: Any) -> bool:
    return isinstance(value, str | PathLike)


def as_list(value: Any) -> list[Any]:
    """One name, number or path may stand for a list of one."""
    return [value] if is_path(value) or isinstance(value, Real) else list(value)


def as_texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, as_list(value)))


@dataclass(frozen=True)
class Option:
    """form: the type of its value, which is str, int, float, bool, tuple or dict.
    help: without it, only a suite file can set it.
    key: the name of its field, which is also that in a suite and in the manifest.
    argument, flag: its name in Python and on the command line, if those differ from the key.
    convert: checks a value from Python, in place of the usual check for its form.
    reads, writes: its texts are paths. In a suite they start from the suite's folder.
    is_design: two runs that differ in it are different experiments, even on the same data.
    """

    default: Any
    form: type
    metavar: str | None = None
    help: str | None = None
    key: str = ""
    argument: str = ""
    flag: str = ""
    limits: str | None = None
    convert: Callable[[Any], Any] | None = None
    may_be_empty: bool = True
    reads: bool = False
    writes: bool = False
    is_design: bool = False

    def named(self, key: str) -> "Option":
        argument = self.argument or key
        return replace(
            self, key=key, argument=argument, flag=self.flag or argument.replace("_", "-")
        )

    @property
    def names(self) -> list[str]:
        spellings = self.key, self.argument, self.flag.replace("-", "_")
        return list(dict.fromkeys(spellings))

    def checked(self, value: Any) -> Any:
        """An empty text takes a suite's value away."""
        is_empty = isinstance(value, str | list) and value in ("", [""])
        if is_empty and self.default in (None, ()):
            value = self.default
        elif self.convert:
            value = self.convert(value)
        elif self.form is tuple:
            value = tuple(value) if isinstance(value, list | tuple) else (value,)
        elif self.form in (int, float, bool):
            value = checked_value(self.key, value, self.form(), self.limits)
        elif self.form is str:
            value = str(value)
        if not (self.may_be_empty or value):
            raise InputError(f"{self.key} is empty. Name at least one.")
        return value


def option(default: Any, metavar: str | None = None, help: str | None = None, **more: Any) -> Any:
    """A field. Its form is the type of its default, or else str, unless `form` is given."""
    form = more.pop("form", str if default is None else type(default))
    declared = Option(default, form, metavar, help, **more)
    return field(default_factory=lambda: declared.default, metadata={"option": declared})


def options_of(record: type) -> list[Option]:
    return [one.metadata["option"].named(one.name) for one in fields(record) if one.metadata]


def matching(options: Sequence[Option], name: str, value: Any) -> Option | None:
    """The option of that name. Where two share it, as for `test`, the type of the value decides."""
    found = [one for one in options if name.replace("-", "_") in one.names]
    form = dict if isinstance(value, Mapping) else float if isinstance(value, Real) else tuple
    return next((one for one in found if one.form is form), found[0] if found else None)


def checked_values(options: Sequence[Option], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """By key, of the arguments that are these options and are not None."""
    given = ((matching(options, name, value), value) for name, value in arguments.items())
    return {one.key: one.checked(value) for one, value in given if one and value is not None}


def accepting(options: Iterable[Option]) -> Callable[[F], F]:
    """Shows these options in the signature and the help of a function that takes them as `**`."""
    shown = [one for one in options if one.help]
    return with_keywords({one.argument: (one.default, str(one.help)) for one in shown})
