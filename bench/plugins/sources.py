"""A plugin's source: its file, the local files that it imports, and their hashes."""

import ast
import importlib.util
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path, PurePosixPath
from types import ModuleType

from ..core.hashing import hash_bytes, key_of
from ..core.libraries import is_library, library_version

FILE_PACKAGE = "bench_plugin_"  # starts the name of the package in which a plugin file runs
NEVER_LOCAL = {"bench", *sys.stdlib_module_names}


@cache
def read_once(path: Path) -> bytes:
    """A file's bytes as this process first saw them, so that what is hashed is what runs."""
    return path.read_bytes()


@cache
def _imports(source: bytes) -> list[tuple[int, str]]:
    """(level, dotted name) of all that the source may import, inside functions too."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # running the file reports this, with its line
        return []
    found: list[tuple[int, str]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            found += [(node.level, prefix + alias.name) for alias in node.names]
    return found


def _module_files(folder: PurePosixPath, name: str) -> Iterator[PurePosixPath]:
    """The files that importing a dotted name from that folder could run."""
    for part in name.split("."):
        yield folder / f"{part}.py"
        folder /= part
        yield folder / "__init__.py"


def _loose_module(name: str) -> Path | None:
    """A user's own single-file module, wherever Python would find it."""
    spec = PathFinder.find_spec(name)
    if not spec or not spec.origin or spec.submodule_search_locations:
        return None
    is_users = spec.origin.endswith(".py") and not is_library(spec.origin)
    return Path(spec.origin) if is_users else None


@dataclass(frozen=True)
class _Tree:
    """Where the imports of the files under `root` lead."""

    root: Path
    package: str | None

    def _existing(self, folder: PurePosixPath, name: str) -> dict[str, Path]:
        files = {str(file): self.root / file for file in _module_files(folder, name)}
        return {place: file for place, file in files.items() if file.is_file()}

    def relative(self, importer: str, level: int, name: str) -> dict[str, Path]:
        folders = PurePosixPath(importer).parents
        return self._existing(folders[level - 1], name) if level <= len(folders) else {}

    def absolute(self, name: str) -> dict[str, Path]:
        top = name.partition(".")[0]
        if self.package not in (None, top):
            return {}
        files = self._existing(PurePosixPath(), name)
        if self.package:
            return files
        if files:
            return {place: file for place, file in files.items() if not is_library(str(file))}
        loose = _loose_module(top)
        return {f"{top}.py": loose} if loose else {}


@dataclass(frozen=True)
class Snapshot:
    """A source file, the local files that it imports, and the outside packages that they import."""

    origins: tuple[tuple[str, str], ...]  # where each file was read
    entry: str
    files: tuple[tuple[str, bytes], ...]
    outside: tuple[str, ...]

    @classmethod
    def take(
        cls,
        file: Path,
        root: Path,
        read: Callable[[Path], bytes] = Path.read_bytes,
        package: str | None = None,
    ) -> "Snapshot":
        """With `package`, absolute imports of anything else under `root` count as outside."""
        tree = _Tree(root, package)
        entry = file.relative_to(root).as_posix()
        sources: dict[str, bytes] = {}
        origins: dict[str, str] = {}
        outside = set()
        waiting = {entry: file}
        while waiting:
            place, origin = waiting.popitem()
            if place in sources:
                continue
            sources[place] = read(origin)
            origins[place] = str(origin)
            for level, name in _imports(sources[place]):
                top = name.partition(".")[0]
                if level:
                    waiting |= tree.relative(place, level, name)
                elif top not in NEVER_LOCAL:
                    local_files = tree.absolute(name)
                    waiting |= local_files
                    if not local_files:
                        outside.add(top)
        return cls(
            origins=tuple(sorted(origins.items())),
            entry=entry,
            files=tuple(sorted(sources.items())),
            outside=tuple(sorted(outside)),
        )

    @property
    def digest(self) -> str:
        """A hash of the contents. Moving or renaming the entry file leaves it as it is."""
        named = [("" if place == self.entry else place, source) for place, source in self.files]
        return hash_bytes(repr(sorted(named)).encode())


def is_local(module: ModuleType | None) -> bool:
    """Whether a module is a user's script, notebook or helper. A plugin file's are not."""
    if module is None or module.__name__ == "__main__":
        return True
    package = module.__name__.partition(".")[0]
    if package in NEVER_LOCAL or package.startswith(FILE_PACKAGE):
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
