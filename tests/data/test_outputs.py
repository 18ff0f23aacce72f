import numpy as np
import pandas as pd
import pytest
from samples import probabilities, write

import bench
from bench.data.files.outputs import read_outputs


def test_outputs_in_every_form_agree():
    proba, y = probabilities(60, 3)
    names = np.array(["zebra", "ant", "moth"])
    frame = pd.DataFrame(proba, columns=names).assign(label=names[y])
    frame.to_csv("plain.csv")
    frame.rename(columns=str.upper).to_csv("upper.csv", sep=";", decimal=",", index=False)
    frame.rename(columns={name: f"p_{name}" for name in names}).to_parquet("prefixed.parquet")
    frame.assign(**{name: np.log(frame[name]) + 900 for name in names}).to_csv(
        "logits.csv", index=False
    )
    np.savez("half.npz", proba=proba.astype(np.float16), y=names[y], classes=names)
    for name in ("plain.csv", "upper.csv", "prefixed.parquet", "logits.csv", "half.npz"):
        outputs = read_outputs(name, "logits" if name == "logits.csv" else "proba")
        np.testing.assert_allclose(outputs.values, proba, atol=1e-3)
        assert (outputs.classes, outputs.y.tolist()) == (list(names), y.tolist())
    with pytest.raises(ValueError, match=r"row 2.*--logits"):
        read_outputs("logits.csv", "proba")
    with pytest.warns(UserWarning, match="look like probabilities"):
        read_outputs("plain.csv", "logits")
    frame.rename(columns={"ant": "bee"}).to_csv("other.csv", index=False)
    with pytest.raises(ValueError, match="the label 'ant' has no column"):
        read_outputs("other.csv", "proba")
    frame[["moth", "ant", "zebra", "label"]][::-1][:30].to_csv("test.csv", index=False)
    row = bench.run(proba="plain.csv", test="test.csv", methods=["argmax"], jobs=0).table.iloc[0]
    assert row["acc"] == (proba.argmax(axis=1) == y)[30:].mean()


def test_digits_of_another_script_are_refused():
    with pytest.raises(ValueError, match="row 2, column 'a'"):
        read_outputs(write("sets.csv", "a,b,y\n\uff11,0,a\n0,1,b\n"), "sets")


def test_sets_as_one_column():
    outputs = read_outputs(write("sets.csv", 'set,y\na|b,a\n"{b, c}",a\n,c\nc,c\n'), "sets")
    assert outputs.values.astype(int).tolist() == [[1, 1, 0], [0, 1, 1], [0, 0, 0], [0, 0, 1]]


def test_sets_as_python_prints_them():
    outputs = read_outputs(
        write("sets.csv", "set,y\n[cat dog],cat\nset(),dog\nCat|Dog,cat\n"), "sets"
    )
    assert outputs.values.astype(int).tolist() == [[1, 1], [0, 0], [1, 1]]
