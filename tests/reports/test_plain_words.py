from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import figures_kept

import bench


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
