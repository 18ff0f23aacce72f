import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from bench.builtin.datasets import fashion_mnist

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
        monkeypatch.setattr(
            fashion_mnist, "SHA256", {"images": hashlib.sha256(CONTENT).hexdigest()}
        )
        yield served
        server.shutdown()


@pytest.mark.slow
def test_a_cut_download_never_poisons_a_later_run(mirror):
    mirror.cut = 100
    with pytest.raises(ValueError, match="apt-get install dataset-fashion-mnist"):
        fashion_mnist.read_file("images", None, Path("cache"))
    assert list(Path("cache").iterdir()) == []
    mirror.cut = None
    assert [fashion_mnist.read_file("images", None, Path("cache")) for _ in range(2)] == [
        CONTENT
    ] * 2
    assert mirror.requests == 2
    Path("cache/images.gz").write_bytes(b"damaged")
    with pytest.warns(UserWarning, match="checksum"):
        assert fashion_mnist.read_file("images", None, Path("cache")) == CONTENT


@pytest.mark.slow
def test_other_data_is_never_taken_for_it(mirror):
    Path("images.gz").write_bytes(gzip.compress(b"MNIST"))
    with pytest.raises(ValueError, match="not Fashion-MNIST"):
        fashion_mnist.read_file("images", Path(), Path("cache"))
    assert mirror.requests == 0
