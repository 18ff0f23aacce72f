"""Where the right reading of a file is plain, it gives what a clean file gives."""

import gzip
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.worksheet.table import Table
from samples import probabilities, write

import bench
from bench.data.files.outputs import read_labelled
from bench.data.files.reading import Reading

NAMES = np.array(["billing", "fraud", "support"])
PROBA, Y = probabilities(60, 3)
TWO, Y_TWO = probabilities(60, 2)
PLAIN = pd.DataFrame(PROBA, columns=NAMES)
RANKS = (-PROBA).argsort(axis=1)
RANKED = [
    [(str(NAMES[k]), row[k]) for k in own] for row, own in zip(PROBA.tolist(), RANKS, strict=True)
]
X = np.random.default_rng(0).normal(size=60)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def assert_reads(path, proba, y, classes, kind="proba", /, **flags):
    outputs = read_labelled(path, kind, Reading.of(flags))
    places = [outputs.classes.index(str(name)) for name in classes]
    np.testing.assert_allclose(outputs.values[:, places], proba, atol=1e-7)
    assert len(outputs.classes) == len(classes)
    assert np.take(outputs.classes, outputs.y).tolist() == np.take(classes, y).astype(str).tolist()


def json_lines(records):
    Path("t.jsonl").write_text("\n".join(map(json.dumps, records)) + "\n")
    return "t.jsonl"


def saved(table, name="t.csv"):
    table.to_csv(name, index=False) if name.endswith("csv") else table.to_parquet(name)
    return name


def test_whole_tables_in_each_format():
    table = PLAIN.assign(y=NAMES[Y])
    table.to_feather("t.feather")
    table.to_parquet("t.parquet.gzip", compression="gzip")
    table.to_json("t.json", orient="records", indent=2, double_precision=15)
    Path("t.txt.gz").write_bytes(
        gzip.compress(Path(json_lines(table.to_dict("records"))).read_bytes())
    )
    for path in ("t.feather", "t.parquet.gzip", "t.json", "t.jsonl", "t.txt.gz"):
        assert_reads(path, PROBA, Y, NAMES)
    for mark in ", ":
        np.savetxt(
            "s.txt",
            np.column_stack([PROBA, Y]),
            delimiter=mark,
            header=mark.join(["p0", "p1", "p2", "y"]),
        )
        assert_reads("s.txt", PROBA, Y, range(3))


CELLS = {
    "Hugging Face": lambda row: [{"label": name, "score": p} for name, p in row],
    "a batch of one": lambda row: [[{"label": name, "score": p} for name, p in row]],
    "BigQuery": lambda row: [{"label": name, "prob": p} for name, p in row],
    "zero-shot": lambda row: {"labels": [n for n, _ in row], "scores": [p for _, p in row]},
    "a dict": dict,
    "the top two": lambda row: [{"label": name, "score": p} for name, p in row[:2]],
}


@pytest.mark.parametrize("form", CELLS)
def test_lists_of_label_and_score(form):
    table = pd.DataFrame({"id": range(60), "scores": list(map(CELLS[form], RANKED)), "y": NAMES[Y]})
    for path in (saved(table), saved(table, "t.parquet"), json_lines(table.to_dict("records"))):
        assert_reads(path, PROBA, Y, NAMES)


def test_ranks_in_columns_and_bare_lists_with_their_labels_apart():
    labels = write("y.txt", "\n".join(NAMES[Y]))
    write("t.txt", "\n".join(" ".join(f"__label__{n} {p}" for n, p in row) for row in RANKED))
    assert_reads("t.txt", PROBA, Y, NAMES, labels=labels, no_header=True)
    assert_reads(json_lines(map(CELLS["Hugging Face"], RANKED)), PROBA, Y, NAMES, labels=labels)


@pytest.mark.parametrize("printed", [lambda row: str(row.tolist()), str, repr])
def test_a_vector_as_text_beside_the_models_answer(printed):
    table = pd.DataFrame({"p": list(map(printed, TWO)), "answer": TWO.argmax(1), "y": Y_TWO})
    assert_reads(saved(table), TWO, Y_TWO, range(2))


def test_of_sparks_vectors_the_one_that_sums_to_one_is_taken():
    def dense(row):
        return {"type": 1, "size": None, "indices": None, "values": row}

    cells = list(map(dense, PROBA))
    cells[0] = {"type": 0, "size": 3, "indices": [1], "values": [1.0]}
    table = pd.DataFrame({"raw": list(map(dense, 20 * PROBA)), "probability": cells, "y": Y * 1.0})
    assert_reads(saved(table, "t.parquet"), np.vstack([[0, 1, 0], PROBA[1:]]), Y, range(3))


def test_the_top_log_probabilities_of_a_language_model():
    proba, y = probabilities(60, 4)
    letters = list("ABCD")
    top = np.where(proba > proba.min(axis=1, keepdims=True), proba, 0)
    expected = top / top.sum(axis=1, keepdims=True)
    tokens = [
        {"The": np.log(0.1)}
        | {
            s + name: np.log(0.45 * p)
            for name, p in zip(letters, row, strict=True)
            if p
            for s in ("", " ")
        }
        for row in top
    ]
    listed = [[{"token": t, "logprob": p, "bytes": [1]} for t, p in row.items()] for row in tokens]
    wrapped = [{"content": [{"token": "A", "logprob": -1, "top_logprobs": row}]} for row in listed]
    for cells in (tokens, listed, wrapped):
        path = json_lines({"top": cell, "y": letters[k]} for cell, k in zip(cells, y, strict=True))
        assert_reads(path, expected, y, letters, "logits")
    blanks = np.log(pd.DataFrame(top, columns=letters).mask(top == 0)).assign(y=np.take(letters, y))
    assert_reads(saved(blanks), expected, y, letters, "logits")
    for path in ("t.jsonl", "t.csv"):
        with pytest.raises(ValueError, match="--logits"):
            read_labelled(path, "proba", Reading())


@pytest.mark.parametrize(
    ("columns", "classes", "given"),
    [
        (["LABEL_0", "LABEL_1", "LABEL_2"], NAMES, NAMES),
        (["0", "1", "2"], NAMES, NAMES),
        (["0", "1", "2"], ["1", "2", "3"], ["1", "2", "3"]),
        (["u", "v", "w"], NAMES, NAMES),
        (["u", "v", "w"], ["<=5", "6", ">=7"], ["w=>=7", "u=<=5", "v=6"]),
        (["class.1", "class.2", "class.3"], ["class 1", "class 2", "class 3"], ()),
        (["1.1", "1.10", "1.2"], ["1.1", "1.10", "1.2"], ()),
        (["Cat", "cat", "dog"], ["Cat", "cat", "dog"], ()),
        (["NA", "EU", "?"], ["NA", "EU", "?"], ()),
    ],
)
def test_which_column_is_which_class(columns, classes, given):
    table = PLAIN.set_axis(columns, axis=1).assign(id=range(5, 65), y=np.take(classes, Y))
    assert_reads(saved(table), PROBA, Y, classes, classes=given)


def test_numbered_columns_go_by_their_numbers_and_names_are_never_contradicted():
    proba, y = probabilities(300, 12)
    names = np.array(list("abcdefghijkl"))
    table = pd.DataFrame(proba).add_prefix("LABEL_").sort_index(axis=1).assign(y=names[y])
    assert_reads(saved(table), proba, y, names, classes=names)
    table = PLAIN.set_axis(["fraud", "billing", "other"], axis=1).assign(y=NAMES[Y])
    with pytest.raises(ValueError, match="COLUMN=CLASS"):
        read_labelled(saved(table), "proba", Reading.of({"classes": NAMES}))


@pytest.mark.parametrize("classes", [["fraud", "not fraud"], ["fraud", "fine"]])
def test_a_negated_name_is_of_the_other_class(classes):
    table = pd.DataFrame({"id": range(60), "p_not_fraud": TWO[:, 1], "y": np.take(classes, Y_TWO)})
    assert_reads(saved(table), TWO, Y_TWO, classes)


def test_labels_in_another_file_are_paired_by_their_id():
    ids = np.char.add("t", np.arange(60).astype(str))
    labels = pd.DataFrame({"ID": ids, "team": NAMES[Y]}).sample(frac=1, random_state=0)
    assert_reads(saved(PLAIN.assign(id=ids)), PROBA, Y, NAMES, labels=saved(labels, "y.csv"))
    saved(pd.DataFrame({"x": X, "id": ids}), "x.parquet")
    data = bench.read_data("x.parquet", labels="y.csv", target="team")
    assert (list(data.X), data.y.tolist()) == (["x"], NAMES[Y].tolist())
    with pytest.raises(ValueError, match="lacks t0"):
        bench.read_data("x.parquet", labels=saved(labels.replace("t0", "t99"), "y.csv"))


def test_an_index_left_from_a_split_pairs_nothing():
    PLAIN.to_csv("t.csv")
    pd.Series(NAMES[Y], np.arange(60)[::-1] * 3, name="team").to_csv("y.csv")
    assert_reads("t.csv", PROBA, Y, NAMES, labels="y.csv")


def test_a_column_may_have_several_roles(cli):
    sites = np.array(["1.1", "1.10", "2", "3", "4", "5"])[np.arange(60) % 6]
    saved(pd.DataFrame({"x": X, "site": sites, "day": range(60), "y": NAMES[Y]}))
    saved(PLAIN.assign(site=sites, day=range(60), y=NAMES[Y]), "p.csv")
    common = {"methods": ["argmax"], "jobs": 0}
    for source in ({"data": "t.csv", "models": ["nbc"]}, {"proba": "p.csv"}):
        results = bench.run(**source, **common, by="site", group="site", drop="day")
        assert set(results.segments()) <= set(sites)
        results = bench.run(**source, **common, by="site", time="day", drop=["day", "site"])
        assert results.segments().tolist() == sites[results.rows()["test"]].tolist()
        results = bench.run(**source, **common, by="y", drop=["day", "site"])
        assert results.segments().tolist() == NAMES[results.labels()].tolist()
    done = cli(
        "calibrate", "--proba=p.csv", "--by=y", "--target=y", "--method=mondrian", "--save=r.json"
    )
    assert "The segments are the labels" in done.stderr


DAYS = np.random.default_rng(1).integers(19000, 20000, 60)
DATES = pd.to_datetime(DAYS, unit="D")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%Y/%m/%d 00:00",
        "%b %d, %Y",
        "%d %B %Y",
        "%d-%b-%y",
    ],
)
def test_a_date_becomes_a_number_of_days(form):
    table = pd.DataFrame({"x": X, "when": ["", *DATES[1:].strftime(form)], "y": Y})
    data = bench.read_data(saved(table))
    np.testing.assert_array_equal(data.X["when"], [np.nan, *DAYS[1:]])
    assert bench.read_data("t.csv", keep="when").X["when"][1] == table["when"][1]


def test_one_file_settles_the_day_and_month_of_another():
    train = saved(pd.DataFrame({"when": DATES.strftime("%m/%d/%Y"), "y": Y}))
    test = write("test.csv", "when,y\n01/02/1970,0\n02/01/1970,1\n")
    assert bench.read_data(train, test=test).X_test["when"].tolist() == [1, 31]
    with pytest.raises(ValueError, match=r"day or the month.*--drop when"):
        bench.read_data(test)


def test_dates_in_memory_are_days_too():
    table, y = pd.DataFrame({"when": DATES}), DAYS > 19500
    assert (
        bench.CautiousClassifier("cart/argmax").fit(table, y).score(table + pd.Timedelta("1h"), y)
        == 1
    )
    assert (
        bench.read_data(saved(table.assign(y=y), "t.parquet")).X["when"].tolist() == DAYS.tolist()
    )


MONTHS = pd.date_range("2023-01-28", periods=20, freq="17D")


@pytest.mark.parametrize(
    "times",
    [
        [f"{day.year}.{day.month}" for day in MONTHS],
        *(MONTHS.strftime(form) for form in ("%d.%m", "%d%m%Y", "%d%m%y")),
        (MONTHS + pd.Timedelta("90D")).strftime("%m.%Y"),
        MONTHS.strftime("%d%m%Y").astype(int),
    ],
)
def test_dates_that_would_sort_wrongly_as_numbers_are_refused(times):
    with pytest.raises(ValueError, match="may be dates"):
        bench.read_data(saved(pd.DataFrame({"x": X[:20], "t": times, "y": Y[:20]})), time="t")


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y%m", "%Y.%m", "%Y-%m", "%b %Y", "%j"])
def test_times_that_sort_rightly_are_taken_and_the_parts_are_told(form, capsys):
    table = pd.DataFrame({"x": X[:20], "t": MONTHS.strftime(form), "y": Y[:20]})[::-1]
    results = bench.run(data=saved(table), time="t", methods=["nbc/argmax"], jobs=0)
    assert results.rows()["test"].max() < results.rows()["train"].min()
    assert "is split by time: train 2" in capsys.readouterr().err


def test_spellings_make_no_new_class_or_category():
    labels = np.array(
        [["Cat", "cat", "cat", " cat"], ["big dog", "big  dog", "BIG DOG", "big dog"]]
    )
    y = np.arange(60) % 2
    table = pd.DataFrame({"x": X, "member": X > 0, "y": labels[y, np.arange(60) // 2 % 4]})
    test = table.assign(member=np.where(X > 0, "TRUE", "FALSE"))
    for train in (saved(table), saved(table, "t.parquet")):
        data = bench.read_data(train, test=saved(test, "test.csv"))
        assert data.y.tolist() == np.take(["cat", "big dog"], y).tolist()
        assert (data.X["member"] == data.X_test["member"]).all()


@pytest.mark.parametrize("labels", [["0117", "117", "038"], ["hid", "hId", "hed", "hEd"]])
def test_codes_stay_apart(labels):
    table = pd.DataFrame({"x": X, "y": np.resize(labels, 60)})
    results = bench.run(data=saved(table, "t.parquet"), methods=["nbc/argmax"], jobs=0)
    assert sorted(results.classes()) == sorted(labels)


def test_a_workbooks_own_row_of_totals_is_left_out():
    book = openpyxl.Workbook()
    for row in (["x", "y"], [1.5, 0], [2.5, 1], [3.5, 1], [7.5, 2]):
        book.active.append(row)
    book.active.add_table(Table(displayName="T", ref="A1:B5", totalsRowCount=1))
    book.save("t.xlsx")
    assert bench.read_data("t.xlsx").y.tolist() == ["0", "1", "1"]


def test_marks_of_missing_numbers_binary_cells_and_escapes():
    data = bench.read_data(write("t.csv", "a,b,y\n.,1,u\n.,#NULL!,v\n2,3,u\n"))
    assert data.X.isna().sum().tolist() == [2, 1]
    table = pd.DataFrame({"raw": [b"\xff", b"a"] * 3, "y": [0, 0, 1] * 2})
    assert bench.read_data(saved(table, "t.parquet")).X["raw"].nunique() == 2
    head = "@attribute s string\n@attribute y {a,b}\n@data\nx,b\n"
    assert bench.read_data(write("t.arff", head + r"'\ud83d\ude00',a")).X["s"][1] == "😀"
    with pytest.raises(bench.InputError, match="row 5"):
        bench.read_data(write("t.arff", head + r"'\ud83d',a"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_summary_names_the_encoding(encoding, capsys):
    Path("t.csv").write_bytes("x,y\n1,café\n2,thé\n".encode(encoding))
    assert bench.read_data("t.csv").y.tolist() == ["café", "thé"]
    assert encoding[-4:] in capsys.readouterr().err.lower()


SETS = PROBA > 0.45


@pytest.mark.parametrize(
    "written",
    [
        lambda names: "|".join(names) or "(none)",
        lambda names: f"c({', '.join(map(json.dumps, names))})" if names else "character(0)",
    ],
)
def test_sets_in_one_column_beside_others(written):
    names = np.array(["None", "a b", "c"])
    cells = [written(names[row].tolist()) for row in SETS]
    table = pd.DataFrame(
        {"id": range(60), "answer": names[RANKS[:, 0]], "chosen": cells, "y": names[Y]}
    )
    assert set(SETS.sum(axis=1)) == {0, 1, 2}
    assert_reads(saved(table), SETS, Y, names, "sets")


def test_costs_whose_corner_names_the_answers_first_are_turned(cli):
    saved(PLAIN.assign(y=NAMES[Y]))
    costs = pd.DataFrame([[0, 1, 1], [20, 0, 20], [1, 1, 0]], NAMES, np.char.upper(NAMES))
    costs.rename_axis(r"true \ predicted").to_csv("plain.csv")
    costs.T.rename_axis(r"predicted \ true").to_csv("turned.csv")
    for path in ("plain.csv", "turned.csv"):
        cli(
            "calibrate",
            "--proba=t.csv",
            f"--costs={path}",
            "--review-cost=0.5",
            "--method=least-cost",
            "--save=r.json",
        )
        answered = bench.load("r.json").predict_set(PROBA).sum(axis=1) == 1
        assert np.array_equal(answered, (PROBA @ costs.to_numpy()).min(axis=1) <= 0.5)
