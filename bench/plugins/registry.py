"""Which plugins exist: the built-in ones, those of installed packages, and users' own."""

import importlib
import inspect
import sys
from contextlib import redirect_stdout
from importlib.metadata import entry_points
from typing import TypeVar

from ..builtin import ROOT
from ..core.errors import InputError, explain, unknown
from ..core.messages import warn
from . import reads, usage
from .base import Plugin
from .usage import Name

P = TypeVar("P", bound=Plugin)

MODULES = "[!_.]*.py"  # the files of a folder that hold plugins
_INSTALLED = "bench.plugins"  # the group of entry points

_builtins: dict[Name, Plugin] = {}
_users: dict[Name, Plugin] = {}  # each hides a built-in of its name
_imports: dict[Name, tuple[object, object]] = {}
_discovered: set[str] = set()
read_on_import: dict[str, reads.Reads] = {}  # by the package that gives installed plugins


def register(plugin: Plugin) -> None:
    name = plugin.kind, plugin.name
    shelf = _builtins if plugin.builtin else _users
    earlier = shelf.get(name)
    if earlier and not _is_rerun(earlier, plugin):
        raise InputError(
            f"The {plugin.kind} {plugin.name!r} is registered twice: in {earlier.file}, "
            f"line {earlier.line}, and in {plugin.file}, line {plugin.line}. Rename one."
        )
    if not plugin.builtin and plugin.name in builtins(type(plugin)):
        warn(
            f"Your {plugin.kind} {plugin.name!r} ({plugin.file}) is used in place of the built-in "
            "one of that name. Rename yours to have both."
        )
    _imports[name] = _import_of(plugin)
    shelf[name] = plugin


def _import_of(plugin: Plugin) -> tuple[object, object]:
    """What tells two runs of a file apart: a new import has new globals, a reload a new spec."""
    space = inspect.unwrap(plugin.function).__globals__
    return space, space.get("__spec__")


def _is_rerun(earlier: Plugin, later: Plugin) -> bool:
    """Whether one definition is run again: an edited notebook cell, or a file imported twice."""
    if earlier.file != later.file:
        return earlier.function.__module__ == later.function.__module__ == "__main__"
    if earlier.line == later.line:
        return True
    space_before, spec_before = _imports[earlier.kind, earlier.name]
    space, spec = _import_of(later)
    return space is not space_before or spec is not spec_before


def _discover_builtin(record: type[Plugin]) -> None:
    if record.kind in _discovered:
        return
    _discovered.add(record.kind)
    package = "bench.builtin." + record.folder.replace("/", ".")
    for file in sorted((ROOT / record.folder).glob(MODULES)):
        importlib.import_module(f"{package}.{file.stem}")


def discover_installed() -> None:
    if _INSTALLED in _discovered:
        return
    _discovered.add(_INSTALLED)
    for point in entry_points(group=_INSTALLED):
        package = point.module.partition(".")[0]
        reads.installed_packages.add(package)
        try:
            with reads.recording() as read, redirect_stdout(sys.stderr):
                point.load()
            read_on_import[package] = read_on_import.get(package, {}) | read
        except (Exception, SystemExit) as error:
            _discovered.discard(_INSTALLED)
            raise InputError(
                f"The installed plugin {point.name} ({point.value}) failed to import: "
                f"{explain(error)}. Mend it or uninstall it."
            ) from error


def _of_kind(record: type[P], shelf: dict[Name, Plugin]) -> dict[str, P]:
    return {plugin.name: plugin for plugin in shelf.values() if isinstance(plugin, record)}


def builtins(record: type[P]) -> dict[str, P]:
    """The built-in plugins of a kind, by name, even those that a user's hides."""
    _discover_builtin(record)
    return _of_kind(record, _builtins)


def available(record: type[P]) -> dict[str, P]:
    """Every plugin of a kind, by name."""
    built_in = builtins(record)
    discover_installed()
    return built_in | _of_kind(record, _users)


def users_plugins() -> dict[Name, Plugin]:
    """In the order in which they were registered."""
    return dict(_users)


def set_users_plugins(plugins: dict[Name, Plugin]) -> None:
    _users.clear()
    _users.update(plugins)


def get(record: type[P], name: str) -> P | None:
    """The plugin of that name, in which an underscore may stand for a hyphen."""
    plugins = available(record)
    for spelling in (name, name.replace("_", "-")):
        usage.note(record.kind, spelling)
        if spelling in plugins:
            return plugins[spelling]
    return None


def find(record: type[P], name: str) -> P:
    plugin = get(record, name)
    if plugin is None:
        raise unknown(record.kind, name, sorted(available(record)))
    return plugin
