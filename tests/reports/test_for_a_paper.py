"""What a study's tables and figures show."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from runs import RIGHT_ANSWERS, figures_kept, publish, run_with_right_answers, texts
from samples import write

import bench
from bench.reporting.formats.cells import Cells
from bench.reporting.formats.latex import as_latex

pytestmark = pytest.mark.slow

SUITE = """
datasets = ["iris", "wine"]
models = ["nbc"]
methods = ["ndc:beta=2", "lac", "eclair"]
folds = 3
apart = true
metrics = ["u65", "impr.acc"]
sweep = { noise = [0.4, 0], "lac.epsilon" = [0.2, 0.4] }
labels = { "ndc:beta=2" = "N & $D$", "nbc/lac" = "LAC", eclair = "E" }
"""
NAMES = {"ndc:beta=2": "N & $D$", "lac": "LAC", "eclair": "E"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return publish(folder, suite=write(folder / "study.toml", SUITE))


def test_a_sweeps_figure_has_each_methods_line_and_band(study):
    figure = study.figure("sweep-noise-on-wine")
    rows = study.results.table.query("dataset == 'wine' and `sweep.lac.epsilon` == 0.2")
    for panel, metric in zip(figure.axes, ["u65", "impr.acc"], strict=True):
        assert panel.get_ylabel() == metric
        for line, band in zip(panel.lines, panel.collections, strict=False):
            by_level = rows[rows["label"] == line.get_label()].groupby("sweep.noise")[metric]
            np.testing.assert_allclose(line.get_xydata(), by_level.mean().reset_index())
            corners = band.get_paths()[0].vertices
            for noise, scores in by_level:
                ends = corners[corners[:, 0] == noise, 1]
                low, high = oracles.t_interval(scores, overlap=1 / 2)
                assert ends.min() <= max(low, 0) + 1e-9 and ends.max() >= min(high, 1) - 1e-9
                assert np.ptp(ends) < high - low + 0.03
    assert set(texts(figure.legends[0].get_texts())) == {*NAMES.values(), "promised coverage"}


def test_the_promise_follows_the_sweep(study):
    (promise,) = study.figure("sweep-lac-epsilon").axes[1].lines[3:]
    assert promise.get_xydata().tolist() == [[0.2, 0.8], [0.4, 0.6]]


def test_a_sweeps_table_and_the_leaderboard_have_every_level(study):
    rows = study.results.table.query("`sweep.lac.epsilon` == 0.2")
    means = rows.pivot_table("u65", "label", "sweep.noise")
    table = study.table("by-noise").set_index("method")
    assert list(table) == ["noise=0", "noise=0.4"]
    np.testing.assert_allclose(table.loc[means.index], means, atol=5e-5)
    shown = study.cells("leaderboard")
    assert shown["#"].tolist() == ["1", "2", "3"] * 3
    assert shown["noise"].tolist() == ["0.4"] * 3 + ["0"] * 6


@pytest.mark.parametrize("name", ["by-noise", "by-lac-epsilon", "by-noise-on-wine"])
def test_a_sweeps_table_has_the_best_of_each_level_in_bold(study, name):
    for _, cells in study.cells(name).set_index("method").items():
        scores = cells.str.strip("*!").astype(float)
        assert cells.str.startswith("**").tolist() == (scores == scores.max()).tolist()


def test_the_best_of_a_sweep_can_change_from_level_to_level(tmp_path):
    options = {"data": "wine", "models": ["nbc"], "methods": ["argmax", "top-k", "vacuous"]}
    run = publish(tmp_path, **options, rank_by="size", require="u65>=0", sweep={"top-k.k": [3, 1]})
    is_bold = run.cells("by-top-k-k").set_index("method").map(lambda cell: cell.startswith("**"))
    expected = [[True, True], [True, False], [False, False]]  # at k = 1, and then at k = 3
    assert is_bold.loc[options["methods"]].values.tolist() == expected


def test_the_standard_table(study):
    rows = study.results.at().table
    shown = study.cells("by-dataset").set_index("dataset")
    shown.columns = shown.columns.str.replace("&amp;", "&")
    means = rows.pivot_table("u65", "dataset", "label").round(12)
    for (dataset, label), scores in rows.groupby(["dataset", "label"])["u65"]:
        cell = f"{scores.mean():.4f} ± {scores.std(ddof=1):.4f}"
        is_best = means.loc[dataset, label] == means.loc[dataset].max()
        assert shown.loc[dataset, label] == (f"**{cell}**" if is_best else cell)
    ranks = means.rank(axis=1, ascending=False).mean()
    assert shown.loc["mean rank"].astype(float).to_dict() == ranks.to_dict()
    latex = (study.folder / "by-dataset.tex").read_text()
    assert latex.count(r"\textbf") == means.eq(means.max(axis=1), axis=0).sum().sum()
    assert "\\midrule\nmean rank" in latex and r"N \& \$D\$" in latex


def test_labels_stand_everywhere(study):
    for path in [*study.folder.glob("*.md"), *study.folder.glob("*.tex")]:
        assert "ndc:beta" not in path.read_text(), path.name
    assert set(study.results.leaderboard(against="E")["vs.against.method"].dropna()) == {"E"}
    with pytest.raises(ValueError, match="Two methods have the label E"):
        bench.run(write("twice.toml", SUITE.replace('"LAC"', '"E"')))


def test_score_against_time(study):
    points = study.figure("score-time").axes[0].lines[0].get_xydata()
    usual = study.results.at()
    seconds = usual.timings.groupby("method")[["train", "tune", "predict"]].mean().sum(axis=1)
    u65 = usual.table.groupby("method")["u65"].mean().sort_values(ascending=False)
    np.testing.assert_allclose(points, np.column_stack([seconds[u65.index], u65]))


def test_report_chooses_the_metrics_and_the_digits(cli):
    with figures_kept():
        run_with_right_answers(RIGHT_ANSWERS[:2], out="out")
        printed = cli("report", "out", "--metrics", "u72", "size", "--digits", 2).stdout
    assert printed.splitlines()[4].split() == ["1", "column:at=0/argmax", "0.88", "1.00", "0.88"]
    assert r"0.88 & 1.00 & 0.88 \\" in Path("out/leaderboard.tex").read_text()
    assert pd.read_csv("out/intervals.csv")["metric"].unique().tolist() == ["u72", "size"]
    assert cli("report", "out", "--metrics", "u7").returncode == 2


@pytest.mark.parametrize("layout", ["12pt", "twocolumn", "12pt,twocolumn"])
def test_tables_fit_a_paper_as_they_are(study, layout, no_figures):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    methods = [
        f"raps:epsilon=0.{n},last_label=randomized,penalty=0.1,free=2" for n in range(50, 74)
    ]
    bench.run(data="iris", models=["nbc", "lda"], methods=methods, seeds=2, out="wide", jobs=0)
    tables = [
        path.read_text() for folder in (study.folder, Path("wide")) for path in folder.glob("*.tex")
    ]
    for table in tables:
        assert table.count(r"\label{tab:") == 1
        assert not re.search(
            r"resizebox|scriptsize|from the cache", table.partition("\n\\begin")[2]
        )
    tables.append(as_latex(Cells("λ ≤ Ω", ["κ"], [["1"]], []), "greek", []))
    body = "\\clearpage\n".join(tables)
    Path("paper.tex").write_text(
        rf"\documentclass[{layout}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
        + f"\n{body}\\end{{document}}"
    )
    log = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, text=True
    )
    assert log.returncode == 0, log.stdout
    assert not re.search("Overfull|too large", log.stdout)


LABELLED = r"""
datasets = ["iris", "wine"]
models = ["nbc"]
methods = ["ndc", "lac:epsilon=0.1"]
rank_by = "u80"
metrics = ["u80", "impr.acc", "macro.coverage"]
by_dataset = ["impr.acc", "u80"]
sweep = { noise = [0, 0.2] }
[labels]
ndc = { text = "F beta", latex = '$F_\beta$' }
"impr.acc" = "hits_%"
u80 = { text = "U", latex = '$u_{80}$' }
"""


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    return publish(folder, suite=write(folder / "study.toml", LABELLED))


def test_labels_rename_metrics_and_hold_mathematics_only_where_marked(labelled):
    latex = (labelled.folder / "leaderboard.tex").read_text()
    assert all(text in latex for text in (r"& $F_\beta$ &", "& $u_{80}$ &", r"hits\_\%"))
    shown = labelled.cells("leaderboard")
    assert {"U", "U 95%", "hits_%"} <= set(shown) and "F beta" in set(shown["method"])
    assert {"u80", "impr.acc"} <= set(labelled.table("leaderboard"))
    for figure in (labelled.figure("sweep-noise"), labelled.results.plot("sweep-noise")):
        assert [panel.get_ylabel() for panel in figure.axes] == ["U", "hits_%", "macro.coverage"]


@pytest.mark.parametrize("label", ['{ latex = "x" }', "3", '{ text = "x", latex = 1 }'])
def test_a_label_of_another_shape_is_refused(label):
    with pytest.raises(bench.InputError, match="The label of ndc"):
        bench.run(write("s.toml", f'datasets = ["iris"]\n[labels]\nndc = {label}'))


def test_the_standard_table_can_show_two_metrics(labelled):
    shown = labelled.cells("by-dataset").set_index(["dataset", "metric"])["F beta"]
    for _, run in labelled.results.at().table.query("method == 'ndc'").iterrows():
        assert shown[run["dataset"], "hits_%"] == f"{run['impr.acc']:.4f}"
        assert shown[run["dataset"], "U"].strip("*") == f"{run['u80']:.4f}"
    assert shown.index[-1] == ("mean rank", "U") and shown.str.startswith("**").any()


def test_sizes_come_with_a_guarantee_whatever_metrics_are_shown(labelled):
    runs = labelled.results.at().table.query("guarantee == 0.9")
    columns = ["size", "impr.acc"]
    np.testing.assert_allclose(labelled.table("sizes-90")[columns], runs[columns])


@pytest.mark.parametrize(
    ("heading", "lines"),
    [("macro.coverage", r"macro.\\coverage"), ("misclassification", "misclassification")],
)
def test_a_heading_never_breaks_inside_a_word(heading, lines):
    assert lines in as_latex(Cells("", ["method", heading], [["a", "0.9"]], []), "t", [])


def test_a_suite_s_labels_go_with_the_methods_that_a_flag_replaces(capfd):
    bench.run("tabular", data="iris", models=["nbc"], methods=["ndc"], seeds=1, jobs=0)
    assert "is not used" not in capfd.readouterr().err


def test_a_label_with_a_number_is_dropped_when_a_sweep_replaces_the_value():
    methods = ["lac:epsilon=0.05", "aps:epsilon=0.05"]
    labels = dict(zip(methods, ["LAC at 0.05", "APS"], strict=True))
    options = {"data": "iris", "models": ["nbc"], "sweep": {"epsilon": [0.2]}, "jobs": 0}
    with pytest.warns(UserWarning, match="'LAC at 0.05' is not used"):
        results = bench.run(methods=methods, labels=labels, **options)
    assert sorted(results.compare().names) == ["APS", "lac"]
