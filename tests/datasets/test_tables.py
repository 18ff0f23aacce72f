from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import bench
from bench.builtin.datasets import openml, simulated


def test_openml_leaves_out_identifiers_and_yields_to_a_local_file(monkeypatch):
    frame = pd.DataFrame({"Speaker_Number": [1, 2] * 10, "Feature_0": np.arange(20) / 3})
    asked = []

    def fetch(data_id, **_):
        asked.append(data_id)
        return SimpleNamespace(data=frame, target=pd.Series(["a", "b"] * 10))

    monkeypatch.setattr(openml, "fetch_openml", fetch)
    with pytest.warns(UserWarning, match="left out: Speaker_Number"):
        assert list(openml.uci(None, Path(), name="vowel").X) == ["Feature_0"]
    pd.DataFrame(
        {"V1": np.arange(30) % 15, "V2": np.arange(30) / 7, "class": ["a", "b"] * 15}
    ).to_csv("vowel.csv")
    with pytest.warns(UserWarning, match="left out: V1"):
        assert list(openml.uci(Path(), Path(), name="vowel").X) == ["V2"]
    frame.assign(y=["a", "b"] * 10).to_csv("glass.csv", index=False)
    rows = bench.run(
        data=["openml:61", "uci:glass"], data_dir=".", methods=["nbc/argmax"], jobs=0
    ).table
    assert (rows["dataset"].tolist(), asked) == (["openml:61", "glass"], [307, 61])


def test_simulated_rows_have_the_papers_moments():
    data = simulated.simulated(0, train=20_000, test=20_000)
    assert data.X[data.y == "b"].mean(axis=0) == pytest.approx([0.5, 0.9], abs=0.003)
    assert data.X[data.y == "c"].var(axis=0) == pytest.approx(0.01, rel=0.03)
    assert data.X_test[data.y_test == "a"].var(axis=0) == pytest.approx(0.011, rel=0.03)
