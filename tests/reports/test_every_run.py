"""What the tables and figures of every run show."""

import base64
import re

import numpy as np
import oracles
import pytest
from runs import RIGHT_ANSWERS, publish, run_staged, run_with_right_answers, scored_by_hand, texts
from samples import probabilities

import bench
from bench.builtin.reports import _callouts, critical_difference, error_bars, heatmaps

pytestmark = pytest.mark.slow

METHODS = ["argmax", "ndc:beta=1", "top-k:k=3", "lac:epsilon=0.2"]
CLASSES = ["zebra", "ant", "moth", "bee"]
TEST_ROWS = {"first": probabilities(150, 4, 1), "second": probabilities(120, 4, 2)}
MEAN_RANKS = [1.45, 1.75, 2.8, 4.2, 4.8]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two datasets and two seeds, with a model whose probabilities are known."""
    names = np.array(CLASSES)
    X, y = probabilities(200, 4)
    data = [
        bench.Data(X, names[y], X_test, names[y_test], classes=CLASSES, name=name)
        for name, (X_test, y_test) in TEST_ROWS.items()
    ]
    folder = tmp_path_factory.mktemp("study")
    return publish(folder, data=data, models=["leading"], methods=METHODS, seeds=2)


@pytest.fixture(scope="module")
def by_hand(study):
    return scored_by_hand(study.results)


@pytest.fixture(scope="module")
def u65(by_hand):
    """(datasets, methods), with the best method first."""
    scores = by_hand.pivot_table("u65", index="dataset", columns="method")
    return scores[scores.mean().sort_values(ascending=False).index]


@pytest.fixture(scope="module")
def ten_datasets(tmp_path_factory):
    return run_with_right_answers(RIGHT_ANSWERS, cache=tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def diagram(ten_datasets):
    return critical_difference.critical_difference(ten_datasets).content


def pooled(study, method, dataset):
    sets = [study.results.sets("leading", method, dataset, seed) for seed in (0, 1)]
    return np.tile(TEST_ROWS[dataset][1], 2), np.vstack(sets)


def test_results_csv_holds_the_scores_of_the_right_sets(study, by_hand):
    written = study.table("results")
    for metric in by_hand.columns[4:]:
        assert written[metric].tolist() == pytest.approx(by_hand[metric].tolist(), nan_ok=True)
    for dataset, (proba, y) in TEST_ROWS.items():
        sets = study.results.sets("leading", "ndc:beta=1", dataset, seed=1)
        assert np.array_equal(sets, oracles.ndc(proba, 1))
        assert np.array_equal(study.results.labels(dataset, seed=1), y)


def test_the_leaderboard_shows_means_intervals_and_differences(study, u65):
    written, shown = study.table("leaderboard"), study.cells("leaderboard")
    assert written["method"].tolist() == shown["method"].tolist() == u65.columns.tolist()
    for row, method in enumerate(u65):
        low, high = np.clip(oracles.t_interval(u65[method]), 0, 1)
        gains = u65[method] - u65["argmax"]
        least, most = oracles.t_interval(gains)
        found = written.loc[row, ["u65", "low", "high", "vs.argmax"]].tolist()
        assert found == pytest.approx([u65[method].mean(), low, high, gains.mean()])
        assert shown["u65"][row] == f"{u65[method].mean():.4f}"
        assert shown["u65 95%"][row] == f"[{low:.4f}, {high:.4f}]"
        assert shown["vs argmax"][row] == f"{gains.mean():+.4f} [{least:+.4f}, {most:+.4f}]"
        assert shown["#"][row] == str(row + 1)  # two datasets are too few for a star
        assert shown["guarantee"][row] == ("≥ 0.8" if method == "lac:epsilon=0.2" else "")


def test_stars_and_mean_ranks_are_shown(ten_datasets):
    shown = ten_datasets.compare().display
    assert shown["#"].tolist() == ["1*", "2*", "3", "4", "5"]
    assert shown["mean rank"].tolist() == ["1.45", "1.75", "2.80", "4.80", "4.20"]


def test_each_dataset_has_its_own_table(study, u65):
    for dataset, scores in u65.iterrows():
        written = study.table(f"dataset-{dataset}").set_index("method")
        assert written["u65"].to_dict() == pytest.approx(scores.to_dict())
        assert f"on {dataset}," in (study.folder / f"dataset-{dataset}.md").read_text()


def test_the_table_of_all_metrics(study, by_hand):
    sizes = by_hand.pivot_table("size", index="dataset", columns="method")
    written = study.table("intervals").query("metric == 'size'").set_index("method")
    shown = study.cells("intervals").set_index("method")
    for method in METHODS:
        mean, (low, high) = sizes[method].mean(), oracles.t_interval(sizes[method])
        found = written.loc[method, ["mean", "low", "high"]].tolist()
        assert found == pytest.approx([mean, low, high])
        assert shown.loc[method, "size"] == f"{mean:.4f} [{low:.4f}, {high:.4f}]"
    assert shown.loc["argmax", "set.acc"] == ""


def test_the_page_and_the_latex_hold_the_leaderboards_cells(study):
    page = (study.folder / "report.html").read_text()
    section = re.search(r'<section id="(leaderboard)">(.*?)</section>', page, re.DOTALL)
    shown = study.cells("leaderboard")
    assert re.findall(r"<td[^>]*>(.*?)</td>", section[2]) == shown.to_numpy().ravel().tolist()
    latex = (study.folder / "leaderboard.tex").read_text()
    for row in shown[["method", "acc", "u50", "u65", "u80"]].to_numpy():
        assert " & ".join(row) in latex


def test_the_scores_figure_draws_each_interval(study, u65):
    own, paired = study.figure("scores").axes
    assert texts(own.get_yticklabels()) == u65.columns.tolist()
    gains = u65.sub(u65["argmax"], axis=0)
    for panel, values, bounds in ((own, u65, (0, 1)), (paired, gains, (-np.inf, np.inf))):
        points = panel.lines[0].get_xydata()
        assert points == pytest.approx(np.column_stack([values.mean(), range(4)]))
        bars = panel.collections[0].get_segments()
        for row, method in enumerate(values):
            low, high = np.clip(oracles.t_interval(values[method]), *bounds)
            assert bars[row] == pytest.approx(np.array([[low, row], [high, row]]))


def test_the_scores_figure_fills_the_points_that_tie_with_the_best(ten_datasets):
    lines = error_bars.scores(ten_datasets).content.axes[0].lines
    drawn = {line.get_fillstyle(): np.round(line.get_xdata(), 9).tolist() for line in lines}
    assert drawn == {"full": [0.84, 0.82], "none": [0.762, 0.562, 0.557]}


def test_coverage_against_size_places_each_method_as_its_legend_says(study, by_hand):
    figure = study.figure("coverage-size")
    legend = figure.legends[0]
    looks = [(handle.get_color(), handle.get_marker()) for handle in legend.legend_handles]
    named = dict(zip(looks, texts(legend.get_texts()), strict=True))
    colour_of = {name: colour for (colour, _), name in named.items()}
    assert len({colour_of[rule] for rule in ("ndc", "top-k", "lac")}) == 3
    first_seed = by_hand.query("seed == 0").set_index(["dataset", "method"])
    for panel, dataset in zip(figure.axes, TEST_ROWS, strict=True):
        points = [line for line in panel.lines if line.get_marker() != "None"]
        assert (panel.get_title(), len(points)) == (dataset, 4)
        assert (panel.get_xlabel(), panel.get_ylabel()) == ("mean set size", "coverage")
        for point in points:
            number, method = named[point.get_color(), point.get_marker()].split()
            assert colour_of.get(method.partition(":")[0], point.get_color()) == point.get_color()
            (text,) = [text for text in panel.texts if text.get_text() == number]
            leader = [point.get_xydata()[0].tolist(), list(text.get_position())]
            assert leader in [line.get_xydata().tolist() for line in panel.lines]
            expected = first_seed.loc[(dataset, method), ["size", "impr.acc"]].tolist()
            assert point.get_xydata().tolist() == [pytest.approx(expected)]


def test_coverage_against_size_draws_each_rules_curve(study):
    panels, curves = study.figure("coverage-size").axes, study.results.curves
    for panel, (dataset, (proba, y)) in zip(panels, TEST_ROWS.items(), strict=True):
        betas = curves[(curves["dataset"] == dataset) & curves["rule"].str.startswith("ndc")]
        sets = [oracles.ndc(proba, beta) for beta in sorted(betas["value"])]
        expected = np.array([[s.sum(axis=1).mean(), s[range(len(y)), y].mean()] for s in sets])
        lines = [line.get_xydata() for line in panel.lines]
        assert len(expected) > 10
        assert any(line.shape == expected.shape and np.allclose(line, expected) for line in lines)


def heatmap(figure):
    panel = figure.axes[0]
    cells = panel.collections[0].get_array().filled(np.nan)
    return cells, texts(panel.get_yticklabels()), texts(panel.get_xticklabels())


@pytest.mark.parametrize("dataset", TEST_ROWS)
def test_coverage_by_class(study, u65, dataset):
    cells, methods, classes = heatmap(study.figure(f"class-coverage-{dataset}"))
    labels = [CLASSES.index(text.split()[0]) for text in classes]
    counts = np.bincount(TEST_ROWS[dataset][1])
    assert methods == u65.columns.tolist() and (np.diff(cells.mean(axis=0)) >= 0).all()
    assert classes == [f"{CLASSES[label]} ({counts[label]})" for label in labels]
    for row, method in zip(cells, methods, strict=True):
        y, sets = pooled(study, method, dataset)
        assert row == pytest.approx([sets[y == label, label].mean() for label in labels])


@pytest.mark.parametrize("dataset", TEST_ROWS)
def test_classes_predicted_together(study, u65, dataset):
    cells, rows, columns = heatmap(study.figure(f"together-{dataset}"))
    best_hesitant = u65.columns.drop("argmax")[0]
    sets = pooled(study, best_hesitant, dataset)[1]
    assert rows == columns == CLASSES
    for a, b in np.ndindex(4, 4):
        expected = np.nan if a == b else 100 * np.mean(sets[:, a] & sets[:, b])
        assert cells[a, b] == pytest.approx(expected, nan_ok=True)


def test_critical_difference_bars_join_the_methods_that_cannot_be_told_apart(diagram):
    bars = [line for line in diagram.axes[0].lines if line.get_linewidth() > 2]
    ends = np.array([bar.get_xdata() for bar in bars])
    assert ends == pytest.approx(np.array([[1.45, 1.75], [1.75, 2.8], [4.2, 4.8]]))


def test_critical_difference_leads_each_rank_to_its_name(diagram):
    name_at = {}
    for side, panel in enumerate(diagram.axes):
        for depth, name in zip(panel.get_yticks(), texts(panel.get_yticklabels()), strict=True):
            name_at[side, depth] = name
    rank_of = {}
    for line in diagram.axes[0].lines:
        if len(line.get_xdata()) == 3:
            (rank, _), _, (edge, depth) = line.get_xydata()
            rank_of[name_at[int(edge > rank), depth]] = rank
    expected = {
        f"column:at={at}/argmax ({rank:.2f}){'*' * (at < 2)}": rank
        for at, rank in enumerate(MEAN_RANKS)
    }
    assert rank_of == pytest.approx(expected)


@pytest.mark.parametrize(("n_datasets", "n_stars"), [(4, 0), (6, 1)])
def test_what_cannot_be_tested_is_not_drawn(n_datasets, n_stars):
    results = run_with_right_answers([[80 + n, 60, 40] for n in range(n_datasets)])
    exhibit = critical_difference.critical_difference(results)
    panels = exhibit.content.axes
    assert [line for line in panels[0].lines if len(line.get_xdata()) == 2] == []
    assert "No bars" in exhibit.note
    names = [name for panel in panels for name in texts(panel.get_yticklabels())]
    assert "".join(names).count("*") == exhibit.note.count("*") == n_stars
    points = error_bars.scores(results).content.axes[0].lines
    assert [line.get_fillstyle() for line in points].count("full") == n_stars


def test_numbers_beside_points_in_one_spot_do_not_cover_each_other():
    points = np.random.default_rng(0).normal(100, 1, (14, 2))
    places = points + _callouts.offsets(points, ["12"] * 14, np.array([200, 200]))
    gaps = np.abs(places[:, None] - places)[np.triu_indices(14, 1)]
    assert (gaps > [9, 8]).any(axis=1).all()


def test_of_many_classes_the_thirty_that_matter_are_shown():
    y = np.arange(32).repeat(2)
    proba = np.eye(32)[y]
    proba[4:] = 0.5 * proba[4:] + 0.5 * np.roll(proba[4:], 2, axis=0)  # all but two hesitate
    missed = np.concatenate([y[:4], np.roll(y[4:], 10)])
    data = bench.Data(np.eye(32) + 1, np.arange(32), proba, missed)
    results = run_staged(data=data, methods=["leading/ndc"], calibration=0)
    (exhibit,) = heatmaps.class_coverage(results)
    assert heatmap(exhibit.content)[2] == [f"{label} (2)" for label in range(2, 32)]
    (exhibit,) = heatmaps.together(results)  # whose grid would be nearly empty
    assert len(exhibit.content) == 10
    assert exhibit.content.values[0].tolist() == ["2", "3", 100 * 2 / 64]


def test_the_page_shows_each_figure_under_its_own_name(study):
    page = (study.folder / "report.html").read_text()
    shown = re.findall(r'id="([^"]+)">[^\n]*\n?[^\n]*base64,([^"]*)"', page)
    images = {path.stem: path.read_bytes() for path in study.folder.glob("*.png")}
    assert len(images) == 9
    assert {name: base64.b64decode(text) for name, text in shown} == images
