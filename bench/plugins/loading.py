"""Plugins that come from files, in this process or from a pickle."""

import copyreg
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.errors import InputError, explain, unknown
from . import importing, reads, registry, usage
from .base import Params, Plugin
from .records import RECORDS, ConformalPlugin
from .sources import Snapshot

running: ContextVar[Snapshot | None] = ContextVar("running", default=None)
_used_on_import: dict[Snapshot, list[Plugin]] = {}
_read_on_import: dict[Snapshot, reads.Reads] = {}


def used_on_import(plugin: Plugin) -> list[Plugin]:
    """The plugins of other files that the top level of this one's file used."""
    return _used_on_import.get(plugin.snapshot, []) if plugin.snapshot else []


def read_on_import(plugin: Plugin) -> reads.Reads:
    """What the top level of its file read, or that of its installed package."""
    if plugin.snapshot:
        return _read_on_import.get(plugin.snapshot, {})
    return registry.read_on_import.get(plugin.function.__module__.partition(".")[0], {})


def _execute(snapshot: Snapshot) -> None:
    registry.discover_installed()  # first, so that none of them is taken for this file's
    token = running.set(snapshot)
    try:
        # Standard output is for results.
        with usage.recording() as names, reads.recording() as read, redirect_stdout(sys.stderr):
            importing.execute(snapshot)
    except (Exception, SystemExit) as error:
        file = dict(snapshot.origins)[snapshot.entry]
        raise InputError(f"The plugin {file} failed to import: {explain(error)}") from error
    finally:
        running.reset(token)
    used = (registry.get(RECORDS[kind], name) for kind, name in sorted(names))
    _used_on_import[snapshot] = [other for other in used if other and other.snapshot != snapshot]
    _read_on_import[snapshot] = read


def _from_files() -> list[Plugin]:
    return [plugin for plugin in registry.users_plugins().values() if plugin.snapshot]


def _load(path: Path) -> None:
    files = sorted(path.glob(registry.MODULES)) if path.is_dir() else [path]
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
    before = registry.users_plugins()
    try:
        for path in paths:
            _load(Path(path))
        yield [plugin for plugin in _from_files() if plugin not in before.values()]
    finally:
        now = registry.users_plugins()
        lasting = {name: plugin for name, plugin in now.items() if not plugin.snapshot}
        registry.set_users_plugins(lasting | before)


# Users' pickles name the next three functions.


def restore(kind: str, name: str, snapshot: Snapshot | None) -> Plugin:
    if snapshot is None:
        built_in = registry.builtins(RECORDS[kind])
        if name not in built_in:
            raise unknown(f"built-in {kind}", name, sorted(built_in))
        return built_in[name]
    present = registry.users_plugins().get((kind, name))
    if not (present and present.snapshot == snapshot):
        _execute(snapshot)
    return registry.find(RECORDS[kind], name)


def rebuild(kind: str, values: Params) -> Plugin:
    return RECORDS[kind](**values)


def restore_as_used(kind: str, name: str, snapshot: Snapshot | None, own: Params) -> Plugin:
    plugin = restore(kind, name, snapshot)
    is_as_registered = all(getattr(plugin, option) == value for option, value in own.items())
    return plugin if is_as_registered else replace(plugin, **own)


def _reduce(plugin: Plugin) -> tuple[Any, tuple[Any, ...]]:
    """Another process looks a built-in up, and runs a file from the very bytes that were hashed."""
    if plugin.builtin or plugin.snapshot:
        own = {option: getattr(plugin, option) for option in plugin.set_by_use}
        return restore_as_used, (plugin.kind, plugin.name.partition(":")[0], plugin.snapshot, own)
    return partial(type(plugin), **plugin.field_values()), ()


for _record in (*RECORDS.values(), ConformalPlugin):
    copyreg.pickle(_record, _reduce)
