"""Which rows and labels a model gets under each design."""

import numpy as np
import pandas as pd
import pytest
from samples import probabilities

import bench

RNG = np.random.default_rng(0)
Y = np.repeat([0, 1, 2], [200, 100, 100])
X = np.column_stack([np.arange(400.0), RNG.normal(Y, 1), 10 * RNG.normal(Y, 1)])


@pytest.fixture
def watched():
    """Runs `watching/METHOD`, and gives the results, what was trained on, and what was asked."""
    fits, asked, calibrated = [], [], []

    class Watching:
        def fit(self, X, y):
            fits.append((X[:, 0].astype(int), y))
            return self

        def predict_proba(self, X):
            asked.append(X)
            return np.full((len(X), 3), 1 / 3)

    @bench.model
    def watching():
        return Watching()

    @bench.tuner
    def noting(tuning):
        calibrated.append(tuning.y)
        return {"beta": 1}

    def run(**options):
        options = {"data": (X, Y), "methods": ["watching/ndc+noting"], "jobs": 0} | options
        results = bench.run(resamples=0, **options)
        assert set(results.table["reason"]) == {""}
        return results, fits, asked, calibrated

    return run


def test_training_rows_are_nested_and_stratified_and_the_others_stay(watched):
    results, fits, _, _ = watched(sweep={"train": [0.25, 0.5, 1]}, stratify=True)
    parts = [results.at(level).rows() for level in results.levels]
    assert [np.bincount(y).tolist() for _, y in fits] == [[32, 16, 16], [64, 32, 32], [128, 64, 64]]
    assert set(fits[0][0]) < set(fits[1][0]) < set(fits[2][0])
    for (rows, _), part in zip(fits, parts, strict=True):
        assert np.array_equal(rows, part["train"])
        assert all(np.array_equal(part[name], parts[2][name]) for name in ("calibration", "test"))


def test_fewer_calibration_rows_need_no_further_training(watched):
    results, fits, _, calibrated = watched(sweep={"calibration": [0.25, 0.5, 1]})
    rows = [results.at(level).rows()["calibration"] for level in results.levels]
    assert (len(fits), list(map(len, rows))) == (1, [16, 32, 64])
    assert set(rows[0]) < set(rows[1]) < set(rows[2])
    assert [y.tolist() for y in calibrated] == [Y[own].tolist() for own in rows]


@pytest.mark.parametrize(("axis", "in_calibration"), [("noise", 0), ("noise-all", 0.25)])
def test_noise_spoils_that_share_of_the_labels(watched, axis, in_calibration):
    results, [(rows, y)], _, [held] = watched(sweep={axis: [0.25]})
    assert np.mean(y != Y[rows]) == 0.25
    assert np.mean(held != Y[results.rows()["calibration"]]) == in_calibration
    assert np.array_equal(results.labels(), Y[results.rows()["test"]])


def test_shift_and_missing_cells_touch_only_the_test_rows_of_one_training(watched):
    results, fits, asked, _ = watched(sweep={"shift": [0, 1, 2], "missing": [0, 0.25]}, apart=True)
    rows = results.rows()
    plain, once, twice, emptied = asked
    clean = X[rows["test"]]
    assert (len(fits), len(results.levels)) == (1, 4)
    assert np.array_equal(plain, np.vstack([X[rows["calibration"]], clean]))
    assert (once - clean).std(axis=0) == pytest.approx(X[rows["train"]].std(axis=0), rel=0.2)
    np.testing.assert_allclose(twice - clean, 2 * (once - clean))
    is_filled = emptied != clean
    assert is_filled.mean() == pytest.approx(0.25, abs=0.005)
    medians = np.median(X[rows["train"]], axis=0)
    assert np.array_equal(emptied, np.where(is_filled, medians, clean))


def test_a_frame_of_mixed_columns_can_be_spoilt():
    frame = pd.DataFrame({"n": Y * 3, "flag": Y > 0, "word": np.array(list("abc"))[Y], "y": Y})
    frame["x"] = RNG.random(400)
    options = {"target": "y", "methods": ["cart/argmax"], "jobs": 0, "keep": ["n", "word"]}
    table = bench.run(data=frame, sweep={"missing": [0, 1], "shift": [0, 1]}, **options).table
    assert table["acc"].tolist()[::2] == [1, pytest.approx(0.375, abs=0.125)]
    assert set(table["status"]) == {"ok"}


@pytest.mark.slow
@pytest.mark.parametrize("groups", [None, np.arange(400) % 23], ids=["rows", "groups"])
def test_folds_test_each_row_once_in_each_repeat(watched, groups):
    results, fits, _, _ = watched(data=bench.Data(X, Y, groups=groups), folds=4, seeds=2)
    assert results.table[["seed", "fold"]].values.tolist() == list(map(list, np.ndindex(2, 4)))
    for seed in range(2):
        parts = [results.rows(seed=seed, fold=fold) for fold in range(4)]
        assert sorted(np.concatenate([part["test"] for part in parts])) == list(range(400))
        for fold, part in enumerate(parts):
            assert np.array_equal(fits[4 * seed + fold][0], part["train"])
            assert sorted(np.concatenate(list(part.values()))) == list(range(400))
            assert np.bincount(Y[part["test"]]) == pytest.approx(
                [50, 25, 25], abs=8 * (groups is not None)
            )
            if groups is not None:
                assert sum(len(set(groups[rows])) for rows in part.values()) == 23
    assert set(results.rows(seed=0)["test"]) != set(results.rows(seed=1)["test"])


def test_refit_gives_the_calibration_rows_to_methods_that_need_none(watched):
    methods = ["watching/ndc+noting", "watching/argmax", "watching/ndc"]
    results, fits, _, _ = watched(methods=methods, refit=True)
    rows = results.rows()
    expected = [rows["train"].tolist(), sorted([*rows["train"], *rows["calibration"]])]
    assert sorted((own.tolist() for own, _ in fits), key=len) == expected
    options = {"data": (X[:, 1:], Y), "methods": ["knn/argmax"], "jobs": 0}
    refitted, whole = bench.run(**options, refit=True), bench.run(**options, calibration=0)
    assert np.array_equal(refitted.sets("knn", "argmax"), whole.sets("knn", "argmax"))


@pytest.mark.parametrize("axis", ["noise", "noise-all"])
def test_refit_trains_on_the_labels_that_the_other_methods_see(watched, axis):
    methods = ["watching/ndc+noting", "watching/argmax"]
    results, fits, _, [held] = watched(methods=methods, refit=True, sweep={axis: [0.25]})
    (rows, y), (all_rows, all_y) = sorted(fits, key=lambda fit: len(fit[0]))
    refitted = pd.Series(all_y, all_rows)
    assert np.array_equal(refitted[rows], y) and np.mean(y != Y[rows]) == 0.25
    assert np.array_equal(refitted[results.rows()["calibration"]], held)


@pytest.mark.slow
def test_calibration_rows_are_thinned_with_no_regard_to_their_labels(watched):
    """Thinning by class would keep half of each class's rows, with any seed."""
    results, *_ = watched(sweep={"calibration": [0.5, 1]}, seeds=12)
    surplus = []
    for seed in range(12):
        half, whole = (results.at(level).rows(seed=seed)["calibration"] for level in results.levels)
        surplus.append(np.sum(Y[half] == 0) - np.sum(Y[whole] == 0) / 2)
    assert 1 < np.std(surplus) < 3.5  # the hypergeometric law has 2


def test_shift_is_in_the_deviations_of_the_training_rows(watched):
    spread = bench.Data(X, Y, 50 * X, Y)
    results, _, (_, shifted), _ = watched(data=spread, sweep={"shift": [0, 1]})
    deviations = X[results.rows()["train"]].std(axis=0)
    assert (shifted - 50 * X).std(axis=0) == pytest.approx(deviations, rel=0.15)


DAYS = RNG.permutation(400) // 4
DATES = pd.Timestamp("2023-11-01") + pd.to_timedelta(DAYS, "D")


@pytest.mark.slow
@pytest.mark.parametrize(
    "times",
    [DAYS, DATES, *(DATES.strftime(form) for form in ("%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y"))],
)
def test_a_split_by_time(watched, times):
    pd.DataFrame(X).add_prefix("x").assign(y=Y, day=times).to_csv("t.csv", index=False)
    results, fits, _, _ = watched(data="t.csv", time="day", seeds=2, keep="x0")
    spans = [[DAYS[rows].min(), DAYS[rows].max()] for rows in results.rows(seed=1).values()]
    assert spans == [[0, 63], [64, 79], [80, 99]]
    assert np.array_equal(fits[0][0], np.flatnonzero(DAYS < 64))
    assert "by stretch of time" in results.compare().method


@pytest.mark.slow
@pytest.mark.parametrize(
    ("days", "message"),
    [
        (["01/02/2024", "02/01/2024"], "day or the month"),
        (["2024-01-01", "soon"], "row 3, column 'day': this is no date"),
        (["2024-01-01", ""], "row 3, column 'day'"),
        (["2024-01-01"] * 2, "too few times"),
    ],
)
def test_times_that_give_no_order_are_refused(days, message):
    pd.DataFrame({"x": [1, 2], "day": days, "y": [0, 1]}).to_csv("t.csv", index=False)
    with pytest.raises(ValueError, match=message):
        bench.run(data="t.csv", time="day")


def test_a_models_outputs_are_split_by_group_by_time_and_in_folds():
    proba, y = probabilities(400, 3)
    site = np.arange(400) % 20
    pd.DataFrame(proba).assign(site=site, day=DAYS, y=y).to_csv("p.csv", index=False)
    options = {"proba": "p.csv", "methods": ["lac"], "jobs": 0}
    rows = bench.run(**options, group="site", drop=["day"]).rows()
    assert [len(set(site[rows[part]])) for part in rows] == [0, 4, 16]
    rows = bench.run(**options, time="day", drop=["site"]).rows()
    assert np.array_equal(rows["calibration"], np.flatnonzero(DAYS < 20))
    results = bench.run(**options, drop=["site", "day"], folds=2)
    rows = results.rows(fold=1)
    rule = bench.calibrate("lac", proba[rows["calibration"]], y[rows["calibration"]])
    assert np.array_equal(
        results.sets("given", "lac", fold=1), rule.predict_set(proba[rows["test"]])
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_several_test_files_share_one_training(watched):
    frame = pd.DataFrame(X).add_prefix("x").assign(y=Y)
    for number, name in enumerate(["train", "march", "april"]):
        frame[number::3][: 130 - 10 * number].to_csv(f"{name}.csv", index=False)
    results, fits, asked, _ = watched(data="train.csv", test=["march.csv", "april.csv"], keep="x0")
    assert (len(fits), results.table["test"].tolist()) == (1, ["march", "april"])
    assert np.array_equal(asked[1][:, 0], np.arange(2, 330, 3))
    april = results.at({"test": "april"})
    assert np.array_equal(april.labels(), Y[2:330:3])
    assert april.rows()["test"].tolist() == list(range(110))
    assert "the 110 test rows" in april.compare().method
