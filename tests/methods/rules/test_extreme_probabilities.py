"""Overconfident models, zeros, and rows that no set can cover."""

import numpy as np
import pytest
from samples import draw_labels, probabilities
from scipy.special import softmax

import bench


def overconfident(n_rows, seed):
    """The ranks are those of honest probabilities, but most are far below 1e-16."""
    honest, y = probabilities(n_rows, 15, seed)
    return softmax(40 * np.log(honest), axis=1), y


def top_three(n_rows, seed, n_classes=15):
    rng = np.random.default_rng(seed)
    proba = rng.dirichlet(np.full(n_classes, 0.1), n_rows)
    y = draw_labels(proba, rng)
    proba[proba < np.sort(proba, axis=1)[:, [-3]]] = 0
    return proba / proba.sum(axis=1, keepdims=True), y


@pytest.mark.parametrize(
    "method",
    [
        "lac",
        "class-conditional",
        "clustered",
        "aps",
        "aps:last_label=randomized",
        "raps:penalty=0,free=1",
        "temperature:rule=lac",
    ],
)
def test_rounding_ties_no_classes(method):
    (proba, y), (new, truth) = overconfident(3000, 0), overconfident(3000, 1)
    scores = bench.score(truth, bench.calibrate(method, proba, y).predict_set(new))
    assert 0.93 < scores["impr.acc"] < 0.97 and scores["size"] < 10


def test_zeros_do_not_drive_the_temperature_up():
    (proba, y), (new, truth) = top_three(3000, 0), top_three(3000, 1)
    plain, softened = (
        bench.score(truth, bench.calibrate(method, proba, y).predict_set(new))["u65"]
        for method in ("utility", "temperature:rule=utility")
    )
    assert softened > plain - 0.005


@pytest.mark.parametrize("rule", ["lac", "aps", "top-k-conformal"])
def test_too_many_zeros_are_named_as_the_cause_of_full_sets(rule, recwarn):
    proba, y = top_three(2000, 0)
    assert bench.calibrate(rule, proba, y, epsilon=0.3).calibration["size"] < 4
    assert not recwarn
    with pytest.warns(UserWarning, match="the true class has probability 0, too many"):
        assert bench.calibrate(rule, proba, y, epsilon=0.02).calibration["size"] == 15


@pytest.mark.parametrize("score", ["aps", "raps"])
def test_mapies_adaptive_scores_only_aim_at_their_level(score):
    rule = bench.calibrate(f"mapie:score={score}", *probabilities(500, 4))
    assert rule.guarantee is None and "only aimed at" in rule.promise


def with_strangers(n_rows, n_unknown):
    proba, y = probabilities(n_rows, 4)
    return proba, np.where(np.arange(n_rows) < n_unknown, 9, y)


@pytest.mark.parametrize(
    "method", ["lac:epsilon=0.1", "ndc+coverage:level=0.9", "clustered:epsilon=0.1"]
)
def test_a_lucky_sample_gets_no_promise(method):
    """Clopper and Pearson's bound on 5 in 100 is 10.2%, and on 4 in 100 it is 8.9%."""
    with pytest.raises(bench.NotApplicable, match="cannot be reached"):
        bench.calibrate(method, *with_strangers(100, 5), unknown=9)
    assert bench.calibrate(method, *with_strangers(100, 4), unknown=9).calibration["rows"] == 100


def test_clustered_makes_up_for_unknown_labels():
    proba, y = with_strangers(8000, 400)
    rule = bench.calibrate("clustered:epsilon=0.1", proba, y, unknown=9)
    assert rule.calibration["coverage"] == pytest.approx(0.9, abs=0.01)


def test_mondrian_refuses_where_full_sets_would_not_keep_its_promise():
    proba, y = with_strangers(2000, 200)
    by = np.where(np.arange(2000) < 500, "south", "north")
    with pytest.raises(bench.NotApplicable, match="In the segment 'south'"):
        bench.calibrate("mondrian:rule=(lac:epsilon=0.2)", proba, y, by=by, unknown=9)
    by = np.where(np.arange(1800) < 3, "south", "north")
    with pytest.raises(bench.NotApplicable, match="In the segment 'south'"):
        bench.calibrate("mondrian:rule=(reject+review:share=0.1)", proba[200:], y[200:], by=by)
