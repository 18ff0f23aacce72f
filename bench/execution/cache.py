"""Stored outcomes, each good only while the plugins that it used stay as they were."""

from ..core.arrays import pack_json, unpack_json
from ..core.hashing import key_of
from ..core.status import FAILED, OK
from ..plugins.catalogue import Catalogue, Stamp
from .protocol import Outcome
from .store import Store

_HEAD = ".outcome"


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
        status, reason, warnings, stamps = unpack_json(arrays.pop(_HEAD))
        used = [Stamp(*stamp) for stamp in stamps]
        if self._catalogue.outdated(used):
            return None
        return Outcome(status, arrays, reason, tuple(warnings), used=used)

    def _write(self, key: str, outcome: Outcome) -> None:
        head = pack_json([outcome.status, outcome.reason, outcome.warnings, outcome.used])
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
