"""The saved rule: a small, versioned JSON file."""

import hashlib
import json
import math
from pathlib import Path
from typing import Any

from ..core.atomic import atomic_file
from ..core.errors import InputError, MethodError
from ..core.version import __version__
from .rules import plain

FORMAT = "cautious-bench rule"
VERSION = 1
_FIELDS = ("method", "rule", "params", "classes", "guarantee", "calibration", "details", "learned", "seed", "source")
_MOST_BYTES = 1 << 28


def _finite(value: Any) -> Any:
    """Standard JSON has no infinity, which a conformal threshold can be."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return [_finite(item) for item in value] if isinstance(value, list) else value


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps([content[name] for name in _FIELDS], sort_keys=True).encode()).hexdigest()


def write(path: Path, fields: dict[str, Any]) -> None:
    try:
        content = plain({name: fields[name] for name in _FIELDS}, "A saved rule's classes and parameters")
    except MethodError as error:
        raise InputError(str(error)) from None
    head = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "coverage": "estimated" if content["guarantee"] is None else "guaranteed",
    }
    text = json.dumps(_finite(head | content | {"sha256": _checksum(content)}), indent=2, ensure_ascii=False)
    with atomic_file(path) as stream:
        stream.write(text.encode() + b"\n")


def read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is far too large to be a saved rule.")
        stored = json.loads(path.read_bytes(), object_hook=lambda d: float(d["$float"]) if "$float" in d else d)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a saved rule ({error}). Save the rule again.") from error
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved rule. `bench calibrate --save` writes one.")
    version = stored.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than this release's {VERSION}. Upgrade cautious-bench."
        )
    if version != VERSION or not stored.keys() >= set(_FIELDS) or stored.get("sha256") != _checksum(stored):
        raise InputError(f"{path} is damaged or was edited: its checksum does not match. Save the rule again.")
    return {name: stored[name] for name in _FIELDS}
