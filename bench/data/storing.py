"""What a dataset plugin gives, as arrays that need no pickle."""

import io
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, Arrays, pack_json, plain, unpack_json
from ..core.errors import MethodError
from ..core.messages import one_line
from ..core.values import admitted, are_texts
from .data import Data

_WORDS = ("classes", "name", "note")


def _as_parquet(frame: pd.DataFrame) -> Array:
    return np.frombuffer(frame.to_parquet(), np.uint8)


def _stored(name: str, value: Any) -> Arrays:
    """Its name ends in the form that it is kept in."""
    value = admitted(value)
    if isinstance(value, pd.DataFrame):
        return {f"{name}.frame": _as_parquet(value)}
    if hasattr(value, "toarray"):
        value = value.toarray()
    cells = np.asarray(value, dtype=object if name.startswith("X") and are_texts(value) else None)
    if cells.dtype != object:
        return {f"{name}.array": cells}
    return {f"{name}.{'table' if cells.ndim > 1 else 'column'}": _as_parquet(pd.DataFrame(cells))}


def _restored(form: str, array: Array) -> Any:
    if form == "array":
        return array
    frame = pd.read_parquet(io.BytesIO(array.tobytes()))
    if form == "frame":
        return frame
    cells = frame.to_numpy(object)
    return cells if form == "table" else cells[:, 0]


def to_arrays(data: Data) -> Arrays:
    words = {name: getattr(data, name) for name in _WORDS}
    if data.classes is not None:
        words["classes"] = list(admitted(data.classes))
    arrays = {"words": pack_json(plain(words, "The classes of a cached dataset"))}
    for name, value in vars(data).items():
        if name in _WORDS or value is None:
            continue
        try:
            arrays |= _stored(name, value)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise MethodError(
                f"The dataset's {name} cannot be cached: {one_line(error)}. "
                "Give each column one type, or leave out cached=True."
            ) from error
    return arrays


def from_arrays(arrays: Arrays) -> Data:
    values = unpack_json(arrays["words"])
    for key in arrays.keys() - {"words"}:
        name, _, form = key.partition(".")
        values[name] = _restored(form, arrays[key])
    return Data(**values)
