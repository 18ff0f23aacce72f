import csv
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from sklearn.datasets import make_blobs

import bench
from bench.reporting.formats.cells import Cells
from bench.reporting.formats.text import as_text

pytestmark = pytest.mark.slow

HOSTILE = [
    "<script>window.hit=1</script>",
    "a_b & 5%",
    "=1+1",
    "[red]",
    "$x^$",
    "\\input{x}|*\x1b[2J",
]


def needs(program):
    if not shutil.which(program):
        assert not os.environ.get("CI"), f"{program} must be installed in CI"
        pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A run whose classes, datasets and methods have names that would break or run somewhere."""
    folder = tmp_path_factory.mktemp("hostile")
    X, y = make_blobs(240, centers=len(HOSTILE), cluster_std=3, random_state=0)
    (folder / "named.py").write_text(
        "import bench\n@bench.rule\ndef named(proba, *, tag=''):\n    return proba > 0.2"
    )
    methods = [
        "argmax",
        "ndc",
        *(f"named:tag={name}" for name in ["<script>", "a_b & 5%", "[red]", "$x^$"]),
    ]
    data = [
        bench.Data(X + shift, np.array(HOSTILE)[y], name=name)
        for shift, name in enumerate(["=1+1", "$x^$ <script>window.hit=1</script>"])
    ]
    results = bench.run(
        data=data,
        models=["nbc"],
        methods=methods,
        plugins=[folder / "named.py"],
        out=folder / "out",
        cache=folder,
        jobs=0,
    )
    assert results.manifest["failures"] == {}
    return folder / "out"


def test_names_stay_text_in_spreadsheets_markdown_and_notebooks(hostile):
    cells = [
        cell
        for path in hostile.glob("*.csv")
        for row in csv.reader(path.read_text().splitlines())
        for cell in row
    ]
    assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)
    results = bench.Results.load(hostile)
    assert results.table["dataset"][0] == "=1+1"
    assert "<script>" not in results._repr_html_() + (hostile / "leaderboard.md").read_text()
    assert "named:tag=[red]" in repr(results)
    assert (hostile / "critical-difference.pdf").read_bytes().startswith(b"%PDF")


def test_latex_compiles(hostile):
    needs("pdflatex")
    tables = "\n\\clearpage\n".join(path.read_text() for path in hostile.glob("*.tex"))
    preamble = r"\documentclass{article}\usepackage{booktabs}"
    Path("paper.tex").write_text(f"{preamble}\\begin{{document}}\n{tables}\\end{{document}}")
    result = subprocess.run(
        ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout


def test_the_page_works_offline_in_a_browser(hostile):
    needs("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, trouble = browser.new_page(offline=True, viewport={"width": 375, "height": 700}), []
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("file:", "data:")) or trouble.append(request.url)
            ),
        )
        page.on("pageerror", lambda error: trouble.append(error))
        page.goto((hostile / "report.html").as_uri())
        assert "has the best u65" in page.inner_text(".finding")
        assert page.evaluate("window.hit") is None and trouble == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.evaluate(
            "document.images.length > 3 && [...document.images].every(i => i.naturalWidth > 0)"
        )
        page.set_viewport_size({"width": 1200, "height": 700})
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        boxes = "[...document.querySelectorAll('.scroll')]"
        assert page.evaluate(f"{boxes}.every(box => box.scrollWidth <= box.clientWidth)")
        for descending in (False, True):
            page.click("#leaderboard th:has-text('size')")
            sizes = [
                float(text)
                for text in page.locator("#leaderboard td:nth-child(8)").all_inner_texts()
            ]
            assert sizes == sorted(sizes, reverse=descending) and len(set(sizes)) > 1
        browser.close()


def test_the_terminal_table_cuts_nothing():
    names = ["short", "a-name-" * 9, "猫" * 12, "bell\x07\x1b[2J"]
    table = pd.DataFrame(
        {"method": names, **{f"metric-{k}": np.arange(4) + k / 16 for k in range(14)}}
    )
    text = as_text(Cells.of(table, "Title", ["A note. " * 30]), 80)
    assert max(map(cell_len, text.splitlines())) <= 80 and "\x1b" not in text
    assert all(name in text for name in names[:3])
    assert all(f"{value:.4f}" in text for value in table.iloc[:, 1:].to_numpy().ravel())
