"""Seeded inputs, and brute-force answers to compare with."""

import re
import sys
from itertools import combinations
from pathlib import Path
from textwrap import dedent

import numpy as np
from matplotlib.image import imread

import bench

ROOT = Path(__file__).parents[1]
WITHOUT_FIGURES = (sys.executable, str(ROOT / "tests/without_figures.py"))
SMALL = ("run", "--data=iris", "--models=nbc", "--out=out", "--jobs=0", "--methods", "argmax")


def draw_labels(proba, rng):
    return np.minimum(
        (proba.cumsum(axis=1) < rng.random((len(proba), 1))).sum(axis=1), proba.shape[1] - 1
    )


def probabilities(n, k, seed=0, kind="smooth"):
    """Rows and labels drawn from them.

    "coarse" rows are full of ties, zeros and ones, as a small forest's are.
    """
    rng = np.random.default_rng(seed)
    proba = rng.dirichlet(
        np.full(k, {"smooth": 0.5, "coarse": 0.4, "overconfident": 0.02}[kind]), n
    )
    if kind == "coarse":
        proba = rng.multinomial(10, proba) / 10
    y = draw_labels(proba, rng)
    return proba, y if kind == "smooth" else np.where(
        rng.random(n) < 0.08, rng.integers(k, size=n), y
    )


def all_subsets(k, most=None):
    """In the order in which ties are settled."""
    members = [c for size in range(1, min(k, most or k) + 1) for c in combinations(range(k), size)]
    return np.array([np.isin(np.arange(k), c) for c in members])


def masses(n, k, n_focal, seed=0):
    rng = np.random.default_rng(seed)
    subsets = all_subsets(k)
    focal = subsets[np.append(rng.permutation(len(subsets) - 1)[: n_focal - 1], -1)]
    return bench.Masses(focal, rng.dirichlet(np.full(len(focal), 0.3), n))


def first_best(subsets, utility):
    return subsets[(utility >= utility.max(axis=1, keepdims=True) - 1e-12).argmax(axis=1)]


def sets_of(rows, k):
    return np.array([np.isin(np.arange(k), row) for row in rows])


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def plugin(name, text):
    return write(name, "import os, time\nimport numpy as np\nimport bench\n" + dedent(text))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def computed(text):
    """How many tasks the last run in this output computed."""
    return int(re.findall(r"(\d+) tasks computed", text)[-1])


def is_a_picture(path):
    """Whether the file opens as an image that is neither tiny nor blank."""
    pixels = imread(path)
    return min(pixels.shape[:2]) > 200 and (pixels[..., :3] < 0.5).mean() > 0.002
