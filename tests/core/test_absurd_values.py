import json
from pathlib import Path

import pytest
from samples import SMALL, probabilities, write

import bench

LONG = "9" * 400


def assert_short_refusal(result):
    *_, error = result.stderr.splitlines()
    assert result.returncode == 2 and "error: " in error and len(error) < 300, error


@pytest.mark.parametrize("value", [LONG, "9" * 5000, "(" * 3000 + "1" + ")" * 3000], ids=len)
@pytest.mark.parametrize(
    "word", ["ndc:beta={}", "forest:max_depth={}/ndc", "--sweep=shift={}", "--jobs={}"]
)
def test_in_a_flag(cli, capfd, word, value):
    try:
        assert_short_refusal(cli(*SMALL, word.format(value)))
    except SystemExit as refusal:  # of argparse
        assert refusal.code == 2 and len(capfd.readouterr().err.splitlines()[-1]) < 300


@pytest.mark.parametrize(
    "text",
    [
        f"seeds = {LONG}",
        "seeds = " + "9" * 5000,
        "name = 0x" + "f" * 5000,
        "methods = " + "[" * 5000 + "]" * 5000,
        "[sweep]\nnoise" + ".a" * 2000 + " = 1",
        'methods = ["' + "temperature:rule=(" * 400 + "lac" + ")" * 400 + '"]',
    ],
    ids=len,
)
def test_in_a_suite(cli, text):
    assert_short_refusal(cli("run", "--data=iris", "--suite", write("suite.toml", text)))


@pytest.mark.parametrize("field", ["learned", "version"])
@pytest.mark.parametrize("value", [LONG, "9" * 5000, f'{{"$float": {LONG}}}', "[" * 9999], ids=len)
def test_in_a_rule_file(field, value):
    bench.calibrate("lac", *probabilities(50, 3)).save("rule.json")
    stored = json.loads(Path("rule.json").read_text()) | {field: "here"}
    write("rule.json", json.dumps(stored).replace('"here"', value))
    with pytest.raises(bench.InputError, match=r"^rule.json.{,250}$"):
        bench.load("rule.json")
