from itertools import product

import numpy as np
import optuna
import oracles
import pytest
from samples import masses, probabilities

import bench

MONOTONE = ["ndc", "reject", "top-k", "lac", "class-conditional", "aps", "saps", "top-k-conformal"]


def on_calibration(method, proba, y, metric="u65"):
    return bench.score(y, bench.calibrate(method, proba, y).predict_set(proba), metrics=metric)[
        metric
    ]


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.parametrize("tuner", ["exact", "risk", "review"])
def test_other_rules_are_refused_by_name(tuner):
    with pytest.raises(ValueError, match=r"grid.*optuna"):
        bench.calibrate(f"eclair+{tuner}", masses(30, 3, 4), [0] * 30)


def chosen(method, evidence, y, **options):
    params = bench.calibrate(method, evidence, y, **options).params
    return params["k" if method.startswith("top-k") else "beta"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("tuner", "points", "pair"), [("grid", 15, 0.65), ("grid:points=7,metric=u80", 7, 0.8)]
)
def test_grid_takes_the_best_of_its_points(tuner, points, pair, seed):
    proba, y = probabilities(200, 5, seed)
    expected = oracles.best_beta(np.linspace(0, 3, points), proba, y, pair)
    assert chosen(f"ndc+{tuner}", proba, y) == pytest.approx(expected)


def test_grid_tries_whole_numbers_and_every_pair_of_two_parameters():
    @bench.rule(tune={"k": (1, 4), "floor": (0.0, 0.4)})
    def top_above(proba, *, k=1, floor=0.0):
        return bench.decide("top-k", proba, k=k) & (proba >= floor)

    proba, y = probabilities(300, 5)
    pairs = product([1, 2, 3, 4], [0, 0.1, 0.2, 0.3, 0.4])
    utility = {(k, floor): oracles.u65(y, top_above(proba, k=k, floor=floor)) for k, floor in pairs}
    sets = bench.calibrate("top-above+grid:points=5", proba, y).predict_set(proba)
    assert oracles.u65(y, sets) == pytest.approx(max(utility.values()))


@pytest.mark.parametrize(("seed", "metric"), [(0, "u65"), (1, "u80")])
def test_optuna_finds_what_a_study_of_our_own_finds(seed, metric):
    proba, y = probabilities(400, 5)

    def utility(beta):
        return oracles.metrics(y, oracles.ndc(proba, beta))[metric]

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(lambda trial: utility(trial.suggest_float("beta", 0, 3)), n_trials=20)
    beta = chosen(f"ndc+optuna:trials=20,metric={metric}", proba, y, seed=seed)
    assert utility(beta) == pytest.approx(study.best_value)
    assert beta in [pytest.approx(trial.params["beta"]) for trial in study.trials]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("metric", "pair"), [("u65", 0.65), ("u80", 0.8)])
def test_threshold_takes_the_best_of_its_candidates(metric, pair, seed):
    proba, y = probabilities(300, 6, seed)
    candidates = oracles.threshold_betas(proba, 0.6)
    predictor = bench.calibrate(f"ndc+threshold:p=0.6,size=best,metric={metric}", proba, y)
    assert predictor.details["candidates"] == pytest.approx(candidates)
    assert predictor.params["beta"] == pytest.approx(oracles.best_beta(candidates, proba, y, pair))


@pytest.mark.parametrize("tuner", ["grid:", "optuna:trials=15,", "exact:", "threshold:size=best,"])
def test_a_tie_goes_to_the_smaller_sets(tuner):
    proba = probabilities(200, 5)[0]
    always_covered = proba.argmax(axis=1)
    predictor = bench.calibrate(f"ndc+{tuner}metric=impr.acc", proba, always_covered)
    least_tried = {
        "optuna:trials=15,": pytest.approx(0, abs=0.3),
        "threshold:size=best,": pytest.approx(oracles.threshold_betas(proba, 0.99)[0]),
    }
    if tuner in least_tried:
        assert predictor.params["beta"] == least_tried[tuner]
    else:
        assert predictor.calibration["size"] == 1


def test_a_tie_goes_to_the_smaller_sets_even_if_they_come_last():
    @bench.tuner
    def largest_first(tuning):
        return tuning.best([{"k": 3}, {"k": 1}, {"k": 2}], "impr.acc")

    proba = probabilities(50, 4)[0]
    assert chosen("top-k+largest-first", proba, proba.argmax(axis=1)) == 1


@pytest.mark.parametrize("tuner", ["grid:", "optuna:trials=12,", "exact:"])
def test_a_metric_of_which_less_is_better_is_minimised(tuner):
    assert chosen(f"top-k+{tuner}metric=size", *probabilities(50, 6)) == 1


def entry_betas(proba):
    """The β above which each (row, class) is in ndc's set: β² = S_k / p − k."""
    is_above = proba[:, None, :] > proba[:, :, None]
    total = (is_above * proba[:, None, :]).sum(axis=2)
    return np.sqrt(total / proba - is_above.sum(axis=2))


def test_exact_takes_the_middle_of_the_best_step():
    proba, y = probabilities(80, 4)
    edges = np.unique(entry_betas(proba))
    expected = oracles.best_beta((edges[:-1] + edges[1:]) / 2, proba, y)
    assert chosen("ndc+exact", proba, y) == pytest.approx(expected)


@pytest.mark.parametrize(("n", "level", "rank"), [(99, 0.9, 90), (100, 0.9, 91), (50, 0.8, 41)])
def test_coverage_goes_just_past_the_conformal_rank(n, level, rank):
    proba, y = probabilities(n, 5)
    truth_enters = np.sort(entry_betas(proba)[np.arange(n), y])
    predictor = bench.calibrate(f"ndc+coverage:level={level}", proba, y)
    assert predictor.params["beta"] == pytest.approx(truth_enters[rank - 1])
    assert predictor.calibration["coverage"] == rank / n


def test_size_lets_in_as_many_classes_as_its_budget_allows():
    proba, y = probabilities(200, 5)
    entries = np.sort(entry_betas(proba), axis=None)
    assert entries[299] < chosen("ndc+size:mean=1.5", proba, y) < entries[300]
    assert entries[239] < chosen("ndc+size", proba, y) < entries[240]


def test_a_row_at_the_threshold_is_not_strange():
    proba = [[0.75, 0.25], [0.4, 0.6]]
    assert chosen("ndc+threshold:p=0.75", proba, [0, 1]) == pytest.approx(np.sqrt(0.2 / 0.4))


def test_masses_are_strange_by_their_singletons_alone():
    m = bench.Masses([[1, 0], [0, 1], [1, 1]], [[0.9, 0, 0.1], [0.7, 0, 0.3], [0.2, 0.3, 0.5]])
    weight = chosen("eclair+threshold:p=0.8", m, [0, 0, 1]) ** 2
    m12, m1 = 0.4, 0.4  # the mean of the last two rows, and two thirds of what is left
    one_class = m1 + m12 * (1 + weight) / (1 + 2 * weight)
    both_classes = (1 - m12) * (1 + weight) / (2 + weight) + m12
    assert one_class == pytest.approx(both_classes)
