"""Calibrating on out-of-fold evidence, in a run and in `CautiousClassifier`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from mapie.classification import CrossConformalClassifier
from samples import masses, probabilities
from sklearn.datasets import make_classification
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB

import bench
from bench.core.evidence import MASSES
from bench.data.dividing import cross_folds

X, Y = make_classification(400, 5, n_informative=4, n_redundant=0, n_classes=3, random_state=1)
DATA = bench.Data(X[:300], Y[:300], X[300:], Y[300:])
CV_PLUS = "cv-plus:rule=(lac:epsilon=0.1)"


def run(data=DATA, **options):
    return bench.run(
        data=data, **{"models": ["nbc"], "cross": 4, "jobs": 0, "resamples": 0} | options
    )


@pytest.fixture
def seen():
    """What the rule `spy` was calibrated on, each time."""
    calls = []

    def learn(proba, y, fold_proba, row_inputs):
        calls.append({"proba": proba, "y": y, "folds": np.isnan(fold_proba[..., 0]).argmin(axis=1)})
        calls[-1] |= row_inputs

    @bench.rule(learn=learn, needs=["fold_proba", "row_inputs"])
    def spy(proba, learned, fold_proba, row_inputs):
        return proba > 0.3

    return calls


def folds_of(seen, **options):
    bench.CautiousClassifier("spy", "nbc", cross=4, random_state=0, **options).fit(X[:300], Y[:300])
    return seen[-1]["folds"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["lac:epsilon=0.1", "ndc+exact"])
def test_the_rule_learns_out_of_fold_and_the_model_of_all_rows_answers(method, seen):
    folds = PredefinedSplit(folds_of(seen))
    unseen = cross_val_predict(GaussianNB(), X[:300], Y[:300], cv=folds, method="predict_proba")
    new = GaussianNB().fit(X[:300], Y[:300]).predict_proba(X[300:])
    expected = bench.calibrate(method, unseen, Y[:300]).predict_set(new)
    results = run(methods=[method])
    fitted = bench.CautiousClassifier(method, "nbc", cross=4, random_state=0).fit(X[:300], Y[:300])
    assert np.array_equal(results.sets("nbc", method), expected)
    assert np.array_equal(fitted.predict_set(X[300:]), expected)
    assert [len(rows) for rows in results.rows().values()] == [300, 300, 100]
    assert "out of 4 folds" in results.protocol


def test_a_level_is_only_aimed_at_also_once_saved():
    methods = ["lac:epsilon=0.1", "ndc+coverage:level=0.9", "temperature:rule=(lac:epsilon=0.1)"]
    table = run(methods=methods).table
    assert table["guarantee"].isna().all() and set(table["promise"]) == {"≥ 0.9 aimed at"}
    for method in methods:
        bench.CautiousClassifier(method, "nbc", cross=3).fit(X, Y).rule_.save("rule.json")
        assert bench.load("rule.json").guarantee is None


def test_all_methods_share_the_trainings_and_one_that_needs_no_folds_has_none():
    sizes = []

    class Counted(GaussianNB):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    bench.model(name="counted")(lambda: Counted())
    run(models=["counted"], methods=["argmax", "lac", "ndc+exact", CV_PLUS])
    assert sorted(sizes) == [225] * 4 + [300]
    run(models=["counted"], methods=["argmax", "utility"], force=True)
    assert sizes[5:] == [300]


@pytest.mark.slow
def test_cv_plus_is_its_definition_and_mapies(seen):
    folds = folds_of(seen)
    models = [GaussianNB().fit(X[:300][folds != k], Y[:300][folds != k]) for k in range(4)]
    residuals = np.array([-models[k].predict_proba(X[[i]])[0, Y[i]] for i, k in enumerate(folds)])
    scores = -np.array([model.predict_proba(X[300:]) for model in models])[folds]
    n_below = (residuals[:, None, None] < scores).sum(axis=0)
    expected = n_below < 0.9 * 301

    results = run(methods=[CV_PLUS])
    fitted = bench.CautiousClassifier(CV_PLUS, "nbc", cross=4, random_state=0).fit(X[:300], Y[:300])
    assert np.array_equal(results.sets("nbc", CV_PLUS), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict_set(X[300:]), expected)
    assert results.table["guarantee"].item() == fitted.rule_.guarantee == 0.8

    fitted.rule_.save("rule.json")
    by_fold = np.stack([model.predict_proba(X[300:]) for model in models], axis=1)
    p_values = bench.load("rule.json").p_values(by_fold[:, 0], fold_proba=by_fold)
    assert p_values == pytest.approx((301 - n_below) / 301)

    mapie = CrossConformalClassifier(GaussianNB(), 0.9, cv=PredefinedSplit(folds))
    mapie.fit_conformalize(X[:300], Y[:300])
    theirs = mapie.predict_set(X[300:], agg_scores="crossval")[1][..., 0]
    assert (theirs != expected).mean() < 0.01  # its rank is one off


@pytest.mark.slow
def test_cv_plus_keeps_its_guarantee_with_an_unstable_model():
    coverages = []
    for seed in range(25):
        rows = np.random.default_rng(seed).permutation(400)
        fitted = bench.CautiousClassifier(CV_PLUS, "knn:n_neighbors=3", cross=3, random_state=seed)
        sets = fitted.fit(X[rows[:40]], Y[rows[:40]]).predict_set(X[rows[40:]])
        coverages.append(sets[np.arange(360), Y[rows[40:]]].mean())
    assert np.mean(coverages) > 0.85


@pytest.mark.parametrize(
    ("method", "reason"),
    [
        ("cv-plus:rule=(lac+coverage:level=0.99)", "In one fold"),
        (f"temperature:rule=({CV_PLUS})", "inside cv-plus"),
    ],
)
def test_what_cv_plus_cannot_keep_is_refused(method, reason):
    row = run(methods=[method]).table.iloc[0]
    assert row["status"] == "not applicable" and reason in row["reason"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cross": 1}, "from 2 up"),
        ({"cross": 0, "methods": [CV_PLUS]}, "--cross 5"),
        *(
            ({"methods": [f"cv-plus:rule=({inner})"]}, "by one threshold")
            for inner in (
                "ndc",
                "class-conditional",
                "mondrian",
                "mapie",
                "lac+coverage:confidence=0.9",
            )
        ),
        ({"cross": 500}, "too few for cross=500"),
        ({"data": None, "models": None, "proba": probabilities(50, 3)}, "nothing trains"),
    ],
)
def test_bad_designs_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        run(**options)


def test_the_classifier_refuses_them_too():
    with pytest.raises(ValueError, match="cross=5"):
        bench.CautiousClassifier(CV_PLUS).fit(X, Y)
    with pytest.raises(ValueError, match="prefit"):
        bench.CautiousClassifier("lac", GaussianNB().fit(X, Y), prefit=True, cross=3).fit(X, Y)


def test_a_group_or_a_stretch_of_time_is_in_one_fold(seen):
    run(bench.Data(X, Y, groups=np.arange(400) % 40), methods=["spy"])
    assert pd.Series(seen[-1]["folds"]).groupby(seen[-1]["group"]).nunique().max() == 1
    bench.CautiousClassifier("spy", "nbc", cross=4).fit(np.vstack([X, X]), np.tile(Y, 2))
    assert np.array_equal(*np.split(seen[-1]["folds"], 2))
    run(bench.Data(X, Y, times=np.arange(400)), methods=["spy"])
    assert np.count_nonzero(np.diff(seen[-1]["folds"])) == 3


@pytest.mark.slow
def test_a_sweep_reaches_the_rows_in_both_their_roles(seen):
    sweep = {"noise": [0, 0.3], "train": [1, 0.5], "calibration": [1, 0.2]}
    results = run(methods=["spy", CV_PLUS], sweep=sweep, apart=True)
    assert [len(call["y"]) for call in seen] == [300, 300, pytest.approx(150, abs=2), 60]
    assert (seen[1]["y"] != Y[:300]).sum() == 90
    of_cv_plus = results.table.query("rule == 'cv-plus'")
    assert of_cv_plus["guarantee"].isna().tolist() == [False, True, False, False]


def test_an_unknown_label_calibrates_and_trains_nothing():
    labels = np.where(np.arange(400) % 40, Y.astype(str), "other")
    data = bench.Data(X[:300], labels[:300], X[300:], labels[300:])
    results = run(data, methods=["lac:epsilon=0.2"], unknown="other")
    fitted = bench.CautiousClassifier(
        "lac:epsilon=0.2", "nbc", cross=4, unknown="other", random_state=0
    )
    sets = fitted.fit(X[:300], labels[:300]).predict_set(X[300:])
    assert [len(rows) for rows in results.rows().values()] == [292, 300, 100]
    assert np.array_equal(results.sets("nbc", "lac:epsilon=0.2"), sets)


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        "relabel:base=nbc,min_count=5/eclair+grid",
        "forest:n_estimators=5/maximality+grid",
        "nn-ratio/conformal",
        "ncc:s=0.5|8",
    ],
)
def test_every_kind_of_evidence_is_crossed_alike_in_both(method):
    results = run(methods=[method])
    fitted = bench.CautiousClassifier(method, cross=4, random_state=0).fit(X[:300], Y[:300])
    sets = results.sets(*results.table[["model", "method"]].iloc[0])
    assert np.array_equal(fitted.predict_set(X[300:]), sets)


def test_masses_over_different_focal_sets_are_stacked():
    focal = np.random.default_rng(0).random((700, 12)) < 0.5
    sparse = bench.Masses(focal | np.eye(700, 12, dtype=bool)[0], [[0.25, 0.75]], [[3, 650]])
    parts = [masses(5, 12, 4, seed=1), sparse, masses(3, 12, 9, seed=2)]
    stacked = MASSES.stacked(parts)
    for view in ("belief", "plausibility", "pignistic"):
        expected = np.vstack([getattr(part, view)() for part in parts])
        assert getattr(stacked, view)() == pytest.approx(expected)


@pytest.mark.slow
def test_intervals_count_each_row_once():
    crossed = run((X, Y), methods=["argmax"], seeds=4)
    plain = run((X, Y), methods=["argmax"], seeds=4, cross=0, calibration=0)
    assert crossed.intervals().equals(plain.intervals())


def test_mondrian_goes_around_cv_plus_and_a_temperature_inside():
    methods = [f"mondrian:rule=({CV_PLUS})", "cv-plus:rule=(temperature:rule=(lac:epsilon=0.1))"]
    table = run(methods=methods, by=np.arange(400) % 2).table
    assert table["guarantee"].tolist() == [0.8, 0.8]
    assert table["impr.acc"].tolist() == pytest.approx([0.9, 0.9], abs=0.08)


def test_folds_look_at_the_labels_only_when_stratified():
    counts = pd.crosstab(Y, cross_folds(Y, 4, 0, stratify=True)).to_numpy()
    assert counts.shape == (3, 4) and np.ptp(counts, axis=1).max() <= 1
    assert np.array_equal(cross_folds(Y, 4, 0), cross_folds(Y[::-1], 4, 0))
