import importlib.util
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from samples import ROOT, write

from bench.builtin.datasets import fashion_mnist

needs_images = pytest.mark.skipif(
    not fashion_mnist.DEBIAN.is_dir(), reason="Debian's dataset-fashion-mnist is not installed"
)
SLICE = re.sub(
    r"datasets = .*",
    'datasets = ["fashion-mnist:train=2500,test=400"]',
    (ROOT / "bench/suites/fashion.toml").read_text(),
)


def computed(text):
    return int(re.findall(r"(\d+) tasks computed", text)[-1])


def test_simulated_from_the_command_line_twice(shell):
    first = shell("run", "--suite", "simulated")
    files = {path.name: path.read_bytes() for path in Path("results/simulated").iterdir()}
    second = shell("run", "--suite", "simulated")
    assert (first.returncode, computed(second.stderr), second.stdout) == (0, 0, first.stdout), (
        first.stderr
    )
    assert files == {path.name: path.read_bytes() for path in Path("results/simulated").iterdir()}
    assert {f"fig{n}.{kind}" for n in (1, 2, 3, 4) for kind in ("png", "pdf")} | {
        "table1.tex",
        "table2.md",
    } <= files.keys()
    assert max(map(len, first.stdout.splitlines())) <= 80
    assert "\x1b" not in first.stdout + first.stderr
    rows = pd.read_csv("results/simulated/results.csv").set_index("method")
    assert 2.2 < json.loads(rows.loc["ndc+threshold", "params"])["beta"] < 3.2


@needs_images
def test_fashion_on_a_slice_of_the_real_images(cli):
    pytest.importorskip("torch")
    result = cli(
        "run", "--suite", write("slice.toml", SLICE), "--models", "cnn:epochs=4", "--jobs", 0
    )
    assert result.returncode == 0, result.stderr
    table3, table4 = (pd.read_csv(f"results/slice/table{n}.csv") for n in (3, 4))
    assert table3["paper u65"].tolist() == [0.9241, 0.9245, 0.9249, 0.9245, 0.9244, 0.9244]
    assert (table3["u65"] > 0.65).all() and (table3["oracle u65"] >= table3["u65"] - 1e-12)[
        :5
    ].all()
    assert len(table4) == 6 and (table4["impr.acc"] > 0.9).all()
    assert all(
        Path(f"results/slice/{name}.png").exists() for name in ("fig8", "figs10-17", "gallery")
    )


@needs_images
def test_without_pytorch_mlp_stands_in_and_every_table_says_so(cli, no_figures, monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util,
        "find_spec",
        lambda name, *a: None if name == "torch" else find_spec(name, *a),
    )
    suite = write("slice.toml", SLICE.replace(', "beta-figures", "gallery"', ""))
    result = cli("run", "--suite", suite, "--methods", "ndc+grid", "lac", "--jobs", 0)
    assert result.stderr.startswith("PyTorch is not installed, so mlp stands in")
    tables = [
        path
        for name in ("leaderboard", "table3", "table4")
        for path in Path("results/slice").glob(f"{name}.*")
    ]
    assert len(tables) == 9 and all("mlp stands in" in path.read_text() for path in tables)
    assert "cautious-bench[torch]" in cli("run", "--suite", suite, "--methods", "cnn/ndc").stderr
