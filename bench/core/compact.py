"""Stand-ins for large arrays. `np.asarray` gives the array that each stands for."""

import os
import tempfile
import weakref
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Array
from .atomic import writing_to

_MOST_IN_MEMORY = 1 << 17  # bytes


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


class TemporaryBytes:
    """Bytes in a file that lasts as long as this object. A pickle holds the bytes themselves."""

    def __init__(self, content: bytes) -> None:
        with writing_to(Path(tempfile.gettempdir())):
            handle, name = tempfile.mkstemp(prefix="bench-")
            self.path = Path(name)
            weakref.finalize(self, _remove, self.path, os.getpid())
            with os.fdopen(handle, "wb") as stream:
                stream.write(content)

    def __reduce__(self) -> tuple[Any, ...]:
        return TemporaryBytes, (self.read_bytes(),)

    def read_bytes(self) -> bytes:
        return self.path.read_bytes()


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked copy of it
        path.unlink(missing_ok=True)


class Compressed:
    """A hundred seeds' sets of a thousand classes can take gigabytes, so large ones go to disk."""

    def __init__(self, array: Array) -> None:
        self._layout = array.shape, array.dtype
        content = zlib.compress(array.tobytes(), level=1)
        self._kept = TemporaryBytes(content) if len(content) > _MOST_IN_MEMORY else content

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        shape, own_dtype = self._layout
        content = self._kept if isinstance(self._kept, bytes) else self._kept.read_bytes()
        cells = np.frombuffer(zlib.decompress(content), own_dtype)
        return np.asarray(cells.reshape(shape), dtype)
