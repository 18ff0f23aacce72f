import numpy as np
import pytest

import bench
from bench.learning.parsing import parse_model
from bench.learning.training import Checkpoint, Trained


@pytest.mark.slow
def test_cnn_is_the_papers_and_resumes_exactly():
    pytest.importorskip("torch")
    from bench.builtin.methods.models._network import network

    assert sum(weight.numel() for weight in network(10).parameters()) == 241_546
    rng = np.random.default_rng(0)
    X, y, saved, steps = (
        rng.integers(256, size=(200, 784), dtype=np.uint8),
        rng.integers(10, size=200),
        [],
        [],
    )
    model = parse_model("cnn:epochs=3")
    unbroken = Trained(model, X, y, 10, seed=0, checkpoint=Checkpoint(None, saved.append))
    resumed = Trained(
        model,
        X,
        y,
        10,
        seed=0,
        checkpoint=Checkpoint(saved[0]),
        progress=lambda done, _: steps.append(done),
    )
    assert steps == [3, 4, 5, 6]
    assert np.array_equal(resumed.predict_proba(X), unbroken.predict_proba(X))


def test_cnn_takes_its_device_and_sends_it_no_float64():
    torch = pytest.importorskip("torch")
    from bench.builtin.methods.models import _network

    rng = np.random.default_rng(0)
    X, y = rng.integers(256, size=(20, 784), dtype=np.uint8), np.arange(20) % 2
    model = parse_model("cnn:epochs=1,device=cpu")
    of_bytes, of_floats = (Trained(model, rows, y, 2, seed=0) for rows in (X, X.astype(float)))
    assert np.array_equal(of_bytes.predict_proba(X), of_floats.predict_proba(X))
    with pytest.raises(bench.InputError, match=r"no device 'cuda:99' here.*cpu"):
        Trained(parse_model("cnn:device=(cuda:99)"), X, y, 2, seed=0)

    # PyTorch's own stand-in for a device keeps types and layouts, and computes nothing.
    images = _network._images(X.astype(float), torch.device("meta"))
    assert images.dtype == torch.float32
    assert _network._as_input(images).stride() == (784, 784, 28, 1)
    assert _network._layout(torch.device("mps")) == torch.contiguous_format


@pytest.mark.parametrize("device", ["cpu", "auto"])
def test_cnn_trains_beside_a_gpu_whose_driver_is_too_old(monkeypatch, recwarn, device):
    """PyTorch then counts the GPU, but cannot start it."""
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: pytest.fail("CUDA was started"))
    X, y = np.random.default_rng(0).random((20, 784)), np.arange(20) % 2
    trained = Trained(parse_model(f"cnn:epochs=1,device={device}"), X, y, 2, seed=0)
    assert trained.predict_proba(X).shape == (20, 2)
    assert any("driver" in str(own.message) for own in recwarn) == (device == "auto")
