"""Metrics that need more than the sets."""

from itertools import permutations

import numpy as np
import pytest
from samples import probabilities
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

import bench
from bench.builtin.methods.metrics.slabs import least_covered_run
from bench.builtin.methods.metrics.triage import aurc
from bench.core.labels import UNKNOWN
from bench.scoring.metrics import Context, Predictions

X, Y = load_wine(return_X_y=True)


def slab(hit, features, settings=""):
    sets = np.column_stack([hit, ~hit])
    name = f"worst.slab{settings}"
    return bench.score(np.zeros(len(hit), int), sets, metrics=name, features=features)[name]


@pytest.mark.parametrize("seed", range(8))
def test_the_least_covered_run_is_that_of_enumeration(seed):
    hits = np.random.default_rng(seed).random((4, 25)) < 0.7
    runs = [row[a:b].mean() for row in hits for a in range(25) for b in range(a + seed + 1, 26)]
    direction, start, stop = least_covered_run(hits, seed + 1)
    assert stop - start > seed and hits[direction, start:stop].mean() == min(runs)


def test_with_one_feature_and_all_rows_searched_it_is_mapies():
    """MAPIE 1.6's `worst_slab_coverage`, with covmetrics 0.1.2, gave these."""
    rng = np.random.default_rng(0)
    x = rng.random((500, 1))
    hit = rng.random(500) < 1 - 0.4 * x[:, 0]
    found = [slab(hit, x, f":search=1,share={share}") for share in (0.1, 0.3)]
    assert found == pytest.approx([0.6031746031746031, 0.725609756097561])


def test_it_finds_a_planted_slab_and_none_where_coverage_is_even():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(8000, 3)) * [1, 1000, 0]
    is_inside = abs(features[:, 0] + features[:, 1] / 1000) < 0.4
    assert slab(rng.random(8000) < np.where(is_inside, 0.5, 0.95), features) == pytest.approx(
        0.5, abs=0.04
    )
    assert slab(rng.random(8000) < 0.9, features) == pytest.approx(0.9, abs=0.03)


def area(proba, y):
    return bench.score(y, proba > 0, metrics="aurc", proba=proba)["aurc"]


def area_in_order(is_wrong):
    return np.mean(np.cumsum(is_wrong) / np.arange(1, len(is_wrong) + 1))


def test_aurc_is_the_mean_error_rate_of_the_surest_rows():
    proba, y = probabilities(300, 4)
    surest_first = np.argsort(-proba.max(axis=1))
    assert area(proba, y) == pytest.approx(area_in_order((proba.argmax(axis=1) != y)[surest_first]))
    tied = np.array([[0.9, 0.1], *[[0.7, 0.3]] * 3, [0.6, 0.4]])
    orders = [area_in_order([0, *middle, 1]) for middle in permutations([1, 0, 0])]
    assert area(tied, [0, 1, 0, 0, 1]) == pytest.approx(np.mean(orders))


@pytest.mark.slow
def test_its_interval_has_the_width_of_its_spread_over_samples():
    spread = np.std([area(*probabilities(500, 3, seed)) for seed in range(300)])
    options = {"methods": ["argmax"], "calibration": 0, "metrics": ["aurc"], "jobs": 0}
    each = [bench.run(proba=probabilities(500, 3, seed), **options) for seed in range(4)]
    widths = [np.ptp(one.intervals(metrics=["aurc"])[["low", "high"]].values) for one in each]
    assert np.mean(widths) == pytest.approx(3.92 * spread, rel=0.15)


@pytest.mark.slow
def test_a_run_gives_each_methods_own_probabilities_and_the_features(no_figures):
    @bench.metric(needs=["proba", "features"])
    def mixed(y, proba, features):
        return proba[np.arange(len(y)), y] * features[:, 0]

    methods = ["lac", "lda/argmax", "ncc", "ndc+grid:metric=worst.slab"]
    results = bench.run(
        data=(X, Y), models=["nbc"], methods=methods, metrics=["aurc"], jobs=0, out="out"
    )
    train, _, test = results.rows().values()
    proba = GaussianNB().fit(X[train], Y[train]).predict_proba(X[test])
    table = results.table
    assert set(table["status"]) == {"ok"}
    assert table["mixed"][0] == pytest.approx(mixed(Y[test], proba, X[test]).mean())
    assert table["aurc"][0] == pytest.approx(area(proba, Y[test]))
    assert table["mixed"][1] != table["mixed"][0] and np.isnan(table["mixed"][2])
    loaded = bench.Results.load("out").compare("mixed").table.set_index("method")
    assert loaded.loc["lac", "low"] < table["mixed"][0] < loaded.loc["lac", "high"]

    fitted = bench.CautiousClassifier("argmax", "nbc").fit(X[train], Y[train])
    assert bench.scorer("mixed")(fitted, X[test], Y[test]) == pytest.approx(table["mixed"][0])


def test_where_they_cannot_be_had_the_message_says_so():
    proba, y = probabilities(60, 3)
    with pytest.raises(ValueError, match=r"worst\.slab needs features"):
        bench.run(proba=(proba, y), rank_by="worst.slab")
    with pytest.raises(ValueError, match="Run again, with --metrics aurc"):
        bench.run(proba=(proba, y), methods=["argmax"], jobs=0).compare("aurc")
    with pytest.raises(ValueError, match="proba="):
        bench.score(y, proba > 0.3, metrics="aurc")
    with pytest.raises(ValueError, match="no exact curve"):
        bench.calibrate("ndc+exact:metric=worst.slab", proba, y, features=proba)


def test_a_rows_score_is_its_influence_on_the_area():
    proba, y = probabilities(400, 3)
    without = [area(np.delete(proba, row, 0), np.delete(y, row)) for row in range(0, 400, 10)]
    jackknife = 400 * area(proba, y) - 399 * np.array(without)
    assert np.median(abs(aurc(y, proba)[::10] - jackknife)) < 0.01


def test_the_rows_that_find_the_slab_do_not_score_it():
    rng = np.random.default_rng(0)
    found = [
        slab(rng.random(400) < 0.7, rng.normal(size=(400, 8)), ":search=0.5") for _ in range(25)
    ]
    assert np.nanmean(found) == pytest.approx(0.7, abs=0.06)


def test_a_label_that_the_model_does_not_know_has_no_probability():
    proba = np.array([[0.7, 0.3], [0.4, 0.6]])
    context = Context() | {"classes": ["a", "b"], "proba": proba}
    given = Predictions.of(np.array([1, UNKNOWN]), proba > 0.5, context=context)
    seen = given.with_class_for_unknown()
    assert seen.context["proba"][[0, 1], seen.y].tolist() == [0.3, 0]
