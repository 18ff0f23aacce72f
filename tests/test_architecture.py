import ast
import subprocess
import sys
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

from samples import ROOT, is_a_picture

import bench

FOLDERS = ("datasets", "methods", "reports")


def nodes(folder):
    return [
        (path, node)
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
    ]


def test_plugins_use_only_public_names():
    used = set()
    for _, node in (pair for folder in FOLDERS for pair in nodes(folder)):
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "bench":
            used |= {alias.name if node.module == "bench" else node.module for alias in node.names}
        elif isinstance(node, ast.Import):
            used |= {alias.name for alias in node.names if alias.name.startswith("bench.")}
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "bench":
            used.add(node.attr)
    assert "rule" in used and used <= set(bench.__all__)


def test_there_is_no_import_cycle_and_the_engine_imports_no_plugin():
    graph = {}
    for path, node in (pair for folder in ("bench", *FOLDERS) for pair in nodes(folder)):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            targets = [
                module.with_suffix(".py"),
                *(module / f"{alias.name}.py" for alias in node.names),
            ]
            graph.setdefault(path, set()).update(filter(Path.is_file, targets))
            assert not (node.module or "").startswith("builtin.")
    assert len(list(TopologicalSorter(graph).static_order())) > 50


def test_the_public_names_are_the_promised_ones():
    promised = (
        "Array CautiousClassifier Data Exhibit InputError Masses NotApplicable Predictor Results "
        "Tuning breakpoints calibrate curve dataset decide load metric model read_data report "
        "rule run score scorer tuner"
    )
    assert bench.__all__ == promised.split()
    assert not {path.stem for path in (ROOT / "bench").iterdir()} & set(bench.__all__)


def test_light_uses_import_nothing_heavy():
    code = """if True:
        import sys, bench, bench.cli
        bench.cli.parser().format_help(), bench.decide("ndc", [[1, 0]])
        assert not {"pandas", "sklearn", "torch"} & sys.modules.keys()
        bench.cli.main(["list"])
        assert not {"torch", "mapie", "optuna", "seaborn"} & sys.modules.keys()
    """
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, "cnn:epochs" in result.stdout) == (0, True), result.stderr


def test_the_wheel_adds_only_bench_and_runs_outside_the_checkout():
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", ".", ROOT],
        check=True,
    )
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        assert {
            name.partition("/")[0] for name in wheel.namelist() if ".dist-info" not in name
        } == {"bench"}
        wheel.extractall()
    for folder in FOLDERS:
        files = [path for path in (ROOT / folder).rglob("*.*") if path.suffix != ".pyc"]
        assert all(Path("bench/builtin", path.relative_to(ROOT)).is_file() for path in files)
    code = """if True:
        import bench, os
        assert bench.__file__.startswith(os.getcwd())
        bench.run("simulated", data="iris", methods=["argmax"], out="out")
    """
    subprocess.run([sys.executable, "-c", code], check=True)
    results = bench.Results.load("out")
    assert results.manifest["failures"] == {}
    assert results.compare().finding in Path("out/report.html").read_text()
    assert is_a_picture("out/scores.png")
