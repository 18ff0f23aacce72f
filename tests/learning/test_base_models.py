import numpy as np
import oracles
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import bench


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
