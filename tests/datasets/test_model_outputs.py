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
from bench.builtin.datasets import _github

pytestmark = pytest.mark.slow

PROBA, Y = probabilities(400, 4)
PUBLISHED = {  # rows, classes and top-1 accuracy
    "cifar-100": (10_000, 100, 0.754),
    "cifar-10": (10_000, 10, 0.911),
    "20news": (7532, 20, 0.923),
    "mmlu": (2886, 4, 0.42),
    "mnist": (10_000, 10, 0.9913),
    "imdb": (25_000, 2, 0.8958),
    "imagenet-16h": (1200, 16, 0.8467),
    "pathmnist": (7180, 9, 0.9075),
    "pneumonia": (624, 2, 0.8958),
    "agnews": (7600, 4, 0.4153),
    "sst2": (1821, 2, 0.503),
    "iemocap": (5473, 4, 0.6514),
    "banking77": (5234, 77, 0.9276),
    "atis": (2349, 26, 0.9817),
    "mtod": (17_330, 12, 0.9913),
    "nba": (8886, 2, 0.6607),
}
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
        monkeypatch.setattr(_github, "GITHUB", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(_github.FILES, FILE, (f"at/commit/{FILE}", digest))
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
    top_1 = results.table.set_index("dataset")["acc"]
    found = {
        d["name"]: (d["rows"]["test"], len(d["classes"]), top_1[d["name"]])
        for d in results.manifest["datasets"]
    }
    assert found == {name: pytest.approx(facts, abs=0.005) for name, facts in PUBLISHED.items()}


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


def test_a_table_is_downloaded_and_cut_alike_for_every_seed(served, monkeypatch):
    lines = [f"{row / 7},{'ab'[row % 3 % 2]}" for row in range(60)]
    text = "\n".join(["@relation t", "@attribute x numeric", "@attribute y {a,b}", "@data", *lines])
    served.with_name("glass.arff").write_text(text)
    digest = hashlib.sha256(text.encode()).hexdigest()
    monkeypatch.setitem(_github.FILES, "glass.arff", ("at/commit/glass.arff", digest))
    options = {"models": ["nbc"], "methods": ["argmax"], "seeds": 2, "jobs": 0}
    for data, n_rows in (("ucipp:glass,rows=25", 25), ("ucipp:glass", 60)):
        manifest = bench.run(data=data, **options).manifest
        (facts,) = manifest["datasets"]
        assert (facts["name"], sum(facts["rows"].values())) == ("glass", n_rows)
        assert len(facts["checksums"]) == 1
        assert any("Cut to 25 rows" in note for note in manifest["notes"]) == (n_rows == 25)
    with pytest.raises(ValueError, match="abalone"):
        bench.run(data="ucipp:absent", **options)


def test_the_addresses_and_checksums_are_the_recorded_ones(reference):
    for row in pd.read_csv(reference / "sources.csv").itertuples():
        address = f"{row.repository}/{row.commit}/{row.path}"
        assert _github.FILES[row.file.partition("/")[2]] == (address, row.sha256)
