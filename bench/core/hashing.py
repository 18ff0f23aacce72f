"""Hashes of values by what they hold."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np


def hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _kind(dtype: Any) -> Any:
    """An estimator may treat categories apart from texts, and go by their order."""
    return dtype.categories.tolist() if dtype == "category" else dtype.kind


def content_hash(*values: Any) -> str:
    """A hash of arrays and DataFrames by their cells, and of other values by their `repr`."""
    import pandas as pd

    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, pd.Series):
            value = value.to_frame("one text for each row")
        if isinstance(value, pd.DataFrame):
            columns = [(name, _kind(dtype)) for name, dtype in value.dtypes.items()]
            digest.update(repr(columns).encode())
            value = pd.util.hash_pandas_object(value, index=False).to_numpy()
        if isinstance(value, np.ndarray):
            layout = value.dtype.str, value.shape
            cells = np.ascontiguousarray(value).reshape(-1)
            digest.update(repr(layout).encode())
            digest.update(cells.view(np.uint8).data)
        else:
            digest.update(repr(value).encode())
    return digest.hexdigest()


def key_of(*parts: Any) -> str:
    """A hash of small values: texts, numbers, bytes, and lists and dicts of them."""
    text = json.dumps(parts, sort_keys=True, default=repr)
    return hash_bytes(text.encode())
