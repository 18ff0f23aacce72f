"""Which plugins exist: the built-in ones, those of installed packages, and those of users' files."""

import copyreg
import importlib
import inspect
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from dataclasses import fields, replace
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path
from typing import Any

from ..builtin import ROOT
from ..core.errors import InputError, explain, unknown
from .plugin import Plugin
from .sources import Snapshot

_FOLDERS = {
    "dataset": "datasets",
    "model": "methods/models",
    "rule": "methods/rules",
    "tuner": "methods/tuners",
    "metric": "methods/metrics",
    "report": "reports",
}
KINDS = tuple(_FOLDERS)

_plugins: dict[tuple[str, str], Plugin] = {}
_imports: dict[tuple[str, str], tuple[object, object]] = {}
_discovered: set[str] = set()
_running: ContextVar[Snapshot | None] = ContextVar("running", default=None)


def register(plugin: Plugin) -> None:
    if not plugin.builtin:
        _discover_builtin(plugin.kind)
    earlier = _plugins.get((plugin.kind, plugin.name))
    if earlier and not _is_rerun(earlier, plugin):
        raise InputError(
            f"The {plugin.kind} {plugin.name!r} is registered twice: in {earlier.file}, line {earlier.line}, "
            f"and in {plugin.file}, line {plugin.line}. Rename one."
        )
    _imports[plugin.kind, plugin.name] = _import_of(plugin)
    _plugins[plugin.kind, plugin.name] = replace(plugin, snapshot=None if plugin.builtin else _running.get())


def _import_of(plugin: Plugin) -> tuple[object, object]:
    """What tells one run of a file from the next: a new import has new globals, and a reload a new spec."""
    space = inspect.unwrap(plugin.function).__globals__
    return space, space.get("__spec__")


def _is_rerun(earlier: Plugin, later: Plugin) -> bool:
    """Whether this is one definition run again: an edited notebook cell, or a file imported twice."""
    if earlier.file != later.file:
        return earlier.function.__module__ == later.function.__module__ == "__main__"
    before, now = _imports[earlier.kind, earlier.name], _import_of(later)
    return earlier.line == later.line or before[0] is not now[0] or before[1] is not now[1]


def _discover_builtin(kind: str) -> None:
    if kind not in _discovered:
        _discovered.add(kind)
        for file in sorted((ROOT / _FOLDERS[kind]).glob("[!_.]*.py")):
            importlib.import_module(".".join(("bench.builtin", *file.relative_to(ROOT).with_suffix("").parts)))


def _discover_installed() -> None:
    if "installed" in _discovered:
        return
    _discovered.add("installed")
    for point in entry_points(group="bench.plugins"):
        try:
            with redirect_stdout(sys.stderr):
                point.load()
        except (Exception, SystemExit) as error:
            _discovered.discard("installed")
            raise InputError(
                f"The installed plugin {point.name} ({point.value}) failed to import: {explain(error)}. "
                "Mend it or uninstall it."
            ) from error


def available(kind: str) -> dict[str, Plugin]:
    """Every plugin of a kind, by name."""
    _discover_builtin(kind)
    _discover_installed()
    return {name: plugin for (of_kind, name), plugin in _plugins.items() if of_kind == kind}


def find(kind: str, name: str) -> Plugin:
    plugins = available(kind)
    plugin = plugins.get(name) or plugins.get(name.replace("_", "-"))
    if plugin is None:
        raise unknown(kind, name, sorted(plugins))
    return plugin


def called_by(plugin: Plugin) -> list[Plugin]:
    """The plugins that a stranger's plugin may call by name, as in `bench.decide("ndc", ...)`."""
    if plugin.function.__module__.startswith("bench."):
        return []
    texts = [source.decode(errors="replace") for _, source in plugin.snapshot.files] if plugin.snapshot else []
    for function in filter(None, (plugin.function, plugin.learn, plugin.entry)):
        with suppress(OSError, TypeError):  # code that was typed at a prompt has no source
            texts.append(inspect.getsource(function))
    calls = re.findall(
        r"""\b(?:decide|calibrate|curve|breakpoints|CautiousClassifier)\(\s*f?["']([^"']+)""", "\n".join(texts)
    )
    names = {word for call in calls for word in re.split(r"[:+/,=\s]", call.replace("_", "-"))}
    kinds = ("model", "rule", "tuner", "metric") if names else ()
    return [other for kind in kinds for name, other in sorted(available(kind).items()) if name in names]


def adopt(plugin: Plugin) -> None:
    """In a worker, make known by name a plugin that came from a script or a notebook."""
    if not plugin.function.__module__.startswith("bench.") and (plugin.kind, plugin.name) not in _plugins:
        _plugins[plugin.kind, plugin.name], _imports[plugin.kind, plugin.name] = plugin, _import_of(plugin)


def _execute(snapshot: Snapshot) -> None:
    token = _running.set(snapshot)
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            snapshot.execute()
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The plugin {dict(snapshot.origins)[snapshot.entry]} failed to import: {explain(error)}"
        ) from error
    finally:
        _running.reset(token)


def _files(path: Path) -> list[Path]:
    files = sorted(path.glob("[!_.]*.py")) if path.is_dir() else [path]
    if not files or not files[0].is_file() or files[0].suffix != ".py":
        raise InputError(f"The plugin {path} is neither a .py file nor a folder that holds one.")
    return [file.resolve() for file in files]


@contextmanager
def loaded(paths: Iterable[str | PathLike[str]]) -> Iterator[list[Plugin]]:
    """The plugins of these files and folders, registered until the block ends."""
    before = dict(_plugins)
    try:
        for path in paths:
            known = set(_plugins.values())
            for file in _files(Path(path)):
                _execute(Snapshot.take(file, file.parent))
            if not any(plugin.snapshot for plugin in set(_plugins.values()) - known):
                raise InputError(f"{path} registers nothing. Put a decorator, such as @bench.rule, on its function.")
        yield [plugin for key, plugin in _plugins.items() if plugin.snapshot and plugin is not before.get(key)]
    finally:
        for key in [key for key, plugin in _plugins.items() if plugin.snapshot]:
            del _plugins[key]
        _plugins.update(before)


def _restore(kind: str, name: str, snapshot: Snapshot | None) -> Plugin:
    if snapshot and getattr(_plugins.get((kind, name)), "snapshot", None) != snapshot:
        _execute(snapshot)
    return find(kind, name)


def _reduce(plugin: Plugin) -> tuple[Any, tuple[Any, ...]]:
    """Another process looks a built-in up, and runs a file's plugin from the very bytes that were hashed."""
    if plugin.builtin or plugin.snapshot:
        return _restore, (plugin.kind, plugin.name, plugin.snapshot)
    return Plugin, tuple(getattr(plugin, field.name) for field in fields(plugin))


copyreg.pickle(Plugin, _reduce)
