from pathlib import Path

import pytest
from samples import ROOT, write

import bench
from bench.experiment.suite import read_suite


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("methods = [", "malformed"),
        ('method = ["ndc"]', "Did you mean 'methods'"),
        ('methods = "ndc"', "a list of texts"),
        ("methods = []", "empty"),
        ('seeds = "five"', "seeds must be"),
        ("version = 2", "Upgrade"),
        ('extends = "ucl"', "Did you mean 'uci'"),
        ('extends = "suite.toml"', "extends itself"),
        ("seeds = 2", "lists no datasets"),
    ],
)
def test_a_malformed_suite(text, message):
    with pytest.raises(ValueError, match=message):
        bench.run(write("suite.toml", text))


def test_the_tabular_suites_hold_every_family():
    assert read_suite("tabular").methods == read_suite("uci").methods
    assert {"ndc+exact", "eclair+grid", "ncc", "lac:epsilon=0.1"} <= set(read_suite("uci").methods)


def test_a_suite_extends_another_whose_files_stay_beside_it():
    write("common/rows.csv", "")
    write("common/base.toml", 'extends = "uci"\ndatasets = ["rows.csv"]\nseeds = 7')
    suite = read_suite(write("mine.toml", 'extends = "common/base.toml"\nseeds = 2'))
    assert (suite.name, suite.seeds, suite.datasets) == ("mine", 2, (Path("common/rows.csv"),))
    assert suite.methods == read_suite("tabular").methods


def test_a_suite_of_format_1_runs():
    results = bench.run(ROOT / "tests/fixtures/suite-v1.toml", jobs=0)
    assert results.table["status"].tolist() == ["ok"] * 8
