"""The plugins as they were when a run began, for its keys and for its workers."""

import io
import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cloudpickle

from ..core.errors import InputError, explain
from ..core.hashing import key_of
from . import registry
from .base import Plugin
from .by_value import cannot_travel, value_hash
from .fingerprint import code_hash, engine_files, engine_hash
from .parts import Part
from .reads import Reads
from .records import RECORDS
from .sources import local_modules
from .usage import Name

_LOOKED_UP_BY_NAME = ("model", "rule", "tuner", "metric")
_read_before: dict[object, Reads] = {}  # in this process, whatever the run


class Stamp(NamedTuple):
    """What a name stood for when a task used it. The hash is empty if it stood for nothing."""

    kind: str
    name: str
    hash: str


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO, set_apart: Callable[[Any], object]) -> None:
        self._set_apart = set_apart
        super().__init__(stream)

    def persistent_id(self, item: Any) -> object:
        return self._set_apart(item)

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, cached_property):  # in Python 3.11 it holds a lock
            return cached_property, (item.func,), {"attrname": item.attrname}
        return super().reducer_override(item)


def pack(value: Any, set_apart: Callable[[Any], object] = lambda _: None) -> bytes:
    """A value for another process. Users' own modules go whole, as it may not have them.

    `set_apart` gives a stand-in for each object that is to travel by other means.
    """
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in local_modules() if module.__name__ not in already]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        stream = io.BytesIO()
        _Pickler(stream, set_apart).dump(value)
        return stream.getvalue()
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


@dataclass(frozen=True)
class _Entry:
    """A user's plugin, hashed and packed; or the reason why it cannot be."""

    code_hash: str = ""
    packed: bytes = b""
    fault: str = ""

    @classmethod
    def of(cls, plugin: Plugin) -> "_Entry":
        try:
            return cls(code_hash(plugin), pack(plugin))
        except InputError as error:
            return cls(fault=str(error))
        except Exception as error:
            return cls(fault=str(cannot_travel(f"The {plugin.kind} {plugin.name}", error)))


def _out_of_order(name: Name, fault: str) -> Plugin:
    """Keeps the name of a plugin that did not arrive, so that no built-in answers for it."""

    def fail(*arguments: Any, **params: Any) -> None:
        raise InputError(fault)

    kind, own_name = name
    return RECORDS[kind](own_name, fail)


class Catalogue:
    """Any task may look up any user's plugin, so each worker gets them all, once.

    One that cannot travel costs only the tasks that use it.
    """

    def __init__(self) -> None:
        engine_files()
        registry.discover_installed()
        self._entries = {
            name: _Entry.of(plugin)
            for name, plugin in registry.users_plugins().items()
            if plugin.kind in _LOOKED_UP_BY_NAME
        }
        self._used_before: dict[object, set[Name]] = {}  # by a user's file, or a script's plugin

    def install(self) -> None:
        """In a worker, make the run's plugins known by name."""
        engine_files()
        registry.discover_installed()
        for name, entry in self._entries.items():
            try:
                if entry.fault:
                    raise InputError(entry.fault)
                plugin = pickle.loads(entry.packed)
            except Exception as error:
                plugin = _out_of_order(name, explain(error))
            registry.set_users_plugins(registry.users_plugins() | {name: plugin})

    def _hash_of_entry(self, kind: str, name: str) -> str:
        entry = self._entries[kind, name]
        if entry.fault:
            raise InputError(entry.fault)
        return key_of(entry.code_hash, engine_hash(kind, builtin=False))

    def hash_of(self, plugin: Plugin) -> str:
        name = plugin.kind, plugin.name
        if name in self._entries and registry.users_plugins().get(name) is plugin:
            return self._hash_of_entry(*name)
        return key_of(code_hash(plugin), engine_hash(plugin.kind, plugin.builtin))

    def key_of(self, part: Part[Plugin]) -> str:
        """The text of an estimator or of a long array leaves things out, so those are hashed."""
        params = {
            name: value if isinstance(value, str | int | float | None) else value_hash(value)
            for name, value in part.params.items()
        }
        return key_of(self.hash_of(part.plugin), params)

    def _stamp(self, kind: str, name: str) -> Stamp:
        """A plugin that a task itself imports is in no catalogue. Its importer's hash covers it."""
        if (kind, name) in self._entries:
            return Stamp(kind, name, self._hash_of_entry(kind, name))
        builtin = registry.builtins(RECORDS[kind]).get(name)
        return Stamp(kind, name, self.hash_of(builtin) if builtin else "")

    def _is_faulty(self, name: Name) -> bool:
        return name in self._entries and bool(self._entries[name].fault)

    def with_earlier_uses(self, names: set[Name]) -> set[Name]:
        """These names, and all that the users' plugins among them have used in this process.

        A plugin may remember what another gave it in an earlier task, and not ask again.
        """
        sound = {name for name in names if not self._is_faulty(name)}
        users = registry.users_plugins()
        every = set(names)
        for name in names & self._entries.keys():
            earlier = self._used_before.setdefault(users[name].snapshot or name, set())
            earlier |= sound
            every |= earlier
        return every

    def with_earlier_reads(self, names: set[Name], read: Reads) -> Reads:
        """These reads, and all that users' code of these names has made in this process.

        It may remember what it read in an earlier task, and not read it again.
        """
        users = registry.users_plugins()
        every = dict(read)
        for kind, name in names:
            if plugin := users.get((kind, name)):
                owner: object = plugin.snapshot or plugin
            elif name not in registry.builtins(RECORDS[kind]):  # a user's estimator
                owner = name
            else:
                continue
            earlier = _read_before.setdefault(owner, {})
            earlier |= read
            every |= earlier
        return every

    def stamps(self, names: Iterable[Name]) -> list[Stamp]:
        """A dataset or a report is never looked up by another, and its task's key covers it."""
        return [self._stamp(*name) for name in sorted(names) if name[0] in _LOOKED_UP_BY_NAME]

    def _is_current(self, stamp: Stamp) -> bool:
        name = stamp.kind, stamp.name
        return not self._is_faulty(name) and stamp == self._stamp(*name)

    def outdated(self, stamps: Iterable[Stamp]) -> list[Stamp]:
        """Those whose names stand for something else here."""
        return [stamp for stamp in stamps if not self._is_current(stamp)]
