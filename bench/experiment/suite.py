"""A suite: which methods run on which datasets, as a TOML file."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.errors import InputError, unknown
from ..plugins.limits import checked_value

VERSION = 1
_FOLDER = Path(__file__).parents[1] / "suites"
_LIMITS = {"seeds": "[1, 10000]", "calibration": "[0, 1)", "test": "(0, 1)"}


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

    def with_values(self, **values: Any) -> "Suite":
        """The suite with the values that are not None put in, checked."""
        changes = {}
        for key, value in values.items():
            if value is None:
                continue
            if key in _LIMITS:
                value = checked_value(key, value, getattr(Suite, key), _LIMITS[key])
            elif isinstance(getattr(self, key), tuple):
                value = tuple(value) if isinstance(value, list | tuple) else (value,)
                if not value and key != "reports":
                    raise InputError(f"{key} is empty. Name at least one.")
            changes[key] = value
        return replace(self, **changes)


def builtin_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


def _from_table(table: dict[str, Any], name: str) -> Suite:
    version = checked_value("version", table.pop("version", VERSION), VERSION, "[1, inf)")
    if version != VERSION:
        raise InputError(
            f"Its format version is {version!r}, and this release reads {VERSION}. Upgrade cautious-bench."
        )
    blank = Suite(name)
    for key, value in table.items():
        if key not in [item.name for item in fields(Suite)]:
            raise unknown("key", key, ["version", *(item.name for item in fields(Suite))])
        shapes: dict[type, tuple[type, str]] = {
            tuple: (list, 'a list of texts, as in ["a", "b"]'),
            dict: (dict, "a table of texts"),
            str: (str, "a text"),
        }
        if shape := shapes.get(type(getattr(blank, key))):
            items = value.values() if isinstance(value, dict) else value
            if not isinstance(value, shape[0]) or not all(isinstance(item, str) for item in items):
                raise InputError(f"{key} must be {shape[1]}, not {value!r}.")
    return blank.with_values(**table)


def read_suite(source: str | PathLike[str]) -> Suite:
    """A built-in suite by name, or a file. A file's data files are found beside it."""
    path = builtin_suites().get(str(source), Path(source))
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"The suite file {path} does not exist.")
        raise unknown("suite", str(source), builtin_suites())
    try:
        suite = _from_table(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.stem)
    except UnicodeDecodeError as error:
        raise InputError(
            f"The suite {path} is not UTF-8, which TOML requires. Save it as UTF-8."
        ) from error
    except (OSError, tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"The suite {path} is malformed. {error}") from error
    beside = (
        path.parent / name if (path.parent / name).is_file() else name for name in suite.datasets
    )
    return replace(suite, datasets=tuple(beside))
