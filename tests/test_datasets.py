import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import bench
from bench.builtin.datasets import fashion_mnist, openml, simulated
from bench.splits import Dataset

CONTENT = np.random.default_rng(0).bytes(5000)


@pytest.fixture
def mirror(monkeypatch):
    """A server on loopback that stands for the official one, and can cut its answer short."""
    served = SimpleNamespace(cut=None, requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            body = gzip.compress(CONTENT)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: served.cut])

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(fashion_mnist, "MIRRORS", (f"http://127.0.0.1:{server.server_port}",))
        monkeypatch.setattr(fashion_mnist, "DEBIAN", Path("absent"))
        monkeypatch.setattr(fashion_mnist, "SHA256", {"images": hashlib.sha256(CONTENT).hexdigest()})
        yield served
        server.shutdown()


def test_a_cut_download_never_poisons_a_later_run(mirror):
    mirror.cut = 100
    with pytest.raises(ValueError, match="apt-get install dataset-fashion-mnist"):
        fashion_mnist.read_file("images", None, Path("cache"))
    assert list(Path("cache").iterdir()) == []
    mirror.cut = None
    assert [fashion_mnist.read_file("images", None, Path("cache")) for _ in range(2)] == [CONTENT] * 2
    assert mirror.requests == 2
    Path("cache/images.gz").write_bytes(b"damaged")
    with pytest.warns(UserWarning, match="checksum"):
        assert fashion_mnist.read_file("images", None, Path("cache")) == CONTENT


def test_other_data_is_never_taken_for_it(mirror):
    Path("images.gz").write_bytes(gzip.compress(b"MNIST"))
    with pytest.raises(ValueError, match="not Fashion-MNIST"):
        fashion_mnist.read_file("images", Path(), Path("cache"))
    assert mirror.requests == 0


def test_openml_leaves_out_identifiers_and_yields_to_a_local_file(monkeypatch):
    frame = pd.DataFrame({"Speaker_Number": [1, 2] * 10, "Feature_0": np.arange(20) / 3})
    asked = []

    def fetch(data_id, **_):
        asked.append(data_id)
        return SimpleNamespace(data=frame, target=pd.Series(["a", "b"] * 10))

    monkeypatch.setattr(openml, "fetch_openml", fetch)
    with pytest.warns(UserWarning, match="left out: Speaker_Number"):
        assert list(openml.uci(None, Path(), name="vowel").X) == ["Feature_0"]
    pd.DataFrame({"V1": np.arange(30) % 15, "V2": np.arange(30) / 7, "class": ["a", "b"] * 15}).to_csv("vowel.csv")
    with pytest.warns(UserWarning, match="left out: V1"):
        assert list(openml.uci(Path(), Path(), name="vowel").X) == ["V2"]
    frame.assign(y=["a", "b"] * 10).to_csv("glass.csv", index=False)
    rows = bench.run(data=["openml:61", "uci:glass"], data_dir=".", methods=["nbc/argmax"], jobs=0).table
    assert (rows["dataset"].tolist(), asked) == (["openml:61", "glass"], [307, 61])


def test_simulated_rows_have_the_papers_moments():
    data = simulated.simulated(0, train=20_000, test=20_000)
    assert data.X[data.y == "b"].mean(axis=0) == pytest.approx([0.5, 0.9], abs=0.003)
    assert data.X[data.y == "c"].var(axis=0) == pytest.approx(0.01, rel=0.03)
    assert data.X_test[data.y_test == "a"].var(axis=0) == pytest.approx(0.011, rel=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_splits_are_disjoint_stratified_and_keep_rare_classes_and_groups(seed):
    y = np.repeat([0, 1, 2, 3], [200, 100, 2, 1])
    split = Dataset.checked((np.zeros((303, 1)), y), "d").split(seed, 0.2, 0.2)
    assert sorted(np.concatenate(list(split.rows.values()))) == list(range(303))
    assert np.bincount(split.y["test"])[:2] == pytest.approx([40, 20], abs=1)
    assert set(split.y["train"]) == {0, 1, 2, 3}
    groups = np.arange(303) % 17
    split = Dataset.checked(bench.Data(np.zeros((303, 1)), y, groups=groups), "d").split(seed, 0.2, 0.2)
    assert sum(len(set(groups[rows])) for rows in split.rows.values()) == 17


def test_noise_changes_a_share_of_the_training_labels_only():
    split = Dataset("d", np.zeros((500, 1)), np.arange(500) % 3, [0, 1, 2], 0, None, None, noise=0.2).split(0, 0.2, 0.2)
    assert {part: (y != split.dataset.y[split.rows[part]]).mean() for part, y in split.y.items()} == {
        "train": 0.2,
        "calibration": 0,
        "test": 0,
    }
