import importlib.util
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from samples import ROOT, computed, contents, is_a_picture, write

from bench.builtin.datasets import fashion_mnist

pytestmark = pytest.mark.slow

needs_images = pytest.mark.skipif(
    not fashion_mnist.DEBIAN.is_dir(), reason="Debian's dataset-fashion-mnist is not installed"
)
SLICE = re.sub(
    r"datasets = .*",
    'datasets = ["fashion-mnist:train=2500,test=400"]',
    (ROOT / "bench/suites/fashion.toml").read_text(),
)


def test_simulated_from_the_command_line_twice(shell, cli):
    first = shell("run", "--suite", "simulated", figures=True)
    files = contents("results/simulated")
    second = cli("run", "--suite", "simulated")
    assert first.returncode == 0, first.stderr
    assert (computed(second.stderr), second.stdout) == (0, first.stdout)
    assert contents("results/simulated") == files
    for number in (1, 2, 3, 4):
        assert is_a_picture(f"results/simulated/fig{number}.png")
        assert files[f"fig{number}.pdf"].startswith(b"%PDF")
    assert b"x4 & 0.5000 & 0.4000 & 0.1000 & 0.5000 & 2.6458" in files["table1.tex"]
    assert b"| m2 | 0.7000 | 0.2000 | 0.1000 | 1.3290 |" in files["table2.md"]
    assert max(map(len, first.stdout.splitlines())) <= 80
    assert "\x1b" not in first.stdout + first.stderr
    rows = pd.read_csv("results/simulated/results.csv").set_index("method")
    assert 2.2 < json.loads(rows.loc["ndc+threshold", "params"])["beta"] < 3.2


@needs_images
def test_fashion_on_a_slice_of_the_real_images(cli, no_figures):
    pytest.importorskip("torch")
    result = cli(
        "run", "--suite", write("slice.toml", SLICE), "--models", "cnn:epochs=4", "--jobs", 0
    )
    assert result.returncode == 0, result.stderr
    table3, table4 = (pd.read_csv(f"results/slice/table{n}.csv") for n in (3, 4))
    assert table3["paper u65"].tolist() == [0.9241, 0.9245, 0.9249, 0.9245, 0.9244, 0.9244]
    assert table3["u65"].min() > 0.65
    assert (table3["oracle u65"] - table3["u65"]).min() > -1e-12
    assert len(table4) == 6
    assert table4["impr.acc"].min() > 0.9
    for name in ("fig8", "figs10-17", "gallery"):
        assert is_a_picture(f"results/slice/{name}.png")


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
