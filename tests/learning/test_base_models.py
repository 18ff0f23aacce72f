import numpy as np
import oracles
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import bench


@pytest.mark.slow
def test_any_scikit_learn_classifier_is_a_base_model():
    X, y = make_blobs(300, centers=3, cluster_std=2, random_state=0)
    data = bench.Data(X[:200], y[:200], X[200:], y[200:])
    models = [ExtraTreesClassifier(5), "sklearn.tree.DecisionTreeClassifier:max_depth=3"]
    results = bench.run(data=data, models=models, methods=["ndc", "eclair"], calibration=0, jobs=0)
    rows = results.table
    assert rows["status"].tolist() == ["ok"] * 4
    seeded = [
        ExtraTreesClassifier(5, random_state=0),
        DecisionTreeClassifier(max_depth=3, random_state=0),
    ]
    for name, classifier in zip(rows.query("method == 'ndc'")["model"], seeded, strict=True):
        proba = classifier.fit(data.X, data.y).predict_proba(data.X_test)
        assert np.array_equal(results.sets(name, "ndc"), oracles.ndc(proba, 1))


def test_a_classifier_with_no_probabilities_gets_them():
    X, y = make_blobs(300, centers=3, cluster_std=2, random_state=0)
    expected = CalibratedClassifierCV(LinearSVC(), ensemble=False).fit(X, y).predict_proba(X)
    found = bench.CautiousClassifier("ndc", LinearSVC(), random_state=0).fit(X, y).predict_proba(X)
    assert np.abs(found - expected).mean() < 0.01
    rows = bench.run(data="iris", models=[LinearSVC()], methods=["ndc", "eclair"], jobs=0).table
    assert rows["status"].tolist() == ["ok", "ok"]
    assert rows["u65"].min() > 0.6


@pytest.mark.parametrize("on_embedding", [False, True])
def test_a_wrapper_gets_its_base_unless_it_asks_for_the_embedding(on_embedding):
    class Trees(DecisionTreeClassifier):
        def embed(self, X):
            return X[:, :1]

    class Wrapper:
        def __init__(self, base):
            self.base = base

        def fit(self, X, y):
            self.trained = self.base(X, y, 2)

        def predict_proba(self, X):
            return self.trained.predict_proba(X)

    bench.model(name="trees", embeds=True)(lambda: Trees(random_state=0))
    bench.model(name="wrapper", on_embedding=on_embedding)(lambda base: Wrapper(base))
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = (X.prod(axis=1) > 0).astype(int)
    if on_embedding:
        logistic = bench.CautiousClassifier("argmax", "logistic")
        expected = logistic.fit(X[:200, :1], y[:200]).predict(X[200:, :1])
    else:
        expected = Trees(random_state=0).fit(X[:200], y[:200]).predict(X[200:])

    method = "wrapper:base=trees/argmax"
    data = bench.Data(X[:200], y[:200], X[200:], y[200:])
    results = bench.run(data=data, methods=[method], calibration=0, jobs=0)
    assert np.array_equal(results.sets(*method.split("/")).argmax(axis=1), expected)
    classifier = bench.CautiousClassifier(method).fit(data.X, data.y)
    assert np.array_equal(classifier.predict(data.X_test), expected)


@pytest.mark.parametrize("n_rows", [40, 3000])
def test_the_linear_head_finds_the_optimum_of_logistic_regression(n_rows):
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=n_rows)
    X = (rng.normal(size=(4, 5))[y] + rng.normal(size=(n_rows, 5))) @ rng.normal(size=(5, 20))
    X = np.column_stack([X.clip(min=0), np.zeros(n_rows)])  # with a dead unit
    ours, exact = (
        bench.CautiousClassifier("argmax", model).fit(X, y).predict_proba(X)
        for model in ("linear-head", "logistic:tol=1e-10")
    )
    np.testing.assert_allclose(ours, exact, atol=0.01)
