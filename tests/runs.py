"""Runs whose answers are known, and ways to read what a run has written and drawn."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import metrics

import bench

STAGING = Path(__file__).with_name("staging.py")

# Right answers of 100, on ten datasets. The first two methods tie on the last dataset. The second
# and third differ only without Holm's correction. The last has the worst mean rank, but not the
# worst mean score.
RIGHT_ANSWERS = pd.DataFrame(
    {
        "column:at=0/argmax": [90, 85, 80, 88, 76, 83, 91, 79, 86, 82],
        "column:at=1/argmax": [91, 80, 83, 81, 78, 75, 89, 84, 77, 82],
        "column:at=2/argmax": [84, 82, 71, 84, 70, 74, 80, 68, 73, 76],
        "column:at=3/argmax": [60, 62, 55, 58, 61, 57, 63, 52, 30, 59],
        "column:at=4/argmax": [58, 59, 51, 57, 56, 51, 56, 54, 70, 50],
    }
)


def answered(is_right, mark=0, **options):
    """Two classes, with a feature for each column of `is_right` that names the truth or not.

    Tables with different marks are not variants of one.
    """
    y = np.arange(len(is_right)) % 2
    X = np.where(is_right, y[:, None], 1 - y[:, None])
    X = np.column_stack([X, np.full(len(X), mark)])
    unlike_any_test_row = np.full((2, X.shape[1]), [[2], [3]])
    return bench.Data(unlike_any_test_row, [0, 1], X, y, **options)


def run_staged(**options):
    return bench.run(plugins=[STAGING], jobs=0, **options)


def run_with_right_answers(counts, **options):
    """A run in which method j is right on counts[d][j] of the 100 test rows of dataset d."""
    counts = np.asarray(counts)
    rows = np.arange(100)[:, None]
    data = [answered(rows < right, n, name=f"d{n}") for n, right in enumerate(counts)]
    methods = [f"column:at={at}/argmax" for at in range(counts.shape[1])]
    return run_staged(data=data, methods=methods, calibration=0, **options)


def scored_by_hand(results):
    """`results.table` again, from the stored sets and labels."""
    records = []
    for key in results.table[["dataset", "seed", "model", "method"]].to_dict("records"):
        y = results.labels(key["dataset"], key["seed"])
        records.append(key | metrics(y, results.sets(**key)))
    return pd.DataFrame(records)


@dataclass
class Published:
    """A run, with its folder and the figures that it would have saved there."""

    results: bench.Results
    folder: Path
    figures: list

    def figure(self, name):
        return self.figures[int((self.folder / f"{name}.png").read_bytes())]

    def table(self, name):
        return pd.read_csv(self.folder / f"{name}.csv")

    def cells(self, name):
        """A table as people read it, from its Markdown file."""
        lines = (self.folder / f"{name}.md").read_text().replace("\\", "").splitlines()
        header, _, *rows = [line[2:-2].split(" | ") for line in lines if line.startswith("|")]
        return pd.DataFrame(rows, columns=header)

    def rows(self, part):
        """The first features, and the labels, of the first split's part."""
        values = self.table(f"{part}-rows").to_numpy()
        return values[:, 1:], values[:, 0].astype(int)


@contextmanager
def figures_kept():
    """Gives the saved figures. Rendering is slow, so a file holds only a figure's number."""
    figures = []

    def keep(figure, stream, **_):
        stream.write(b"%d" % len(figures))
        figures.append(figure)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("matplotlib.figure.Figure.savefig", keep)
        yield figures


def publish(folder, **options):
    with figures_kept() as figures:
        results = run_staged(out=folder / "out", cache=folder / "cache", **options)
    assert results.manifest["failures"] == {}, results.manifest["failures"]
    assert set(results.table["status"]) == {"ok"}
    return Published(results, folder / "out", figures)


def texts(artists):
    return [artist.get_text().strip() for artist in artists]
