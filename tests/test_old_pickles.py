import pickle

import numpy as np
import pytest
from samples import ROOT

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
