"""A suite: which methods run on which datasets, as a TOML file."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.errors import InputError, unknown
from ..data.files.reading import as_list
from ..plugins.limits import check_sane, checked_value

VERSION = 1
_FOLDER = Path(__file__).parents[1] / "suites"
_LIMITS = {
    "seeds": "[1, 10000]",
    "calibration": "[0, 1)",
    "test": "(0, 1)",
    "folds": "[1, 10000]",
    "digits": "[0, 12]",
}
_CHECKED_LATER = ("sweep",)
_MAY_BE_EMPTY = ("reports", "metrics", "more_metrics", "drop", "test_files")
_SHAPES: dict[type, tuple[type, str]] = {  # by the type of a key's default
    tuple: (list, 'a list of texts, as in ["a", "b"]'),
    dict: (dict, "a table of texts"),
    str: (str, "a text"),
}


@dataclass(frozen=True)
class Suite:
    """docs/reference.md describes the keys."""

    name: str = "run"
    description: str = ""
    datasets: tuple[Any, ...] = ()
    models: tuple[Any, ...] = ("logistic", "forest")
    methods: tuple[str, ...] = ("argmax", "ndc+exact", "utility:metric=u65", "lac:epsilon=0.1")
    reports: tuple[str, ...] = ()
    seeds: int = 1
    calibration: float = 0.2
    test: float = 0.2
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    folds: int = 1
    refit: bool = False
    sweep: Mapping[str, Any] = field(default_factory=dict)
    apart: bool = False
    test_files: tuple[Any, ...] = ()  # in a file, `test` with files in place of a share
    target: str = ""
    group: str = ""
    time: str = ""
    by: str = ""
    drop: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    metrics: tuple[str, ...] = ()
    more_metrics: tuple[str, ...] = ()
    digits: int = 4

    def with_values(self, **values: Any) -> "Suite":
        """The suite with the values that are not None put in, checked."""
        given = {key: value for key, value in values.items() if value is not None}
        return replace(self, **{key: _checked(key, value) for key, value in given.items()})


_DEFAULTS = vars(Suite())


def _checked(key: str, value: Any) -> Any:
    if key in _LIMITS or isinstance(_DEFAULTS[key], bool):
        return checked_value(key, value, _DEFAULTS[key], _LIMITS.get(key))
    if not isinstance(_DEFAULTS[key], tuple):
        return value
    items = tuple(value) if isinstance(value, list | tuple) else (value,)
    if not items and key not in _MAY_BE_EMPTY:
        raise InputError(f"{key} is empty. Name at least one.")
    return items


def builtin_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


def _check_version(value: Any) -> None:
    version = checked_value("version", value, VERSION, "[1, inf)")
    if version != VERSION:
        raise InputError(
            f"Its format version is {version!r}, and this release reads {VERSION}. "
            "Upgrade cautious-bench."
        )


def _check_shape(key: str, value: Any, default: Any) -> None:
    if type(default) not in _SHAPES or key in _CHECKED_LATER:
        return
    shape, in_words = _SHAPES[type(default)]
    items = value.values() if isinstance(value, dict) else value
    if not isinstance(value, shape) or not all(isinstance(item, str) for item in items):
        raise InputError(f"{key} must be {in_words}, not {value!r}.")


def _beside(path: Path, name: str) -> str | Path:
    """The file of that name beside a suite's own, if there is one."""
    file = path.parent / name
    return file if file.is_file() else name


def _table(text: str) -> dict[str, Any]:
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(str(error)) from error
    except (RecursionError, ValueError) as error:
        raise InputError("It is nested too deep, or has a number that is too long.") from error
    for key, value in table.items():
        check_sane(key, value)
    return table


def _from_file(path: Path, extenders: tuple[Path, ...]) -> Suite:
    table = _table(path.read_text(encoding="utf-8-sig"))
    _check_version(table.pop("version", VERSION))
    defaults = {"extends": "", **_DEFAULTS}
    keys = ["version", *defaults]
    keys.remove("test_files")
    for key in table:
        if key not in keys:
            raise unknown("key", key, keys)
    if isinstance(table.get("test"), str | list):
        table["test_files"] = as_list(table.pop("test"))
    for key, value in table.items():
        _check_shape(key, value, defaults[key])
    for key in table.keys() & {"datasets", "test_files"}:
        table[key] = [_beside(path, name) for name in table[key]]
    suite = Suite()
    if "extends" in table:
        parent = table.pop("extends")
        source = parent if parent in builtin_suites() else path.parent / parent
        suite = read_suite(source, (*extenders, path.resolve()))
    return replace(suite, name=path.stem).with_values(**table)


def read_suite(source: str | PathLike[str], extenders: tuple[Path, ...] = ()) -> Suite:
    """A built-in suite by name, or a file. `extenders` are the files that led to it."""
    path = builtin_suites().get(str(source), Path(source))
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"The suite file {path} does not exist.")
        raise unknown("suite", str(source), builtin_suites())
    if path.resolve() in extenders:
        raise InputError(f"{path} extends itself.")
    try:
        return _from_file(path, extenders)
    except UnicodeDecodeError as error:
        raise InputError(
            f"The suite {path} is not UTF-8, which TOML requires. Save it as UTF-8."
        ) from error
    except (OSError, InputError) as error:
        raise InputError(f"The suite {path} is malformed. {error}") from error
