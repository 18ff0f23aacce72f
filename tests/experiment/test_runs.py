import numpy as np
import pandas as pd

import bench
from bench.builtin.datasets import simulated
from bench.suite import read_suite


def test_test_labels_change_no_parameter_and_no_set():
    data = simulated.simulated(0, train=150)
    runs = [
        bench.run(
            data=bench.Data(data.X, data.y, data.X_test, y),
            methods=read_suite("simulated").methods,
            models=["nbc"],
            calibration=0.3,
            force=True,
            jobs=0,
        )
        for y in (data.y_test, np.roll(data.y_test, 50))
    ]
    assert runs[0].table["params"].tolist() == runs[1].table["params"].tolist()
    assert (runs[0].table["u65"] > 0.8).all() and (runs[1].table["u65"] < 0.3).all()
    for model, method in runs[0].table[["model", "method"]].values:
        assert np.array_equal(runs[0].sets(model, method), runs[1].sets(model, method))


def test_a_method_that_cannot_apply_does_not_fail_the_run(cli, no_figures):
    result = cli(
        "run", "--data", "iris", "--models", "nbc", "--methods", "argmax", "raps", "--jobs", 0
    )
    assert result.returncode == 0
    assert "Not ranked: raps" in result.stdout
    assert pd.read_csv("results/iris/results.csv")["status"].tolist() == ["ok", "not applicable"]
