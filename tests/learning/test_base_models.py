from sklearn.ensemble import ExtraTreesClassifier
from sklearn.svm import LinearSVC

import bench


def test_any_scikit_learn_classifier_is_a_base_model():
    models = [
        ExtraTreesClassifier(5),
        LinearSVC(),
        "sklearn.tree.DecisionTreeClassifier:max_depth=3",
    ]
    rows = bench.run(data="iris", models=models, methods=["ndc", "eclair"], jobs=0).table
    assert (len(rows), set(rows["status"])) == (6, {"ok"})
    assert rows["u65"].min() > 0.6
