from pathlib import Path

import numpy as np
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
