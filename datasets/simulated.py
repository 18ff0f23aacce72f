"""The simulated data of Imoussaten (2023, section 4.1)."""

import numpy as np

import bench

MEANS = {"a": (0.2, 0.65), "b": (0.5, 0.9), "c": (0.8, 0.6)}
VARIANCE = 0.01
TEST_NOISE = 0.001  # the variance of what is added to the test rows
_NOTE = (
    "The test rows are noisier than the calibration rows, so no coverage guarantee extends to them."
)


@bench.dataset(limits={"train": "[2, inf)", "test": "[1, inf)"})
def simulated(seed: int, *, train: int = 500, test: int = 50) -> bench.Data:
    """Three Gaussians in the plane, drawn anew for each seed; `train` and `test` are per class."""
    rng = np.random.default_rng(seed)
    names = np.array(list(MEANS))
    means = np.array(list(MEANS.values()))
    deviation = VARIANCE**0.5

    X = rng.normal(means.repeat(train, axis=0), deviation)
    y = names.repeat(train)
    X_test = rng.normal(means.repeat(test, axis=0), deviation)
    X_test += rng.normal(0, TEST_NOISE**0.5, X_test.shape)
    y_test = names.repeat(test)
    return bench.Data(X, y, X_test, y_test, note=_NOTE, exchangeable=False)
