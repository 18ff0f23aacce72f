"""What an interval allows for: the calibration draw, the class mix, a minimum and idle seeds."""

import numpy as np
import oracles
import pytest
from runs import answered, publish, run_staged, run_with_right_answers
from samples import probabilities
from scipy import stats

import bench
from benchmarks import intervals, promises

LAC = "lac:epsilon=0.1"
INTERVAL = ["low", "high"]


def reach(results, metric):
    return np.ptp(results.leaderboard(metric).loc[0, INTERVAL].to_numpy()) / 2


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


def test_resamples_are_stored_and_serve_any_utility(no_figures):
    results = bench.run(proba=probabilities(400, 4), methods=[LAC], out="out", jobs=0)
    opened = bench.Results.load("out")
    assert reach(opened, "u65") == pytest.approx(reach(results, "u65"))
    assert reach(opened, "u66") == pytest.approx(reach(results, "u65"), rel=0.1)


def test_a_method_that_is_worse_on_every_split_of_outputs_loses_its_star():
    methods = [LAC, "aps:epsilon=0.1,last_label=randomized"]
    options = {"methods": methods, "seeds": 20, "calibration": 0.1, "jobs": 0}
    results = bench.run(proba=probabilities(3000, 5), **options)
    assert results.leaderboard("size")["tied"].tolist() == [True, False]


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


def test_over_datasets_the_table_and_the_figure_explain_themselves(tmp_path):
    rows = np.arange(100)[:, None]
    data = [answered(rows < 50 + 5 * np.arange(5) + n, n, name=f"d{n}") for n in range(6)]
    methods = [f"column:at={at}/argmax" for at in range(5)]
    run = publish(tmp_path, data=data, methods=methods, calibration=0)
    assert "ranks" in (run.folder / "leaderboard.md").read_text()
    assert "No bars" in run.figure("critical-difference").get_supxlabel()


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


def test_an_interval_holds_in_a_small_simulation():
    for found in intervals.simulate("outputs, one split", n_samples=20):
        assert found.holds and found.width < 2.5, found
