"""A saved rule in production: names, logits, NumPy alone, and the two checks."""

import importlib.metadata
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, probabilities
from scipy.stats import betabinom, ks_2samp

import bench
from bench.core.inputs import Context
from bench.decision import monitoring
from bench.scoring.metrics import Predictions

CLASSES = ["a", "b", "c"]


def batch(name, seed, n=2000, wrong_at=None, softened=1):
    proba, y = probabilities(n, 3, seed)
    site = np.where(np.arange(n) % 20, "north", "south")
    if wrong_at:
        y = np.where(np.isin(site, wrong_at) & (np.arange(n) % 3 == 0), (y + 1) % 3, y)
    proba = proba**softened / (proba**softened).sum(axis=1, keepdims=True)
    table = pd.DataFrame(proba, columns=CLASSES).assign(site=site, y=np.take(CLASSES, y))
    table.to_csv(name, index=False)
    return table


def saved(cli, method, *flags):
    batch("held.csv", 0, n=6000)
    done = cli("calibrate", "--proba=held.csv", "--method", method, "--save=r.json", *flags)
    assert done.returncode == 0, done.stderr


def test_names_show_each_set_and_score_reads_them_back(cli):
    saved(cli, "aps:epsilon=0.3,last_label=randomized", "--note", "router 7")
    table = batch("new.csv", 1)
    cli("predict", "r.json", "--proba=new.csv", "--names", "--out=s.csv")
    written = pd.read_csv("s.csv", keep_default_na=False)
    rule = bench.load("r.json")
    labels = rule.predict_labels(table[CLASSES[::-1]])
    assert list(map(sorted, labels)) == [
        [k for k in CLASSES if row[k]] for _, row in written.iterrows()
    ]
    assert {len(names) for names in labels} >= {0, 1, 2}
    assert written["set"].tolist() == ["|".join(names) or "(none)" for names in labels]
    assert written["answer"].tolist() == [names[0] if len(names) == 1 else "" for names in labels]
    of_sets = cli("score", "--rule=r.json", "--sets=s.csv")
    of_outputs = cli("score", "--rule=r.json", "--proba=new.csv")
    assert of_outputs.stdout == of_sets.stdout + "No drift is seen.\n"
    stored = json.loads(Path("r.json").read_text())
    assert "at least 70% of rows" in stored["promise"] and "router 7" in of_sets.stdout
    assert abs(pd.Timestamp.now("UTC") - pd.Timestamp(stored["made"])) < pd.Timedelta(hours=1)


@pytest.mark.slow
def test_a_pipe_gets_utf_8_whatever_the_code_page():
    frame = pd.DataFrame([[0.9, 0.1]], columns=["猫", "é"])
    frame.to_csv("p.csv", index=False)
    bench.calibrate("argmax", frame, ["猫"]).save("r.json")
    command = [sys.executable, "-m", "bench", "predict", "r.json", "--proba=p.csv"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert subprocess.check_output(command, env=environment).decode().split() == ["猫,é", "1,0"]


def test_logits_give_the_sets_of_their_probabilities():
    proba, y = probabilities(200, 3)
    logits = np.log(proba) + np.arange(200)[:, None]
    rule = bench.calibrate("ndc+exact", logits, y, logits=True)
    expected = bench.calibrate("ndc+exact", proba, y).predict_set(proba)
    assert (rule.predict_set(logits, logits=True) == expected).all()
    assert (bench.decide("ndc", logits, logits=True) == bench.decide("ndc", proba)).all()


def test_features_are_matched_by_name():
    @bench.rule(needs=["features"])
    def by_first(proba, features):
        return proba > features[:, :1]

    proba, y = probabilities(50, 3)
    features = pd.DataFrame({"low": [0.1] * 50, "high": 0.9})
    bench.calibrate("by-first", proba, y, features=features).save("r.json")
    rule = bench.load("r.json")
    assert (rule.predict_set(proba, features=features[["high", "low"]]) == (proba > 0.1)).all()
    with pytest.raises(bench.InputError, match="on 2 features"):
        rule.predict_set(proba, features=np.zeros((50, 3)))


@pytest.mark.slow
def test_numpy_alone_serves_every_rule_on_probabilities(tmp_path):
    proba, y = probabilities(400, 4)
    by = np.arange(400) % 2
    methods = ["argmax", "random", "top-k", "ndc+exact", "reject+risk:error=0.6", "utility", "lac"]
    methods += ["aps", "raps", "saps", "clustered", "class-conditional", "top-k-conformal"]
    methods += ["least-cost", "temperature:rule=(mondrian:rule=lac)"]
    rules = [bench.calibrate(method, proba, y, by=by, review_cost=0.3) for method in methods]
    for number, rule in enumerate(rules):
        rule.save(f"{number}.json")
    np.savez("rows.npz", proba=proba, by=by, sets=[one.predict_set(proba, by=by) for one in rules])

    site = tmp_path / "site"
    site.mkdir()
    metadata = importlib.metadata.distribution("cautious-bench")._path
    for path in (
        *Path(np.__file__).parents[1].glob("numpy*"),
        ROOT / "bench",
        ROOT / "methods",
        metadata,
    ):
        (site / path.name).symlink_to(path)
    script = (
        "import sys; sys.path.insert(0, 'site'); import bench, importlib.util, numpy as np\n"
        "assert not any(map(importlib.util.find_spec, ['pandas', 'scipy', 'sklearn']))\n"
        "rows = np.load('rows.npz')\n"
        "for n, sets in enumerate(rows['sets']):\n"
        "    served = bench.load(f'{n}.json').predict_set(rows['proba'], by=rows['by'])\n"
        "    assert (served == sets).all()"
    )
    done = subprocess.run([sys.executable, "-IS", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("method", ["lac:epsilon=0.1", "reject+risk:error=0.2"])
def test_score_fails_when_the_promise_breaks(cli, method):
    saved(cli, method)
    batch("same.csv", 1), batch("worse.csv", 1, wrong_at=["north", "south"])
    assert cli("score", "--rule=r.json", "--proba=same.csv").returncode == 0
    worse = cli("score", "--rule=r.json", "--proba=worse.csv")
    assert worse.returncode == 1 and "The promise is broken" in worse.stdout


@pytest.mark.parametrize(("method", "status"), [("lac", 0), ("mondrian:rule=lac", 1)])
def test_a_segment_is_held_only_to_a_promise_of_its_own(cli, method, status):
    saved(cli, method, "--by=site")
    batch("new.csv", 1, wrong_at=["south"])
    done = cli("score", "--rule=r.json", "--proba=new.csv", "--by=site")
    assert done.returncode == status and ("segment 'south'" in done.stdout) == bool(status)


@pytest.mark.slow
@pytest.mark.parametrize(("chance", "status"), [(2e-4, 0), (2e-6, 1)])
def test_the_monitor_allows_for_the_number_of_segments(cli, chance, status):
    """One segment of fifty is so unlucky. Among fifty, 2e-4 is no surprise."""
    proba, y = probabilities(50 * 99, 3)
    by = np.arange(50 * 99) % 50
    bench.calibrate("mondrian:rule=(lac:epsilon=0.1)", proba, y, by=by).save("r.json")
    n_covered = int(betabinom(1000, 90, 10).ppf(chance))
    hits = np.arange(1000) < np.r_[n_covered, [905] * 49][:, None]
    sets = pd.DataFrame(
        {0: hits.ravel() * 1, 1: 0, 2: 0, "site": np.arange(50).repeat(1000), "y": 0}
    )
    sets.to_csv("s.csv", index=False)
    assert cli("score", "--rule=r.json", "--sets=s.csv", "--by=site").returncode == status


def test_a_promise_of_segments_is_never_cleared_without_them(cli):
    saved(cli, "mondrian:rule=(reject+review)", "--by=site")
    assert "each calibrated segment" in bench.load("r.json").promise
    cli("predict", "r.json", "--proba=held.csv", "--by=site", "--out=s.csv")
    assert "Give --by" in cli("score", "--rule=r.json", "--sets=s.csv").stderr
    Path("s.csv").write_text(Path("s.csv").read_text().replace("th,", "TH,"))
    assert cli("score", "--rule=r.json", "--sets=s.csv", "--by=site").returncode == 0
    Path("s.csv").write_text(Path("s.csv").read_text().replace("TH,", "thern,"))
    assert cli("score", "--rule=r.json", "--sets=s.csv", "--by=site").returncode == 2


def test_a_new_review_cost_keeps_the_saved_table(cli):
    pd.DataFrame(7 - 7 * np.eye(3), CLASSES, CLASSES).to_csv("c.csv")
    saved(cli, "reject", "--costs=c.csv", "--review-cost=1")
    usual = cli("score", "--rule=r.json", "--proba=held.csv").stdout
    for flag in ("--review-cost=1", "--costs=c.csv"):
        assert cli("score", "--rule=r.json", "--proba=held.csv", flag).stdout == usual


def test_the_intervals_are_clopper_and_pearsons():
    rule = bench.calibrate("argmax", *probabilities(50, 2))
    seen = Predictions.of(np.repeat([0, 1], [8, 2]), np.tile([True, False], (10, 1)))
    line = monitoring.intervals(rule._promise, seen).iloc[0]
    assert line[["95% low", "95% high"]].tolist() == pytest.approx([0.4439, 0.9748], abs=1e-4)


def test_the_drift_test_is_kolmogorov_and_smirnovs():
    then = probabilities(3000, 3)[0]
    rule = bench.calibrate("argmax", then, then.argmax(axis=1))
    verdicts = set()
    for power in np.linspace(1, 1.3, 31):
        now = probabilities(2000, 3, 1)[0] ** power
        now /= now.sum(axis=1, keepdims=True)
        p_value = ks_2samp(then.max(axis=1), now.max(axis=1)).pvalue
        if not 1e-4 < p_value < 1e-3:  # the rule keeps only a hundred quantiles
            assert bool(rule._monitor.drift(now, None)) == (p_value < 1e-3)
            verdicts.add(p_value < 1e-3)
    assert verdicts == {True, False}


@pytest.mark.parametrize("kind", ["smooth", "coarse"])
def test_small_segments_and_ties_raise_no_drift_warning(kind):
    for seed in range(10):
        proba, y = probabilities(5400, 3, seed, kind)
        rule = bench.calibrate("mondrian:rule=lac", proba[:400], y[:400], by=np.arange(400) % 20)
        assert rule._monitor.drift(proba[400:], None) is None


def test_predict_warns_of_drift(cli):
    saved(cli, "lac:epsilon=0.1")
    batch("same.csv", 1), batch("vaguer.csv", 1, softened=0.7)
    assert "confidence differs" not in cli("predict", "r.json", "--proba=same.csv").stderr
    assert "confidence differs" in cli("predict", "r.json", "--proba=vaguer.csv").stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        "ndc+coverage:level=0.9",
        "reject+risk:error=0.3,confidence=0.6",
        "reject+review",
        "temperature:rule=(ndc+coverage:level=0.9)",
        "mondrian:rule=(ndc+coverage:level=0.9)",
    ],
)
def test_unchanged_batches_seldom_raise_an_alarm(method, pytestconfig):
    """The batch is far larger than the calibration sample. Its labelled rows are of one segment."""
    alarms = []
    for seed in range(pytestconfig.getoption("simulations")):
        proba, y = probabilities(5600, 3, seed)
        by = np.arange(5600) % 2
        rule = bench.calibrate(method, proba[:600], y[:600], by=by[:600])
        sets = rule.predict_set(proba[600:], by=by[600:])
        seen = Predictions.of(
            y[600::2], sets[::2], context=Context().with_rows(2500, {"by": by[600::2]})
        )
        alarms.append(
            [
                bool(rule._monitor.contradictions(seen)),
                bool(rule._monitor.drift(proba[600:], None)),
            ]
        )
    print("alarms", np.mean(alarms, axis=0))
    assert (np.mean(alarms, axis=0) <= 0.01).all()


def test_a_rule_of_format_3_keeps_its_promise_and_its_costs():
    rule = bench.load(ROOT / "tests/fixtures/rules-v3/least-cost.json")
    assert (rule.note, rule.unknown) == ("router 7", ("oos",))
    assert rule.predict_labels([[0.99, 0.01], [0.9, 0.1], [0.4, 0.6]]) == [["a"], ["a", "b"], ["b"]]
    risk = bench.load(ROOT / "tests/fixtures/rules-v3/risk.json")
    assert risk.promise.startswith("At most 20% of the single answers are wrong")


def test_each_segment_gets_the_shares_of_its_own_rows():
    rule = bench.calibrate("argmax", *probabilities(50, 2))
    sets = np.array([[1, 0], [1, 0], [1, 1], [1, 0]], dtype=bool)
    context = Context().with_rows(4, {"by": ["x", "x", "x", "z"]})
    seen = Predictions.of(np.array([0, 1, 1, 1]), sets, context=context)
    table = monitoring.intervals(rule._promise, seen).set_index("segment")
    assert table.loc["x", "value"].tolist() == pytest.approx([2 / 3, 1 / 2, 2 / 3])
    assert table.loc["z", "value"].tolist() == [0, 0, 1]


def test_the_monitor_names_a_class_that_is_not_covered(cli):
    saved(cli, "class-conditional:epsilon=0.1")
    y = np.repeat([0, 1, 2], [2000, 2000, 99])
    is_covered = np.r_[np.arange(4000) % 50 > 3, np.arange(99) < 37]
    sets = pd.DataFrame(np.eye(3, dtype=int)[np.where(is_covered, y, y - 1)], columns=CLASSES)
    sets.assign(y=np.take(CLASSES, y)).to_csv("s.csv", index=False)
    done = cli("score", "--rule=r.json", "--sets=s.csv")
    assert done.returncode == 1
    assert "the class 'c', impr.acc is 0.3737 (37 of 99)" in done.stdout


@pytest.mark.parametrize(
    ("n_wrong", "status", "words"),
    [
        (618, 1, "broken, at the 0.1% level"),
        (535, 0, "Undecided"),
        (490, 0, "not contradict it, at"),
    ],
)
def test_the_verdict_states_its_level_and_agrees_with_the_interval(cli, n_wrong, status, words):
    """5% of 9,661 is 483, with a standard deviation of 21."""
    proba = np.tile([[0.99, 0.01]], (300, 1))
    bench.calibrate("reject+risk:error=0.05", proba, np.zeros(300)).save("r.json")
    pd.DataFrame({0: 1, 1: 0, "y": (np.arange(9661) < n_wrong) * 1}).to_csv("s.csv", index=False)
    done = cli("score", "--rule=r.json", "--sets=s.csv")
    assert done.returncode == status and words in done.stdout
