from itertools import product

import numpy as np
import pytest
from samples import probabilities
from scipy import stats
from sklearn.neighbors import NearestCentroid
from uncertainties import on_seeds, on_test_rows

import bench
from bench.scoring.metrics import Grouped
from bench.scoring.statistics import OverDatasets, Uncertainty, friedman, holm
from bench.scoring.units import Units
from bench.scoring.variation import Bootstrap, over_repeats, over_units

DIFFERENCE = np.array([[1.0, -1.0]])


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize("alpha", [0.001, 0.2])
def test_an_interval_at_another_level_agrees_with_scipy(alpha):
    scores = np.random.default_rng(0).random((9, 2))
    expected = stats.ttest_rel(*scores.T).confidence_interval(1 - alpha)
    assert on_seeds(scores).intervals(DIFFERENCE, alpha)[0] == pytest.approx(expected)


def test_tests_and_intervals_agree_with_scipy():
    rng = np.random.default_rng(0)
    scores = rng.random((9, 2))
    paired = stats.ttest_rel(*scores.T)
    assert on_seeds(scores).p_values(DIFFERENCE) == pytest.approx(paired.pvalue)
    assert on_seeds(scores).intervals(DIFFERENCE)[0] == pytest.approx(paired.confidence_interval())
    corrected = 2 * stats.t.sf(abs(paired.statistic) * np.sqrt((1 / 9) / (1 / 9 + 0.25)), 8)
    assert on_seeds(scores, 0.25).p_values(DIFFERENCE) == pytest.approx(corrected)
    assert OverDatasets.of(scores).p_values(DIFFERENCE) == pytest.approx(
        stats.wilcoxon(*scores.T).pvalue
    )
    signed_ranks = np.array(
        [1.5, -1.5, 3.5, 3.5, 5]
    )  # of the differences below, which have ties and a zero
    as_extreme = np.abs(list(product([-1, 1], repeat=5)) @ signed_ranks) >= signed_ranks.sum()
    assert OverDatasets.of(np.c_[[1, -1, 2, 2, 3, 0], [0] * 6]).p_values(
        DIFFERENCE
    ) == pytest.approx(as_extreme.mean())
    rows = rng.choice([0, 0.65, 1], (800, 2))
    expected = stats.bootstrap(
        (rows @ DIFFERENCE[0],), np.mean, method="percentile", random_state=0
    ).confidence_interval
    assert on_test_rows(rows).intervals(DIFFERENCE)[0] == pytest.approx(expected, abs=0.004)


def equal_on_rows(rng):
    """Two methods of equal expected u65, which differ on a tenth of the rows."""
    right, hesitates = rng.random(400) < 0.65, rng.random(400) < 0.1
    return on_test_rows(np.column_stack([right, np.where(hesitates, 0.65, right)]))


def equal_on_groups(rng):
    groups = np.arange(300) // 10
    return on_test_rows((rng.random((300, 2)) < rng.random((30, 2))[groups]) * 1.0, groups)


def equal_on_splits(rng):
    """Two classifiers, each on one of two equally useful features, on ten overlapping splits."""
    y = np.arange(150) % 2
    X, scores = rng.normal(y[:, None], 1, (150, 2)), []
    for _ in range(10):
        test, train = np.split(rng.permutation(150), [30])
        middle = (X[train][y[train] == 0].mean(axis=0) + X[train][y[train] == 1].mean(axis=0)) / 2
        scores.append(((X[test] > middle) == y[test, None]).mean(axis=0))
    return on_seeds(np.array(scores), 30 / 120)


def equal_on_datasets(rng):
    return OverDatasets.of(rng.random((12, 1)) + rng.normal(0, 0.02, (12, 2)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "design", [equal_on_rows, equal_on_groups, equal_on_splits, equal_on_datasets]
)
def test_false_alarms_stay_near_five_percent(design):
    rng = np.random.default_rng(0)
    rate = np.mean([design(rng).p_values(DIFFERENCE)[0] <= 0.05 for _ in range(1000)])
    print(f"{design.__name__}: {rate:.1%} false alarms")
    assert 0.02 <= rate <= 0.075


def test_ten_equal_methods_are_rarely_told_apart():
    rng, (first, second) = np.random.default_rng(0), np.triu_indices(10, 1)
    pairs = np.eye(10)[first] - np.eye(10)[second]
    rate = np.mean(
        [
            holm(on_seeds(rng.normal(size=(8, 10))).p_values(pairs)).min() <= 0.05
            for _ in range(1000)
        ]
    )
    print(f"any of 45 pairs: {rate:.1%} false alarms")
    assert rate <= 0.065
    assert friedman(np.ones((5, 3))) == 1


def test_the_leaderboard_marks_ties_and_pairs_with_argmax():
    methods = ["ndc:beta=1", "ndc:beta=1.001", "vacuous", "random"]
    proba, y = probabilities(3000, 5)
    results = bench.run(proba=(proba, y), methods=methods, against="vacuous", jobs=0)
    board = results.leaderboard().set_index("method")
    assert board.loc[methods, "tied"].tolist() == [True, True, False, False]
    argmax = bench.run(proba=(proba, y), methods=["argmax"], jobs=0).table["u65"][0]
    np.testing.assert_allclose(board["vs.argmax"], board["u65"] - argmax)
    np.testing.assert_allclose(
        board["vs.against"], board["u65"] - board.loc["vacuous", "u65"], atol=1e-12
    )
    assert results.leaderboard("size")["method"].tolist()[::3] == ["random", "vacuous"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "seeds", "covers"),
    [
        ("iris", 1, "test rows"),
        ("iris", 3, "seeds"),
        ("simulated", 3, "seeds"),
        (["iris", "wine", "breast-cancer"], 1, "datasets"),
    ],
)
def test_each_interval_says_what_it_covers(data, seeds, covers):
    comparison = bench.run(
        data=data,
        models=[NearestCentroid()],
        methods=["ndc", "vacuous", "raps"],
        seeds=seeds,
        jobs=0,
    ).compare()
    assert f"interval over {covers}" in comparison.finding
    assert ("Nadeau" in comparison.method) == (data == "iris" and seeds > 1)
    assert comparison.table.set_index("method")["rank"].isna()["raps"] == (data != "simulated")


@pytest.mark.slow
def test_small_samples_get_wide_intervals_or_none():
    board = bench.run(
        data="iris", models=["lda"], methods=["argmax"], stratify=True, jobs=0
    ).leaderboard()
    assert (board["u65"][0], board["low"][0]) == pytest.approx(
        (1, stats.binomtest(30, 30).proportion_ci().low)
    )
    rng = np.random.default_rng(0)
    data = bench.Data(rng.random((100, 2)), np.arange(100) % 2, groups=np.arange(100) // 20)
    comparison = bench.run(data=data, models=["lda"], methods=["argmax", "ndc"], jobs=0).compare()
    assert comparison.table["low"].isna().all() and "too few" in comparison.finding
    intervals = np.array(
        [on_test_rows(rng.normal(size=(6, 1))).intervals(np.eye(1))[0] for _ in range(400)]
    )
    assert ((intervals[:, 0] < 0) & (intervals[:, 1] > 0)).mean() > 0.91


@pytest.mark.parametrize("groups", [None, np.arange(90) // 4])
def test_scores_by_group_are_drawn_as_the_table_that_they_stand_for(groups):
    rng = np.random.default_rng(0)
    results = [
        Grouped(rng.choice([0, 1, 1, np.nan], 90), rng.integers(-1, 3, size=90), np.arange(3))
        for _ in range(4)
    ]
    table = np.stack([np.asarray(one) for one in results], axis=1).reshape(90, 2, 1, 2, 3)
    forms = Units.of_grouped(results, (2, 1, 2, 3), groups), Units.of_scores(table, groups)
    sparse, dense = (
        over_units(units, lambda sums, counts: (sums / counts.clip(min=1)).min(axis=-1))
        for units in forms
    )
    assert sparse.margins(DIFFERENCE) == pytest.approx(dense.margins(DIFFERENCE))
    sums, counts = results[0].totals()
    assert sums / counts == pytest.approx(np.nanmean(table[:, 0, 0, 0], axis=0))


def test_a_p_value_with_two_sources_is_the_level_at_which_the_interval_touches_zero():
    rng = np.random.default_rng(0)
    few, many = rng.normal(size=(3, 2)), rng.normal(size=(30, 2))
    sources = [over_repeats(few), over_repeats(many)]
    reaches = [np.ptp(stats.ttest_rel(*one.T).confidence_interval()) / 2 for one in (few, many)]
    touching = Uncertainty(np.array([np.hypot(*reaches), 0]), sources)
    assert touching.intervals(DIFFERENCE)[0, 0] == pytest.approx(0)
    assert touching.p_values(DIFFERENCE) == pytest.approx(0.05, rel=1e-3)


def test_a_contrast_s_error_is_the_spread_of_the_draws_in_which_it_is_defined():
    draws = np.random.default_rng(0).normal([0, 1, 3, 2], 1, (200, 4))
    draws[::3, 3] = np.nan
    errors, _ = Bootstrap(draws, 1, 10).errors(np.array([[1.0, -1, 0, 0], [0, 0, 1, -1]]))
    expected = [np.std(draws[:, 0] - draws[:, 1]), np.nanstd(draws[:, 2] - draws[:, 3])]
    assert errors == pytest.approx(expected)
