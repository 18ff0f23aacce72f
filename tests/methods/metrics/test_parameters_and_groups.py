import numpy as np
import pandas as pd
import pytest
from samples import probabilities

import bench

NAMES = ["macro.coverage", "class.gap:level=0.8", "size.gap:level=0.8", "worst.segment"]


def test_each_is_its_definition():
    rng = np.random.default_rng(0)
    sets = rng.random((500, 120)) < rng.choice([0.005, 0.02, 0.06, 0.5, 0.95], (500, 1))
    y, by = rng.integers(9, size=500), rng.choice(list("abc"), 500)
    hits = pd.Series(sets[range(500), y])
    strata = pd.cut(sets.sum(axis=1), [-1, 1, 3, 10, 100, 999])
    expected = [
        hits.groupby(y).mean().mean(),
        (hits.groupby(y).mean() - 0.8).abs().mean(),
        (hits.groupby(strata).mean() - 0.8).abs().max(),
        hits.groupby(by).mean().min(),
    ]
    assert list(bench.score(y, sets, metrics=NAMES, by=by).values()) == pytest.approx(expected)
    with pytest.raises(ValueError, match="or by= in Python"):
        bench.score(y, sets, metrics="worst.segment")
    with pytest.raises(ValueError, match="Did you mean 'level'"):
        bench.score(y, sets, metrics="class.gap:levl=0.8")


def test_they_are_torchcps_on_a_real_model(reference):
    outputs = np.load(reference / "outputs/densenet-bc-100-cifar-100.npz")
    proba, y = outputs["predictions"].astype(float), outputs["ground_truth"]
    proba /= proba.sum(axis=1, keepdims=True)
    sets = bench.calibrate("lac:epsilon=0.1", proba[::2], y[::2]).predict_set(proba[1::2])
    scores = bench.score(y[1::2], sets, metrics=["macro.coverage", "class.gap", "size.gap"])
    assert list(scores.values()) == pytest.approx([0.902118, 0.058919, 0.122222], abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [0, 1])
def test_a_metric_with_a_parameter_and_class_names_ranks_and_tunes(jobs):
    @bench.metric(needs=["classes"], bounds=(-9, 1))
    def priced(y, hit, size, classes, *, of="ant", price=0.0):
        return hit * (np.array(classes)[y] == of) - price * size

    proba, y = probabilities(300, 3)
    names = np.array(["ant", "bee", "moth"])
    metric = "priced:of=moth,price=0.05"
    method = f"ndc+exact:metric=({metric})"
    options = {"classes": names, "methods": [method], "rank_by": metric, "jobs": jobs}
    results = bench.run(proba=(proba, names[y]), **options)
    sets, truth = results.sets("given", method), results.labels()
    expected = np.mean(sets[:, 2] * (truth == 2) - 0.05 * sets.sum(axis=1))
    assert results.leaderboard()[metric].item() == pytest.approx(expected)
    held = results.rows()["calibration"]

    def merit(sets):
        return np.mean(sets[:, 2] * (y[held] == 2) - 0.05 * sets.sum(axis=1))

    betas = [results.table["rule.beta"].item(), *np.linspace(0, 9, 90)]
    chosen, *others = (merit(bench.decide("ndc", proba[held], beta=beta)) for beta in betas)
    assert chosen >= max(others) - 1e-12 and chosen > others[0]


def test_a_finished_run_is_ranked_by_a_built_in_metric_with_any_parameter():
    results = bench.run(proba=probabilities(300, 3), methods=["ndc"], jobs=0)
    expected = bench.score(results.labels(), results.sets("given", "ndc"), metrics=NAMES[1])
    row = results.leaderboard(NAMES[1]).iloc[0]
    assert row["low"] <= row[NAMES[1]] == pytest.approx(expected[NAMES[1]])
