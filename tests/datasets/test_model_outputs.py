import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import probabilities

import bench
from bench.builtin.datasets import model_outputs

PROBA, Y = probabilities(400, 4)
FILE = "wideresnet-16-4-cifar-10.npz"


@pytest.fixture
def served(monkeypatch):
    """A server on loopback that stands for the one with the published files."""
    path = Path("served/at/commit", FILE)
    path.parent.mkdir(parents=True)
    np.savez(path, predictions=PROBA, ground_truth=Y)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    handler = partial(SimpleHTTPRequestHandler, directory=Path("served").resolve())
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(model_outputs, "GITHUB", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(model_outputs.FILES, FILE, ("at/commit", digest))
        yield path
        server.shutdown()


def test_outputs_are_downloaded_once_and_held_to_their_checksum(served):
    options = {"methods": ["ndc+exact"], "jobs": 0}
    whole = served.read_bytes()
    served.write_bytes(whole[:-1])
    with pytest.raises(ValueError, match=r"fails its checksum.*--data-dir"):
        bench.run(data="cifar-10-wideresnet", **options)
    served.write_bytes(whole)
    first = bench.run(data="cifar-10-wideresnet", **options)
    served.unlink()
    again = bench.run(data="cifar-10-wideresnet", **options)
    expected = bench.run(proba=(PROBA, Y), **options)
    for results in (first, again):
        assert np.array_equal(
            results.sets("given", "ndc+exact"), expected.sets("given", "ndc+exact")
        )


def test_the_suite_ranks_methods_of_one_guarantee_by_size(served, cli, no_figures):
    suite = 'extends = "outputs"\ndatasets = ["cifar-10-wideresnet"]\nseeds = 3'
    Path("mine.toml").write_text(suite)
    methods = ["argmax", "aps:epsilon=0.1", "lac:epsilon=0.1", "lac:epsilon=0.2"]
    printed = cli("run", "--suite=mine.toml", "--jobs=0", "--methods", *methods).stdout
    sizes = pd.read_csv("results/mine/results.csv").groupby("method")["size"].mean()
    lines = printed.partition("Set size at coverage 0.9")[2].splitlines()[4:7]
    assert [line.replace("*", "").split() for line in lines] == [
        [methods[2], "1.00", f"{sizes[methods[2]]:.3f}"],
        [methods[1], "2.00", f"{sizes[methods[1]]:.3f}"],
        [],
    ]
    assert pd.read_csv("results/mine/sizes-80.csv")["method"].tolist() == [methods[3]]


def test_the_published_files(reference):
    options = {"data_dir": reference / "outputs", "methods": ["argmax"], "jobs": 0}
    results = bench.run("outputs", seeds=1, calibration=0, **options)
    shapes = [(d["rows"]["test"], len(d["classes"])) for d in results.manifest["datasets"]]
    assert shapes == [(10_000, 100), (10_000, 10), (7532, 20), (2886, 4)]
    assert results.table["acc"].tolist() == pytest.approx([0.754, 0.911, 0.923, 0.42], abs=0.005)


def test_a_users_dataset_may_give_logits_under_names_with_test_rows():
    names = np.array(list("zyxw"))
    logits = pd.DataFrame(np.log(PROBA) + 5, columns=names)

    @bench.dataset(gives="logits")
    def mine():
        return bench.Data(logits[:100], names[Y[:100]], logits.iloc[100:, ::-1], names[Y[100:]])

    results = bench.run(data="mine", methods=["lac"], jobs=0)
    expected = bench.calibrate("lac", PROBA[:100], Y[:100]).predict_set(PROBA[100:])
    assert np.array_equal(results.sets("given", "lac"), expected)
    assert results.classes() == list("zyxw")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": ["newsgroups", "iris"]}, "Run them apart"),
        ({"data": "newsgroups", "models": ["nbc"]}, "models cannot apply"),
        ({"data": "newsgroups", "methods": ["ncc"]}, "needs features"),
        ({"data": "newsgroups:noise=0.1"}, "no training labels"),
    ],
)
def test_what_needs_features_is_refused(options, message, served):
    with pytest.raises(ValueError, match=message):
        bench.run(**options)
