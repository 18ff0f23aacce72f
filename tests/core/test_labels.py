import numpy as np
import pandas as pd

import bench


def test_labels_are_matched_by_name_and_not_by_sorted_order():
    assert bench.score(["z", "a"], np.eye(2), classes=["z", "a"])["acc"] == 1
    assert (
        bench.score(["z", "a"], pd.DataFrame(np.eye(2), columns=["z", "a"]), classes=["a", "z"])[
            "acc"
        ]
        == 1
    )
    assert bench.score(["cafe\u0301", "a\u00a0b"], np.eye(2), classes=["café", "a b"])["acc"] == 1
    assert bench.score([2.0, 1.0], np.eye(2), classes=[2, 1])["acc"] == 1
