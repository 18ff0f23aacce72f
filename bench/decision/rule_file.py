"""The saved rule: a small, versioned JSON file."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from ..core.arrays import plain
from ..core.atomic import atomic_file
from ..core.errors import InputError, MethodError
from ..core.hashing import key_of
from ..core.version import __version__
from ..plugins.base import Params

FORMAT = "cautious-bench rule"
VERSION = 3
_INNER = "$rule"  # since version 2, the key under which what was learnt holds another rule
_MOST_BYTES = 1 << 28


@dataclass(frozen=True)
class SavedRule:
    """As `Predictor`. `rule` is the rule's name, and `source` the hash of a user's rule.

    The checksum covers these fields, in this order. Those with a default came with version 3.
    """

    method: str
    rule: str
    params: Params
    classes: list[Any]
    guarantee: float | None
    calibration: Params
    details: Params
    learned: Any
    seed: int
    source: str | None
    promised: Params | None = None
    made: str | None = None
    note: str | None = None
    unknown: list[Any] = field(default_factory=list)
    sizes: list[int] | None = None
    costs: Params | None = None
    features: list[str] | None = None


_FIELDS = [item.name for item in fields(SavedRule)]
_FIRST_FIELDS = _FIELDS[: _FIELDS.index("promised")]


def mapped(learned: Any, kind: type, convert: Callable[[Any], Any]) -> Any:
    """What was learnt, with each object of that kind in it converted."""
    if isinstance(learned, kind):
        return convert(learned)
    if isinstance(learned, dict):
        return {key: mapped(item, kind, convert) for key, item in learned.items()}
    if isinstance(learned, list):
        return [mapped(item, kind, convert) for item in learned]
    return learned


def _as_fields(saved: SavedRule) -> Params:
    learned = mapped(saved.learned, SavedRule, lambda inner: {_INNER: _as_fields(inner)})
    return vars(saved) | {"learned": learned}


def _with_inner_rules(learned: Any) -> Any:
    def convert(table: Params) -> Any:
        inner = {key: _with_inner_rules(item) for key, item in table.items()}
        return SavedRule(**inner[_INNER]) if inner.keys() == {_INNER} else inner

    return mapped(learned, dict, convert)


def _spell_infinities(value: Any) -> Any:
    """Standard JSON has no infinity, which a conformal threshold can be."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if isinstance(value, dict):
        return {key: _spell_infinities(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_spell_infinities(item) for item in value]
    return value


def _read_infinity(table: Params) -> Any:
    return float(table["$float"]) if "$float" in table else table


def _checksum(content: Params, names: list[str]) -> str:
    return key_of(*(content[name] for name in names))


def write(path: Path, saved: SavedRule, promise: str) -> None:
    try:
        content = plain(_as_fields(saved), "A saved rule's classes and parameters")
    except MethodError as error:
        raise InputError(str(error)) from None
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "coverage": "estimated" if saved.guarantee is None else "guaranteed",
        "promise": promise,
        **content,
        "sha256": _checksum(content, _FIELDS),
    }
    text = json.dumps(_spell_infinities(document), indent=2, ensure_ascii=False)
    with atomic_file(path) as stream:
        stream.write(text.encode() + b"\n")


@contextmanager
def blamed(path: Path) -> Iterator[None]:
    """Whatever a file's content trips up is that file's fault."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged, or is not a saved rule ({error}). Save the rule again."
        ) from error


def _read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError("it is far too large")
        return json.loads(path.read_bytes(), object_hook=_read_infinity)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read(path: Path) -> SavedRule:
    stored = _read_json(path)
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved rule. `bench calibrate --save` writes one.")
    version = stored.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than this release's {VERSION}. "
            "Upgrade cautious-bench."
        )
    names = _FIRST_FIELDS if version in (1, 2) else _FIELDS
    is_whole = version in range(1, VERSION + 1) and stored.keys() >= set(names)
    if not is_whole or stored.get("sha256") != _checksum(stored, names):
        raise InputError(
            f"{path} is damaged or was edited: its checksum does not match. Save the rule again."
        )
    if version != 1:
        stored["learned"] = _with_inner_rules(stored["learned"])
    return SavedRule(**{name: stored[name] for name in names})
