"""A check that is made again and again, and what the drift warning says."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import probabilities
from scipy.stats import binom

import bench
from bench.decision.history import History
from bench.scoring.promise import Promise


def test_the_stake_is_a_fair_bet_at_the_promised_level():
    """Its expectation, by enumeration, is all that was put in: 1/2 and then 1/6."""
    promise = Promise("single.acc", 0.8, confidence=0.9).resting_on(100)
    expectation = 0
    for first, second in np.ndindex(6, 4):
        history = History("rule").after(promise, np.array([first]), np.array([5]))
        history = history.after(promise, np.array([second]), np.array([3]))
        chance = binom.pmf(first, 5, 0.8) * binom.pmf(second, 3, 0.8)
        expectation += chance * np.exp(history.stakes[0])
    assert expectation == pytest.approx([2 / 3] * 7)


@pytest.mark.parametrize(
    ("n_rows", "rate", "alarms"), [(10**5, 0.9, 0), (200, 0.87, 0), (10**5, 0.87, 10)]
)
def test_it_allows_for_the_luck_of_calibration_and_no_more(n_rows, rate, alarms):
    promise, rng = Promise("impr.acc", 0.9).resting_on(n_rows), np.random.default_rng(0)
    found = 0
    for _ in range(10):
        history, is_broken = History("rule"), False
        for _ in range(200):
            history = history.after(promise, rng.binomial(100, rate, 1), np.array([100]))
            is_broken |= history.alarms(promise).any()
        found += is_broken
    assert found == alarms


def day(seed, wrong=0.0, only=None):
    proba, y = probabilities(150, 3, seed)
    is_wrong = (np.random.default_rng([seed, 1]).random(150) < wrong) & (only is None or y == only)
    return np.where(is_wrong[:, None], np.roll(np.eye(3), 1, axis=1)[y], proba), y


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "change", "place"),
    [
        ("lac:epsilon=0.1", {"wrong": 0.04}, "On all rows"),
        ("class-conditional:epsilon=0.1", {"wrong": 0.08, "only": 2}, "On the class '2'"),
    ],
)
def test_it_sees_over_many_batches_what_no_one_shows(method, change, place):
    rule = bench.calibrate(method, *probabilities(30_000, 3))
    history, alone = True, []
    for seed in range(1, 80):
        rows = day(seed, **change if seed > 20 else {})
        report = rule.check(*rows, history=history)
        history = report.history
        alone.append(rule.check(*rows).broken)
        assert seed > 20 or not report.broken
    assert report.broken and place in repr(report) and np.mean(alone) < 0.15


def test_the_commands_keep_the_history_in_a_file(cli):
    def saved(name, rows):
        pd.DataFrame(rows[0], columns=list("abc")).assign(y=np.take(list("abc"), rows[1])).to_csv(
            name, index=False
        )

    saved("held.csv", probabilities(3000, 3))
    saved("good.csv", day(1)), saved("bad.csv", day(2, wrong=0.3)), saved("next.csv", day(3))
    cli("calibrate", "--proba=held.csv", "--method=lac", "--save=r.json")

    def score(file, rule="r.json", history="h.json"):
        return cli("score", f"--rule={rule}", f"--proba={file}", f"--history={history}")

    assert cli("predict", "r.json", "--proba=good.csv", "--history=h.json").returncode == 0
    assert "all 2 batches" in score("good.csv").stdout
    before = Path("h.json").read_bytes()
    assert "not counted again" in score("good.csv").stdout and Path("h.json").read_bytes() == before
    assert [score(name).returncode for name in ("bad.csv", "next.csv")] == [1, 1]
    assert "first seen in batch 3" in score("next.csv").stdout

    cli("calibrate", "--proba=held.csv", "--method=aps", "--save=other.json")
    assert "Start a new one" in score("good.csv", rule="other.json").stderr
    rule = Path("r.json").read_bytes()
    assert "no history" in score("good.csv", history="r.json").stderr
    assert Path("r.json").read_bytes() == rule


def test_the_drift_warning_names_the_classes_and_what_would_help():
    classes = ["ant", "bee", "cow", "doe"]
    proba, y = probabilities(4000, 4)
    rule = bench.calibrate("label-shift", proba, np.take(classes, y), classes=classes)
    plain = bench.calibrate("lac", proba, np.take(classes, y), classes=classes)
    new = probabilities(3000, 4, 1)[0]
    fewer_bees = new[(new.argmax(axis=1) != 1) | (np.arange(3000) % 2 == 0)]
    words = repr(plain.check(fewer_bees))
    assert "have moved: bee (" in words and "label-shift adapts" in words
    assert "confidence differs" not in words
    vaguer = new**0.7 / (new**0.7).sum(axis=1, keepdims=True)
    assert "label-shift would not help. online would" in repr(plain.check(vaguer))
    assert "bench update" in repr(rule.check(fewer_bees))
    assert not rule.updated(fewer_bees).check(fewer_bees).drifted


@pytest.mark.parametrize(("n_missed", "is_broken"), [(130, False), (131, True)])
def test_a_promise_of_the_long_run_breaks_just_past_its_allowance(n_missed, is_broken):
    """Of 400 rows in tens, 40 may miss, and then 1.05/0.1 + 4·10 + 2·√400 = 90.5 more."""
    promise, history = Promise("impr.acc", 0.9, slack=1.05).resting_on(100), History("rule")
    for misses in np.array_split(np.arange(400) < n_missed, 40):
        history = history.after(promise, np.array([10 - misses.sum()]), np.array([10]))
    assert history.alarms(promise).tolist() == [is_broken]
