import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bench

IRIS = load_iris(as_frame=True)
X, Y = IRIS.data, IRIS.target_names[IRIS.target]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "arguments", [(), ("ndc", "nbc"), ("lac", RandomForestClassifier(5))], ids=str
)
def test_check_estimator(arguments):
    classifier = bench.CautiousClassifier(*arguments)
    reason = "A split by row, or a bootstrap, tells a weight of 2 from a repeated row."
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    outcomes = check_estimator(
        classifier, on_fail=None, expected_failed_checks=dict.fromkeys(checks, reason)
    )
    assert [(o["check_name"], o["exception"]) for o in outcomes if o["status"] == "failed"] == []


@pytest.mark.parametrize(
    "method", ["ndc+exact", "eclair+grid", "ncc", "eknn/hurwicz", "nn-ratio/conformal:epsilon=0.1"]
)
def test_frames_names_clone_and_pickle(method):
    frame = X.assign(
        kind=np.where(X.iloc[:, 0] > 6, "long", None), gap=X.iloc[:, 1].where(X.index % 7 > 0)
    )
    fitted = bench.CautiousClassifier(method, random_state=0).fit(frame, Y)
    sets = fitted.predict_set(frame)
    assert bench.score(Y, sets, classes=fitted.classes_)["u65"] > 0.85
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict_set(frame), sets)
    assert np.array_equal(clone(fitted).fit(frame, Y).predict_set(frame), sets)


def test_pipelines_searches_and_the_scorer():
    pipeline = make_pipeline(StandardScaler(), bench.CautiousClassifier("vacuous"))
    assert cross_val_score(pipeline, X, Y, scoring=bench.scorer("u65")) == pytest.approx(
        1.6 / 3 - 0.6 / 9
    )
    search = GridSearchCV(
        pipeline, {"cautiousclassifier__method": ["vacuous", "ndc"]}, scoring=bench.scorer()
    ).fit(X, Y)
    assert search.best_params_ == {"cautiousclassifier__method": "ndc"}
    texts = make_pipeline(CountVectorizer(), LogisticRegression())
    assert bench.CautiousClassifier("ndc", texts).fit(
        ["good day", "bad day"] * 9, [1, 0] * 9
    ).predict(["good"]) == [1]


def test_rows_are_held_out_only_when_needed_and_the_seed_is_passed_on():
    ours = bench.CautiousClassifier("forest/ndc", random_state=7).fit(X, Y)
    assert np.array_equal(
        ours.predict_proba(X), RandomForestClassifier(random_state=7).fit(X, Y).predict_proba(X)
    )
    assert (
        bench.CautiousClassifier("ndc+exact", RidgeClassifier()).fit(X, Y).rule_.calibration["rows"]
        == 30
    )


def test_a_fitted_estimator_is_only_calibrated():
    model = LogisticRegression(max_iter=500).fit(X[::2], Y[::2])
    expected = bench.calibrate("lac", model.predict_proba(X[1::2]), Y[1::2], classes=model.classes_)
    for wrapper in (
        bench.CautiousClassifier("lac", model, prefit=True),
        clone(bench.CautiousClassifier("lac", FrozenEstimator(model))),
    ):
        assert np.array_equal(
            wrapper.fit(X[1::2], Y[1::2]).predict_set(X),
            expected.predict_set(model.predict_proba(X)),
        )


def test_a_missing_cell_changes_no_other_row():
    frame = pd.DataFrame({"code": pd.Categorical([1, 2, 3] * 20)})
    fitted = bench.CautiousClassifier("argmax").fit(frame, [1, 2, 3] * 20)
    assert fitted.predict(pd.DataFrame({"code": pd.Categorical([1, 2, 3, None])}))[:3].tolist() == [
        1,
        2,
        3,
    ]
    whole = bench.CautiousClassifier("argmax").fit((X * 10).astype(int).to_numpy(), Y)
    assert whole.predict([[np.nan] * 4]) == ["versicolor"]  # the medians


def test_class_weights_follow_their_classes():
    weighted, y = LogisticRegression(class_weight={1: 20}), IRIS.target[50:]
    expected = clone(weighted).fit(X[50:].iloc[:, :2], y).predict(X.iloc[:, :2])
    assert np.array_equal(
        bench.CautiousClassifier("argmax", weighted)
        .fit(X[50:].iloc[:, :2], y)
        .predict(X.iloc[:, :2]),
        expected,
    )


@pytest.mark.parametrize("method", ["ndc+exact", "eclair+grid"])
def test_a_search_over_a_pipeline_gets_the_frame_and_pickles(method):
    pipeline = make_pipeline(
        make_column_transformer((StandardScaler(), list(X.columns[2:]))), LogisticRegression()
    )
    fitted = bench.CautiousClassifier(method, GridSearchCV(pipeline, {}, cv=2)).fit(X, Y)
    assert pickle.loads(pickle.dumps(fitted)).score(X, Y) > 0.9


class Spy(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        self.rows_, self.weights_ = X[:, 0].astype(int), sample_weight
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_groups_stay_together_and_weights_reach_the_model(in_pipeline):
    rows = np.arange(200)
    X, groups = np.column_stack([rows, rows % 2]), rows // 10
    model = make_pipeline(Spy()) if in_pipeline else Spy()
    classifier = bench.CautiousClassifier(estimator=model, random_state=0)
    fitted = classifier.fit(X, rows % 2, groups=groups, sample_weight=rows + 1).estimator_
    spy = fitted[-1] if in_pipeline else fitted
    assert len(spy.rows_) == 160 and set(np.bincount(groups[spy.rows_])) == {0, 10}
    assert (spy.weights_ == spy.rows_ + 1).all()


def test_a_model_that_cannot_take_weights_refuses_them():
    X, y = np.arange(40.0)[:, None], np.arange(40) % 2
    with pytest.raises(bench.InputError, match="cannot take sample_weight"):
        bench.CautiousClassifier(estimator="knn").fit(X, y, sample_weight=np.ones(40))


def test_coverage_is_refused_where_too_many_new_rows_will_be_of_unseen_classes():
    y = np.concatenate([np.arange(170) % 2, np.arange(2, 32)])
    X = np.random.default_rng(0).normal(y[:, None], 1)
    with pytest.raises(bench.NotApplicable, match="30 of 200 rows are the only one of their class"):
        bench.CautiousClassifier("lac:epsilon=0.1", "knn").fit(X, y)
    assert bench.CautiousClassifier("lac:epsilon=0.4", "knn").fit(X, y).rule_


def test_a_pipeline_gives_sets_and_a_plain_search_goes_by_them():
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), bench.CautiousClassifier("top-k")).fit(X, y)
    order = np.argsort(-pipeline.predict_proba(X), axis=1)[:, :2]
    assert pipeline.predict(X, output="labels") == order.tolist()
    assert np.take_along_axis(pipeline.predict(X, output="sets"), order, axis=1).all()

    search = GridSearchCV(pipeline, {"cautiousclassifier__method": ["vacuous", "ndc"]}).fit(X, y)
    assert search.best_params_ == {"cautiousclassifier__method": "ndc"}
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(1.6 / 3 - 0.6 / 9)


def test_a_class_with_one_row_counts_as_a_miss_where_full_sets_would_hide_it():
    """A new row of a class that was never seen is in no set, however large."""
    rng = np.random.default_rng(0)
    y = np.r_[np.arange(1900) % 2, 2 + np.arange(100)]
    X = rng.normal(y.clip(max=1)[:, None], 0.6)
    classifier = bench.CautiousClassifier(
        "reject+coverage:level=0.9", "lda", calibration=0.5, random_state=0
    )
    seen = np.arange(20_000) % 2
    sets = classifier.fit(X, y).predict_set(rng.normal(seen[:, None], 0.6))
    assert 0.95 * sets[np.arange(len(seen)), seen].mean() > 0.89
