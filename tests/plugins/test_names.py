"""Whatever a later release names, a user's plugin of that name wins."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import SMALL, plugin, probabilities

import bench
from bench.plugins import registry
from bench.plugins.records import RECORDS

OWN_NDC = "@bench.rule\ndef ndc(proba):\n    return proba >= 0"
pytestmark = pytest.mark.filterwarnings("ignore:Your .* is used in place of the built-in")


@pytest.mark.slow
def test_a_users_rule_hides_a_built_in_in_workers_and_in_the_cache():
    def size(**options):
        return bench.run(data="iris", methods=["nbc/ndc"], **options).table["size"].item()

    built_in = size(jobs=0)
    with pytest.warns(UserWarning, match="Your rule 'ndc' .* in place of the built-in"):
        assert size(plugins=plugin("mine.py", OWN_NDC)) == 3
    assert size(jobs=0) == built_in < 1.2


def test_two_of_a_users_plugins_cannot_share_a_name(cli):
    result = cli("list", "--plugin", plugin("a.py", OWN_NDC), plugin("b.py", OWN_NDC + "\n# b"))
    assert result.returncode == 2
    assert "registered twice" in result.stderr


def test_a_stored_rule_stays_the_one_that_was_stored(cli):
    proba, y = probabilities(40, 3)
    np.savez("rows.npz", proba=proba, y=y)
    built_in = bench.calibrate("ndc", proba, y)
    built_in.save("built-in.json")
    pickled = pickle.dumps(built_in)
    own = ("--plugin", plugin("mine.py", OWN_NDC))
    cli("calibrate", "--proba=rows.npz", "--method=ndc", "--save=own.json", *own)
    with pytest.raises(bench.InputError, match="not saved from the built-in ndc"):
        bench.load("own.json")

    @bench.rule
    def ndc(proba):
        return proba >= 0

    expected = built_in.predict_set(proba)
    assert not expected.all()
    with pytest.warns(UserWarning, match="seems to be of the built-in ndc"):
        assert np.array_equal(bench.load("built-in.json").predict_set(proba), expected)
    assert np.array_equal(pickle.loads(pickled).predict_set(proba), expected)


def test_a_rule_with_no_source_is_never_loaded_as_the_built_in():
    before = registry.users_plugins()
    exec(OWN_NDC, {"bench": bench, "__name__": "__main__"})
    bench.calibrate("ndc", *probabilities(9, 3)).save("typed.json")
    assert bench.load("typed.json").predict_set([[1, 0, 0]]).all()
    registry.set_users_plugins(before)
    with pytest.raises(bench.InputError, match="not saved from the built-in ndc"):
        bench.load("typed.json")


def test_a_users_model_that_stands_alone_comes_before_a_built_in_rule():
    class Everything:
        def fit(self, X, y):
            return self

        def predict_set(self, X):
            return np.ones((len(X), 3), dtype=bool)

    bench.model(name="lac", gives="sets")(lambda: Everything())
    table = bench.run(data="iris", methods=["lac"], jobs=0).table
    assert table[["model", "size"]].values.tolist() == [["lac", 3]]


@pytest.mark.parametrize("name", ["rule", "rule.beta", "empty"])
def test_a_users_metric_keeps_its_column(name):
    bench.metric(name=name)(lambda size: size * 0 + 7)
    results = bench.run(data="iris", methods=["nbc/ndc:beta=2"], rank_by=name, jobs=0)
    assert results.table.columns.is_unique
    assert results.table[name].item() == results.leaderboard()[name].item() == 7
    assert results.settings[["rule", "rule.beta"]].values.tolist() == [["ndc", 2]]


@pytest.mark.parametrize("name", ["u65", "u70", "size", "impr.acc"])
def test_the_metrics_that_the_engine_relies_on_cannot_be_replaced(name):
    with pytest.raises(bench.InputError, match="another name"):
        bench.metric(name=name)(lambda hit: hit)


def test_a_users_report_keeps_its_file(cli, no_figures):
    code = """
        import pandas as pd
        @bench.report
        def mine(): return bench.Exhibit("leaderboard", pd.DataFrame({"mine": [1]}))
    """
    result = cli(*SMALL, "--plugin", plugin("mine.py", code))
    assert result.returncode == 0
    assert pd.read_csv("out/leaderboard.csv").columns.tolist() == ["mine"]
    assert Path("out/report.html").exists()


def test_the_arguments_that_are_filled_in_by_name_never_grow():
    """A name that was added here would take over users' parameters of that name."""
    assert {kind: " ".join(record.named_inputs) for kind, record in RECORDS.items()} == {
        "dataset": "seed data_dir cache_dir",
        "model": "seed n_classes base categorical progress checkpoint",
        "rule": "learned seed",
        "tuner": "",
        "metric": "y sets hit size top n_classes",
        "report": "results collected exhibits",
    }
