"""Stand-ins for large arrays. `np.asarray` gives the array that each stands for."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array


@dataclass(frozen=True, eq=False)
class Selection:
    """Some rows of an array, not yet copied."""

    whole: Array
    rows: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), *self.whole.shape[1:]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.whole.dtype

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, places: slice) -> Array:
        return np.asarray(self.whole[self.rows[places]])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[:],)  # the other rows stay behind


class Compressed:
    """A hundred seeds' sets of a thousand classes take gigabytes even as bits."""

    def __init__(self, array: Array) -> None:
        self._layout = array.shape, array.dtype
        self._bytes = np.frombuffer(zlib.compress(array.tobytes(), level=1), np.uint8)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        shape, own_dtype = self._layout
        cells = np.frombuffer(zlib.decompress(self._bytes.data), own_dtype)
        return np.asarray(cells.reshape(shape), dtype)
