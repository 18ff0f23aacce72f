"""The utility of a right set, as Zaffalon, Corani and Mauá (2012) discount it."""

import numpy as np

from bench import Array


def utility_by_size(metric: str, largest: int) -> Array:
    """What a right set of 0, 1, ..., `largest` classes earns under a metric such as "u65".

    uNN is the quadratic in z = 1 / size through (0, 0), (1/2, NN/100) and (1, 1).
    """
    bend = int(metric.removeprefix("u")) / 25 - 2
    z = np.append(0, 1 / np.arange(1, largest + 1))
    return np.asarray(z + bend * z * (1 - z))
