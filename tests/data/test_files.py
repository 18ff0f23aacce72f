import gzip
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import write
from sklearn.datasets import load_diabetes

import bench
from bench.data.files import size_limits

CLEAN = "width,weight,colour,kind\n1.5,1200.25,red,NA\n2.25,,blé,None\n-0.5,3,red,1\n4,5.5,,1\n"
FRAME = pd.DataFrame(
    {
        "width": [1.5, 2.25, -0.5, 4],
        "weight": [1200.25, None, 3, 5.5],
        "colour": ["red", "blé", "red", None],
        "kind": ["NA", "None", "1", "1"],
    }
)
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200").encode(),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"').encode(),
    "title": ("Plants, 2024,,\n\n" + CLEAN).encode(),
    "empty rows": CLEAN.replace("\n2", "\n\n,,,\n2").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "trailing commas": CLEAN.replace("\n", ",,\n").encode(),
    "upper case": CLEAN.replace("kind", "KIND").encode(),
    "index": FRAME.to_csv().encode(),
    "float label": CLEAN.replace("red,1", "red,1.0").encode(),
    "spaces before quotes": CLEAN.replace("red", ' "red"').encode(),
    "some trailing commas": CLEAN.replace("NA\n", "NA,,\n").encode(),
    "doubled returns": CLEAN.replace("\n", "\r\r\n").encode(),
    "row names": "width,weight,colour,kind\nw,1.5,1200.25,red,NA\nx,2.25,,blé,None\n"
    "y,-0.5,3,red,1\nz,4,5.5,,1\n".encode(),
    "missing marker": CLEAN.replace("2.25,,", "2.25,N/A,").encode(),
}


def assert_is_the_table(path):
    data = bench.read_data(path, target="kind")
    np.testing.assert_array_equal(data.X[["width", "weight"]], FRAME[["width", "weight"]])
    assert data.X["colour"].fillna("").tolist() == ["red", "blé", "red", ""]
    assert (data.X.shape[1], data.y.tolist()) == (3, ["NA", "None", "1", "1"])


@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it(form):
    Path("plants.csv").write_bytes(SAVED[form])
    assert_is_the_table("plants.csv")


def test_other_formats():
    FRAME.to_excel("plants.xlsx", startrow=2, startcol=1)
    FRAME.set_axis([9, 7, 5, 3]).to_parquet("plants.parquet")
    Path("plants.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    head = (
        "% note\n@RELATION p\n@attribute  width REAL \n"
        "@attribute 'weight' numeric\n@attribute colour{red, 'blé'}\n"
    )
    write(
        "plants.arff",
        head
        + "@attribute kind {NA,None,1} \n@data\n"
        + CLEAN.partition("\n")[2].replace(",,", ", ?,"),
    )
    for suffix in ("xlsx", "parquet", "csv.gz", "arff"):
        assert_is_the_table(f"plants.{suffix}")


MANY = "a,b,y\n" + "".join(f"{n / 7},{n % 5},{'xy'[n % 2]}\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MANY + "oops,1,x\n", "row 42, column 'a': 'oops' is not a number"),
        (MANY + "1,1,\n", "row 42, column 'y': the label is missing"),
        (MANY + "1,inf,x\n", "row 42, column 'b': the value is infinite"),
        (MANY + "1,2,3,x\n", "row 42: it has 4 cells"),
        (MANY + "1,x\n", "row 42: it has 2 cells"),
        (MANY + MANY, "row 42: this row repeats the header"),
        (MANY.replace(",0,x", ',0,"x', 1), "row 2: a quotation mark"),
        ('a,y\n"1,234",x\n"2,345",y\n', "row 2, column 'a'.*decimal mark or a thousands"),
        (MANY.partition("\n")[2], "no header"),
        ("a;y\n950;x\n1.200;y\n", "row 3, column 'a'.*decimal mark or a thousands"),
        ("a,a,y\n1,2,x\n", "more than once"),
        ("y,a\n" + "".join(f"1,{n / 7}\n" for n in range(40)), "continuous"),
        ("a,y\n1,x\n2,x\n", "at least two"),
        ("x,y\n12%,a\n15,b\n", "row 3, column 'x'.*% sign"),
        ("p,q,a\nr,q,b\np,s,a\nr,s,b\n", "no header.*--no-header"),
        ("a,b,\n" + MANY.partition("\n")[2], "no header"),
        (MANY + '1,2,"x\n3,4,y\n', "row 42: a quotation mark"),
        ("", "empty"),
        ("a,y\n", "no rows"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_place(text, message):
    with pytest.raises(ValueError, match=message):
        bench.read_data(write("table.csv", text))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "arff", "csv.gz", "csv"])
def test_a_damaged_file_is_refused(suffix):
    Path(f"table.{suffix}").write_bytes(b"PK\x03\x04\0\0 nonsense")
    with pytest.raises(ValueError, match="table"):
        bench.read_data(f"table.{suffix}")


def test_limits(monkeypatch):
    monkeypatch.setattr(size_limits, "MOST_ROWS", 30)
    with pytest.raises(ValueError, match="too many rows"):
        bench.read_data(write("long.csv", MANY))
    monkeypatch.setattr(size_limits, "MOST_BYTES", 10_000)
    Path("bomb.csv.gz").write_bytes(gzip.compress(bytes(100_000)))
    with zipfile.ZipFile("bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(100_000))
    for name in ("bomb.csv.gz", "bomb.xlsx"):
        with pytest.raises(ValueError, match="once decompressed"):
            bench.read_data(name)


def test_test_rows_that_repeat_training_rows_get_a_warning():
    write("table.csv", MANY)
    with pytest.warns(UserWarning, match="40 of 40 test rows repeat"):
        bench.run(data="table.csv", test="table.csv", methods=["nbc/argmax"], jobs=0)


def test_several_files_are_several_datasets():
    files = [write(f"{folder}/data.csv", MANY) for folder in "ab"]
    assert bench.run(data=files, methods=["nbc/argmax"], jobs=0).table["dataset"].tolist() == list(
        map(str, files)
    )


def test_a_wide_title_a_repeating_index_and_labels_with_decimal_commas():
    data = bench.read_data(
        write("a.csv", "Iris;Fisher;1936\n\n;a;y\n0;1,5;0,0000\n1;2,5;1\n0;3,5;0\n")
    )
    assert (data.X.to_dict("list"), data.y.tolist()) == ({"a": [1.5, 2.5, 3.5]}, ["0", "1", "0"])


def test_a_headerless_workbook_and_a_whole_number_measurement_are_refused():
    pd.read_csv(write("table.csv", MANY))[1:].to_excel("table.xlsx", header=False, index=False)
    with pytest.raises(ValueError, match="no header"):
        bench.read_data("table.xlsx")
    with pytest.raises(ValueError, match="continuous"):
        bench.run(data=load_diabetes(return_X_y=True))
