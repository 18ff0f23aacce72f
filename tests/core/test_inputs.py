"""Segments, features, costs and unknown labels, wherever they are given."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import probabilities
from sklearn.datasets import load_iris

import bench

PROBA, Y = probabilities(300, 3)


@pytest.mark.parametrize("function", [bench.calibrate, bench.decide, bench.curve, bench.score])
def test_help_shows_each_input(function):
    for name in ("by", "unknown", "costs", "review_cost"):
        assert name in inspect.signature(function).parameters
        assert f"\n{name}\n    " in function.__doc__


def test_a_misspelt_input_is_refused():
    rule = bench.calibrate("argmax", PROBA, Y)
    with pytest.raises(TypeError, match="'bye'"):
        rule.predict_set(PROBA, bye=Y)
    with pytest.raises(TypeError, match="'cost'"):
        bench.score(Y, PROBA > 0.5, cost=1)


@pytest.mark.parametrize("method", ["by-first", "temperature:rule=by-first"])
def test_the_classifiers_rule_matches_features_by_name(method):
    @bench.rule(needs=["features"])
    def by_first(proba, features):
        return (proba > 0.5) | (features[:, :1] > 5.8)

    X, y = load_iris(return_X_y=True, as_frame=True)
    fitted = bench.CautiousClassifier(method, random_state=0).fit(X, y)
    fitted.rule_.save("rule.json")
    for rule in (fitted.rule_, bench.load("rule.json")):
        sets = rule.predict_set(fitted.predict_proba(X), features=X.iloc[:, ::-1])
        assert np.array_equal(sets, fitted.predict_set(X))
    with_text = bench.CautiousClassifier(method).fit(X.assign(site=["a", "b"] * 75), y)
    with pytest.raises(bench.InputError, match="site_a, site_b"):
        with_text.rule_.predict_set(PROBA[:150], features=X.assign(site="a"))


@pytest.mark.slow
def test_a_table_of_costs_is_saved_once_for_all_segments():
    proba, y = probabilities(200, 1000)
    costs = np.random.default_rng(0).integers(1, 9, (1000, 1000)) * (1 - np.eye(1000))
    by = np.arange(200) % 40
    rule = bench.calibrate(
        "mondrian:rule=least-cost", proba, y, by=by, costs=costs, review_cost=4.1
    )
    rule.save("rule.json")
    assert Path("rule.json").stat().st_size < 5e6
    expected = bench.decide("least-cost", proba, costs=costs, review_cost=4.1)
    assert 0 < np.mean(expected.sum(axis=1) == 1) < 1
    assert np.array_equal(bench.load("rule.json").predict_set(proba, by=by), expected)


def test_no_rule_is_saved_that_could_not_be_loaded(monkeypatch):
    monkeypatch.setattr("bench.decision.rule_file._MOST_BYTES", 5000)
    with pytest.raises(bench.InputError, match="fewer rows or segments"):
        bench.calibrate("mapie", PROBA, Y).save("rule.json")
    assert not Path("rule.json").exists()


def test_a_wrapper_passes_costs_on_even_if_it_learns_nothing():
    @bench.rule(wraps="rule")
    def sharpened(proba, *, rule="least-cost"):
        return bench.decide(rule, proba**2 / (proba**2).sum(axis=1, keepdims=True))

    sets = bench.decide("sharpened", PROBA, review_cost=0.2)
    assert np.array_equal(
        sets.sum(axis=1) == 1, (PROBA**2).max(axis=1) > 0.8 * (PROBA**2).sum(axis=1)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "change", [{"review_cost": 0.4}, {"costs": 2 - 2 * np.eye(3)}, {"by": "b"}]
)
def test_a_run_with_other_inputs_keeps_the_earlier_results(change, no_figures):
    table = pd.DataFrame(PROBA).add_prefix("p").assign(a=Y % 2, b=np.arange(300) % 2, y=Y)
    options = {"data": table, "methods": ["nbc/least-cost"], "out": "out", "jobs": 0}
    options |= {"review_cost": 0.3, "by": "a", "keep": "p0"}
    bench.run(**options), bench.run(**options)
    first = Path("out/results.csv").read_bytes()
    assert not Path("out/earlier").exists()
    bench.run(**options | change)
    assert Path("out/earlier/1/results.csv").read_bytes() == first
