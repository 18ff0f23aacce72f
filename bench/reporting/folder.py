"""The result folder: written whole or not at all, and never at the cost of what was there."""

import hashlib
import io
import json
import os
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..core.arrays import Arrays, read_arrays, write_arrays
from ..core.atomic import PARTIAL_PATTERN, partial_name, writing_to
from ..core.errors import InputError, listed
from ..core.messages import say

FORMAT, VERSION = "cautious-bench results", 1
MANIFEST, TABLE, PREDICTIONS = "manifest.json", "results.csv", "predictions.npz"
_FIELDS = {
    "suite",
    "versions",
    "datasets",
    "metrics",
    "reports",
    "notes",
    "failures",
    "rank_by",
    "against",
    "files",
}


def _sha(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"{folder} is not a result folder: cannot read its {MANIFEST} ({error.strerror})."
        ) from error
    except ValueError as error:
        raise InputError(f"{path} is damaged, or is another program's: {error}.") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{path} was not written by cautious-bench.")
    if manifest.get("format_version") != VERSION:
        raise InputError(
            f"{folder} has format version {manifest.get('format_version')}, "
            f"and this release reads {VERSION}. Upgrade cautious-bench."
        )
    if not manifest.keys() >= _FIELDS or any(Path(name).name != name for name in manifest["files"]):
        raise InputError(f"{path} is damaged: a field is missing or wrong.")
    return manifest


def read(folder: Path) -> tuple[dict[str, Any], Arrays]:
    manifest, path = _manifest(folder), folder / PREDICTIONS
    if not path.is_file() or _sha(path.read_bytes()) != manifest["files"].get(PREDICTIONS):
        raise InputError(
            f"{path} is missing or damaged. Run the experiment again; its cached work is reused."
        )
    return manifest, read_arrays(path)


def pack_predictions(arrays: Arrays) -> bytes:
    stream = io.BytesIO()
    write_arrays(stream, dict(sorted(arrays.items())), zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _earlier(folder: Path) -> dict[str, Any] | None:
    if (folder / MANIFEST).exists():
        try:
            return _manifest(folder)
        except InputError as error:
            raise InputError(f"{error} Move it away, or choose another --out.") from None
    if (folder / TABLE).exists():
        raise InputError(
            f"{folder / TABLE} was not written by a run. Move it away, or choose another --out."
        )
    return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".bench-lock"):
            yield


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    for leftover in folder.glob(PARTIAL_PATTERN):  # of a run that was killed: we hold the lock
        if leftover.is_dir():
            shutil.rmtree(leftover)
    stage = folder / partial_name()
    stage.mkdir()
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def check_writable(folder: Path) -> None:
    with _locked(folder), _staging(folder):
        _earlier(folder)


def _experiment(manifest: Mapping[str, Any]) -> Any:
    suite = manifest["suite"]
    data = sorted((dataset["name"], dataset["checksums"]) for dataset in manifest["datasets"])
    return (
        data,
        *(sorted(suite[key]) for key in ("models", "methods")),
        *(suite[key] for key in ("seeds", "calibration", "test")),
    )


def _keep(folder: Path, stage: Path, names: list[str], what: str) -> None:
    """Copy files that are about to be replaced to a new folder under earlier/."""
    (stage / "earlier").mkdir()
    for name in names:
        shutil.copy2(folder / name, stage / "earlier" / name)
    (folder / "earlier").mkdir(exist_ok=True)
    target = next(
        path for number in count(1) if not (path := folder / "earlier" / str(number)).exists()
    )
    os.rename(stage / "earlier", target)
    say(f"{folder} held {what}. They are kept in {target}.")


def write(
    folder: Path, manifest: Mapping[str, Any], files: Mapping[str, bytes], keep_others: bool = False
) -> None:
    """Put a run's files in the folder. With `keep_others`, its earlier files that are not among these stay."""
    with _locked(folder), _staging(folder) as stage:
        earlier = _earlier(folder)
        recorded: dict[str, str] = earlier["files"] if earlier else {}
        hashes = {name: _sha(content) for name, content in files.items()}
        present = {
            name: _sha((folder / name).read_bytes())
            for name in {*recorded, *files}
            if (folder / name).is_file()
        }
        untouched = {
            name
            for name, digest in present.items()
            if digest in (recorded.get(name), hashes.get(name))
        }
        kept = (
            {name: recorded[name] for name in present.keys() - files.keys()} if keep_others else {}
        )
        head = {"format": FORMAT, "format_version": VERSION}
        text = json.dumps(
            {**head, **manifest, "files": dict(sorted((kept | hashes).items()))},
            indent=2,
            ensure_ascii=False,
        )
        staged = {MANIFEST: text.encode() + b"\n", **files}
        for name, content in staged.items():
            (stage / name).write_bytes(content)
        if earlier and _experiment(earlier) != _experiment(manifest):
            _keep(folder, stage, [MANIFEST, *present], "the results of a different experiment")
        elif others := sorted(present.keys() & files.keys() - untouched):
            _keep(
                folder, stage, others, f"files that no run wrote as they are ({listed(others, 3)})"
            )
        # The manifest goes first. If the process is killed here, it marks the folder as ours and as unfinished.
        for name in staged:
            os.replace(stage / name, folder / name)
        for name in untouched - files.keys() - kept.keys():
            (folder / name).unlink()
