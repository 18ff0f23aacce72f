"""A task on its way to a worker. Large arrays go beside its pickle, so they are never copied."""

import io
import math
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..core.arrays import Array
from ..core.compact import Selection, TemporaryBytes
from ..plugins.catalogue import pack

_LARGE_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 22


def _goes_beside(value: Any) -> bool:
    if type(value) is np.ndarray:
        is_plain = value.flags.c_contiguous and value.dtype.kind in "biuf"
        return bool(is_plain and value.nbytes >= _LARGE_BYTES)
    return type(value) is Selection


class _Unpickler(pickle.Unpickler):
    arrays: list[Array | Selection]

    def persistent_load(self, place: int | Path) -> Any:
        return place if isinstance(place, Path) else self.arrays[place]


@dataclass(frozen=True)
class PackedTask:
    pickled: bytes
    arrays: list[Array | Selection]

    @classmethod
    def of(cls, value: Any) -> "PackedTask":
        arrays: list[Array | Selection] = []
        places: dict[int, int] = {}

        def set_apart(item: Any) -> int | Path | None:
            if type(item) is TemporaryBytes:  # which only tasks on this machine hold
                return item.path
            if not _goes_beside(item):
                return None
            if id(item) not in places:
                places[id(item)] = len(arrays)
                arrays.append(item)
            return places[id(item)]

        return cls(pack(value, set_apart), arrays)

    def open(self) -> Any:
        unpickler = _Unpickler(io.BytesIO(self.pickled))
        unpickler.arrays = self.arrays
        return unpickler.load()

    def send(self, stream: IO[bytes]) -> None:
        layouts = [
            (array.shape, array.dtype, isinstance(array, np.ndarray) and array.flags.writeable)
            for array in self.arrays
        ]
        pickle.dump((self.pickled, layouts), stream, protocol=5)
        for array in self.arrays:
            row_bytes = array.dtype.itemsize * math.prod(array.shape[1:])
            step = 1 + _BLOCK_BYTES // row_bytes
            for start in range(0, len(array), step):
                stream.write(np.ascontiguousarray(array[start : start + step]).data)

    @classmethod
    def receive(cls, stream: io.BufferedReader) -> "PackedTask":
        pickled, layouts = pickle.load(stream)
        arrays: list[Array | Selection] = []
        for shape, dtype, is_writeable in layouts:
            array = np.empty(shape, dtype)
            if stream.readinto(array.reshape(-1).view(np.uint8).data) < array.nbytes:
                raise EOFError
            array.flags.writeable = is_writeable
            arrays.append(array)
        return cls(pickled, arrays)
