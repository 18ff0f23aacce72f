import pytest

from bench.builtin.datasets import simulated


def test_simulated_rows_have_the_papers_moments():
    data = simulated.simulated(0, train=20_000, test=20_000)
    assert data.X[data.y == "b"].mean(axis=0) == pytest.approx([0.5, 0.9], abs=0.003)
    assert data.X[data.y == "c"].var(axis=0) == pytest.approx(0.01, rel=0.03)
    assert data.X_test[data.y_test == "a"].var(axis=0) == pytest.approx(0.011, rel=0.03)
