"""--require, and rankings by a metric that can be won cheaply."""

import numpy as np
import pandas as pd
import pytest
from runs import publish, run_with_right_answers
from samples import probabilities
from scipy import stats
from sklearn.datasets import make_classification

import bench
from bench.scoring.requirement import Requirement, independent_rows
from bench.scoring.result_rows import Truth

OUTPUTS = probabilities(3000, 5)
METHODS = ["argmax", "lac:epsilon=0.1", "aps:epsilon=0.1", "vacuous", "random"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return bench.run(proba=OUTPUTS, methods=METHODS, calibration=0.5, jobs=0, cache=cache)


def ranked(comparison):
    return comparison.table.dropna(subset="rank")["method"].tolist()


@pytest.mark.parametrize("metric", ["size", "impr.acc", "macro.coverage", "worst.coverage"])
def test_a_cheap_metric_names_the_front_and_no_winner(results, metric):
    comparison = results.compare(metric)
    table = comparison.table.set_index("method")
    coverage = table["impr.acc" if metric == "size" else metric]
    is_beaten = [
        (
            (table["size"] <= size)
            & (coverage >= own)
            & ((table["size"] < size) | (coverage > own))
        ).any()
        for size, own in zip(table["size"], coverage, strict=True)
    ]
    assert table["front"].tolist() == [not beaten for beaten in is_beaten]
    assert table["front"]["vacuous"] and not table["front"]["random"]
    assert not table["tied"].any() and "no winner" in comparison.finding
    assert "random" not in comparison.finding and "best" not in comparison.finding
    assert comparison.brief["#"].str.contains("+", regex=False).tolist() == table["front"].tolist()


def test_a_requirement_gives_a_winner_among_those_that_meet_it(results):
    comparison = results.compare("size", require="impr.acc>=0.9")
    assert ranked(comparison) == ["lac:epsilon=0.1", "aps:epsilon=0.1", "vacuous"]
    assert "lac:epsilon=0.1 has the best size" in comparison.finding
    assert "front" not in comparison.table and comparison.table["tied"].tolist()[:2] == [
        True,
        False,
    ]
    assert any("argmax. It misses impr.acc>=0.9, with 0." in text for text in comparison.remarks)
    both = results.compare("macro.coverage", require=["size <= 4.5", "acc≥0.3"])
    assert ranked(both) == ["argmax"]
    assert "no winner" in results.compare("size", require="size<=3").finding
    assert "none is ranked" in results.compare(require="acc>=0.99").finding
    assert ranked(results.compare(require="worst.segment>=0.1")) == []


def test_only_an_interval_that_is_wholly_short_excludes(results):
    lac = results.intervals(metrics=["impr.acc"]).set_index("method").loc["lac:epsilon=0.1"]
    for bound, is_ranked in ((lac["high"] - 1e-6, True), (lac["high"] + 1e-6, False)):
        assert (
            "lac:epsilon=0.1" in ranked(results.compare(require=f"impr.acc>={bound}"))
        ) == is_ranked


@pytest.mark.slow
def test_over_datasets_it_must_hold_on_each_and_overall_with_a_correction():
    counts = {"even": [90] * 10, "one bad": [99] * 9 + [60], "all a little": [87, 88] * 5}
    counts["unlucky once"] = [92] * 9 + [81]
    assert stats.binom.cdf(81, 100, 0.9) < 0.01  # which would exclude it, were it the only dataset
    results = run_with_right_answers(pd.DataFrame(counts))
    table = results.compare(require="acc>=0.9").table.sort_values("model")
    assert table["rank"].notna().tolist() == [True, False, False, True]
    assert table["reason"].tolist()[1:3] == [
        "It misses acc>=0.9, with 0.6 on d9.",
        "It misses acc>=0.9, with 0.875.",
    ]
    alone = results.compare(require="acc>=0.9", dataset="d9").table.sort_values("model")
    assert alone["rank"].notna().tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    "text", ["impr.acc", "size=2", "size<=two", ">=0.9", "size<=inf", "sise<=2"]
)
def test_a_malformed_one_is_refused_before_any_work(text):
    with pytest.raises(ValueError, match=r"needs the quotes|sise"):
        bench.run(data="iris", require=[text], methods=["argmax"], cache="/dev/null/none")


@pytest.mark.slow
def test_the_terminal_shows_what_was_asked_about(cli, no_figures):
    np.savez("outputs.npz", proba=OUTPUTS[0], y=OUTPUTS[1])
    words = ["--rank-by=macro.coverage", "--review-cost=0.2", "--jobs=0", "--out=out"]
    printed = cli("run", "--proba=outputs.npz", *words, "--methods", *METHODS).stdout
    assert printed.splitlines()[2].split()[2:] == [
        "u65",
        "impr.acc",
        "size",
        "macro.coverage",
        "cost",
    ]
    assert "Pareto" in printed and "*" not in printed
    again = cli("report", "out", "--require", "determinacy>=0.9").stdout
    assert "determinacy" in again.splitlines()[2] and "argmax has the best" in " ".join(
        again.split()
    )


@pytest.mark.slow
def test_a_users_metric_can_name_its_counterweight_and_the_front_is_bold(tmp_path):
    @bench.metric(counterweight="macro.coverage", higher=False)
    def effort(size):
        return size**2

    options = {"proba": OUTPUTS, "methods": ["argmax", "vacuous", "random"], "rank_by": "effort"}
    run = publish(tmp_path, **options)
    assert bench.Results.load(run.folder).compare().counterweight == "macro.coverage"
    cells = run.cells("by-dataset").iloc[0]
    assert ["**" in cells[name] for name in options["methods"]] == [True, True, False]


@pytest.mark.parametrize("design", [{"folds": 2}, {"seeds": 2}])
def test_few_splits_do_not_hide_a_clear_miss(design):
    X, y = make_classification(900, flip_y=0.3, random_state=0)
    methods = ["argmax", "lac:epsilon=0.1", "lac:epsilon=0.3"]
    results = bench.run(data=(X, y), models=["lda"], methods=methods, jobs=0, **design)
    assert ranked(results.compare("size", require="impr.acc>=0.9")) == ["lac:epsilon=0.1"]


@pytest.mark.slow
def test_a_method_that_just_meets_the_bound_is_rarely_excluded():
    options = {"methods": ["lac:epsilon=0.1"], "calibration": 0.1, "seeds": 2, "jobs": 0}
    each = (bench.run(proba=probabilities(990, 4, seed), **options) for seed in range(30))
    assert sum(not ranked(one.compare(require="impr.acc>=0.9")) for one in each) <= 2


def test_shared_rows_groups_and_calibration_lower_the_count_of_rows():
    def truth(start, units=None):
        return Truth(np.zeros(100), units, {"test": start + np.arange(100)}, {})

    assert independent_rows([truth(0), truth(0)], 0) == 100
    assert independent_rows([truth(0), truth(100)], 200) == 100
    assert independent_rows([truth(0, np.arange(100) // 4)], 0) == 25


def test_a_winner_whose_own_mean_misses_the_bound_is_said_to():
    results = run_with_right_answers([[88, 50]])
    assert "acc, 0.8800, itself misses 0.9" in results.compare(require="acc>=0.9").finding
    assert "itself" not in results.compare(require="acc>=0.88").finding


@pytest.mark.parametrize(("text", "side"), [("acc>=0.8", -1), ("empty<=0.3", 1)])
def test_a_miss_on_rows_is_where_the_best_exponential_bound_is_under_half_of_alpha(text, side):
    requirement, counts = Requirement.parse(text), np.arange(401)
    tilts = side * np.linspace(0, 3, 3001)[:, None]
    chances = stats.binom.pmf(counts, 400, requirement.bound)
    log_moments = 400 * np.log1p(requirement.bound * np.expm1(tilts))
    expected = (log_moments - tilts * counts).min(axis=0) < np.log(0.025)
    is_missed = requirement.is_missed_on_rows(pd.Series(counts / 400), 400, 0.05)
    assert is_missed.tolist() == expected.tolist()
    assert 0 < chances[is_missed].sum() <= 0.025
