"""The tuners that promise, against populations whose true rates are known."""

import re

import numpy as np
import pytest
from samples import probabilities

import bench

GRID = (np.arange(20_000) + 0.5) / 20_000


def two_classes(place):
    """The top class has probability 0.5 + place / 2, and is right that often."""
    top = 0.5 + place / 2
    return np.column_stack([top, 1 - top])


def sample(n, rng, strangers=0):
    proba = two_classes(rng.random(n) ** 0.3)
    y = (rng.random(n) > proba[:, 0]).astype(int)
    return proba, np.where(rng.random(n) < strangers, 9, y)


def true_rates(rule):
    proba = two_classes(GRID**0.3)
    sets = rule.predict_set(proba)
    right = (proba * sets).sum(axis=1)
    single = sets.sum(axis=1) == 1
    return {"coverage": right.mean(), "right": right[single].mean(), "answered": single.mean()}


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["reject", "ndc"])
@pytest.mark.parametrize(
    ("tuner", "rate", "level"),
    [
        ("risk:error=0.08,confidence=0.8", "right", 0.92),
        ("coverage:level=0.95,confidence=0.8", "coverage", 0.95),
        ("review:share=0.3,confidence=0.8", "answered", 0.7),
    ],
)
def test_a_promise_fails_no_more_often_than_it_says(rule, tuner, rate, level, pytestconfig):
    rng = np.random.default_rng(0)
    n_samples = pytestconfig.getoption("simulations")
    fitted = (bench.calibrate(f"{rule}+{tuner}", *sample(3000, rng)) for _ in range(n_samples))
    rates = np.array([true_rates(one)[rate] for one in fitted])
    print(f"fails on {np.mean(rates < level):.3f}; mean {rates.mean():.4f}")
    assert np.mean(rates < level) <= 0.2 + 2.5 * np.sqrt(0.16 / n_samples)
    assert level < rates.mean() < level + 0.02


@pytest.mark.slow
def test_the_review_share_holds_on_average_with_few_rows():
    rng = np.random.default_rng(0)
    rules = [bench.calibrate("reject+review:share=0.2", *sample(19, rng)) for _ in range(400)]
    assert 0.8 <= np.mean([true_rates(rule)["answered"] for rule in rules]) < 0.85


@pytest.mark.parametrize(("n", "rank"), [(100, 95), (1000, 913), (5000, 4528)])
def test_confident_coverage_takes_the_ranks_of_mapie(n, rank):
    proba = two_classes(np.random.default_rng(0).random(n) * 0.9)
    rule = bench.calibrate("reject+coverage:level=0.9,confidence=0.9", proba, np.arange(n) % 2)
    assert round(rule.calibration["coverage"] * n) == rank
    assert rule.guarantee == 0.9 and "90% confidence" in rule.promise


def test_a_promise_that_cannot_be_kept_says_what_it_would_take():
    proba, y = sample(2000, np.random.default_rng(0))
    with pytest.raises(bench.NotApplicable, match="it needs 230"):  # 0.99 ** 230 < 0.1
        bench.calibrate("ndc+coverage:level=0.99,confidence=0.9", proba[:229], y[:229])
    with pytest.raises(bench.NotApplicable, match="it needs 9999"):
        bench.calibrate("reject+review:share=0.0001", proba, y)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("n_rows", "error"), [(600, 0.02), (100, 0.05), (3000, 0.005)])
def test_the_error_and_the_rows_that_risk_advises_work(n_rows, error, seed):
    proba, y = sample(n_rows, np.random.default_rng(seed))

    def at(error, times=1):
        return bench.calibrate(
            f"reject+risk:error={error}", proba.repeat(times, 0), y.repeat(times)
        )

    with pytest.raises(bench.NotApplicable) as refusal:
        at(error)
    advice = str(refusal.value)
    least = float(re.search(r"an error of (0\.\d+)", advice)[1])
    assert at(least).details["answered"]
    with pytest.raises(bench.NotApplicable):
        at(round(least - 0.001, 3))
    times = re.search(r"(\d+) times as many rows, ([\d,]+)", advice)
    if times:
        assert at(error, int(times[1])).calibration["rows"] == int(times[2].replace(",", ""))
    else:
        assert "would not do" in advice


def test_the_level_that_is_advised_is_the_highest_that_works():
    proba, y = sample(1000, np.random.default_rng(0), strangers=0.04)

    def at(level):
        return bench.calibrate(f"ndc+coverage:level={level},confidence=0.9", proba, y, unknown=9)

    with pytest.raises(bench.NotApplicable) as refusal:
        at(0.99)
    advised = float(str(refusal.value).partition("level to ")[2].partition(";")[0])
    assert at(advised).guarantee == advised
    with pytest.raises(bench.NotApplicable):
        at(advised + 0.0001)


@pytest.mark.parametrize(
    "method", ["lac+risk:error=0.1", "aps+review", "class-conditional+coverage"]
)
def test_a_pairing_that_could_promise_nothing_is_refused_with_one_that_works(method):
    proba, y = sample(3000, np.random.default_rng(0))
    with pytest.raises(bench.InputError, match="could promise nothing") as refusal:
        bench.calibrate(method, proba, y)
    advised = re.search(r"Use (\S+?)[ ,.]( |$|or)", str(refusal.value))[1]
    assert "guaranteed" in bench.calibrate(advised, proba, y).promise


def test_a_promise_of_errors_is_no_guarantee_of_coverage():
    proba, y = sample(3000, np.random.default_rng(0))
    rule = bench.calibrate("reject+risk:error=0.1", proba, y)
    assert rule.guarantee is None and rule.promise.startswith("At most 10% of the single answers")


def test_a_strangers_tuner_can_promise():
    @bench.tuner(promise=lambda: ("determinacy", 1, None))
    def bold(tuning):
        return {"t": 0}

    rule = bench.calibrate("reject+bold", *probabilities(50, 3))
    assert rule.promise.startswith("At most 0% of rows go to review")


def test_risk_corrects_for_its_fifty_candidates():
    """0.9 ** 59 is the first power below 0.1 / 50. With no correction, 22 rows would do."""
    proba, y = two_classes(np.ones(59)), np.zeros(59, dtype=int)
    assert bench.calibrate("reject+risk:error=0.1", proba, y).details["answered"] == 59
    # Equal rows make the candidates equal, so none passes with its own share, and none hands on.
    with pytest.raises(bench.NotApplicable, match="needs 59 single answers"):
        bench.calibrate("reject+risk:error=0.1", proba[:58], y[:58])
