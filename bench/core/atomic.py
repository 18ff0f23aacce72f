"""Files that are either whole or absent."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

_PARTIAL = ".bench-partial"
PARTIAL_PATTERN = "." + "[0-9a-f]" * 32 + _PARTIAL  # a glob for what a killed run can leave behind


def partial_name() -> str:
    """A new name for something that is still being written."""
    return f".{uuid.uuid4().hex}{_PARTIAL}"


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into a clear error."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {place}: {error.strerror or error}. Free some space, or choose a "
            "writable place. What was there before is unchanged."
        ) from error


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Write under a temporary name, and rename when all is written."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(
            f"Cannot write to {path}: it is a folder or a device. Give the name of a file."
        )
    if os.path.islink(path):
        path = path.resolve()
    partial = path.with_name(partial_name())
    with writing_to(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as stream:
                yield stream
            os.replace(partial, path)
        finally:
            with suppress(OSError):
                partial.unlink()
