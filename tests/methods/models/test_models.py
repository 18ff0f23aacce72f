from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from samples import all_subsets, first_best, sets_of
from scipy.optimize import approx_fprime, minimize
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import bench
from bench.builtin.methods.models import eknn, ncc, relabel
from bench.builtin.methods.models._discretise import mdl_cuts
from bench.builtin.methods.models.credal_tree import upper_entropy


def table(path):
    frame = pd.read_csv(path)
    return frame.iloc[:, :-1].to_numpy(), frame.iloc[:, -1].to_numpy()


@pytest.mark.parametrize(
    ("name", "expected"),
    [("contact-lenses", (0.25, 1, 1, 2.3)), ("glass", (0.514, 0.7455, 0.9038, 4.0))],
)
def test_ncc_reproduces_jncc2(reference, name, expected):
    files = {part: reference / "ncc" / f"{name}.{part}.arff" for part in ("training", "testing")}
    row = bench.run(
        data=files["training"], test=files["testing"], methods=["ncc"], calibration=0, jobs=0
    ).table.iloc[0]
    assert list(row[["determinacy", "single.acc", "set.acc"]]) == pytest.approx(
        expected[:3], abs=5e-5
    )
    assert row["indeterminate.size"] == pytest.approx(expected[3], abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "utility", "forest"),
    [("wine", (0.9635, 0.9744), (0.8601, 0.951)), ("glass", (0.7644, 0.8063), (0.6216, 0.7545))],
)
def test_utility_and_cautious_forest_reproduce_zhang(reference, name, utility, forest):
    X, y = table(reference / "uci" / f"{name}.csv")
    cases = [
        ("forest:min_samples_leaf=5/utility", ["u65", "u80"], utility),
        ("cautious-forest:min_samples_leaf=5", ["determinacy", "u65"], forest),
    ]
    for method, metrics, expected in cases:
        scores = []
        for train, test in KFold(10).split(X):
            fitted = bench.CautiousClassifier(method, random_state=42).fit(X[train], y[train])
            scores.append(
                bench.score(y[test], fitted.predict_set(X[test]), classes=fitted.classes_)
            )
        assert list(pd.DataFrame(scores)[metrics].mean()) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(("k", "errors"), [(5, 20), (8, 16)])
def test_eknn_reproduces_evclass(reference, k, errors):
    train, (X, y) = (
        table(reference / "eknn" / f"ionosphere-{part}.csv") for part in ("train", "test")
    )
    assert (
        bench.CautiousClassifier(f"eknn:k={k}/pignistic").fit(*train).predict(X) != y
    ).sum() == errors


def test_eknn_follows_dempsters_rule_and_its_gradient_is_right():
    rng = np.random.default_rng(0)
    gamma, squared, labels, y = (
        rng.random(3) + 0.5,
        rng.random((9, 5)),
        rng.integers(3, size=(9, 5)),
        rng.integers(3, size=9),
    )
    doubt = np.array(
        [
            np.where(labels == q, 1 - 0.95 * np.exp(-(gamma[q] ** 2) * squared), 1).prod(axis=1)
            for q in range(3)
        ]
    ).T
    mass = np.column_stack([(1 - doubt) / doubt, np.ones(9)]) * doubt.prod(axis=1, keepdims=True)
    np.testing.assert_allclose(
        eknn.combined(gamma, squared, labels)[0], mass / mass.sum(axis=1, keepdims=True)
    )
    numeric = approx_fprime(gamma, lambda g: eknn.squared_error(g, squared, labels, y)[0])
    assert eknn.squared_error(gamma, squared, labels, y)[1] == pytest.approx(numeric, abs=1e-6)


def test_credal_dominance_agrees_with_a_dense_search():
    rng = np.random.default_rng(0)
    n_b = rng.integers(0, 8, 2000)
    shared_a, shared_b = rng.integers(1, 7, (2000, 3)), rng.integers(0, n_b[:, None] + 1, (2000, 3))
    t = np.linspace(1e-6, 2, 1500)[:, None]
    least = (((n_b + t) / (8 - t)) ** 2 * (shared_a / (shared_b + t[..., None])).prod(axis=2)).min(
        axis=0
    )
    clear = np.abs(least - 1) > 1e-4
    assert np.array_equal(ncc.dominates(6, n_b, shared_a, shared_b, 2.0)[clear], least[clear] > 1)


def test_mdl_cuts_signal_and_not_noise():
    x = np.arange(90.0)
    assert mdl_cuts(x, (x // 30).astype(int), 3).tolist() == [29.5, 59.5]
    assert not len(mdl_cuts(x, (x % 2).astype(int), 2))


def test_credal_tree_by_hand():
    assert upper_entropy(np.array([3, 0, 0]), 1) == pytest.approx(
        -0.75 * np.log2(0.75) - 0.25 * np.log2(0.125)
    )
    X = pd.DataFrame({"colour": ["red"] * 9 + ["blue"] * 9})
    fitted = bench.CautiousClassifier("credal-tree").fit(X, [0] * 9 + [1] * 5 + [2] * 4)
    assert np.array_equal(
        fitted.predict_set(pd.DataFrame({"colour": ["red", "blue", "new"]})),
        sets_of([[0], [1, 2], [0, 1, 2]], 3),
    )


def test_relabelling_by_hand():
    proba = np.array(
        [[0.98, 0.01, 0.01], [0.98, 0.01, 0.01], [0.49, 0.49, 0.02], [0.49, 0.49, 0.02]]
    )
    y = np.array([0, 1, 1, 2])
    assert np.array_equal(
        relabel.set_labels(proba, y, 0.5, 1), sets_of([[0], [0, 1, 2], [0, 1], [0, 1, 2]], 3)
    )
    assert np.array_equal(
        relabel.set_labels(proba, y, 0.5, 2), sets_of([[0], [0, 1, 2], [1], [0, 1, 2]], 3)
    )


def evidence_of(model, kind, X, y, X_new, seed=0):
    """What a model hands to a rule."""
    seen = []

    @bench.rule(takes=kind)
    def watching(evidence):
        seen.append(evidence)
        return np.ones(evidence.shape, dtype=bool)

    bench.CautiousClassifier(f"{model}/watching", random_state=seed).fit(X, y).predict_set(X_new)
    return seen[-1]


def overlapping_blobs():
    X, y = make_blobs(160, centers=4, cluster_std=3, random_state=0)
    X *= [1, 5]
    return X[:120], y[:120], X[120:]


def test_nn_ratio_agrees_with_all_distances():
    X, y, X_new = overlapping_blobs()
    distance = cdist(X_new, X)
    ratios = [distance[:, y == k].min(axis=1) / distance[:, y != k].min(axis=1) for k in range(4)]
    np.testing.assert_allclose(evidence_of("nn-ratio", "scores", X, y, X_new).T, ratios)


def standardised(classifier):
    return make_pipeline(StandardScaler(), classifier)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("name", "classifier"),
    [
        ("nbc", GaussianNB()),
        ("knn:n_neighbors=7", standardised(KNeighborsClassifier(7))),
        ("cart:max_features=1", DecisionTreeClassifier(max_features=1, random_state=3)),
        ("forest:n_estimators=9", RandomForestClassifier(9, random_state=3)),
        ("lda", LinearDiscriminantAnalysis()),
        ("mlp:max_iter=20", standardised(MLPClassifier(max_iter=20, random_state=3))),
        ("logistic", standardised(LogisticRegression())),
    ],
)
def test_a_standard_model_is_scikit_learns(name, classifier):
    X, y, X_new = overlapping_blobs()
    expected = classifier.fit(X, y).predict_proba(X_new)
    np.testing.assert_allclose(evidence_of(name, "proba", X, y, X_new, seed=3), expected)


def test_svm_is_platt_scaling_of_an_rbf_machine():
    X, y, X_new = overlapping_blobs()
    expected = CalibratedClassifierCV(standardised(SVC()), ensemble=False).fit(X, y)
    found = evidence_of("svm", "proba", X, y, X_new)
    assert np.abs(found - expected.predict_proba(X_new)).mean() < 0.015


def test_cautious_forest_counts_its_trees_votes():
    X, y, X_new = overlapping_blobs()
    forest = RandomForestClassifier(10, random_state=0).fit(X, y)
    subsets = all_subsets(4)
    belief = np.zeros((len(X_new), len(subsets)))
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        leaves = tree.apply(X[drawn])
        for row, leaf in enumerate(tree.apply(X_new)):
            counts = np.bincount(y[drawn][leaves == leaf], minlength=4)
            vote = counts + 2 >= counts.max()
            belief[row] += subsets[:, vote].all(axis=1) / 10
    size = subsets.sum(axis=1)
    expected = first_best(subsets, belief * (1.6 / size - 0.6 / size**2))
    fitted = bench.CautiousClassifier("cautious-forest:n_estimators=10", random_state=0).fit(X, y)
    assert np.array_equal(fitted.predict_set(X_new), expected)


@pytest.mark.parametrize("s", [1, 3])
def test_ncc_keeps_the_classes_that_a_dense_search_finds_undominated(s):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=40)
    X = np.where(rng.random((40, 3)) < 0.5, y[:, None], rng.integers(3, size=(40, 3)))
    rows = np.array(list(np.ndindex(3, 3, 3)))
    t, n = np.linspace(1e-9, s, 2000), np.bincount(y)
    expected = np.ones((len(rows), 3), dtype=bool)
    for number, row in enumerate(rows):
        shared = [(X[y == label] == row).sum(axis=0) for label in range(3)]
        for a, b in permutations(range(3), 2):
            priors = ((n[b] + t) / (n[a] + s - t)) ** 2
            likelihoods = (shared[a] / (shared[b] + t[:, None])).prod(axis=1)
            expected[number, b] &= (priors * likelihoods).min() <= 1 + 1e-9
    fitted = bench.CautiousClassifier(f"ncc:s={s}").fit(pd.DataFrame(X).astype(str), y)
    assert np.array_equal(fitted.predict_set(pd.DataFrame(rows).astype(str)), expected)


def test_ncc_finds_an_infimum_that_lies_inside_the_interval():
    rng = np.random.default_rng(0)
    n_a, n_b, s = 4, np.full(2000, 20), 2.0
    shared_a, shared_b = rng.integers(1, 5, (2000, 6)), rng.integers(21, size=(2000, 6))
    t = np.linspace(1e-9, s, 1000)[:, None]
    likelihoods = (shared_a / (shared_b + t[:, :, None])).prod(axis=2)
    ratio = ((n_b + t) / (n_a + s - t)) ** 5 * likelihoods
    expected = ratio.min(axis=0) > 1
    assert (expected != (ratio[-1] > 1)).sum() > 20  # so the end alone would not do
    assert np.array_equal(ncc.dominates(n_a, n_b, shared_a, shared_b, s), expected)


def test_relabel_learns_the_sets_that_its_base_model_hesitates_over():
    y = np.repeat([0, 1, 2, 0], [30, 30, 30, 6])
    X = np.repeat([0.0, 0, 10, 10], [30, 30, 30, 6])[:, None]
    # At 0, two classes are level. At 10, class 2 has 5/6 of the rows, which is 0.65 bits.
    fitted = bench.CautiousClassifier("relabel:rho_share=0.3,min_count=5/eclair", "cart").fit(X, y)
    assert fitted.predict_proba([[0], [10]]) == pytest.approx(
        np.array([[0.5, 0.5, 0], [0.5, 0, 0.5]])
    )


def test_relabel_is_sure_below_its_share_of_the_greatest_entropy():
    y = np.repeat([0, 1, 2, 0], [30, 30, 65, 5])
    X = np.repeat([0.0, 5, 10, 10], [30, 30, 65, 5])[:, None]
    # At 10 the entropy is 0.37 bits, below 0.713. The five rows that are missed get all classes.
    m = evidence_of("relabel:base=cart,min_count=5", "masses", X, y, [[10]])
    assert m.belief()[0] == pytest.approx([0, 0, 65 / 70])
    assert m.plausibility()[0] == pytest.approx([5 / 70, 5 / 70, 1])


def test_relabel_judges_each_row_by_a_model_that_has_not_seen_it():
    rng = np.random.default_rng(0)
    X, coin = rng.random((400, 1)), rng.integers(2, size=400)
    m = evidence_of("relabel:base=cart", "masses", X, coin, X)
    assert m.plausibility().all(axis=1).mean() == pytest.approx(0.5, abs=0.08)


def bits(y):
    return entropy(np.bincount(y), base=2)


def fayyad_irani(x, y):
    """The MDL cuts, by recursion."""
    values = np.unique(x)
    cuts = (values[1:] + values[:-1]) / 2
    if not len(cuts):
        return []
    left_after = [sum(side.mean() * bits(y[side]) for side in (x < cut, x > cut)) for cut in cuts]
    cut = cuts[np.argmin(np.round(left_after, 12))]
    parts = y, y[x < cut], y[x > cut]
    whole, left, right = (len(set(part)) * bits(part) for part in parts)
    cost = np.log2(len(y) - 1) + np.log2(3 ** len(set(y)) - 2) - whole + left + right
    if bits(y) - min(left_after) <= cost / len(y):
        return []
    return [*fayyad_irani(x[x < cut], y[x < cut]), cut, *fayyad_irani(x[x > cut], y[x > cut])]


def test_mdl_agrees_with_a_recursion():
    rng = np.random.default_rng(0)
    for spread in np.linspace(0.3, 1.5, 10):
        y = rng.integers(3, size=90)
        x = (2 * rng.normal(y, spread)).round()
        assert mdl_cuts(x, y, 3).tolist() == fayyad_irani(x, y)


def poured_entropy(y):
    """The entropy once s = 1 is poured, a sixth at a time, onto the smallest of three counts."""
    counts = np.bincount(y, minlength=3).astype(float)
    for _ in range(6):
        counts[counts.argmin()] += 1 / 6
    return entropy(counts)


def credal_leaf(X, y, row):
    """The set of the leaf that a row reaches, growing only its own branch."""
    left_after = [
        sum(np.mean(column == value) * poured_entropy(y[column == value]) for value in set(column))
        for column in X.T
    ]
    if min(left_after) >= poured_entropy(y) - 1e-9:
        counts = np.bincount(y, minlength=3)
        return counts + 1 >= counts.max()
    feature = np.argmin(np.round(left_after, 9))
    branch = X[:, feature] == row[feature]
    return credal_leaf(X[branch], y[branch], row) if branch.any() else np.ones(3, dtype=bool)


@pytest.mark.parametrize("seed", range(2))
def test_credal_tree_agrees_with_a_recursion(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, 80, p=[0.6, 0.3, 0.1])
    X = np.where(rng.random((80, 3)) < 0.4, y[:, None], rng.integers(3, size=(80, 3)))
    rows = np.array(list(np.ndindex(3, 3, 3)))
    fitted = bench.CautiousClassifier("credal-tree").fit(pd.DataFrame(X).astype(str), y)
    expected = [credal_leaf(X, y, row) for row in rows]
    assert np.array_equal(fitted.predict_set(pd.DataFrame(rows).astype(str)), expected)


def test_eknn_minimises_the_leave_one_out_error():
    X, y = make_blobs(100, centers=[[0, 0], [1.5, 0]], random_state=0)
    X, y, X_new = X[:80], y[:80], X[80:]

    def dempster(gamma, distance):
        nearest = distance.argsort(axis=1)[:, :5]
        labels, squared = y[nearest], np.take_along_axis(distance, nearest, axis=1) ** 2
        doubt = 1 - 0.95 * np.exp(-(gamma[labels] ** 2) * squared)
        first, second = (np.where(labels == q, doubt, 1).prod(axis=1) for q in (0, 1))
        mass = np.column_stack([(1 - first) * second, (1 - second) * first, first * second])
        return mass / mass.sum(axis=1, keepdims=True)

    def error(gamma):
        mass = dempster(gamma, cdist(X, X) + np.diag(np.full(80, np.inf)))
        return np.mean((mass[:, 1] + mass[:, 2] / 2 - y) ** 2)

    gamma = minimize(error, [0.75, 0.75], method="Nelder-Mead", tol=1e-7).x
    found = evidence_of("eknn", "masses", X, y, X_new).mass
    assert found == pytest.approx(dempster(gamma, cdist(X_new, X)), abs=0.01)
