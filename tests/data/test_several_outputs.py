"""Several files of outputs: datasets, or versions of one model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import probabilities

import bench

NEW, Y = probabilities(400, 3)
OLD = 0.6 * NEW + 0.4 * probabilities(400, 3, seed=1)[0]
METHODS = ["argmax", "lac:epsilon=0.2"]


def save(name, proba, y, **more):
    Path(name).parent.mkdir(exist_ok=True)
    table = pd.DataFrame(proba, columns=list("abc")).assign(**more, y=np.take(list("abc"), y))
    table.to_csv(name, index=False)
    return table


def run(proba, **options):
    return bench.run(proba=proba, methods=METHODS, jobs=0, **options)


@pytest.mark.slow
def test_files_of_the_same_rows_are_versions_compared_in_pairs(cli, no_figures):
    save("old.csv", OLD, Y)
    save("new.csv", NEW, Y)[["c", "a", "b", "y"]].to_csv("new.csv", index=False, sep=";")
    done = cli(
        "run", "--proba", "old.csv", "new.csv", "--methods", *METHODS, "--out=out", "--jobs=0"
    )
    assert "compared in pairs" in done.stderr and "Against old" in done.stdout
    results = bench.Results.load("out")
    for name, proba in (("old", OLD), ("new", NEW)):
        alone = run((proba, Y))
        assert np.array_equal(results.sets(name, METHODS[1]), alone.sets("given", METHODS[1]))
    table = results.compare().table.set_index(["model", "method"]).sort_index()
    assert table["vs.against"]["new"].tolist() == pytest.approx(
        table["u65"]["new"] - table["u65"]["old"]
    )
    assert table["vs.against.method"]["new"].tolist() == [f"old/{method}" for method in METHODS]


def test_files_of_other_rows_are_datasets():
    save("a/test.csv", NEW, Y), save("b/test.csv", *probabilities(400, 3, seed=2))
    results = run(["a/test.csv", "b/test.csv", probabilities(100, 5)])
    assert results.table["dataset"].unique().tolist() == ["a-test.csv", "b-test.csv", "proba"]
    assert results.compare().covers == "datasets"
    assert results.table["u65"][:2].tolist() == run("a/test.csv").table["u65"].tolist()


def test_labels_apart_serve_all_or_each_and_an_ensemble_can_be_a_version():
    np.save("old.npy", np.stack([OLD, NEW], axis=1)), np.save("new.npy", NEW), np.save("y.npy", Y)
    for labels in (["y.npy"], ["y.npy", "y.npy"]):
        results = run(["old.npy", "new.npy"], labels=labels)
        expected = run(((OLD + NEW) / 2, Y)).sets("given", METHODS[1])
        assert np.array_equal(results.sets("old", METHODS[1]), expected)


def test_the_same_labels_in_another_order_are_pointed_out():
    with pytest.warns(UserWarning, match="sort them alike"):
        assert run([(OLD, Y), (NEW[::-1], Y[::-1])]).table["dataset"].nunique() == 2


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (["old.csv", "new.csv", "other.csv"], {}, "old and new have the same rows"),
        (["old.csv", "new.csv"], {"by": "site"}, "differ in their groups, segments"),
        (["old.csv", "old.csv"], {}, "listed twice"),
        (["old.csv", "new.csv"], {"test": "other.csv"}, "not with several"),
        (["old.csv", "new.csv"], {"labels": ["y"] * 3}, "one for each"),
    ],
)
def test_what_is_ambiguous_is_refused(files, options, message):
    sites = np.array(["north", "south"] * 200)
    save("old.csv", OLD, Y, site=sites), save("new.csv", NEW, Y, site=sites[::-1])
    save("other.csv", *probabilities(50, 3))
    with pytest.raises(ValueError, match=message):
        run(files, **options)


def test_a_versions_name_is_any_text():
    names = ["my model (v1", "v2:lr=0.1,x+y"]
    save(f"{names[0]}.csv", OLD, Y), save(f"{names[1]}.csv", NEW, Y)
    results = run([f"{name}.csv" for name in names], sweep={"epsilon": [0.1, 0.2]})
    assert results.table["model"].unique().tolist() == names
    assert results.compare().table["vs.against.wins"].count() == 2


@pytest.mark.slow
def test_identifiers_pair_the_rows_or_tell_them_apart():
    ids, sites = np.char.add("r", np.arange(400).astype(str)), np.array(["north", "south"] * 200)
    save("old.csv", OLD, Y, id=ids, site=sites)
    new = save("new.csv", NEW, Y, id=ids, site=sites)
    expected = run(["old.csv", "new.csv"], by="site").table
    new.sample(frac=1, random_state=0).to_csv("new.csv", index=False)
    assert run(["old.csv", "new.csv"], by="site").table.equals(expected)
    save("new.csv", NEW, Y, id=np.char.add("other", ids), site=sites)
    assert run(["old.csv", "new.csv"]).table["dataset"].unique().tolist() == ["old", "new"]
