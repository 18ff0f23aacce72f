"""Which plugins a piece of work really used, by whatever route it reached them."""

from collections.abc import Iterator
from contextlib import contextmanager

Name = tuple[str, str]  # a plugin's kind, and its name

# For the whole process, as a plugin may look others up from threads of its own.
_recordings: dict[object, set[Name]] = {}


def note(kind: str, name: str) -> None:
    """A name was looked up, with or without success, or its plugin was called."""
    for names in list(_recordings.values()):
        names.add((kind, name))


@contextmanager
def recording() -> Iterator[set[Name]]:
    """Gives a set that grows by each name that is used in the block."""
    token = object()
    _recordings[token] = set()
    try:
        yield _recordings[token]
    finally:
        del _recordings[token]
