import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from crepes import ConformalClassifier
from runs import publish, run_staged
from samples import ROOT, probabilities, write
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import bench
from bench.builtin.datasets.model_outputs import mmlu_llama

PROBA, Y = probabilities(603, 4)
TEST, TRUTH = probabilities(300, 4, 1)
SITES = np.array(["north", "south", "west"])[np.arange(603) % 3]
MONDRIAN = "mondrian:rule=(lac:epsilon=0.123)"


def learnt(rule):
    rule.save("rule.json")
    return json.loads(Path("rule.json").read_text())["learned"]


@pytest.fixture
def cifar(reference):
    outputs = np.load(reference / "outputs/densenet-bc-100-cifar-100.npz")
    proba = outputs["predictions"].astype(float)
    return proba / proba.sum(axis=1, keepdims=True), outputs["ground_truth"]


def test_temperature_is_scikit_learns():
    X = np.log(PROBA)
    model = LogisticRegression().fit(X, Y)
    model.coef_ *= 3
    scaled = CalibratedClassifierCV(FrozenEstimator(model), method="temperature").fit(X, Y)
    rule = bench.calibrate("temperature:rule=(ndc:beta=2)", model.predict_proba(X), Y)
    expected = bench.decide("ndc", scaled.predict_proba(np.log(TEST)), beta=2)
    assert np.array_equal(rule.predict_set(model.predict_proba(np.log(TEST))), expected)


def test_the_temperature_of_a_real_model(cifar):
    proba, y = cifar
    found = learnt(bench.calibrate("temperature", proba[::2], y[::2]))["temperature"]
    assert found == pytest.approx(2.11845, abs=1e-4)


def test_a_guarantee_under_a_temperature_has_rows_of_its_own():
    rule = bench.calibrate("temperature:rule=(lac:epsilon=0.2)", PROBA, Y, seed=4)
    first, second = np.split(np.random.default_rng(4).permutation(603), [201])
    found = learnt(bench.calibrate("temperature", PROBA[first], Y[first]))["temperature"]
    calibration, test = (softmax(np.log(p + 1e-12) / found, axis=1) for p in (PROBA[second], TEST))
    expected = bench.calibrate("lac:epsilon=0.2", calibration, Y[second]).predict_set(test)
    assert np.array_equal(rule.predict_set(TEST), expected)


@pytest.mark.parametrize(
    ("method", "guarantee"),
    [
        ("temperature:rule=(ndc+coverage:level=0.8)", 0.8),
        ("temperature:rule=(lac+exact)", None),
        ("temperature:rule=(mondrian:rule=(aps:epsilon=0.3))", 0.7),
        ("mondrian:rule=(temperature:rule=(ndc+grid:points=4))", None),
    ],
)
def test_nested_methods_pass_on_a_guarantee_and_are_saved_whole(method, guarantee):
    rule = bench.calibrate(method, PROBA, Y, by=SITES)
    rule.save("rule.json")
    sets = rule.predict_set(TEST, by=SITES[:300])
    for copy in (bench.load("rule.json"), pickle.loads(pickle.dumps(rule))):
        assert copy.guarantee == guarantee
        assert np.array_equal(copy.predict_set(TEST, by=SITES[:300]), sets)


def test_a_wrapper_claims_no_guarantee_unless_it_says_so():
    def learn(proba, y, inner):
        return [bench.calibrate(inner, proba, y)]

    @bench.rule(learn=learn, wraps="inner")
    def halved(proba, learned, *, inner):
        return learned[0].predict_set(proba) & (proba > 0.5)

    assert bench.calibrate("halved:inner=lac", PROBA, Y).guarantee is None
    with pytest.raises(ValueError, match="wraps rules on probabilities, but eclair takes masses"):
        bench.calibrate("halved:inner=eclair", PROBA, Y)
    with pytest.raises(ValueError, match="Did you mean 'lac'"):
        bench.run(data="iris", methods=["halved:inner=lacc"])


def test_mondrian_is_crepes():
    crepes = ConformalClassifier().fit(1 - PROBA[range(603), Y], bins=SITES)
    expected = crepes.predict_p(1 - TEST, bins=SITES[1:301], smoothing=False) > 0.123
    rule = bench.calibrate(MONDRIAN, PROBA, Y, by=SITES)
    assert np.array_equal(rule.predict_set(TEST, by=SITES[1:301]), expected)
    on_scores = bench.calibrate(MONDRIAN.replace("lac", "conformal"), 1 - PROBA, Y, by=SITES)
    on_scores.save("rule.json")
    assert np.array_equal(bench.load("rule.json").predict_set(1 - TEST, by=SITES[1:301]), expected)


def test_mondrian_on_the_subjects_of_mmlu(reference):
    data = mmlu_llama(reference / "outputs", Path())
    by = np.array(data.segments)
    options = {"by": by[::2], "classes": data.classes}
    rule = bench.calibrate("mondrian:rule=(lac:epsilon=0.1)", data.X[::2], data.y[::2], **options)
    sets = rule.predict_set(data.X[1::2], by=by[1::2])
    scores = bench.score(data.y[1::2], sets, classes=data.classes, metrics=["impr.acc", "size"])
    assert scores == pytest.approx({"impr.acc": 0.9016, "size": 3.1462}, abs=5e-5)


def test_an_unseen_or_tiny_segment_gets_all_classes():
    by = np.where(np.arange(603) < 3, 7, 1)
    with pytest.warns(UserWarning, match="segment '7' gets all classes"):
        rule = bench.calibrate("mondrian:rule=(ndc+coverage:level=0.8)", PROBA, Y, by=by)
    with pytest.warns(UserWarning, match="was not calibrated"):
        sets = rule.predict_set(np.eye(4)[:3], by=["1.0", "7", "new"])
    assert sets.sum(axis=1).tolist() == [1, 4, 4]
    with pytest.raises(bench.NotApplicable, match="by="):
        rule.predict_set(TEST)
    with pytest.raises(ValueError, match="Row 1 has no segment"):
        rule.predict_set(TEST[:2], by=[1, np.nan])


def test_segments_through_the_commands(cli):
    frame = pd.DataFrame(PROBA).assign(site=np.arange(603) % 3, y=Y)
    frame.to_csv("p.csv", index=False)
    flags = ["--proba=p.csv", "--by=site"]
    assert cli("calibrate", *flags, "--method", MONDRIAN, "--save=rule.json").returncode == 0
    assert "--by COL" in cli("predict", "rule.json", "--proba=p.csv").stderr
    cli("predict", "rule.json", *flags, "--out=sets.csv")
    sets = bench.calibrate(MONDRIAN, PROBA, Y, by=SITES).predict_set(PROBA, by=SITES)
    written = pd.read_csv("sets.csv")
    assert np.array_equal(written.iloc[:, :4], sets) and list(written)[4:] == ["site", "y"]
    lines = [
        line.split() for line in cli("score", "--sets=sets.csv", "--by=site").stdout.splitlines()
    ]
    hits = sets[range(603), Y].reshape(-1, 3).mean(axis=0)
    assert ["worst.segment", f"{hits.min():.4f}"] in lines
    assert ["2", "201", f"{hits[2]:.4f}", f"{sets[2::3].sum(axis=1).mean():.4f}"] in lines


@pytest.mark.slow
@pytest.mark.parametrize("drop", [[], ["site"]])
def test_segments_in_a_run(tmp_path, drop):
    table = pd.DataFrame(PROBA).add_prefix("p").assign(site=SITES, y=Y)
    run = publish(
        tmp_path,
        data=table,
        by="site",
        drop=drop,
        keep="p0",
        models=["leading"],
        methods=[MONDRIAN],
    )
    held, test = (run.results.rows()[part] for part in ("calibration", "test"))
    rule = bench.calibrate(MONDRIAN, PROBA[held], Y[held], by=SITES[held])
    sets = rule.predict_set(PROBA[test], by=SITES[test])
    assert np.array_equal(run.results.sets("leading", MONDRIAN), sets)
    hits = pd.Series(sets[range(len(test)), Y[test]]).groupby(SITES[test]).mean()
    assert run.table("segments")["impr.acc"].tolist() == pytest.approx(hits.tolist())
    stored = bench.Results.load(run.folder)
    assert stored.leaderboard("worst.segment")["worst.segment"].item() == pytest.approx(hits.min())
    assert run.rows("train")[0].shape[1] == (4 if drop else 7)


def test_a_run_with_none_says_why_a_rule_does_not_apply():
    @bench.rule(needs=["features"])
    def near(proba, features):
        return proba > 0

    reasons = bench.run(proba=(PROBA, Y), methods=["mondrian", "near"], jobs=0).table["reason"]
    assert "Give --by COL" in reasons[0] and "only a model's outputs" in reasons[1]
    for by in (SITES, np.roll(SITES, 1).tolist()):
        results = bench.run(proba=(PROBA, Y), by=by, methods=["mondrian"], jobs=0)
        assert np.array_equal(results.segments(), np.array(by)[results.rows()["test"]])


def test_the_classifier_takes_segments_as_a_column_or_apart():
    X = pd.DataFrame(np.log(PROBA)).add_prefix("x").assign(site=np.arange(603) % 3)
    options = {"method": MONDRIAN, "calibration": 0.5, "random_state": 0}
    by_column = bench.CautiousClassifier(**options, by="site").fit(X, Y)
    apart = bench.CautiousClassifier(**options).fit(X, Y, by=X["site"])
    expected = apart.rule_.predict_set(apart.predict_proba(X), by=X["site"])
    assert np.array_equal(by_column.predict_set(X), expected)
    assert np.array_equal(apart.predict_set(X, by=X["site"]), expected)
    assert cross_val_score(by_column, X, Y, cv=2, scoring=bench.scorer("worst.segment")).min() > 0.7


def test_a_rule_gets_its_rows_own_features_everywhere():
    @bench.rule(needs=["features"], rowwise=True)
    def marked(proba, features):
        return features[:, :4] > 0.3

    @bench.rule
    def with_a_parameter_so_named(proba, *, features=1, by=0):
        return proba > features + by

    many = np.tile(PROBA, (20, 1))
    assert np.array_equal(bench.decide("marked", many[::-1], features=many), many > 0.3)
    assert bench.decide("with-a-parameter-so-named", TEST, features=0, by=-1).all()
    fitted = bench.CautiousClassifier("temperature:rule=marked").fit(PROBA, Y)
    assert np.array_equal(fitted.predict_set(TEST), TEST > 0.3)
    results = run_staged(data=(PROBA, Y), test=(TEST, TRUTH), methods=["nbc/marked"])
    assert np.array_equal(results.sets("nbc", "marked"), TEST > 0.3)


def test_clustered_on_a_real_model(cifar):
    proba, y = cifar
    found = []
    for seed in range(4):
        rule = bench.calibrate("clustered:epsilon=0.1", proba[::2], y[::2], seed=seed)
        metrics = ["impr.acc", "size", "class.gap"]
        found.append(bench.score(y[1::2], rule.predict_set(proba[1::2]), metrics=metrics))
        assert 10 <= len(set(learnt(rule)["threshold"])) <= 13
    means = pd.DataFrame(found).mean().tolist()
    assert means == pytest.approx([0.9076, 2.3756, 0.0405], rel=0.1)  # the authors' program
    assert means[0] == pytest.approx(0.9076, abs=0.01)


def test_clustered_sets_no_threshold_on_the_rows_that_describe_the_classes():
    """Four classes are too few to be clustered, so all take the threshold of the other rows."""
    (proba, y), (many, _) = probabilities(2000, 4), probabilities(5000, 4, 2)
    least = np.bincount(y).min()
    describes = np.random.default_rng([0, 1]).random(2000) < (least * 4 // 79) / least
    sets = bench.calibrate("clustered:epsilon=0.2", proba, y).predict_set(many)
    for rows, is_same in ((~describes, True), (slice(None), False)):
        lac = bench.calibrate("lac:epsilon=0.2", proba[rows], y[rows])
        assert np.array_equal(sets, lac.predict_set(many)) == is_same


def test_clustered_gives_hard_classes_a_threshold_of_their_own():
    rng = np.random.default_rng(0)
    y = np.arange(12_000) % 40
    of_truth = np.where(y < 20, rng.uniform(0.8, 1, 12_000), rng.uniform(0.1, 0.5, 12_000))
    proba = np.where(np.eye(40)[y], of_truth[:, None], (1 - of_truth[:, None]) / 39)
    rule = bench.calibrate("clustered:epsilon=0.2", proba[:2400], y[:2400])
    hits = rule.predict_set(proba[2400:])[range(9600), y[2400:]]
    assert [hits[y[2400:] < 20].mean(), hits[y[2400:] >= 20].mean()] == pytest.approx(
        [0.8] * 2, abs=0.04
    )


@pytest.mark.slow
def test_the_localised_rule_of_the_manual(cli, reference):
    page = (ROOT / "docs/add-a-method.md").read_text()
    code = page.partition("# localised.py\n")[2].partition("```")[0]
    assert len(code.splitlines()) < 30
    options = {"plugins": [write("localised.py", code)], "data_dir": reference / "uci", "jobs": 0}
    methods = ["localised:width=1e9", "lac:epsilon=0.1", "localised"]
    table = bench.run("uci", models=["lda"], methods=methods, seeds=1, **options).table
    scores = table.pivot_table("impr.acc", "dataset", "method")
    assert scores.shape == (10, 3) and scores["localised"].mean() > 0.88
    assert scores[methods[0]].tolist() == pytest.approx(scores[methods[1]].tolist(), abs=0.03)
