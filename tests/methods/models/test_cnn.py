import numpy as np
import pytest

from bench.learning.parsing import parse_model
from bench.learning.training import Checkpoint, Trained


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
