"""shortlist, climb and in-scope."""

import numpy as np
import pandas as pd
import pytest
from samples import probabilities, write

import bench

# Of uneven depth: f is in no group, and "pets" is in "animals".
PARENTS = {
    "a": "pets",
    "b": "pets",
    "c": "animals",
    "d": "plants",
    "e": "plants",
    "f": None,
    "pets": "animals",
}
CLASSES = list("abcdef")
NODES = {"pets": "ab", "animals": "abc", "plants": "de", "(any)": "abcdef"}


def climbed(row, t):
    top = CLASSES[row.argmax()]
    above = [(top, top), *(node for node in NODES.items() if top in node[1])]
    enough = (node for node in above if sum(row[CLASSES.index(c)] for c in node[1]) >= t)
    return next(enough, above[-1])


@pytest.mark.parametrize("t", [0, 0.45, 0.72, 0.93])
@pytest.mark.parametrize("kind", ["smooth", "coarse"])
def test_climb_and_shortlist_are_their_definitions(t, kind):
    proba, y = probabilities(300, 6, kind=kind)
    rule = bench.calibrate(
        "climb", proba, np.take(CLASSES, y), classes=CLASSES, parents=PARENTS, t=t
    )
    nodes, members = zip(*(climbed(row, t) for row in proba), strict=True)
    assert rule.predict_nodes(proba) == list(nodes)
    assert ["".join(sorted(own)) for own in rule.predict_labels(proba)] == list(members)

    order = np.argsort(-proba, axis=1, kind="stable")
    expected = [
        own[: 1 if row.max() >= t else 3].tolist() for own, row in zip(order, proba, strict=True)
    ]
    assert bench.calibrate("shortlist", proba, y, t=t, k=3).predict_labels(proba) == expected


def test_climb_has_the_reference_values(reference):
    arrays = np.load(reference / "outputs/densenet-bc-100-cifar-100.npz")
    proba, y = arrays["predictions"][1::2], arrays["ground_truth"][1::2]
    parents = pd.read_csv(reference / "outputs/cifar-100-parents.csv")
    sets = bench.decide("climb", proba, t=0.9, parents=parents)
    assert [np.sum(sets.sum(axis=1) == size) for size in (1, 5, 100)] == [3598, 434, 968]
    assert bench.score(y, sets)["impr.acc"] == pytest.approx(0.9132)

    options = {"methods": "argmax", "data_dir": reference / "outputs", "jobs": 0, "resamples": 0}
    built_in = bench.run(data="cifar-100-densenet", **options).parents()
    theirs = {frozenset(own.astype(str)) for _, own in parents.groupby("parent")["class"]}
    assert {frozenset(np.flatnonzero(own).astype(str)) for own in built_in.members[100:]} > theirs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "metric", "level"),
    [
        ("climb+coverage:level=0.9", "impr.acc", 0.9),
        ("shortlist+review:share=0.3", "determinacy", 0.7),
        ("in-scope:rule=(lac:epsilon=0.05)", "known.coverage", 0.95),
        ("mondrian:rule=(in-scope:rule=(ndc+coverage:level=0.95))", "known.coverage", 0.95),
    ],
)
def test_the_promise_holds_on_average(method, metric, level):
    scores = []
    for seed in range(100):
        proba, y = probabilities(1200, 6, seed)
        y = np.where(
            np.random.default_rng([seed, 1]).random(1200) < 0.07 * ("scope" in method), 6, y
        )
        y, by = np.take([*CLASSES, "other"], y), np.arange(1200) % 2
        given = {"classes": CLASSES, "unknown": "other" if "scope" in method else None}
        rule = bench.calibrate(method, proba[:200], y[:200], by=by[:200], parents=PARENTS, **given)
        sets = rule.predict_set(proba[200:], by=by[200:])
        scores.append(bench.score(y[200:], sets, metrics=metric, **given)[metric])
    assert "guaranteed" in rule.promise
    assert level - 3 * np.std(scores) / 10 < np.mean(scores) < level + 0.02


def test_shortlist_keeps_the_promise_of_reject():
    proba, y = probabilities(3000, 8, kind="overconfident")
    short, full = (
        bench.calibrate(f"{name}+risk:error=0.12", proba, y) for name in ("shortlist:k=2", "reject")
    )
    assert short.promise == full.promise
    sizes = full.predict_set(proba).sum(axis=1)
    assert set(sizes) == {1, 8}
    assert (short.predict_set(proba).sum(axis=1) == sizes.clip(max=2)).all()


def test_an_in_scope_promise_is_checked_on_the_known_rows_alone(tmp_path):
    proba, y = probabilities(4000, 4)
    y[::10] = 9
    with pytest.raises(bench.NotApplicable, match="in-scope"):
        bench.calibrate("lac:epsilon=0.05", proba, y, unknown=9)
    method = "in-scope:rule=(lac:epsilon=0.05)"
    bench.calibrate(method, proba[:2000], y[:2000], unknown=9).save("r.json")
    rule = bench.load("r.json")
    assert rule.guarantee is None and "leaving out the rows that fit no class" in rule.promise
    plain = bench.calibrate("lac:epsilon=0.05", proba[:2000][y[:2000] < 9], y[:2000][y[:2000] < 9])
    assert (rule.p_values(proba) == plain.p_values(proba)).all()
    report = rule.check(proba[2000:], y[2000:])
    assert not report.broken and report.table["rows"][0] == 1800
    assert rule.check(proba[2000:], np.where(y < 9, 0, 9)[2000:]).broken

    table = bench.run(proba=(proba, y), unknown="9", methods=method, jobs=0).table
    assert table[["promise", "guarantee.broken"]].values.tolist() == [["≥ 0.95 in scope", False]]
    assert table["impr.acc"][0] < 0.9 < table["known.coverage"][0]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"animals": "pets"}, "circle"),
        ({"a": "pets."}, "may be one group"),
        ({"pets": "a"}, "both a class and a parent"),
        (dict.fromkeys(PARENTS), "all blank"),
        ({"a": ["pets"]}, "one name for each"),
    ],
)
def test_bad_parents_are_refused(change, words):
    proba = pd.DataFrame(probabilities(5, 6)[0], columns=CLASSES)
    with pytest.raises(bench.InputError, match=words):
        bench.decide("climb", proba, parents=PARENTS | change)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Parent;CLASS\nPets;A\n\npets ;b\nNA;c\n", ""),
        ("class,parent\na,pets\nb,pets\n", "no line for c"),
        ("class,parent\na,pets\nb,pets\nc,\na,plants\n", "two parents"),
        ("a,pets\nb,pets\nc,plants\n", "needs the columns class and parent"),
    ],
)
def test_a_file_of_parents(cli, text, words):
    write("parents.csv", text)
    write("p.csv", "a,b,c,y\n.9,.05,.05,a\n.5,.4,.1,b\n.4,.2,.4,c\n")
    done = cli(
        "calibrate",
        "--proba=p.csv",
        "--parents=parents.csv",
        "--method=climb:t=0.8",
        "--save=r.json",
    )
    assert done.returncode == (2 if words else 0) and words in done.stderr
    if not words:
        cli("predict", "r.json", "--proba=p.csv", "--names", "--out=s.csv")
        assert pd.read_csv("s.csv")["node"].str.lower().tolist() == ["a", "pets", "(any)"]
        assert cli("score", "--rule=r.json", "--sets=s.csv", "--target=y").returncode == 0


def test_plugins_get_the_parents_by_class_also_after_saving():
    @bench.rule(needs=["classes", "parents"])
    def siblings(proba, classes, parents):
        groups = np.array([parents[name] for name in classes])
        return groups == groups[proba.argmax(axis=1), None]

    @bench.metric(needs=["parents"], always=False)
    def is_node(sets, parents):
        return parents.node_of(sets) >= 0

    proba, y = probabilities(50, 4)
    parents = {0: "x", 1: "x", 2: "z", 3: "z"}
    bench.calibrate("siblings", proba, y, parents=parents).save("r.json")
    assert bench.load("r.json").predict_nodes(proba) == [parents[k] for k in proba.argmax(axis=1)]
    sets = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 1]], dtype=bool)
    assert bench.score([0] * 4, sets, metrics="is-node", parents=parents) == {"is-node": 0.5}
