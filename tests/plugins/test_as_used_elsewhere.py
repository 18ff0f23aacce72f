"""What a method string changes in a plugin must reach workers and pickles."""

import pickle

import numpy as np
import pytest
from samples import write

import bench


def test_a_wrapper_keeps_the_evidence_that_it_takes():
    rng = np.random.default_rng(0)
    members, by = rng.dirichlet([1, 1, 1], (90, 4)), rng.integers(2, size=90)
    rule = bench.calibrate("mondrian:rule=maximality", members, members[:, 0].argmax(1), by=by)
    again = pickle.loads(pickle.dumps(rule))
    assert (again.predict_set(members, by=by) == bench.decide("maximality", members)).all()


@pytest.mark.slow
def test_a_metric_keeps_its_parameters_in_a_worker():
    source = "import bench\n@bench.metric\ndef times(size, by=1):\n    return size * by\n"
    options = {"methods": ["argmax"], "models": ["nbc"], "plugins": [write("times.py", source)]}
    results = bench.run(data="iris", rank_by="times:by=3", jobs=1, **options)
    assert results.table["times:by=3"].tolist() == [3]


def test_codes_that_read_as_one_number_are_two_segments():
    sets = np.eye(2, dtype=bool)[[0, 0, 0, 0]]
    scores = bench.score([0, 0, 1, 1], sets, by=["1.1", "1.1", "1.10", "1.10"])
    assert scores["worst.segment"] == 0
