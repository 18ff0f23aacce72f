"""The result folder: written whole or not at all, and never at the cost of what was there."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from filelock import FileLock

from ..core.atomic import PARTIAL_PATTERN, partial_name, writing_to
from ..core.errors import InputError, listed
from ..core.hashing import hash_bytes, hash_file
from ..core.messages import say
from .record import Manifest
from .stored import MANIFEST, TABLE, manifest_file, read_manifest
from .version_1 import NUMBERED

Content = bytes | Path  # of a file, or where it lies if it may be too large for memory

_ADVICE = "Move it away, or choose another --out."


def hash_of(content: Content) -> str:
    return hash_file(content) if isinstance(content, Path) else hash_bytes(content)


def _earlier_manifest(folder: Path) -> Manifest | None:
    if (folder / MANIFEST).exists():
        try:
            return read_manifest(folder)
        except InputError as error:
            raise InputError(f"{error} {_ADVICE}") from None
    if (folder / TABLE).exists():
        raise InputError(f"{folder / TABLE} was not written by a run. {_ADVICE}")
    return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".bench-lock"):
            yield


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    for leftover in folder.glob(PARTIAL_PATTERN):  # of a run that was killed, as we hold the lock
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
        _earlier_manifest(folder)


def _keep(folder: Path, stage: Path, names: Iterable[str]) -> Path:
    """Copy files that are about to be replaced to a new folder under earlier/, and give that."""
    copies = stage / "earlier"
    copies.mkdir()
    for name in names:
        shutil.copy2(folder / name, copies / name)
    archive = folder / "earlier"
    archive.mkdir(exist_ok=True)
    places = (archive / str(number) for number in count(1))
    target = next(place for place in places if not place.exists())
    os.rename(copies, target)
    return target


def _hashes_on_disk(folder: Path, names: Iterable[str]) -> dict[str, str]:
    paths = (folder / name for name in names)
    return {path.name: hash_file(path) for path in paths if path.is_file()}


def _move_in(place: Path, new: Path | None, spare: Path) -> Callable[[], None]:
    """Replace a file or, with nothing `new`, remove it. This gives what puts it back."""
    was_there = os.path.lexists(place)
    try:
        if was_there:
            shutil.copy2(place, spare, follow_symlinks=False)
        if new:
            os.replace(new, place)
        else:
            place.unlink()
    except OSError as error:
        raise InputError(
            f"Cannot replace {place}: {error.strerror or error}. Close any program that has it "
            "open, and run again. The folder's results are unchanged."
        ) from error
    return partial(os.replace, spare, place) if was_there else place.unlink


def _swap(
    folder: Path, stage: Path, names: Sequence[str], removed: Sequence[str], at_risk: Sequence[str]
) -> Path | None:
    """Move the staged files in and the old ones out; or, if one will not move, none.

    It gives where the files `at_risk` are kept. The manifest goes first: if the process is killed
    here, it marks the folder as ours and as unfinished.
    """
    spares = stage / partial_name()
    spares.mkdir()
    archive = _keep(folder, stage, at_risk) if at_risk else None
    try:
        with ExitStack() as undoing:
            for name in (*names, *removed):
                new = stage / name if name in names else None
                undoing.callback(_move_in(folder / name, new, spares / name))
            undoing.pop_all()
    except InputError:  # all is put back, so the copies are not needed
        if archive:
            shutil.rmtree(archive, ignore_errors=True)
        raise
    except OSError as error:
        raise InputError(
            f"{folder} could be neither written nor put back ({error}), so it may mix two runs. "
            "Run again."
        ) from error
    return archive


def write(
    folder: Path, manifest: Manifest, files: Mapping[str, Content], keep_others: bool
) -> Manifest:
    """Put a run's files in the folder, and give the manifest that lists them.

    With `keep_others`, the earlier run's other files stay.
    """
    with _locked(folder), _staging(folder) as stage:
        earlier = _earlier_manifest(folder)
        recorded = earlier.files if earlier else {}
        hashes = {name: hash_of(content) for name, content in files.items()}
        present = _hashes_on_disk(folder, {*recorded, *files})
        edited = {
            name
            for name, digest in present.items()
            if digest not in (recorded.get(name), hashes.get(name))
        }
        left_over = present.keys() - files.keys()
        kept = {name for name in left_over if keep_others and not NUMBERED.fullmatch(name)}
        hashes |= {name: recorded[name] for name in kept}

        manifest = replace(manifest, files=dict(sorted(hashes.items())))
        staged = {MANIFEST: manifest_file(manifest), **files}
        for name, content in staged.items():
            if isinstance(content, Path):
                shutil.copyfile(content, stage / name)
            else:
                (stage / name).write_bytes(content)

        at_risk = sorted(edited & files.keys())
        what = f"files that no run wrote as they are ({listed(at_risk, 3)})"
        if earlier and earlier.experiment != manifest.experiment:
            at_risk, what = [MANIFEST, *present], "the results of a different experiment"
        archive = _swap(folder, stage, list(staged), sorted(left_over - edited - kept), at_risk)
        if archive:
            say(f"{folder} held {what}. They are kept in {archive}.")
    return manifest
