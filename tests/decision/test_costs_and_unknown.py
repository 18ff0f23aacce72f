import math

import numpy as np
import pandas as pd
import pytest
from samples import probabilities, write

import bench

PROBA, Y = probabilities(600, 3)
CLASSES = ["a", "b", "c"]
STRANGE = np.arange(600) % 25 == 0
LABELS = np.where(STRANGE, "oos", np.take(CLASSES, Y))
FRAME = pd.DataFrame(PROBA, columns=CLASSES)
TABLE = np.array([[0, 2, 9], [1, 0.5, 3], [20, 4, 0], [7, 8, 6]])
COSTS = pd.DataFrame(TABLE, [*CLASSES, "oos"], CLASSES).iloc[[2, 3, 0, 1], [1, 2, 0]]
PRICED = {"costs": COSTS, "review_cost": 1.5, "unknown": "oos"}


def cost_by_hand(sets, y):
    return np.mean(
        [TABLE[k, s.argmax()] if s.sum() == 1 else 1.5 for s, k in zip(sets, y, strict=True)]
    )


def test_least_cost_is_the_cheapest_action_of_each_row():
    sets = bench.decide("least-cost", FRAME, costs=COSTS, review_cost=1.5)
    for p, members in zip(PROBA, sets, strict=True):
        prices = [sum(p[truth] * TABLE[truth, answer] for truth in range(3)) for answer in range(3)]
        if min(prices) < 1.5:
            assert np.flatnonzero(members).tolist() == [np.argmin(prices)]
        else:
            assert members[np.argsort(p)[-2:]].all()
    assert 0.1 < (sets.sum(axis=1) == 1).mean() < 0.9


def test_with_no_table_it_is_chows_rule():
    single = bench.decide("least-cost", PROBA, review_cost=0.3).sum(axis=1) == 1
    assert (single == (PROBA.max(axis=1) > 0.7)).all()


def test_scores_count_unknown_labels_as_misses():
    @bench.metric
    def looked_up(y, sets):
        return sets[np.arange(len(y)), y]

    sets = bench.decide("ndc", PROBA)
    scores = bench.score(LABELS, sets, classes=CLASSES, **PRICED)
    hit = sets[np.arange(600), Y] & ~STRANGE
    assert scores["impr.acc"] == scores["looked-up"] == pytest.approx(hit.mean())
    assert scores["unknown.answered"] == np.mean(sets[STRANGE].sum(axis=1) == 1)
    assert scores["cost"] == pytest.approx(cost_by_hand(sets, np.where(STRANGE, 3, Y)))
    assert scores["worst.coverage"] == min(hit[name == LABELS].mean() for name in CLASSES)


@pytest.mark.parametrize("rule", ["reject", "ndc", "lac", "aps", "saps", "top-k-conformal"])
def test_exact_finds_the_least_cost(rule):
    best = bench.calibrate(f"{rule}+exact:metric=cost", FRAME, LABELS, **PRICED)
    curve = bench.curve(rule, FRAME, LABELS, metrics=["cost"], **PRICED)
    found = cost_by_hand(best.predict_set(FRAME), np.where(STRANGE, 3, Y))
    assert found == pytest.approx(curve["cost"].min())
    rough = bench.calibrate(f"{rule}+grid:metric=cost", FRAME, LABELS, **PRICED)
    assert found <= cost_by_hand(rough.predict_set(FRAME), np.where(STRANGE, 3, Y)) + 1e-12


@pytest.mark.parametrize("method", ["lac:epsilon=0.1", "mondrian:rule=(lac:epsilon=0.1)"])
def test_an_unknown_label_has_an_infinite_score(method):
    scores = np.where(STRANGE, np.inf, 1 - PROBA[np.arange(600), Y])
    threshold = np.sort(scores)[math.ceil(601 * 0.9) - 1]
    rule = bench.calibrate(method, FRAME, LABELS, unknown="oos", by=np.zeros(600))
    assert (rule.predict_set(FRAME, by=np.zeros(600)) == (threshold >= 1 - PROBA)).all()
    assert rule.guarantee == 0.9


@pytest.mark.parametrize(
    "method",
    ["aps", "raps", "saps", "class-conditional", "mapie", "temperature:rule=lac"],
)
def test_every_conformal_rule_allows_for_unknown_labels(method):
    proba, y = probabilities(8000, 4)
    y = np.where(np.arange(8000) % 25 == 0, 99, y)
    rule = bench.calibrate(method, proba[:4000], y[:4000], unknown=[99])
    assert bench.score(y[4000:], rule.predict_set(proba[4000:]), unknown=99)["impr.acc"] > 0.94


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("lac:epsilon=0.02", {}, "24 of 600 calibration rows have an unknown label"),
        ("ndc+coverage:level=0.98", {}, "Lower the level to 0.944"),
        ("lac", {"unknown": ["oos", "a"]}, "a is a class"),
        ("least-cost", {}, "needs costs"),
        ("ndc+exact:metric=cost", {}, "needs costs"),
        ("ndc+exact:metric=worst.segment", {}, "Give --by"),
        ("least-cost", {"costs": COSTS}, "what a review costs"),
        ("least-cost", {"costs": COSTS.drop(index="a"), "review_cost": 1}, "no row for a"),
        ("least-cost", {"costs": COSTS.replace(9, np.nan), "review_cost": 1}, "finite"),
    ],
)
def test_refusals(method, options, message):
    with pytest.raises(ValueError, match=message):
        bench.calibrate(method, FRAME, LABELS, **{"unknown": "oos"} | options)


@pytest.mark.slow
@pytest.mark.parametrize("corner", ["", "truth"])
def test_a_run_prices_its_sets_and_keeps_the_costs(corner, no_figures):
    FRAME.assign(y=LABELS).to_csv("p.csv", index=False)
    write("costs.csv", COSTS.to_csv(index_label=corner))
    options = {"proba": "p.csv", "methods": ["least-cost"], "jobs": 0, "rank_by": "cost"}
    bench.run(**options, **PRICED | {"costs": "costs.csv", "review_cost": 9})
    bench.run(**options, **PRICED | {"costs": "costs.csv"}, out="out")
    results = bench.Results.load("out")
    rows, sets = results.rows()["test"], results.sets(results.table["model"][0], "least-cost")
    assert (sets == bench.decide("least-cost", FRAME, **PRICED)[rows]).all()
    expected = cost_by_hand(sets, np.where(STRANGE, 3, Y)[rows])
    best = results.leaderboard().iloc[0]
    assert best["low"] < best["cost"] == pytest.approx(expected) and expected < best["high"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "design", [{}, {"folds": 3}, {"refit": True}, {"sweep": {"noise-all": [0.2]}}]
)
def test_unknown_rows_of_a_table_calibrate_and_test_but_do_not_train(design):
    FRAME.assign(y=LABELS).to_csv("t.csv", index=False)
    options = {"models": ["nbc"], "methods": ["vacuous", "lac:epsilon=0.2"], "jobs": 0}
    results = bench.run(data="t.csv", unknown="oos", keep="a", **options, **design)
    rows = results.rows()
    assert results.classes() == CLASSES and set(results.table["status"]) == {"ok"}
    assert not STRANGE[rows["train"]].any() and STRANGE[rows["calibration"]].any()
    assert ((results.labels() == -1) == STRANGE[rows["test"]]).all()
    vacuous = results.table.query("method == 'vacuous'").iloc[0]
    assert vacuous["impr.acc"] == pytest.approx(1 - STRANGE[rows["test"]].mean())


def test_the_classifier_takes_costs_and_unknown_labels():
    classifier = bench.CautiousClassifier("least-cost", "nbc", **PRICED).fit(PROBA, LABELS)
    assert classifier.classes_.tolist() == CLASSES
    expected = cost_by_hand(classifier.predict_set(PROBA), np.where(STRANGE, 3, Y))
    assert bench.scorer("cost")(classifier, PROBA, LABELS) == pytest.approx(-expected)


@pytest.mark.parametrize(
    ("classes", "text"),
    [
        (["a", "b"], "b,a,truth,remark\n0,5,b,rare\n2,0,a,common\n"),
        (["0", "1"], "truth,1,0,remark\n1,0,5,rare\n0,2,0,common\n"),
    ],
)
def test_a_file_of_costs_may_have_remarks_and_any_order(cli, classes, text):
    write("costs.csv", text)
    write("s.csv", "{0},{1},y\n1,0,{1}\n1,0,{1}\n0,1,{0}\n1,1,{0}\n".format(*classes))
    done = cli("score", "--sets=s.csv", "--costs=costs.csv", "--review-cost=1")
    assert done.stdout.partition("\n\n")[0].split()[-2:] == ["cost", "3.2500"]


def test_the_exact_curve_counts_unknown_labels_as_misses():
    curve = bench.curve("reject", FRAME, LABELS, unknown="oos")
    assert curve["impr.acc"].iloc[-1] == pytest.approx(1 - STRANGE.mean())


def test_an_unknown_label_with_no_costs_gets_each_answers_worst():
    with pytest.warns(UserWarning, match="costs its worst"):
        scores = bench.score([9] * 3, np.eye(3), unknown=9, costs=TABLE[:3], review_cost=1)
    assert scores["cost"] == (20 + 4 + 9) / 3
