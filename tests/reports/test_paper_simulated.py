"""The tables and figures of the paper's sections 3 and 4.1."""

from itertools import combinations

import numpy as np
import oracles
import pytest
from runs import publish, texts
from samples import write
from sklearn.naive_bayes import GaussianNB

import bench

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

SUITE = """
    datasets = ["stored"]
    models = ["nbc"]
    methods = ["argmax", "ndc+threshold"]
    reports = ["worked-examples", "strange-samples", "eclair-pairs"]
"""
CLASSES = np.array(["a", "b", "c"])
CLASSIFIERS = ["nbc", "knn", "eknn", "cart", "forest", "lda", "svm", "mlp", "logistic"]
TABLE_1 = [[1 / 3, 1 / 3, 1 / 3], [1, 0, 0], [0.5, 0.5, 0], [0.5, 0.4, 0.1]]
TABLE_2 = [
    [0.5, 0.5, 0],
    [0.7, 0.2, 0.1],
    [0.5, 0.2, 0.3],
    [0.3, 0.3, 0.4],
    [0.2, 0, 0.8],
    [0.7, 0.3, 0],
]
ROOTS = [0, 1.328981, 0.726087, 0, 0.389086, 1.154701]


def gaussians(per_class, seed):
    y = np.arange(3).repeat(per_class)
    means = np.array([[0.2, 0.65], [0.5, 0.9], [0.8, 0.6]])
    return np.random.default_rng(seed).normal(means[y], 0.17), y


X_TEST, Y_TEST = gaussians(40, seed=1)


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    X, y = gaussians(50, seed=0)
    np.savez(folder / "stored.npz", X=X, y=CLASSES[y], X_test=X_TEST, y_test=CLASSES[Y_TEST])
    return publish(folder, suite=write(folder / "suite.toml", SUITE), data_dir=folder)


@pytest.fixture(scope="module")
def is_wrong(paper):
    """(classifiers, test rows)."""
    classifiers = [bench.CautiousClassifier("argmax", name, random_state=0) for name in CLASSIFIERS]
    X, y = paper.rows("train")
    return np.array([model.fit(X, y).predict(X_TEST) != Y_TEST for model in classifiers])


@pytest.fixture(scope="module")
def eq_17(paper):
    """β by the threshold rule on naive Bayes, and ndc's sets at that β."""
    model = GaussianNB().fit(*paper.rows("train"))
    beta = oracles.threshold_betas(model.predict_proba(paper.rows("calibration")[0]), 0.99)[0]
    return beta, oracles.ndc(model.predict_proba(X_TEST), beta)


def test_table_1(paper):
    table = paper.table("table1").set_index("sample")
    assert table.iloc[:, :3].to_numpy() == pytest.approx(np.array(TABLE_1), abs=1e-3)
    assert table["β1 (Eq. 10)"].tolist() == pytest.approx([0, np.inf, 0, 0.5])
    assert table["β2 (Eq. 13)"].tolist() == pytest.approx([0, np.inf, np.inf, 7**0.5])
    assert table.loc["x4", ["paper β1", "paper β2"]].tolist() == [0.5, 2.65]


def test_table_2(paper):
    table = paper.table("table2")
    assert table[["θ1", "θ2", "θ12"]].to_numpy().tolist() == TABLE_2
    assert table["β3 (Eq. 16)"].tolist() == pytest.approx(ROOTS, abs=1e-6)


def marks(panel):
    return [segment[0, 0] for segment in panel.collections[0].get_segments()]


def test_fig_1_draws_eq_8(paper):
    panels = paper.figure("fig1").axes
    for panel, proba in zip(panels, TABLE_1, strict=True):
        assert [line.get_label() for line in panel.lines] == ["{θ1}", "{θ1, θ2}", "{θ1, θ2, θ3}"]
        for size, line in enumerate(panel.lines, start=1):
            beta, utility = line.get_xydata().T
            assert utility == pytest.approx((1 + beta**2) * sum(proba[:size]) / (beta**2 + size))
    assert [marks(panel) for panel in panels] == [[], [], [], pytest.approx([0.5, 7**0.5])]


def test_fig_2_draws_eq_14(paper):
    panels = paper.figure("fig2").axes
    for panel, (m1, m2, m12), root in zip(panels, TABLE_2, ROOTS, strict=True):
        weight = panel.lines[0].get_xydata()[:, 0] ** 2
        half_right = m12 * (1 + weight) / (1 + 2 * weight)
        expected = {
            "{θ1}": m1 + half_right,
            "{θ2}": m2 + half_right,
            "{θ1, θ2}": (m1 + m2) * (1 + weight) / (2 + weight) + m12,
        }
        drawn = {line.get_label(): line.get_xydata()[:, 1] for line in panel.lines}
        for label, utility in expected.items():
            assert drawn[label] == pytest.approx(utility)
        assert marks(panel) == pytest.approx([root] if root else [], abs=1e-6)


def test_the_nine_point_classifiers(paper, is_wrong):
    table = paper.table("point-classifiers")
    assert table["classifier"].tolist() == CLASSIFIERS
    assert table["accuracy"].tolist() == pytest.approx((~is_wrong).mean(axis=1))


def test_strange_samples_are_missed_by_five_of_the_nine(paper, is_wrong, eq_17):
    misses = is_wrong.sum(axis=0)
    printed_sets = ["{" + ", ".join(CLASSES[members]) + "}" for members in eq_17[1]]
    expected = [
        [row + 1, CLASSES[Y_TEST[row]], misses[row], printed_sets[row]]
        for row in np.flatnonzero(misses >= 5)
    ]
    assert len(expected) > 5
    assert paper.table("strange-samples").to_numpy().tolist() == expected


def assert_draws_the_sets(panel, X, y, sets):
    hit = sets[np.arange(len(y)), y]
    expected = {f"class {CLASSES[label]}": X[y == label] for label in set(y)}
    expected["a set that holds the truth"] = X[hit & (sets.sum(axis=1) > 1)]
    expected["error"] = X[~hit]
    drawn = {points.get_label(): points.get_offsets().tolist() for points in panel.collections}
    assert drawn == {label: points.tolist() for label, points in expected.items()}


def test_fig_3_draws_the_sets_and_numbers_the_strange_samples(paper, is_wrong, eq_17):
    (panel,), (beta, sets) = paper.figure("fig3").axes, eq_17
    strange = np.flatnonzero(is_wrong.sum(axis=0) >= 5)
    assert_draws_the_sets(panel, X_TEST, Y_TEST, sets)
    assert panel.get_title() == f"β = {beta:.3f} (the paper's: 2.677)"
    assert texts(panel.texts) == [str(row + 1) for row in strange]
    assert np.array_equal([number.xy for number in panel.texts], X_TEST[strange])


def test_fig_4_draws_eclair_on_each_pair_of_classes(paper):
    parts = zip(paper.rows("train"), paper.rows("calibration"), strict=True)
    X, y = map(np.concatenate, parts)
    panels, pairs = paper.figure("fig4").axes, combinations(range(3), 2)
    for panel, pair, published in zip(panels, pairs, [0.519, 0, 0.581], strict=True):
        known, tested = np.isin(y, pair), np.isin(Y_TEST, pair)
        eclair = bench.CautiousClassifier(
            "relabel:rho_share=0.3,min_count=5/eclair+threshold", "nbc", random_state=0
        )
        sets = np.zeros((tested.sum(), 3), dtype=bool)
        sets[:, pair] = eclair.fit(X[known], y[known]).predict_set(X_TEST[tested])
        assert_draws_the_sets(panel, X_TEST[tested], Y_TEST[tested], sets)
        assert panel.get_title().splitlines() == [
            " against ".join(CLASSES[list(pair)]),
            f"β = {eclair.rule_.params['beta']:.3f} (the paper's: {published})",
        ]
