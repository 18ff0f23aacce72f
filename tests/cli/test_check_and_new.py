import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from samples import plugin, write

import bench
from bench.cli import checks
from bench.plugins import registry
from bench.plugins.records import RECORDS

KINDS = ["rule", "tuner", "model", "dataset", "metric", "report", "wrapper", "features", "members"]
SMALL_SUITE = 'datasets = ["iris"]\nmodels = ["nbc"]\nmethods = ["ndc"]'
BUILT_IN = [
    built_in
    for kind in ("rule", "tuner", "model", "metric")
    for built_in in registry.builtins(RECORDS[kind]).values()
    if built_in.name not in ("cnn", "risk") and not re.fullmatch(r"u\d[^5]", built_in.name)
]
BUILT_IN += [registry.find(RECORDS["dataset"], name) for name in ("simulated", "iris")]
BUILT_IN.append(registry.find(RECORDS["report"], "page"))


@pytest.mark.slow
@pytest.mark.parametrize("built_in", BUILT_IN, ids=lambda p: f"{p.kind} {p.name}")
def test_built_ins_keep_the_contract(built_in):
    assert [line for line in checks.check(built_in) if line[1] != "ok"] == []


def test_risk_keeps_it_at_an_error_that_the_sample_can_support():
    for _, work in checks._decision_checks("ndc+risk:error=0.9"):
        work()


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_new_plugin_passes_its_check_and_runs(cli, no_figures, kind):
    advice = cli("new", "my-idea", "--kind", kind).stdout.splitlines()[-2:]
    check, run = [shlex.split(line)[3:] for line in advice]
    assert cli(*check).stdout.endswith("All checks passed.\n")
    result = cli(*run, "--suite", write("small.toml", SMALL_SUITE), "--jobs=0")
    assert result.returncode == 0, result.stderr
    own_file = Path("results/small/my-idea.csv")
    assert "my-idea" in Path("results/small/results.csv").read_text() or own_file.exists()
    assert cli("report", "results/small").returncode == 0  # with no plugin
    assert own_file.exists() == (kind == "report")
    assert cli("new", "my-idea", "--kind", kind).returncode == 2


@pytest.mark.slow
def test_new_plugins_give_the_same_in_a_worker(cli, no_figures):
    for kind in KINDS:
        cli("new", f"my-{kind}", "--kind", kind)
    options = {
        "data": "my-dataset",
        "methods": ["my-model/my-rule", "my-model/ndc+my-tuner"],
        "plugins": [f"my_{kind}.py" for kind in KINDS],
        "force": True,
    }
    here = bench.run(**options, jobs=0, out="here")
    worker = bench.run(**options, jobs=1, out="worker")
    assert worker.table["status"].tolist() == ["ok", "ok"]
    assert worker.table["my-metric"].notna().all()
    pd.testing.assert_frame_equal(worker.table, here.table)
    assert Path("worker/my-report.csv").read_text() == Path("here/my-report.csv").read_text()


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        ("return proba.argmax(axis=1) > 0", "shape and type: The rule bad returned shape"),
        ("return proba * 1", "shape and type: The rule bad returned an array of float64"),
        ("proba /= 2; return proba > 0", "untouched inputs: It writes into its input"),
        ("return proba > np.random.default_rng().random(proba.shape)", "repeatability: Two calls"),
        ("return proba / proba > 0", "zeros: FloatingPointError"),
        ("return proba >= np.sort(proba)[:, [-3]]", "two classes: IndexError"),
        ("return proba > proba.mean(axis=0)", "each row on its own: A row's set changes"),
    ],
)
def test_check_explains_each_failure(cli, body, failure):
    result = cli("check", plugin("bad.py", f"@bench.rule\ndef bad(proba):\n    {body}"))
    assert result.returncode == 1
    assert f"FAILED  {failure}" in result.stdout


def test_a_new_rule_on_segments_passes_its_check(cli):
    cli("new", "by-site", "--kind", "segments")
    assert cli("check", "by_site.py").stdout.count("  ok") == 7
