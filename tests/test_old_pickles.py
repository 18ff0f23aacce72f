import pickle
import zipfile

import numpy as np
import pytest
from samples import ROOT
from sklearn.datasets import load_iris

import bench

FOLDER = ROOT / "tests/fixtures/pickles-v1"
RULES = ["predictor", "users-rule"]
CLASSIFIERS = ["classifier", "users-estimator", "embedding", "prefit", "sets"]


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize("name", RULES + CLASSIFIERS)
def test_a_pickle_of_the_first_release_gives_its_sets_and_can_be_pickled_again(monkeypatch, name):
    monkeypatch.syspath_prepend(FOLDER)
    expected = np.load(FOLDER / "expected.npz")
    old = pickle.loads((FOLDER / "fitted.pickle").read_bytes())[name]
    rows = expected["proba" if name in RULES else "X"]
    for fitted in (old, pickle.loads(pickle.dumps(old))):
        assert np.array_equal(fitted.predict_set(rows), expected[name])


def test_data_is_found_where_the_first_release_pickled_it():
    assert pickle.loads(b"cbench.data\nData\n.") is bench.Data
    assert pickle.loads(b"cbench.estimator\n_SetScorer\n.") is type(bench.scorer())


SECOND = ROOT / "tests/fixtures/pickles-v2"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_pickle_of_the_second_release_gives_its_sets_and_can_be_pickled_again(monkeypatch):
    monkeypatch.syspath_prepend(SECOND)
    expected = np.load(SECOND / "expected.npz")
    X = load_iris(as_frame=True).data.set_axis(list("abcd"), axis=1).assign(site=np.arange(150) % 2)
    pickled = pickle.loads((SECOND / "fitted.pickle").read_bytes())
    assert len(pickled) == 30
    for name, old in pickled.items():
        copies = [old, pickle.loads(pickle.dumps(old))]
        if isinstance(old, bench.Predictor):
            old.save("again.json")
            copies.append(bench.load("again.json"))
            found = [one.predict_set(expected["proba"], by=np.arange(120) % 2) for one in copies]
        else:
            found = [one.predict_set(X) for one in copies]
        assert all(np.array_equal(sets, expected[name]) for sets in found), name


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_same_rules_in_format_3_give_the_same_sets():
    expected = np.load(SECOND / "expected.npz")
    with zipfile.ZipFile(ROOT / "tests/fixtures/rules-v3/of-each-kind.zip") as archive:
        archive.extractall()
    assert len(archive.namelist()) == 22
    for name in archive.namelist():
        sets = bench.load(name).predict_set(expected["proba"], by=np.arange(120) % 2)
        assert np.array_equal(sets, expected[name.removesuffix(".json")]), name


def test_each_conformal_rule_that_the_first_release_pickled_gives_its_sets():
    """Such a rule lacks the parameters that came later."""
    proba, pickled = pickle.loads((FOLDER / "conformal.pickle").read_bytes())
    assert len(pickled) == 6
    for name, (old, expected) in pickled.items():
        old.save("again.json")
        for rule in (old, bench.load("again.json")):
            assert np.array_equal(rule.predict_set(np.array(proba)), expected), name
