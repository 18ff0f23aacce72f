import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, masses, probabilities

import bench


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_saved_rules_give_the_same_sets_in_a_new_process():
    (proba, y), test = probabilities(300, 4), probabilities(200, 4, 1)[0]
    methods = [
        "ndc+exact",
        "ndc+coverage",
        "lac",
        "lac:epsilon=0.001",
        "aps",
        "raps",
        "saps",
        "class-conditional",
        "random",
    ]
    rules = [bench.calibrate(method, proba, y, seed=3) for method in methods]
    for number, rule in enumerate(rules):
        rule.save(f"{number}.json")
        stored = json.loads(Path(f"{number}.json").read_text(), parse_constant=pytest.fail)
        assert stored["coverage"] == (
            "estimated" if rule.method in ("ndc+exact", "random") else "guaranteed"
        )
    np.save("test.npy", test)
    code = (
        "import bench, numpy as np; np.save('sets.npy', "
        "[bench.load(f'{n}.json').predict_set(np.load('test.npy')) for n in range(9)])"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert np.array_equal(np.load("sets.npy"), [rule.predict_set(test) for rule in rules])
    bench.calibrate("eclair+grid", masses(300, 4, 6), y).save("eclair.json")
    assert bench.load("eclair.json").predict_set(masses(5, 4, 6)).shape == (5, 4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:60], "damaged"),
        (lambda text: text.replace('"beta": 1', '"beta": 2'), "checksum"),
        (lambda text: text.replace('"version": 4', '"version": 5'), "newer"),
        (lambda text: "[]", "not a saved rule"),
    ],
)
def test_a_damaged_or_newer_rule_is_refused(change, message):
    bench.calibrate("ndc", *probabilities(9, 3)).save("rule.json")
    Path("rule.json").write_text(change(Path("rule.json").read_text()))
    with pytest.raises(ValueError, match=message):
        bench.load("rule.json")


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/fixtures/rules-v1").glob("*.json")), ids=lambda path: path.stem
)
def test_rules_of_format_1_give_the_sets_that_they_gave(path):
    stored = np.load(path.with_name("expected.npz"))
    assert np.array_equal(bench.load(path).predict_set(stored["proba"]), stored[path.stem])


def test_reversed_numbered_columns_are_names():
    proba, y = probabilities(50, 2)
    assert (
        bench.calibrate("argmax", pd.DataFrame(proba)[[1, 0]], y).calibration
        == bench.calibrate("argmax", proba, y).calibration
    )


def test_a_rule_of_format_2_gives_the_sets_that_it_gave():
    folder = ROOT / "tests/fixtures/rules-v2"
    expected = np.load(folder / "expected.npz")
    sets = bench.load(folder / "nested.json").predict_set(expected["proba"], by=np.arange(20) % 2)
    assert np.array_equal(sets, expected["sets"])


def test_rules_of_format_4_give_the_sets_and_p_values_that_they_gave():
    with zipfile.ZipFile(ROOT / "tests/fixtures/rules-v4/of-each-kind.zip") as archive:
        archive.extractall()
    expected, paths = np.load("expected.npz"), sorted(Path().glob("*.json"))
    proba, by = expected["proba"], np.arange(40) % 2
    assert len(paths) == 13
    for path in paths:
        rule = bench.load(path)
        assert np.array_equal(rule.predict_set(proba, by=by), expected[path.stem]), path
        if path.stem not in ("exact", "risk", "mapie"):
            assert rule.p_values(proba, by=by) == pytest.approx(expected[f"p-{path.stem}"]), path
