"""The metrics u50 to u99."""

import numpy as np

import bench
from bench import Array

from ._utility import utility_by_size


def _register(name: str) -> None:
    @bench.metric(name=name, bounds=(0, 1), always=name in ("u50", "u65", "u80"))
    def utility(hit: Array, size: Array) -> Array:
        """Utility-discounted accuracy (Zaffalon, Corani and Mauá 2012). Any of u50 to u99 works."""
        earned_if_right = utility_by_size(name, size.max()).take(size)
        return np.asarray(earned_if_right * hit)


for percent in range(50, 100):
    _register(f"u{percent}")
