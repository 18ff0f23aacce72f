import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import figures_kept
from samples import probabilities

import bench

pytestmark = pytest.mark.slow


def test_the_page_and_its_figure_say_what_happens_to_the_rows():
    proba = np.repeat([[0.9, 0.05, 0.05], [0.4, 0.35, 0.25]], [16, 4], axis=0)
    y = np.repeat([0, 1, 2], [14, 2, 4])
    with figures_kept() as figures:
        bench.run(proba=(proba, y), test=(proba, y), methods=["reject"], out="out", jobs=0)
    page = Path("out/report.html").read_text()
    words = (
        "80% of rows get one answer, and 12.5% of those are wrong; the rest get 3.0 options each"
    )
    assert words in page
    assert "<dt>reject (rule)</dt><dd>The most likely class if" in page
    (panel,) = figures[int(Path("out/errors-answered.png").read_text())].axes
    assert panel.lines[-1].get_xydata()[0] == pytest.approx([0.8, 0.125])
    assert [1, 0.3] in panel.lines[0].get_xydata().round(9).tolist()


def test_reports_count_unknown_labels_costs_and_empty_sets():
    @bench.rule
    def sure(proba):
        return proba > 0.6

    proba = np.repeat([[0.1, 0.9], [0.5, 0.5]], [8, 2], axis=0)
    y = np.array([1] * 6 + [9] * 4)
    options = {"unknown": 9, "review_cost": 0.25, "by": ["site"] * 20, "out": "out", "jobs": 0}
    with figures_kept() as figures:
        bench.run(proba=(proba, y), test=(proba, y), methods=["sure"], **options)
    assert (
        "80% of rows get one answer, and 25% of those are wrong; 20% get none. A row costs 0.25 on "
        "average. Of the rows that fit no class, 50% get one answer"
    ) in Path("out/report.html").read_text()
    assert pd.read_csv("out/segments.csv")["impr.acc"].tolist() == [0.6]
    heatmap = figures[int(Path("out/class-coverage.png").read_text())].axes[0]
    assert [text.get_text() for text in heatmap.texts] == ["1.00"]


def opening_and_order(**options):
    proba, y = probabilities(4000, 4)
    with figures_kept() as figures:
        results = bench.run(proba=(proba, y), calibration=0.5, out="out", jobs=0, **options)
    page = Path("out/report.html").read_text()
    named = re.findall("<li>With <b>(.*?)</b>", page)
    figure = figures[int(Path("out/errors-answered.png").read_text())]
    return results, named, re.findall('<section id="(.*?)"', page), figure.axes[0]


def test_the_page_leads_with_the_method_that_keeps_the_promise():
    risk = "reject+risk:error=0.2"
    results, named, sections, panel = opening_and_order(methods=["ndc", "utility", risk])
    assert results.leaderboard()["method"].tolist()[-1] == named[0] == risk
    assert sections[:2] == ["errors-answered", "leaderboard"]
    assert (
        "at most 20% of the single answers are wrong, with 90%"
        in Path("out/report.html").read_text()
    )
    assert "keeps a guarantee is number 3. At most 20%" in " ".join(repr(results).split())
    assert panel.lines[-1].get_ydata() == pytest.approx([0.2, 0.2])
    ends = results.intervals(metrics=["single.acc"]).set_index("method").loc[risk, ["high", "low"]]
    bars = [own.get_segments()[0][:, 1].tolist() for own in panel.collections]
    assert pytest.approx((1 - ends).tolist()) in bars


def test_the_page_leads_with_what_is_required_and_else_with_the_leaderboard():
    methods = ["utility", "vacuous", "lac:epsilon=0.3"]
    _, named, sections, _ = opening_and_order(methods=methods, require="impr.acc>=0.99")
    assert (named[0], sections[0]) == ("vacuous", "errors-answered")
    _, named, sections, _ = opening_and_order(methods=methods[:2])
    assert (named[0], sections[0]) == ("utility", "leaderboard")


@pytest.mark.parametrize(("n_missed", "is_named"), [(24, True), (8, False)])
def test_a_class_that_is_covered_far_less_is_named(n_missed, is_named):
    y = np.repeat([0, 1, 2], [200, 200, 40])
    is_missed = np.r_[np.arange(400) % 10 == 0, np.arange(40) < n_missed]
    proba = np.eye(3)[np.where(is_missed, y - 1, y)]
    with figures_kept():
        bench.run(proba=(proba, y), test=(proba, y), methods="argmax", out="out", jobs=0)
    page = Path("out/report.html").read_text()
    assert ("is covered on only" in page) == is_named
    assert ("class 2 is covered on only 40% of its 40 rows, against 90%" in page) == is_named


def test_the_report_gives_answers_and_errors_at_each_depth():
    proba = np.repeat([[0.9, 0.1, 0], [0.5, 0.4, 0.1], [0.4, 0.2, 0.4]], [10, 8, 2], axis=0)
    y = np.repeat([0, 1, 2, 1], [9, 6, 3, 2])
    options = {"methods": ["climb:t=0.8", "top-k"], "parents": {0: "x", 1: "x", 2: None}}
    with figures_kept():
        bench.run(proba=(proba, y), test=(proba, y), out="out", jobs=0, **options)
    assert pd.read_csv("out/depths.csv").values.tolist() == [
        ["climb:t=0.8", "a class", 0.5, 0.1, 0.25],
        ["climb:t=0.8", "a group at depth 1", 0.4, 0.375, 0.75],
        ["climb:t=0.8", "all classes", 0.1, 0, 0],
    ]
    assert dict(bench.Results.load("out").parents()) == {"0": "x", "1": "x"}


def test_plot_gives_the_figures_of_a_folder_with_none():
    *_, panel = opening_and_order(methods=["ndc", "lac"])
    names = sorted(path.stem for path in Path("out").glob("*.png"))
    results = bench.run(
        proba=probabilities(4000, 4), calibration=0.5, methods=["ndc", "lac"], jobs=0
    )
    figure = results.plot("errors-answered")
    assert len(panel.lines) == len(figure.axes[0].lines) > 3
    for line, expected in zip(figure.axes[0].lines, panel.lines, strict=True):
        np.testing.assert_equal(line.get_xydata(), expected.get_xydata())
    assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(bench.InputError, match=", ".join(names)):
        results.plot("nothing")
