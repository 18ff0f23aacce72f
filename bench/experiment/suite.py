"""A suite: a run's options as a TOML file, and how those that are typed replace them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.errors import InputError, listed, unknown
from ..core.inputs import LABELS
from ..core.messages import say
from ..plugins.limits import check_sane, checked_value
from ..plugins.option_fields import FilePath, Option, checked_values, is_path, matching
from .options import OPTIONS, SOURCES, Options, Study

VERSION = 1
_FOLDER = Path(__file__).parents[1] / "suites"
_OF_ITS_OWN_ROWS = ("test_files", "label_files")

Values = dict[str, Any]  # checked, by key


def builtin_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


def _check_version(value: Any) -> None:
    version = checked_value("version", value, VERSION, "[1, inf)")
    if version != VERSION:
        raise InputError(
            f"Its format version is {version!r}, and this release reads {VERSION}. "
            "Upgrade cautious-bench."
        )


def _check_shape(name: str, value: Any, option: Option) -> None:
    """Numbers are checked by their limits, and a sweep or a table of costs where it is used."""
    texts = (
        (str, int, float) if option.metavar in (LABELS, "NAME") and option.form is tuple else str
    )
    if option.form is tuple:
        one_will_do = option.reads or option.metavar == LABELS
        items = value if isinstance(value, list) else [value if one_will_do else None]
        shape = 'a list of texts, as in ["a", "b"]'
    elif option.form is dict and option.key != "sweep":
        items, shape = list(value) if isinstance(value, dict) else [None], "a table of texts"
    elif option.form is str and option.key != "costs":
        items, shape = [value], "a text"
    else:
        return
    if not all(isinstance(item, texts) for item in items):
        raise InputError(f"{name} must be {shape}, not {value!r}.")


def _from_folder(folder: Path, value: Any, option: Option) -> Any:
    """A path that is read may also start from the current folder, or be a dataset's name."""
    if isinstance(value, list):
        return [_from_folder(folder, item, option) for item in value]
    if not (isinstance(value, str) and value and (option.reads or option.writes)):
        return value
    path = folder / value
    is_there = path.exists() if "DIR" in str(option.metavar) else path.is_file()
    return path if option.writes or is_there else value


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


def _own_values(table: Mapping[str, Any], folder: Path) -> Values:
    values = {}
    for name, value in table.items():
        option = matching(OPTIONS, name, value)
        if option is None:
            raise unknown("key", name, ["version", "extends", *(one.key for one in OPTIONS)])
        if option.key in values:
            raise InputError(f"{name} sets {option.key}, which another key has set.")
        _check_shape(name, value, option)
        values[option.key] = option.checked(_from_folder(folder, value, option))
    return values


def _over(below: Values, above: Values) -> Values:
    """Each value replaces that of its own key. A source of rows replaces one of any kind."""
    sources = [key for key in SOURCES if key in above]
    if len(sources) > 1:
        raise InputError("Say what to run on: a suite, or one of data, proba and logits.")
    values = {key: below[key] for key in below if not (sources and key in SOURCES)} | above
    if "labels" in below and "labels" not in above and not values.get("with_"):
        replaced = set(below.get("methods", ())) - set(values.get("methods", ()))
        values["labels"] = {key: own for key, own in below["labels"].items() if key not in replaced}
    return values


def _from_file(path: Path, extenders: tuple[Path, ...]) -> Values:
    table = _table(path.read_text(encoding="utf-8-sig"))
    _check_version(table.pop("version", VERSION))
    parent = table.pop("extends" if "extends" in table else "suite", None)
    own = {"name": path.stem} | _own_values(table, path.parent)
    if parent is None:
        return _over({}, own)
    if not isinstance(parent, str):
        raise InputError(f"extends must be a text, not {parent!r}.")
    source = parent if parent in builtin_suites() else path.parent / parent
    return _over(_suite_values(source, (*extenders, path.resolve())), own)


def _suite_values(source: FilePath, extenders: tuple[Path, ...] = ()) -> Values:
    """`extenders` are the files that led to it."""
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


def read_suite(source: FilePath) -> Study:
    """A built-in suite by name, or a file."""
    return Options.of(_suite_values(source)).study


def _on_other_rows(suite: Values, given: Values) -> Values:
    """A suite's reports, test and label files, and `stratify` go with its own rows."""
    has_rows = not suite.keys().isdisjoint(SOURCES)
    files = [key for key in _OF_ITS_OWN_ROWS if has_rows and suite.get(key) and key not in given]
    if files:
        paths = listed(path for key in files for path in suite[key])
        say(f"These go with the suite's own data, so they are not used: {paths}.")
    return {
        key: suite[key] for key in suite if key not in ("reports", *files, *["stratify"] * has_rows)
    }


def _name_after(source: Any) -> str:
    if isinstance(source, tuple):
        source = source[0]
    return Path(source).stem if is_path(source) else "run"


def resolve(suite: FilePath | None, arguments: Mapping[str, Any]) -> Options:
    """The suite's options, with those of the arguments that are not None in their place."""
    given = checked_values(OPTIONS, arguments)
    sources = [given[key] for key in SOURCES if given.get(key)]
    if not (suite or sources):
        raise InputError("Say what to run on: a suite, or one of data, proba and logits.")
    values = _suite_values(suite) if suite else {"name": _name_after(sources[0])}
    values = _over(_on_other_rows(values, given) if sources else values, given)
    options = Options.of(values, names_models="models" in given)
    study, data_dir = options.study, options.execution.data_dir
    if not (study.datasets or study.outputs):
        raise InputError(
            f"The suite {study.name} lists no datasets. Add `datasets = [...]`, or give data."
        )
    if study.outputs and options.names_models:
        raise InputError("models apply to data with features, not to proba or logits.")
    if data_dir and not Path(data_dir).is_dir():
        raise InputError(f"The data folder {data_dir} does not exist.")
    return options
