import numpy as np
import pandas as pd
import pytest
from samples import sets_of
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.model_selection import KFold

import bench
from bench.builtin.methods.models import eknn, ncc, relabel
from bench.builtin.methods.models._discretise import mdl_cuts
from bench.builtin.methods.models.credal_tree import upper_entropy
from bench.models import parse_model
from bench.training import Trained


def table(path):
    frame = pd.read_csv(path)
    return frame.iloc[:, :-1].to_numpy(), frame.iloc[:, -1].to_numpy()


@pytest.mark.parametrize(
    ("name", "expected"),
    [("contact-lenses", (0.25, 1, 1, 2.3)), ("glass", (0.514, 0.7455, 0.9038, 4.0))],
)
def test_ncc_reproduces_jncc2(reference, name, expected):
    files = {part: reference / "ncc" / f"{name}.{part}.arff" for part in ("training", "testing")}
    row = bench.run(
        data=files["training"], test=files["testing"], methods=["ncc"], calibration=0, jobs=0
    ).table.iloc[0]
    assert list(row[["determinacy", "single.acc", "set.acc"]]) == pytest.approx(
        expected[:3], abs=5e-5
    )
    assert row["indeterminate.size"] == pytest.approx(expected[3], abs=0.05)


@pytest.mark.parametrize(
    ("name", "utility", "forest"),
    [("wine", (0.9635, 0.9744), (0.8601, 0.951)), ("glass", (0.7644, 0.8063), (0.6216, 0.7545))],
)
def test_utility_and_cautious_forest_reproduce_zhang(reference, name, utility, forest):
    X, y = table(reference / "uci" / f"{name}.csv")
    cases = [
        ("forest:min_samples_leaf=5/utility", ["u65", "u80"], utility),
        ("cautious-forest", ["determinacy", "u65"], forest),
    ]
    for method, metrics, expected in cases:
        scores = []
        for train, test in KFold(10).split(X):
            fitted = bench.CautiousClassifier(method, random_state=42).fit(X[train], y[train])
            scores.append(
                bench.score(y[test], fitted.predict_set(X[test]), classes=fitted.classes_)
            )
        assert list(pd.DataFrame(scores)[metrics].mean()) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(("k", "errors"), [(5, 20), (8, 16)])
def test_eknn_reproduces_evclass(reference, k, errors):
    train, (X, y) = (
        table(reference / "eknn" / f"ionosphere-{part}.csv") for part in ("train", "test")
    )
    assert (
        bench.CautiousClassifier(f"eknn:k={k}/pignistic").fit(*train).predict(X) != y
    ).sum() == errors


def test_eknn_follows_dempsters_rule_and_its_gradient_is_right():
    rng = np.random.default_rng(0)
    gamma, squared, labels, y = (
        rng.random(3) + 0.5,
        rng.random((9, 5)),
        rng.integers(3, size=(9, 5)),
        rng.integers(3, size=9),
    )
    doubt = np.array(
        [
            np.where(labels == q, 1 - 0.95 * np.exp(-(gamma[q] ** 2) * squared), 1).prod(axis=1)
            for q in range(3)
        ]
    ).T
    mass = np.column_stack([(1 - doubt) / doubt, np.ones(9)]) * doubt.prod(axis=1, keepdims=True)
    np.testing.assert_allclose(
        eknn.combined(gamma, squared, labels)[0], mass / mass.sum(axis=1, keepdims=True)
    )
    numeric = approx_fprime(gamma, lambda g: eknn.squared_error(g, squared, labels, y)[0])
    assert eknn.squared_error(gamma, squared, labels, y)[1] == pytest.approx(numeric, abs=1e-6)


def test_credal_dominance_agrees_with_a_dense_search():
    rng = np.random.default_rng(0)
    n_b = rng.integers(0, 8, 2000)
    shared_a, shared_b = rng.integers(1, 7, (2000, 3)), rng.integers(0, n_b[:, None] + 1, (2000, 3))
    t = np.linspace(1e-6, 2, 1500)[:, None]
    least = (((n_b + t) / (8 - t)) ** 2 * (shared_a / (shared_b + t[..., None])).prod(axis=2)).min(
        axis=0
    )
    clear = np.abs(least - 1) > 1e-4
    assert np.array_equal(ncc.dominates(6, n_b, shared_a, shared_b, 2.0)[clear], least[clear] > 1)


def test_mdl_cuts_signal_and_not_noise():
    x = np.arange(90.0)
    assert mdl_cuts(x, (x // 30).astype(int), 3).tolist() == [29.5, 59.5]
    assert not len(mdl_cuts(x, (x % 2).astype(int), 2))


def test_credal_tree_by_hand():
    assert upper_entropy(np.array([3, 0, 0]), 1) == pytest.approx(
        -0.75 * np.log2(0.75) - 0.25 * np.log2(0.125)
    )
    X = pd.DataFrame({"colour": ["red"] * 9 + ["blue"] * 9})
    fitted = bench.CautiousClassifier("credal-tree").fit(X, [0] * 9 + [1] * 5 + [2] * 4)
    assert np.array_equal(
        fitted.predict_set(pd.DataFrame({"colour": ["red", "blue", "new"]})),
        sets_of([[0], [1, 2], [0, 1, 2]], 3),
    )


def test_relabelling_by_hand():
    proba = np.array(
        [[0.98, 0.01, 0.01], [0.98, 0.01, 0.01], [0.49, 0.49, 0.02], [0.49, 0.49, 0.02]]
    )
    y = np.array([0, 1, 1, 2])
    assert np.array_equal(
        relabel.set_labels(proba, y, 0.5, 1), sets_of([[0], [0, 1, 2], [0, 1], [0, 1, 2]], 3)
    )
    assert np.array_equal(
        relabel.set_labels(proba, y, 0.5, 2), sets_of([[0], [0, 1, 2], [1], [0, 1, 2]], 3)
    )


def test_nn_ratio_agrees_with_all_distances():
    X, y = make_blobs(80, centers=4, cluster_std=4, random_state=0)
    distance = cdist(X[60:], X[:60])
    expected = [
        distance[:, y[:60] == k].min(axis=1) / distance[:, y[:60] != k].min(axis=1)
        for k in range(4)
    ]
    np.testing.assert_allclose(
        Trained(parse_model("nn-ratio"), X[:60], y[:60], 4, seed=0).evidence("scores", X[60:]).T,
        expected,
    )
