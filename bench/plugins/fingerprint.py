"""The two halves of a plugin's hash: its own code, and the engine that runs it."""

import sys
from functools import cache
from pathlib import Path

from ..builtin import ROOT
from ..core.hashing import hash_bytes, key_of
from ..core.libraries import library_version
from .base import Plugin
from .by_value import value_hash
from .loading import read_on_import, used_on_import
from .sources import Snapshot, is_local, read_once, snapshot_hash

_ENGINE = Path(__file__).parents[1]
_LIBRARIES = ("numpy", "scipy", "pandas", "sklearn")
_UNDER_EVERY_TASK = ("core", "plugins", "execution", "experiment")
_STAGES = {
    "model": ("learning",),
    "rule": ("decision", "scoring"),
    "tuner": ("decision", "scoring"),
    "metric": ("scoring",),
}
_SHAPES_NO_RESULT = ("cli", "builtin")  # built-in plugins have hashes of their own


@cache
def _module_hash(name: str) -> str:
    """Of a built-in or installed plugin's module."""
    file = Path(str(sys.modules[name].__file__))
    if name.startswith("bench.builtin."):
        templates = [hash_bytes(read_once(own)) for own in file.parent.glob(f"{file.stem}.*.jinja")]
        snapshot = Snapshot.take(file, ROOT, read_once, package="bench")
        return key_of(snapshot_hash(snapshot), templates)
    package = name.partition(".")[0]
    depth = name.count(".") + (file.name == "__init__.py")
    snapshot = Snapshot.take(file, file.parents[depth], read_once, package)
    return key_of(snapshot_hash(snapshot), library_version(package))


def code_hash(plugin: Plugin) -> str:
    """Of a plugin's code, the local code that it imports, and its libraries' versions.

    It also covers what that code read as it was imported.
    """
    read = sorted(read_on_import(plugin).items())
    if plugin.snapshot:
        others = [code_hash(other) for other in used_on_import(plugin)]
        return key_of(plugin.name, snapshot_hash(plugin.snapshot), others, read)
    module = plugin.function.__module__
    is_nested = "<locals>" in plugin.function.__qualname__
    if not plugin.builtin and (is_nested or is_local(sys.modules.get(module))):
        return value_hash(plugin.field_values(), f"The {plugin.kind} {plugin.name}")
    if module.startswith("bench.") and not plugin.builtin:  # it stands for a user's estimator
        return key_of(plugin.name)
    return key_of(plugin.name, _module_hash(module), read)


@cache
def engine_files() -> dict[Path, str]:
    """The hash of each. A process reads them early, so that they are of the code that it runs."""
    places = (file.relative_to(_ENGINE) for file in sorted(_ENGINE.rglob("*.py")))
    return {
        place: hash_bytes((_ENGINE / place).read_bytes())
        for place in places
        if place.parts[0] not in _SHAPES_NO_RESULT
    }


@cache
def engine_hash(kind: str, builtin: bool) -> str:
    """Of whole layers: a built-in method's own stage, or all that any other plugin could call."""
    files = engine_files()
    if builtin and kind in _STAGES:
        layers = _UNDER_EVERY_TASK + _STAGES[kind]
        files = {place: files[place] for place in files if place.parts[0] in layers}
    versions = [library_version(name) for name in _LIBRARIES]
    return key_of(list(files.values()), versions)
