"""The simulated data of Imoussaten (2023, section 4.1)."""

import numpy as np

import bench

MEANS = {"a": (0.2, 0.65), "b": (0.5, 0.9), "c": (0.8, 0.6)}
VARIANCE, TEST_NOISE = 0.01, 0.001


@bench.dataset(limits={"train": "[2, inf)", "test": "[1, inf)"})
def simulated(seed: int, *, train: int = 500, test: int = 50) -> bench.Data:
    """Three Gaussians in the plane, drawn anew for each seed; `train` and `test` count rows per class."""
    rng = np.random.default_rng(seed)
    names, means = np.array(list(MEANS)), np.array(list(MEANS.values()))
    X = rng.normal(means.repeat(train, axis=0), VARIANCE**0.5)
    X_test = rng.normal(means.repeat(test, axis=0), VARIANCE**0.5) + rng.normal(0, TEST_NOISE**0.5, (3 * test, 2))
    note = "The test rows are noisier than the calibration rows, so no coverage guarantee extends to them."
    return bench.Data(X, names.repeat(train), X_test, names.repeat(test), note=note)
