import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import plugin, write

import bench
from bench.data import storing
from bench.data.dataset import Dataset
from bench.experiment import load_data

SLOW = """
    @bench.dataset(cached={cached})
    def slow(data_dir, *, rows=40):
        with open("calls", "a") as file:
            file.write(".")
        y = np.arange(rows) % 2
        scale = float((data_dir / "linked/scale").read_text())
        return y[:, None] * scale + np.arange(rows)[:, None], y
"""


def run(data="slow", **options):
    """The data's checksums, and how often the plugin has been called."""
    results = bench.run(
        data=data, methods=["nbc/argmax"], plugins=["slow.py"], data_dir="files", jobs=0, **options
    )
    return results.manifest["datasets"][0]["checksums"], len(Path("calls").read_text())


def test_a_cached_dataset_is_called_again_only_after_a_change(monkeypatch, capfd):
    monkeypatch.setattr(load_data, "_SLOW_SECONDS", 0)
    write("elsewhere/scale", "100")
    Path("files").mkdir()
    Path("files/linked").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../files")
    plugin("slow.py", SLOW.format(cached=False))
    checksums, _ = run()
    assert run() == (checksums, 2) and "cached=True" in capfd.readouterr().err
    plugin("slow.py", SLOW.format(cached=True))
    assert [run(), run(), run(force=True)] == [(checksums, calls) for calls in (3, 3, 4)]
    assert run("slow:rows=50")[1] == 5
    write("elsewhere/scale", "2000")
    changed, calls = run()
    assert calls == 6 and changed != checksums and "cached=True" not in capfd.readouterr().err


FRAME = pd.DataFrame(
    {
        "number": [1.5, np.nan, 3, 4],
        "count": [1, 2, 3, 4],
        "text": ["a", None, "é", "a"],
        "kind": pd.Categorical(["z", "y", "z", "y"], ["z", "y"]),
        "code": pd.Categorical([7, None, 3, 7], [7, 5, 3], ordered=True),
    }
)


@pytest.mark.parametrize(
    "X",
    [FRAME, np.eye(4, dtype=np.uint8), ["one", "two", "three", "four"], FRAME[["text"]].values],
    ids=["frame", "array", "texts", "objects"],
)
def test_cached_data_is_the_data_that_was_given(X):
    times = pd.Series(pd.date_range("2020", periods=4, tz="UTC"))
    data = bench.Data(
        X, pd.Series(list("baab")), classes=("b", "a"), name="n", times=times, segments=[1, 1, 2, 2]
    )
    given, kept = (
        Dataset.checked(one, "") for one in (data, storing.from_arrays(storing.to_arrays(data)))
    )
    assert (kept.checksum, kept.name, kept.classes) == (given.checksum, "n", ["b", "a"])
    assert kept.context["segments"].tolist() == ["1", "1", "2", "2"]


def test_categories_that_are_numbers_stay_categories():
    kept = storing.from_arrays(storing.to_arrays(bench.Data(FRAME, list("baab"))))
    pd.testing.assert_series_equal(kept.X["code"], FRAME["code"])


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (pd.DataFrame({"mixed": [1, "a"]}), [0, 1]),
        (pd.DataFrame({0: [1, 2], "a": [3, 4]}), [0, 1]),
        (np.eye(2), np.array([1, 2.5], dtype=object)),
    ],
)
def test_data_that_would_not_come_back_as_it_is_is_not_cached(X, y):
    with pytest.raises(RuntimeError, match="leave out cached=True"):
        storing.to_arrays(bench.Data(X, y))


@pytest.mark.slow
def test_a_run_that_is_all_cached_starts_no_worker_and_imports_little():
    code = """if True:
        import subprocess, sys, bench
        sys.path.insert(0, sys.argv[1])
        from without_figures import forget_figures
        forget_figures()
        if sys.argv[2] == "warm":
            subprocess.Popen = None
        results = bench.run(data="simulated", methods=["nbc/ndc+exact", "nbc/lac"], out="out")
        assert not results.manifest["failures"]
        assert not {"sklearn", "scipy.stats", "matplotlib"} & sys.modules.keys()
    """
    for turn in ("cold", "warm"):
        subprocess.run([sys.executable, "-c", code, Path(__file__).parents[1], turn], check=True)
