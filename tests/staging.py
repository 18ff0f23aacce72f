"""Plugins with which a test decides what a run's models answer, and sees which rows they got."""

import numpy as np
import pandas as pd

import bench


class Answering:
    def __init__(self, answer):
        self.predict_proba = answer

    def fit(self, X, y):
        return self


@bench.model
def column(n_classes, seed, *, at=0, per_seed=0):
    """Is sure of the class that one feature names."""
    feature = at + per_seed * seed
    return Answering(lambda X: np.eye(n_classes)[X[:, feature].astype(int)])


@bench.model
def leading(n_classes):
    """Its probabilities are the first features."""
    return Answering(lambda X: X[:, :n_classes])


@bench.dataset
def stored(data_dir):
    """The arrays of stored.npz."""
    return bench.Data(**np.load(data_dir / "stored.npz"))


def first_features(X, y):
    numbers = {part: pd.get_dummies(pd.DataFrame(X[part]), dtype=float) for part in X}
    parts = ("train", "calibration")
    return {part: np.column_stack([y[part], numbers[part].iloc[:, :8]]) for part in parts}


@bench.report(collect=first_features)
def known_rows(collected):
    """The first split's training and calibration rows: the label, then the first features."""
    for part, rows in collected.items():
        yield bench.Exhibit(f"{part}-rows", pd.DataFrame(rows))
