import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

import bench

RNG = np.random.default_rng(0)
Y = np.arange(200) % 2
NUMBERS = RNG.normal(size=(200, 2))
GAPS = np.where(np.column_stack([Y, Y * 0]), np.nan, NUMBERS)
MIXED = pd.DataFrame({"soil": pd.Categorical(np.where(Y, "sand", "clay")), "x": NUMBERS[:, 0]})
TEXTS = [f"{'good' if y else 'bad'} day {number}" for number, y in enumerate(Y)]
BOOSTED = HistGradientBoostingClassifier(max_iter=5, learning_rate=1, random_state=0)
READER = make_pipeline(CountVectorizer(), LogisticRegression())
TAKE_IT = {
    "missing values": (BOOSTED, GAPS),
    "categories by type": (BOOSTED, MIXED),
    "categories by place": (clone(BOOSTED).set_params(categorical_features=[0]), MIXED),
    "a pipeline": (
        make_pipeline(SimpleImputer(add_indicator=True), LogisticRegression(C=99)),
        GAPS,
    ),
    "texts": (READER, TEXTS),
    "a search over texts": (GridSearchCV(READER, {}, cv=2), TEXTS),
}
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def in_a_run(estimator, X, method="ndc:beta=2"):
    held = X[150:], Y[150:]
    options = {"models": [estimator], "methods": [method], "calibration": 0, "jobs": 0}
    results = bench.run(data=(X[:150], Y[:150]), test=held, **options)
    assert results.table["reason"].item() == ""
    return results.sets(results.table["model"].item(), method)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*repeat")
@pytest.mark.parametrize("case", TAKE_IT)
def test_an_estimator_that_can_take_the_rows_gets_them_untouched(case):
    estimator, X = TAKE_IT[case]
    expected = clone(estimator).fit(X[:150], Y[:150]).predict_proba(X[150:])
    fitted = bench.CautiousClassifier("ndc", estimator).fit(X[:150], Y[:150])
    assert np.array_equal(fitted.predict_proba(X[150:]), expected)
    assert np.array_equal(fitted.estimator_.predict_proba(X[150:]), expected)
    assert np.array_equal(in_a_run(estimator, X), bench.decide("ndc", expected, beta=2))
    relabelled = bench.CautiousClassifier("eclair", estimator).fit(X[:150], Y[:150])
    assert np.array_equal(relabelled.predict(X[150:]), Y[150:])


def test_a_pipeline_gets_its_own_kind_of_input():
    doubled = FunctionTransformer(lambda frame: frame.select(pl.col("x") * 2))
    for first, X in [
        (doubled, pl.DataFrame({"x": Y * 1.0})),
        (DictVectorizer(), [{"x": float(y)} for y in Y]),
    ]:
        fitted = bench.CautiousClassifier("lac", make_pipeline(first, LogisticRegression()))
        assert np.array_equal(fitted.fit(X, Y).predict(X), Y)


def test_a_frame_keeps_its_categories_in_a_run():
    table = MIXED.assign(y=Y)
    results = bench.run(data=table, keep="soil", models=[BOOSTED], methods=["argmax"], jobs=0)
    assert results.table[["acc", "details"]].values.tolist() == [[1, "{}"]]


@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), make_pipeline(StandardScaler(), LogisticRegression())]
)
@pytest.mark.parametrize("training", [GAPS, NUMBERS], ids=["in training", "only later"])
def test_one_that_cannot_take_missing_numbers_gets_medians_and_is_told(estimator, training):
    medians = np.nanmedian(training, axis=0)
    reference = clone(estimator).fit(np.where(np.isnan(training), medians, training), Y)
    expected = reference.predict_proba(np.where(np.isnan(GAPS), medians, GAPS))
    with pytest.warns(UserWarning, match="cannot take the rows as they are.*median"):
        found = bench.CautiousClassifier("ndc", estimator).fit(training, Y).predict_proba(GAPS)
    np.testing.assert_allclose(found, expected)


def test_text_is_encoded_only_for_one_that_names_no_column():
    encoded = np.column_stack([MIXED["x"], 1 - Y, Y])
    expected = LogisticRegression().fit(encoded, Y).predict_proba(encoded)
    with pytest.warns(UserWarning, match="one-hot"):
        fitted = bench.CautiousClassifier("ndc", LogisticRegression()).fit(MIXED, Y)
    np.testing.assert_allclose(fitted.predict_proba(MIXED), expected)
    too_few_bins = clone(BOOSTED).set_params(categorical_features=[0], max_bins=2)
    with pytest.raises(ValueError, match="cardinality"):
        bench.CautiousClassifier("ndc", too_few_bins).fit(MIXED.assign(soil=TEXTS), Y)


def test_a_built_in_model_does_not_apply_to_raw_texts():
    table = bench.run(data=(TEXTS, Y), methods=["nbc/argmax"], jobs=0).table
    assert table["status"].item() == "not applicable"


class Outsider:
    """Like CatBoost's classifier, it inherits nothing, and copies a parameter."""

    def __init__(self, columns=()):
        self.columns = list(columns)

    def get_params(self, deep=True):
        return {"columns": self.columns}

    def fit(self, X, y):
        assert isinstance(X, pd.DataFrame)
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.eye(2)[(X[self.columns[0]] == "sand").astype(int)]


def test_any_classifier_that_follows_the_protocol_will_do():
    estimator = Outsider(["soil"])
    assert np.array_equal(
        bench.CautiousClassifier("ndc", estimator).fit(MIXED, Y).predict(MIXED), Y
    )
    assert not hasattr(estimator, "classes_")
    assert np.array_equal(in_a_run(estimator, MIXED).argmax(axis=1), Y[150:])
    prefit = bench.CautiousClassifier("lac", estimator.fit(MIXED, Y), prefit=True).fit(MIXED, Y)
    assert prefit.estimator_ is estimator
    with pytest.raises(ValueError, match="a scikit-learn classifier"):
        bench.run(data="iris", models=[StandardScaler()])


def test_a_text_column_costs_an_estimator_none_of_its_missing_values():
    X = pd.DataFrame(GAPS, columns=["a", "b"]).assign(word=np.where(NUMBERS[:, 1] > 0, "p", "q"))
    with pytest.warns(UserWarning, match="one-hot encoded.$"):
        fitted = bench.CautiousClassifier("ndc", BOOSTED).fit(X[:150], Y[:150])
    assert np.isnan(fitted._fitted.model.prepare(X)[1, 0])
    assert np.array_equal(fitted.predict(X[150:]), Y[150:])


def test_a_frame_that_is_refused_for_its_type_or_its_names_is_offered_as_a_plain_one():
    fitted = bench.CautiousClassifier("ndc", Outsider(["soil"])).fit(pa.table(MIXED), Y)
    assert np.array_equal(fitted.predict(pa.table(MIXED)), Y)
    mixed_names = pd.DataFrame(NUMBERS).assign(age=Y * 9.0)
    assert np.array_equal(in_a_run(LogisticRegression(), mixed_names).argmax(axis=1), Y[150:])


@pytest.mark.parametrize("wrap", [lambda last: last, make_pipeline])
def test_an_outsider_survives_cloning(wrap):
    copy = clone(bench.CautiousClassifier("lac", wrap(Outsider(["soil"]))))
    assert (copy.method, repr(copy.estimator).startswith("Pipeline")) == (
        "lac",
        wrap is make_pipeline,
    )


def test_class_weights_in_a_search_name_the_users_classes():
    y = np.arange(200) % 3 + 1
    search = GridSearchCV(LogisticRegression(), {"class_weight": [{1: 50}]}, cv=2)
    fitted = bench.CautiousClassifier("argmax", search).fit(NUMBERS, y)
    np.testing.assert_allclose(
        fitted.predict_proba(NUMBERS), search.fit(NUMBERS, y).predict_proba(NUMBERS)
    )


def test_a_prefit_estimator_needs_probabilities():
    with pytest.raises(ValueError, match="CalibratedClassifierCV"):
        bench.CautiousClassifier("lac", LinearSVC().fit(NUMBERS, Y), prefit=True).fit(NUMBERS, Y)
