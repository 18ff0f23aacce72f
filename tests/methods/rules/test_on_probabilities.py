import numpy as np
import pytest
from samples import all_subsets, first_best, probabilities, sets_of

import bench

TABLE_1 = [[0.333, 0.333, 0.333], [1, 0, 0], [0.5, 0.5, 0], [0.5, 0.4, 0.1]]
BETAS = [0, 0.3, 0.5, 1, 2, 3, 40]


@pytest.mark.parametrize("kind", ["smooth", "coarse"])
@pytest.mark.parametrize("k", [2, 3, 7])
def test_ndc_and_utility_agree_with_enumeration(k, kind):
    proba, subsets = probabilities(300, k, k, kind)[0], all_subsets(k)
    size = subsets.sum(axis=1)
    for beta in BETAS:
        expected = first_best(subsets, proba @ subsets.T * (1 + beta**2) / (beta**2 + size))
        assert np.array_equal(bench.decide("ndc", proba, beta=beta), expected)
    for metric, (a, b) in {"u50": (1, 0), "u65": (1.6, 0.6), "u80": (2.2, 1.2)}.items():
        expected = first_best(subsets, proba @ subsets.T * (a / size - b / size**2))
        assert np.array_equal(bench.decide("utility", proba, metric=metric), expected)


@pytest.mark.parametrize("shape", [(40_000, 10), (700, 1000)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_ndc_agrees_with_sorting_across_blocks(shape, dtype):
    proba = np.asfortranarray(probabilities(*shape)[0].astype(dtype))
    ranked = -np.sort(-proba.astype(float), axis=1)
    size = (ranked.cumsum(axis=1) / (4 + np.arange(1, shape[1] + 1))).argmax(axis=1)
    assert np.array_equal(
        bench.decide("ndc:beta=2", proba), proba >= ranked[np.arange(shape[0]), size][:, None]
    )


@pytest.mark.parametrize("spread", [0.5, 3, 8])
def test_utility_agrees_with_a_full_sort_on_many_classes(spread):
    proba = np.exp(np.random.default_rng(0).normal(0, spread, (200, 400)))
    proba /= proba.sum(axis=1, keepdims=True)
    ranked, z = -np.sort(-proba, axis=1), 1 / np.arange(1, 401)
    last = (ranked.cumsum(axis=1) * (2.2 * z - 1.2 * z**2)).argmax(axis=1)
    expected = proba >= ranked[np.arange(200), last][:, None]
    assert np.array_equal(bench.decide("utility:metric=u80", proba), expected)
    assert bench.decide("utility", [[0.6500002, 0.3500007]]).all()


def test_example_3_1():
    for beta, last in [(0.4, [0]), (0.5, [0]), (0.51, [0, 1]), (2.64, [0, 1]), (2.65, [0, 1, 2])]:
        assert np.array_equal(
            bench.decide("ndc", TABLE_1, beta=beta), sets_of([[0, 1, 2], [0], [0, 1], last], 3)
        )
    expected = [[0, 0], [np.inf, np.inf], [0, np.inf], [0.5, 2.6458]]
    np.testing.assert_allclose(bench.breakpoints("ndc", TABLE_1), expected, atol=1e-4)
    assert bench.breakpoints("ndc", TABLE_1, against="top")[3] == pytest.approx([0.5, 1])


def test_baselines_by_hand():
    proba = [[0.2, 0.4, 0.4], [0.1, 0.2, 0.7]]
    for rule, expected in {
        "argmax": [[1], [2]],
        "top-k": [[1, 2]] * 2,
        "reject:t=0.7": [[0, 1, 2], [2]],
    }.items():
        assert np.array_equal(bench.decide(rule, proba), sets_of(expected, 3))


def test_vacuous_beats_random_only_under_a_concave_utility():
    proba, y = probabilities(40_000, 4)
    vacuous, random = (bench.score(y, bench.decide(rule, proba)) for rule in ("vacuous", "random"))
    assert vacuous["u50"] == 0.25
    assert random["u50"] == random["u65"] == pytest.approx(0.25, abs=0.01)
    assert vacuous["u65"] > 0.36
    assert vacuous["z.variance"] == 0 < random["z.variance"]


def test_random_draws_each_class_alike_and_follows_its_seed():
    proba = probabilities(20_000, 4)[0]
    first, second = (bench.decide("random", proba, seed=seed) for seed in (0, 1))
    assert (first.sum(axis=1) == 1).all()
    assert first.mean(axis=0) == pytest.approx(0.25, abs=0.01)
    assert (first == second).all(axis=1).mean() == pytest.approx(0.25, abs=0.01)


def test_top_k_and_reject_agree_with_sorting():
    proba = probabilities(200, 5, kind="coarse")[0]
    order = [sorted(range(5), key=lambda label: (-row[label], label)) for row in proba]
    for k in (1, 3, 9):
        expected = sets_of([labels[:k] for labels in order], 5)
        assert np.array_equal(bench.decide("top-k", proba, k=k), expected)
    is_sure = proba.max(axis=1, keepdims=True) >= 0.6
    expected = np.where(is_sure, sets_of([labels[:1] for labels in order], 5), True)
    assert np.array_equal(bench.decide("reject:t=0.6", proba), expected)
