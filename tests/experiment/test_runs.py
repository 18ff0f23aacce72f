import numpy as np
import pandas as pd

import bench
from bench.builtin.datasets import simulated


def test_test_labels_change_no_parameter_and_no_set():
    data = simulated.simulated(0, train=150)

    def run_with(y_test):
        relabelled = bench.Data(data.X, data.y, data.X_test, y_test)
        return bench.run("simulated", data=relabelled, calibration=0.3, force=True, jobs=0)

    right, wrong = run_with(data.y_test), run_with(np.roll(data.y_test, 50))
    assert len(right.table) == 13
    assert right.table["params"].tolist() == wrong.table["params"].tolist()
    assert right.table["u65"].min() > 0.8
    assert wrong.table["u65"].max() < 0.3
    for model, method in right.table[["model", "method"]].values:
        assert np.array_equal(right.sets(model, method), wrong.sets(model, method))


def test_a_method_that_cannot_apply_does_not_fail_the_run(cli, no_figures):
    result = cli(
        "run", "--data", "iris", "--models", "nbc", "--methods", "argmax", "raps", "--jobs", 0
    )
    assert result.returncode == 0
    assert "Not ranked: raps" in result.stdout
    assert pd.read_csv("results/iris/results.csv")["status"].tolist() == ["ok", "not applicable"]
