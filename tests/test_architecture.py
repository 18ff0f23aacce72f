import ast
import subprocess
import sys
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from samples import ROOT, is_a_picture

import bench

pytestmark = pytest.mark.slow

FOLDERS = ("datasets", "methods", "reports")
LAYERS = (
    "__main__",
    "__init__ cli",
    "serving",
    "experiment estimator old_pickles",
    "pipeline",
    "method",
    "data learning decision reporting execution",
    "scoring",
    "plugins",
    "core builtin",
)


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


def imports(folder):
    """Each (file, file that it imports), for imports within the project."""
    for path, node in nodes(folder):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            targets = [module.with_suffix(".py"), module / "__init__.py"]
            targets += [module / f"{alias.name}.py" for alias in node.names]
            yield from ((path, target) for target in targets if target.is_file())


def part_of(path):
    return path.relative_to(ROOT / "bench").parts[0].removesuffix(".py")


def test_a_layer_imports_only_from_those_below_it():
    depth = {part: number for number, layer in enumerate(LAYERS) for part in layer.split()}
    assert {part_of(path) for path in (ROOT / "bench").rglob("*.py")} == depth.keys()
    pairs = {(part_of(path), part_of(target)) for path, target in imports("bench")}
    assert ("experiment", "data") in pairs
    upward = {(a, b) for a, b in pairs if a != b and depth[a] >= depth[b]}
    assert upward == set()


def test_the_engine_reaches_itself_by_relative_imports_alone():
    """So the test of the layers sees every import."""
    for _, node in nodes("bench"):
        if isinstance(node, ast.Import):
            assert all(alias.name.partition(".")[0] != "bench" for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level or node.module.partition(".")[0] != "bench"
            assert not (node.module or "").startswith("builtin.")


def test_there_is_no_import_cycle():
    graph = TopologicalSorter()
    for folder in ("bench", *FOLDERS):
        for path, target in imports(folder):
            if target.name != "__init__.py":
                graph.add(path, target)
    assert len(list(graph.static_order())) > 100


def test_the_architecture_page_names_every_folder():
    page = (ROOT / "docs/architecture.md").read_text()
    folders = {path.parent.name for path in (ROOT / "bench").glob("*/*.*")} - {"__pycache__"}
    assert [name for name in sorted(folders) if f"{name}/" not in page] == []


def test_the_public_names_are_the_promised_ones():
    promised = (
        "Array Calibration CautiousClassifier Data Exhibit Hierarchy InputError Masses Members "
        "NotApplicable Predictor Ranked Results TableModel Tuning "
        "breakpoints calibrate conformal curve dataset decide load "
        "metric model read_data report rule run score scorer tuner"
    )
    assert bench.__all__ == promised.split()
    assert not {path.stem for path in (ROOT / "bench").iterdir()} & set(bench.__all__)


def test_light_uses_import_nothing_heavy():
    code = """if True:
        import sys, bench, bench.cli
        bench.cli.arguments.parser().format_help(), bench.decide("ndc", [[1, 0]])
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
        bench.run("simulated", data="iris", methods=["argmax", "ndc", "top-k"], out="out")
    """
    subprocess.run([sys.executable, "-c", code], check=True)
    results = bench.Results.load("out")
    assert results.manifest["failures"] == {}
    assert results.compare().finding in Path("out/report.html").read_text()
    assert is_a_picture("out/scores.png")
