"""What a person sees of a rule's sets, and next month's check."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import probabilities, write

import bench

CLASSES = ["a", "b", "<i>$c$"]


def table(n_rows, seed):
    proba, y = probabilities(n_rows, 3, seed)
    return pd.DataFrame(proba, columns=CLASSES).assign(y=np.take(CLASSES, y))


def calibrated(method="lac:epsilon=0.1"):
    rows = table(2000, 0)
    return bench.calibrate(method, rows[CLASSES], rows["y"])


@pytest.mark.parametrize("method", ["lac:epsilon=0.4", "aps", "ndc", "temperature:rule=ndc"])
def test_options_come_likeliest_first_with_their_numbers(method):
    rule, new = calibrated(method), table(200, 1)[CLASSES[::-1]].set_axis(range(500, 700))
    sets = pd.DataFrame(rule.predict_set(new), new.index, CLASSES)
    expected = [new.loc[at][sets.loc[at]].sort_values(ascending=False) for at in new.index]
    assert rule.predict_labels(new) == [list(own.index) for own in expected]

    lines = rule.explain(new)
    assert list(lines) == ["row", "class", "rank", "probability", "p-value"]
    assert lines[["row", "class", "rank"]].values.tolist() == [
        [own.name, name, rank] for own in expected for rank, name in enumerate(own.index, 1)
    ]
    assert lines["probability"].tolist() == pytest.approx(pd.concat(expected).tolist())
    if "ndc" in method:
        assert lines["p-value"].isna().all()
    else:
        p_values = pd.DataFrame(rule.p_values(new), new.index, CLASSES)
        assert lines["p-value"].tolist() == [p_values.at[own[0], own[1]] for own in lines.values]


def test_scores_rank_from_the_lowest_and_logits_from_the_highest():
    scores = np.random.default_rng(0).random((99, 3))
    rule = bench.calibrate("conformal", scores, np.zeros(99), keep="order")
    assert rule.predict_labels([[0.3, 0.1, 0.2]]) == [[1, 2, 0]]
    assert calibrated("vacuous").predict_labels([[0, -1, 2]], logits=True)[0][1:] == ["a", "b"]


def test_predict_names_and_explains_in_that_order(cli):
    write("p.csv", "a,b,c,y\n" + ".7,.2,.1,a\n.2,.7,.1,a\n.1,.1,.8,c\n.1,.6,.3,c\n" * 5)
    write("new.csv", "id,a,b,c\nx,.25,.7,.05\n")
    cli("calibrate", "--proba=p.csv", "--method=lac:epsilon=0.1", "--keep=order", "--save=r.json")
    assert cli("predict", "r.json", "--proba=new.csv", "--explain", "--out=s.csv").returncode == 0
    (line,) = pd.read_csv("s.csv").to_dict("records")
    assert (line["set"], line["set.probability"], line["id"]) == ("b|a", "0.7|0.25", "x")
    assert line["set.p-value"] == f"{16 / 21:.4g}|{6 / 21:.4g}"


def test_a_rule_shows_its_promise_briefly():
    proba, y = probabilities(999, 150)
    names = [f"<b>{k}\x1b" for k in range(150)]
    rule = bench.calibrate("lac", proba, np.take(names, y), classes=names)
    for text in (repr(rule), rule._repr_html_()):
        assert rule.promise in text and len(text) < 1200 and "\x1b" not in text
    assert "<b>" not in rule._repr_html_()


def test_check_tells_a_broken_promise_from_drift():
    rule, new = calibrated(), table(3000, 1)
    vaguer = new[CLASSES] ** 0.8
    vaguer = vaguer.div(vaguer.sum(axis=1), axis=0)
    verdicts = [
        rule.check(new[CLASSES], new["y"]),
        rule.check(new[CLASSES], new["y"].to_numpy()[::-1]),
        rule.check(vaguer),
    ]
    assert [(one.broken, one.drifted) for one in verdicts] == [(0, 0), (1, 0), (0, 1)]
    scores = bench.score(new["y"], rule.predict_set(new[CLASSES]), classes=CLASSES)
    for metric, value in verdicts[0].table[["metric", "value"]].values:
        assert value == pytest.approx(scores[metric])
    assert "not checked" in repr(verdicts[2]) and "broken" in verdicts[1]._repr_html_()


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, ""])
def test_a_partly_labelled_batch_is_checked_on_its_labelled_rows(missing):
    rule, new = calibrated(), table(900, 1)
    y = [label if row % 3 == 0 else missing for row, label in enumerate(new["y"])]
    partly, alone = rule.check(new[CLASSES], y), rule.check(new[CLASSES][::3], new["y"][::3])
    assert partly.table[:2].equals(alone.table[:2])
    assert partly.table["rows"].tolist()[::2] == [300, 900]
    assert "300 of 900" in repr(partly) and "no random sample" not in repr(partly)


def test_labels_of_the_reviewed_rows_alone_are_called_no_random_sample():
    rule, new = calibrated(), table(900, 1)
    is_reviewed = rule.predict_set(new[CLASSES]).sum(axis=1) > 1
    assert "no random sample" in repr(rule.check(new[CLASSES], new["y"].where(is_reviewed)))


def test_a_share_for_review_needs_no_labels():
    assert calibrated("reject+review").check(np.full((50, 3), 1 / 3)).broken


@pytest.mark.parametrize("source", ["--proba=new.csv", "--sets=sets.csv"])
@pytest.mark.parametrize("missing", ["", "NA"])
def test_score_writes_the_mistakes_and_lists_the_pairs(cli, source, missing):
    write("held.csv", "a,b,c,y\n.9,.05,.05,a\n.05,.9,.05,b\n.05,.05,.9,c\n")
    rows = [".9,.1,0,a", ".9,.1,0,b", ".9,.1,0,b", ".1,.4,.5,a", f".4,.6,0,{missing}", "0,.1,.9,a"]
    write("new.csv", "id,a,b,c,y\n" + "".join(f"t{n},{row}\n" for n, row in enumerate(rows)))
    cli("calibrate", "--proba=held.csv", "--method=shortlist:t=0.8,k=2", "--save=r.json")
    cli("predict", "r.json", "--proba=new.csv", "--out=sets.csv")
    done = cli("score", "--rule=r.json", source, "--target=y", "--mistakes=wrong.csv")
    assert done.returncode == 0, done.stderr
    lines = [line.split() for line in done.stdout.splitlines()]
    assert ["impr.acc", "0.2000"] in lines
    assert (
        lines.index(["b", "a", "2"]) < lines.index(["a", "c", "1"]) < lines.index(["b", "c", "1"])
    )
    wrong = pd.read_csv("wrong.csv")
    assert wrong[["row.number", "id", "y"]].values.tolist() == [
        [n + 1, f"t{n}", rows[n][-1]] for n in (1, 2, 3, 5)
    ]
    assert wrong["row.set"][2] == ("c|b" if "proba" in source else "b|c")
    before = Path("sets.csv").read_bytes()
    assert cli("score", "--sets=sets.csv", "--mistakes=sets.csv").returncode == 2
    assert Path("sets.csv").read_bytes() == before


def test_calibrate_pools_files_whatever_their_form(cli):
    rows = table(600, 0)
    rows.to_csv("all.csv", index=False)
    rows[:250].to_csv("one.csv", index=False)
    rows[250:][["y", *CLASSES[::-1]]].to_parquet("two.parquet", index=False)
    rows[200:].to_csv("overlap.csv", index=False)
    flags = "--method=lac", "--target=y"
    cli("calibrate", "--proba", "all.csv", *flags, "--save=all.json")
    cli("calibrate", "--proba", "one.csv", "two.parquet", *flags, "--save=pooled.json")
    pooled, whole = (
        bench.load(f"{name}.json").p_values(table(99, 1)[CLASSES]) for name in ("pooled", "all")
    )
    assert (pooled == whole).all()
    for second in ("overlap.csv", "one.csv"):
        done = cli("calibrate", "--proba", "one.csv", second, *flags, "--save=twice.json")
        assert done.returncode == 2 and "count twice" in done.stderr
