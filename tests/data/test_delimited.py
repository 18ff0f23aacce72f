import csv
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import write

import bench

PIECES = [
    "a",
    "Zoë",
    "é",
    ",",
    ";",
    "\t",
    "|",
    '"',
    '""',
    "\n",
    "\r\n",
    " ",
    "'",
    "\\",
    "#",
    "€",
    "1",
]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]


def awkward_text(rng):
    """It ends in a mark of its own, as texts that differ only in spacing are one category."""
    return "x" + "".join(rng.choices(PIECES, k=rng.randint(0, 8))) + f"!{rng.randrange(999)}z"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(150))
def test_any_valid_csv_comes_back_as_it_was_written(seed):
    rng = random.Random(seed)
    n_rows = rng.randint(4, 30)
    columns = {}
    for number in range(rng.randint(1, 5)):
        name = f"c{number}{awkward_text(rng) if rng.random() < 0.3 else ''}"
        if rng.random() < 0.5:
            cells = [rng.choice([awkward_text(rng), "xz", None]) for _ in range(n_rows)]
        else:
            cells = [
                rng.choice([rng.gauss(0, 1e3), rng.randint(-9, 9), None]) for _ in range(n_rows)
            ]
        columns[name] = cells
    y = [["u, v", 'w"x\ny'][row % 2] for row in range(n_rows)]
    dialect = {
        "delimiter": rng.choice(",,;\t|"),
        "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
        "lineterminator": rng.choice(["\n", "\r\n"]),
    }
    with open("t.csv", "w", newline="", encoding=rng.choice(ENCODINGS)) as file:
        writer = csv.writer(file, **dialect)
        writer.writerow([*columns, "kind"])
        writer.writerows(zip(*columns.values(), y, strict=True))

    data = bench.read_data("t.csv")
    assert data.y.tolist() == y
    assert data.X.astype(object).where(data.X.notna(), None).to_dict("list") == columns


@pytest.mark.slow
def test_a_cell_can_be_long_and_can_look_like_rows():
    cells = ["w" * 9_000_000, "1,2,a\n3,4,b\n5,6,a", "short"]
    pd.DataFrame({"x": [1, 2, 3], "text": cells, "y": list("aba")}).to_csv("t.csv", index=False)
    assert bench.read_data("t.csv").X["text"].tolist() == cells


def test_a_blank_line_under_the_header_leaves_it_the_header():
    text = "colour,doors,y\n\nred,two,keep\nblue,4,sell\nred,2,keep\nblue,5,sell\n"
    with pytest.warns(UserWarning, match="row 3, column 'doors'"):
        data = bench.read_data(write("t.csv", text.replace(",5,", ",5more,")))
    assert (list(data.X), len(data.y)) == (["colour", "doors"], 4)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,p q,a\n-2,r,b\n3,r,a\n",
        '1.5 "p q" a\n-2 r b\n3 r a\n',
        '  1.5   "p q"  a \n -2     r\tb\n  3     r      a\n',
    ],
)
def test_a_file_with_no_header(text):
    Path("t.data").write_text(text)
    data = bench.read_data("t.data", no_header=True)
    assert data.X.to_dict("list") == {"1": [1.5, -2, 3], "2": ["p q", "r", "r"]}
    assert data.y.tolist() == ["a", "b", "a"]
    with pytest.raises(ValueError, match="--no-header"):
        bench.read_data("t.data")


def test_another_encoding_is_named():
    Path("t.csv").write_bytes("x,y\n1,кот\n2,пёс\n3,кот\n".encode("cp1251"))
    assert bench.read_data("t.csv", encoding="cp1251").y.tolist() == ["кот", "пёс", "кот"]
    for wrong in ("utf-8", "no-such"):
        with pytest.raises(ValueError, match=f"--encoding {wrong}"):
            bench.read_data("t.csv", encoding=wrong)


def test_test_labels_of_which_none_is_known_are_refused():
    train = write("train.csv", "x,y\n1,rich\n2,poor\n")
    with pytest.raises(ValueError, match="No test label"):
        bench.read_data(train, test=write("test.csv", "x,y\n1,rich.\n2,poor.\n"))
    with pytest.raises(ValueError, match="No test label"):
        bench.run(data=(np.eye(2), [0, 1]), test=(np.eye(2), ["a", "b"]))


@pytest.mark.parametrize("first", ["38,176,u", "38,176,rare", "0.5,160.25,7"])
def test_a_first_row_of_rising_numbers_is_no_header(first):
    rows = [f"{n % 70},{150 + n % 40},{'uv'[n < 300]}" for n in range(400)]
    with pytest.raises(ValueError, match="no header"):
        bench.read_data(write("t.csv", "\n".join([first, *rows])))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_header_may_name_a_value_of_its_column():
    rows = "".join(f"call me at {n},{'ham' if n % 2 else 'spam'}\n" for n in range(20))
    assert len(bench.read_data(write("t.csv", "text,spam\n" + rows)).y) == 20
    board = write("t.csv", "x,o,y\n" + "x,x,win\no,o,loss\n" * 5)
    with pytest.raises(ValueError, match="--target"):
        bench.read_data(board)
    assert len(bench.read_data(board, target="y").y) == 10


@pytest.mark.parametrize("labels", [["'+'", "'-'"], ["'+a", "+a"]])
def test_an_apostrophe_that_bench_cannot_have_written_stays(labels):
    data = bench.read_data(write("t.csv", f"x,y\n1,{labels[0]}\n2,{labels[1]}\n"))
    assert data.y.tolist() == labels
    assert data.X["x"].dtype == np.int64
