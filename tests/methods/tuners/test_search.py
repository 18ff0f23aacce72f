"""`size` and `coverage` on rules that give no entry values."""

import numpy as np
import pytest
from samples import masses, probabilities

import bench

PROBA, Y = probabilities(400, 6)
AS_MASSES = bench.Masses(np.eye(6), PROBA)


def size_of(method, evidence=PROBA):
    return bench.calibrate(method, evidence, Y).calibration["size"]


@pytest.mark.parametrize(
    "tuner", ["size:mean=1.4", "size:mean=5", "coverage:level=0.9", "coverage:level=0.99"]
)
def test_eclair_on_single_classes_meets_ndcs_exact_answer_even_beyond_its_range(tuner):
    assert size_of(f"eclair+{tuner}", AS_MASSES) == pytest.approx(
        size_of(f"ndc+{tuner}"), abs=0.006
    )


def test_the_level_is_met_and_only_aimed_at():
    rule = bench.calibrate("hurwicz+coverage:level=0.8", masses(400, 6, 9), Y)
    assert 0.8 < rule.calibration["coverage"] < 0.82
    assert rule.guarantee is None and "only aimed at" in rule.promise
    assert bench.calibrate("ndc+coverage:level=0.8", PROBA, Y).guarantee == 0.8


def test_sets_that_shrink_whole_numbers_and_two_parameters():
    @bench.rule(tune={"floor": (0.0, 1.0)})
    def above(proba, *, floor=0.1):
        return proba > floor

    @bench.rule(tune={"k": (1, 6), "floor": (0.0, 0.5)})
    def top_above(proba, *, k=1, floor=0.0):
        return (proba > floor) & (proba >= np.sort(proba, axis=1)[:, [-k]])

    assert size_of("above+coverage:level=0.9") == pytest.approx(
        size_of("lac:epsilon=0.1"), abs=0.003
    )
    assert bench.calibrate("top-above:floor=0+size:mean=3.5", PROBA, Y).params["k"] == 3
    assert 1.69 < size_of("top-above+size:mean=1.7") <= 1.7
    assert 1.97 < size_of("raps:penalty=0.1,free=2,last_label=randomized+size:mean=2") <= 2


@pytest.mark.parametrize(
    ("tuner", "message"), [("size:mean=0.5", "least is 1"), ("coverage:level=0.9", "at most 6")]
)
def test_what_cannot_be_reached_is_refused(tuner, message):
    sure = bench.Masses(np.eye(6), np.eye(6)[np.zeros(400, dtype=int)])
    with pytest.raises(bench.NotApplicable, match=message):
        bench.calibrate(f"eclair+{tuner}", sure, np.where(np.arange(400) < 6, 0, 1))
