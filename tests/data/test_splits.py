import numpy as np
import pytest

import bench

ROW_NUMBERS = np.arange(303.0)[:, None]
Y = np.repeat([0, 1, 2, 3], [200, 100, 2, 1])


def splits_of(data, method="ndc+grid", seeds=1, **options):
    """Each seed's (training rows, their labels, calibration rows, test rows), and the results."""
    trained, asked = {}, {}

    class Watching:
        def __init__(self, seed):
            self.seed = seed

        def fit(self, X, y):
            trained[self.seed] = X[:, 0].astype(int), y
            return self

        def predict_proba(self, X):
            asked.setdefault(self.seed, []).extend(X[:, 0].astype(int))
            return np.full((len(X), 4), 0.25)

    @bench.model
    def watching(seed):
        return Watching(seed)

    results = bench.run(data=data, methods=[f"watching/{method}"], seeds=seeds, jobs=0, **options)
    assert results.table["reason"].tolist() == [""] * seeds
    splits = []
    for seed in range(seeds):
        calibration, test = np.split(np.array(asked[seed]), [-len(results.labels(seed=seed))])
        splits.append((*trained[seed], calibration, test))
    return splits, results


def test_splits_are_disjoint_stratified_and_keep_rare_classes():
    splits, results = splits_of((ROW_NUMBERS, Y), seeds=5, stratify=True)
    for seed, (train, labels, calibration, test) in enumerate(splits):
        assert sorted([*train, *calibration, *test]) == list(range(303))
        assert np.bincount(Y[test])[:2] == pytest.approx([40, 20], abs=1)
        assert np.bincount(Y[calibration])[:2] == pytest.approx([32, 16], abs=1)
        assert np.array_equal(results.labels(seed=seed), Y[test])
        assert np.array_equal(labels, Y[train])
        assert set(labels) == {0, 1, 2, 3}
    assert len({tuple(test) for *_, test in splits}) == 5


def test_a_group_is_never_parted():
    groups = np.arange(303) % 17
    splits, _ = splits_of(bench.Data(ROW_NUMBERS, Y, groups=groups), seeds=5)
    for train, _, calibration, test in splits:
        assert sum(len(set(groups[rows])) for rows in (train, calibration, test)) == 17


def test_noise_changes_a_share_of_the_training_labels_only():
    y = np.arange(500) % 4
    calibration_labels = []

    @bench.dataset
    def numbered():
        return np.arange(500.0)[:, None], y

    @bench.tuner
    def watching(tuning):
        calibration_labels.append(tuning.y)
        return {"beta": 1}

    [(train, labels, calibration, test)], results = splits_of("numbered:noise=0.2", "ndc+watching")
    assert np.mean(labels != y[train]) == 0.2
    assert np.array_equal(calibration_labels[0], y[calibration])
    assert np.array_equal(results.labels(), y[test])
