"""Values in standard JSON, which has no infinity and no arrays."""

import base64
import math
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import Array

_MOST_LISTED = 100  # cells, in an array that people can still read
_MOST_CELLS = 250_000_000


def mapped(value: Any, kind: Any, convert: Callable[[Any], Any]) -> Any:
    """Nested lists and dicts, with each object of that type in them converted."""
    if isinstance(value, kind):
        return convert(value)
    if isinstance(value, dict):
        return {key: mapped(item, kind, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [mapped(item, kind, convert) for item in value]
    return value


def untagged(value: Any, tag: str, convert: Callable[[Any], Any]) -> Any:
    """With each {tag: content} converted from its content, the innermost first."""

    def of_table(table: dict[str, Any]) -> Any:
        inner = {key: untagged(item, tag, convert) for key, item in table.items()}
        return convert(inner[tag]) if inner.keys() == {tag} else inner

    return mapped(value, dict, of_table)


def _packed(array: Array) -> dict[str, Any]:
    """All first bytes come before all second ones, as sorted numbers then compress better."""
    cells = np.ascontiguousarray(array, "<f8")
    if cells.size <= _MOST_LISTED:
        return {"$array": {"shape": list(cells.shape), "cells": cells.ravel().tolist()}}
    planes = cells.reshape(-1, 1).view(np.uint8).T
    text = base64.b64encode(zlib.compress(planes.tobytes())).decode()
    return {"$array": {"shape": list(cells.shape), "cells": text}}


def _unpacked(stored: dict[str, Any]) -> Array:
    shape, cells = stored["shape"], stored["cells"]
    if isinstance(cells, str):
        most_bytes = 8 * min(math.prod(shape), _MOST_CELLS)
        content = zlib.decompressobj().decompress(base64.b64decode(cells), max(most_bytes, 1))
        cells = np.frombuffer(content, np.uint8).reshape(8, -1).T.copy().view("<f8")
    return np.asarray(cells, dtype=float).reshape(shape)


def pack_arrays(value: Any) -> Any:
    """Arrays of numbers come back as float64, to the last bit."""
    return mapped(value, np.ndarray, _packed)


def unpack_arrays(value: Any) -> Any:
    return untagged(value, "$array", _unpacked)


def spell_infinities(value: Any) -> Any:
    return mapped(value, float, lambda x: x if math.isfinite(x) else {"$float": str(x)})


def read_infinities(value: Any) -> Any:
    return untagged(value, "$float", float)
