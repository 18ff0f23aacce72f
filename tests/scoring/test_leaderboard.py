"""The statistics that a user gets from `Results`, for each design of a run."""

from functools import partial

import numpy as np
import oracles
import pandas as pd
import pytest
from runs import RIGHT_ANSWERS, answered, run_staged, run_with_right_answers, scored_by_hand
from samples import probabilities
from scipy import stats
from sklearn.datasets import make_blobs

import bench

METHODS = ["argmax", "ndc:beta=1", "ndc:beta=3", "vacuous"]
INTERVAL = ["low", "high"]
VS_ARGMAX = ["vs.argmax", "vs.argmax.low", "vs.argmax.high"]
VS_AGAINST = ["vs.against", "vs.against.low", "vs.against.high"]


def blobs(seed, name=None):
    X, y = make_blobs(300, centers=4, cluster_std=5, random_state=seed)
    return bench.Data(X, y, name=name)


def by_name(board):
    return board.set_index(board["model"] + "/" + board["method"])


def by_method(results, metric, unit):
    """A metric, scored by hand: a row for each seed or dataset, and a column for each method."""
    rows = by_name(scored_by_hand(results)).rename_axis("name")
    return rows.pivot_table(metric, index=unit, columns="name")


def assert_p_values(comparison, expected, **tolerance):
    found = comparison.p_values.loc[expected.index, expected.columns]
    assert found.to_numpy() == pytest.approx(expected.to_numpy(), **tolerance)


@pytest.fixture(scope="module")
def ten_datasets(tmp_path_factory):
    return run_with_right_answers(RIGHT_ANSWERS, cache=tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def six_splits(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    models = ["nbc", "knn"]
    return bench.run(data=blobs(0), models=models, methods=METHODS, seeds=6, cache=cache, jobs=0)


@pytest.fixture(scope="module")
def datasets_and_seeds(tmp_path_factory):
    data = [blobs(seed, f"d{seed}") for seed in range(4)]
    cache = tmp_path_factory.mktemp("cache")
    return bench.run(data=data, models=["nbc"], methods=METHODS, seeds=2, cache=cache, jobs=0)


@pytest.fixture(scope="module")
def one_test_set(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return bench.run(proba=probabilities(600, 4), methods=METHODS, cache=cache, jobs=0)


@pytest.mark.slow
def test_datasets_give_means_ranks_and_t_intervals(ten_datasets):
    board = by_name(ten_datasets.leaderboard()).loc[RIGHT_ANSWERS.columns]
    assert board["u65"].tolist() == pytest.approx([0.84, 0.82, 0.762, 0.557, 0.562])
    assert board["rank"].tolist() == [1, 2, 3, 5, 4]
    assert board["mean.rank"].tolist() == pytest.approx([1.45, 1.75, 2.8, 4.2, 4.8])
    assert board["runs"].tolist() == [10] * 5
    for name, right in RIGHT_ANSWERS.items():
        expected = stats.ttest_1samp(right / 100, 0).confidence_interval()
        assert board.loc[name, INTERVAL].tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_datasets_give_wilcoxons_test_with_holms_correction(ten_datasets):
    comparison = ten_datasets.compare()
    assert_p_values(comparison, oracles.holm_table(RIGHT_ANSWERS, oracles.wilcoxon))
    assert comparison.p_values.iloc[0, 2] == pytest.approx(10 * 2 / 2**10)
    assert comparison.table["tied"].tolist() == [True, True, False, False, False]
    low, high = oracles.t_interval(RIGHT_ANSWERS.iloc[:, 0] / 100)
    assert comparison.finding == (
        "column:at=0/argmax has the best u65, 0.8400 (95% interval over datasets: "
        f"{low:.4f} to {high:.4f}). 1 of the other 4 could be the best too."
    )


@pytest.mark.slow
def test_friedmans_p_value_is_reported(ten_datasets):
    expected = oracles.friedman(RIGHT_ANSWERS.to_numpy())
    assert f"gives p = {expected:.2g}." in ten_datasets.compare().method


@pytest.mark.slow
def test_no_pair_differs_unless_friedmans_test_passes():
    counts = np.array([[71, 70, 90], [71, 70, 40]] * 4)  # mean ranks 1.5, 2.5 and 2, so χ² is 4
    assert 3 * oracles.wilcoxon(counts[:, 0] - counts[:, 1]) < 0.05
    comparison = run_with_right_answers(counts).compare()
    assert comparison.p_values.iloc[0, 1] == pytest.approx(np.exp(-4 / 2))
    assert comparison.table["vs.best.p"][1] == oracles.p_best(counts, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_datasets", "verdict"), [(4, "too few datasets"), (5, "only one that could be the best")]
)
def test_two_methods_need_five_datasets(n_datasets, verdict):
    comparison = run_with_right_answers([[80 + n, 60] for n in range(n_datasets)]).compare()
    assert comparison.p_values.iloc[0, 1] == pytest.approx(2 / 2**n_datasets)
    assert verdict in comparison.finding
    assert comparison.display["#"].tolist() == ["1*" if n_datasets == 5 else "1", "2"]


def test_equal_scores_share_a_rank():
    board = run_with_right_answers([[70, 90, 90, 50]]).leaderboard()
    assert board["rank"].tolist() == [1, 1, 3, 4]
    assert board["tied"].tolist() == [True, True, False, False]


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "higher_is_better"), [("u80", True), ("size", False)])
def test_seeds_are_averaged_within_a_dataset(datasets_and_seeds, metric, higher_is_better):
    scores = by_method(datasets_and_seeds, metric, "dataset")
    board = by_name(datasets_and_seeds.leaderboard(metric))
    order = scores.mean().sort_values(ascending=not higher_is_better)
    ranks = scores.round(9).rank(axis=1, ascending=not higher_is_better).mean()
    assert board.index.tolist() == order.index.tolist()
    assert board["rank"].tolist() == [1, 2, 3, 4]
    assert board["mean.rank"].to_dict() == pytest.approx(ranks.to_dict())
    for name in scores:
        expected = oracles.t_interval(scores[name])
        expected = np.clip(expected, 0, 1) if metric == "u80" else expected
        assert board.loc[name, INTERVAL].tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_one_dataset_of_several_has_its_own_leaderboard(datasets_and_seeds):
    rows = scored_by_hand(datasets_and_seeds).query("dataset == 'd2'")
    board = datasets_and_seeds.leaderboard(dataset="d2").set_index("method")
    expected = rows.groupby("method")["u65"].mean()
    assert board["u65"].to_dict() == pytest.approx(expected.to_dict())
    assert set(board["covers"]) == {"seeds"}


@pytest.mark.slow
def test_overlapping_splits_get_nadeau_and_bengios_correction(six_splits):
    overlap = 60 / 240
    assert len(six_splits.labels()) == 60
    scores = by_method(six_splits, "u65", "seed").drop(columns=["knn/vacuous", "nbc/vacuous"])
    board = by_name(six_splits.leaderboard())
    for name in scores:
        expected = oracles.t_interval(scores[name], overlap)
        assert board.loc[name, INTERVAL].tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_overlapping_splits_get_corrected_tests():
    results = bench.run(data=blobs(0), models=["nbc"], methods=METHODS, seeds=6, jobs=0)
    scores = by_method(results, "u65", "seed")
    expected = oracles.holm_table(scores, partial(oracles.t_test, overlap=60 / 240))
    assert_p_values(results.compare(), expected)
    board = by_name(results.leaderboard())
    p_best = {name: oracles.p_best_by_t(scores, name, 60 / 240) for name in scores}
    assert board["vs.best.p"].to_dict() == pytest.approx(p_best)
    assert board["tied"].to_dict() == {name: p > 0.05 for name, p in p_best.items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "against", "rival"),
    [
        (VS_ARGMAX, None, "{model}/argmax"),
        (VS_AGAINST, "ndc:beta=3", "{model}/ndc:beta=3"),
        (VS_AGAINST, "knn/ndc:beta=1", "knn/ndc:beta=1"),
    ],
)
def test_differences_are_paired_with_the_right_rival(six_splits, columns, against, rival):
    scores = by_method(six_splits, "u65", "seed")
    for name, row in by_name(six_splits.leaderboard(against=against)).iterrows():
        differences = scores[name] - scores[rival.format(model=row["model"])]
        expected = [differences.mean(), *oracles.t_interval(differences, 60 / 240)]
        assert row[columns].tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_seeds_with_their_own_data_get_the_plain_paired_t_test():
    data = "simulated:train=20,test=100"
    results = bench.run(data=data, models=["nbc"], methods=METHODS, seeds=5, jobs=0)
    scores = by_method(results, "u65", "seed")
    expected = oracles.holm_table(scores, lambda gaps: stats.ttest_1samp(gaps, 0).pvalue)
    assert_p_values(results.compare(), expected)
    paired = stats.ttest_rel(scores["nbc/ndc:beta=3"], scores["nbc/argmax"])
    row = by_name(results.leaderboard()).loc["nbc/ndc:beta=3"]
    assert row[VS_ARGMAX[1:]].tolist() == pytest.approx(paired.confidence_interval())


@pytest.mark.slow
def test_intervals_hold_every_metric(six_splits):
    table = six_splits.intervals().query("model == 'knn' and method == 'ndc:beta=1'")
    table = table.set_index("metric").drop("hesitant.acc")
    by_seed = scored_by_hand(six_splits).query("model == 'knn' and method == 'ndc:beta=1'")
    assert len(table) == 13
    for metric, row in table.iterrows():
        expected = oracles.t_interval(by_seed[metric], 60 / 240)
        if by_seed[metric].max() == 0:  # none was seen among the 300 rows
            expected = stats.binomtest(0, 300).proportion_ci()
        elif "size" not in metric:
            expected = np.clip(expected, 0, 1)
        assert row["mean"] == pytest.approx(by_seed[metric].mean())
        if metric == "worst.coverage":  # which also allows for the bias of a minimum
            assert row["low"] < expected[0] and expected[1] < row["high"]
        else:
            assert row[INTERVAL].tolist() == pytest.approx(expected, abs=1e-9), metric


def test_a_utility_that_the_run_did_not_score_is_exact(one_test_set):
    board = one_test_set.leaderboard("u72").set_index("method")
    for method in METHODS:
        sets = one_test_set.sets("given", method)
        expected = oracles.row_utility(one_test_set.labels(), sets, 0.72).mean()
        assert board.loc[method, "u72"] == pytest.approx(expected)


def row_utilities(results):
    sets = {f"given/{method}": results.sets("given", method) for method in METHODS}
    y = results.labels()
    return pd.DataFrame({name: oracles.row_utility(y, sets[name]) for name in sets})


def assert_is_near_the_t_interval(found, values):
    """Two thousand draws fix an end to within about 4% of the interval's width."""
    low, high = oracles.t_interval(values)
    assert list(found) == pytest.approx([low, high], abs=0.06 * (high - low))


def test_test_rows_get_a_paired_bootstrap(one_test_set):
    scores = row_utilities(one_test_set)
    board = by_name(one_test_set.leaderboard())
    for name in ("given/ndc:beta=1", "given/ndc:beta=3"):
        assert_is_near_the_t_interval(board.loc[name, INTERVAL], scores[name])
        differences = scores[name] - scores["given/argmax"]
        assert_is_near_the_t_interval(board.loc[name, VS_ARGMAX[1:]], differences)


def test_test_rows_get_corrected_tests(one_test_set):
    expected = oracles.holm_table(row_utilities(one_test_set), oracles.t_test)
    found = one_test_set.compare().p_values.loc[expected.index, expected.columns]
    assert np.log(found.to_numpy()) == pytest.approx(np.log(expected.to_numpy()), rel=0.1, abs=0.1)


def test_a_metric_of_some_rows_has_the_interval_of_those_rows(one_test_set):
    sets, y = one_test_set.sets("given", "ndc:beta=1"), one_test_set.labels()
    hits = sets[np.arange(len(y)), y][sets.sum(axis=1) == 1]
    row = one_test_set.intervals().query("method == 'ndc:beta=1' and metric == 'single.acc'")
    assert row["mean"].item() == pytest.approx(hits.mean())
    assert_is_near_the_t_interval(row[INTERVAL].iloc[0], hits)


def test_rows_of_one_group_are_drawn_together():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    answers = np.where(rng.random(300) < 0.6, y, 1 - y)
    copies = np.arange(300).repeat(5)
    X = np.column_stack([answers, rng.random(300)])
    data = bench.Data(X[copies], y[copies], groups=copies)
    results = run_staged(data=data, methods=["column/argmax"])
    hits = results.sets("column", "argmax").argmax(axis=1) == results.labels()
    assert_is_near_the_t_interval(results.leaderboard().loc[0, INTERVAL], hits[::5])


def test_seeds_and_fixed_test_rows_each_keep_their_own_quantile():
    accuracies = np.linspace(0.5, 0.85, 8)
    is_right = np.random.default_rng(0).random((400, 8)) < accuracies
    methods = ["column:per_seed=1/argmax"]
    results = run_staged(data=answered(is_right), methods=methods, seeds=8, calibration=0)
    reach = np.hypot(*(np.ptp(oracles.t_interval(is_right.mean(axis))) / 2 for axis in (0, 1)))
    row = results.leaderboard().iloc[0]
    assert row["u65"] == pytest.approx(is_right.mean())
    assert row[INTERVAL].tolist() == pytest.approx(
        is_right.mean() + reach * np.array([-1, 1]), abs=0.002
    )


def test_a_method_that_misses_a_run_is_not_ranked_however_well_it_scores():
    @bench.rule
    def picky(proba, seed):
        if seed == 1:
            raise bench.NotApplicable("not this seed")
        return proba == proba.max(axis=1, keepdims=True)

    results = bench.run(data="iris", models=["nbc"], methods=["picky", "vacuous"], seeds=3, jobs=0)
    board = results.leaderboard()
    assert board["method"].tolist() == ["vacuous", "picky"]
    assert board["rank"].isna().tolist() == [False, True]
    assert board["runs"].tolist() == [3, 2]
    assert board["reason"][1].startswith("1 of 3 runs are missing")


def test_a_difference_that_never_varies_counts_as_its_signs():
    X = probabilities(100, 2)[0]
    results = run_staged(
        data=(X, X.argmax(axis=1)), methods=["leading/argmax", "leading/vacuous"], seeds=4
    )
    comparison = results.compare()
    assert comparison.table["u65"].tolist() == pytest.approx([1, 0.65])
    assert comparison.p_values.iloc[0, 1] == stats.binomtest(4, 4).pvalue


@pytest.mark.slow
def test_more_pairs_need_more_datasets():
    comparison = run_with_right_answers([[80 + n, 60, 40] for n in range(6)]).compare()
    assert comparison.p_values.iloc[0, 1] == pytest.approx(3 * 2 / 2**6)
    assert (comparison.testable, comparison.pairs_testable) == (True, False)


def test_mean_ranks_are_of_the_means_over_seeds():
    right = np.array([90, 40, 70, 70])  # the first method's two seeds, then the second's
    data = [answered(np.arange(100)[:, None] < right, name=name, mark=ord(name)) for name in "ab"]
    methods = ["column:per_seed=1/argmax", "column:at=2,per_seed=1/argmax"]
    board = run_staged(data=data, methods=methods, seeds=2, calibration=0).leaderboard()
    assert board["u65"].tolist() == pytest.approx([0.7, 0.65])
    assert board["mean.rank"].tolist() == [1, 2]


def test_few_test_rows_get_students_width():
    is_right = np.column_stack([np.arange(10) < 7, np.arange(10) > 3])
    methods = ["column:at=0/argmax", "column:at=1/argmax"]
    results = run_staged(data=answered(is_right), methods=methods, calibration=0)
    row = results.leaderboard(against=methods[1]).iloc[0]
    assert_is_near_the_t_interval(row[VS_AGAINST[1:]], is_right @ [1, -1])
