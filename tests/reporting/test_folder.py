import errno
import json
import os
import resource
import shutil
import subprocess
from io import StringIO
from pathlib import Path

import oracles
import pandas as pd
import pytest
from runs import Published, figures_kept
from samples import ROOT, SMALL, WITHOUT_FIGURES, contents, write

import bench


@pytest.mark.slow
def test_two_runs_share_a_cache_and_a_folder():
    commands = [[*WITHOUT_FIGURES, *SMALL, method] for method in ("ndc", "lac")]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait(200) for process in processes] == [0, 0]
    tables = [bench.Results.load(folder).table for folder in ("out", "out/earlier/1")]
    assert {table["method"][1] for table in tables} == {"ndc", "lac"}


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))


@pytest.mark.slow
def test_a_full_disk_leaves_the_earlier_results_whole(cli, shell, no_figures, monkeypatch):
    # Under the limit, Python would leave truncated bytecode for every later import to fail on.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    cli(*SMALL)
    before = contents("out")
    for words in (("report", "out"), (*SMALL, "ndc", "--force")):
        result = shell(*words, preexec_fn=fill_the_disk)
        assert result.returncode == 2
        assert "Cannot write" in result.stderr
        assert "Traceback" not in result.stderr
        assert contents("out") == before


@pytest.mark.parametrize("flag", ["--out", "--cache"])
def test_a_folder_that_cannot_be_written_is_refused_before_training(cli, flag):
    write("file", "")  # root can write to a read-only folder, but nobody can write below a file
    result = cli(*SMALL, flag, "file/below")
    assert result.returncode == 2
    assert "Cannot write" in result.stderr
    assert "tasks computed" not in result.stderr


@pytest.mark.slow
def test_nothing_of_the_users_or_of_another_experiment_is_lost(cli, no_figures):
    write("out/notes.txt", "mine")
    write("out/report.html", "mine too")
    cli(*SMALL)
    first = Path("out/results.csv").read_text()
    assert "different experiment" in cli(*SMALL, "ndc").stderr
    assert [
        Path("out", name).read_text()
        for name in ("notes.txt", "earlier/1/report.html", "earlier/2/results.csv")
    ] == ["mine", "mine too", first]
    write("other/results.csv", "mine")
    assert cli(*SMALL, "--out", "other").returncode == 2


@pytest.mark.slow
def test_a_folder_of_format_1_renders_from_itself_alone(cli):
    shutil.copytree(ROOT / "tests/fixtures/results-v1", "old")
    before = pd.read_csv("old/results.csv")
    with figures_kept() as figures:
        result = cli("report", "old", "--rank-by", "u80", "--against", "argmax")
    assert result.returncode == 0, result.stderr
    old = Published(bench.Results.load("old"), Path("old"), figures)
    pd.testing.assert_frame_equal(old.table("results")[before.columns], before)
    board = old.table("leaderboard")
    argmax = before.loc[before["method"] == "argmax", "u80"].item()
    assert "Leaderboard by u80" in result.stdout
    assert board["u80"].tolist() == pytest.approx(sorted(before["u80"], reverse=True))
    assert board["vs.against"].tolist() == pytest.approx((board["u80"] - argmax).tolist())
    beta = json.loads(before.set_index("method").loc["ndc+threshold", "params"])["beta"]
    assert old.figure("fig3").axes[0].get_title().startswith(f"β = {beta:.3f}")
    assert old.results.compare().finding in Path("old/report.html").read_text()
    assert not Path("cache").exists()


@pytest.mark.slow
def test_a_folder_is_ranked_again_by_a_new_utility_unless_it_is_damaged(cli, no_figures):
    shutil.copytree(ROOT / "tests/fixtures/results-v1", "old")
    with figures_kept():
        assert cli("report", "old", "--rank-by", "u70").returncode == 0
    results = bench.Results.load("old")
    best = results.leaderboard().iloc[0]
    sets = results.sets(best["model"], best["method"])
    assert best["u70"] == pytest.approx(oracles.row_utility(results.labels(), sets, 0.7).mean())
    Path("old/predictions.npz").write_bytes(b"cut")
    assert "damaged" in cli("report", "old").stderr


def test_a_folder_of_format_1_gains_the_settings_that_its_names_imply():
    results = bench.Results.load(ROOT / "tests/fixtures/results-v1")
    row = results.table.set_index("method").loc["ndc+threshold"]
    assert (row["rule"], row["tuner"], row["tuner.p"]) == ("ndc", "threshold", 0.99)
    assert row["rule.beta"] == json.loads(row["params"])["beta"]


def test_a_folder_of_format_2_opens_whole():
    folder = ROOT / "tests/fixtures/results-v2"
    results = bench.Results.load(folder)
    stored = pd.read_csv(folder / "results.csv")
    loaded = pd.read_csv(StringIO(results.table.to_csv(index=False)))
    pd.testing.assert_frame_equal(loaded[stored.columns], stored)
    good = stored[stored["status"] == "ok"]
    for row in good.itertuples():
        sets = results.sets(row.model, row.method, row.dataset, row.seed)
        y = results.labels(row.dataset, row.seed)
        assert oracles.row_utility(y, sets, 0.65).mean() == pytest.approx(row.u65)
    assert results.leaderboard("pair")["pair"].max() == pytest.approx(
        good.groupby("method")["pair"].mean().max()
    )


@pytest.mark.parametrize("version", [3, 4])
def test_a_folder_of_a_sweep_over_folds_opens_whole(version):
    folder = ROOT / f"tests/fixtures/results-v{version}"
    results = bench.Results.load(folder)
    for name, table in (("results", results.table), ("timings", results.timings)):
        stored = pd.read_csv(folder / f"{name}.csv")
        loaded = pd.read_csv(StringIO(table.to_csv(index=False)))
        pd.testing.assert_frame_equal(loaded[stored.columns], stored)
    scarce = results.at({"train": 0.5})
    row = scarce.table.iloc[-1]
    sets = scarce.sets(row["model"], row["method"], fold=1)
    assert oracles.u65(scarce.labels(fold=1), sets) == pytest.approx(row["u65"])
    assert [len(rows) for rows in scarce.rows().values()] == [30, 15, 75]


def test_edited_timings_cost_only_the_timings():
    shutil.copytree(ROOT / "tests/fixtures/results-v3", "copy")
    Path("copy/timings.csv").write_text("edited")
    with pytest.warns(UserWarning, match="no timings"):
        assert bench.Results.load("copy").timings["train"].isna().all()


@pytest.mark.slow
@pytest.mark.parametrize("held", ["manifest.json", "results.csv", "report.html"])
def test_a_file_that_is_held_open_leaves_the_earlier_results_whole(
    cli, no_figures, monkeypatch, held
):
    """Windows refuses to replace a file that Excel has open."""

    def replace(source, target, replace=os.replace):
        if Path(target) == Path("out", held):
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    cli(*SMALL)
    before = contents("out")
    monkeypatch.setattr(os, "replace", replace)
    result = cli(*SMALL, "ndc", "lac")
    assert result.returncode == 2 and f"Cannot replace out/{held}" in result.stderr
    assert contents("out") == before and not Path("out/earlier/1").exists()
