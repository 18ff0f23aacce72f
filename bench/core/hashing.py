"""Hashes of values by what they hold."""

import hashlib
import json
from typing import Any

import numpy as np
import pandas as pd


def content_hash(*values: Any) -> str:
    """A hash of arrays and DataFrames by what they hold."""
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, pd.DataFrame):
            digest.update(repr([(name, dtype.kind) for name, dtype in value.dtypes.items()]).encode())
            value = pd.util.hash_pandas_object(value, index=False).to_numpy()
        if isinstance(value, np.ndarray):
            digest.update(repr((value.dtype.str, value.shape)).encode())
            digest.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        else:
            digest.update(repr(value).encode())
    return digest.hexdigest()


def key_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()
