from itertools import product

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.datasets import load_wine, make_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import bench
from bench.builtin.methods.models.stack import coupled, likeliest_weights

pytestmark = pytest.mark.slow


def test_coupling_recovers_probabilities_from_their_pairs():
    proba = np.random.default_rng(0).dirichlet(np.ones(4), 20)
    first, second = np.triu_indices(4, 1)
    margins = np.log(proba[:, first] / proba[:, second]) / 2.5
    found = coupled(margins, np.array([0, 1, 3, 4]), 2.5, n_classes=5)
    assert found == pytest.approx(np.insert(proba, 2, 0, axis=1))


def test_the_weights_are_the_best_of_a_grid_and_within_their_bounds():
    rng = np.random.default_rng(0)
    logarithms = rng.normal(size=(300, 4, 3))
    y = rng.multinomial(1, softmax(logarithms @ [5, 1, -1], axis=1)).argmax(axis=1)

    def loss(weights):
        return log_loss(y, softmax(logarithms @ weights, axis=1))

    weights = likeliest_weights(logarithms, y)
    assert weights[[0, 2]].tolist() == [3, 0]
    assert loss(weights) <= min(map(loss, product(np.linspace(0, 3, 7), repeat=3)))


def test_it_pools_its_three_members():
    X, y = make_classification(160, 6, random_state=0)
    fitted = bench.CautiousClassifier("argmax", "stack", random_state=3).fit(X[:120], y[:120])
    trees = (kind(random_state=3) for kind in (RandomForestClassifier, ExtraTreesClassifier))
    members = [one.fit(X[:120], y[:120]).predict_proba(X[120:]) for one in trees]
    machine = make_pipeline(StandardScaler(), SVC(C=10)).fit(X[:120], y[:120])
    margins = fitted.estimator_.slope * machine.decision_function(X[120:])
    members.append(expit(np.outer(margins, [-1, 1])))
    weights = [fitted.model_params_[f"{name}_weight"] for name in ("forest", "extra_trees", "svm")]
    expected = softmax(np.log(np.dstack(members) + 0.01) @ weights, axis=1)
    assert fitted.predict_proba(X[120:]) == pytest.approx(expected)


def test_its_weights_are_learnt_out_of_fold_and_rare_classes_are_no_trouble():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 3)), np.append(rng.integers(2, size=149), 2)
    fitted = bench.CautiousClassifier("argmax", "stack", random_state=0).fit(X, y)
    assert fitted.predict_proba(rng.normal(size=(50, 3))).max(axis=1).mean() < 0.6


def test_eknn_scales_only_where_that_lowers_its_own_error():
    X, y = load_wine(return_X_y=True)
    fitted = bench.CautiousClassifier("eknn/pignistic").fit(X[::2], y[::2])
    assert fitted.model_params_["scale"] and fitted.score(X[1::2], y[1::2]) > 0.93
    rng = np.random.default_rng(0)
    drowned = np.column_stack([y + rng.normal(0, 0.1, 178), rng.normal(0, 0.01, (178, 40))])
    assert not bench.CautiousClassifier("eknn/pignistic").fit(drowned, y).model_params_["scale"]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_machine_gets_weight_where_trees_are_weak(n_classes):
    X = np.random.default_rng(0).normal(size=(500, 6))
    y = np.digitize(X.sum(axis=1), [[0], [-1, 1]][n_classes - 2])
    fitted = bench.CautiousClassifier("argmax", "stack", random_state=0).fit(X[:200], y[:200])
    assert fitted.model_params_["svm_weight"] > 0.5
    assert log_loss(y[200:], fitted.predict_proba(X[200:])) < 0.35
