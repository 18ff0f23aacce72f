import numpy as np
import oracles
import pytest
from runs import run_staged
from samples import probabilities, sets_of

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


def test_every_metric_on_random_sets():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=500)  # the fifth class has no rows
    sets = rng.random((500, 5)) < 0.35
    expected = oracles.metrics(y, sets)
    assert bench.score(y, sets, metrics=expected) == pytest.approx(expected)


@pytest.mark.parametrize("pair", [50, 57, 99])
def test_any_utility_is_the_quadratic_through_its_three_points(pair):
    sets = np.tri(6, dtype=bool)
    expected = oracles.row_utility([0] * 6, sets, pair / 100).mean()
    assert bench.score([0] * 6, sets, metrics=f"u{pair}")[f"u{pair}"] == pytest.approx(expected)


def test_hesitant_accuracy_is_the_top_class_on_rows_with_several():
    proba, y = probabilities(300, 4)
    data = bench.Data(*probabilities(300, 4, seed=1), proba, y)
    results = run_staged(data=data, methods=["leading/lac:epsilon=0.5", "leading/ndc"])
    is_right = proba.argmax(axis=1) == y
    for method, found in results.table[["method", "hesitant.acc"]].values:
        hesitates = results.sets("leading", method).sum(axis=1) > 1
        assert found == pytest.approx(oracles.mean_of(is_right[hesitates]), nan_ok=True)
    assert results.table["empty"][0] > 0


def test_each_metric_ranks_in_its_own_direction():
    methods = ["ndc:beta=1", "ndc:beta=2", "lac:epsilon=0.4", "lac:epsilon=0.1"]
    results = bench.run(proba=probabilities(200, 4), methods=methods, jobs=0)
    less_is_better = {"size", "empty", "indeterminate.size", "z.variance", "hesitant.acc"}
    for metric in bench.score([0], [[True, False]]):
        scores = results.table[metric]
        best = scores.min() if metric in less_is_better else scores.max()
        assert scores.nunique() > 1
        assert results.leaderboard(metric)[metric][0] == best, metric


@pytest.mark.parametrize("n_classes", [255, 256, 300])
def test_sets_of_more_classes_than_a_byte_counts_have_their_size(n_classes):
    full = np.full((2, n_classes), 255, dtype=np.uint8).view(bool)  # as some libraries store True
    assert bench.score([0, 1], full, metrics="size") == {"size": n_classes}
