"""What a dataset plugin gives, as arrays that need no pickle."""

import io
import warnings
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, Arrays, from_under, pack_json, plain, under, unpack_json
from ..core.errors import MethodError
from ..core.hashing import content_hash
from ..core.messages import one_line
from ..core.values import admitted, are_texts
from .data import Data

_WORDS = ("classes", "name", "note", "exchangeable", "parents")


def _as_parquet(frame: pd.DataFrame) -> Array:
    return np.frombuffer(frame.to_parquet(), np.uint8)


def _from_parquet(array: Array) -> pd.DataFrame:
    return pd.read_parquet(io.BytesIO(array.tobytes()))


def _frame_arrays(frame: pd.DataFrame) -> Arrays:
    """Parquet keeps only categories that are texts, so each column's go beside it."""
    arrays = {"frame": _as_parquet(frame)}
    for place, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            order = "ordered" if dtype.ordered else "unordered"
            arrays[f"{order}.{place}"] = _as_parquet(pd.DataFrame({"values": dtype.categories}))
    return arrays


def _frame(arrays: Arrays) -> pd.DataFrame:
    frame = _from_parquet(arrays["frame"])
    for order in ("ordered", "unordered"):
        for place, array in from_under(order, arrays).items():
            categories = _from_parquet(array)["values"].rename(None)
            dtype = pd.CategoricalDtype(categories, order == "ordered")
            frame.isetitem(int(place), frame.iloc[:, int(place)].astype(object).astype(dtype))
    return frame


def _as_cells(name: str, value: Any) -> Any:
    """A frame, or else an array."""
    value = admitted(value)
    if isinstance(value, pd.DataFrame):
        return value
    if hasattr(value, "toarray"):
        value = value.toarray()
    return np.asarray(value, dtype=object if name.startswith("X") and are_texts(value) else None)


def _stored(cells: Any) -> Arrays:
    if isinstance(cells, pd.DataFrame):
        return _frame_arrays(cells)
    if cells.dtype != object:
        return {"array": cells}
    return {"objects": _as_parquet(pd.DataFrame(cells)), "shape": np.array(cells.shape)}


def _restored(arrays: Arrays) -> Any:
    if "objects" in arrays:
        return _from_parquet(arrays["objects"]).astype(object).to_numpy().reshape(arrays["shape"])
    return _frame(arrays) if "frame" in arrays else arrays["array"]


def _signature(cells: Any) -> str:
    """Objects go by how they are written, as 1 and 1.0 name a class differently."""
    if isinstance(cells, pd.DataFrame):
        return content_hash(cells)
    return content_hash(cells[~pd.isna(cells)].tolist(), np.asarray(pd.isna(cells)))


def _stored_whole(name: str, value: Any) -> Arrays:
    cells = _as_cells(name, value)
    with warnings.catch_warnings(action="ignore"):  # of losses, which are looked for here
        arrays = _stored(cells)
    if "array" not in arrays and _signature(_restored(arrays)) != _signature(cells):
        raise ValueError("it would not come back as it is")
    return arrays


def to_arrays(data: Data) -> Arrays:
    words = {name: getattr(data, name) for name in _WORDS}
    if data.classes is not None:
        words["classes"] = list(admitted(data.classes))
    if data.parents is not None:
        words["parents"] = dict(data.parents)
    arrays = {"words": pack_json(plain(words, "The classes of a cached dataset"))}
    for name in (item.name for item in fields(Data)):
        value = getattr(data, name)
        if name in _WORDS or value is None:
            continue
        try:
            arrays |= under(name, _stored_whole(name, value))
        except (TypeError, ValueError, NotImplementedError) as error:
            raise MethodError(
                f"The dataset's {name} cannot be cached: {one_line(error)}. Give its rows one "
                "length, and each column and the names one type; or leave out cached=True."
            ) from error
    return arrays


def from_arrays(arrays: Arrays) -> Data:
    names = {key.partition(".")[0] for key in arrays} - {"words"}
    values = {name: _restored(from_under(name, arrays)) for name in names}
    return Data(**values, **unpack_json(arrays["words"]))
