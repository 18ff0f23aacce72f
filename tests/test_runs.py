"""Fairness, the cache, and the paper's suites."""

import importlib.util
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, plugin, write
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.svm import LinearSVC

import bench
from bench.builtin.datasets import fashion_mnist, simulated
from bench.suite import read_suite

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


def test_test_labels_change_no_parameter_and_no_set():
    data = simulated.simulated(0, train=150)
    runs = [
        bench.run(
            data=bench.Data(data.X, data.y, data.X_test, y),
            methods=read_suite("simulated").methods,
            models=["nbc"],
            calibration=0.3,
            force=True,
            jobs=0,
        )
        for y in (data.y_test, np.roll(data.y_test, 50))
    ]
    assert runs[0].table["params"].tolist() == runs[1].table["params"].tolist()
    assert (runs[0].table["u65"] > 0.8).all() and (runs[1].table["u65"] < 0.3).all()
    for model, method in runs[0].table[["model", "method"]].values:
        assert np.array_equal(runs[0].sets(model, method), runs[1].sets(model, method))


def test_what_reruns_after_each_kind_of_edit(capfd):
    def run(*methods, **options):
        results = bench.run(data="iris", models=["nbc"], methods=methods, plugins=["mine"], jobs=0, **options)
        assert set(results.table["status"]) == {"ok"}
        return computed(capfd.readouterr().err), results.table.set_index("method")["size"].to_dict()

    write("mine/_helper.py", "CUT = 0.5")
    plugin("mine/one.py", "@bench.rule\ndef one(proba):\n    import _helper\n    return proba >= _helper.CUT")
    plugin("mine/two.py", "@bench.rule\ndef two(proba):\n    return proba >= 0.5")
    assert run("one", "two", "ndc")[0] == 4
    assert run("ndc:beta=1", "two", "one")[0] == 0
    write("mine/_helper.py", "CUT = 0.0")  # the same size, within the same second
    assert run("one", "two") == (1, {"one": 3, "two": 1})
    plugin("mine/two.py", "@bench.rule\ndef two(proba):\n    return proba >= 0.0")
    assert run("one", "two") == (1, {"one": 3, "two": 3})
    assert run("one", "ndc:beta=2")[0] == 1
    assert run("one", seeds=2)[0] == 2
    assert run("one", force=True)[0] == 2


def test_editing_built_in_code_retrains_only_what_it_touches():
    for folder in ("bench", "methods", "datasets", "reports"):
        shutil.copytree(ROOT / folder, folder)

    def after_editing(*files):
        for file in files:
            Path(file).write_text(Path(file).read_text() + "# edited\n")
        code = "import bench; bench.run(data='iris', models=['nbc'], methods=['ndc', 'top-k'], jobs=0)"
        return computed(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr)

    assert after_editing() == 3
    assert after_editing("bench/cli.py", "reports/leaderboard.py", "methods/rules/ndc.py") == 1
    assert after_editing("methods/models/standard.py") == 1  # its evidence is the same, so no rule reruns


def test_any_scikit_learn_classifier_is_a_base_model():
    models = [ExtraTreesClassifier(5), LinearSVC(), "sklearn.tree.DecisionTreeClassifier:max_depth=3"]
    rows = bench.run(data="iris", models=models, methods=["ndc", "eclair"], jobs=0).table
    assert (len(rows), set(rows["status"])) == (6, {"ok"})
    assert rows["u65"].min() > 0.6


def test_a_method_that_cannot_apply_does_not_fail_the_run(cli, no_figures):
    result = cli("run", "--data", "iris", "--models", "nbc", "--methods", "argmax", "raps", "--jobs", 0)
    assert result.returncode == 0
    assert "Not ranked: raps" in result.stdout
    assert pd.read_csv("results/iris/results.csv")["status"].tolist() == ["ok", "not applicable"]


def test_simulated_from_the_command_line_twice(shell):
    first = shell("run", "--suite", "simulated")
    files = {path.name: path.read_bytes() for path in Path("results/simulated").iterdir()}
    second = shell("run", "--suite", "simulated")
    assert (first.returncode, computed(second.stderr), second.stdout) == (0, 0, first.stdout), first.stderr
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
    result = cli("run", "--suite", write("slice.toml", SLICE), "--models", "cnn:epochs=4", "--jobs", 0)
    assert result.returncode == 0, result.stderr
    table3, table4 = (pd.read_csv(f"results/slice/table{n}.csv") for n in (3, 4))
    assert table3["paper u65"].tolist() == [0.9241, 0.9245, 0.9249, 0.9245, 0.9244, 0.9244]
    assert (table3["u65"] > 0.65).all() and (table3["oracle u65"] >= table3["u65"] - 1e-12)[:5].all()
    assert len(table4) == 6 and (table4["impr.acc"] > 0.9).all()
    assert all(Path(f"results/slice/{name}.png").exists() for name in ("fig8", "figs10-17", "gallery"))


@needs_images
def test_without_pytorch_mlp_stands_in_and_every_table_says_so(cli, no_figures, monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *a: None if name == "torch" else find_spec(name, *a))
    suite = write("slice.toml", SLICE.replace(', "beta-figures", "gallery"', ""))
    result = cli("run", "--suite", suite, "--methods", "ndc+grid", "lac", "--jobs", 0)
    assert result.stderr.startswith("PyTorch is not installed, so mlp stands in")
    tables = [path for name in ("leaderboard", "table3", "table4") for path in Path("results/slice").glob(f"{name}.*")]
    assert len(tables) == 9 and all("mlp stands in" in path.read_text() for path in tables)
    assert "cautious-bench[torch]" in cli("run", "--suite", suite, "--methods", "cnn/ndc").stderr
