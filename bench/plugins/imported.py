"""Hashes of what code imports: a library by its version, and a user's package by its source."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from ..core.hashing import key_of
from ..core.libraries import is_library, library_version
from .importing import FILE_PACKAGE
from .sources import NEVER_LOCAL, Snapshot, read_once


def is_local(module: ModuleType | None) -> bool:
    """Whether a module is a user's script, notebook or helper. A plugin file's are not."""
    if module is None or module.__name__ == "__main__":
        return True
    package = module.__name__.partition(".")[0]
    if package == "bench" or package.startswith(FILE_PACKAGE):
        return False
    file = vars(module).get("__file__")
    return isinstance(file, str) and not is_library(file)


def local_modules() -> list[ModuleType]:
    """Those that are imported. A library's lazy stand-ins for modules are left untouched."""
    plain = {name: item for name, item in sys.modules.copy().items() if type(item) is ModuleType}
    return [
        module for name, module in plain.items() if module.__name__ == name and is_local(module)
    ]


def _python_files(place: Path) -> list[Path]:
    files = sorted(place.rglob("*.py")) if place.is_dir() else [place]
    return [file for file in files if file.is_file()]


def package_hash(package: str, seen: frozenset[str] = frozenset()) -> str:
    if package in {"__main__", *NEVER_LOCAL, *seen}:
        return ""
    spec = importlib.util.find_spec(package)
    if spec is None:
        return ""
    places = list(spec.submodule_search_locations or [spec.origin or ""])
    if is_library(places[0]):
        return library_version(package)
    hashes = []
    for place in map(Path, places):
        for file in _python_files(place):
            # Once imported, a package may be older than its files. With both versions in the
            # hash, it never passes for new.
            for read in (Path.read_bytes, read_once):
                snapshot = Snapshot.take(file, place.parent, read)
                hashes.append(snapshot_hash(snapshot, seen | {package}))
    return key_of(hashes)


def snapshot_hash(snapshot: Snapshot, seen: frozenset[str] = frozenset()) -> str:
    outside = {package: package_hash(package, seen) for package in snapshot.outside}
    return key_of(snapshot.digest, outside)
