import io
from pathlib import Path

import numpy as np
import pandas as pd
from samples import probabilities

import bench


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
    bench.calibrate("ndc", proba, y, classes=[2, 1, 0]).save("link.json")
    np.savez("new.npz", proba=proba)
    assert np.array_equal(
        pd.read_csv(io.StringIO(cli("predict", "rule.json", "--proba", "new.npz").stdout)),
        bench.decide("ndc", proba),
    )
