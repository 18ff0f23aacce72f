"""pas, label-shift and online, and the mechanism of updates."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import figures_kept
from samples import probabilities, write

import bench

ONLINE = "online:rule=(lac:epsilon=0.1)"
LABEL_SHIFT = "label-shift:rule=(lac:epsilon=0.1)"


def outputs(reference, name):
    arrays = np.load(reference / f"outputs/{name}.npz")
    return arrays["predictions"], arrays["ground_truth"]


def coverage_and_size(y, sets):
    return tuple(bench.score(y, sets, metrics=["impr.acc", "size"]).values())


def test_the_reference_values(reference):
    proba, y = outputs(reference, "densenet-bc-100-cifar-100")
    prior = 1 / np.arange(1, 101)
    tailed = proba * prior / (proba * prior).sum(axis=1, keepdims=True)
    pas = bench.calibrate("pas:epsilon=0.1", tailed[::2], y[::2], prior=prior)
    assert coverage_and_size(y[1::2], pas.predict_set(tailed[1::2])) == (0.903, 2.1478)

    new, labels = proba[1::2], y[1::2].copy()
    labels[1000::4] = np.argsort(-new[1000::4], axis=1)[:, 4]
    online = bench.calibrate(ONLINE, proba[::2], y[::2])
    assert coverage_and_size(labels, online.predict_set(new))[0] == 0.7422
    assert coverage_and_size(labels, online.replay(new, labels)) == (0.8962, 16.952)

    proba, y = outputs(reference, "wideresnet-16-4-cifar-10")
    rows = np.arange(len(y))
    tested = (rows % 2 == 1) & (np.isin(y, [2, 3, 5]) | (rows % 20 == 1))
    rule = bench.calibrate(LABEL_SHIFT, proba[::2], y[::2])
    before, after = (one.predict_set(proba[tested]) for one in (rule, rule.updated(proba[tested])))
    truth = np.arange(1848), y[tested]
    assert (before[truth].sum(), after[truth].sum(), after.sum()) == (1570, 1700, 2193)


@pytest.mark.parametrize("n_rows", [500, 5000])
def test_label_shift_stays_sane_on_100_classes(reference, n_rows):
    proba, y = outputs(reference, "densenet-bc-100-cifar-100")
    rule = bench.calibrate(LABEL_SHIFT, proba[:n_rows], y[:n_rows])
    new, labels = proba[5000:], y[5000:]
    size = rule.predict_set(new).sum(axis=1).mean()
    assert rule.updated(new).predict_set(new).sum(axis=1).mean() < 1.05 * size
    by_class = pd.Series(rule.predict_set(new)[np.arange(5000), labels]).groupby(labels).mean()
    hard = np.isin(labels, by_class.nsmallest(15).index)
    before = coverage_and_size(labels[hard], rule.predict_set(new[hard]))
    after = coverage_and_size(labels[hard], rule.updated(new[hard]).predict_set(new[hard]))
    assert before[0] + 0.02 < after[0] < 0.97 and after[1] < 12


@pytest.mark.parametrize("seed", range(3))
def test_weighted_thresholds_and_p_values_are_their_definitions(seed):
    rng = np.random.default_rng(seed)
    scores, y, weights = rng.integers(9, size=40) / 8, rng.integers(-1, 3, 40), [0, 0.7, 6]
    scores[y < 0] = np.inf
    of_row = np.append(weights, 1)[y]
    calibration = bench.Calibration(scores, y)
    tried = np.linspace(-0.125, 1.125, 11)[:, None].repeat(3, axis=1)
    for column, own in enumerate(weights):
        total = of_row.sum() + own
        enough = [s for s in scores if of_row[scores <= s].sum() >= 0.7 * total]
        assert calibration.threshold(0.3, weights)[column] == min(enough, default=np.inf)
        expected = [(own + of_row[scores >= s].sum()) / total for s in tried[:, 0]]
        assert calibration.p_values(tried, weights)[:, column] == pytest.approx(expected)


@pytest.mark.parametrize("wrapper", ["online", "label-shift"])
@pytest.mark.parametrize("score", ["margin", "saps", "class-conditional", "of-scores"])
def test_they_go_around_any_score_and_are_saved(wrapper, score):
    bench.conformal(name="margin")(lambda proba: proba.max(axis=1, keepdims=True) - proba)
    bench.conformal(name="of-scores")(lambda scores: -scores)
    proba, y = probabilities(3000, 4)
    options = {"keep": "order"}
    inner = bench.calibrate(f"{score}:epsilon=0.2", proba[:999], y[:999], **options)
    rule = bench.calibrate(f"{wrapper}:rule=({score}:epsilon=0.2)", proba[:999], y[:999], **options)
    if score != "class-conditional" or wrapper == "online":
        assert (rule.predict_set(proba[999:]) == inner.predict_set(proba[999:])).all()
    rows = np.flatnonzero(y == 0)
    before = rule.predict_set(proba)
    later = rule.updated(proba[rows], np.ones(len(rows)) if wrapper == "online" else None)
    later.save("later.json")
    assert (bench.load("later.json").predict_set(proba) == later.predict_set(proba)).all()
    assert (rule.predict_set(proba) == before).all()
    assert (later.predict_set(proba) != before).any() or score == "class-conditional"


@pytest.mark.slow
@pytest.mark.parametrize(("batch", "delay"), [(1, 0), (1, 7), (40, 0), (400, 2)])
def test_online_keeps_its_bound_against_an_adversary(batch, delay):
    """Each label is outside its set whenever it can be, for the first and the last third."""
    proba, y = probabilities(12_500 if batch > 1 else 2000, 5)
    rule = bench.calibrate(ONLINE + ",step=0.02", proba[:500], y[:500])
    start, proba, y = rule, proba[500:], y[500:].copy()
    sets = np.zeros(proba.shape, dtype=bool)
    batches = [slice(at, at + batch) for at in range(0, len(y), batch)]
    for number, rows in enumerate(batches):
        sets[rows] = rule.predict_set(proba[rows])
        if 3 * number // len(batches) != 1:
            y[rows] = sets[rows].argmin(axis=1)
        if number >= delay:
            due = batches[number - delay]
            rule = rule.updated(proba[due], y[due], sets=sets[due] if delay else None)
    excess = np.cumsum(~sets[np.arange(len(y)), y] - 0.1)
    assert excess.max() <= 0.1 / 0.02 + 3 * batch * (1 + delay)
    assert excess.min() >= -1 / 0.02 - 3 * batch * (1 + delay)
    assert (start.replay(proba, y, times=np.arange(len(y)) // batch, delay=delay) == sets).all()


def dated(n_rows=600, seed=0):
    """In no order, with three rows a day. The first probability tells the day."""
    rng = np.random.default_rng(seed)
    day = rng.permutation(n_rows) // 3
    first = (1 + day + rng.random(n_rows) / 2) / 1000
    table = pd.DataFrame({"a": first, "b": 1 - first, "y": rng.choice(["a", "b"], n_rows)})
    return table.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"))


@pytest.mark.filterwarnings("ignore:.*chance")
@pytest.mark.parametrize("delay", [0, 2])
def test_no_label_arrives_early(delay):
    events = []

    def days(proba):
        return (1000 * proba[:, 0]).astype(int) - 1

    def update(proba, learned, y):
        whole = y.base if y.base is not None else y
        events.append(("told", days(proba).tolist(), y.tolist(), int(np.count_nonzero(whole))))
        return learned

    @bench.rule(learn=lambda proba, y: 0, update=update)
    def spy(proba, learned):
        events.append(("asked", days(proba).tolist()))
        return proba > 0.5

    table = dated()
    table.to_csv("p.csv", index=False)
    options = {"target": "y", "time": "day", "jobs": 0, "resamples": 0, "delay": delay}
    results = bench.run(proba="p.csv", methods="spy", **options)
    tested = table.iloc[results.rows()["test"]].sort_values("day", kind="stable")
    labels = (tested["y"] == "b").to_numpy(int).reshape(-1, 3)
    first, expected = days(tested[["a", "b"]].to_numpy())[0], []
    for number in range(len(labels)):
        expected.append(("asked", [first + number] * 3))
        if (due := number - delay) >= 0:
            expected.append(
                ("told", [first + due] * 3, labels[due].tolist(), labels[: due + 1].sum())
            )
    assert events[1:] == expected


def test_label_shift_sees_the_test_rows_once_and_never_their_labels():
    seen = []

    def update(proba, learned):
        seen.append(len(proba))
        return learned

    bench.rule(name="spy", learn=lambda proba, y: 0, update=update)(
        lambda proba, learned: proba > 0.5
    )
    held, (proba, y) = probabilities(500, 3), probabilities(900, 3, 1)
    rows = np.flatnonzero((y == 0) | (np.arange(900) % 9 == 0))
    options = {"proba": held, "methods": ["spy", LABEL_SHIFT], "jobs": 0, "resamples": 0}
    results = bench.run(test=(proba[rows], y[rows]), **options)
    assert seen == [len(rows)]
    by_hand = bench.calibrate(LABEL_SHIFT, *held).updated(proba[rows]).predict_set(proba[rows])
    assert (results.sets("given", LABEL_SHIFT) == by_hand).all()
    assert results.table["promise"][1] == "≥ 0.9 aimed at"


@pytest.mark.slow
def test_a_run_over_time_guarantees_only_the_long_run_and_draws_it():
    proba, y = probabilities(3000, 4)
    y[2000:] = proba[2000:].argmin(axis=1)
    table = pd.DataFrame(proba, columns=list("abcd")).assign(y=np.take(list("abcd"), y))
    table.assign(day=pd.date_range("2020", periods=3000))[::-1].to_csv("p.csv", index=False)
    options = {"target": "y", "time": "day", "jobs": 0, "resamples": 2, "keep": "order"}
    with (
        figures_kept() as figures,
        pytest.warns(UserWarning, match="contradict the aim of given/lac"),
    ):
        results = bench.run(
            proba="p.csv", methods=["lac:epsilon=0.1", ONLINE], out="out", **options
        )
    assert results.table["promise"].tolist() == ["≥ 0.9 aimed at", "≥ 0.9 long run"]
    assert results.table["guarantee.broken"].tolist() == [True, False]
    by_hand = bench.calibrate(ONLINE, proba[:600], y[:600]).replay(proba[600:], y[600:])
    assert (results.sets("given", ONLINE) == by_hand[::-1]).all()

    coverage, size = figures[int(Path("out/over-time.png").read_text())].axes
    hit = by_hand[np.arange(2400), y[600:]]
    assert coverage.lines[1].get_ydata() == pytest.approx(hit.reshape(24, 100).mean(axis=1))
    assert size.lines[1].get_ydata()[-1] == by_hand[-100:].sum() / 100
    assert bench.Results.load("out").times().max() == np.datetime64("2020") + np.timedelta64(
        2999, "D"
    )

    table.to_csv("undated.csv", index=False)
    (reason,) = bench.run(proba="undated.csv", methods=ONLINE, jobs=0, keep="order").table["reason"]
    assert "--time" in reason


def test_a_false_claim_of_the_long_run_is_marked():
    @bench.rule(
        learn=lambda proba, y: 0,
        update=lambda proba, learned, y: 0,
        guarantee="epsilon",
        long_run=lambda: 10,
    )
    def stubborn(proba, learned, *, epsilon=0.1):
        return proba < 0

    with pytest.warns(UserWarning, match="contradict the guarantee"):
        bench.run(data="iris", methods="nbc/stubborn", sweep={"drift": [0]}, jobs=0)


def test_what_cannot_be_updated_says_so():
    proba, y = probabilities(200, 3)
    for work, words in [
        (lambda: bench.calibrate("lac", proba, y).updated(proba, y), "cannot be updated"),
        (lambda: bench.calibrate(ONLINE, proba, y).updated(proba), "learns from labels"),
        (lambda: bench.calibrate("temperature:rule=online", proba, y), "never be updated"),
        (lambda: bench.calibrate("online:rule=ndc", proba, y), "needs a conformal method"),
        (lambda: bench.run(proba=(proba, y), delay=2), "would change nothing"),
    ]:
        with pytest.raises(bench.InputError, match=words):
            work()
    assert "aimed at" in bench.calibrate(ONLINE, proba, y, unknown=7).promise


def test_the_command_update(cli):
    proba, y = probabilities(900, 3)
    table = pd.DataFrame(proba, columns=list("abc")).assign(y=np.take(list("abc"), y))
    table[:500].to_csv("held.csv", index=False)
    new = table[500:][y[500:] != 1].assign(y="c")
    new.to_csv("new.csv", index=False)
    for method in (LABEL_SHIFT, ONLINE):
        cli("calibrate", "--proba=held.csv", f"--method={method}", "--save=r.json")
        rule, values = bench.load("r.json"), new[list("abc")]
        cli("predict", "r.json", "--proba=new.csv", "--names", "--out=served.csv")
        done = cli("update", "r.json", "--proba=new.csv", "--keep=order", "--save=r.json")
        assert done.returncode == 0, done.stderr
        later = rule.updated(values, new["y"])
        assert (bench.load("r.json").predict_set(proba) == later.predict_set(proba)).all()


def test_late_labels_find_their_sets_by_identifier(cli):
    proba, y = probabilities(900, 3)
    table = pd.DataFrame(proba, columns=list("abc"))
    table = table.assign(id=[f"t{n}" for n in range(900)], site=y % 2, y=np.take(list("abc"), y))
    rule = bench.calibrate(ONLINE, table[list("abc")][:500], table["y"][:500])
    rule.save("r.json")
    rule.updated(proba[:9], list("aaaaaaaaa")).save("later.json")
    table[500:].drop(columns="y").to_csv("day.csv", index=False)
    cli("predict", "r.json", "--proba=day.csv", "--out=served.csv")
    flags = ["update", "later.json", "--proba=late.csv", "--sets=served.csv", "--save=new.json"]

    late = table[500:].sample(300, random_state=0)
    late.rename(columns={"id": "ID"}).to_csv("late.csv", index=False)
    assert cli(*flags).returncode == 0
    n_missed = np.sum(~rule.predict_set(proba)[late.index, y[late.index]])
    before, after = (bench.load(name)._learned["credit"] for name in ("later.json", "new.json"))
    assert after - before == pytest.approx(30 - n_missed)

    late.assign(id="x" + late["id"]).to_csv("late.csv", index=False)
    assert "has no row whose id is xt" in cli(*flags).stderr
    table[500:][::-1].drop(columns="id").to_csv("late.csv", index=False)
    assert "another order" in cli(*flags).stderr


def test_one_large_batch_does_not_slow_it_for_ever():
    rule = bench.calibrate(ONLINE, *probabilities(2000, 5))
    proba, y = probabilities(3000, 5, seed=1)
    shifted = np.where(np.arange(3000) % 3, y, (y + 1) % 5)
    sets = rule.updated(*probabilities(20_000, 5, seed=2)).replay(proba, shifted)
    assert coverage_and_size(shifted, sets)[0] > 0.88


def test_small_easy_batches_cannot_hide_the_misses_of_large_hard_ones():
    rule, n_missed = bench.calibrate(ONLINE, *probabilities(2000, 5)), 0
    for seed in range(60):
        proba, _ = probabilities(600, 5, seed + 1)
        for rows, y in [(proba[:500], proba[:500].argmin(1)), (proba[500:], proba[500:].argmax(1))]:
            n_missed += np.sum(~rule.predict_set(rows)[np.arange(len(y)), y])
            rule = rule.updated(rows, y)
    assert n_missed <= 0.1 * 60 * 600 + 20 + 3 * 500


def test_a_job_that_is_run_again_counts_its_rows_once():
    rows = probabilities(40, 4, seed=1)
    once = bench.calibrate(ONLINE, *probabilities(500, 4)).updated(*rows)
    with pytest.warns(UserWarning, match="these very rows"):
        assert once.updated(*rows)._learned["credit"] == once._learned["credit"]
    history = once.check(*rows, history=True).history
    assert len(once.check(*rows, history=history).history.batches) == 1


@pytest.mark.parametrize("is_updated", [False, True])
def test_a_history_shows_whether_it_is_kept_updated(is_updated):
    rule, history = bench.calibrate(ONLINE, *probabilities(2000, 5)), True
    for seed in range(1, 30):
        proba, y = probabilities(200, 5, seed)
        y = np.where(np.arange(200) % 2, y, proba.argmin(axis=1))
        checkup = rule.check(proba, y, history=history)
        rule, history = rule.updated(proba, y) if is_updated else rule, checkup.history
    assert checkup.broken != is_updated


def test_a_series_of_counts_is_read_by_its_index():
    counts = pd.Series([0] * 7 + [1] * 2 + [2]).value_counts()
    proba, y = probabilities(300, 3)
    sets = [
        bench.calibrate("pas", proba, 2 - y, classes=[2, 1, 0], prior=prior).predict_set(proba)
        for prior in (counts, [1, 2, 7])
    ]
    assert np.array_equal(*sets)


@pytest.mark.parametrize(
    "prior",
    [
        [6, 3, 1],
        {"c": 0.1, "a": 0.6, "b": 0.3},
        pd.Series(list("aaaaaabbbc")),
        pd.Series(list("cbbbaaaaaa")).value_counts(ascending=True),
        "Share;class\n10%;c\n60%;a\n30%;b\n",
        "label\n" + "\n".join("aaaaaabbbc"),
        "\n".join("aaaaaabbbc"),
    ],
)
def test_a_prior_in_any_form(cli, prior):
    proba, y = probabilities(300, 3)
    table = pd.DataFrame(proba, columns=list("abc")).assign(y=np.take(list("abc"), y))
    if isinstance(prior, str):
        table.to_csv("p.csv", index=False)
        write("prior.csv", prior)
        cli("calibrate", "--proba=p.csv", "--prior=prior.csv", "--method=pas", "--save=r.json")
    else:
        bench.calibrate("pas", table[list("abc")], table["y"], prior=prior).save("r.json")
    ratios = proba / [0.6, 0.3, 0.1]
    threshold = np.sort(ratios[np.arange(300), y])[14]
    assert (bench.load("r.json").predict_set(proba) == (ratios >= threshold - 1e-12)).all()


@pytest.mark.parametrize("prior", [[1, 2], [0, 0, 0], [1, -1, 1], {0: 1, 1: 1}, [0.1] * 10, "abc"])
def test_a_bad_prior_is_refused(prior):
    with pytest.raises(bench.InputError, match="prior"):
        bench.calibrate("pas", *probabilities(50, 3), prior=prior)


def test_a_model_that_trains_takes_the_prior_from_its_training_rows():
    priors = []

    @bench.rule(needs=["prior"])
    def spy(proba, prior):
        priors.append(prior.tolist())
        return proba > 0.5

    y = np.repeat([0, 1, 2], [70, 20, 10])
    X = np.random.default_rng(0).normal(y[:, None])
    results = bench.run(data=(X, y), methods="nbc/spy", jobs=0)
    train = results.rows()["train"]
    assert priors[0] == (np.bincount(y[train]) / len(train)).tolist()
    bench.CautiousClassifier("spy", "nbc").fit(X, y).predict_set(X)
    assert priors[-1] == [0.7, 0.2, 0.1]
    assert (
        "--prior" in bench.run(proba=probabilities(50, 3), methods="pas", jobs=0).table["reason"][0]
    )


@pytest.mark.parametrize("on_outputs", [True, False])
def test_the_sweep_over_prior_thins_the_later_classes_of_the_test_rows(on_outputs):
    rows = probabilities(9000, 3)
    source = {"proba": rows} if on_outputs else {"data": rows, "models": "nbc", "test": 0.8}
    results = bench.run(methods="lac", sweep={"prior": [0, 1, 2]}, jobs=0, resamples=0, **source)
    levels = [results.at({"prior": tilt}) for tilt in (0, 1, 2)]
    model, whole = results.table["model"][0], levels[0].rows()["test"]
    for tilt, level in enumerate(levels):
        kept = np.bincount(level.labels()) / np.bincount(levels[0].labels())
        assert kept == pytest.approx([1, 10 ** (-tilt / 2), 10**-tilt], abs=0.03)
        places = np.searchsorted(whole, level.rows()["test"])
        assert (level.sets(model, "lac") == levels[0].sets(model, "lac")[places]).all()
    assert set(levels[2].rows()["test"]) < set(levels[1].rows()["test"])
    assert results.table["promise"].tolist() == ["≥ 0.95", *["≥ 0.95 aimed at"] * 2]


def test_the_sweep_over_drift_spoils_later_rows_more():
    y = np.arange(4000) % 2
    X = np.random.default_rng(0).normal(y[:, None], 0.1)
    results = bench.run(data=(X, y), methods="nbc/argmax", sweep={"drift": [0, 3]}, jobs=0)
    level = results.at({"drift": 3})
    hit = level.sets("nbc", "argmax")[np.arange(800), level.labels()][np.argsort(level.times())]
    assert hit[:50].all() and hit[-200:].mean() < 0.75 < hit[200:400].mean()
