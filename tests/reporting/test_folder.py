import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from samples import ROOT, SMALL, contents, write

import bench


def test_two_runs_share_a_cache_and_a_folder():
    command = [sys.executable, "-m", "bench", *map(str, SMALL)]
    processes = [
        subprocess.Popen([*command, extra], stdout=subprocess.DEVNULL) for extra in ("ndc", "lac")
    ]
    assert [process.wait(200) for process in processes] == [0, 0]
    assert {
        bench.Results.load(folder).table["method"][1] for folder in ("out", "out/earlier/1")
    } == {"ndc", "lac"}


def test_a_full_disk_leaves_the_earlier_results_whole(cli, shell, no_figures):
    cli(*SMALL)
    before = contents("out")
    for words in (("report", "out"), (*SMALL, "ndc", "--force")):
        result = shell(
            *words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))
        )
        assert (
            result.returncode,
            "Cannot write" in result.stderr,
            "Traceback" in result.stderr,
        ) == (2, True, False)
        assert contents("out") == before


@pytest.mark.parametrize("flag", ["--out", "--cache"])
def test_a_folder_that_cannot_be_written_is_refused_before_training(cli, flag):
    write("file", "")  # root can write to a read-only folder, but nobody can write below a file
    result = cli(*SMALL, flag, "file/below")
    assert (
        result.returncode,
        "Cannot write" in result.stderr,
        "tasks computed" in result.stderr,
    ) == (2, True, False)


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


def test_a_folder_of_format_1_renders_from_itself_alone(cli):
    shutil.copytree(ROOT / "tests/fixtures/results-v1", "old")
    before = pd.read_csv("old/results.csv")
    result = cli("report", "old", "--rank-by", "u80", "--against", "argmax")
    assert (result.returncode, "Leaderboard by u80" in result.stdout) == (0, True), result.stderr
    pd.testing.assert_frame_equal(pd.read_csv("old/results.csv")[before.columns], before)
    assert (
        Path("old/report.html").exists()
        and Path("old/fig3.png").exists()
        and not Path("cache").exists()
    )
    assert cli("report", "old", "--rank-by", "u70").returncode == 0
    assert "u70" in bench.Results.load("old").leaderboard()
    Path("old/predictions.npz").write_bytes(b"cut")
    assert "damaged" in cli("report", "old").stderr
