"""Rare classes, groups, copies and times: what a split and a promise make of them."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from samples import probabilities
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV, GroupKFold

import bench
from bench.data.copies import copies_among, copies_among_outputs

PROBA, Y = probabilities(600, 3)
GROUPS = np.arange(600) // 10
LAC = ["lac:epsilon=0.1"]


def test_a_split_pays_no_regard_to_labels():
    one, other = (
        bench.run(data=(PROBA, y), models=["nbc"], methods=LAC, jobs=0).rows()
        for y in (Y, np.where(np.arange(600) < 3, np.arange(600), 3))
    )
    assert all(np.array_equal(one[part], other[part]) for part in one)


def test_the_classifier_stratifies_only_when_asked():
    y = np.r_[np.arange(2, 32), np.arange(570) % 2]
    for stratify in (False, True):
        fitted = bench.CautiousClassifier(LAC[0], "nbc", stratify=stratify).fit(PROBA, y)
        is_trained_on_all = (fitted.predict_proba(PROBA).max(axis=0) > 0).all()
        assert is_trained_on_all == stratify


def test_a_promise_rests_on_one_row_of_each_group_at_every_entry_point(cli):
    table = pd.DataFrame(PROBA).assign(patient=GROUPS, y=Y)
    table.to_csv("p.csv", index=False)
    rule = bench.calibrate(LAC[0], PROBA, Y, group=GROUPS)
    assert rule.calibration["rows"] == 60
    assert bench.calibrate("ndc+exact", PROBA, Y, group=GROUPS).calibration["rows"] == 600
    flags = "--proba=p.csv", "--group=patient"
    assert cli("calibrate", *flags, "--method", LAC[0], "--save=r.json").returncode == 0
    assert np.array_equal(bench.load("r.json").predict_set(PROBA), rule.predict_set(PROBA))
    assert "Drift" not in cli("predict", "r.json", *flags).stderr
    assert " 60 " in cli("score", "--rule=r.json", *flags).stdout
    assert "Give --group" in cli("score", "--rule=r.json", flags[0], "--drop=patient").stderr
    classifier = bench.CautiousClassifier(LAC[0], "nbc", calibration=0.5)
    assert classifier.fit(PROBA, Y, groups=GROUPS).rule_.calibration["rows"] == 30
    results = bench.run(proba="p.csv", group="patient", methods=LAC, calibration=0.5, jobs=0)
    held, tested = results.rows()["calibration"], results.rows()["test"]
    alone = bench.calibrate(LAC[0], PROBA[held], Y[held], group=GROUPS[held])
    assert np.array_equal(results.sets("given", LAC[0]), alone.predict_set(PROBA[tested]))


def test_a_test_files_groups_reach_the_intervals():
    table = pd.DataFrame(PROBA).assign(patient=GROUPS, y=Y)
    table[:300].to_csv("p.csv", index=False), table[300:].to_csv("t.csv", index=False)
    results = bench.run(proba="p.csv", test="t.csv", group="patient", methods=["ndc"], jobs=0)
    assert "by group" in results.compare().method


class Noting(ClassifierMixin, BaseEstimator):
    fitted_on: ClassVar = []

    def __init__(self, idle=0):
        self.idle = idle

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.fitted_on.append(np.asarray(X)[:, 0].astype(int))
        return self

    def predict(self, X):
        return np.zeros(len(X), dtype=int)

    def predict_proba(self, X):
        return np.full((len(X), 3), 1 / 3)


def test_groups_reach_an_inner_search():
    search = GridSearchCV(Noting(), {"idle": [0, 1]}, cv=GroupKFold(3))
    bench.CautiousClassifier("ndc+exact", search).fit(np.c_[GROUPS, PROBA], Y, groups=GROUPS)
    assert len(Noting.fitted_on) == 7
    assert all(set(np.bincount(groups)) == {0, 10} for groups in Noting.fitted_on)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"folds": 3}])
@pytest.mark.parametrize("kind", ["data", "proba"])
def test_copies_stay_in_one_part(kind, options):
    original = np.arange(600) % 200
    options = options | {kind: (PROBA[original], Y[original])}
    options |= {"models": ["nbc"]} if kind == "data" else {}
    parts = bench.run(methods=LAC, jobs=0, **options).rows().values()
    assert sum(len(set(original[rows])) for rows in parts) == 200


def test_the_classifier_calibrates_on_no_copy_of_a_training_row():
    original = np.arange(1200) % 200
    classifier = bench.CautiousClassifier(LAC[0], "cart").fit(PROBA[original], Y[original])
    new, truth = probabilities(2000, 3, 1)
    assert bench.score(truth, classifier.predict_set(new))["impr.acc"] > 0.85


def test_rows_that_repeat_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    lamps = rng.integers(2, size=(500, 7))
    assert copies_among(lamps) is None
    leaves = rng.integers(8, size=500)
    assert copies_among_outputs(PROBA[leaves], Y[:500], 3) is None
    assert copies_among(PROBA[np.arange(500) % 400]).tolist() == list(np.arange(500) % 400)


def promises(results):
    return [results.at(level).compare().display["guarantee"][0] for level in results.levels]


@pytest.mark.slow
def test_a_level_is_only_aimed_at_over_time_and_on_spoilt_test_rows():
    options = {"models": ["nbc"], "methods": LAC, "jobs": 0}
    by_time = bench.run(data=bench.Data(PROBA, Y, times=np.arange(600)), **options)
    assert promises(by_time) == ["≥ 0.9 aimed at"] and by_time.table["guarantee"].isna().all()
    for axis in ("shift", "missing", "noise-all"):
        swept = bench.run(data=(PROBA, Y), sweep={axis: [0, 0.01]}, **options)
        assert promises(swept) == ["≥ 0.9", "≥ 0.9 aimed at"]
    noisy = bench.run(data=(PROBA, Y), sweep={"noise": [0, 0.1]}, **options)
    assert promises(noisy) == ["≥ 0.9"] * 2


def test_equal_rows_of_a_run_get_their_own_random_numbers():
    proba = np.full((2000, 4), 0.25)
    results = bench.run(proba=(proba, np.arange(2000) % 4), methods=["random"], seeds=3, jobs=0)
    assert results.table["acc"].tolist() == pytest.approx([0.25] * 3, abs=0.04)
    assert results.sets("given", "random").mean(axis=0) == pytest.approx([0.25] * 4, abs=0.04)
