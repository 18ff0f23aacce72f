"""Values in parentheses."""

import numpy as np
import pytest
from samples import probabilities

import bench
from bench.plugins.parts import parse_part, split_model, split_tuner, with_settings


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(64,32)", (64, 32)),
        ("( 64, )", (64,)),
        ("(64)", 64),
        ("()", ()),
        ("((1,2),(a,none))", ((1, 2), ("a", None))),
        ("(data/a+b,c.csv)", "data/a+b,c.csv"),
        ("(a|b)", "a|b"),
        ("(ndc+grid:points=3,metric=u80)", "ndc+grid:points=3,metric=u80"),
        ("(mondrian:rule=(aps:epsilon=0.1,x=2))", "mondrian:rule=(aps:epsilon=0.1,x=2)"),
        ("f(x)", "f(x)"),
        ("(a)b", "(a)b"),
        ("(open", "(open"),
    ],
)
def test_a_value_is_held_whole_in_every_part(text, value):
    model, rest = split_model(f"m:a={text},z=1/r:a={text},z=1+t:a={text}")
    rule, tuner = split_tuner(rest)
    assert [parse_part(part)[1] for part in (model, rule)] == [{"a": value, "z": 1}] * 2
    assert parse_part(tuner) == ("t", {"a": value})


def test_what_is_written_is_read_back():
    rng = np.random.default_rng(0)
    atoms = [1, 0.5, None, True, "word", (), (3,), (1, "a"), "a/b,c", "x+y:k=(1,2)"]
    for _ in range(200):
        params = {key: atoms[rng.integers(len(atoms))] for key in "abc"}
        assert parse_part(with_settings("name", params.items())) == ("name", params)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_tuples_reach_a_model_its_base_its_alternatives_and_a_sweep(cli, no_figures):
    mlp = "max_iter=2,hidden_layer_sizes"
    fitted = bench.CautiousClassifier(f"mlp:{mlp}=(4,3)|(2,2)/argmax").fit(*probabilities(50, 3))
    assert fitted.estimator_[-1].hidden_layer_sizes in [(4, 3), (2, 2)]
    over = bench.CautiousClassifier("eclair", f"mlp:{mlp}=(4,3)").fit(*probabilities(50, 3))
    assert over.model_params_["base.hidden_layer_sizes"] == (4, 3)
    words = ["--data", "iris", "--methods", "mlp:max_iter=2/argmax", "--jobs", "0", "--out", "out"]
    assert cli("run", *words, "--sweep", "mlp.hidden_layer_sizes=(4,3),(2,)").returncode == 0
    table = bench.Results.load("out").table
    assert table["model.hidden_layer_sizes"].tolist() == ["[4, 3]", "[2]"]


def test_a_saved_rule_keeps_its_tuple():
    @bench.rule
    def cell(proba, *, at=(0, 0)):
        return np.full(proba.shape, np.eye(2, dtype=bool)[at])

    bench.calibrate("cell:at=(1,1)", np.eye(2), [0, 1]).save("rule.json")
    assert bench.load("rule.json").predict_set(np.eye(2)).all()
