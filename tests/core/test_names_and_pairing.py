import numpy as np
import pandas as pd
import pytest
from samples import probabilities
from sklearn.linear_model import LogisticRegression

import bench
from bench.core.names import match

PROBA, Y = probabilities(200, 3)
NAMES = np.array(["zebra", "ant", "moth"])
SHUFFLED = np.random.default_rng(0).permutation(200)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize(
    ("names", "among", "places"),
    [
        (["CAT", " cat", "Big  Dog", "bird"], ["cat", "big dog"], [0, 0, 1, -1]),
        (["cat", "Cat", "CAT"], ["Cat", "cat"], [1, 0, -1]),
        ([117, "0117", "00117", 38.0], ["0117", "117", "038"], [1, 0, -1, 2]),
        (["a", "A"], ["A", "B"], [-1, 0]),
        (["a", "b"], ["A", "B"], [0, 1]),
        (["TRUE", "class.1", "A+", "-1"], [True, "class 1", "A", 1], [0, 1, -1, -1]),
    ],
)
def test_the_strictest_comparison_that_finds_a_name_counts(names, among, places):
    assert match(names, among) == places


@pytest.mark.parametrize(
    ("labels", "n_classes"), [(["0117", "117", "038"], 3), (["Cat", "cat ", "dog"], 2)]
)
def test_the_classifier_tells_codes_from_spellings(labels, n_classes):
    X, y = 5.0 * Y[:, None], np.take(labels, Y)
    fitted = bench.CautiousClassifier("argmax", LogisticRegression()).fit(X, y)
    assert (len(fitted.classes_), bench.scorer("acc")(fitted, X, y)) == (n_classes, 1)
    declared = pd.Series(y, dtype="category")
    assert len(fitted.fit(X, declared).classes_) == 3


def test_categories_and_segments_are_matched_to_those_that_were_seen():
    sites = np.where(SHUFFLED % 2, "North", "South")
    fitted = bench.CautiousClassifier("argmax").fit(pd.DataFrame({"site": sites}), SHUFFLED % 2)
    assert fitted.predict(pd.DataFrame({"site": ["NORTH", "south "]})).tolist() == [1, 0]
    rule = bench.calibrate("mondrian", PROBA, Y, by=[sites[0].upper(), *sites[1:]])
    sets = rule.predict_set(PROBA, by=sites)
    assert np.array_equal(rule.predict_set(PROBA, by=np.char.lower(sites)), sets)
    assert not sets.all()


def test_numbered_costs_go_by_name_when_the_classes_are_those_numbers():
    costs = pd.DataFrame([[0, 1, 2], [3, 0, 4], [5, 6, 0]])
    answers = PROBA.argmax(axis=1)
    sets = np.eye(3)[answers][:, [2, 0, 1]]
    scores = bench.score(Y, sets, classes=[2, 0, 1], costs=costs, review_cost=1)
    assert scores["cost"] == pytest.approx(costs.to_numpy()[Y, answers].mean())


@pytest.mark.parametrize("index", [pd.RangeIndex(200, name="id"), pd.Index(np.arange(200) * 7)])
def test_pandas_objects_with_the_same_index_are_paired_by_it(index):
    outputs, y = pd.DataFrame(PROBA, index, NAMES), pd.Series(NAMES[Y], index)
    sites, mixed = pd.Series(Y[::-1] % 2, index), y.iloc[SHUFFLED]
    rule = bench.calibrate("mondrian", outputs, y, by=sites)
    other = bench.calibrate("mondrian", outputs, mixed, by=sites[::-1])
    sets = other.predict_set(outputs, by=sites[::-1])
    assert np.array_equal(sets, rule.predict_set(outputs, by=sites))
    assert (
        bench.score(mixed, pd.DataFrame(sets, index, NAMES))["impr.acc"]
        == sets[range(200), Y].mean()
    )
    for source in ("proba", "data"):
        options = {"methods": ["argmax" if source == "proba" else "nbc/argmax"], "jobs": 0}
        first, second = (
            bench.run(**{source: (outputs, own)}, **options).table for own in (y, mixed)
        )
        assert first["acc"].item() == second["acc"].item()
    fits = (bench.CautiousClassifier("argmax").fit(outputs, own) for own in (y, mixed))
    assert np.array_equal(*(fitted.predict_proba(outputs) for fitted in fits))


@pytest.mark.slow
@pytest.mark.parametrize("role", ["times", "groups"])
@pytest.mark.parametrize(("n_known", "n_given"), [(200, 200), (150, 150), (150, 200)])
def test_times_and_groups_are_paired_as_the_labels_are(role, n_known, n_given):
    index = pd.Index(np.arange(200) * 7, name="id")
    X, y = pd.DataFrame(PROBA, index), pd.Series(Y, index)
    test = (X.iloc[n_known:], y.iloc[n_known:]) if n_known < 200 else ()
    values = pd.Series(np.arange(200) // 10, index).iloc[:n_given]

    def parts(given):
        data = bench.Data(X.iloc[:n_known], y.iloc[:n_known], *test, **{role: given})
        results = bench.run(data=data, methods=["nbc/argmax"], jobs=0)
        return {part: rows.tolist() for part, rows in results.rows().items()}

    assert parts(values.sample(frac=1, random_state=0)) == parts(values.to_numpy())


def test_groups_go_by_place_where_each_table_counts_its_own_rows():
    X, groups = pd.DataFrame(PROBA), pd.Series(np.arange(200) // 10)
    data = bench.Data(X[:150], Y[:150], X[150:].reset_index(drop=True), Y[150:], groups=groups)
    rows = bench.run(data=data, methods=["nbc/argmax"], jobs=0).rows()
    assert set(groups[rows["train"]]).isdisjoint(groups[rows["calibration"]])


def test_an_index_that_may_or_may_not_pair_the_rows_is_refused():
    outputs = pd.DataFrame(PROBA)
    with pytest.raises(ValueError, match=r"cannot be paired.*to_numpy"):
        bench.calibrate("lac", outputs, pd.Series(Y, SHUFFLED))
    left_from_a_split = bench.calibrate("lac", outputs, pd.Series(Y, SHUFFLED * 5))
    assert left_from_a_split.calibration == bench.calibrate("lac", PROBA, Y).calibration


@pytest.mark.parametrize("classes", [None, NAMES, np.array([5, 1, 0])])
@pytest.mark.parametrize("method", ["lac:epsilon=0.4", "argmax", "top-k:k=2", "top-k:k=3"])
def test_score_reads_what_predict_labels_gives(method, classes):
    y = Y if classes is None else classes[Y]
    rule = bench.calibrate(method, PROBA, y, classes=classes)
    metrics = ["acc", "u65", "impr.acc", "size"]
    expected = bench.score(Y, rule.predict_set(PROBA), metrics=metrics)
    for given in ({}, {"classes": classes}):
        assert bench.score(y, rule.predict_labels(PROBA), metrics=metrics, **given) == expected


def test_lists_that_could_be_masks_or_labels_are_refused():
    with pytest.raises(ValueError, match="masks or lists"):
        bench.score([0, 0, 0], [[0, 1]] * 3)
    assert bench.score([0, 0, 0], [[0, 1]] * 3, classes=range(3))["impr.acc"] == 1
    assert bench.score([0, 0, 0], [{0, 1}] * 3)["impr.acc"] == 1
    assert bench.score([0, 0, 0], [[False, True]] * 3)["impr.acc"] == 0
    assert bench.score([0, 0], [[0, 1], [1, 1]])["impr.acc"] == 0.5
    with pytest.raises(ValueError, match="the sets hold x, z, but the classes are a, b"):
        bench.score(["a", "b"], [["x"], ["z"]])
