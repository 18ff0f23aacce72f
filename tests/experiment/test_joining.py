"""--with: the stored rows of other runs."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import figures_kept
from samples import plugin, probabilities
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import bench
from bench.experiment import joining
from benchmarks import publish

OLD = ["ndc+exact", "lac:epsilon=0.1", "utility"]
NEW = ["aps:epsilon=0.1"]
DESIGNS = {
    "one split": {"proba": probabilities(300, 4)},
    "outputs": {"proba": [probabilities(200, 3 + n, n) for n in range(3)], "seeds": 3},
    "crossed": {"data": ["iris", "wine"], "models": ["nbc"], "seeds": 2, "cross": 3},
    "refit": {
        "data": "wine",
        "models": ["nbc"],
        "folds": 3,
        "refit": True,
        "sweep": {"noise": [0, 0.2]},
    },
}
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_figures")]


def run(methods, design="outputs", **options):
    with figures_kept():
        return bench.run(**DESIGNS[design] | {"methods": methods, "jobs": 0} | options)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    for suite, design in (("outputs", "outputs"), ("tables", "crossed")):
        record = run(OLD, design, cache=tmp_path_factory.mktemp("cache"))._record
        publish.write(record, folder / suite, "the command")
    return folder


@pytest.fixture
def published(monkeypatch, package):
    monkeypatch.setattr(joining, "PUBLISHED_FOLDER", shutil.copytree(package, Path("package")))


def assert_same_boards(joined, whole, metrics):
    for dataset in (None, whole.manifest["datasets"][0]["name"]):
        for metric in metrics:
            found = joined.leaderboard(metric, "utility", dataset)
            assert found.pop("stored").tolist() == found["method"].isin(OLD).tolist()
            expected = whole.leaderboard(metric, "utility", dataset)
            pd.testing.assert_frame_equal(found, expected, atol=1e-4)


@pytest.mark.parametrize("design", DESIGNS)
def test_a_folders_rows_rank_as_if_they_were_run_together(design):
    run(OLD, design, out="old")
    joined = run(NEW, design, with_="old", out="new", cache="empty", against="utility")
    assert joined.manifest["failures"] == {}
    whole = run(OLD + NEW, design)
    assert_same_boards(bench.Results.load("new"), whole, ["u65", "size", "worst.coverage", "u70"])
    assert joined.timings["train"].notna().tolist() == (~joined.table["stored"]).tolist()


@pytest.mark.parametrize("design", ["outputs", "crossed"])
def test_the_published_rows_do_so_from_their_scores_alone(design, published):
    joined = run(NEW, design, with_=["published"], out="new", cache="empty", rank_by="u70")
    assert joined.manifest["failures"] == {}
    assert_same_boards(joined, run(OLD + NEW, design), ["u65", "size", "u70"])
    lowest = joined.compare("worst.coverage").table
    assert lowest["low"].isna().tolist() == lowest["stored"].tolist()
    reasons = joined.compare("macro.coverage").table["reason"]
    assert reasons.str.contains("not stored").sum() == 3
    with pytest.raises(ValueError, match="holds no sets"):
        joined.sets(joined.table["model"][0], "utility")


def test_only_the_new_rule_is_computed_and_every_table_marks_the_others(cli):
    np.savez("p.npz", proba=DESIGNS["one split"]["proba"][0], y=DESIGNS["one split"]["proba"][1])
    common = ["run", "--proba=p.npz", "--jobs=0"]
    mine = plugin("mine.py", "@bench.rule\ndef mine(proba): return proba > 0.3")
    with figures_kept():
        cli(*common, "--out=old", "--methods", *OLD)
        done = cli(
            *common, "--out=new", "--cache=empty", "--plugin", mine, "--methods=mine", "--with=old"
        )
    assert done.returncode == 0 and "1 tasks computed" in done.stderr
    assert "utility †" in done.stdout and "mine †" not in done.stdout
    for name in ("leaderboard.md", "by-dataset.csv", "report.html"):
        text = Path("new", name).read_text().replace("\\", "")
        assert "utility †" in text and "--out=old --methods" in text, name
    assert r"$\dagger$" in Path("new/leaderboard.tex").read_text()
    assert pd.read_csv("new/results.csv")["stored"].tolist() == [False, True, True, True]


def test_a_method_is_taken_once_and_keeps_its_origin_and_label(capfd):
    run(OLD[:2], out="first")
    run(OLD[1:], with_="first", out="second")
    assert "not taken from first: given/lac:epsilon=0.1" in capfd.readouterr().err
    Path("s.toml").write_text('with = ["second", "first"]\n[labels]\n"given/utility" = "Bayes"')
    third = run(NEW, suite="s.toml")
    assert sorted(third.compare().names) == ["Bayes †", *NEW, "lac:epsilon=0.1 †", "ndc+exact †"]
    assert list(third.manifest["stored"]) == ["second", "first"]


def test_a_new_metric_scores_the_stored_sets():
    run(OLD, out="old")
    bench.metric(name="mine")(lambda hit, size: hit / (1 + size))
    joined, whole = run(NEW, with_="old"), run(NEW + OLD)
    assert joined.table["mine"].tolist() == whole.table["mine"].tolist()


def test_some_of_the_datasets_will_do_and_so_will_no_resamples():
    run(OLD, "crossed", out="old")
    assert len(run(NEW, "crossed", data="wine", resamples=0, with_="old").table) == 8


def changed(what):
    (proba, y), *others = DESIGNS["outputs"]["proba"]
    proba, y = proba.copy(), y.copy()
    if what == "label":
        y[0] = (y[0] + 1) % 3
    else:
        proba[0] += np.array([1, -1, 0]) * what
    return [(proba, y), *others]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": 2}, "their protocol has seeds=3, and this has seeds=2"),
        ({"calibration": 0.3}, "calibration=0.2"),
        ({"stratify": True}, "stratify"),
        ({"resamples": 5}, "resamples"),
        ({"sweep": {"calibration": [1, 0.5]}}, "sweep"),
        ({"proba": changed("label")}, "the data of proba-1"),
        ({"proba": changed(1e-5)}, "the data of proba-1"),
        ({"proba": probabilities(50, 3)}, "no dataset proba"),
        ({"review_cost": 0.2}, "costs"),
        ({"rank_by": "aurc"}, "no score of aurc"),
        ({"require": "macro.coverage>=0.5"}, "no score of macro.coverage"),
        ({"with_": "absent"}, "not a result folder"),
    ],
)
def test_rows_of_another_design_are_refused(options, message, published):
    with pytest.raises(ValueError, match=message):
        run(NEW, **{"with_": "published"} | options)


def test_the_last_digits_of_a_probability_do_not_matter(published):
    assert run(NEW, proba=changed(1e-16), with_="published").table["stored"].any()


def test_other_splits_and_older_folders_are_refused(monkeypatch):
    run(OLD, out="old")
    monkeypatch.setattr("bench.data.dividing._STREAM", 99)
    with pytest.raises(ValueError, match="the splits of proba-1"):
        run(NEW, with_="old", cache="empty")
    with pytest.raises(ValueError, match="no record of their splits"):
        run(NEW, with_=Path(__file__).parents[1] / "fixtures/results-v3")


def test_a_baseline_that_disagrees_is_refused():
    options = {"data": load_iris(return_X_y=True), "models": ["mine"], "cross": 0}
    depth = [None]
    bench.model(name="mine")(lambda: DecisionTreeClassifier(max_depth=depth[0], random_state=0))
    run(["utility"], "crossed", out="old", **options)
    depth[0] = 1
    with pytest.raises(
        ValueError, match=r"top class of mine has the accuracy .* there, but .* here"
    ):
        run(NEW, "crossed", with_="old", **options)


def test_a_users_metric_never_takes_the_stored_scores_of_its_namesake(published):
    bench.metric(name="single.acc")(lambda size: size)
    table = run(NEW, with_="published").table
    assert table["single.acc"].isna().tolist() == table["stored"].tolist()


def test_a_folder_that_grows_keeps_each_rows_own_command(cli):
    common = ["run", "--data=iris", "--models=nbc", "--jobs=0", "--out=all"]
    with figures_kept():
        cli(*common, "--methods=lac")
        for method in ("ndc", "utility"):
            assert cli(*common, "--with=all", f"--methods={method}").returncode == 0
    notes = [note for note in bench.Results.load("all").manifest["notes"] if "†" in note]
    assert len(notes) == 2
    for method in ("lac", "ndc"):
        assert any(f"(nbc/{method})" in note and f"--methods={method}" in note for note in notes)
