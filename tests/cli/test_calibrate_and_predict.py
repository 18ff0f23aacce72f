import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import probabilities, write

import bench
from bench.reporting.formats.spreadsheet import as_csv


def test_calibrate_predict_and_score_match_columns_by_name(cli):
    proba, y = probabilities(200, 3)
    names = np.array(["zebra", "ant", "NA"])
    frame = pd.DataFrame(proba, columns=names).assign(label=names[y])
    frame.to_csv("calibration.csv", index=False)
    frame[["NA", "zebra", "ant", "label"]].to_csv("new.csv", index=False)
    assert (
        "guaranteed"
        in cli(
            "calibrate", "--proba", "calibration.csv", "--method", "lac", "--save", "rule.json"
        ).stdout
    )
    printed = cli("predict", "rule.json", "--proba", "new.csv").stdout
    expected = bench.calibrate("lac", proba, y).predict_set(proba)
    assert np.array_equal(pd.read_csv(io.StringIO(printed))[names], expected)
    assert np.array_equal(
        bench.load("rule.json").predict_set(frame[["ant", "NA", "zebra"]]), expected
    )
    assert cli("predict", "rule.json", "--proba", "new.csv", "--out", "new.csv").returncode == 2
    cli("predict", "rule.json", "--proba", "new.csv", "--out", "sets.csv")
    assert (
        f"{bench.score(y, expected)['u65']:.4f}"
        in cli("score", "--sets", "sets.csv", "--target", "label").stdout
    )


def test_an_npz_with_no_names_is_in_the_rules_order_and_a_link_is_written_through(cli):
    proba, y = probabilities(50, 3)
    Path("link.json").symlink_to("rule.json")
    bench.calibrate("ndc", proba, 2 - y, classes=[2, 1, 0]).save("link.json")
    np.savez("new.npz", proba=proba)
    assert np.array_equal(
        pd.read_csv(io.StringIO(cli("predict", "rule.json", "--proba", "new.npz").stdout)),
        bench.decide("ndc", proba),
    )


@pytest.fixture
def shipped():
    """Rows with side columns, their sets, and a saved rule."""
    proba, y = probabilities(40, 3)
    names = np.array(["+", "-", "=a"])
    frame = pd.DataFrame(proba, columns=[f"p_{name}" for name in names])
    side = {"code": "007", "fold": y + 5, "note": ["=1+1", "'=x", "-5", "@a"] * 10}
    frame = frame.assign(**side, y=names[y]).set_axis([f"row-{n}" for n in range(40)])
    rule = bench.calibrate("lac:epsilon=0.2", proba, y)
    bench.calibrate("lac:epsilon=0.2", proba, names[y], classes=names).save("rule.json")
    return frame, rule.predict_set(proba), y


@pytest.mark.parametrize("out", ["sets.csv", "sets.csv.gz", "sets.parquet"])
def test_score_reads_whatever_predict_wrote(cli, shipped, out):
    frame, sets, y = shipped
    frame.to_parquet("new.parquet")
    assert cli("predict", "rule.json", "--proba", "new.parquet", "--out", out).returncode == 0
    scored = cli("score", "--sets", out)
    assert "warning" not in scored.stderr
    assert f"{'size':<20} {sets.sum(axis=1).mean():.4f}" in scored.stdout
    assert f"{'impr.acc':<20} {sets[range(40), y].mean():.4f}" in scored.stdout


def test_predict_passes_row_names_and_side_columns_through(cli, shipped):
    frame, sets, _ = shipped
    frame.to_parquet("new.parquet")
    printed = cli("predict", "rule.json", "--proba", "new.parquet")
    assert "leading apostrophe" in printed.stderr
    written = pd.read_csv(io.StringIO(printed.stdout), index_col=0, dtype=str)
    assert list(written) == ["+", "-", "'=a", "code", "fold", "note", "y"]
    assert written.index.equals(frame.index)
    assert written["note"][:4].tolist() == ["'=1+1", "''=x", "-5", "'@a"]
    assert set(written["code"]) == {"007"}

    Path("new.csv").write_bytes(as_csv(frame.reset_index(names="")))
    cli("predict", "rule.json", "--proba", "new.csv", "--out", "sets.parquet")
    stored = pd.read_parquet("sets.parquet")
    assert stored["index"].tolist() == frame.index.tolist()
    assert stored["note"].tolist() == frame["note"].tolist()
    assert np.array_equal(stored[["+", "-", "=a"]], sets)


@pytest.mark.parametrize(
    ("text", "line"),
    [("a,b\n1,0\n,\n0,1\n", 3), ("a,b\n1,0\n\n0,1\n", 3), ("a,b\n1,0\n,\n", 3), ('b\n1\n""\n', 3)],
)
def test_predict_refuses_an_empty_row(cli, text, line):
    bench.calibrate("ndc", np.eye(2), ["a", "b"], classes="ab").save("rule.json")
    result = cli("predict", "rule.json", "--proba", write("new.csv", text))
    assert (result.returncode, result.stdout) == (2, "")
    assert f"row {line}: the row is empty" in result.stderr


def test_a_rule_remembers_the_one_column_that_it_was_calibrated_on(cli):
    write("old.csv", "score,y\n0.9,ham\n0.2,spam\n")
    flags = ["--method=argmax", "--save=rule.json", "--classes", "spam", "ham"]
    assert cli("calibrate", "--proba=old.csv", *flags).returncode == 0
    printed = cli("predict", "rule.json", "--proba", write("new.csv", "id,score\n1,0.1\n2,0.7\n"))
    assert printed.stdout == "spam,ham,id\n1,0,1\n0,1,2\n"


@pytest.mark.parametrize("out", ["sets.csv", "sets.parquet"])
def test_a_side_column_of_marks_and_every_level_of_an_index_come_through(cli, out):
    bench.calibrate("argmax", np.eye(3), list("abc"), classes="abc").save("rule.json")
    index = pd.MultiIndex.from_product([["north", "south"], [0, 1]])
    frame = pd.DataFrame(np.eye(3)[[0, 1, 2, 2]], index, ["p_a", "p_b", "p_c"])
    frame.assign(is_test=[1, 1, 0, 1], y=list("abab")).to_parquet("new.parquet")
    cli("predict", "rule.json", "--proba", "new.parquet", "--out", out)
    written = pd.read_csv(out) if out.endswith("csv") else pd.read_parquet(out)
    assert list(written.iloc[:, :2].itertuples(index=False, name=None)) == index.tolist()
    scored = cli("score", "--sets", out)
    assert "warning" not in scored.stderr
    assert f"{'size':<20} 1.0000" in scored.stdout
