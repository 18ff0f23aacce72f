"""Who could be the best, duels with one method, variants of a table, and broken promises."""

import numpy as np
import oracles
import pandas as pd
import pytest
import scipy
from runs import RIGHT_ANSWERS, publish, run_staged, run_with_right_answers, texts
from samples import probabilities
from scipy import stats
from sklearn.datasets import load_wine
from uncertainties import on_seeds, on_test_rows

import bench
from bench.scoring.promise import Promise
from bench.scoring.statistics import OverDatasets

DUEL = [f"vs.against.{name}" for name in ("wins", "ties", "losses", "p")]


def by_model(board):
    return board.set_index("model").sort_index()


@pytest.mark.slow
def test_the_p_value_of_being_best_is_that_of_every_flip_of_signs():
    counts = RIGHT_ANSWERS.to_numpy()[2:]
    board = by_model(run_with_right_answers(counts).leaderboard())
    assert board["vs.best.p"].tolist() == pytest.approx(
        [oracles.p_best(counts, j) for j in range(5)]
    )
    assert board["tied"].tolist() == [True, True, False, False, False]


def test_with_many_datasets_the_flips_are_sampled():
    leads = np.random.default_rng(0).normal(0.3, 1, 25)
    found = OverDatasets.of(np.column_stack([leads, 0 * leads])).p_none_above(np.array([[1.0, -1]]))
    assert found == pytest.approx(stats.wilcoxon(leads, alternative="greater").pvalue, abs=0.01)


def test_where_less_is_better_the_smallest_could_be_the_best():
    methods = ["argmax", "ndc:beta=2", "vacuous"]
    results = bench.run(proba=probabilities(300, 4), methods=methods, jobs=0)
    board = results.leaderboard("size", against="ndc:beta=2", require="u65>=0").set_index("method")
    assert board["tied"].to_dict() == dict(zip(methods, [True, False, False], strict=True))
    sizes = results.sets("given", "ndc:beta=2").sum(axis=1)
    assert board.loc["argmax", DUEL[:3]].tolist() == [(sizes > 1).sum(), (sizes == 1).sum(), 0]


def test_a_best_mean_that_usually_loses_gets_no_star():
    comparison = run_with_right_answers(
        [[99, 10]] + [[50, 52 + n % 3] for n in range(11)]
    ).compare()
    assert comparison.display["#"].tolist() == ["1", "2*"]
    assert "Yet another beats it" in comparison.finding


def right_or_not(rng, shape, shortfall, difficulty=0.0):
    """Five methods, which answer alike on most rows. The last is worse by `shortfall`."""
    chance = 0.8 + difficulty - np.array([0, 0, 0, 0, shortfall])
    luck = np.where(rng.random((*shape, 5)) < 0.7, rng.random((*shape, 1)), rng.random((*shape, 5)))
    return (luck < chance) * 1.0


def on_rows(rng, shortfall):
    return on_test_rows(right_or_not(rng, (400,), shortfall))


def on_groups(rng, shortfall):
    groups = np.arange(400) // 10
    scores = right_or_not(rng, (400,), shortfall, rng.normal(0, 0.05, (40, 5))[groups])
    return on_test_rows(scores, groups)


def on_rows_and_seeds(rng, shortfall):
    by_row = right_or_not(rng, (400, 1), shortfall).repeat(3, axis=1)
    scores = np.where(rng.random((400, 3, 1)) < 0.9, by_row, right_or_not(rng, (400, 3), shortfall))
    return on_test_rows(scores)


def on_splits(rng, shortfall):
    by_row = right_or_not(rng, (500,), shortfall)
    scores = [by_row[rng.permutation(500)[:100]].mean(axis=0) for _ in range(10)]
    return on_seeds(np.array(scores), 100 / 400)


def on_fresh_data(rng, shortfall):
    return on_seeds(right_or_not(rng, (10, 100), shortfall).mean(axis=1))


def on_datasets(rng, shortfall):
    difficulty = rng.normal(0, 0.05, (10, 1, 1))
    return OverDatasets.of(right_or_not(rng, (10, 100), shortfall, difficulty).mean(axis=1))


@pytest.mark.slow
@pytest.mark.parametrize(
    "design", [on_rows, on_groups, on_rows_and_seeds, on_splits, on_fresh_data, on_datasets]
)
def test_a_truly_best_method_is_rarely_excluded(design, request):
    n_runs = request.config.getoption("--simulations")
    rng = np.random.default_rng(0)
    leads = np.eye(5)[:4] - np.eye(5)[4]
    wrongly, rightly = (
        np.mean([design(rng, shortfall).p_none_above(leads) <= 0.05 for _ in range(n_runs)])
        for shortfall in (0, 0.05)
    )
    print(f"{design.__name__}: {wrongly:.1%} excluded wrongly, power {rightly:.0%}")
    assert wrongly <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / n_runs)
    assert rightly > 0.35


@pytest.mark.slow
def test_duels_are_corrected_over_themselves_alone(cli, no_figures):
    names = list(RIGHT_ANSWERS)
    run_with_right_answers(RIGHT_ANSWERS, out="out")
    printed = cli("report", "out", "--against", names[1]).stdout
    board = by_model(pd.read_csv("out/leaderboard.csv"))
    leads = RIGHT_ANSWERS.drop(columns=names[1]).sub(RIGHT_ANSWERS[names[1]], axis=0)
    raw = leads.apply(oracles.wilcoxon).sort_values()
    adjusted = (raw * [4, 3, 2, 1]).cummax()
    for name, lead in leads.items():
        expected = [(lead > 0).sum(), (lead == 0).sum(), (lead < 0).sum(), adjusted[name]]
        assert board.loc[name.removesuffix("/argmax"), DUEL].tolist() == pytest.approx(expected)
    assert board.loc["column:at=1", DUEL].isna().all()
    line = ["1*", names[0], "+0.0200", "5", "1", "4", f"{adjusted[names[0]]:.4f}"]
    assert line in [text.split() for text in printed.splitlines()]


@pytest.mark.slow
def test_noise_levels_of_one_table_are_one_dataset():
    data = [f"wine:noise={level}" for level in (0, 0.1, 0.2, 0.3, 0.4, 0.5)]
    options = {"models": ["nbc"], "methods": ["argmax", "ndc:beta=3"], "jobs": 0}
    results = bench.run(data=data, seeds=4, **options)
    scores = results.table.pivot_table("u65", "seed", "method")
    comparison = results.compare()
    expected = oracles.t_test(scores["argmax"] - scores["ndc:beta=3"], 36 / 142)
    assert (comparison.covers, comparison.p_values.iloc[0, 1]) == ("seeds", pytest.approx(expected))
    assert "mean.rank" not in comparison.table

    with_iris = bench.run(data=[*data, "iris"], **options)
    rows = with_iris.table.query("method == 'argmax'")["u65"]
    board = with_iris.leaderboard().set_index("method")
    assert board.loc["argmax", "u65"] == pytest.approx((rows[:6].mean() + rows.iloc[6]) / 2)
    assert "over the 2 datasets" in with_iris.compare().method


def test_variants_on_one_seed_are_averaged_on_each_test_row():
    data = ["digits", "digits:noise=0.6"]
    results = bench.run(data=data, models=["nbc"], methods=["argmax"], jobs=0)
    y = results.labels()
    hits = np.mean([results.sets("nbc", "argmax", name)[range(len(y)), y] for name in data], axis=0)
    found = results.leaderboard().loc[0, ["low", "high"]].tolist()
    assert found == pytest.approx(oracles.t_interval(hits), abs=0.004)


@pytest.mark.slow
def test_tables_with_the_same_features_are_one_dataset():
    X, y = load_wine(return_X_y=True)
    data = [bench.Data(X, np.roll(y, shift), name=f"copy{shift}") for shift in range(6)]
    data.append(bench.Data(pd.DataFrame(X[::-1]).add_prefix("x"), y[::-1], name="reversed"))
    results = bench.run(data=data, models=["nbc"], methods=["argmax", "vacuous"], jobs=0)
    assert {dataset["source"] for dataset in results.manifest["datasets"]} == {"copy0"}
    assert "test rows differ" in results.compare().method
    assert results.compare().display["#"].tolist() == ["1", "2"]


def test_the_law_of_the_covered_count_is_that_of_a_simulation():
    scores = np.random.default_rng(0).random((20_000, 80))
    threshold = np.sort(scores[:, :30], axis=1)[:, [27]]  # ⌈31 × 0.9⌉ is 28
    covered = (scores[:, 30:] <= threshold).sum(axis=1)
    for count in (36, 40, 44):
        expected = np.mean(covered <= count)
        assert Promise("impr.acc", 0.9).chance_of_so_few(count, 50, 30) == pytest.approx(
            expected, rel=0.15
        )


def drifting(n_wrong):
    """`lac:epsilon=0.1` gives the top class alone, and that is wrong on so many of 200 rows."""
    y = np.arange(200) % 2
    proba = 0.1 + 0.8 * np.eye(2)[y]
    return {"proba": (proba, y), "test": (proba, np.where(np.arange(200) < n_wrong, 1 - y, y))}


@pytest.mark.slow
def test_a_guarantee_is_broken_just_past_the_tail_allowed_for_all_rows():
    tails = stats.betabinom.cdf(200 - np.arange(200), 200, 181, 20)
    fewest = int(np.argmax(tails < 0.001))
    options = {"methods": ["lac:epsilon=0.1"], "jobs": 0}
    assert not bench.run(**drifting(fewest - 1), **options).table["guarantee.broken"].any()
    assert not bench.run(**drifting(fewest), **options, seeds=5).table["guarantee.broken"].any()
    with pytest.warns(UserWarning, match=f"promises 0.9, but covers {1 - fewest / 200:.4f}"):
        assert bench.run(**drifting(fewest), **options).table["guarantee.broken"].all()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_broken_guarantee_is_marked_in_every_output(tmp_path):
    run = publish(tmp_path, **drifting(84), methods=["argmax", "lac:epsilon=0.1"])
    for name in ("results", "leaderboard"):
        assert run.table(name)["guarantee.broken"].tolist() == [False, True]
    assert run.cells("leaderboard")["guarantee"].tolist() == ["", "≥ 0.9 broken"]
    assert run.cells("intervals")["guarantee"].tolist() == ["", "broken"]
    for file in ("leaderboard.tex", "report.html"):
        assert "covers 0.5800" in (run.folder / file).read_text()
    marked = "lac:epsilon=0.1 (promise broken)"
    assert marked in texts(run.figure("scores").axes[0].get_yticklabels())
    assert marked in texts(run.figure("class-coverage").axes[0].get_yticklabels())
    assert f"2  {marked}" in texts(run.figure("coverage-size").legends[0].get_texts())
    board = run.results.leaderboard()
    assert board["rank"].isna().tolist() == [False, True]
    assert board["tied"].tolist() == [True, False]
    assert run.results.leaderboard("u71")["guarantee.broken"].tolist() == [False, True]


@pytest.mark.slow
def test_the_terminal_shows_one_table_with_a_line_for_each_method(cli, no_figures):
    long = "column:at=0,per_seed=0/raps:epsilon=0.5,last_label=randomized,penalty=0.1,free=2"
    y = np.arange(200) % 2
    run_staged(data=(y[:, None], y), methods=["column/argmax", long], out="out")
    lines = cli("report", "out").stdout.splitlines()
    (header,) = [line.split() for line in lines if line.lstrip().startswith("#")]
    assert header == ["#", "method", "acc", "u50", "u65", "u80", "impr.acc"]
    rows = [line.split() for line in lines[4:6]]
    assert [len(row) for row in rows] == [7, 7]
    head, tail = rows[1][1].split("…")
    assert long.startswith(head) and long.endswith(tail) and max(map(len, lines)) <= 80


@pytest.mark.slow
def test_every_method_gets_a_rival_named_as_it_was_typed():
    typed = "relabel:min_count=5|20/eclair+grid"
    results = bench.run(
        data="iris", models=["nbc", "lda"], methods=["argmax", "ncc", typed], against=typed, jobs=0
    )
    rivals = results.leaderboard().set_index("model")["vs.against.method"]
    assert rivals["ncc"] == "relabel:min_count=5|20,base=nbc/eclair+grid"
    board = results.leaderboard(against="argmax")
    assert board.dropna(subset="vs.against.p")["vs.against.method"].tolist() == ["nbc/argmax"] * 3


def test_a_plugins_own_noise_makes_variants_too():
    @bench.dataset
    def blurred(*, noise=0.0):
        X, y = load_wine(return_X_y=True)
        return X + np.random.default_rng(0).normal(0, noise, X.shape), y

    results = bench.run(data=["blurred", "blurred:noise=1"], methods=["nbc/argmax"], jobs=0)
    assert results.compare().covers == "test rows"


@pytest.mark.parametrize(("covered", "n_test"), [(0, 5), (40, 50), (8900, 10_000)])
def test_the_chance_of_low_coverage_is_scipys(covered, n_test):
    expected = scipy.stats.betabinom.cdf(covered, n_test, 900, 100)
    assert Promise("impr.acc", 0.9).chance_of_so_few(covered, n_test, 999) == pytest.approx(
        expected, rel=1e-8
    )
    expected = scipy.stats.binom.cdf(covered, n_test, 0.9)
    assert Promise("impr.acc", 0.9).chance_of_so_few(covered, n_test, 3) == pytest.approx(
        expected, rel=1e-8
    )
