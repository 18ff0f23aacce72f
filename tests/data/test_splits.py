import numpy as np
import pytest

import bench
from bench.splits import Dataset


@pytest.mark.parametrize("seed", range(5))
def test_splits_are_disjoint_stratified_and_keep_rare_classes_and_groups(seed):
    y = np.repeat([0, 1, 2, 3], [200, 100, 2, 1])
    split = Dataset.checked((np.zeros((303, 1)), y), "d").split(seed, 0.2, 0.2)
    assert sorted(np.concatenate(list(split.rows.values()))) == list(range(303))
    assert np.bincount(split.y["test"])[:2] == pytest.approx([40, 20], abs=1)
    assert set(split.y["train"]) == {0, 1, 2, 3}
    groups = np.arange(303) % 17
    split = Dataset.checked(bench.Data(np.zeros((303, 1)), y, groups=groups), "d").split(
        seed, 0.2, 0.2
    )
    assert sum(len(set(groups[rows])) for rows in split.rows.values()) == 17


def test_noise_changes_a_share_of_the_training_labels_only():
    split = Dataset(
        "d", np.zeros((500, 1)), np.arange(500) % 3, [0, 1, 2], 0, None, None, noise=0.2
    ).split(0, 0.2, 0.2)
    assert {
        part: (y != split.dataset.y[split.rows[part]]).mean() for part, y in split.y.items()
    } == {
        "train": 0.2,
        "calibration": 0,
        "test": 0,
    }
