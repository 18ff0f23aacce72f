import numpy as np
import openpyxl
import pandas as pd
import pytest
from samples import write

import bench

HEAD = "@relation r % why\n@attribute n numeric\n@attribute 'g h' {u, 'v, w', '?'} % c\n"
HEAD += "@attribute s string\n@attribute y {a,b}\n@data\n"


def cells(data):
    return data.X.astype(object).where(data.X.notna(), None).values.tolist()


def test_arff_follows_wekas_rules():
    rows = r"""
        1, u, 007, a % checked, 'twice
        ?, 'v, w', '50% \'off\'\n\\!', b
        3 '?' "it's" a
        {0 4, 2 'x, y', 3 b}
        {1 ?, 2 ?}
    """
    data = bench.read_data(write("t.arff", HEAD + rows))
    assert cells(data) == [
        [1, "u", "007"],
        [None, "v, w", "50% 'off'\n\\!"],
        [3, "?", "it's"],
        [4, "u", "x, y"],
        [0, None, None],
    ]
    assert data.y.tolist() == list("ababa")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,x,s,a", "row 7, column 'g h': 'x' is not among the declared"),
        ("1,u,s,a,{2}", "row 7: the row has a weight"),
        ("{2 s}, {2}", "row 7: the row has a weight"),
        ("1,u,a", "row 7: it has 3 cells"),
        ("1,u,'s,a", "row 7: .*quotation mark"),
        ("{9 1}", "row 7: .*attribute's number"),
        ("{0 1}", "row 7: .*no value for the text 's'"),
    ],
)
def test_a_bad_arff_row_is_refused(row, message):
    with pytest.raises(ValueError, match=message):
        bench.read_data(write("t.arff", HEAD + row))


def test_a_declared_class_with_no_rows_is_kept_with_a_warning_unless_classes_says_otherwise():
    path = write("t.arff", HEAD.replace("{a,b}", "{a,ghost,b}") + "1,u,s,a\n2,u,s,b")
    with pytest.warns(UserWarning, match="no rows: ghost"):
        assert bench.read_data(path).classes == ["a", "ghost", "b"]
    assert bench.read_data(path, classes=["b", "a"]).classes == ["b", "a"]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, first in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "old" else "visible"
        for row in (["x", "y"], [first, "a"], [0.5, "b"]):
            sheet.append(row)
    book.active = len(sheets) - 1
    book.save("t.xlsx")
    return "t.xlsx"


def test_a_hidden_sheet_is_read_only_by_name():
    path = workbook(old=1, new=2, next=3)
    firsts = [bench.read_data(path, sheet=name).X["x"][0] for name in (None, "old", "next")]
    assert firsts == [2, 1, 3]
    with pytest.raises(ValueError, match="Did you mean 'next'"):
        bench.read_data(path, sheet="nxt")


def test_a_formula_with_no_stored_value_is_refused():
    with pytest.raises(ValueError, match="cell A2: the formula has no stored value"):
        bench.read_data(workbook(new="=1+1"))


def test_features_in_a_list_column_or_an_array():
    X = np.random.default_rng(0).random((6, 3))
    y = [0, 1] * 3
    pd.DataFrame({"v": list(X), "y": y}).to_parquet("t.parquet")
    np.save("X.npy", X)
    np.save("y.npy", y)
    for data in (bench.read_data("t.parquet"), bench.read_data("X.npy", labels="y.npy")):
        assert np.array_equal(data.X, X)
        assert data.y.tolist() == list("010101")
    pd.DataFrame({"v": [[1, 2], [3]], "y": [0, 1]}).to_parquet("t.parquet")
    with pytest.raises(ValueError, match="row 2, column 'v'"):
        bench.read_data("t.parquet")
