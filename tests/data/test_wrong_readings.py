"""What is checked against the data stops the command, and each piece of advice mends it."""

import re
import shlex
import warnings

import numpy as np
import pandas as pd
import pytest
from samples import draw_labels, probabilities, write
from sklearn import datasets

import bench
from bench.core.column_order import check_order, in_python
from bench.core.evidence import PROBA as KIND

NAMES = np.array(["billing", "fraud", "support"])
PROBA, Y = probabilities(200, 3)
TWO, Y_TWO = probabilities(200, 2)
MOODS = np.array(["NEGATIVE", "POSITIVE"])
RNG = np.random.default_rng(0)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def frame(values, names, **others):
    return pd.DataFrame(values, columns=names).assign(**others)


def by_hand(proba, y):
    """What `calibrate` prints of lac at 0.1."""
    threshold = np.sort(1 - proba[np.arange(len(y)), y])[int(np.ceil(0.9 * (len(y) + 1))) - 1]
    sets = 1 - proba <= threshold + 1e-12
    return f"coverage {sets[np.arange(len(y)), y].mean():.4f}, mean size {sets.sum(1).mean():.4f}"


def advised(message, flag):
    return shlex.split(
        re.search(rf"({flag} .*?)(?:\. |\.$|, |; | to pass)", message.splitlines()[-1])[1]
    )


@pytest.fixture
def calibrate(cli):
    def run(table, *flags, kind="proba"):
        table.to_csv("t.csv", index=False)
        return cli(
            "calibrate", f"--{kind}=t.csv", "--method=lac:epsilon=0.1", "--save=r.json", *flags
        )

    return run


WRONG = {
    "two names swapped": (frame(PROBA, NAMES[[1, 0, 2]], y=NAMES[Y]), "--classes", PROBA, Y),
    "a cycle": (frame(PROBA[:, [1, 2, 0]], ["p0", "p1", "p2"], y=Y), "--classes", PROBA, Y),
    "the other class's column": (frame(TWO[:, 0], ["score"], y=Y_TWO), "--classes", TWO, Y_TWO),
    "a vector in another order": (
        frame(list(map(str, PROBA[:, ::-1].tolist())), ["p"], y=Y),
        "--classes",
        PROBA,
        Y,
    ),
    "answers as labels": (
        frame(PROBA, NAMES, truth=NAMES[Y], label=NAMES[PROBA.argmax(1)]),
        "--target",
        PROBA,
        Y,
    ),
    "answers at another threshold": (
        frame(TWO[:, 1], ["p"], truth=Y_TWO, flagged=(TWO[:, 1] > 0.3) * 1),
        "--target",
        TWO,
        Y_TWO,
    ),
    "confidence": (
        frame(TWO.max(1), ["top score"], label=MOODS[TWO.argmax(1)], y=MOODS[Y_TWO]),
        "--classes",
        TWO,
        Y_TWO,
    ),
}


@pytest.mark.parametrize("case", WRONG)
def test_a_wrong_reading_stops_and_its_advice_gives_the_right_rule(cli, calibrate, case):
    table, flag, proba, y = WRONG[case]
    refused = calibrate(table)
    assert (refused.returncode, refused.stdout) == (2, "")
    flags = advised(refused.stderr, flag)
    assert by_hand(proba, y) in calibrate(table, *flags).stdout
    if flag == "--classes":  # the rule remembers how its file was read
        scored = cli("score", "--rule=r.json", "--proba=t.csv").stdout
        assert re.search(rf"size +{by_hand(proba, y)[-6:]}", scored)


def test_an_array_in_the_wrong_order_is_refused_in_python_too():
    order = [2, 0, 1]
    with pytest.raises(ValueError, match=re.escape(f"classes={NAMES[order].tolist()}")):
        bench.calibrate("lac", PROBA[:, order], NAMES[Y], classes=NAMES)
    with pytest.raises(ValueError, match=re.escape("classes=[2, 0, 1]")):
        bench.run(proba=(PROBA[:, order], Y))
    assert bench.calibrate("lac", PROBA[:, order], Y, keep="order").calibration["size"] > 2


def test_two_of_many_classes_swapped_are_found():
    proba = np.random.default_rng(1).dirichlet(np.full(60, 0.01), 3000)
    y = draw_labels(proba, RNG)
    order = np.arange(60)
    order[[7, 41]] = 41, 7
    with pytest.raises(ValueError, match=re.escape(f"classes={order.tolist()}")):
        bench.calibrate("lac", proba[:, order], y)


def test_a_rare_class_whose_column_is_swapped_is_found():
    rare = np.random.default_rng(2).beta(1, 12, 600).clip(max=0.45)
    proba = np.column_stack([1 - rare, rare])
    with pytest.raises(ValueError, match="another order"):
        bench.calibrate("lac", proba[:, ::-1], draw_labels(proba, RNG))


def test_distances_given_as_logits_are_refused(calibrate):
    proba, y = probabilities(200, 5)
    done = calibrate(
        frame(-np.log(proba), list("abcde"), y=np.take(list("abcde"), y)), kind="logits"
    )
    assert "if the lowest column counts" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("signal", [0, 0.3, 2])
def test_honest_models_pass_however_weak_or_biased(signal):
    warnings.filterwarnings("ignore", ".*where chance is")
    for seed in range(150):
        rng = np.random.default_rng(seed)
        n_rows, n_classes = rng.choice([15, 40, 200, 1000]), rng.choice([2, 3, 10, 40])
        y = rng.choice(n_classes, n_rows, p=rng.dirichlet(np.ones(n_classes)))
        bias = rng.normal(size=n_classes) * (3 if signal == 2 else 0)
        logits = rng.normal(size=(n_rows, n_classes)) + signal * np.eye(n_classes)[y] + bias
        proba = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        check_order(KIND, proba, y, f"seed {seed}", in_python(range(n_classes)), ())


def test_a_perfect_model_beside_a_column_of_folds_passes(calibrate):
    table = frame(PROBA, range(3), fold=np.arange(200) % 3, y=PROBA.argmax(1))
    assert calibrate(table).returncode == 0


def test_hard_answers_are_no_probabilities_unless_kept(calibrate):
    warnings.filterwarnings("ignore", ".*probability 0")
    table = frame(TWO.argmax(1), ["prediction"], y=Y_TWO)
    flags = advised(calibrate(table).stderr, "--keep")
    assert by_hand(np.eye(2)[TWO.argmax(1)], Y_TWO) in calibrate(table, *flags).stdout


@pytest.mark.parametrize("form", ["{}", "logit_{}"])
@pytest.mark.parametrize("kind", ["proba", "logits"])
def test_new_outputs_with_a_further_class_are_refused(cli, calibrate, form, kind):
    four, _ = probabilities(50, 4)
    scale = (lambda proba: np.log(proba) + 2) if kind == "logits" else np.asarray
    names = [form.format(name) for name in [*NAMES, "sales"]]
    calibrate(frame(scale(PROBA), names[:3], y=NAMES[Y]), kind=kind)
    frame(scale(four), names).to_csv("new.csv", index=False)
    done = cli("predict", "r.json", f"--{kind}=new.csv")
    assert done.returncode == 2 and f"'{names[3]}' seems to be a class" in done.stderr
    frame(scale(PROBA), names[:3], id=range(200), share=0.25).to_csv("new.csv", index=False)
    assert cli("predict", "r.json", f"--{kind}=new.csv").returncode == 0


def test_repeated_cases_beside_outputs_need_their_group(calibrate):
    rows = np.tile(np.arange(50), 4)
    table = frame(PROBA, NAMES, case=rows + 1, y=NAMES[Y[rows]])
    flags = advised(calibrate(table, "--keep=order").stderr, "--group")
    assert "On the 50 calibration rows" in calibrate(table, *flags, "--keep=order").stdout


@pytest.mark.parametrize(
    ("change", "right"),
    [(-2e-16, True), (-0.02, False), (-1, False)],
    ids=["a hair", "a regression", "a code for missing"],
)
def test_logits_are_never_advised_or_taken_for_probabilities(calibrate, change, right):
    proba = np.vstack([[0.5, 0.5, 0], PROBA[1:]])
    table = frame(proba, NAMES, y=NAMES[Y])
    table.iloc[0, 2] = change
    done = calibrate(table)
    assert (by_hand(proba, Y) in done.stdout) == right and "--logits" not in done.stderr
    assert "--proba" in calibrate(table, kind="logits").stderr


def test_one_column_of_probabilities_is_no_logit_and_may_pass_one_by_a_hair(calibrate):
    proba = np.vstack([[0, 1], TWO[1:]])
    table = frame(np.append(1.00001, TWO[1:, 1]), ["p"], y=Y_TWO)
    assert by_hand(proba, Y_TWO) in calibrate(table).stdout
    assert "--proba" in calibrate(table, kind="logits").stderr
    logits = frame(np.log(TWO[:, 1] / TWO[:, 0]), ["p"], y=Y_TWO)
    assert "--logits" in calibrate(logits).stderr
    assert by_hand(TWO, Y_TWO) in calibrate(logits, kind="logits").stdout


PATIENTS = RNG.permutation(60).repeat(5)
ILL = (RNG.random(60) < 0.5)[PATIENTS] * 1
NOISE = {"a": RNG.normal(size=300), "b": RNG.normal(size=300)}


@pytest.mark.parametrize(
    ("column", "y", "flag"),
    [
        (np.array(["yes", "no"])[ILL], ILL, "--drop"),
        (7 - 2 * ILL, ILL, "--drop"),
        (np.where(ILL, np.nan, 0.5), ILL, "--drop"),
        (np.cumsum(RNG.integers(5, 50, 300)), np.sort(ILL), "--drop"),
        (PATIENTS, ILL, "--group"),
        (np.char.add("p", PATIENTS.astype(str)), ILL, "--group"),
        (np.sort(PATIENTS), (np.sort(PATIENTS) > 25) * 1, "--group"),
    ],
)
def test_a_column_that_gives_the_label_away_stops_until_a_flag_settles_it(column, y, flag):
    table = pd.DataFrame(NOISE | {"the thing": column, "y": y})
    with pytest.raises(ValueError, match="--keep 'the thing'") as refusal:
        bench.read_data(table)
    _, name = advised(str(refusal.value), flag)
    assert list(bench.read_data(table, **{flag[2:]: name}).X) == ["a", "b"]
    assert "the thing" in bench.read_data(table, keep=name).X


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("patient_id", np.arange(300) * 17),
        ("n", RNG.permutation(300) + 1000),
        ("ref", [f"T-{n:04x}" for n in RNG.permutation(300)]),
    ],
)
def test_an_identifier_is_left_out_and_said_so(capsys, name, column):
    table = pd.DataFrame(NOISE | {name: column, "y": np.sort(ILL)})
    assert list(bench.read_data(table).X) == ["a", "b"]
    assert f"identifiers are left out ({name};" in capsys.readouterr().err
    assert list(bench.read_data(table, keep=name).X) == ["a", "b", name]


HONEST = {
    "a gap between the classes": {"x": (3 * ILL + NOISE["a"] / 9).round(2), "b": NOISE["b"]},
    "whole numbers past a threshold": {"age": 40 * ILL + RNG.integers(40, size=300), **NOISE},
    "one feature": {"x": ILL},
    "an index of body mass": {"body mass index": 25 + NOISE["a"], "b": NOISE["b"]},
    "sorted by a measurement": {"people": np.cumsum(RNG.integers(5, 50, 300)), **NOISE},
    "sentences": {"text": [f"ticket number {n} is late" for n in range(300)], **NOISE},
    "shares that sum to 1": dict(zip(("sand", "clay"), probabilities(300, 2)[0].T, strict=True)),
    "copies of rows": {"x": PATIENTS * 3, "z": np.sin(PATIENTS)},
}


@pytest.mark.parametrize("case", HONEST)
def test_honest_tables_pass_whole(case):
    table = pd.DataFrame(HONEST[case] | {"y": ILL})
    for rows in (table, table[::25]):
        assert list(bench.read_data(rows).X) == list(HONEST[case])


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_scikit_learns_tables_pass_whole(name):
    table = getattr(datasets, f"load_{name}")(as_frame=True).frame
    assert bench.read_data(table).X.shape[1] == table.shape[1] - 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_reference_tables_pass_whole(reference, capsys):
    for path in [*reference.glob("uci/*.csv"), *reference.glob("tables/*.arff")]:
        bench.read_data(path)
        assert not re.search("identifiers|dates|the label ", capsys.readouterr().err), path


@pytest.mark.parametrize("values", [PROBA, np.log(PROBA) + 1], ids=["proba", "logits"])
def test_outputs_given_as_features_are_refused(request, values):
    frame(values, NAMES, y=NAMES[Y]).to_csv("t.csv", index=False)
    suite = write("s.toml", 'version = 1\ndatasets = ["t.csv"]\n')
    with pytest.raises(ValueError, match=f"--{request.node.callspec.id}.*--keep"):
        bench.run(suite)
    assert bench.read_data("t.csv", keep="billing").X.shape == (200, 3)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["1", "2", "1|2"], "look like sets"),
        (["['a']", "['b']", "['a', 'b']"], "look like sets"),
        (["a", "A", "b"], "one class or several"),
        (["1.1", "1.10", "2"], "one class or several"),
        (["0117", "117", "38"], "one class or several"),
        (["1", "2", "NA"], "missing label"),
        (["1", "2", "."], "missing label"),
        (["cat", "dog", "?"], "missing label"),
    ],
)
def test_labels_in_doubt_stop_until_classes_lists_them(labels, message):
    pd.DataFrame(NOISE | {"y": labels * 100}).to_csv("t.csv", index=False)
    with pytest.raises(ValueError, match=f"{message}.*--classes"):
        bench.read_data("t.csv")
    data = bench.read_data("t.csv", classes=labels)
    assert (data.classes, data.y.tolist()) == (labels, labels * 100)


def test_na_is_a_class_unless_the_file_marks_missing_numbers_with_it():
    table = pd.DataFrame(NOISE | {"region": ["NA", "EU", "APAC"] * 100})
    table.to_csv("t.csv", index=False)
    assert set(bench.read_data("t.csv").y) == {"NA", "EU", "APAC"}
    table.assign(a=table["a"].mask(ILL == 1)).to_csv("t.csv", index=False, na_rep="NA")
    with pytest.raises(ValueError, match="row 2, column 'region': 'NA' seems to mark a missing"):
        bench.read_data("t.csv")


ROWS = "".join(f"{n / 7:.2f},{n % 5},{'uv'[n % 2]}\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("a,b,y\nHow tall?,How many?,Which one?\n" + ROWS, {}, "row 2: How tall"),
        ("a,b,y\ncm,kg,\n" + ROWS, {}, "row 2: cm, kg"),
        ("a,b,y\n" + ROWS, {"no_header": True}, "leave out --no-header"),
        ("a,b,y\n" + ROWS + "62.1,60,Total\n", {}, "row 32: these are totals"),
        ("inst#,actual,predicted,error\n1,2:b,2:b,\n", {}, "Weka's predictions"),
        ("+1 1:0.5 3:1\n-1 2:0.25\n+1 1:1 2:2\n", {"no_header": True}, "LIBSVM"),
    ],
)
def test_a_row_or_a_format_that_is_no_table_is_named(text, flags, message):
    with pytest.raises(ValueError, match=message):
        bench.read_data(write("t.csv", text), **flags)


def test_a_level_that_rounds_to_one_is_refused():
    for method in ("lac", "aps", "class-conditional", "mapie"):
        with pytest.raises(bench.InputError, match=r"epsilon|too low"):
            bench.calibrate(method, PROBA, Y, epsilon=1e-300)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["banking77", "atis", "mtod"])
def test_real_outputs_with_repeated_questions_pass(reference, cli, name):
    path = reference / "outputs" / name / "calibration_predictions.csv"
    flags = ["--target=label", "--method=argmax", "--save=r.json"]
    assert cli("calibrate", f"--proba={path}", *flags).returncode == 0


def test_sets_that_call_a_class_by_another_name_stop(cli):
    sets = ["|".join(NAMES[row > 0.25]).replace("fraud", "scam") for row in PROBA]
    pd.DataFrame({"set": sets, "y": NAMES[Y]}).to_csv("s.csv", index=False)
    with warnings.catch_warnings(action="ignore"):
        stopped = cli("score", "--sets=s.csv")
    assert stopped.returncode == 2
    assert "label 'fraud', and its rows get 'scam'" in stopped.stderr
    assert cli("score", "--sets=s.csv", "--classes", *NAMES, "scam").returncode == 0


def test_a_label_in_full_width_is_the_same_and_one_with_a_period_stops():
    table = frame(RNG.normal(size=(200, 2)), ["a", "b"], y=NAMES[Y])
    row = int(np.argmax(Y == 1))
    table.loc[row, "y"] = "\uff46raud"
    assert list(bench.read_data(table).y) == list(NAMES[Y])
    table.loc[row, "y"] = "fraud."
    with pytest.raises(bench.InputError, match=r"'fraud', 'fraud\.' may be one class"):
        bench.read_data(table)


@pytest.mark.parametrize("row", [0, 7])
def test_a_missing_score_in_a_list_is_found_in_any_row(cli, row):
    cells = [[{"label": n, "score": p} for n, p in zip(NAMES, own, strict=True)] for own in PROBA]
    cells[row][0]["score"] = None
    pd.DataFrame({"out": cells, "y": NAMES[Y]}).to_json("o.jsonl", orient="records", lines=True)
    stopped = cli("calibrate", "--proba=o.jsonl", "--method=lac", "--save=r.json")
    assert f"row {row + 1}, column 'out': the cell lacks a number" in stopped.stderr


def test_a_stray_key_that_becomes_the_last_column_points_to_target():
    write("d.jsonl", '{"x": 1, "y": "a", "note": "seen"}\n{"x": 2, "y": "b"}\n')
    with pytest.raises(bench.InputError, match=r"row 2, column 'note'.*--target"):
        bench.read_data("d.jsonl")
