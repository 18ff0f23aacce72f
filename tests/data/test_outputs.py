import numpy as np
import pandas as pd
import pytest
from samples import probabilities, write

import bench
from bench.data.files.outputs import read_labelled
from bench.data.files.reading import Reading

NAMES = np.array(["zebra", "ant", "moth"])
PROBA, Y = probabilities(60, 3)
TWO, Y_TWO = probabilities(60, 2)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def read_outputs(path, kind="proba", **flags):
    return read_labelled(path, kind, Reading.of(flags))


def table(values, names, **others):
    pd.DataFrame(values, columns=names).assign(**others).to_csv("t.csv", index=False)
    return "t.csv"


def assert_read(outputs, values, y, classes):
    np.testing.assert_allclose(outputs.values, values, atol=1e-12)
    assert (outputs.y.tolist(), outputs.classes) == (list(y), list(map(str, classes)))


def test_outputs_in_every_form_agree():
    proba, y = probabilities(60, 3)
    names = np.array(["zebra", "ant", "moth"])
    frame = pd.DataFrame(proba, columns=names).assign(label=names[y])
    frame.to_csv("plain.csv")
    frame.rename(columns=str.upper).to_csv("upper.csv", sep=";", decimal=",", index=False)
    frame.rename(columns={name: f"p_{name}" for name in names}).to_parquet("prefixed.parquet")
    frame.assign(**{name: np.log(frame[name]) + 900 for name in names}).to_csv(
        "logits.csv", index=False
    )
    np.savez("half.npz", proba=proba.astype(np.float16), y=names[y], classes=names)
    for name in ("plain.csv", "upper.csv", "prefixed.parquet", "logits.csv", "half.npz"):
        outputs = read_outputs(name, "logits" if name == "logits.csv" else "proba")
        np.testing.assert_allclose(outputs.values, proba, atol=1e-3)
        assert (outputs.classes, outputs.y.tolist()) == (list(names), y.tolist())
    with pytest.raises(ValueError, match="row 2: the row sums to"):
        read_outputs("logits.csv", "proba")
    with pytest.raises(ValueError, match="they are probabilities"):
        read_outputs("plain.csv", "logits")
    frame.rename(columns={"ant": "bee"}).to_csv("other.csv", index=False)
    with pytest.raises(ValueError, match="the label 'ant' has no column"):
        read_outputs("other.csv", "proba")
    frame[["moth", "ant", "zebra", "label"]][::-1][:30].to_csv("test.csv", index=False)
    with pytest.warns(UserWarning, match="repeat"):
        results = bench.run(proba="plain.csv", test="test.csv", methods=["argmax"], jobs=0)
    row = results.table.iloc[0]
    assert row["acc"] == (proba.argmax(axis=1) == y)[30:].mean()


def test_digits_of_another_script_are_refused_and_wide_ones_are_read():
    with pytest.raises(ValueError, match="row 2, column 'a'"):
        read_outputs(write("sets.csv", "a,b,y\n\u0661,0,a\n0,1,b\n"), "sets")
    wide = read_outputs(write("sets.csv", "a,b,y\n\uff11,0,a\n0,1,b\n"), "sets")
    assert wide.values.tolist() == [[True, False], [False, True]]


def test_sets_as_one_column():
    with pytest.warns(UserWarning, match="no row's label: b"):
        outputs = read_outputs(write("sets.csv", 'set,y\na|b,a\n"{b, c}",a\n,c\nc,c\n'), "sets")
    assert outputs.values.astype(int).tolist() == [[1, 1, 0], [0, 1, 1], [0, 0, 0], [0, 0, 1]]


def test_sets_as_python_prints_them():
    outputs = read_outputs(
        write("sets.csv", "set,y\n[cat dog],cat\nset(),dog\nCat|Dog,cat\n"), "sets"
    )
    assert outputs.values.astype(int).tolist() == [[1, 1], [0, 0], [1, 1]]


@pytest.mark.parametrize("form", ["p_{}", "{}_score", "P({})", "p{}", ".pred_{}.x"])
@pytest.mark.parametrize("classes", [NAMES, np.array([0, 1, 10]), np.array([-1, 0.5, 1])], ids=str)
def test_only_columns_with_the_shared_affix_are_classes(form, classes):
    side = {"fold": Y % 2, "weight": PROBA[:, 0], "pred": classes[Y], "note": "a"}
    path = table(np.log(PROBA), [form.format(name) for name in classes], **side, y=classes[Y])
    names = [str(name).removesuffix(".0") for name in classes]
    assert_read(read_outputs(path, "logits"), PROBA, Y, names)


def test_a_logit_that_is_no_rows_label_stops_until_a_flag_settles_it():
    path = table(np.log(PROBA) + 3, NAMES, margin=np.linspace(-4, 3, 60), y=NAMES[Y])
    with pytest.raises(ValueError, match=r"'margin' is no row's label.*--keep margin"):
        read_outputs(path, "logits")
    assert len(read_outputs(path, "logits", keep="margin").classes) == 4
    assert_read(read_outputs(path, "logits", drop="margin"), PROBA, Y, NAMES)
    settled = read_outputs(path, "logits", classes=NAMES[::-1])
    assert_read(settled, PROBA[:, ::-1], 2 - Y, NAMES[::-1])
    path = table(np.log(PROBA) + 3, NAMES, amount=np.linspace(10.5, 900, 60), y=NAMES[Y])
    assert_read(read_outputs(path, "logits"), PROBA, Y, NAMES)


def test_sums_tell_a_class_with_no_rows_from_a_side_column(capsys):
    y = np.where(PROBA[:, 0] > PROBA[:, 1], 0, 1)
    assert_read(read_outputs(table(PROBA, NAMES, y=NAMES[y])), PROBA, y, NAMES)
    assert "taken as a class: moth" in capsys.readouterr().err
    path = table(PROBA, NAMES, best=PROBA.max(axis=1), tiny=0.004, fold=Y + 1, y=NAMES[Y])
    assert_read(read_outputs(path), PROBA, Y, NAMES)
    assert "side columns: best, tiny, fold" in capsys.readouterr().err


def test_only_the_label_that_has_no_column_is_named():
    y = np.append(NAMES[Y[:-1]], "zebra.")
    with pytest.raises(ValueError, match=r"the label 'zebra\.' has no column"):
        read_outputs(table(PROBA, np.char.add("p_", NAMES), y=y))


def test_two_families_of_columns_are_refused_until_one_is_named():
    path = table(np.hstack([TWO, TWO[:, ::-1]]), ["a_0", "a_1", "b_0", "b_1"], y=Y_TWO)
    with pytest.raises(ValueError, match=r"both 'a_0' and 'b_0'.*--classes"):
        read_outputs(path)
    assert_read(read_outputs(path, classes=["a_0", "a_1"]), TWO, Y_TWO, [0, 1])


def test_columns_whose_names_say_nothing_go_by_the_order_of_classes():
    path = table(TWO[:, ::-1], ["good", "bad"], y=Y_TWO)
    with pytest.raises(ValueError, match=r"has no column.*--classes"):
        read_outputs(path)
    assert_read(read_outputs(path, classes=["bad", "good"]), TWO, Y_TWO, [0, 1])


def test_arrays_and_lists_with_their_labels_apart():
    np.save("p.npy", PROBA)
    np.save("y.npy", Y.astype(np.uint16)[:, None])
    np.save("hot.npy", np.eye(3)[Y])
    np.savetxt("y.txt", Y)
    pd.DataFrame({"id": range(60), "kind": Y}).to_csv("y.csv", index=False)
    for labels in ("y.npy", "hot.npy", "y.txt"):
        assert_read(read_outputs("p.npy", labels=labels), PROBA, Y, range(3))
    assert_read(read_outputs("p.npy", labels="y.csv", target="kind"), PROBA, Y, range(3))
    names = np.char.add("the ", NAMES)
    for header in ("", "kind\n"):
        write("names.txt", header + "\n".join(names[Y]))
        assert_read(read_outputs("p.npy", labels="names.txt", classes=names), PROBA, Y, names)
    np.savetxt("all.txt", np.column_stack([Y, PROBA]))
    assert_read(read_outputs("all.txt", no_header=True, target=1), PROBA, Y, range(3))
    pd.DataFrame({"id": range(60), "p": list(PROBA), "y": Y}).to_parquet("list.parquet")
    assert_read(read_outputs("list.parquet"), PROBA, Y, range(3))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (Y[:50], "has 60 rows, but"),
        ([0, *Y], "no header"),
        (["kind", *NAMES[Y[1:]]], "a label is missing"),
        (["y", *Y[:9], "", *Y[10:]], "row 11: the label is missing"),
        (Y + 1, "the label '3' has no column.*--classes"),
    ],
)
def test_labels_that_do_not_fit_their_rows_are_refused(lines, message):
    np.save("p.npy", PROBA)
    with pytest.raises(ValueError, match=message):
        read_outputs("p.npy", labels=write("y.txt", "\n".join(map(str, lines))))
    with pytest.raises(ValueError, match="--labels"):
        read_outputs("p.npy")


@pytest.mark.parametrize(
    ("column", "classes", "flags"),
    [
        ("y_prob", ["0", "1"], {}),
        ("score", ["-1", "1"], {}),
        ("score", ["False", "True"], {}),
        ("p0", ["1", "0"], {}),
        ("P(ham)", ["spam", "ham"], {}),
        ("p_not_spam", ["spam", "not_spam"], {}),
        ("score", ["spam", "ham"], {"classes": ["spam", "ham"]}),
    ],
)
def test_one_column_is_for_the_positive_class(column, classes, flags):
    y = np.array(classes)[Y_TWO]
    for kind, values in {"proba": TWO[:, 1], "logits": np.log(TWO[:, 1] / TWO[:, 0])}.items():
        path = table(values, [column], note="a", y=y)
        assert_read(read_outputs(path, kind, **flags), TWO, Y_TWO, classes)


@pytest.mark.parametrize(
    ("values", "y", "message"),
    [
        (TWO[:, 1], NAMES[Y_TWO], "NEGATIVE POSITIVE"),
        (TWO[:, 1], Y, "only for two classes"),
        (TWO[:, 1] * 100, Y_TWO, "column 'score': the value is above 1"),
        (TWO[:, 1] - 0.5, Y_TWO, "column 'score': the value is negative.*--logits"),
    ],
)
def test_one_column_that_is_in_doubt_is_refused(values, y, message):
    with pytest.raises(ValueError, match=message):
        read_outputs(table(values, ["score"], y=y))


def test_logits_are_advised_only_for_a_negative_value():
    with pytest.raises(ValueError, match="Normalise") as refusal:
        read_outputs(table(PROBA * 0.8, NAMES, y=NAMES[Y]))
    assert "logits" not in str(refusal.value)


def test_a_label_is_the_same_number_in_any_spelling():
    y = np.array(["1.000e+00", "2.50", "+3"])[Y]
    assert_read(read_outputs(table(PROBA, ["01", "2.5", "3.0"], y=y)), PROBA, Y, [1, "2.50", "+3"])


SET_WRITERS = {
    "mask": lambda row: str(row.astype(int).tolist()),
    "NumPy's mask": str,
    "mask of floats": lambda row: str(row.astype(float)),
    "bits": lambda row: "".join(map(str, row.astype(int))),
    "bars": lambda row: "|".join(map(str, np.flatnonzero(row))),
    "NumPy's scalars": lambda row: str(list(np.flatnonzero(row))),
    "array": lambda row: repr(np.flatnonzero(row)),
    "set": lambda row: str(set(np.flatnonzero(row).tolist())),
}


@pytest.mark.parametrize("form", SET_WRITERS)
@pytest.mark.parametrize(("proba", "y"), [(PROBA, Y), (TWO, Y_TWO)], ids=["three", "two"])
def test_sets_in_one_cell(form, proba, y):
    sets = proba > 0.25
    sets[0] = False
    path = table(list(map(SET_WRITERS[form], sets)), ["set"], y=y)
    assert_read(read_outputs(path, "sets"), sets, y, range(sets.shape[1]))


def test_sets_as_parquet_lists():
    sets = PROBA > 0.25
    for cells in (list(sets), [np.flatnonzero(row) for row in sets]):
        pd.DataFrame({"id": range(60), "set": cells, "y": Y}).to_parquet("sets.parquet")
        assert_read(read_outputs("sets.parquet", "sets"), sets, Y, range(3))


@pytest.mark.parametrize(
    ("cells", "y", "message"),
    [
        (["[0, 1]", "[1, 0]"], [0, 1], "masks or lists"),
        (["[1, 1]", "[1, 0, 1]"], [0, 1], "one length"),
        (["[1, 1]", "[1, 0]"], ["a", "b"], "--classes"),
        (["x|z", "x"], ["a", "b"], "hold x, z, but the classes are a, b"),
        (["[0 2 ... 8]", "[2]"], [0, 2], "in full"),
    ],
)
def test_sets_that_are_in_doubt_are_refused(cells, y, message):
    with pytest.raises(ValueError, match=message):
        read_outputs(table(cells, ["set"], y=y), "sets")


@pytest.mark.parametrize(("labels", "index"), [(NAMES[Y], False), (NAMES[Y], True), (Y, True)])
def test_labels_as_pandas_writes_a_series(labels, index):
    classes = NAMES if labels.dtype.kind == "U" else range(3)
    pd.Series(labels).to_csv("y.csv", index=index)
    assert_read(read_outputs(table(PROBA, classes), labels="y.csv"), PROBA, Y, classes)
