"""Which plugins exist: the built-in ones, those of installed packages, and users' own."""

import copyreg
import importlib
import inspect
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from dataclasses import replace
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from ..builtin import ROOT
from ..core.errors import InputError, explain, unknown
from . import importing
from .base import Params, Plugin
from .records import RECORDS
from .sources import Snapshot

P = TypeVar("P", bound=Plugin)
Name = tuple[str, str]  # a plugin's kind, and its name

_INSTALLED = "bench.plugins"  # the group of entry points
_MODULES = "[!_.]*.py"

_plugins: dict[Name, Plugin] = {}
_imports: dict[Name, tuple[object, object]] = {}
_discovered: set[str] = set()
_running: ContextVar[Snapshot | None] = ContextVar("running", default=None)


def register(plugin: Plugin) -> None:
    name = plugin.kind, plugin.name
    if not plugin.builtin:
        _discover_builtin(type(plugin))
        plugin = replace(plugin, snapshot=_running.get())
    earlier = _plugins.get(name)
    if earlier and not _is_rerun(earlier, plugin):
        raise InputError(
            f"The {plugin.kind} {plugin.name!r} is registered twice: in {earlier.file}, "
            f"line {earlier.line}, and in {plugin.file}, line {plugin.line}. Rename one."
        )
    _imports[name] = _import_of(plugin)
    _plugins[name] = plugin


def _import_of(plugin: Plugin) -> tuple[object, object]:
    """What tells two runs of a file apart: a new import has new globals, a reload a new spec."""
    space = inspect.unwrap(plugin.function).__globals__
    return space, space.get("__spec__")


def _is_rerun(earlier: Plugin, later: Plugin) -> bool:
    """Whether one definition is run again: an edited notebook cell, or a file imported twice."""
    if earlier.file != later.file:
        return earlier.function.__module__ == later.function.__module__ == "__main__"
    space_before, spec_before = _imports[earlier.kind, earlier.name]
    space, spec = _import_of(later)
    is_same_import = space is space_before and spec is spec_before
    return earlier.line == later.line or not is_same_import


def _discover_builtin(record: type[Plugin]) -> None:
    if record.kind in _discovered:
        return
    _discovered.add(record.kind)
    package = "bench.builtin." + record.folder.replace("/", ".")
    for file in sorted((ROOT / record.folder).glob(_MODULES)):
        importlib.import_module(f"{package}.{file.stem}")


def discover_installed() -> None:
    if _INSTALLED in _discovered:
        return
    _discovered.add(_INSTALLED)
    for point in entry_points(group=_INSTALLED):
        try:
            with redirect_stdout(sys.stderr):
                point.load()
        except (Exception, SystemExit) as error:
            _discovered.discard(_INSTALLED)
            raise InputError(
                f"The installed plugin {point.name} ({point.value}) failed to import: "
                f"{explain(error)}. Mend it or uninstall it."
            ) from error


def available(record: type[P]) -> dict[str, P]:
    """Every plugin of a kind, by name."""
    _discover_builtin(record)
    discover_installed()
    return {plugin.name: plugin for plugin in _plugins.values() if isinstance(plugin, record)}


def get(record: type[P], name: str) -> P | None:
    """The plugin of that name, in which an underscore may stand for a hyphen."""
    plugins = available(record)
    return plugins.get(name) or plugins.get(name.replace("_", "-"))


def find(record: type[P], name: str) -> P:
    plugin = get(record, name)
    if plugin is None:
        raise unknown(record.kind, name, sorted(available(record)))
    return plugin


def called_by(plugin: Plugin) -> list[Plugin]:
    """The plugins that a stranger's plugin may call by name, as in `bench.decide("ndc", ...)`."""
    if plugin.function.__module__.startswith("bench."):
        return []
    files = plugin.snapshot.files if plugin.snapshot else ()
    texts = [source.decode(errors="replace") for _, source in files]
    for function in filter(inspect.isfunction, plugin.field_values().values()):
        with suppress(OSError, TypeError):  # code that was typed at a prompt has no source
            texts.append(inspect.getsource(function))
    calls = re.findall(
        r"""\b(?:decide|calibrate|curve|breakpoints|CautiousClassifier)\(\s*f?["']([^"']+)""",
        "\n".join(texts),
    )
    names = {word for call in calls for word in re.split(r"[:+/,=\s]", call.replace("_", "-"))}
    kinds = ("model", "rule", "tuner", "metric") if names else ()
    return [
        other
        for kind in kinds
        for name, other in sorted(available(RECORDS[kind]).items())
        if name in names
    ]


def adopt(plugin: Plugin) -> None:
    """In a worker, make known by name a plugin that came from a script or a notebook."""
    name = plugin.kind, plugin.name
    if not plugin.function.__module__.startswith("bench.") and name not in _plugins:
        _imports[name] = _import_of(plugin)
        _plugins[name] = plugin


def _execute(snapshot: Snapshot) -> None:
    token = _running.set(snapshot)
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            importing.execute(snapshot)
    except (Exception, SystemExit) as error:
        file = dict(snapshot.origins)[snapshot.entry]
        raise InputError(f"The plugin {file} failed to import: {explain(error)}") from error
    finally:
        _running.reset(token)


def _from_files() -> list[Plugin]:
    return [plugin for plugin in _plugins.values() if plugin.snapshot]


def _load(path: Path) -> None:
    files = sorted(path.glob(_MODULES)) if path.is_dir() else [path]
    if not files or not files[0].is_file() or files[0].suffix != ".py":
        raise InputError(f"The plugin {path} is neither a .py file nor a folder that holds one.")
    before = set(_from_files())
    for file in map(Path.resolve, files):
        _execute(Snapshot.take(file, file.parent))
    if set(_from_files()) <= before:
        raise InputError(
            f"{path} registers nothing. Put a decorator, such as @bench.rule, on its function."
        )


@contextmanager
def loaded(paths: Iterable[str | PathLike[str]]) -> Iterator[list[Plugin]]:
    """The plugins of these files and folders, registered until the block ends."""
    before = dict(_plugins)
    try:
        for path in paths:
            _load(Path(path))
        yield [plugin for plugin in _from_files() if plugin not in before.values()]
    finally:
        for plugin in _from_files():
            del _plugins[plugin.kind, plugin.name]
        _plugins.update(before)


# Users' pickles name the next two functions.


def _restore(kind: str, name: str, snapshot: Snapshot | None) -> Plugin:
    present = _plugins.get((kind, name))
    if snapshot and not (present and present.snapshot == snapshot):
        _execute(snapshot)
    return find(RECORDS[kind], name)


def _rebuild(kind: str, values: Params) -> Plugin:
    return RECORDS[kind](**values)


def _reduce(plugin: Plugin) -> tuple[Any, tuple[Any, ...]]:
    """Another process looks a built-in up, and runs a file from the very bytes that were hashed."""
    if plugin.builtin or plugin.snapshot:
        return _restore, (plugin.kind, plugin.name, plugin.snapshot)
    return _rebuild, (plugin.kind, plugin.field_values())


for _record in RECORDS.values():
    copyreg.pickle(_record, _reduce)
