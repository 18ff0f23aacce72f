"""The metrics u50 to u99."""

import numpy as np

import bench
from bench import Array


def utility_by_size(metric: str, largest: int) -> Array:
    """What a right set of 0, 1, ..., `largest` classes earns under a metric such as "u65".

    uNN is the quadratic in z = 1 / size through (0, 0), (1/2, NN/100) and (1, 1).
    """
    bend = int(metric.removeprefix("u")) / 25 - 2
    z = np.append(0, 1 / np.arange(1, largest + 1))
    return np.asarray(z + bend * z * (1 - z))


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
