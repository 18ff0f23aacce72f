import numpy as np
import pytest

import bench

GOOD = [[0.6, 0.4], [0.3, 0.7]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bench.decide("ndc", [[0.5, np.nan]]), "NaN"),
        (lambda: bench.decide("ndc", [[1.2, -0.2]]), "negative"),
        (lambda: bench.decide("ndc", [[np.inf, 0]]), "sums to inf"),
        (lambda: bench.decide("ndc", [[0.5, 0.4, 0.05]]), "sums to 0.95"),
        (
            lambda: bench.decide("ndc", np.append(np.full((200_000, 2), 0.5), [[1, 1]], axis=0)),
            "Row 200000",
        ),
        (lambda: bench.decide("ndc", [0.5, 0.5]), "shape"),
        (lambda: bench.decide("ndc", [["a", "b"]]), "real numbers"),
        (lambda: bench.decide("ndc", GOOD, beta=-1), "negative"),
        (lambda: bench.decide("ndc", GOOD, beta=np.nan), "must be a number"),
        (lambda: bench.decide("ndc:beta=high", GOOD), "must be a number"),
        (lambda: bench.decide("ndc:bta=1", GOOD), "Did you mean 'beta'"),
        (lambda: bench.decide("ndcc", GOOD), "Did you mean 'ndc'"),
        (lambda: bench.decide("ndc:beta", GOOD), "key=value"),
        (lambda: bench.decide("top-k:k=1.5", GOOD), "whole number"),
        (lambda: bench.decide("utility:metric=acc", GOOD), "uNN"),
        (lambda: bench.decide("lac", GOOD), "bench.calibrate"),
        (lambda: bench.decide("eclair", GOOD), "Masses"),
        (lambda: bench.calibrate("ndc:beta=1+grid", GOOD, [0, 1]), "set by hand"),
        (lambda: bench.calibrate("lac+threshold", GOOD, [0, 1]), "chooses beta"),
        (lambda: bench.calibrate("ndc+grid", GOOD, [0, 2]), "out of range"),
        (lambda: bench.calibrate("ndc+grid", GOOD, [0, -1]), "out of range"),
        (lambda: bench.calibrate("ndc+grid", GOOD, ["a", "b"]), "classes="),
        (lambda: bench.calibrate("ndc", GOOD, [0, 1]).predict_set(np.eye(3)), "2 classes"),
        (lambda: bench.score([0], GOOD), "only True and False"),
        (lambda: bench.Masses([[0, 0]], [[1]]), "empty"),
        (lambda: bench.Masses([[1, 0]], [[0.5]]), "sums to 0.5"),
    ],
)
def test_python_errors_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_rounded_rows_are_accepted_and_left_untouched():
    proba = np.random.default_rng(0).dirichlet(np.ones(10), 500)
    many = np.random.default_rng(0).dirichlet(np.full(1000, 0.1), 20)
    for rounded in (many.round(3), proba.round(2), proba.round(4), proba.astype(np.float16)):
        before = rounded.copy()
        assert bench.decide("ndc:beta=1e+0", rounded).any(axis=1).all()
        assert np.array_equal(rounded, before)
