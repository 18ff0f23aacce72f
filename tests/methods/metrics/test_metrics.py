import numpy as np
import pytest
from samples import sets_of

import bench


def test_every_metric_by_hand():
    y, sets = [0, 0, 1, 2, 2, 1], sets_of([[0], [1], [0, 1], [0, 1, 2], [], [0, 2]], 3)
    z = np.array([1, 0, 1 / 2, 1 / 3, 0, 0])
    expected = {
        "acc": 1 / 6,
        "u50": z.mean(),
        "u65": (1.6 * z - 0.6 * z**2).mean(),
        "u80": (2.2 * z - 1.2 * z**2).mean(),
        "impr.acc": 1 / 2,
        "size": 9 / 6,
        "determinacy": 2 / 6,
        "empty": 1 / 6,
        "single.acc": 1 / 2,
        "set.acc": 2 / 3,
        "indeterminate.size": 7 / 3,
        "worst.coverage": 1 / 2,
        "z.variance": z.var(),
        "hesitant.acc": np.nan,
    }
    assert bench.score(y, sets) == pytest.approx(expected, nan_ok=True)
    assert bench.score([0], [[1, 1]], metrics=["u72"]) == pytest.approx({"u72": 0.72})


def test_a_mean_over_no_rows_is_missing():
    assert np.isnan(bench.score([0], [[True, False]])["set.acc"])
