"""The one door for users' values, through which frames become pandas' and tensors NumPy's."""

from typing import Any

import numpy as np

_ROWS = (list, tuple)


def is_frame(values: Any) -> bool:
    """Whether it is a pandas DataFrame, without importing pandas."""
    return hasattr(type(values), "iloc") and hasattr(type(values), "columns")


def are_texts(values: Any) -> bool:
    """Whether each row is one raw text, as a pipeline with a vectoriser takes them."""
    is_flat = isinstance(values, _ROWS) or getattr(values, "ndim", None) == 1
    return is_flat and isinstance(next(iter(values), None), str)


def _is_tensor(values: Any) -> bool:
    return hasattr(values, "detach") and hasattr(values, "cpu")


def _from_tensor(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:  # NumPy has no bfloat16
        tensor = tensor.float()
    return tensor.numpy()


def _from_frame(frame: Any) -> Any:
    """The names that polars makes up for an array's columns are places, as pandas' numbers are."""
    converted = frame.to_pandas()
    if is_frame(converted):
        made_up = [f"column_{place}" for place in range(converted.shape[1])]
        if list(converted.columns) == made_up:
            converted.columns = range(len(made_up))
    return converted


def admitted(values: Any) -> Any:
    """A frame or a series as pandas', a tensor as an array, and anything else as it is."""
    if isinstance(values, np.ndarray):
        return values
    if hasattr(type(values), "to_pandas"):
        return _from_frame(values)
    if _is_tensor(values):
        return _from_tensor(values)
    if isinstance(values, _ROWS) and values and _is_tensor(values[0]):
        return [admitted(row) for row in values]
    return values


def as_days(dates: Any) -> Any:
    """A pandas column of dates as the days since 1970 began, with NaN where one is missing."""
    in_utc = dates.dt.tz_convert(None) if dates.dt.tz else dates
    return (in_utc - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
