"""A model's parameters, chosen on the calibration rows."""

import json
from pathlib import Path

import numpy as np
import oracles
import pytest
from runs import publish, run_staged
from sklearn.datasets import load_wine, make_blobs
from sklearn.naive_bayes import GaussianNB

import bench

X, Y = make_blobs(300, centers=4, cluster_std=4, random_state=0)
TUNED = "relabel:rho_share=0.2|0.6,min_count=5|20/eclair+grid"


class Counted(GaussianNB):
    def fit(self, X, y):
        with open("fits", "a") as file:
            file.write(".")
        return super().fit(X, y)


def run(**options):
    return bench.run(**{"data": (X, Y), "models": ["nbc"], "jobs": 0} | options)


def test_the_calibration_rows_choose_and_the_test_rows_do_not():
    y = np.arange(100) % 2
    known = np.column_stack([1 - y, y, 1 - y, np.arange(100)])
    test = np.column_stack([y, 1 - y, y, -np.arange(100) - 1])
    methods = ["column:at=0|1|2/lac:epsilon=0.2"]
    results = run_staged(data=bench.Data(known, y, test, y), methods=methods)
    row = results.table.iloc[0]
    assert (row["model"], row["model.at"], row["u65"]) == ("column:at=0|1|2", 1, 0)
    assert json.loads(row["details"])["chosen"] == "column:at=1"
    assert np.isnan(row["guarantee"])
    assert results.leaderboard()["vs.argmax"].item() == 0


@pytest.mark.slow
@pytest.mark.parametrize(("tuner", "pair"), [("+grid", 0.65), ("+grid:metric=u99", 0.99)])
def test_the_choice_is_by_the_tuners_metric_with_the_rules_parameter(tuner, pair, tmp_path):
    models = [f"knn:n_neighbors={k}" for k in (1, 5, 25)]
    method = f"ndc{tuner}"
    run = publish(tmp_path, data=(X, Y), models=["knn:n_neighbors=1|5|25"], methods=[method])
    training, (held, y) = run.rows("train"), run.rows("calibration")
    merits = []
    for model in models:
        proba = bench.CautiousClassifier("argmax", model).fit(*training).predict_proba(held)
        sets = [oracles.ndc(proba, beta) for beta in np.linspace(0, 3, 15)]
        merits.append(max(oracles.row_utility(y, one, pair).mean() for one in sets))
    best = models[np.argmax(merits)]
    assert run.table("choices")["chosen most often"].item() == best
    alone = run_staged(data=(X, Y), models=[best], methods=[method])
    assert np.array_equal(
        run.results.sets("knn:n_neighbors=1|5|25", method), alone.sets(best, method)
    )


@pytest.mark.slow
def test_each_setting_is_trained_once_and_all_share_the_folds():
    run(models=[Counted()], methods=[TUNED, "relabel:min_count=5,rho_share=0.2/pignistic"])
    assert len(Path("fits").read_text()) == 5 + 4
    run(models=[Counted()], methods=[TUNED.replace("5|20", "5|20|30")])
    assert len(Path("fits").read_text()) == 5 + 6
    run(models=[Counted()], methods=["relabel:folds=3/pignistic"])
    assert len(Path("fits").read_text()) == 5 + 6 + 3 + 1
    Path("fits").unlink()
    bench.CautiousClassifier(TUNED, Counted()).fit(X, Y)
    assert len(Path("fits").read_text()) == 5 + 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "alone"),
    [
        ("ncc:s=40|1|90", "ncc:s={s}"),
        (TUNED, "relabel:rho={rho},min_count={min_count}/eclair+grid"),
        ("relabel:base=knn,base.n_neighbors=1|9/pignistic", None),
        ("knn:n_neighbors=1|9/lac:epsilon=0.2", "knn:n_neighbors={n_neighbors}/lac:epsilon=0.2"),
    ],
)
def test_the_classifier_chooses_as_a_run_does(method, alone):
    fitted = bench.CautiousClassifier(method, random_state=0).fit(X[:200], Y[:200])
    data = bench.Data(X[:200], Y[:200], X[200:], Y[200:])
    results = run(data=data, models=["logistic"], methods=[method])
    row = results.table.iloc[0]
    assert np.array_equal(fitted.predict_set(X[200:]), results.sets(row["model"], row["method"]))
    assert fitted.rule_ is None or fitted.rule_.guarantee is None
    if alone:
        single = run(data=data, models=["logistic"], methods=[alone.format(**fitted.model_params_)])
        assert single.table["u65"].item() == row["u65"]


def test_a_model_over_a_base_with_alternatives_has_them_too():
    row = run(models=["knn:n_neighbors=150|15"], methods=["pignistic"]).table.iloc[0]
    assert row["model"] == "relabel:base=knn,base.n_neighbors=150|15"
    assert row["model.base.n_neighbors"] == 15


def test_rho_and_the_share_that_was_relabelled_are_recorded():
    wine = load_wine(return_X_y=True)
    methods = [f"relabel:{text}/pignistic" for text in ("rho_share=0.5", "min_count=999")]
    table = run(data=wine, methods=methods).table
    assert table["model.rho"].tolist() == pytest.approx(np.log2(3) * np.array([0.5, 0.45]))
    assert table["model.relabelled"][1] == 0
    y = np.arange(40) % 2
    unsure_or_sure = np.where(np.arange(40)[:, None] < 10, 0.5, np.eye(2)[y])
    data = bench.Data(np.pad(unsure_or_sure, ((0, 0), (0, 1))), y, np.eye(3), [0, 1, 0])
    staged = run_staged(
        data=data, methods=["relabel:base=leading,min_count=5/pignistic"], calibration=0
    )
    assert json.loads(staged.table["details"].item()) == {"rho": 0.45, "relabelled": 0.25}


def test_a_users_text_keeps_its_bars_unless_it_has_limits():
    @bench.model(limits={"kind": "x | y"})
    def mine(*, pattern="a", kind="x", columns="", depth=1, shared=7):
        assert (pattern, columns, shared) == ("a|b", "0|6", 7)
        return GaussianNB()

    row = run(methods=["mine:pattern=a|b,columns=0|6,kind=y|x,depth=2|3/argmax"]).table.iloc[0]
    assert row[["status", "model.kind", "model.depth"]].tolist() == ["ok", "y", 2]


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("ncc:s=1|", {}, "empty alternative"),
        ("ncc:s=1|-2", {}, "cannot be negative"),
        ("forest:max_depth=2|-2/ndc", {}, "bad parameter"),
        ("ncc:s=1|2", {"calibration": 0}, r"no rows for ncc:s=1\|2"),
        ("forest:a={0},b={0}/ndc".format("|".join(map(str, range(40)))), {}, "1,600 settings"),
    ],
)
def test_bad_alternatives_are_refused_before_any_training(method, options, message):
    with pytest.raises(ValueError, match=message):
        run(methods=[method], **options)


def test_a_setting_that_does_not_apply_is_left_out_with_a_warning():
    @bench.model
    def fussy(*, depth=1):
        if depth != 2:
            raise bench.NotApplicable("not at this depth")
        return GaussianNB()

    with pytest.warns(UserWarning, match="left out: fussy:depth=1, fussy:depth=3"):
        table = run(methods=["fussy:depth=1|2|3/argmax", "fussy:depth=1|3/argmax"]).table
    assert table["status"].tolist() == ["ok", "not applicable"]
    with pytest.warns(UserWarning, match="left out: fussy:depth=1"):
        fitted = bench.CautiousClassifier("fussy:depth=1|2/argmax").fit(X, Y)
    assert fitted.model_params_ == {"depth": 2}
