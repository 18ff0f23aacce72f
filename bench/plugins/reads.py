"""The files, folders and environment variables that users' code really read, with their hashes.

Python's audit hooks see the files and folders, unless compiled code or another process opens them.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from ..core.hashing import hash_file, key_of
from ..core.libraries import is_library
from .sources import FILE_PACKAGE, is_local

Reads = dict[tuple[str, str], str]  # the hash of each, by its kind and name

installed_packages: set[str] = set()  # those that give plugins
_FILE, _FOLDER, _VARIABLE = "file", "folder", "variable"
_PSEUDO_FILES = ("/proc/", "/sys/", "/dev/")
# Those that only tune threads and memory. Workers have values of their own.
_TUNING = re.compile(r"(OMP|KMP|MKL|OPENBLAS|BLIS|NUMEXPR|VECLIB|LOKY|MALLOC)_")
_EVENTS = {"open", "os.listdir", "os.scandir", "sqlite3.connect", "tempfile.mkdtemp"}
_NEW_CONTENT = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_Environ: Any = type(os.environ)


@cache
def _content_hash(path: Path, *unchanged_while: int) -> str:
    return hash_file(path)


def _file_hash(name: str) -> str:
    path = Path(name).absolute()
    about = path.stat()
    if not path.is_file():  # reading a pipe would empty it
        return ""
    return _content_hash(path, about.st_size, about.st_mtime_ns, about.st_ctime_ns)


_HASHES: dict[str, Callable[[str], str]] = {
    _FILE: _file_hash,
    _FOLDER: lambda name: key_of(sorted(os.listdir(name))),
    _VARIABLE: lambda name: key_of(_Environ.__getitem__(os.environ, name)),
}


def _hash_now(kind: str, name: str) -> str:
    """It is empty for what is absent."""
    try:
        return _HASHES[kind](name)
    except (OSError, KeyError, ValueError):
        return ""


def are_unchanged(reads: Mapping[tuple[str, str], str]) -> bool:
    return all(_hash_now(*read) == before for read, before in reads.items())


def _is_for_a_user(kind: str, frame: FrameType | None) -> bool:
    """By the nearest caller that is no library.

    An estimator from a library may be given a file's name, so files count in any training, and in
    a library's own thread. Importing a library never counts, as its version is in the key.
    """
    while frame:
        module = str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if package in ("importlib", "_frozen_importlib", "_frozen_importlib_external"):
            return False
        if package == "bench":
            return kind == _FILE and module.startswith("bench.learning.")
        is_plugin = package.startswith(FILE_PACKAGE) or package in installed_packages
        if is_plugin or is_local(sys.modules.get(module)):
            return True
        frame = frame.f_back
    return kind == _FILE


@dataclass(eq=False)
class _Recording:
    reads: Reads = field(default_factory=dict)
    written: set[str] = field(default_factory=set)  # such as temporary files, which are no input


# For the whole process, as a plugin may read from threads of its own.
_recordings: list[_Recording] = []


def _note(kind: str, name: str, caller: FrameType | None) -> None:
    if not _is_for_a_user(kind, caller):
        return
    if kind != _VARIABLE and (name.startswith(_PSEUDO_FILES) or is_library(name)):
        return
    for one in list(_recordings):
        if name not in one.written and (kind, name) not in one.reads:
            one.reads[kind, name] = _hash_now(kind, name)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not _recordings or event not in _EVENTS or isinstance(arguments[0], int):
        return
    path, caller = os.fsdecode(arguments[0] or "."), sys._getframe().f_back
    if event == "tempfile.mkdtemp" or (event == "open" and arguments[2] & _NEW_CONTENT):
        for one in list(_recordings):
            one.written.add(path)
    elif event == "sqlite3.connect":
        database = path.removeprefix("file:").partition("?")[0]
        _note(_FILE, database, caller)
        _note(_FILE, f"{database}-wal", caller)  # which holds its latest changes
    else:
        _note(_FILE if event == "open" else _FOLDER, path, caller)


class _WatchedEnviron(_Environ):  # type: ignore[misc]
    """No audit event tells of a variable, so `os.environ` has this class during a recording."""

    def __getitem__(self, name: str) -> str:
        if isinstance(name, str) and not _TUNING.match(name):
            _note(_VARIABLE, name, sys._getframe().f_back)
        return str(super().__getitem__(name))


@cache
def _add_hook() -> None:
    """It cannot be removed, but does nothing between recordings."""
    sys.addaudithook(_audit)


@contextmanager
def recording() -> Iterator[Reads]:
    """Gives what is read in the block, as it was when it was first read."""
    _add_hook()
    one = _Recording()
    _recordings.append(one)
    os.environ.__class__ = _WatchedEnviron
    try:
        yield one.reads
    finally:
        _recordings.remove(one)
        if not _recordings:
            os.environ.__class__ = _Environ
