"""A run, `bench.calibrate`, the command line and the classifier fit the same rule."""

import builtins
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import probabilities

import bench

PROBA, Y = probabilities(900, 4)
CLASSES = list("abcd")
X = pd.DataFrame(PROBA, columns=CLASSES).assign(site=np.arange(900) % 2)
LABELS = np.where(np.arange(900) % 50, np.take(CLASSES, Y), "other")
INPUTS = {"unknown": "other", "review_cost": 0.3}


def stored(rule):
    """All that a saved rule holds, but when it was made."""
    rule.save("rule.json")
    lines = Path("rule.json").read_text().splitlines()
    return [line for line in lines if not line.strip().startswith(('"made"', '"sha256"'))]


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        "ndc+exact:metric=cost",
        "reject+risk:error=0.5",
        "raps:epsilon=0.2,last_label=randomized",
        "least-cost",
        "temperature:rule=(mondrian:rule=(lac:epsilon=0.2))",
    ],
)
def test_all_four_entry_points_give_the_same_rule(method, cli):
    known, test = slice(700), slice(700, None)
    data = bench.Data(X[known], LABELS[known], X[test], LABELS[test])
    refit = method == "least-cost"  # the classifier holds no rows out for it
    options = {"calibration": 0.5, "by": "site", **INPUTS}
    run = bench.run(data=data, models=["lda"], methods=[method], refit=refit, jobs=0, **options)
    classifier = bench.CautiousClassifier(method, "lda", random_state=0, **options)
    classifier.fit(X[known], LABELS[known])
    assert np.array_equal(classifier.predict_set(X[test]), run.sets("lda", method))
    assert classifier.rule_.params == json.loads(run.table["params"][0])

    held = run.rows()["calibration"]
    proba = pd.DataFrame(classifier.predict_proba(X.iloc[held]), columns=CLASSES)
    sites = X["site"].to_numpy()
    in_python = bench.calibrate(method, proba, LABELS[held], by=sites[held], **INPUTS)
    proba.assign(site=sites[held], y=LABELS[held]).to_parquet("held.parquet")
    flags = ["--proba=held.parquet", "--by=site", "--unknown=other", "--review-cost=0.3"]
    assert cli("calibrate", *flags, "--method", method, "--save=typed.json").returncode == 0
    assert stored(bench.load("typed.json")) == stored(in_python)
    assert refit or stored(classifier.rule_) == stored(in_python)
    sets = in_python.predict_set(classifier.predict_proba(X[test]), by=sites[test])
    assert np.array_equal(sets, run.sets("lda", method))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["knn:n_neighbors=1|30|200/lac:epsilon=0.2", "ncc:s=0.1|1|50"])
def test_a_run_and_the_classifier_choose_the_same_setting(method):
    data = bench.Data(X[:700], Y[:700], X[700:], Y[700:])
    run = bench.run(data=data, methods=[method], jobs=0)
    classifier = bench.CautiousClassifier(method, random_state=0).fit(X[:700], Y[:700])
    (row,) = run.table.to_dict("records")
    assert np.array_equal(classifier.predict_set(X[700:]), run.sets(row["model"], row["method"]))
    assert all(row[f"model.{key}"] == value for key, value in classifier.model_params_.items())


def test_a_run_leaves_the_import_function_of_its_caller_alone():
    seen = []

    @bench.rule
    def looking(proba):
        seen.append(builtins.__import__)
        return proba > 0.5

    bench.run(proba=(PROBA, Y), methods=["looking"], jobs=0)
    assert set(seen) == {builtins.__import__}
