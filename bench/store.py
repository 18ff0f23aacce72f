"""The cache of finished work: named arrays under a key that hashes all that shaped them."""

import hashlib
import json
import os
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from platformdirs import user_cache_path

from .atomic import PARTIAL, atomic_file, writing_to
from .errors import MethodError
from .evidence import Array

Arrays = dict[str, Array]

_OWN_FILE = re.compile(rf"[0-9a-f]{{64}}\.npz|\.[0-9a-f]{{32}}{re.escape(PARTIAL)}")


def cache_folder(given: str | os.PathLike[str] | None) -> Path:
    return Path(given or os.environ.get("BENCH_CACHE") or user_cache_path("cautious-bench")).expanduser()


def key_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()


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


def _checksum(key: str, arrays: Mapping[str, Array]) -> Array:
    digest = hashlib.sha256(key.encode())
    for name in sorted(arrays):
        array = np.asarray(arrays[name])
        digest.update(repr((name, array.dtype.str, array.shape)).encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return np.frombuffer(digest.digest(), dtype=np.uint8)


class Store:
    """With `fresh`, nothing that an earlier run stored is read."""

    def __init__(self, cache: Path, fresh: bool = False) -> None:
        self.folder = cache / "store"
        self.damaged = 0
        self._fresh = fresh
        self._written: set[str] = set()

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.npz"

    def get(self, key: str) -> Arrays | None:
        """The entry, or None if it is absent or damaged."""
        if self._fresh and key not in self._written:
            return None
        try:
            arrays = read_arrays(self._path(key))
            if np.array_equal(arrays.pop(".checksum"), _checksum(key, arrays)):
                return arrays
        except (FileNotFoundError, NotADirectoryError):
            return None
        except Exception:  # zipfile and NumPy have many ways to refuse damaged bytes
            pass
        self.damaged += 1
        return None

    def put(self, key: str, arrays: Mapping[str, Array]) -> None:
        with atomic_file(self._path(key)) as stream:
            write_arrays(stream, {**arrays, ".checksum": _checksum(key, arrays)})
        self._written.add(key)

    def check_writable(self) -> None:
        """Fail now, and not after the training that would be lost."""
        probe = key_of("probe", os.getpid())
        self.put(probe, {})
        self.remove(probe)

    def remove(self, key: str) -> None:
        with writing_to(self.folder):
            self._path(key).unlink(missing_ok=True)

    def files(self) -> list[Path]:
        """The files that the store wrote. Anything else in its folder is someone else's."""
        return [path for path in self.folder.glob("*") if _OWN_FILE.fullmatch(path.name)]
