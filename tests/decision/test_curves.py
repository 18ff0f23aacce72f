import oracles
import pandas as pd
import pytest
from samples import probabilities

import bench
from bench.core.rows import LabelledRows
from bench.decision import events
from bench.decision.analysis import left_open, sets_along
from bench.decision.decision import parse_decision


def on_calibration(method, proba, y, metric="u65"):
    return bench.score(y, bench.calibrate(method, proba, y).predict_set(proba), metrics=metric)[
        metric
    ]


@pytest.mark.parametrize(("rule", "name"), [("ndc", "beta"), ("reject", "t")])
def test_every_step_of_the_curve_is_what_decide_gives(rule, name):
    proba, y = probabilities(60, 4, 2, "coarse")
    for step in bench.curve(rule, proba, y).to_dict("records"):
        scores = bench.score(y, bench.decide(rule, proba, **{name: step[name]}))
        assert [step[m] for m in ("u65", "size", "acc")] == pytest.approx(
            [scores[m] for m in ("u65", "size", "acc")]
        )


def test_a_plugin_joins_by_giving_entry_values():
    def entry(proba):
        return proba / proba.max(axis=1, keepdims=True)

    @bench.rule(tune={"ratio": (0.05, 1.0)}, entry=entry, shrinks=True)
    def within(proba, *, ratio=0.5):
        return entry(proba) >= ratio

    @bench.rule(tune={"ratio": (0.05, 1.0)}, entry=entry)
    def misdeclared(proba, *, ratio=0.5):
        return entry(proba) >= ratio

    proba, y = probabilities(200, 4, kind="coarse")
    assert (
        on_calibration("within+exact", proba, y)
        >= on_calibration("within+grid:points=200", proba, y) - 1e-12
    )
    assert on_calibration("within+coverage:level=0.85", proba, y, "impr.acc") >= 0.85
    with pytest.raises(RuntimeError, match="disagree"):
        bench.calibrate("misdeclared+exact", proba, y)


def test_a_guarantee_is_claimed_only_when_nothing_else_was_tuned():
    methods = {
        "lac": 0.95,
        "ndc+coverage:level=0.9": 0.9,
        "lac+exact": None,
        "lac+coverage": 0.95,
        "ndc+exact": None,
    }
    assert {m: bench.calibrate(m, *probabilities(100, 3)).guarantee for m in methods} == methods


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "rule", ["lac", "class-conditional", "aps", "saps", "top-k-conformal", "conformal"]
)
def test_every_step_of_a_conformal_curve_is_what_calibrating_gives(rule):
    proba, y = probabilities(40, 4)
    evidence = 1 - proba if rule == "conformal" else proba
    for step in bench.curve(rule, evidence, y).to_dict("records"):
        sets = bench.calibrate(rule, evidence, y, epsilon=step["epsilon"]).predict_set(evidence)
        assert step["u65"] == pytest.approx(oracles.u65(y, sets))
        assert step["size"] == pytest.approx(sets.sum(axis=1).mean())


@pytest.mark.parametrize("k", [5, 30])
def test_ndcs_curve_agrees_with_sorting(k):
    proba, y = probabilities(40, k)
    for step in bench.curve("ndc", proba, y).query("to < 5").to_dict("records"):
        assert step["u65"] == pytest.approx(oracles.u65(y, oracles.ndc(proba, step["beta"])))


@pytest.mark.parametrize("kind", ["smooth", "coarse"])
@pytest.mark.parametrize("rule", ["ndc", "lac", "reject"])
def test_a_curve_is_the_same_when_its_events_come_in_batches(monkeypatch, rule, kind):
    proba, y = probabilities(150, 8, 3, kind)
    metrics = ["u65", "size", "single.acc", "worst.coverage"]

    def found():
        tuned = [bench.calibrate(f"{rule}+exact:metric={name}", proba, y) for name in metrics]
        return bench.curve(rule, proba, y, metrics=metrics), [one.params for one in tuned]

    whole, chosen = found()
    monkeypatch.setattr(events, "_BATCH_EVENTS", 60)
    monkeypatch.setattr(events, "_SAMPLED_IN_BATCH", 6)
    in_batches, chosen_in_batches = found()
    pd.testing.assert_frame_equal(in_batches, whole, atol=1e-12, rtol=0)
    assert chosen_in_batches == chosen


def test_a_drawn_curve_has_the_same_points_when_its_events_come_in_batches(monkeypatch):
    proba, y = probabilities(150, 12)
    rows = LabelledRows(proba, 0, y)
    points = list(sets_along(left_open(parse_decision("ndc")), rows, rows))
    monkeypatch.setattr(events, "_BATCH_EVENTS", 60)
    monkeypatch.setattr(events, "_SAMPLED_IN_BATCH", 6)
    assert list(sets_along(left_open(parse_decision("ndc")), rows, rows)) == points
