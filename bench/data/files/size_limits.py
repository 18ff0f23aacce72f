"""How large a file may be. Each limit is checked before the work that it guards."""

import zipfile
from pathlib import Path

from ...core.errors import InputError

MOST_BYTES = 2 << 30  # also once decompressed
MOST_ROWS = 10_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 250_000_000


def check_bytes(path: Path, size: int, state: str = "") -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{path} is too large{state}: the limit is {MOST_BYTES >> 30} GiB. "
            "Use a sample of its rows."
        )


def _decompressed_size(path: Path) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is damaged: {error}.") from error


def check_file(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file.")
    if not path.is_file():
        raise InputError(f"The file {path} does not exist.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    check_bytes(path, path.stat().st_size)
    may_be_archive = path.suffix.lower() in (".xlsx", ".xlsm", ".npz")
    if may_be_archive and zipfile.is_zipfile(path):
        check_bytes(path, _decompressed_size(path), " once decompressed")


def check_shape(path: Path, rows: int, columns: int) -> None:
    for count, most, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(
                f"{path} has too many {what}: the limit is {most:,}. Use a part of it."
            )
