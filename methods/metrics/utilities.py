"""The metrics u50 to u99."""

import numpy as np

import bench
from bench import Array

from ._utility import utility_by_size


def _register(name: str) -> None:
    @bench.metric(name=name, bounds=(0, 1), always=name in ("u50", "u65", "u80"))
    def utility(hit: Array, size: Array) -> Array:
        """uNN earns 1 for a right answer, NN% for a right pair, less for more, and 0 for a miss.

        This is utility-discounted accuracy (Zaffalon, Corani and Mauá 2012), from u50 to u99.
        """
        earned_if_right = utility_by_size(name, size.max()).take(size)
        return np.asarray(earned_if_right * hit)


for percent in range(50, 100):
    _register(f"u{percent}")
