import numpy as np
import pytest
from runs import scored_by_hand
from sklearn.datasets import make_blobs

import bench
from bench.plugins import registry
from bench.plugins.records import RulePlugin


def awkward(case):
    X, y = make_blobs(
        780 if case == "26 classes" else 400,
        5,
        centers={"two classes": 2, "26 classes": 26}.get(case, 4),
        cluster_std=3.5,
        random_state=0,
    )
    if (
        case == "absent class"
    ):  # one class has a single row, one has two, and one is only ever a test row
        y[:3] = 4, 5, 5
        return bench.Data(X[:340], y[:340], X[340:], np.append(y[340:-1], 6))
    return bench.Data(X * {"some constant": [1, 0, 1, 0, 0], "all constant": 0}.get(case, 1), y)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "case", ["two classes", "26 classes", "absent class", "some constant", "all constant"]
)
def test_every_method_handles_awkward_data(case):
    rules = registry.available(RulePlugin)
    methods = [
        f"{name}:epsilon=0.1" if "epsilon" in rule.defaults else name
        for name, rule in rules.items()
        if rule.takes.name not in ("scores", "members") and not rule.needs
    ]
    if case != "all constant":  # where a forest gives way to the class frequencies
        methods += [f"forest:n_estimators=9/{name}" for name in ("maximality", "e-admissibility")]
    methods += [
        f"{model}/{name}"
        for name, rule in rules.items()
        if rule.takes.name == "masses"
        for model in ("eknn", "cautious-forest:n_estimators=10")
    ]
    methods += [
        f"{model}/ndc"
        for model in ("knn", "cart", "lda", "svm", "mlp:max_iter=20", "logistic", "eknn")
    ]
    methods += ["ncc", "credal-tree", "cautious-forest", "nn-ratio/conformal"]
    results = bench.run(data=awkward(case), models=["nbc"], methods=methods, stratify=True, jobs=0)
    rows = results.table
    assert rows.loc[rows["status"] != "ok", ["model", "method", "reason"]].values.tolist() == []
    assert rows["u65"].tolist() == pytest.approx(scored_by_hand(results)["u65"].tolist())
    vacuous = rows.loc[rows["method"] == "vacuous", "u65"].item()
    if case == "all constant":  # nothing can be learnt, so nothing beats all four balanced classes
        assert rows["u65"].between(0.2, vacuous + 0.02).all()  # a random rule may be lucky
    else:
        # Two classes make a top two vacuous, as few rows of a class do its conditional set.
        may_be_vacuous = rows["method"].str.fullmatch("random|vacuous|top-k|class-conditional.*")
        assert rows.loc[~may_be_vacuous, "u65"].min() > vacuous + 0.09
