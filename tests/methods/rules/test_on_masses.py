import pickle
from itertools import permutations

import numpy as np
import pytest
from samples import all_subsets, first_best, masses, probabilities, sets_of
from scipy.optimize import minimize

import bench
from bench.builtin.methods.models.cautious_forest import most_believed
from bench.builtin.methods.rules import _subset_search
from bench.builtin.methods.rules.partial_classification import owa_weights
from bench.core.evidence import MASSES

TABLE_2 = bench.Masses(
    [[1, 0], [0, 1], [1, 1]],
    [
        [0.5, 0.5, 0],
        [0.7, 0.2, 0.1],
        [0.5, 0.2, 0.3],
        [0.3, 0.3, 0.4],
        [0.2, 0, 0.8],
        [0.7, 0.3, 0],
    ],
)
BETAS = [0, 0.3, 0.5, 1, 2, 3, 40]


def test_example_3_2():
    roots = bench.breakpoints("eclair", TABLE_2)[:, 0]
    assert roots == pytest.approx([0, 1.328981, 0.726087, 0, 0.389086, 1.154701], abs=1e-6)
    mirrored = bench.Masses([[0, 1], [1, 0], [1, 1]], TABLE_2.mass)
    assert bench.breakpoints("eclair", mirrored)[:, 0] == pytest.approx(roots)
    for row, root in enumerate(roots):
        assert bench.decide("eclair", TABLE_2, beta=root + 1e-4)[row].all()
        assert bench.decide("eclair", TABLE_2, beta=root)[row].tolist() == [True, False]


@pytest.mark.parametrize(("k", "n_focal"), [(2, 3), (4, 15), (8, 20)])
def test_eclair_agrees_with_enumeration(k, n_focal):
    m, subsets = masses(200, k, n_focal), all_subsets(k)
    with_zeros = np.random.default_rng(0).multinomial(3, m.mass) / 3
    m = bench.Masses(m.focal, np.vstack([m.mass, with_zeros]))
    is_focal = (subsets[:, None] == m.focal).all(axis=2).any(axis=1)
    for beta in BETAS:
        f_beta = (
            (1 + beta**2)
            * (m.focal * 1 @ subsets.T)
            / (beta**2 * m.focal.sum(axis=1)[:, None] + subsets.sum(axis=1))
        )
        assert np.array_equal(
            bench.decide("eclair", m, beta=beta), first_best(subsets, m.mass @ f_beta)
        )
        own = np.where(
            is_focal & ((m.mass > 1e-12) @ (subsets[:, None] == m.focal).all(axis=2).T),
            m.mass @ f_beta,
            -1,
        )
        assert np.array_equal(
            bench.decide("eclair:candidates=focal", m, beta=beta), first_best(subsets, own)
        )


def test_eclair_on_probabilities_is_ndc():
    proba = probabilities(3000, 30, kind="coarse")[0]
    assert np.array_equal(
        bench.decide("eclair", bench.Masses(np.eye(30), proba)), bench.decide("ndc", proba)
    )


def test_owa_weights_match_published_values_and_a_general_optimiser():
    assert [owa_weights(k, 0.8)[0] for k in (2, 3, 10)] == pytest.approx(
        [0.8, 0.6819, 0.3427], abs=5e-5
    )
    constraints = {"type": "eq", "fun": lambda w: [w.sum() - 1, w @ np.linspace(1, 0, 5) - 0.3]}
    best = minimize(
        lambda w: w @ np.log(w),
        np.full(5, 0.2),
        bounds=[(1e-9, 1)] * 5,
        constraints=constraints,
        tol=1e-12,
    )
    assert owa_weights(5, 0.3) == pytest.approx(best.x, abs=1e-5)


@pytest.mark.parametrize(("k", "n_focal"), [(2, 3), (5, 4), (6, 25), (9, 30)])
@pytest.mark.parametrize("attitude", [0, 0.3, 0.5, 1])
def test_subset_search_agrees_with_enumeration(k, n_focal, attitude):
    m, subsets = masses(80, k, n_focal, seed=k), all_subsets(k)
    m = bench.Masses(
        m.focal, np.vstack([m.mass, np.random.default_rng(0).multinomial(4, m.mass) / 4])
    )  # with ties
    overlap, size = m.focal * 1 @ subsets.T, subsets.sum(axis=1)
    belief, plausibility = (
        m.mass @ (overlap == m.focal.sum(axis=1)[:, None]),
        m.mass @ (overlap > 0),
    )
    credit = np.array(
        [
            np.append(0, owa_weights(b.sum(), attitude).cumsum())[row]
            for b, row in zip(m.focal, overlap, strict=True)
        ]
    )
    gain = np.array([owa_weights(n, 0.8)[0] for n in size])
    cases = [
        (
            bench.decide("hurwicz", m, alpha=attitude),
            gain * (attitude * belief + (1 - attitude) * plausibility),
        ),
        (bench.decide("owa", m, optimism=attitude), gain * (m.mass @ credit)),
        (most_believed(m, 3), np.where(size <= 3, (1.6 / size - 0.6 / size**2) * belief, -1)),
    ]
    for sets, utility in cases:
        place = (sets[:, None] == subsets).all(axis=2).argmax(axis=1)
        assert utility[np.arange(len(m)), place] == pytest.approx(utility.max(axis=1), abs=1e-9)
        assert np.array_equal(sets.sum(axis=1), first_best(subsets, utility).sum(axis=1))


def test_subset_search_refuses_past_its_limit(monkeypatch):
    monkeypatch.setattr(_subset_search, "MOST_NODES", 3)
    with pytest.raises(bench.NotApplicable, match="limit of 3 steps"):
        bench.decide("hurwicz", masses(20, 9, 40))


def test_dominance_by_hand():
    m = bench.Masses(
        [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]],
        [[0.5, 0.3, 0, 0.2], [0.5, 0.5, 0, 0], [0, 0, 0, 1]],
    )
    assert np.array_equal(
        bench.decide("strong-dominance", m), sets_of([[0, 1], [0, 1], [0, 1, 2]], 3)
    )
    assert np.array_equal(bench.decide("weak-dominance", m), sets_of([[0], [0, 1], [0, 1, 2]], 3))
    assert np.array_equal(bench.decide("pignistic", m), sets_of([[0], [0], [0]], 3))


@pytest.mark.parametrize(("k", "n_focal"), [(3, 7), (5, 12)])
def test_dominance_and_pignistic_follow_their_definitions(k, n_focal):
    m = masses(200, k, n_focal)
    size = m.focal.sum(axis=1)
    belief = np.column_stack([m.mass[:, m.focal[:, c] & (size == 1)].sum(axis=1) for c in range(k)])
    plausibility = np.column_stack([m.mass[:, m.focal[:, c]].sum(axis=1) for c in range(k)])
    shares = np.column_stack([(m.mass / size)[:, m.focal[:, c]].sum(axis=1) for c in range(k)])
    strong, weak = np.ones((2, 200, k), dtype=bool)
    for a, b in permutations(range(k), 2):
        strong[:, b] &= belief[:, a] <= plausibility[:, b] + 1e-12
        leads = np.array([belief[:, a] - belief[:, b], plausibility[:, a] - plausibility[:, b]])
        weak[:, b] &= ~((leads > -1e-13).all(axis=0) & (leads > 1e-12).any(axis=0))
    assert np.array_equal(bench.decide("strong-dominance", m), strong)
    assert np.array_equal(bench.decide("weak-dominance", m), weak)
    assert np.array_equal(bench.decide("pignistic", m), first_best(np.eye(k), shares))


@pytest.mark.parametrize("rule", ["hurwicz", "owa"])
def test_the_tolerance_is_what_a_right_pair_is_worth(rule):
    m = bench.Masses([[1, 0], [0, 1]], [[0.69, 0.31], [0.71, 0.29]])
    assert np.array_equal(bench.decide(rule, m, gamma=0.7), sets_of([[0, 1], [0]], 2))


def few_of_many():
    """Masses with 4 of 600 focal sets in each row, as `places` and in full."""
    rng = np.random.default_rng(0)
    focal = all_subsets(10)[:600]
    places = rng.integers(len(focal), size=(700, 4))
    places[::5, 1] = places[::5, 0]
    values = rng.dirichlet(np.ones(4), 700)
    full = np.zeros((700, len(focal)))
    np.add.at(full, (np.arange(700)[:, None], places), values)
    return bench.Masses(focal, values, places), bench.Masses(focal, full)


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        "eclair",
        "eclair:candidates=focal",
        "eclair+threshold",
        "hurwicz",
        "weak-dominance",
        "pignistic",
    ],
)
def test_masses_given_by_places_are_decided_as_in_full(method):
    few, full = few_of_many()
    y = full.pignistic().argmax(axis=1)
    sets = [bench.calibrate(method, one, y).predict_set(one) for one in (few, full)]
    assert np.array_equal(*sets) and "mass" not in vars(few)


def test_masses_given_by_places_keep_their_values():
    few, full = few_of_many()
    copied = pickle.loads(pickle.dumps(few))[3:9]
    assert copied.mass == pytest.approx(full.mass[3:9]) and not copied.mass.flags.writeable
    assert few.plausibility() == pytest.approx(full.mass @ full.focal)
    assert bench.decide("eclair", few[:0]).shape == (0, 10)
    with pytest.raises(bench.InputError, match="from 0 to 1"):
        bench.Masses(np.eye(2), [[1]], [[2]])


@pytest.mark.slow
def test_masses_given_by_places_come_back_from_the_cache_as_they_were():
    few, full = few_of_many()
    assert MASSES.from_arrays(MASSES.to_arrays(few)).mass == pytest.approx(full.mass)
