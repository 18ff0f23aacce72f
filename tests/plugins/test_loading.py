import os

import pandas as pd
import pytest
from samples import plugin, probabilities, write

import bench


@pytest.mark.parametrize(
    "line", ["1 / 0", "import absent_module", "def broken(:", "raise SystemExit(3)"]
)
def test_an_import_failure_names_the_file_and_line(cli, line):
    result = cli("list", "--plugin", plugin("broken.py", line))
    assert result.returncode == 2
    assert "broken.py, line 4" in result.stderr


def test_two_plugins_each_get_their_own_helper():
    for name, cut in (("a", 0), ("b", 2)):
        write(f"{name}/helper.py", f"CUT = {cut}")
        plugin(
            f"{name}/rule.py",
            f"from helper import CUT\n@bench.rule\ndef {name}(proba):\n    return proba >= CUT",
        )
    rows = bench.run(
        data="iris", models=["nbc"], methods=["a", "b"], plugins=["a/rule.py", "b/rule.py"], jobs=0
    ).table
    assert rows["size"].tolist() == [3, 0]


def test_a_rule_that_learns_is_saved_with_what_it_learnt():
    @bench.rule(learn=lambda proba, y: proba[range(len(y)), y].min())
    def lowest(proba, learned):
        return proba >= learned

    proba, y = probabilities(50, 3)
    bench.calibrate("lowest", proba, y).save("rule.json")
    assert bench.score(y, bench.load("rule.json").predict_set(proba))["impr.acc"] == 1


@pytest.mark.slow
def test_the_entry_point_of_an_installed_package(shell):
    plugin("site/their_rules.py", "@bench.rule\ndef theirs(proba):\n    return proba >= 0")
    write(
        "site/theirs-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n"
    )
    write("site/theirs-1.0.dist-info/entry_points.txt", "[bench.plugins]\ntheirs = their_rules\n")
    result = shell(
        "run", "--data", "iris", "--methods", "nbc/theirs", env=os.environ | {"PYTHONPATH": "site"}
    )
    assert pd.read_csv("results/iris/results.csv")["size"].tolist() == [3], result.stderr


def test_other_mistakes_of_a_plugin(cli):
    assert cli("new", "select").returncode == 2
    assert (
        "already a column"
        in cli("list", "--plugin", plugin("a.py", "@bench.metric\ndef rank(hit): ...")).stderr
    )
    assert cli(
        "list", "--plugin", plugin("b.py", "print('hello')\n@bench.rule\ndef b(p): ...")
    ).stdout.startswith("suites")
    file = plugin("c.py", "@bench.model\ndef c(checkpoint): checkpoint.save({'state': {}})")
    assert (
        "checkpoint must be"
        in bench.run(data="iris", methods=["c/ndc"], plugins=file, jobs=0).table["reason"][0]
    )
    with pytest.raises(ValueError, match="same number of features"):
        bench.run(data=([[1], [1, 2]], [0, 1]))
