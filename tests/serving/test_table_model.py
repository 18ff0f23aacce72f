import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from samples import ROOT, plugin, write
from sklearn.preprocessing import FunctionTransformer

import bench

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def patients(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n_rows)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(40 * y + rng.integers(99, size=n_rows), "D")
    columns = {
        "patient_id": [f"P{seed}-{n}" for n in range(n_rows)],
        "age": rng.normal(50 + 8 * y, 9).round(1),
        "oxygen": [f"{own}%" for own in 97 - 2 * y - rng.integers(5, size=n_rows)],
        "ward": np.take(["1", "2", "icu"], (y + (rng.random(n_rows) < 0.4)) % 3),
        "seen": days.strftime("%d/%m/%Y"),
        "smoker": rng.random(n_rows) < 0.2 + 0.2 * y,
        "diagnosis": np.take(["cold", "flu", "pneumonia"], y),
    }
    return pd.DataFrame(columns)


@pytest.fixture
def model():
    patients().to_csv("train.csv", index=False)
    trained = bench.TableModel.train("logistic/lac:epsilon=0.1", "train.csv", calibration=0.4)
    trained.save("model")
    return trained


def rewritten(change):
    with zipfile.ZipFile("model") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    about = json.loads(members["model.json"])
    change(about, members)
    with zipfile.ZipFile("model", "w") as archive:
        for name, content in (members | {"model.json": json.dumps(about)}).items():
            archive.writestr(name, content)


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        *(f"{name}/lac" for name in ("nbc", "cart", "lda", "knn", "svm", "mlp:max_iter=20")),
        "forest:n_estimators=5,max_depth=2|4/maximality",
        "sklearn.ensemble.HistGradientBoostingClassifier:max_iter=3/utility",
        "stack:folds=2/ndc",
        "cv-plus:rule=(lac:epsilon=0.05)",
        "mondrian:rule=(lac:epsilon=0.2)",
        "eclair+grid",
        "eknn/hurwicz",
        "nn-ratio/conformal",
        "ncc",
        "credal-tree",
        "cautious-forest",
    ],
)
def test_the_commands_give_the_sets_of_the_classifier(cli, method):
    train, new = patients(150), patients(60, 1)
    train.to_csv("train.csv", index=False)
    new.drop(columns="diagnosis").iloc[:, ::-1].to_csv("new.csv", index=False, sep=";")
    new.to_excel("labelled.xlsx", index=False)
    cross = 3 if "cv-plus" in method else None
    flags = [f"--method={method}", "--by=ward", *["--cross=3"] * bool(cross)]
    done = cli("calibrate", "--data=train.csv", *flags, "--save=model")
    assert done.returncode == 0 and "--trust" not in done.stderr, done.stderr
    done = cli("predict", "model", "--data=new.csv", "--explain", "--out=sets.csv")
    assert done.returncode == 0, done.stderr

    def by_hand(rows):
        days = (pd.to_datetime(rows["seen"], dayfirst=True) - pd.Timestamp(0)).dt.days
        shares = rows["oxygen"].str.strip("%").astype(float) / 100
        return rows.assign(seen=days, oxygen=shares).astype({"smoker": str}).iloc[:, 1:-1]

    classifier = bench.CautiousClassifier(method, random_state=0, cross=cross, by="ward")
    sets = classifier.fit(by_hand(train), train["diagnosis"]).predict_set(by_hand(new))
    written = pd.read_csv("sets.csv")
    assert (written[classifier.classes_].to_numpy(bool) == sets).all()
    assert written["patient_id"].equals(new["patient_id"])
    scored = cli("score", "--rule=model", "--data=labelled.xlsx").stdout.split()
    expected = bench.score(new["diagnosis"], sets, classes=classifier.classes_)["u65"]
    assert scored[scored.index("u65") + 1] == f"{expected:.4f}"


@pytest.mark.slow
def test_the_cnn_is_saved_as_its_weights():
    pytest.importorskip("torch")
    pixels = pd.DataFrame(np.random.default_rng(0).random((30, 784)) * 255).add_prefix("pixel")
    model = bench.TableModel.train("cnn:epochs=1/ndc", pixels.assign(y=["a", "b"] * 15))
    model.save("model")
    assert bench.TableModel.load("model").explain(pixels).equals(model.explain(pixels))


@pytest.mark.slow
def test_a_row_alone_is_read_as_in_a_batch(model):
    """Alone, a ward looks like a number, and a date could have its month first."""
    new = patients(40, 1).drop(columns="diagnosis")
    together = model.p_values(new)
    loaded = bench.TableModel.load("model")
    for row in range(len(new)):
        new[row : row + 1].to_csv("one.csv", index=False)
        assert loaded.p_values("one.csv") == pytest.approx(together[row : row + 1])


def test_other_spellings_give_the_same_sets(model):
    new = patients(40, 1)
    respelt = new.rename(columns=str.upper).assign(
        SEEN=pd.to_datetime(new["seen"], dayfirst=True),
        WARD=new["ward"].str.upper(),
        SMOKER=new["smoker"].map({True: "TRUE", False: "FALSE"}),
        OXYGEN=new["oxygen"].str.strip("%").astype(float) / 100,
        NOTES=[["free", "text"]] * 40,
    )
    assert model.explain(respelt).equals(model.explain(new))
    assert model.check(respelt).table.equals(model.check(new).table)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows.drop(columns="age"), "lacks features .* age"),
        (lambda rows: rows.assign(**dict.fromkeys(rows.columns[1:])), "no feature has a value"),
        (lambda rows: rows.assign(age="old"), "not a number"),
        (lambda rows: rows.assign(oxygen=95), "no % signs"),
        (lambda rows: rows.assign(oxygen="0.9"), "no % signs"),
        (lambda rows: rows.assign(age="0.5%"), "has % signs"),
        (lambda rows: rows.assign(age="50%"), "has % signs"),
        (lambda rows: rows.assign(seen="03.04.2024"), "day or the month"),
    ],
)
def test_new_rows_that_cannot_be_read_alike_are_refused(model, change, words):
    with pytest.raises(bench.InputError, match=words):
        model.predict_set(change(patients(5, 1)))


def test_a_new_category_is_named_and_blank_columns_are_missing(model):
    with pytest.warns(UserWarning, match="'ward' has values .*: day"):
        sets = model.predict_set(patients(5, 1).assign(ward="day", age=None, seen=None))
    assert sets.shape == (5, 3)


def test_pooled_tables_train_as_one(model):
    rows = patients()
    rows[:200].to_csv("one.csv", index=False)
    rows[200:].iloc[:, ::-1].to_parquet("two.parquet", index=False)
    pooled = bench.TableModel.train(model.method, ["one.csv", "two.parquet"], calibration=0.4)
    assert pooled.p_values(patients(20, 1)) == pytest.approx(model.p_values(patients(20, 1)))


def test_groups_are_recalled_and_copies_need_none():
    rows = patients().drop(columns="patient_id")
    copied = bench.TableModel.train("lac:epsilon=0.2", pd.concat([rows, rows], ignore_index=True))
    assert copied.check(patients(50, 1)).table["rows"][0] == 50
    grouped = bench.TableModel.train(
        "lac:epsilon=0.2", rows.assign(family=np.arange(300) // 3), group="family"
    )
    assert grouped.check(patients(50, 1).assign(family=np.arange(50) // 5)).table["rows"][0] == 10


def test_a_file_that_would_run_code_is_refused(model):
    def plant(about, members):
        members["model.skops"] = skops.io.dumps([FunctionTransformer(os.mkdir), None, []])

    rewritten(plant)
    with pytest.raises(bench.InputError, match=r"could run code: \w+\.mkdir"):
        bench.TableModel.load("model")


def test_the_file_holds_no_pickle(model):
    with (
        zipfile.ZipFile("model") as outer,
        zipfile.ZipFile(io.BytesIO(outer.read("model.skops"))) as inner,
    ):
        assert outer.namelist() == ["model.json", "rule.json", "model.skops"]
        for name in set(inner.namelist()) - {"schema.json"}:
            np.load(inner.open(name), allow_pickle=False)


def test_other_libraries_are_named_and_other_answers_refused(model):
    rewritten(lambda about, _: about["libraries"].update(sklearn="0.1"))
    with pytest.warns(UserWarning, match=r"other libraries: sklearn 0.1 \(here"):
        bench.TableModel.load("model")
    rewritten(lambda about, _: about["answers"][0].reverse())
    with pytest.raises(bench.InputError, match="does not answer here as it did"):
        bench.TableModel.load("model")
    rewritten(lambda about, _: about.update(version=2))
    with pytest.raises(bench.InputError, match="Upgrade"):
        bench.TableModel.load("model")


def test_wrong_files_are_named(cli, model):
    model.rule.save("rule.json")
    Path("cut").write_bytes(Path("model").read_bytes()[:-99])
    patients().to_excel("book.xlsx")
    for file, source, words in [
        ("rule.json", "--data=train.csv", "rule with no model"),
        ("model", "--proba=train.csv", "takes a table"),
        ("cut", "--data=train.csv", "damaged"),
        ("book.xlsx", "--data=train.csv", "no saved model"),
    ]:
        done = cli("predict", file, source)
        assert done.returncode == 2 and words in done.stderr
    assert cli("calibrate", "--data=train.csv", "--method=lac", "--save=train.csv").returncode == 2
    with pytest.raises(bench.InputError, match=r"TableModel\.load"):
        bench.load("model")


def test_a_plugins_model_opens_with_its_plugin(cli):
    code = """
    class Even:
        def fit(self, X, y): self.k = y.max().item() + 1
        def predict_proba(self, X): return np.full((len(X), self.k), 1 / self.k)
    @bench.model
    def even(): return Even()
    """
    plugin("mine.py", code)
    patients().to_csv("train.csv", index=False)
    cli("calibrate", "--data=train.csv", "--method=even/ndc", "--plugin=mine.py", "--save=model")
    assert "--plugin" in cli("predict", "model", "--data=train.csv").stderr
    assert cli("predict", "model", "--data=train.csv", "--plugin=mine.py").returncode == 0


def test_a_model_of_format_1_gives_the_sets_that_it_gave():
    folder = ROOT / "tests/fixtures/model-v1"
    if not sklearn.__version__.startswith("1.9"):
        pytest.skip("it was saved with scikit-learn 1.9")
    expected = pd.read_csv(folder / "rows.csv")
    labels = bench.TableModel.load(folder / "forest.model").predict_labels(folder / "rows.csv")
    assert ["|".join(own) or "(none)" for own in labels] == expected["set"].tolist()


def test_read_data_reads_unlabelled_rows():
    patients().to_csv("train.csv", index=False)
    patients().drop(columns="diagnosis").to_csv("all.csv", index=False)
    write("two.csv", "".join(Path("all.csv").read_text().splitlines(True)[:3]))
    data = bench.read_data("train.csv")
    alone, alike = bench.read_data("all.csv", labelled=False), bench.read_data("two.csv", like=data)
    assert alone.y is None and alone.X.equals(data.X)
    assert alike.y is None and alike.X.equals(data.X[:2])
    assert (bench.read_data("train.csv", like=data).y == data.y).all()


@pytest.mark.parametrize(
    ("trained", "separator", "clear", "doubtful"),
    [("4.445,54", "\t", "4,500", "4.500"), ("4,445.54", ";", "4.500", "4,500")],
)
def test_a_lone_row_is_read_with_the_training_table_s_decimal_mark(
    trained, separator, clear, doubtful
):
    def table(*lines):
        return write("t.csv", "\n".join(separator.join(line) for line in ["xny", *lines]))

    rows = [(trained.replace("54", str(n)), str(n % 7), "ab"[n % 2]) for n in range(10, 50)]
    train = bench.read_data(table(*rows))
    assert bench.read_data(table((clear, "3", "a")), like=train).X["x"][0] == 4.5
    with pytest.raises(bench.InputError, match="thousands separator"):
        bench.read_data(table((doubtful, "3", "a")), like=train)


def test_new_rows_may_have_blank_new_or_renamed_labels(model, cli):
    new = patients(30, 1)
    blank = bench.read_data(new.assign(diagnosis=""), like=bench.read_data("train.csv"))
    assert (len(blank.X), blank.y) == (30, None)
    renamed = new.drop(columns="diagnosis").assign(found="gout")
    assert model.check(renamed, target="found", unknown=["gout"]).broken

    new.to_csv("new.csv", index=False)
    cli("predict", "model", "--data=new.csv", "--names", "--out=sets.csv")
    assert cli("score", "--rule=model", "--sets=sets.csv").returncode == 0
    done = cli("predict", "model", "--data=new.csv", "--out=x.csv", "--history=x.csv")
    assert "one of the inputs" in done.stderr


def test_late_sets_are_matched_by_index_and_by_class():
    model = bench.TableModel.train("logistic/online:rule=(lac:epsilon=0.2)", patients())
    new = patients(60, 1).set_axis([f"row {n}" for n in range(60)])
    sets = pd.DataFrame(model.predict_set(new), new.index, model.classes)
    n_missed = sum(not sets.loc[row, label] for row, label in new["diagnosis"].items())
    later = model.updated(new, sets=sets.iloc[::-1, ::-1])
    assert later.rule._learned["credit"] == pytest.approx(0.2 * 60 - n_missed)
