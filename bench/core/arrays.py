"""Arrays: the type, read-only views, and storing them with no pickle."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import MethodError

Array = NDArray[Any]
Arrays = dict[str, Array]

NARROW = 24  # NumPy is slow along rows this short


def read_only(array: Array) -> Array:
    """A view that a plugin cannot write through."""
    view = array.view()
    view.flags.writeable = False
    return view


def by_column_if_narrow(values: Array) -> Array:
    """In the layout in which NumPy is quickest along its rows."""
    return np.asfortranarray(values) if values.shape[1] <= NARROW else values


def of_truth(values: Array, y: Array) -> Array:
    """Each row's cell in the column `y`, (n,). That of an unknown label means nothing."""
    if values.flags.c_contiguous:
        return values.take(np.arange(0, values.size, values.shape[1]) + y)  # twice as quick
    return np.asarray(values[np.arange(len(y)), y])


def set_sizes(sets: Array) -> Array:
    """Of each row, (n,). This is far quicker than `sum` along short rows."""
    width = np.min_scalar_type(sets.shape[1])
    return np.asarray(np.einsum("nk->n", sets.astype(np.uint8), dtype=width), dtype=np.intp)


def equal_rows(values: Iterable[Array]) -> Array:
    """A number for each row, from 0 in the order met, which equal rows share."""
    number_of: dict[int, int] = {}
    hashes = (hash(row.tobytes()) for row in values)
    return np.array([number_of.setdefault(one, len(number_of)) for one in hashes], dtype=np.intp)


def deflated(cells: Array) -> Array:
    """An array of bytes, compressed and flat."""
    return np.frombuffer(zlib.compress(cells.tobytes(), level=1), np.uint8)


def inflated(stored: Array) -> Array:
    return np.frombuffer(zlib.decompress(stored.tobytes()), np.uint8)


def pack_sets(sets: Array) -> Array:
    """Bool (n, K) as one bit for each class."""
    return np.packbits(sets, axis=1)


def unpack_sets(packed: ArrayLike, n_classes: int) -> Array:
    return np.unpackbits(np.asarray(packed), axis=1, count=n_classes).view(bool)


def storable(values: Any, what: str) -> Arrays:
    """A plugin's dict as arrays that need no pickle."""
    fault = MethodError(f"{what} must be a dict from names to arrays of numbers or texts.")
    if not isinstance(values, Mapping):
        raise fault
    arrays = {name: np.asarray(value) for name, value in values.items()}
    for name, array in arrays.items():
        if not isinstance(name, str) or array.dtype == object:
            raise fault
    return arrays


def _describe(value: Any) -> str:
    """What stands for a value that JSON cannot hold. It is the same in every process."""
    return re.sub(r" at 0x\w+", "", repr(value))


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_text_keys(item) for item in value]
    return value


def pack_json(value: Any) -> Array:
    text = json.dumps(_with_text_keys(value), default=_describe)
    return np.frombuffer(text.encode(), dtype=np.uint8)


def unpack_json(array: Array) -> Any:
    return json.loads(array.tobytes())


def write_arrays(
    stream: IO[bytes], arrays: Mapping[str, ArrayLike], compression: int = zipfile.ZIP_STORED
) -> None:
    """An .npz file with no pickle and no dates in it."""
    with zipfile.ZipFile(stream, "w", compression, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as target:
                np.lib.format.write_array(target, np.asarray(array), allow_pickle=False)


@contextmanager
def open_arrays(path: Path) -> Iterator[Mapping[str, Array]]:
    """Each is read when it is looked up."""
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        yield archive


def read_arrays(path: Path) -> Arrays:
    with open_arrays(path) as archive:
        return dict(archive)


def plain(value: Any, what: str, kept: type | tuple[type, ...] = ()) -> Any:
    """`value` as it comes back from JSON, so that what is stored acts as what is fresh.

    Objects of the types `kept` stay as they are.
    """
    objects = []

    def convert(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        if isinstance(item, kept):
            objects.append(item)
            return {"\0kept": len(objects) - 1}
        raise MethodError(
            f"{what} must be made of numbers, texts, lists, arrays and dicts, "
            f"not {type(item).__name__}."
        )

    def restore(table: dict[str, Any]) -> Any:
        return objects[table["\0kept"]] if "\0kept" in table else table

    return json.loads(json.dumps(value, default=convert), object_hook=restore)


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def from_under(prefix: str, arrays: Mapping[str, Array]) -> Arrays:
    start = f"{prefix}."
    return {key.removeprefix(start): arrays[key] for key in arrays if key.startswith(start)}
