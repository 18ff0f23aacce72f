import json

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import bench
from bench.builtin.datasets import simulated


@pytest.mark.slow
def test_test_labels_change_no_parameter_and_no_set():
    data = simulated.simulated(0, train=150)

    def run_with(y_test):
        relabelled = bench.Data(data.X, data.y, data.X_test, y_test)
        return bench.run("simulated", data=relabelled, calibration=0.3, force=True, jobs=0)

    right, wrong = run_with(data.y_test), run_with(np.roll(data.y_test, 50))
    assert len(right.table) == 16
    assert right.table["params"].tolist() == wrong.table["params"].tolist()
    assert right.table["u65"].min() > 0.8
    assert wrong.table["u65"].max() < 0.3
    for model, method in right.table[["model", "method"]].values:
        assert np.array_equal(right.sets(model, method), wrong.sets(model, method))


def test_a_method_that_cannot_apply_does_not_fail_the_run(cli, no_figures):
    result = cli(
        "run", "--data", "iris", "--models", "nbc", "--methods", "argmax", "raps", "--jobs", 0
    )
    assert result.returncode == 0
    assert "Not ranked: raps" in result.stdout
    assert pd.read_csv("results/iris/results.csv")["status"].tolist() == ["ok", "not applicable"]


def test_every_resolved_parameter_is_kept_with_its_type(no_figures):
    methods = ["forest:n_estimators=3/ndc+threshold:p=0.6", "relabel:base=nbc/eclair", "ncc:s=2"]
    ran = bench.run(data="iris", methods=methods, out="out", jobs=0)
    for results in (ran, bench.Results.load("out")):
        tuned, masses, alone = (
            row.dropna().to_dict() for _, row in results.settings.iloc[:, 2:].iterrows()
        )
        beta = json.loads(results.table["params"][0])["beta"]
        assert tuned == {
            "rule": "ndc",
            "tuner": "threshold",
            "model.n_estimators": 3,
            "rule.beta": beta,
            "tuner.p": 0.6,
            "tuner.size": 2,
            "tuner.metric": "u65",
        }
        assert (masses["model.base"], masses["model.folds"], masses["rule.beta"]) == ("nbc", 5, 1)
        assert alone == {"rule": "", "tuner": "", "model.s": 2}
    assert pd.read_csv("out/results.csv")["tuner.p"][0] == 0.6


@pytest.mark.parametrize(
    ("fresh", "changes", "design"),
    [(True, True, "fresh"), (False, True, "resampled"), (True, False, "resampled")],
)
def test_a_dataset_declares_whether_its_draws_are_independent(fresh, changes, design):
    @bench.dataset(fresh=fresh)
    def drawn(seed):
        X = np.random.default_rng(seed * changes).random((60, 2))
        return X, np.arange(60) % 2

    results = bench.run(data="drawn:noise=0.1", methods=["nbc/argmax"], seeds=3, jobs=0)
    (facts,) = results.manifest["datasets"]
    assert facts["test_rows"] == design
    assert (facts["source"], facts["condition"]) == ("drawn", {"noise": 0.1})
    assert ("Nadeau" in results.compare().method) == (design == "resampled")


def test_a_metrics_bounds_hold_its_intervals_and_are_enforced():
    bench.metric(name="share.size", bounds=(0, 1))(lambda hit: hit)
    bench.metric(name="liar", bounds=(0, 1))(lambda size: size + 1)
    results = bench.run(data="iris", methods=["nbc/vacuous"], jobs=0)
    intervals = results.intervals().set_index("metric")
    assert intervals.loc["share.size"].tolist() == intervals.loc["impr.acc"].tolist()
    assert 0.8 < intervals.loc["share.size", "low"] < intervals.loc["share.size", "high"] == 1
    assert "scores 4, outside its bounds" in results.manifest["failures"]["metric liar"]


def test_a_parameter_that_json_cannot_hold_is_still_recorded():
    @bench.model
    def weighted(*, costs={(0, 1): 2.0, np.int64(2): 1.0}):  # noqa: B006, B008
        return GaussianNB()

    settings = bench.run(data="iris", methods=["weighted/argmax"], jobs=0).settings
    assert json.loads(settings["model.costs"].item()) == {"(0, 1)": 2, "2": 1}
