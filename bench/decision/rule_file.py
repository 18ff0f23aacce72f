"""The saved rule: a small, versioned JSON file."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ..core.arrays import plain
from ..core.calibration import Calibration
from ..core.errors import InputError, MethodError
from ..core.hashing import key_of
from ..core.json_values import (
    mapped,
    pack_arrays,
    read_infinities,
    spell_infinities,
    unpack_arrays,
    untagged,
)
from ..core.libraries import __version__
from ..plugins.base import Params
from . import old_rules

FORMAT = "cautious-bench rule"
VERSION = 4
# The keys under which what was learnt holds another rule, or calibration scores.
_INNER, _SCORES = "$rule", "$calibration"
_MOST_BYTES = 1 << 28


@dataclass(frozen=True)
class SavedRule:
    """As `Predictor`. The checksum covers these fields, in this order.

    rule, source: the rule's name, and the hash of a user's rule.
    inputs: such as costs. In an inner rule, None stands for the value of the rule around it.
    """

    method: str
    rule: str
    source: str | None
    params: Params
    classes: list[Any]
    promised: Params | None
    calibration: Params
    sizes: list[int] | None
    details: Params
    seed: int
    made: str | None
    note: str | None
    inputs: Params
    learned: Any
    entries: Calibration | None
    tops: Any


_FIELDS = [item.name for item in fields(SavedRule)]


def _with_scores_packed(value: Any) -> Any:
    return mapped(value, Calibration, lambda scores: {_SCORES: pack_arrays(scores.stored())})


def _as_fields(saved: SavedRule) -> Params:
    learned = mapped(saved.learned, SavedRule, lambda inner: {_INNER: _as_fields(inner)})
    content = (
        vars(saved)
        | {"learned": learned}
        | pack_arrays({"inputs": saved.inputs, "tops": saved.tops})
    )
    return dict(_with_scores_packed(content))


def _from_fields(stored: Params, version: int) -> SavedRule:
    if version < VERSION:
        return SavedRule(**old_rules.upgraded_file(stored))
    content = untagged(stored, _SCORES, lambda scores: Calibration(**unpack_arrays(scores)))
    return SavedRule(**content | unpack_arrays({name: stored[name] for name in ("inputs", "tops")}))


def _checksum(content: Params, names: list[str]) -> str:
    return key_of(*(content[name] for name in names))


def encoded(saved: SavedRule, promise: str, guarantee: float | None) -> bytes:
    try:
        content = plain(_as_fields(saved), "A saved rule's classes and parameters")
    except MethodError as error:
        raise InputError(str(error)) from None
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "coverage": "estimated" if guarantee is None else "guaranteed",
        "guarantee": guarantee,
        "promise": promise,
        **content,
        "sha256": _checksum(content, _FIELDS),
    }
    text = json.dumps(spell_infinities(document), indent=2, ensure_ascii=False).encode() + b"\n"
    if len(text) > _MOST_BYTES:
        raise InputError(
            f"{saved.method} would take {len(text) / 1e6:,.0f} MB, and the limit for a saved rule "
            f"is {_MOST_BYTES / 1e6:,.0f} MB. Calibrate it on fewer rows or segments."
        )
    return text


@contextmanager
def blamed(path: Path) -> Iterator[None]:
    """Whatever a file's content trips up is that file's fault."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError, zlib.error) as error:
        raise InputError(
            f"{path} is damaged, or is not a saved rule ({error}). Save the rule again."
        ) from error


def content_of(path: Path) -> bytes:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError("it is far too large")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def decoded(content: bytes, path: Path) -> SavedRule:
    stored = read_infinities(json.loads(content))
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved rule. `bench calibrate --save` writes one.")
    version: Any = stored.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than this release's {VERSION}. "
            "Upgrade cautious-bench."
        )
    names = _FIELDS if version == VERSION else old_rules.FIELDS.get(version)
    is_whole = names and stored.keys() >= set(names)
    if not (names and is_whole) or stored.get("sha256") != _checksum(stored, names):
        raise InputError(
            f"{path} is damaged or was edited: its checksum does not match. Save the rule again."
        )
    if version > 1:
        stored["learned"] = untagged(stored["learned"], _INNER, lambda x: _from_fields(x, version))
    return _from_fields({name: stored[name] for name in names}, version)
