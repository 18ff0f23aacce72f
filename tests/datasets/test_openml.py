"""Through a server on loopback, which gives the real replies that scikit-learn has stored."""

import gzip
import hashlib
import json
import re
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import bench
from bench.builtin.datasets import openml

STORED = Path(str(files("sklearn.datasets.tests.data.openml")))
REPLIES = {path.name: path for path in STORED.glob("id_*/*.gz")}
ABBREVIATIONS = {"json/data/features/": "jdf-", "json/data/qualities/": "jdq-", "json/data/": "jd-"}
# Rows and features, as each dataset's stored ARFF file has them.
SHAPES = {
    1: (11, 38),
    2: (11, 38),
    3: (3196, 36),
    61: (150, 4),
    62: (101, 16),
    292: (85, 14),
    561: (209, 7),
    1119: (10, 14),
    1590: (10, 14),
    40945: (1309, 13),
    40966: (7, 77),
    42585: (344, 6),
}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")


def stored_reply(path):
    if "/download/" in path:
        number = path.partition("/download/")[2].partition("/")[0]
        return REPLIES[f"data-v1-dl-{number}.arff.gz"].read_bytes()
    for long, short in ABBREVIATIONS.items():
        path = path.replace(long, short)
    return REPLIES[path.strip("/").replace("/", "-") + ".json.gz"].read_bytes()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        fault = self.server.fault if self.server.fault_on in self.path else None
        if fault == "stall":
            self.server.n_stalled += 1
            self.server.ended.wait(20)
            return
        if fault == "503":
            self.send_error(503)
            return
        reply = stored_reply(self.path)
        self.send_response(200)
        self.send_header("Content-Encoding", "gzip")
        if fault == "omitted":
            reply = gzip.compress(re.sub(rb"\{0 [^,]*,", b"{", gzip.decompress(reply), count=40))
        if "json/data/292" in self.path and self.server.fault == "omitted":
            about = json.loads(gzip.decompress(reply))
            content = gzip.decompress(stored_reply("/download/49822"))
            omitted = re.sub(rb"\{0 [^,]*,", b"{", content, count=40)
            about["data_set_description"]["md5_checksum"] = hashlib.md5(omitted).hexdigest()
            reply = gzip.compress(json.dumps(about).encode())
        if fault == "altered":
            reply = gzip.compress(gzip.decompress(reply)[:-300])
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply[: len(reply) // 2] if fault == "cut" else reply)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    """Whatever address is asked for, the request goes to this server and nowhere else."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.fault, server.fault_on, server.ended = None, "", threading.Event()
    server.n_stalled = 0

    class ToLoopback(urllib.request.BaseHandler):
        def default_open(self, request):
            path = urlsplit(request.full_url).path
            request.full_url = f"http://127.0.0.1:{server.server_port}{path}"

    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), ToLoopback)
    urllib.request.install_opener(opener)
    monkeypatch.setattr(openml, "SILENT_SECONDS", 0.3)
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the pause before a second try
    yield server
    urllib.request.install_opener(None)
    server.ended.set()
    server.shutdown()
    server.server_close()


@pytest.mark.slow
@pytest.mark.parametrize("number", SHAPES)
def test_every_kind_of_table_is_read(server, number):
    data = openml.openml(Path("downloads"), id=number)
    assert data.X.shape == SHAPES[number]
    assert len(data.y) == len(data.X)


def test_the_rows_are_those_of_the_table(server):
    data = openml.openml(Path("downloads"), id=61)
    differing_rows = (data.X.to_numpy() != load_iris().data).any(axis=1)
    assert np.flatnonzero(differing_rows).tolist() == [34, 37]  # UCI's two known misprints
    assert np.array_equal(pd.factorize(data.y)[0], load_iris().target)


@pytest.mark.slow
def test_target_and_drop_apply(server):
    options = {"data": "openml:40945", "methods": ["cart/argmax"], "jobs": 0}
    results = bench.run(**options, target="pclass", drop=["name", "ticket"])
    assert results.classes() == ["1.0", "2.0", "3.0"]
    leaks = bench.run(**options).table["acc"].item()
    honest = bench.run(**options, drop=["boat", "body"]).table["acc"].item()
    assert honest < 0.85 < leaks
    with pytest.raises(bench.InputError, match="has no 'bot'"):
        bench.run(**options, drop="bot")
    with pytest.raises(bench.InputError, match="--target"):
        bench.run(data="openml:40589")
    with pytest.raises(bench.InputError, match="only to a table"):
        bench.run(data="iris", target="x")


@pytest.mark.slow
@pytest.mark.parametrize("place", ["json/data/61", "download"])
@pytest.mark.parametrize("fault", ["stall", "503", "cut", "altered"])
def test_a_fault_of_the_server_is_a_clear_error_and_leaves_nothing_behind(server, fault, place):
    options = {"data": "openml:61", "methods": ["nbc/argmax"], "jobs": 0}
    server.fault, server.fault_on = fault, place
    with pytest.raises(bench.InputError, match="Cannot get OpenML's dataset 61"):
        bench.run(**options)
    assert server.n_stalled <= 2  # each takes SILENT_SECONDS
    server.fault = None
    assert sum(bench.run(**options).manifest["datasets"][0]["rows"].values()) == 150


def test_uci_takes_any_file_of_the_data_folder_and_else_openmls_copy(server, monkeypatch):
    speakers = {"V1": np.arange(30) % 15, "V2": np.arange(30) / 7, "class": ["a", "b"] * 15}
    for name in ("vowel", "mine"):
        pd.DataFrame(speakers).to_csv(f"{name}.csv")
    with pytest.warns(UserWarning, match="left out: V1"):
        assert list(openml.uci(Path(), Path(), name="vowel").X) == ["V2"]
    assert list(openml.uci(Path(), Path(), drop=["V2"], name="mine").X) == ["V1"]
    monkeypatch.setitem(openml.UCI, "zoo", 62)
    options = {"data_dir": ".", "methods": ["nbc/argmax"], "jobs": 0}
    table = bench.run(data=["uci:zoo", "uci:mine"], **options).table
    assert table[["dataset", "status"]].values.tolist() == [["zoo", "ok"], ["mine", "ok"]]
    with pytest.raises(bench.InputError, match=r"no other\.csv in --data-dir"):
        bench.run(data="uci:other", **options)


def test_a_label_that_a_sparse_row_omits_is_the_first_class(server):
    whole = openml.openml(Path("whole"), id=292).y
    server.fault, server.fault_on = "omitted", "download"
    labels = openml.openml(Path("omitted"), id=292).y
    assert set(whole[:40]) == {"-1", "1"}
    assert set(labels[:40]) == {"1"} and (labels[40:] == whole[40:]).all()
