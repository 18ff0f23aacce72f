from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
from sklearn.datasets import load_wine
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bench

RNG = np.random.default_rng(0)
MEMBERS = RNG.dirichlet(np.full(4, 6), (60, 5))
LABELS = MEMBERS.mean(axis=1).argmax(axis=1)
X, Y = load_wine(return_X_y=True, as_frame=True)


def vertices(row, n_kept):
    mean = row.mean(axis=0)
    return np.array([mean, *sorted(row, key=lambda member: sum((member - mean) ** 2))[:n_kept]])


@pytest.mark.slow
@pytest.mark.parametrize(("alpha", "n_kept"), [(0, 5), (0.4, 3), (0.5, 2), (0.8, 1), (1, 0)])
def test_both_rules_follow_their_definitions(alpha, n_kept):
    maximal = np.ones((60, 4), dtype=bool)
    admissible = np.zeros((60, 4), dtype=bool)
    for number, row in enumerate(MEMBERS):
        points = vertices(row, n_kept)
        for a, b in permutations(range(4), 2):
            maximal[number, b] &= not (points[:, a] > points[:, b]).all()
        mixtures = RNG.dirichlet(np.full(len(points), 0.2), 40_000) @ points
        admissible[number, mixtures.argmax(axis=1)] = True
    assert np.array_equal(bench.decide("maximality", MEMBERS, alpha=alpha), maximal)
    assert np.array_equal(bench.decide("e-admissibility", MEMBERS, alpha=alpha), admissible)


def test_a_programme_is_solved_only_for_a_maximal_class_that_no_vertex_favours(monkeypatch):
    calls = []
    solve = scipy.optimize.linprog
    monkeypatch.setattr(
        scipy.optimize, "linprog", lambda *a, **k: calls.append(1) or solve(*a, **k)
    )
    rows = [
        [[0.9, 0.05, 0.05], [0.8, 0.1, 0.1]],
        [[0.6, 0.3, 0.1], [0.3, 0.6, 0.1]],
        [[0.7, 0.1, 0.2], [0.1, 0.7, 0.2]],
    ]
    sets = bench.decide("e-admissibility", rows, alpha=0)
    assert (sets.astype(int).tolist(), len(calls)) == ([[1, 0, 0], [1, 1, 0], [1, 1, 0]], 1)


def test_the_authors_results_on_glass(reference):
    table = pd.read_csv(reference / "uci/glass.csv")
    y = table.pop(table.columns[-1])
    is_test = np.arange(len(y)) % 4 == 0
    results = bench.run(
        data=bench.Data(table[~is_test], y[~is_test], table[is_test], y[is_test]),
        models=[RandomForestClassifier(100, min_samples_leaf=5, random_state=42)],
        methods=["maximality", "e-admissibility"],
        calibration=0,
        jobs=0,
    )
    assert results.table["u65"].tolist() == pytest.approx([0.632488, 0.634417], abs=1e-6)


@pytest.mark.parametrize(
    "ensemble",
    [
        ExtraTreesClassifier(7, max_depth=2),
        BaggingClassifier(n_estimators=7, max_features=3, max_samples=4),
        BaggingClassifier(RidgeClassifier(), 7, max_features=2),
        make_pipeline(StandardScaler(), RandomForestClassifier(7, max_depth=2)),
        GridSearchCV(RandomForestClassifier(7), {"max_depth": [1, 2]}, cv=2),
    ],
)
@pytest.mark.filterwarnings("ignore:Using the fractional", "error::UserWarning")
def test_the_members_of_any_bagging_ensemble_average_to_it(ensemble):
    fitted = bench.CautiousClassifier("maximality", ensemble, random_state=0).fit(X, Y)
    np.testing.assert_allclose(
        fitted.predict_proba(X), fitted.estimator_.predict_proba(X), atol=1e-12
    )
    assert 1 < fitted.predict_set(X).sum(axis=1).mean() < 3
    frozen = bench.CautiousClassifier("maximality", FrozenEstimator(fitted.estimator_)).fit(X, Y)
    assert np.array_equal(frozen.predict_set(X), fitted.predict_set(X))


@pytest.mark.slow
def test_one_training_serves_both_kinds_and_members_are_kept_only_if_taken(tmp_path, capfd):
    def run(*methods):
        return bench.run(data="iris", models=["forest:n_estimators=50"], methods=methods, jobs=0)

    plain = run("ndc")
    assert max(path.stat().st_size for path in tmp_path.glob("cache/store/*")) < 10_000
    both = run("ndc", "maximality", "mondrian:rule=maximality")
    assert "4 tasks computed, 2 taken" in capfd.readouterr().err
    assert both.table["u65"][0] == plain.table["u65"][0]
    assert bench.run(data="iris", methods=["maximality"], jobs=0).table["model"].item() == "forest"
    assert "does not run on logistic" in capfd.readouterr().err
    with pytest.raises(ValueError, match="with one of: forest"):
        bench.run(data="iris", methods=["nbc/maximality"])


def test_a_user_brings_an_array_of_members(cli):
    mean = MEMBERS.mean(axis=1)
    assert np.array_equal(bench.decide("ndc", bench.Members(MEMBERS)), bench.decide("ndc", mean))
    options = {"methods": ["ndc", "maximality+grid"], "jobs": 0}
    results = bench.run(proba=(MEMBERS, LABELS), **options)
    held, test = (results.rows()[part] for part in ("calibration", "test"))
    rule = bench.calibrate("maximality+grid", MEMBERS[held], LABELS[held])
    assert np.array_equal(results.sets("given", "maximality+grid"), rule.predict_set(MEMBERS[test]))
    assert np.array_equal(results.sets("given", "ndc"), bench.decide("ndc", mean[test]))
    assert "one model" in bench.run(proba=(mean, LABELS), **options).table["reason"][1]

    np.savez("m.npz", proba=MEMBERS, y=LABELS)
    for words in (
        "calibrate --method=maximality --save=rule.json",
        "predict rule.json --out=sets.csv",
    ):
        done = cli(*words.split(), "--proba=m.npz")
        assert done.returncode == 0, done.stderr
    assert np.array_equal(pd.read_csv("sets.csv").iloc[:, :4], bench.decide("maximality", MEMBERS))
    with pytest.raises(ValueError, match=r"Row 0 .* has a member, number 0, that sums to 2"):
        bench.Members(2 * MEMBERS)


def test_a_model_that_gives_sets_follows_the_base_models():
    class Above:
        def __init__(self, base, n_classes):
            self.train = lambda X, y: base(X, y, n_classes)

        def fit(self, X, y):
            self.model = self.train(X, y)

        def predict_set(self, X):
            return self.model.predict_proba(X) > 0.5

    @bench.model(gives="sets")
    def above(base, n_classes):
        return Above(base, n_classes)

    table = bench.run(data="iris", models=["nbc", "lda"], methods=["above", "argmax"], jobs=0).table
    assert table["model"][:2].tolist() == ["above:base=nbc", "above:base=lda"]
    assert table["u65"][:2].tolist() == table["u65"][2:].tolist()
