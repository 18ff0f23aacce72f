"""Named arrays, stored with no pickle."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from .errors import MethodError
from .evidence import Array

Arrays = dict[str, Array]


def storable(values: Any, what: str) -> Arrays:
    """A plugin's dict as arrays that need no pickle."""
    arrays = {name: np.asarray(value) for name, value in values.items()} if isinstance(values, Mapping) else None
    if arrays is None or any(not isinstance(name, str) or array.dtype == object for name, array in arrays.items()):
        raise MethodError(f"{what} must be a dict from names to arrays of numbers or texts.")
    return arrays


def pack_json(value: Any) -> Array:
    return np.frombuffer(json.dumps(value, default=repr).encode(), dtype=np.uint8)


def unpack_json(array: Array) -> Any:
    return json.loads(array.tobytes())


def write_arrays(stream: IO[bytes], arrays: Mapping[str, Array], compression: int = zipfile.ZIP_STORED) -> None:
    """An .npz file with no pickle and no dates in it."""
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            member.compress_type = compression
            with archive.open(member, "w", force_zip64=True) as target:
                np.lib.format.write_array(target, np.asarray(array), allow_pickle=False)


def read_arrays(path: Path) -> Arrays:
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        return dict(archive)
