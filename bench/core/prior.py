"""The classes' shares of the rows that a model was trained on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError, listed
from .labels import UNKNOWN, are_among, encode
from .names import lacking, match, repeated, spelling
from .values import admitted, is_frame


def shares_of(y: Array, n_classes: int) -> Array:
    """From labels that are column numbers."""
    counts = np.bincount(y[y != UNKNOWN], minlength=n_classes)
    return np.asarray(counts / max(1, counts.sum()))


def _by_name(names: list[Any], shares: Any, classes: Sequence[Any], unknown: Sequence[Any]) -> Any:
    if twice := repeated(map(spelling, names)):
        raise InputError(f"The prior has more than one share for {listed(twice)}.")
    if absent := lacking(classes, names):
        raise InputError(f"The prior has no share for {listed(absent)}. Give each class one.")
    if strangers := lacking(names, [*classes, *unknown]):
        raise InputError(f"The prior names {listed(strangers)}, which is not among the classes.")
    return np.asarray(shares)[match(classes, names)]


def _in_order(given: Any, classes: Sequence[Any], unknown: Sequence[Any]) -> Any:
    if is_frame(given):
        places = match(["class", "share"], list(given.columns))
        if min(places) < 0:
            raise InputError(
                f"The prior needs the columns class and share, and has {listed(given.columns)}."
            )
        return _by_name(list(given.iloc[:, places[0]]), given.iloc[:, places[1]], classes, unknown)
    values = np.asarray(list(given.values()) if isinstance(given, dict) else given)
    are_numbers = values.dtype.kind in "iuf" and values.ndim == 1
    keys = list(given.keys()) if hasattr(given, "keys") else []
    has_names = keys and (keys != list(range(len(values))) or not lacking(classes, keys))
    are_few = values.size <= len(classes) + len(unknown)  # more are labels
    if isinstance(given, dict) or (are_numbers and has_names and are_few):
        return _by_name(keys, values, classes, unknown)
    if are_numbers and len(values) == len(classes):
        return values
    if values.ndim != 1 or len(values) <= len(classes) or (are_numbers and (values % 1).any()):
        raise InputError(
            f"The prior needs a share for each of {len(classes)} classes, or the training labels."
        )
    labels = values[~are_among(values, unknown)]
    return shares_of(encode(labels, (len(labels), len(classes)), classes), len(classes))


def as_prior(given: Any, classes: Sequence[Any], unknown: Sequence[Any]) -> Array:
    """Shares that sum to 1, from shares or counts, by name or in order; or from labels."""
    shares = np.asarray(_in_order(admitted(given), classes, unknown))
    is_valid = shares.dtype.kind in "iuf" and np.isfinite(shares).all()
    if not (is_valid and shares.min() >= 0 and shares.any()):
        raise InputError("The prior needs a number from 0 up for each class, and not all 0.")
    return np.asarray(shares / shares.sum())
