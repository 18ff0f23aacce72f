"""Hashes of plugins: their code, the local code that they import, and the versions of the libraries that they use."""

import dis
import hashlib
import importlib.metadata
import importlib.util
import io
import pickle
import sys
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from ..builtin import ROOT
from ..core.errors import InputError
from .base import Plugin
from .importing import FILE_PACKAGE
from .sources import LIBRARY_FOLDERS, Snapshot, read_once

LOCAL_MODULES: set[str] = (
    set()
)  # those that were hashed by value, and so must reach a worker by value
_distributions = cache(importlib.metadata.packages_distributions)


def _sha(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def is_local(module: ModuleType | None) -> bool:
    """Whether a module is a user's own script, notebook or helper, and not an installed library."""
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    engine = module.__name__.partition(".")[0] == "bench" or module.__name__.startswith(
        FILE_PACKAGE
    )
    return bool(file) and not engine and not str(file).startswith(LIBRARY_FOLDERS)


@cache
def library_version(package: str) -> str:
    try:
        version = importlib.metadata.version({"sklearn": "scikit-learn"}.get(package, package))
    except importlib.metadata.PackageNotFoundError:
        version = " ".join(
            importlib.metadata.version(name) for name in _distributions().get(package, ())
        )
    return version


def _package_stamp(package: str, seen: frozenset[str]) -> str:
    """An installed library's version, or the hash of a local package's source."""
    spec = (
        None
        if package in {"bench", "__main__", *seen, *sys.stdlib_module_names}
        else importlib.util.find_spec(package)
    )
    if spec is None:
        return ""
    places = [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""]]
    if str(places[0]).startswith(LIBRARY_FOLDERS):
        return library_version(package)
    files = [
        (f, p.parent)
        for p in places
        for f in (sorted(p.rglob("*.py")) if p.is_dir() else [p])
        if f.is_file()
    ]
    # Once imported, a package may be older than its files. With both versions in the hash, it never passes for new.
    snapshots = (
        Snapshot.take(file, root, read)
        for file, root in files
        for read in (Path.read_bytes, read_once)
    )
    return _sha([_snapshot_stamp(snapshot, seen | {package}) for snapshot in snapshots])


def _snapshot_stamp(snapshot: Snapshot, seen: frozenset[str] = frozenset()) -> str:
    return _sha(snapshot.digest, [(name, _package_stamp(name, seen)) for name in snapshot.outside])


@cache
def _installed_stamp(name: str) -> str:
    """The hash of a built-in or installed plugin's module."""
    file = Path(str(sys.modules[name].__file__))
    if name.startswith("bench.builtin."):
        return _snapshot_stamp(Snapshot.take(file, ROOT, read_once, package="bench"))
    package = name.partition(".")[0]
    root = file.parents[name.count(".") + (file.name == "__init__.py")]
    return _sha(
        _snapshot_stamp(Snapshot.take(file, root, read_once, package)), library_version(package)
    )


def _codes(code: CodeType) -> list[CodeType]:
    return [
        code,
        *(
            inner
            for const in code.co_consts
            if isinstance(const, CodeType)
            for inner in _codes(const)
        ),
    ]


class _Hasher(pickle.Pickler):
    """Pickles local code by what it does, with no file name or line number: a notebook's has no lasting source."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):  # their order changes from one process to the next
            return sorted(
                repr(item) if isinstance(item, str) else value_fingerprint(item) for item in value
            )
        return None

    def reducer_override(self, value: Any) -> Any:
        if value is tuple or value is list:
            return NotImplemented
        state = self._state(value)
        # The state is pickled after the object is noted, which lets functions refer to each other.
        return NotImplemented if state is None else (list, (), state)

    def _state(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return (
                value.co_code,
                value.co_consts,
                value.co_names,
                value.co_varnames,
                value.co_exceptiontable,
            )
        if isinstance(value, staticmethod | classmethod):
            return (value.__func__,)
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, MappingProxyType):
            return (dict(value),)
        if not isinstance(value, ModuleType | FunctionType | type):
            return (value.__wrapped__,) if hasattr(type(value), "cache_info") else None
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        if module is not None and not is_local(module):
            package = module.__name__.partition(".")[0]
            return (
                module.__name__,
                getattr(value, "__qualname__", ""),
                _package_stamp(package, frozenset()),
            )
        if module is not None:
            LOCAL_MODULES.add(module.__name__)
        if isinstance(value, FunctionType):
            return self._function_state(value)
        skipped = (
            "__module__",
            "__dict__",
            "__weakref__",
            "__firstlineno__",
            "__slotnames__",
            "_abc_impl",
        )
        members = {
            name: member
            for name, member in vars(value).items()
            if name not in skipped and (isinstance(value, type) or not name.startswith("__"))
        }
        return getattr(value, "__bases__", ()), members

    def _function_state(self, function: FunctionType) -> Any:
        codes = _codes(function.__code__)
        steps = [step for code in codes for step in dis.get_instructions(code)]
        names = sorted(
            {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        )
        imported = sorted(
            {step.argval.partition(".")[0] for step in steps if step.opname == "IMPORT_NAME"} - {""}
        )
        return (
            function.__code__,
            function.__defaults__,
            function.__kwdefaults__,
            [cell.cell_contents for cell in function.__closure__ or ()],
            {name: function.__globals__[name] for name in names if name in function.__globals__},
            [_package_stamp(package, frozenset()) for package in imported],
        )


def value_fingerprint(value: Any, owner: str = "A parameter") -> str:
    stream = io.BytesIO()
    try:
        _Hasher(stream, protocol=5).dump(value)
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise InputError(
            f"{owner} uses an object that cannot be hashed or sent to a worker ({error}). "
            "Create that object inside the function, or move the plugin to a file and pass it as a plugin."
        ) from error
    return hashlib.sha256(stream.getbuffer()).hexdigest()


def parameter_key(value: Any) -> Any:
    """A parameter as it enters a key. The text of an estimator or a long array leaves things out."""
    return value if isinstance(value, str | int | float | None) else value_fingerprint(value)


def source_fingerprint(plugin: Plugin) -> str | None:
    """The hash of a plugin that has source files: built in, installed, or given as a file."""
    if plugin.snapshot:
        return _sha(plugin.name, _snapshot_stamp(plugin.snapshot))
    module = plugin.function.__module__
    if (
        module.startswith("bench.") and not plugin.builtin
    ):  # the engine's own files are hashed where they matter
        return _sha(plugin.name)
    if is_local(sys.modules.get(module)) or (
        "<locals>" in plugin.function.__qualname__ and not plugin.builtin
    ):
        return None
    return _sha(plugin.name, _installed_stamp(module))


def fingerprint(plugin: Plugin) -> str:
    owner = f"The {plugin.kind} {plugin.name}"
    return source_fingerprint(plugin) or value_fingerprint(plugin.field_values(), owner)


@cache
def engine_fingerprint(*modules: str) -> str:
    """The hash of those files of the engine that shape a stored result."""
    engine = Path(__file__).parents[1]
    return _sha(
        [read_once(next(engine.glob(f"*/{name}.py"), engine / f"{name}.py")) for name in modules],
        library_version("numpy"),
    )
