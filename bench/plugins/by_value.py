"""Hashing code by what it does, with no file name or line: a notebook's has no lasting source."""

import dis
import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from ..core.errors import InputError
from ..core.hashing import hash_bytes
from .base import Plugin
from .sources import is_local, package_hash

_INCIDENTAL = {
    "__module__",
    "__dict__",
    "__weakref__",
    "__firstlineno__",
    "__slotnames__",
    "_abc_impl",
    "__annotate_func__",
    "__annotations_cache__",
    "__classdictcell__",
}


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of inner functions too."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _operands(function: FunctionType, *operations: str) -> list[str]:
    steps = _instructions(function.__code__)
    return sorted({step.argval for step in steps if step.opname in operations})


def _function_state(function: FunctionType) -> Any:
    names = _operands(function, "LOAD_GLOBAL", "LOAD_NAME")
    space = function.__globals__
    imported = [name for name in _operands(function, "IMPORT_NAME") if name]
    return (
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        [cell.cell_contents for cell in function.__closure__ or ()],
        {name: space[name] for name in names if name in space},
        [package_hash(name.partition(".")[0]) for name in imported],
    )


def _definition_state(value: ModuleType | FunctionType | type) -> Any:
    module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
    if module is not None and not is_local(module):
        package = module.__name__.partition(".")[0]
        return module.__name__, getattr(value, "__qualname__", ""), package_hash(package)
    if isinstance(value, FunctionType):
        return _function_state(value)
    members = vars(value).items()
    if isinstance(value, ModuleType):
        return ({name: member for name, member in members if not name.startswith("__")},)
    return value.__bases__, {name: member for name, member in members if name not in _INCIDENTAL}


def _state(value: Any) -> Any:
    """What stands for a value that pickle would take by name or refuse, or else None."""
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames
        return value.co_code, value.co_consts, names, value.co_exceptiontable
    if isinstance(value, staticmethod | classmethod):
        return (value.__func__,)
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, cached_property):
        return (value.func,)
    if isinstance(value, MappingProxyType):
        return (dict(value),)
    if isinstance(value, ModuleType | FunctionType | type):
        return _definition_state(value)
    if hasattr(type(value), "cache_info"):  # a function under functools.cache
        return (value.__wrapped__,)
    return None


class _Hasher(pickle.Pickler):
    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):  # their order changes from one process to the next
            return sorted(
                repr(item) if isinstance(item, str) else value_hash(item) for item in value
            )
        return None

    def reducer_override(self, value: Any) -> Any:
        state = None if value is tuple or value is list else _state(value)
        if state is None:
            return NotImplemented
        # The state is pickled after the object is noted, which lets functions refer to each other.
        return list, (), state


def cannot_travel(owner: str, error: Exception) -> InputError:
    return InputError(
        f"{owner} uses an object that cannot be hashed or sent to a worker ({error}). Create that "
        "object inside the function, or move the plugin to a file and pass it as a plugin."
    )


def value_hash(value: Any, owner: str = "A parameter") -> str:
    stream = io.BytesIO()
    try:
        _Hasher(stream, protocol=5).dump(value)
    except Exception as error:  # an object may refuse to be pickled in any way
        raise cannot_travel(owner, error) from error
    return hash_bytes(stream.getvalue())


def _functions_behind(values: list[Any], module: str) -> Iterator[FunctionType]:
    """Those of a module among these values, and any that they or its classes refer to."""
    met = set()
    while values:
        value = values.pop()
        is_code = isinstance(value, FunctionType | type)
        if not is_code or value in met or value.__module__ != module:
            continue
        met.add(value)
        if isinstance(value, type):
            values += vars(value).values()
            continue
        yield value
        values += map(value.__globals__.get, _operands(value, "LOAD_GLOBAL"))
        with suppress(ValueError):  # of a variable that is not yet set
            values += [cell.cell_contents for cell in value.__closure__ or ()]


def import_libraries(plugin: Plugin) -> None:
    """Run the imports inside a plugin's functions. One that fails is left for them to meet."""
    for function in _functions_behind(
        [plugin.function, *plugin.helpers], plugin.function.__module__
    ):
        steps = list(_instructions(function.__code__))
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                load = function.__builtins__["__import__"]  # type: ignore[attr-defined, unused-ignore]
                with suppress(Exception):
                    load(step.argval, function.__globals__, None, names.argval, level.argval)
