"""Stored outcomes. Each is good while its plugins, and all that they read, stay as they were."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ..core.arrays import Array, Arrays, pack_json, read_arrays, unpack_json, write_arrays
from ..core.atomic import PARTIAL_PATTERN, atomic_file, writing_to
from ..core.design import FAILED, OK
from ..core.errors import raise_if_out_of_memory
from ..core.hashing import content_hash, key_of
from ..plugins.catalogue import Catalogue, Stamp
from ..plugins.reads import are_unchanged
from .protocol import Outcome

_ENTRY_PATTERN = "[0-9a-f]" * 64 + ".npz"
_CHECKSUM = ".checksum"
_HEAD = ".outcome"


def cache_folder(given: str | os.PathLike[str] | None) -> Path:
    folder = given or os.environ.get("BENCH_CACHE") or user_cache_path("cautious-bench")
    return Path(folder).expanduser()


def _checksum(key: str, arrays: Mapping[str, Array]) -> Array:
    names = sorted(arrays)
    contents = [np.asarray(arrays[name]) for name in names]
    return np.array(content_hash(key, names, *contents))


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
            if np.array_equal(arrays.pop(_CHECKSUM), _checksum(key, arrays)):
                return arrays
        except (FileNotFoundError, NotADirectoryError):
            return None
        except Exception as error:  # zipfile and NumPy have many ways to refuse damaged bytes
            raise_if_out_of_memory(error)
        self.damaged += 1
        return None

    def put(self, key: str, arrays: Mapping[str, Array]) -> None:
        with atomic_file(self._path(key)) as stream:
            write_arrays(stream, {**arrays, _CHECKSUM: _checksum(key, arrays)})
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
        return [*self.folder.glob(_ENTRY_PATTERN), *self.folder.glob(PARTIAL_PATTERN)]


def _checkpoint_key(key: str) -> str:
    return key_of(key, "checkpoint")


class Cache:
    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store = store
        self._catalogue = catalogue

    def get(self, key: str) -> Outcome | None:
        arrays = self._store.get(key)
        if arrays is None:
            return None
        status, reason, warnings, stamps, reads = unpack_json(arrays.pop(_HEAD))
        used = [Stamp(*stamp) for stamp in stamps]
        read = {(kind, name): digest for (kind, name), digest in reads}
        if self._catalogue.outdated(used) or not are_unchanged(read):
            return None
        return Outcome(status, arrays, reason, tuple(warnings), used=used, read=read)

    def _write(self, key: str, outcome: Outcome) -> None:
        reads = list(outcome.read.items())
        head = pack_json([outcome.status, outcome.reason, outcome.warnings, outcome.used, reads])
        arrays = outcome.value if outcome.status == OK else {}
        self._store.put(key, {_HEAD: head, **arrays})

    def put(self, key: str, outcome: Outcome) -> None:
        """A failure is never stored, and leaves its checkpoint for the next try."""
        if outcome.status != FAILED:
            self._write(key, outcome)
            self._store.remove(_checkpoint_key(key))

    def get_checkpoint(self, key: str) -> Outcome | None:
        return self.get(_checkpoint_key(key))

    def put_checkpoint(self, key: str, checkpoint: Outcome) -> None:
        self._write(_checkpoint_key(key), checkpoint)
