"""Every public function takes any library's frames, tensors and labels in the same way."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import probabilities

import bench

NAMES = np.array(["zebra", "ant", "moth"])
PROBA, Y = probabilities(80, 3)
SETS = bench.calibrate("lac:epsilon=0.2", PROBA, Y).predict_set(PROBA)
FRAMES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "batch": pa.record_batch,
}
any_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)


def columns(values, order=(0, 1, 2)):
    return {str(NAMES[place]): values[:, place] for place in order}


@pytest.mark.slow
@any_frame
def test_a_frame_of_outputs_is_matched_by_name(frame):
    straight, turned = frame(columns(PROBA)), frame(columns(PROBA, (2, 0, 1)))
    y = frame({"y": NAMES[Y]})["y"]
    rule = bench.calibrate("lac:epsilon=0.2", straight, y)
    assert rule.classes == NAMES.tolist()
    assert np.array_equal(rule.predict_set(turned), SETS)
    sets = frame(columns(SETS, (1, 2, 0)))
    assert bench.score(y, sets, metrics="u65") == bench.score(Y, SETS, metrics="u65")
    assert bench.curve("ndc", turned, y, classes=NAMES).equals(bench.curve("ndc", PROBA, Y))
    with pytest.warns(UserWarning, match="repeat"):
        ran = bench.run(proba=(straight, y), test=(turned, y), methods=["lac:epsilon=0.2"], jobs=0)
    assert np.array_equal(ran.sets("given", "lac:epsilon=0.2"), SETS)
    with pytest.raises(ValueError, match="are not the classes"):
        rule.predict_set(frame({"a": Y, "b": Y, "c": Y}))


def test_names_that_polars_made_up_are_places():
    rule = bench.calibrate("lac:epsilon=0.2", pl.DataFrame(PROBA), NAMES[Y], classes=NAMES)
    assert np.array_equal(rule.predict_set(pl.DataFrame(PROBA)), SETS)


@pytest.mark.slow
@any_frame
def test_a_frame_of_features_is_matched_by_name(frame):
    def part(rows, order=(0, 1, 2), **more):
        return frame(columns(PROBA[rows], order) | {"text": NAMES[Y[rows] // 2]} | more)

    train, test = slice(50), slice(50, None)
    reference = pd.DataFrame(columns(PROBA) | {"text": NAMES[Y // 2]})
    classifier = bench.CautiousClassifier("ndc")
    expected = classifier.fit(reference[train], Y[train]).predict_set(reference[test])
    assert np.array_equal(classifier.fit(part(train), Y[train]).predict_set(part(test)), expected)
    with pytest.raises(ValueError, match="feature names"):
        classifier.predict_set(part(test, (2, 1, 0)))

    options = {"methods": ["logistic/ndc"], "calibration": 0, "jobs": 0}
    for data, held in [
        ((part(train), Y[train]), (part(test, (2, 1, 0)), Y[test])),
        (part(train, y=Y[train]), part(test, (2, 1, 0), y=Y[test])),
    ]:
        results = bench.run(data=data, test=held, **options)
        assert np.array_equal(results.sets("logistic", "ndc"), expected)


def test_tensors():
    torch = pytest.importorskip("torch")
    live = torch.tensor(PROBA, requires_grad=True)
    rule = bench.calibrate("lac:epsilon=0.2", live, torch.tensor(Y))
    assert np.array_equal(rule.predict_set(live), SETS)
    assert np.array_equal(rule.predict_set(list(live)), SETS)
    coarse = live.to(torch.bfloat16)
    expected = bench.decide("ndc", np.array(coarse.tolist()))
    assert np.array_equal(bench.decide("ndc", coarse), expected)
    assert np.array_equal(bench.Masses(torch.eye(3), live).mass, PROBA)
    fitted = bench.CautiousClassifier("ndc").fit(live, torch.tensor(Y))
    expected = bench.CautiousClassifier("ndc").fit(PROBA, Y).predict_set(PROBA)
    assert np.array_equal(fitted.predict_set(live), expected)


@pytest.mark.parametrize(
    "y",
    [NAMES[Y][:, None], np.eye(3)[Y], pd.get_dummies(NAMES[Y]), pl.DataFrame({"y": NAMES[Y]})],
    ids=["column", "one-hot", "named one-hot", "frame"],
)
def test_labels_as_a_column_or_one_hot(y):
    expected = bench.score(Y, SETS, metrics="u65")
    assert bench.score(y, SETS[:, :, None], classes=NAMES, metrics="u65") == expected
    rule = bench.calibrate("lac:epsilon=0.2", PROBA, y, classes=NAMES)
    assert np.array_equal(rule.predict_set(PROBA), SETS)
    data = bench.Data(PROBA[:40], y[:40], PROBA[40:], y[40:], classes=NAMES)
    assert np.array_equal(bench.run(data=data, methods=["nbc/argmax"], jobs=0).labels(), Y[40:])


def test_a_classifier_takes_one_hot_labels():
    expected = bench.CautiousClassifier("ndc").fit(PROBA, Y).predict_set(PROBA)
    fitted = bench.CautiousClassifier("ndc").fit(PROBA, np.eye(3)[Y])
    assert np.array_equal(fitted.predict_set(PROBA), expected)
    assert bench.scorer()(fitted, PROBA, np.eye(3)[Y]) == bench.score(Y, expected)["u65"]
    with pytest.raises(ValueError, match="No label"):
        bench.scorer()(fitted, PROBA, NAMES[Y])


@pytest.mark.parametrize(
    ("y", "sets", "message"),
    [
        (PROBA, SETS, "not one-hot"),
        (np.eye(4)[Y], SETS, "4 columns, for 3 classes"),
        (Y, np.dstack([SETS, SETS]), r"pick one, as in \[:, :, 0\]"),
    ],
)
def test_what_has_no_one_reading_is_refused(y, sets, message):
    with pytest.raises(ValueError, match=message):
        bench.score(y, sets)


def test_a_frames_column_that_is_no_rows_label_gets_a_warning():
    frame = pd.DataFrame({"cat": [1, 0], "dog": [0, 1], "extra": [-1, 1]})
    y = ["cat", "dog"]
    with pytest.warns(UserWarning, match="taken as a class: extra"):
        bench.score(y, frame.abs())
    with pytest.warns(UserWarning, match="taken as a class: extra"):
        bench.calibrate("conformal:epsilon=0.5", frame, y)
    with pytest.warns(UserWarning, match="taken as a class: extra"):
        bench.run(logits=(frame, y), test=(frame + 1, y), methods=["argmax"], jobs=0)


def test_numbered_columns_that_could_be_other_classes_get_a_warning():
    frame = pd.DataFrame(np.eye(3))
    rule = bench.calibrate("argmax", frame[[2, 0, 1]], [0, 1, 2])
    with pytest.warns(UserWarning, match="taken by place"):
        rule.predict_set(frame)


def test_one_hot_test_labels_stand_for_the_training_classes():
    y = np.arange(60) % 3
    X = np.random.default_rng(0).normal(9 * y[:, None], 1, (60, 2))
    test = X[30:], np.eye(3)[y[30:]]
    results = bench.run(data=(X[:30], y[:30] + 1), test=test, methods=["nbc/argmax"], jobs=0)
    assert results.table["acc"].item() == 1
