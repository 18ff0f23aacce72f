"""A sweep gives at each level what a plain run with that setting gives."""

import time

import numpy as np
import oracles
import pandas as pd
import pytest
from runs import figures_kept, publish
from samples import probabilities, write
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import bench
from bench.experiment.suite import read_suite

pytestmark = pytest.mark.slow

SCORES = ["acc", "u65", "impr.acc", "size"]
METHODS = ["argmax", "ndc+exact", "lac:epsilon=0.2", "eclair"]


def run(**options):
    return bench.run(**{"data": "wine", "models": ["nbc"], "jobs": 0} | options)


def scores(results):
    return results.table[SCORES].values.tolist()


def test_the_level_that_changes_nothing_is_the_plain_run():
    sweep = {"noise": [0.2, 0], "train": [0.5, 1], "calibration": [0.5, 1], "shift": [1, 0]}
    swept = run(methods=METHODS, sweep=sweep)
    assert len(swept.table) == 16 * 4
    assert scores(swept.at()) == scores(run(methods=METHODS))
    assert scores(swept.at({"noise": 0.2})) == scores(run(methods=METHODS, data="wine:noise=0.2"))
    with pytest.raises(ValueError, match=r"no level noise=0\.3"):
        swept.at({"noise": 0.3})


@pytest.mark.parametrize(
    ("axis", "values", "swept", "plain"),
    [
        ("ndc.beta", [0.1, 9], {"methods": ["ndc:beta=2"]}, {"methods": ["ndc:beta={}"]}),
        ("lac.epsilon", [0.1, 0.5], {"methods": ["lac"]}, {"methods": ["lac:epsilon={}"]}),
        ("size.mean", [1, 2], {"methods": ["ndc+size"]}, {"methods": ["ndc+size:mean={}"]}),
        ("ncc.s", [1, 30], {"methods": ["ncc"]}, {"methods": ["ncc:s={}"]}),
        ("knn.n_neighbors", [1, 60], {"models": ["knn"]}, {"models": ["knn:n_neighbors={}"]}),
        ("relabel.rho", [0, 0.01], {}, {"methods": ["ndc", "relabel:rho={}/eclair"]}),
        ("simulated.train", [5, 50], {"data": ["simulated"]}, {"data": ["simulated:train={}"]}),
        (
            "DecisionTreeClassifier.max_depth",
            [1, 4],
            {"models": [DecisionTreeClassifier()]},
            {"models": ["cart:max_depth={}"]},
        ),
    ],
)
def test_any_parameter_is_an_axis(axis, values, swept, plain):
    usual = {"methods": ["ndc", "eclair"]}
    results = run(**usual | swept, sweep={axis: values})
    assert "=" not in "".join(results.table["method"])
    found = [results.at({axis: value}) for value in values]
    assert scores(found[0]) != scores(found[1])
    for value, level in zip(values, found, strict=True):
        texts = {key: [text.format(value) for text in plain[key]] for key in plain}
        expected = run(**usual | texts)
        assert scores(level) == scores(expected)
        assert level.table["guarantee"].equals(expected.table["guarantee"])
        assert set(level.table[f"sweep.{axis}"]) == {value}


def test_a_tuned_parameter_is_left_alone():
    methods = ["ndc", "ndc+exact", "ncc:s=1|2", "ncc"]
    table = run(methods=methods, sweep={"ndc.beta": [0.5, 9], "ncc.s": [5]}).table
    assert table.groupby("method")["rule.beta"].nunique()[["ndc", "ndc+exact"]].tolist() == [2, 1]
    assert table.groupby("method")["model.s"].max()[["ncc", "ncc:s=1|2"]].tolist() == [5, 1]


def test_each_level_is_ranked_alone_by_the_corrected_test_over_folds():
    methods = ["argmax", "ndc:beta=9"]
    results = run(methods=methods, sweep={"noise": [0, 0.3]}, folds=4, seeds=2, stratify=True)
    board = results.leaderboard()
    assert (board["rank"].tolist(), set(board["covers"])) == ([1, 2, 1, 2], {"folds"})
    for (noise, method), rows in results.table.groupby(["sweep.noise", "method"]):
        found = board.set_index(["sweep.noise", "method"]).loc[(noise, method), ["low", "high"]]
        expected = np.clip(oracles.t_interval(rows["u65"], overlap=1 / 3), 0, 1)
        assert found.tolist() == pytest.approx(expected)


OUTPUTS = {"data": None, "models": None, "proba": probabilities(50, 3)}
HUNDRED = np.arange(1, 101) / 200


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweep": {"nose": [0]}}, "Did you mean 'noise'"),
        ({"sweep": {"noise": [0, 1.5]}}, "noise must be"),
        ({"sweep": {"noise": 0.2}}, "a list of values"),
        ({"sweep": {"train": [1, 1.0]}}, "a value twice"),
        ({"sweep": {"noise": [0.1], "noise-all": [0.1]}}, "Sweep over one"),
        ({"sweep": {"noise": [0.1]}, "data": "wine:noise=0.2"}, "noise of its own"),
        ({"sweep": {"ndc.beta": [1, 2]}}, "would change nothing"),
        ({"sweep": {"lac.epsilom": [0.1]}}, "Did you mean 'epsilon'"),
        ({"sweep": {"lac.epsilon": [0.1, 2]}}, "epsilon must be"),
        ({"sweep": {"nbc.var_smoothing": [1, -1]}}, "bad parameter"),
        ({"sweep": dict.fromkeys(["noise", "train", "shift"], HUNDRED)}, "1,000,000 levels"),
        ({"seeds": 10_000, "folds": 100}, "4,000,000 results"),
        ({"methods": ["ndc+grid:points=1e9"]}, "1,000,000,000 values"),
        ({"methods": ["ndc+optuna"], "sweep": {"optuna.trials": [5, 10**7]}}, "10,000,000 values"),
        ({"folds": 500}, "too few for 500 folds"),
        ({"folds": 3, "data": "simulated"}, "folds cannot apply"),
        ({"time": "day"}, "only to a table"),
        ({**OUTPUTS, "sweep": {"shift": [1]}}, "nothing trains"),
        ({**OUTPUTS, "refit": True}, "nothing trains"),
    ],
)
def test_a_design_that_cannot_work_is_refused_before_any_work(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        run(**options)
    assert not list(tmp_path.glob("cache/store/*"))


def test_a_suite_file_gives_what_the_flags_do(cli, no_figures):
    frame = pd.DataFrame({"y": np.arange(90) % 2, "x": np.random.default_rng(0).random(90)})
    frame["day"] = np.arange(90)
    for name, rows in (("a", frame[:60]), ("b", frame[60:75]), ("c", frame[75:])):
        write(f"study/{name}.csv", rows.to_csv(index=False))
    keys = 'datasets=["a.csv"]\ntest=["b.csv","c.csv"]\ntarget="y"\ntime="day"\nrefit=true\n'
    suite = write("study/s.toml", keys + "[sweep]\nnoise=[0,0.2]\nndc.beta=[1,3]")
    shared = ["--models=nbc", "--jobs=0", "--methods", "ndc", "lac:epsilon=0.3"]
    assert cli("run", "--suite", suite, "--out=one", *shared).returncode == 0
    flags = "--data study/a.csv --test study/b.csv study/c.csv --target y --time day --refit"
    axes = "--sweep noise=0,0.2 --sweep ndc.beta=1,3"
    printed = cli("run", *flags.split(), *axes.split(), "--out=two", *shared).stdout
    assert "Refit: a method" in " ".join(printed.split())
    one, two = (pd.read_csv(f"{out}/results.csv") for out in ("one", "two"))
    assert len(one) == 16 and one.equals(two)
    splits = pd.read_csv("one/splits.csv").groupby(["test", "part"])["rows"].first()
    assert splits["c", "calibration"].split() == list(map(str, range(48, 60)))
    keys = ["dataset", "model", "method", "seed", "fold", "test", "sweep.noise", "sweep.ndc.beta"]
    timings = pd.read_csv("one/timings.csv")
    assert list(timings) == [*keys, "train", "tune", "predict"]
    assert timings[keys].equals(one[keys])


def test_times_are_those_of_each_stage_and_come_back_from_the_cache(monkeypatch):
    """The clock is staged: it moves only when a plugin moves it."""
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.syspath_prepend(".")
    write("slow_to_import.py", "import time\ntime.spend(1000)")
    monkeypatch.setattr(time, "spend", lambda s: clock.append(clock.pop() + s), raising=False)

    class Slow(GaussianNB):
        def fit(self, X, y):
            import slow_to_import  # noqa: F401

            time.spend(7)
            return super().fit(X, y)

        def predict_proba(self, X):
            time.spend(len(X))
            return super().predict_proba(X)

    @bench.model
    def slow(*, depth=1):
        return Slow()

    @bench.rule(learn=lambda proba, y: time.spend(0.5))
    def learning(proba, learned):
        return proba > 0.5

    methods = ["slow/argmax", "slow/learning", "slow:depth=2|3/argmax"]
    methods.append("relabel:base=slow,min_count=1|2/pignistic")
    options = {"data": "iris", "methods": methods, "out": "out"}
    expected = [[7, 0, 30], [7, 24.5, 30], [14, 48, 30], [5 * 7 + 96 + 2 * 7, 48, 30]]
    with figures_kept():
        cold, warm = run(**options), run(**options)
    for results in (cold, warm, bench.Results.load("out")):
        assert results.timings[["train", "tune", "predict"]].values.tolist() == expected
    assert clock[0] < 1700
    runtime = pd.read_csv("out/runtime.csv").set_index("method")
    assert runtime.loc["slow/learning"].tolist() == [7, 24.5, 30, 61.5]


def test_robustness_has_each_family_and_each_kind_of_trouble():
    suite = read_suite("robustness")
    assert (list(suite.sweep), set(suite.labels)) == (
        ["noise", "train", "shift", "drift", "prior"],
        set(suite.methods),
    )


def test_test_rows_that_a_model_refuses_cost_only_their_level():
    options = {"data": "iris", "models": ["sklearn.naive_bayes.CategoricalNB"], "methods": ["ndc"]}
    results = run(**options, sweep={"shift": [0, 2]})
    assert results.table["status"].tolist() == ["ok", "failed"]
    assert scores(results.at()) == scores(run(**options))


def test_a_class_of_one_test_file_alone_gets_a_warning():
    X, y = np.arange(30.0)[:, None], np.arange(30) % 2
    with pytest.warns(UserWarning, match="only some sets of test rows have 2"):
        run(data=(X, y), test=[(X + 50, y), (X + 90, 2 * y)], methods=["argmax"])


def test_epsilon_is_one_axis_for_every_rule_that_has_it(tmp_path):
    outputs = probabilities(600, 4)
    written = ["lac:epsilon={}", "temperature:rule=(aps:epsilon={})", "ndc+coverage:level={level}"]
    still = ["ndc+coverage:level=0.75", "lac+exact", "argmax"]
    methods = ["lac:epsilon=0.5", "temperature:rule=(aps:epsilon=0.5)", "ndc+coverage", *still]
    epsilons = [0.05, 0.1, 0.3]
    run = publish(
        tmp_path, proba=outputs, methods=methods, sweep={"epsilon": epsilons}, metrics=["u80"]
    )
    names = ["lac", "temperature:rule=aps", "ndc+coverage", *still]
    assert run.results.at().table["method"].tolist() == names
    for epsilon in epsilons:
        spelt = [text.format(epsilon, level=round(1 - epsilon, 9)) for text in written]
        expected = bench.run(proba=outputs, methods=spelt + still, jobs=0).table["size"]
        assert run.results.at({"epsilon": epsilon}).table["size"].tolist() == expected.tolist()
    panel = run.figure("sweep-size-epsilon").axes[0]
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("mean set size", "u80")
    for line in panel.lines:
        rows = run.results.table.query("method == @line.get_label()")
        assert line.get_xydata() == pytest.approx(rows[["size", "u80"]].to_numpy())
    assert len(panel.lines) == len(methods)
    with pytest.raises(ValueError, match="would change nothing"):
        bench.run(proba=outputs, methods=["argmax"], sweep={"epsilon": epsilons})
