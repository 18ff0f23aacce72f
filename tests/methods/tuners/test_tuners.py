import numpy as np
import pytest
from samples import masses, probabilities

import bench

MONOTONE = ["ndc", "reject", "top-k", "lac", "class-conditional", "aps", "saps", "top-k-conformal"]


def on_calibration(method, proba, y, metric="u65"):
    return bench.score(y, bench.calibrate(method, proba, y).predict_set(proba), metrics=metric)[
        metric
    ]


@pytest.mark.parametrize("kind", ["smooth", "coarse", "overconfident"])
@pytest.mark.parametrize("seed", range(3))
def test_exact_matches_brute_force_over_all_breakpoints(kind, seed):
    proba, y = probabilities(50, 4, seed, kind)
    ranked = -np.sort(-proba, axis=1)
    with np.errstate(all="ignore"):
        points = np.sqrt(
            (ranked.cumsum(axis=1)[:, :-1] / ranked[:, 1:] - [1, 2, 3]).round(9).clip(min=0)
        )
    points = np.unique(np.append(points[np.isfinite(points)], 0))
    betas = [0, *(points[1:] + points[:-1]) / 2, 2 * points[-1] + 1]
    tried = [bench.score(y, bench.decide("ndc", proba, beta=beta)) for beta in betas]
    for metric in (
        "acc",
        "u50",
        "u65",
        "u80",
        "impr.acc",
        "single.acc",
        "worst.coverage",
        "z.variance",
    ):
        best = (np.nanmin if metric == "z.variance" else np.nanmax)(
            [scores[metric] for scores in tried]
        )
        beta = bench.calibrate(f"ndc+exact:metric={metric}", proba, y).params["beta"]
        assert bench.score(y, bench.decide("ndc", proba, beta=beta))[metric] == pytest.approx(
            best, abs=1e-12
        )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["smooth", "coarse"])
@pytest.mark.parametrize("rule", MONOTONE)
def test_exact_is_never_below_a_search(rule, kind):
    proba, y = probabilities(150, 5, 1, kind)
    exact = on_calibration(f"{rule}+exact", proba, y)
    assert exact == pytest.approx(bench.curve(rule, proba, y)["u65"].max())
    assert (
        exact
        >= max(
            on_calibration(f"{rule}+{tuner}", proba, y) for tuner in ("grid", "optuna:trials=12")
        )
        - 1e-12
    )


@pytest.mark.parametrize("kind", ["smooth", "coarse", "overconfident"])
@pytest.mark.parametrize("seed", range(4))
def test_stopping_early_picks_the_first_best_step_of_the_whole_curve(kind, seed):
    proba, y = probabilities(900, 5 + 8 * seed, seed, kind)
    for metric in ("u50", "u65", "u95", "acc"):
        curve = bench.curve("ndc", proba, y, metrics=metric)
        expected = curve["beta"][curve[metric] >= curve[metric].max() - 1e-12].iloc[0]
        assert bench.calibrate(f"ndc+exact:metric={metric}", proba, y).params["beta"] == expected


def test_exact_on_one_hot_rows_and_on_pure_ties():
    assert bench.calibrate("ndc+exact", np.eye(3), [0, 1, 1]).predict_set(np.eye(3)).sum() == 3
    assert bench.calibrate("ndc+exact", [[0.5, 0.5]] * 2, [0, 0]).params["beta"] == 0
    assert bench.calibrate("ndc+exact", [[0.5, 0.5]] * 2, [0, 1]).params["beta"] > 0


@pytest.mark.parametrize("n", [19, 50])
def test_coverage_is_within_one_rank_of_its_level(n):
    proba, y = probabilities(20_000, 5)
    rng, covered = np.random.default_rng(0), []
    for _ in range(600):
        calibration, test = np.split(rng.choice(len(y), n + 400, replace=False), [n])
        sets = bench.calibrate(
            "ndc+coverage:level=0.9", proba[calibration], y[calibration]
        ).predict_set(proba[test])
        covered.append(sets[np.arange(400), y[test]].mean())
    error = 3 * np.std(covered) / np.sqrt(len(covered))
    assert 0.9 - error <= np.mean(covered) <= 0.9 + 1 / (n + 1) + error


def test_coverage_holds_at_a_tie_and_says_when_it_cannot():
    assert on_calibration("ndc+coverage:level=0.9", [[0.5, 0.5]] * 20, [0, 1] * 10, "impr.acc") == 1
    with pytest.raises(ValueError, match="never enters"):
        bench.calibrate("ndc+coverage:level=0.9", [[1, 0]] * 20, [0, 1] * 10)
    with pytest.raises(ValueError, match="needs 99"):
        bench.calibrate("ndc+coverage:level=0.99", *probabilities(98, 3))


@pytest.mark.parametrize("kind", ["smooth", "coarse"])
def test_size_spends_its_budget_and_no_more(kind):
    proba, y = probabilities(200, 6, 3, kind)
    sizes = bench.curve("ndc", proba, y)["size"]
    assert on_calibration("ndc+size:mean=1.5", proba, y, "size") == sizes[sizes <= 1.5].max()
    with pytest.raises(ValueError, match="cannot be reached"):
        bench.calibrate("ndc+size:mean=0.5", proba, y)


def test_threshold_by_hand():
    proba, y = (
        [[0.995, 0.005, 0], [0.1, 0.6, 0.3], [0.5, 0.1, 0.4]],
        [0, 1, 2],
    )  # the fictive row is .55, .35, .1
    assert bench.calibrate("ndc+threshold", proba, y).params["beta"] == pytest.approx(
        np.sqrt(0.2 / 0.35)
    )
    assert bench.calibrate("ndc+threshold:size=3", proba, y).params["beta"] == pytest.approx(
        np.sqrt(0.65 / 0.45)
    )
    with pytest.warns(UserWarning, match="No calibration row is strange"):
        assert bench.calibrate("ndc+threshold:p=0.4", proba, y).params["beta"] == 0
    m = bench.Masses([[1, 0], [0, 1], [1, 1]], [[1, 0, 0], [0.5, 0.1, 0.4]])
    b = bench.calibrate("eclair+threshold", m, [0, 1]).params["beta"] ** 2
    assert 0.4 + (1 + b) / (1 + 2 * b) * 0.4 == pytest.approx((1 + b + 0.4) / (2 + b))  # Eq. 16


@pytest.mark.parametrize("tuner", ["grid", "optuna:trials=15", "threshold:size=best"])
def test_tuners_repeat_with_both_rules(tuner):
    proba, y = probabilities(80, 4)
    for rule, evidence in (("ndc", proba), ("eclair", masses(80, 4, 8))):
        first, second = (
            bench.calibrate(f"{rule}+{tuner}", evidence, y).params["beta"] for _ in range(2)
        )
        assert first == second >= 0


@pytest.mark.parametrize("tuner", ["exact", "coverage", "size"])
def test_other_rules_are_refused_by_name(tuner):
    with pytest.raises(ValueError, match=r"grid.*optuna"):
        bench.calibrate(f"eclair+{tuner}", masses(30, 3, 4), [0] * 30)
