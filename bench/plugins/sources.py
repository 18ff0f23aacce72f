"""A plugin's source files: which they are, and running exactly those bytes."""

import ast
import builtins
import hashlib
import importlib
import importlib.abc
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path, PurePosixPath
from types import CodeType, ModuleType
from typing import Any

FILE_PACKAGE = "bench_plugin_"
LIBRARY_FOLDERS = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))


@cache
def read_once(path: Path) -> bytes:
    """A file's bytes as this process first saw them, so that what is hashed is what runs."""
    return path.read_bytes()


@cache
def _imports(source: bytes) -> list[tuple[int, str]]:
    """(level, dotted name) of all that the source may import, inside functions too."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # running the file reports this, with its line
        return []
    found: list[tuple[int, str]] = []
    for node in nodes:
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            found += [(node.level, f"{node.module or ''}.{alias.name}".lstrip(".")) for alias in node.names]
    return found


def _module_files(folder: PurePosixPath, name: str) -> Iterator[PurePosixPath]:
    for part in name.split("."):
        yield folder / f"{part}.py"
        folder /= part
        yield folder / "__init__.py"


def _loose_module(name: str) -> Path | None:
    """A user's own single-file module, wherever Python would find it."""
    spec = PathFinder.find_spec(name)
    is_file = spec and spec.origin and spec.origin.endswith(".py") and not spec.submodule_search_locations
    return (
        Path(spec.origin) if spec and spec.origin and is_file and not spec.origin.startswith(LIBRARY_FOLDERS) else None
    )


@dataclass(frozen=True)
class Snapshot:
    """A source file, the local files that it imports, and the outside packages that they import."""

    origins: tuple[tuple[str, str], ...]  # where each file was read
    entry: str
    files: tuple[tuple[str, bytes], ...]
    outside: tuple[str, ...]

    @classmethod
    def take(
        cls, file: Path, root: Path, read: Callable[[Path], bytes] = Path.read_bytes, package: str | None = None
    ) -> "Snapshot":
        """With `package`, absolute imports of anything else under `root` count as outside."""
        entry = file.relative_to(root).as_posix()
        files: dict[str, bytes] = {}
        origins: dict[str, Path] = {}
        outside = set()
        waiting = [PurePosixPath(entry)]
        while waiting:
            path = waiting.pop()
            if str(path) in files:
                continue
            files[str(path)] = read(origins.setdefault(str(path), root / path))
            for level, name in _imports(files[str(path)]):
                top = name.partition(".")[0]
                if level > len(path.parents) or (not level and top in {"bench", *sys.stdlib_module_names}):
                    continue
                folder = path.parents[level - 1] if level else PurePosixPath()
                local = level or package in (None, top)
                found = [f for f in _module_files(folder, name) if local and (root / f).is_file()]
                if not (found or level or package) and (loose := _loose_module(top)):
                    found, origins[f"{top}.py"] = [PurePosixPath(f"{top}.py")], loose
                waiting += found
                if not found and not level:
                    outside.add(top)
        return cls(
            tuple((name, str(origins[name])) for name in sorted(files)),
            entry,
            tuple(sorted(files.items())),
            tuple(sorted(outside)),
        )

    @property
    def digest(self) -> str:
        """A hash of the contents. Moving or renaming the entry file leaves it as it is."""
        named = sorted(("" if name == self.entry else name, source) for name, source in self.files)
        return hashlib.sha256(repr(named).encode()).hexdigest()

    def execute(self) -> None:
        """Run the entry file in a package of its own, so that two plugins' `helper.py` never meet."""
        importer = _SnapshotImporter(self)
        sys.meta_path[:] = [f for f in sys.meta_path if getattr(f, "package", None) != importer.package]
        for name in [name for name in sys.modules if name.partition(".")[0] == importer.package]:
            del sys.modules[name]
        sys.meta_path.insert(0, importer)
        importlib.import_module(importer.entry)


class _SnapshotImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Serves a snapshot's files as modules, on a machine that need not have them."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.package = FILE_PACKAGE + snapshot.digest[:16]
        self.origins = dict(snapshot.origins)
        self.modules = {self._module_name(path): (path, source) for path, source in snapshot.files}
        self.entry = self._module_name(snapshot.entry)
        self.own_names = {name.split(".")[1] for name in self.modules if "." in name}
        self.own_names -= {"bench", *sys.stdlib_module_names}

    def _module_name(self, path: str) -> str:
        parts = path.removesuffix(".py").replace(".", "_").split("/")
        return ".".join([self.package, *parts]).removesuffix(".__init__")

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_package = any(module.startswith(name + ".") for module in self.modules)
        if name not in self.modules and not is_package:
            return None
        is_package = is_package or self.modules[name][0].endswith("__init__.py")
        return importlib.util.spec_from_loader(name, self, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in self.modules:
            path, source = self.modules[module.__name__]
            module.__file__ = self.origins[path]
            vars(module)["__builtins__"] = {**vars(builtins), "__import__": self._import}
            exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if not level and name.partition(".")[0] in self.own_names:
            globals, level = {"__package__": self.package}, 1
        return builtins.__import__(name, globals, locals, fromlist, level)


class _UncachedLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile(read_once(Path(self.path)), self.path, "exec", dont_inherit=True)


class BuiltinFinder(importlib.abc.MetaPathFinder):
    """Imports built-in plugins past the bytecode cache, which misses a same-size edit within one second."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith("bench.builtin.") else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _UncachedLoader(name, spec.loader.path)
        return spec
