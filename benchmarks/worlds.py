"""Simulated rows for the checks of validity: a model's probabilities, or features."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import softmax

from bench import Array

Generator = np.random.Generator

N_CLASSES = 5
STRANGER = 9  # an unknown label


@dataclass(frozen=True)
class Sample:
    """`inputs` are further arguments of `bench.calibrate`."""

    X: Array
    y: Array
    inputs: dict[str, Any] = field(default_factory=dict)


def independent(rng: Generator, n_rows: int, skill: Array | float = 2.5) -> Sample:
    """A model whose logit for the true class is raised by its `skill`."""
    y = rng.integers(N_CLASSES, size=n_rows)
    logits = rng.normal(size=(n_rows, N_CLASSES))
    logits[np.arange(n_rows), y] += skill
    return Sample(softmax(2 * logits, axis=1), y)


def grouped(rng: Generator, n_rows: int, size: int = 10) -> Sample:
    """The model is far better on some groups than on others."""
    groups = np.arange(n_rows) // size
    sample = independent(rng, n_rows, rng.normal(2.5, 1, n_rows)[groups])
    return Sample(sample.X, sample.y, {"group": groups})


def tied(rng: Generator, n_rows: int) -> Sample:
    """The votes of four trees, each with a prior, so that few rows are distinct."""
    sample = independent(rng, n_rows)
    return Sample((rng.multinomial(4, sample.X) + 0.2) / 5, sample.y)


def with_zeros(rng: Generator, n_rows: int) -> Sample:
    """Only the top two classes are kept, which leaves 7% of true classes at 0."""
    sample = independent(rng, n_rows, skill=1.9)
    proba = np.where(np.sort(sample.X, axis=1)[:, [-2]] <= sample.X, sample.X, 0)
    return Sample(proba / proba.sum(axis=1, keepdims=True), sample.y)


def with_unknown(rng: Generator, n_rows: int) -> Sample:
    """7% of rows are of no class."""
    sample = independent(rng, n_rows, skill=3.5)
    y = np.where(rng.random(n_rows) < 0.07, STRANGER, sample.y)
    return Sample(sample.X, y, {"unknown": STRANGER})


def by_segment(rng: Generator, n_rows: int) -> Sample:
    """One of three segments is harder."""
    segments = rng.choice(["north", "south", "west"], n_rows, p=[0.5, 0.3, 0.2])
    sample = independent(rng, n_rows, np.where(segments == "west", 1.8, 3))
    return Sample(sample.X, sample.y, {"by": segments})


def blobs(rng: Generator, n_rows: int, shares: Array | None = None, spread: float = 0.5) -> Sample:
    """Features: a Gaussian for each class."""
    n_classes = N_CLASSES if shares is None else len(shares)
    centres = np.random.default_rng(0).normal(size=(n_classes, 6))
    y = rng.choice(n_classes, n_rows, p=shares)
    return Sample(rng.normal(centres[y], spread), y)


def long_tailed(rng: Generator, n_rows: int) -> Sample:
    """Features of 100 classes, whose shares follow Zipf's law."""
    weights = 1 / np.arange(1, 101)
    return blobs(rng, n_rows, weights / weights.sum(), spread=0.4)
