"""What an interval allows for: the calibration draw, the class mix, a minimum and idle seeds."""

from dataclasses import replace

import numpy as np
import oracles
import pandas as pd
import pytest
from runs import answered, publish, run_staged, run_with_right_answers
from samples import probabilities
from scipy import stats

import bench
from bench.scoring.metrics import Grouped
from bench.scoring.result_rows import broken_rows
from bench.scoring.variation import Bounds, bounds_of_lowest
from benchmarks import intervals, promises

LAC = "lac:epsilon=0.1"
INTERVAL = ["low", "high"]


def reach(results, metric):
    return np.ptp(results.leaderboard(metric).loc[0, INTERVAL].to_numpy()) / 2


@pytest.mark.slow
def test_the_luck_of_calibration_is_that_of_a_bootstrap_by_hand():
    (proba, y), test = probabilities(100, 5), probabilities(5000, 5, seed=1)
    scores = proba[np.arange(100), y]
    draws = np.sort(np.random.default_rng(0).choice(scores, (2000, 100)), axis=1)
    sizes = [(test[0] >= cut).sum(axis=1).mean() for cut in draws[:, 9]]
    size = (test[0] >= np.sort(scores)[9]).sum(axis=1).mean()
    by_hand = 1.97 * np.sqrt(np.mean((sizes - size) ** 2))

    options = {"proba": (proba, y), "test": test, "methods": [LAC], "jobs": 0}
    without, resampled = (bench.run(resamples=n, **options) for n in (0, 1000))
    expected = np.hypot(reach(without, "size"), by_hand)
    assert reach(resampled, "size") == pytest.approx(expected, rel=0.1)
    assert by_hand > 5 * reach(without, "size")
    assert "leave out the luck of calibration" in without.compare().method
    assert "leave out" not in resampled.compare().method


def test_a_rule_that_learns_nothing_has_no_luck_of_calibration():
    options = {"proba": probabilities(600, 4), "methods": ["ndc"], "jobs": 0}
    without, resampled = (reach(bench.run(resamples=n, **options), "u65") for n in (0, 20))
    assert resampled == pytest.approx(without)


@pytest.mark.slow
def test_resamples_are_stored_and_serve_any_utility(no_figures):
    results = bench.run(proba=probabilities(400, 4), methods=[LAC], out="out", jobs=0)
    opened = bench.Results.load("out")
    assert reach(opened, "u65") == pytest.approx(reach(results, "u65"))
    assert reach(opened, "u66") == pytest.approx(reach(results, "u65"), rel=0.1)


def test_a_utility_that_was_not_scored_has_the_luck_of_one_that_was():
    @bench.metric
    def by_hand(hit, size):
        return hit * (1.8 / size.clip(min=1) - 0.8 / size.clip(min=1) ** 2)  # u70

    options = {"methods": [LAC], "calibration": 0.05, "jobs": 0}
    results = bench.run(proba=probabilities(2000, 4), **options)
    assert reach(results, "u70") == pytest.approx(reach(results, "by-hand"), rel=0.01)


@pytest.mark.slow
def test_groups_of_equal_rows_are_worth_one_row_each():
    runs = []
    for size in (1, 5):
        for name, seed in (("held", 0), ("test", 1)):
            proba, y = probabilities(400, 4, seed)
            table = pd.DataFrame(proba).assign(case=[f"{name}{n:03}" for n in range(400)], y=y)
            table.loc[table.index.repeat(size)].to_csv(f"{name}.csv", index=False)
        options = {"group": "case"} if size > 1 else {"drop": "case"}
        runs.append(bench.run(proba="held.csv", test="test.csv", methods=[LAC], jobs=0, **options))
    for metric in ("size", "worst.coverage"):
        assert reach(runs[1], metric) == pytest.approx(reach(runs[0], metric), rel=0.03), metric


@pytest.mark.slow
def test_many_splits_of_outputs_are_as_sure_as_all_their_rows():
    proba, y = probabilities(2000, 5)
    options = {"seeds": 20, "calibration": 0.5, "resamples": 200, "jobs": 0}
    results = bench.run(proba=(proba, y), methods=["argmax", LAC], **options)
    accuracy, coverage = (
        np.ptp(results.leaderboard("impr.acc").set_index("method").loc[name, INTERVAL].to_numpy())
        for name in ("argmax", LAC)
    )
    assert accuracy == pytest.approx(np.ptp(oracles.t_interval(proba.argmax(1) == y)), rel=0.15)
    # A threshold adapts to the rows, so their luck hardly moves its coverage.
    assert coverage < np.ptp(oracles.t_interval(np.arange(2000) % 10 > 0))


@pytest.mark.slow
def test_on_fixed_test_rows_many_seeds_are_as_sure_as_one_calibration_on_all_rows():
    known, test = probabilities(2000, 5), probabilities(20_000, 5, seed=1)
    options = {"methods": [LAC], "resamples": 100}
    at_once = bench.run(proba=known, test=test, jobs=0, **options)
    data = bench.Data(*known, *test)
    by_seed = run_staged(data=data, models=["leading"], seeds=20, calibration=0.1, **options)
    assert reach(by_seed, "size") == pytest.approx(reach(at_once, "size"), rel=0.4)


def test_each_resample_chooses_the_models_setting_again():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    data = rng.normal(y[:, None], 1), y
    chosen, given = (
        bench.run(data=data, methods=[f"knn:n_neighbors={k}/ndc+exact"], jobs=0)
        for k in ("1|60", "60")
    )
    assert reach(chosen, "u65") == pytest.approx(reach(given, "u65"))


@pytest.mark.slow
def test_a_promise_with_a_confidence_may_fail_on_that_share_of_splits():
    method = "ndc+coverage:level=0.8,confidence=0.9"
    results = bench.run(proba=probabilities(1000, 4), methods=[method], seeds=10, jobs=0)
    rows = [row for row in results._record.rows if row.check]

    def n_broken(n_failing):
        p_values = [0] * n_failing + [1] * (10 - n_failing)
        pairs = zip(rows, p_values, strict=True)
        return len(broken_rows([replace(r, check=replace(r.check, p_value=p)) for r, p in pairs]))

    assert [n_broken(n) for n in (0, 1, 2)] == [0, 0, 2]


@pytest.mark.slow
def test_a_method_that_is_worse_on_every_split_of_outputs_loses_its_star():
    methods = [LAC, "aps:epsilon=0.1,last_label=randomized"]
    options = {"methods": methods, "seeds": 20, "calibration": 0.1, "jobs": 0}
    results = bench.run(proba=probabilities(3000, 5), **options)
    assert results.leaderboard("size", require="impr.acc>=0.8")["tied"].tolist() == [True, False]


def test_seeds_that_change_nothing_are_no_repeats():
    data = answered(np.random.default_rng(0).random((200, 1)) < 0.7)
    one, five = (
        run_staged(data=data, methods=["column/argmax"], calibration=0, seeds=n) for n in (1, 5)
    )
    assert five.compare().covers == "test rows"
    assert reach(five, "u65") == pytest.approx(reach(one, "u65"))


def test_folds_allow_for_the_class_mix_that_they_all_share():
    y = np.minimum(np.arange(600) % 10, 2)
    X = (y == 2)[:, None] * 1.0  # so one class of a tenth is always missed
    options = {"methods": ["column/argmax"], "folds": 6, "calibration": 0}
    free, fixed = (run_staged(data=(X * 2, y), stratify=way, **options) for way in (False, True))
    assert reach(free, "u65") == pytest.approx(1.96 * np.sqrt(0.1 * 0.9 / 600), rel=0.1)
    assert reach(fixed, "u65") < 0.01


@pytest.mark.slow
def test_the_class_mix_of_folds_counts_groups_and_not_rows():
    groups = np.arange(600).repeat(5)
    y = np.minimum(groups % 10, 2)
    data = bench.Data((y == 2)[:, None] * 2.0, y, groups=groups)
    results = run_staged(data=data, methods=["column/argmax"], folds=6, calibration=0)
    assert reach(results, "u65") == pytest.approx(1.96 * np.sqrt(0.1 * 0.9 / 600), rel=0.1)


def test_unpaired_bounds_give_newcombes_interval_for_a_difference():
    """His 56/70 less 48/80, by method 10 of Newcombe (1998)."""
    ends = [stats.binomtest(*n).proportion_ci(method="wilson") for n in ((56, 70), (48, 80))]
    ((below, above),) = Bounds(np.array([0.8, 0.6]), *np.transpose(ends)).margins(np.c_[1, -1])
    assert [0.2 - below, 0.2 + above] == pytest.approx([0.0524, 0.3339], abs=1e-4)


@pytest.mark.parametrize("n_fresh", [1, 2])
def test_rows_that_several_splits_test_count_once_in_the_worst_class(n_fresh):
    hits = Grouped(1.0 * (np.arange(50) < 40), np.zeros(50, dtype=int), ["only"])
    expected = stats.binomtest(40 * n_fresh, 50 * n_fresh).proportion_ci()
    assert bounds_of_lowest([(hits, None)] * 6, n_fresh) == pytest.approx(tuple(expected))


def test_the_worst_class_has_the_least_of_clopper_and_pearsons_bounds():
    is_right = np.random.default_rng(0).random((300, 1)) < 0.8
    results = run_staged(data=answered(is_right), methods=["column/argmax"], calibration=0)
    tests = [stats.binomtest(int(is_right[start::2].sum()), 150) for start in (0, 1)]
    low = min(test.proportion_ci(0.95).low for test in tests)
    high = min(test.proportion_ci(0.975).high for test in tests)
    found = results.leaderboard("worst.coverage").loc[0, INTERVAL].tolist()
    assert found == pytest.approx([low, high])


def test_over_datasets_a_minimum_is_still_biased():
    results = run_with_right_answers([[80 + 2 * (n % 2)] for n in range(6)])
    plain = oracles.t_interval(results.table["worst.coverage"])
    assert results.leaderboard("worst.coverage").loc[0, "high"] > plain[1] + 0.05


@pytest.mark.slow
def test_over_datasets_the_table_and_the_figure_explain_themselves(tmp_path):
    rows = np.arange(100)[:, None]
    data = [answered(rows < 50 + 5 * np.arange(5) + n, n, name=f"d{n}") for n in range(6)]
    methods = [f"column:at={at}/argmax" for at in range(5)]
    run = publish(tmp_path, data=data, methods=methods, calibration=0)
    assert "ranks" in (run.folder / "leaderboard.md").read_text()
    assert "No bars" in run.figure("critical-difference").get_supxlabel()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "design"),
    [
        *((LAC, design) for design in promises.DESIGNS),
        ("reject+risk:error=0.1,confidence=0.9", "grouped"),
        ("aps:epsilon=0.1,last_label=randomized", "tied"),
    ],
)
def test_a_promise_holds_in_a_small_simulation(method, design):
    found = promises.simulate(method, design, n_samples=25)
    assert found.holds, found
    assert found.share_refused < 1 or design == "long-tailed"


@pytest.mark.slow
def test_an_interval_holds_in_a_small_simulation():
    for found in intervals.simulate("outputs, one split", n_samples=20):
        assert found.holds and found.width < 2.5, found
