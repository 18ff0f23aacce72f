"""Files that others have published on GitHub. _files.csv has each one's commit and SHA-256."""

import csv
from pathlib import Path

from ._download import Published

GITHUB = "https://raw.githubusercontent.com"
with Path(__file__).with_name("_files.csv").open(encoding="utf-8") as _stream:
    FILES = {row["name"]: (row["address"], row["sha256"]) for row in csv.DictReader(_stream)}


def located(name: str, data_dir: Path | None, cache: Path) -> Path:
    """A verified copy: in --data-dir, or else in the cache, to which it is downloaded."""
    address, sha256 = FILES[name]
    mirror, _, file_name = f"{GITHUB}/{address}".rpartition("/")
    how = f"Save {mirror}/{file_name} as {name} in a folder, and give that as --data-dir."
    file = Published(file_name, sha256, [mirror], "the published data", how)
    folder = Path(name).parent
    return file.find(data_dir and data_dir / folder, cache / folder)[0]
