"""Running exactly the bytes that were hashed, and never Python's cached bytecode."""

import builtins
import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .sources import FILE_PACKAGE, NEVER_LOCAL, Snapshot, read_once


class _SnapshotImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Serves a snapshot's files as modules, on a machine that need not have them."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.package = FILE_PACKAGE + snapshot.digest[:16]
        self.entry = self._module_name(snapshot.entry)
        self._origins = dict(snapshot.origins)
        self._sources = dict(snapshot.files)
        self._places = {self._module_name(place): place for place in self._sources}
        top_names = {name.split(".")[1] for name in self._places if "." in name}
        self._own_names = top_names - NEVER_LOCAL

    def _module_name(self, place: str) -> str:
        parts = place.removesuffix(".py").replace(".", "_").split("/")
        return ".".join([self.package, *parts]).removesuffix(".__init__")

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        has_children = any(module.startswith(name + ".") for module in self._places)
        if not has_children and name not in self._places:
            return None
        is_package = has_children or self._places[name].endswith("__init__.py")
        return importlib.util.spec_from_loader(name, self, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        place = self._places.get(module.__name__)
        if place is None:  # a folder with no __init__.py
            return
        module.__file__ = self._origins[place]
        space = vars(module)
        space["__builtins__"] = {**vars(builtins), "__import__": self._import}
        code = compile(self._sources[place], module.__file__, "exec", dont_inherit=True)
        exec(code, space)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        """`import helper` finds the snapshot's own helper."""
        if not level and name.partition(".")[0] in self._own_names:
            globals = {"__package__": self.package}
            level = 1
        return builtins.__import__(name, globals, locals, fromlist, level)


def _forget(package: str) -> None:
    for finder in list(sys.meta_path):
        if isinstance(finder, _SnapshotImporter) and finder.package == package:
            sys.meta_path.remove(finder)
    for name in list(sys.modules):
        if name.partition(".")[0] == package:
            del sys.modules[name]


def execute(snapshot: Snapshot) -> None:
    """Run the entry file in a package of its own, so that two plugins' `helper.py` never meet."""
    importer = _SnapshotImporter(snapshot)
    _forget(importer.package)
    sys.meta_path.insert(0, importer)
    importlib.import_module(importer.entry)


class _UncachedLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile(read_once(Path(self.path)), self.path, "exec", dont_inherit=True)


class _BuiltinFinder(importlib.abc.MetaPathFinder):
    """Imports built-in plugins from source: bytecode misses a same-size edit within one second."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("bench.builtin."):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _UncachedLoader(name, spec.loader.path)
        return spec


sys.meta_path.insert(0, _BuiltinFinder())
