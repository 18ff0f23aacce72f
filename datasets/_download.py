"""Published files: found on this machine or downloaded, and always held to their checksum."""

import gzip
import hashlib
import http.client
import os
import uuid
import warnings
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

from rich.console import Console
from rich.progress import wrap_file

import bench

_MOST_BYTES = 48_000_000  # more than any of the files has
_BLOCK_BYTES = 1 << 16


def _fetch(url: str, path: Path, description: str) -> None:
    """Copy a URL to a file, with a progress bar. It stops where no published file could be."""
    with urlopen(url, timeout=30) as response:
        total = int(response.headers.get("Content-Length") or _MOST_BYTES)
        console = Console(stderr=True)
        reading = wrap_file(response, total, description=description, console=console)
        with reading as source, path.open("wb") as target:
            while target.tell() < _MOST_BYTES:
                block = source.read(_BLOCK_BYTES)
                if not block:
                    break
                target.write(block)


@dataclass(frozen=True)
class Published:
    """One file. If its name ends in .gz, its content is what that decompresses to.

    sha256: of the content.
    mirrors: the addresses of the folders that hold it.
    of: what it is a part of, and `how` how to get it by hand, for messages.
    """

    name: str
    sha256: str
    mirrors: Sequence[str]
    of: str
    how: str

    def _verified(self, path: Path, name: str) -> bytes | None:
        try:
            with gzip.open(path) if name.endswith(".gz") else path.open("rb") as stream:
                content = stream.read(_MOST_BYTES)
        except (OSError, EOFError, zlib.error):
            return None
        return content if hashlib.sha256(content).hexdigest() == self.sha256 else None

    def _download(self, folder: Path) -> tuple[Path, bytes]:
        """It takes its name only once it is verified, so a cut download leaves nothing behind."""
        partial = folder / f".{uuid.uuid4().hex}.partial"
        faults = []
        for mirror in self.mirrors:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                _fetch(f"{mirror}/{self.name}", partial, description=self.name)
                content = self._verified(partial, self.name)
                if content:
                    os.replace(partial, folder / self.name)
                    return folder / self.name, content
                faults.append(f"{mirror}: the file is cut short or fails its checksum")
            except (OSError, http.client.HTTPException) as error:
                faults.append(f"{mirror}: {error}")
            finally:
                if partial.exists():
                    partial.unlink()
        reasons = "; ".join(faults)
        raise bench.InputError(
            f"{self.name} of {self.of} is not at hand, and downloading failed ({reasons}). "
            f"{self.how}"
        )

    def find(self, data_dir: Path | None, cache: Path, *other_folders: Path) -> tuple[Path, bytes]:
        """Its path and content: in the first of these folders that has it, or from a mirror."""
        names = dict.fromkeys([self.name, self.name.removesuffix(".gz")])
        for folder in filter(None, (data_dir, cache, *other_folders)):
            for path in (folder / name for name in names if (folder / name).is_file()):
                content = self._verified(path, path.name)
                if content:
                    return path, content
                fault = f"{path} fails its checksum: it is damaged, or is not {self.of}."
                if folder == data_dir:
                    raise bench.InputError(f"{fault} {self.how}")
                warnings.warn(f"{fault} Looking for another copy.", stacklevel=2)
        return self._download(cache)
