"""A run's axes, checked, and the levels that they make."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from ..core.design import PLAIN, TEST, Level, usual_value
from ..core.errors import InputError, unknown
from ..plugins.limits import checked_value
from ..plugins.values import written

Axes = dict[str, list[Any]]

_MOST_LEVELS = 10_000
_LIMITS = {
    "noise": "[0, 1)",
    "noise-all": "[0, 1)",
    "train": "(0, 1]",
    "calibration": "(0, 1]",
    "missing": "[0, 1]",
    "shift": "[0, inf)",
}
NEED_FEATURES = ("noise", "train", "missing", "shift")


def _flattened(sweep: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    """TOML reads `ndc.beta = [...]` as a table inside a table."""
    for name, values in sweep.items():
        if isinstance(values, Mapping):
            yield from ((f"{name}.{inner}", each) for inner, each in _flattened(values))
        else:
            yield str(name), values


def _values(axis: str, given: Any) -> list[Any]:
    if axis not in PLAIN and "." not in axis:
        error = unknown("axis", axis, PLAIN)
        raise InputError(f"{error} PLUGIN.PARAMETER also works, as in ndc.beta.")
    if not isinstance(given, Sequence | np.ndarray) or isinstance(given, str) or not len(given):
        raise InputError(f"The sweep over {axis} needs a list of values, not {given!r}.")
    if len(given) > _MOST_LEVELS:
        raise InputError(f"{axis} has {len(given):,} values. The limit is {_MOST_LEVELS:,}.")
    values = [value.item() if isinstance(value, np.generic) else value for value in given]
    if axis in PLAIN:
        values = [checked_value(axis, value, 0.0, _LIMITS[axis]) for value in values]
    values = [written(value) if isinstance(value, tuple | list) else value for value in values]
    if not all(isinstance(value, str | int | float | None) for value in values):
        raise InputError(f"The values of {axis} must be numbers or texts.")
    if len(set(values)) < len(values):
        raise InputError(f"The sweep over {axis} has a value twice.")
    return values


def checked_axes(sweep: Any) -> Axes:
    if not isinstance(sweep, Mapping):
        raise InputError(
            f"sweep must give each axis its values, as noise = [0, 0.2], not {sweep!r}."
        )
    axes = {axis: _values(axis, values) for axis, values in _flattened(sweep)}
    if "noise" in axes and "noise-all" in axes:
        raise InputError("noise and noise-all both spoil the training labels. Sweep over one.")
    return axes


def levels_of(axes: Axes, apart: bool, test_names: Sequence[str]) -> list[Level]:
    """Every combination; or, if `apart`, each axis with the others at their usual value."""
    if apart:
        usual = {axis: usual_value(axis, values) for axis, values in axes.items()}
        moved = (usual | {axis: value} for axis in axes for value in axes[axis])
        levels = list(dict.fromkeys(tuple(level.items()) for level in moved)) or [()]
    else:
        count = math.prod(map(len, axes.values()))
        if count > _MOST_LEVELS:
            raise InputError(
                f"The sweep has {count:,} levels, and the limit is {_MOST_LEVELS:,}. "
                "Use fewer values, or --apart."
            )
        levels = [tuple(zip(axes, values, strict=True)) for values in product(*axes.values())]
    if len(test_names) < 2:
        return levels
    return [((TEST, name), *level) for name in test_names for level in levels]
