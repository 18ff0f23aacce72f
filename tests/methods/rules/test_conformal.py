import json
import math
from fractions import Fraction
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from crepes import ConformalClassifier
from mapie.classification import SplitConformalClassifier
from samples import draw_labels, probabilities
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_digits
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import bench

RULES = [
    "lac",
    "aps",
    "aps:last_label=randomized",
    "raps",
    "raps:last_label=randomized",
    "raps:last_label=randomized,penalty=0.1,free=1",
    "saps",
    "top-k-conformal",
    "class-conditional",
]


@pytest.mark.parametrize("kind", ["smooth", "coarse", "overconfident"])
@pytest.mark.parametrize(
    ("n", "epsilon"), [(19, "0.05"), (99, "0.1"), (299, "0.07"), (500, "0.05"), (500, "0.9")]
)
def test_lac_and_conformal_follow_the_rank_rule(kind, n, epsilon):
    (proba, y), test = probabilities(n, 10, 0, kind), probabilities(300, 10, 1, kind)[0]
    q = np.sort(1 - proba[np.arange(n), y])[math.ceil((n + 1) * (1 - Fraction(epsilon))) - 1]
    assert np.array_equal(
        bench.calibrate(f"lac:epsilon={epsilon}", proba, y).predict_set(test), 1 - test <= q
    )
    assert np.array_equal(
        bench.calibrate(f"conformal:epsilon={epsilon}", 1 - proba, y).predict_set(1 - test),
        1 - test <= q,
    )


def test_too_few_rows_give_full_sets_or_a_reason():
    proba, y = probabilities(18, 3)
    with pytest.warns(UserWarning, match="needs 19 calibration rows"):
        assert bench.calibrate("lac", proba, y).predict_set(proba).all()
    with pytest.raises(bench.NotApplicable, match="needs 100 calibration rows"):
        bench.calibrate("raps", proba, y)


class Stored(ClassifierMixin, BaseEstimator):
    """For MAPIE: a classifier whose features are its probabilities."""

    def fit(self, proba):
        self.classes_ = np.arange(proba.shape[1])
        return self

    def predict_proba(self, proba):
        return proba

    def predict(self, proba):
        return proba.argmax(axis=1)


@pytest.mark.parametrize(("rule", "score"), [("lac", "lac"), ("top-k-conformal", "top_k")])
def test_sets_are_mapies_where_its_tolerance_does_no_harm(rule, score):
    (proba, y), test = probabilities(400, 6), probabilities(300, 6, 1)[0]
    mapie = SplitConformalClassifier(Stored().fit(proba), 0.9, score, random_state=0).conformalize(
        proba, y
    )
    assert np.array_equal(
        bench.calibrate(rule, proba, y, epsilon=0.1).predict_set(test),
        mapie.predict_set(test)[1][..., 0],
    )


def test_class_conditional_sets_are_those_of_crepes():
    (proba, y), test = probabilities(403, 4), probabilities(100, 4, 1)[0]
    crepes = ConformalClassifier().fit(1 - proba[np.arange(len(y)), y], bins=y)
    p = [
        crepes.predict_p(1 - test, bins=np.full(len(test), k), smoothing=False)[:, k]
        for k in range(4)
    ]
    assert np.array_equal(
        bench.calibrate("class-conditional:epsilon=0.123", proba, y).predict_set(test),
        np.transpose(p) > 0.123,
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("model", [GaussianNB(), DecisionTreeClassifier(random_state=0)])
@pytest.mark.parametrize("rule", RULES)
def test_coverage_holds_where_mapie_loses_it(rule, model):
    X, y = load_digits(return_X_y=True)
    proba, y = model.fit(X[:600], y[:600]).predict_proba(X[600:]), y[600:]
    covered = []
    for seed in range(12):
        calibration, test = np.split(np.random.default_rng(seed).permutation(len(y)), [700])
        sets = bench.calibrate(
            rule, proba[calibration], y[calibration], epsilon=0.01, seed=seed
        ).predict_set(proba[test])
        covered.append(sets[np.arange(len(test)), y[test]].mean())
    assert np.mean(covered) >= 0.986


@pytest.mark.parametrize("k", [2, 8])
@pytest.mark.parametrize("rule", RULES)
def test_coverage_and_batch_independence(rule, k):
    (proba, y), (test, truth) = probabilities(4000, k), probabilities(6000, k, 1)
    fitted = bench.calibrate(rule, proba, y, epsilon=0.1)
    sets = fitted.predict_set(test)
    is_tight = rule not in ("aps", "raps", "top-k-conformal")
    assert 0.88 < bench.score(truth, sets)["impr.acc"] <= (0.92 if is_tight else 1)
    assert np.array_equal(
        np.vstack([fitted.predict_set(part) for part in np.array_split(test[::-1], 7)]), sets[::-1]
    )


def learnt(predictor):
    predictor.save("rule.json")
    saved = json.loads(Path("rule.json").read_text())
    fitted = saved["learned"]
    left_out = saved["rule"] in ("aps", "raps")  # their scores are the textbook's less 1
    return {
        "threshold": np.add(fitted["threshold"], left_out).tolist(),
        **(fitted["learned"] or {}),
    }


def more_likely(proba):
    """For each (row, class): how many classes are more likely, and their total probability."""
    is_above = proba[:, None, :] > proba[:, :, None]
    return is_above.sum(axis=2), (is_above * proba[:, None, :]).sum(axis=2)


def chance_within(threshold, low, high):
    """The chance that a score, uniform from `low` to `high`, is within the threshold."""
    return np.clip((threshold - low) / (high - low), 0, 1)


def aps_range(proba):
    total = more_likely(proba)[1]
    return total, total + proba


def raps_range(proba):
    count, total = more_likely(proba)
    low = total + 0.3 * np.maximum(count + 1 - 2, 0)
    return low, low + proba


def saps_range(proba, weight):
    count, top = more_likely(proba)[0], proba.max(axis=1, keepdims=True)
    return np.where(count == 0, 0, top + (count - 1) * weight), top + count * weight


@pytest.mark.parametrize("epsilon", [0.1, 0.5])
@pytest.mark.parametrize(
    ("rule", "score_range"),
    [
        ("aps:last_label=randomized", aps_range),
        ("raps:last_label=randomized,penalty=0.3,free=2", raps_range),
        ("saps", partial(saps_range, weight=0.2)),
        ("saps:weight=0.05", partial(saps_range, weight=0.05)),
    ],
)
def test_a_randomised_score_is_uniform_over_its_range(rule, score_range, epsilon):
    (proba, y), test = probabilities(5000, 6), probabilities(10_000, 6, 1)[0]
    predictor = bench.calibrate(rule, proba, y, epsilon=epsilon)
    threshold = learnt(predictor)["threshold"]
    covered = chance_within(threshold, *score_range(proba))[np.arange(len(y)), y]
    assert covered.mean() == pytest.approx(1 - epsilon, abs=0.015)
    assert predictor.calibration["coverage"] == math.ceil(5001 * (1 - epsilon)) / 5000
    chance, sets = chance_within(threshold, *score_range(test)), predictor.predict_set(test)
    assert sets[chance == 1].all()
    assert not sets[chance == 0].any()
    for low in (0, 0.5):
        band = (chance > low) & (chance < low + 0.5)
        assert sets[band].mean() == pytest.approx(chance[band].mean(), abs=0.03)


@pytest.mark.parametrize("epsilon", [0.1, 0.5])
def test_aps_stops_at_the_first_class_that_passes_the_threshold(epsilon):
    (proba, y), test = probabilities(5000, 6), probabilities(3000, 6, 1)[0]
    sets = bench.calibrate("aps", proba, y, epsilon=epsilon).predict_set(test)
    total_before = more_likely(test)[1]
    threshold = total_before[sets].max()
    assert np.array_equal(sets, total_before <= threshold) and not sets.all(axis=1).mean() > 0.1
    covered = chance_within(threshold, *aps_range(proba))[np.arange(len(y)), y]
    assert covered.mean() == pytest.approx(1 - epsilon, abs=0.015)


def peaked_or_flat(n, k, seed=0):
    """A deep class of a flat row has a low APS score, so here a penalty moves the threshold."""
    rng = np.random.default_rng(seed)
    is_flat = rng.random((n, 1)) < 0.3
    proba = np.where(is_flat, rng.dirichlet(np.full(k, 30), n), rng.dirichlet(np.full(k, 0.05), n))
    proba = 0.999 * proba + 0.001 * rng.dirichlet(np.ones(k), n)
    return proba, draw_labels(proba, rng)


@pytest.mark.parametrize("rows", [probabilities, peaked_or_flat])
@pytest.mark.parametrize("epsilon", [0.1, 0.2])
def test_raps_follows_its_definition_with_the_penalty_that_it_learnt(epsilon, rows):
    (proba, y), test = rows(4000, 12), rows(500, 12, 1)[0]
    predictor = bench.calibrate("raps", proba, y, epsilon=epsilon)
    found = learnt(predictor)

    def penalty(rank):
        return found["penalty"] * np.maximum(rank - found["free"], 0)

    count, total = more_likely(proba)
    low = total + penalty(count + 1)
    covered = chance_within(found["threshold"], low, low + proba)[np.arange(len(y)), y]
    assert covered.mean() == pytest.approx(1 - epsilon, abs=0.012)
    count, total = more_likely(test)
    score_of_the_class_before = total + penalty(count)
    sets = predictor.predict_set(test)
    assert np.array_equal(sets, score_of_the_class_before <= found["threshold"])
    top_k = bench.calibrate("top-k-conformal", proba, y, epsilon=epsilon).calibration["size"]
    assert sets.sum(axis=1).mean() <= top_k + 1 < 12


def test_lac_on_a_real_models_outputs(reference):
    outputs = np.load(reference / "outputs/densenet-bc-100-cifar-100.npz")
    proba, y = outputs["predictions"].astype(float), outputs["ground_truth"]
    proba /= proba.sum(axis=1, keepdims=True)
    sets = bench.calibrate("lac:epsilon=0.1", proba[::2], y[::2]).predict_set(proba[1::2])
    scores = bench.score(y[1::2], sets, metrics=["impr.acc", "size"])
    assert scores == pytest.approx({"impr.acc": 0.9024, "size": 2.13})


def test_a_class_with_too_few_rows_is_in_every_set():
    proba, y = probabilities(300, 3)
    kept = (y != 2) | (np.cumsum(y == 2) <= 8)
    with pytest.warns(UserWarning, match="fewer than 9 calibration rows"):
        predictor = bench.calibrate("class-conditional:epsilon=0.1", proba[kept], y[kept])
    assert predictor.predict_set([[1, 0, 0]]).tolist() == [[True, False, True]]


@pytest.mark.parametrize("last_label", ["included", "randomized"])
@pytest.mark.parametrize("given", [{}, {"free": 3}, {"penalty": 0.05}])
def test_raps_takes_the_smallest_sets_on_rows_that_its_threshold_never_sees(last_label, given):
    proba, y = peaked_or_flat(1500, 12)
    held = np.random.default_rng(0).permutation(1500) < 300
    fit = partial(bench.calibrate, "raps", epsilon=0.1, last_label=last_label)
    found = learnt(fit(proba, y, **given))
    chosen = {"penalty": found["penalty"], "free": found["free"]}
    assert chosen == chosen | given
    assert learnt(fit(proba[~held], y[~held], **chosen)) == found
    smallest = fit(proba[held], y[held], **chosen).calibration["size"]
    for penalty, free in product([0.001, 0.01, 0.1, 0.2, 0.5], [1, 2]):
        other = {"penalty": penalty, "free": free} | given
        assert smallest <= fit(proba[held], y[held], **other).calibration["size"]


@pytest.mark.slow
def test_randomised_raps_on_a_real_models_outputs(reference):
    outputs = np.load(reference / "outputs/densenet-bc-100-cifar-100.npz")
    proba, y = outputs["predictions"], outputs["ground_truth"]
    sizes = {"aps": [], "raps": [], "raps:penalty=0.01,free=5": []}
    for seed in range(4):
        first, second = np.split(np.random.default_rng(seed).permutation(10_000), 2)
        for rule, found in sizes.items():
            fitted = bench.calibrate(
                rule, proba[first], y[first], epsilon=0.1, last_label="randomized"
            )
            found.append(fitted.predict_set(proba[second]).sum(axis=1).mean())
    aps, chosen, fixed = map(np.mean, sizes.values())
    assert [aps, fixed] == pytest.approx([2.50, 2.23], abs=0.08)  # TorchCP's
    assert chosen < aps - 0.1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("score", ["lac", "aps", "raps", "top_k"])
def test_the_rule_mapie_gives_mapies_sets_even_where_they_are_not_ours(score):
    (proba, y), (test, _) = (probabilities(400, 6, seed, "overconfident") for seed in (0, 1))
    mapie = SplitConformalClassifier(Stored().fit(proba), 0.9, score, random_state=3)
    expected = mapie.conformalize(proba, y).predict_set(test)[1][..., 0]
    bench.calibrate("mapie", proba, y, score=score, epsilon=0.1, seed=3).save("rule.json")
    assert np.array_equal(bench.load("rule.json").predict_set(test), expected)


def test_the_rule_mapie_says_where_mapie_refuses_or_loses_coverage():
    with pytest.raises(bench.NotApplicable, match="MAPIE's aps refuses"):
        bench.calibrate("mapie:score=aps", *probabilities(100, 2))
    with pytest.raises(bench.NotApplicable, match="MAPIE's lac refuses"):
        bench.calibrate("mapie:epsilon=0.01", *probabilities(50, 3))
    y = np.arange(90) % 3
    with pytest.warns(UserWarning, match="never takes a class below"):
        bench.calibrate("mapie:score=aps", np.eye(3)[y], np.r_[1, y[1:]])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["smooth", "coarse", "overconfident"])
@pytest.mark.parametrize("n_classes", [3, 30, 300])
def test_with_ties_a_score_counts_the_strictly_likelier_classes(kind, n_classes):
    proba, y = probabilities(200, n_classes, 2, kind)
    count, total = (values[np.arange(200), y] for values in more_likely(proba))
    for epsilon in (0.6, 0.3, 0.05):
        place = math.ceil(201 * (1 - epsilon)) - 1
        top_k = bench.calibrate("top-k-conformal", proba, y, epsilon=epsilon)
        assert np.array_equal(
            top_k.predict_set(proba), more_likely(proba)[0] <= np.sort(count)[place]
        )
        low, high = np.sort(total)[place], np.sort(total + proba[np.arange(200), y])[place]
        threshold = learnt(bench.calibrate("aps", proba, y, epsilon=epsilon))["threshold"]
        assert low - 1e-9 <= threshold <= high + 1e-9


@pytest.mark.parametrize("kind", ["smooth", "coarse"])
@pytest.mark.parametrize(
    "rule", [rule for rule in RULES if rule.count("raps") <= rule.count("free")]
)
def test_the_order_of_the_calibration_rows_changes_nothing(rule, kind):
    proba, y = probabilities(600, 5, 0, kind)
    order = np.random.default_rng(0).permutation(600)
    one, other = (bench.calibrate(rule, proba[rows], y[rows]) for rows in (slice(None), order))
    assert learnt(one) == learnt(other)


@pytest.mark.slow
@pytest.mark.parametrize("n_classes", [4, 70, 1100])
@pytest.mark.parametrize("rule", ["aps", "aps:last_label=randomized", "saps:weight=0.02"])
def test_sets_cut_from_sorted_values_are_those_of_every_class_scored(rule, n_classes):
    """P-values score each class, with no shortcut. These sets run to hundreds of classes."""
    rng = np.random.default_rng(0)
    proba = rng.dirichlet(np.full(n_classes, 0.5), 600)
    y = draw_labels(proba, rng)
    p_values = bench.calibrate(rule, proba, y).p_values(proba)
    for epsilon in (0.7, 0.4, 0.1):
        sets = bench.calibrate(rule, proba, y, epsilon=epsilon).predict_set(proba)
        assert np.array_equal(sets, p_values > epsilon)
