"""The models that are written here."""

import subprocess
import sys
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

import bench
from bench import Array

from .measuring import line, megabytes, seconds


def plain_epoch(X: Array, y: Array) -> None:
    """One epoch of the paper's network, written as PyTorch's tutorials would."""
    import torch
    from torch import nn

    net = nn.Sequential(
        nn.Conv2d(1, 32, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Dropout(0.1),
        nn.Conv2d(32, 64, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Dropout(0.15),
        nn.Conv2d(64, 128, 3),
        nn.ReLU(),
        nn.Dropout(0.25),
        nn.Flatten(),
        nn.Linear(1152, 128),
        nn.ReLU(),
        nn.Dropout(0.3),
        nn.Linear(128, 10),
    )
    optimiser = torch.optim.AdamW(net.parameters())
    images = torch.tensor(X).reshape(-1, 1, 28, 28) / 255
    labels = torch.tensor(y)
    for rows in torch.randperm(len(y)).split(128):
        optimiser.zero_grad()
        logits = net(images[rows])
        loss = nn.functional.cross_entropy(logits, labels[rows])
        loss.backward()
        optimiser.step()


def _images() -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    return rng.integers(256, size=(48_000, 784), dtype=np.uint8), rng.integers(10, size=48_000)


def _epoch_in_a_run(X: Array, y: Array) -> float:
    """As the run itself times it."""
    data = bench.Data(X, y, X[:100], y[:100])
    with TemporaryDirectory() as cache, redirect_stderr(StringIO()):
        options: dict[str, Any] = {"calibration": 0, "cache": cache, "force": True}
        runs = [bench.run(data=data, methods=["cnn:epochs=1/argmax"], **options) for _ in range(2)]
    return min(float(run.timings["train"][0]) for run in runs)


def cnn() -> None:
    X, y = _images()
    classifier = bench.CautiousClassifier("cnn:epochs=1/argmax")
    baseline = seconds(partial(plain_epoch, X, y), repeats=2)
    ours = seconds(partial(classifier.fit, X, y), repeats=2)
    line("a CNN epoch, 48,000 images", ours, baseline, target="1.3×")
    alone = _epoch_in_a_run(X, y)
    line("  in a run, whose threads sleep as they wait", alone, baseline)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            crowded = _epoch_in_a_run(X, y)
        finally:
            busy.kill()
    line("  the same beside one busy process", crowded, alone, target="0.59× of it alone")


def _blobs(n_rows: int, n_features: int, n_classes: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(n_classes, n_features))
    y = rng.integers(n_classes, size=n_rows)
    return centres[y] + rng.normal(size=(n_rows, n_features)), y


def eknn() -> None:
    def search(X: Array) -> None:
        NearestNeighbors(n_neighbors=5).fit(X).kneighbors()

    classifier = bench.CautiousClassifier("eknn/pignistic")
    for n_rows in (10_000, 40_000):
        X, y = _blobs(n_rows, 10, 10)
        ours = seconds(partial(classifier.fit, X, y), repeats=2)
        baseline = seconds(partial(search, X), repeats=2)
        line(f"eknn, {n_rows:,} × 10", ours, baseline, target="its neighbour search")


def forest() -> None:
    X, y = _blobs(20_000, 20, 100)
    classifier = bench.CautiousClassifier("cautious-forest", random_state=0).fit(X, y)
    work = partial(classifier.predict_set, X)
    line("cautious-forest's sets, 20,000 × 100", seconds(work, repeats=1), memory=megabytes(work))
