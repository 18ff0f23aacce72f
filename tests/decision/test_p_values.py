"""`@bench.conformal`, `Calibration` and `Predictor.p_values`."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from crepes import ConformalClassifier
from samples import ROOT, plugin, probabilities

import bench

PROBA, Y = probabilities(599, 5)
TEST, _ = probabilities(400, 5, 1)
SITES = np.arange(599) % 3


def gap(proba):
    return proba.max(axis=1, keepdims=True) - proba


@pytest.fixture
def margin():
    bench.conformal(name="margin")(gap)


def by_counting(true_scores, scores):
    return (1 + (true_scores >= scores[..., None]).sum(axis=-1)) / (len(true_scores) + 1)


@pytest.mark.parametrize("kind", ["smooth", "coarse"])
@pytest.mark.parametrize(("rule", "score"), [("lac", lambda p: 1 - p), ("margin", gap)])
def test_p_values_are_those_of_crepes(margin, rule, score, kind):
    (proba, y), (test, _) = probabilities(300, 5, 0, kind), probabilities(50, 5, 1, kind)
    crepes = ConformalClassifier().fit(score(proba)[np.arange(300), y])
    expected = crepes.predict_p(score(test), smoothing=False)
    np.testing.assert_allclose(bench.calibrate(rule, proba, y).p_values(test), expected)


def test_each_class_is_counted_among_its_own_rows():
    found = bench.calibrate("class-conditional", PROBA, Y).p_values(TEST)
    for k in range(5):
        np.testing.assert_allclose(found[:, k], by_counting(-PROBA[k == Y, k], -TEST[:, k]))


def test_the_score_of_coverage_is_the_entry_value():
    """For ndc it is β² = Σ over the likelier classes of (their p − p) / p."""

    def squared_beta(proba):
        return np.maximum(proba[:, None] - proba[..., None], 0).sum(axis=2) / proba

    expected = by_counting(squared_beta(PROBA)[np.arange(599), Y], squared_beta(TEST))
    found = bench.calibrate("ndc+coverage:level=0.9", PROBA, Y).p_values(TEST)
    np.testing.assert_allclose(found, expected)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["smooth", "coarse"])
@pytest.mark.parametrize("n_unknown", [0, 20])
@pytest.mark.parametrize(
    "method",
    [
        *(
            f"{rule}epsilon=0.2"
            for rule in [
                "lac:",
                "class-conditional:",
                "clustered:",
                "aps:",
                "raps:",
                "saps:",
                "margin:",
            ]
        ),
        "top-k-conformal:epsilon=0.2",
        "aps:epsilon=0.2,last_label=randomized",
        "ndc+coverage:level=0.8",
        "reject+coverage:level=0.8",
        "top-k+coverage:level=0.8",
        "temperature:rule=(margin:epsilon=0.2)",
        "mondrian:rule=(class-conditional:epsilon=0.2)",
    ],
)
def test_the_set_holds_the_p_values_above_epsilon_and_both_are_saved(
    margin, method, n_unknown, kind
):
    (proba, y), (test, _) = probabilities(599, 5, 0, kind), probabilities(400, 5, 1, kind)
    y = np.where(np.arange(599) < n_unknown, 9, y)
    rule = bench.calibrate(method, proba, y, unknown=9, by=SITES)
    p_values = rule.p_values(test, by=SITES[:400])
    assert np.array_equal(p_values > 0.2, rule.predict_set(test, by=SITES[:400]))
    rule.save("rule.json")
    for copy in (bench.load("rule.json"), pickle.loads(pickle.dumps(rule))):
        assert np.array_equal(copy.p_values(test, by=SITES[:400]), p_values)


def test_a_p_value_that_equals_epsilon_is_left_out():
    calibration = bench.Calibration(np.arange(9))
    for tenths in range(1, 10):
        is_within = np.arange(10) <= calibration.threshold(tenths / 10)
        assert np.array_equal(calibration.p_values(np.arange(10)) > tenths / 10, is_within)
        assert is_within.sum() == 10 - tenths


def test_a_saved_rule_takes_under_ten_bytes_for_each_score():
    bench.calibrate("aps", *probabilities(20_000, 5)).save("rule.json")
    assert Path("rule.json").stat().st_size < 10 * 20_000


@pytest.mark.slow
@pytest.mark.parametrize("split_ties", [False, True])
@pytest.mark.parametrize("n_classes", [6, 300])
def test_a_score_by_rank_is_the_same_score_by_class(n_classes, split_ties):
    @bench.conformal(split_ties=split_ties)
    def by_rank(ranked, *, weight=0.0123):
        return ranked.total + weight * ranked.rank + ranked.uniform * ranked.top

    @bench.conformal(needs=["uniform"])
    def by_class(proba, uniform, *, weight=0.0123):
        others, own = proba[:, None], proba[..., None]
        is_ahead = (others > own) | (
            (others == own) & np.tri(n_classes, k=-1, dtype=bool) & split_ties
        )
        total = (others * is_ahead).sum(axis=2) + proba
        return total + weight * (1 + is_ahead.sum(axis=2)) + uniform * proba.max(axis=1)[:, None]

    (proba, y), (test, _) = (probabilities(150, n_classes, seed, "coarse") for seed in (0, 1))
    test = 0.999 * test + 0.001 / n_classes  # so that no row is a calibration row too
    for epsilon in (0.02, 0.3):
        quick, plain = (
            bench.calibrate(name, proba, y, epsilon=epsilon) for name in ("by-rank", "by-class")
        )
        assert np.array_equal(quick.predict_set(test), plain.predict_set(test))
        assert np.array_equal(quick.p_values(test), plain.p_values(test))


@pytest.mark.slow
def test_a_strangers_score_is_a_rule_like_any_other(cli, no_figures):
    code = "@bench.conformal\ndef shortfall(proba, *, power=1.0): return (1 - proba) ** power"
    file = plugin("mine.py", code)
    assert cli("check", file).returncode == 0
    methods = ["shortfall:epsilon=0.2,power=3", "lac:epsilon=0.2", "shortfall+exact", "lac+exact"]
    results = bench.run(proba=(PROBA, Y), methods=methods, plugins=[file])
    assert results.table["guarantee"].fillna(0).tolist() == [0.8, 0.8, 0, 0]
    for mine, lac in (methods[:2], methods[2:]):
        assert np.array_equal(results.sets("given", mine), results.sets("given", lac))


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda proba: proba > 0.5, "must give numbers"),
        (lambda proba: proba[:, 0], "must give numbers"),
        (lambda proba: np.where(proba > 0.9, np.nan, proba), "no NaN"),
        (lambda ranked: ranked.proba, "falls from one rank to the next"),
    ],
)
def test_a_score_that_breaks_the_contract_is_refused(score, message):
    bench.conformal(name="bad")(score)
    with pytest.raises(RuntimeError, match=message):
        bench.calibrate("bad", PROBA, Y)


def test_a_rule_with_no_p_values_says_why():
    for method in ("ndc+exact", "mapie", "temperature:rule=utility"):
        with pytest.raises(bench.InputError, match="keeps no calibration scores"):
            bench.calibrate(method, PROBA, Y).p_values(TEST)
    zipfile.ZipFile(ROOT / "tests/fixtures/rules-v3/of-each-kind.zip").extractall()
    for name in ("lac", "raps", "coverage", "temperature"):
        with pytest.raises(bench.InputError, match=r"saved before version 0\.2"):
            bench.load(f"{name}.json").p_values(TEST)


@pytest.mark.parametrize("n_classes", [10, 100])
@pytest.mark.parametrize(
    "score",
    [
        lambda ranked: ranked.proba.cumsum(axis=1),
        lambda ranked: ranked.proba[:, :1] - ranked.proba,
        lambda ranked: -ranked.proba[:, ::-1].cumsum(axis=1)[:, ::-1],
    ],
)
def test_a_users_score_may_look_across_the_ranks(score, n_classes):
    bench.conformal(name="across")(score)
    (proba, y), (test, truth) = probabilities(3000, n_classes), probabilities(3000, n_classes, 1)
    sets = bench.calibrate("across:epsilon=0.1", proba, y).predict_set(test)
    assert sets[np.arange(3000), truth].mean() == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("rule", ["lac", "class-conditional", "clustered", "raps"])
def test_every_score_refuses_a_level_that_unknown_labels_put_out_of_reach(rule):
    with pytest.raises(bench.NotApplicable, match="cannot be reached"):
        bench.calibrate(rule, PROBA, np.where(np.arange(599) % 10, Y, 9), unknown=9)
