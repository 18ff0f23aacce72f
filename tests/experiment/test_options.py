"""Each option of a run is a flag, an argument and a suite's key, and the manifest records it."""

import inspect
import json
import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import plugin, probabilities, write

import bench

PROBA, Y = probabilities(240, 3)
TABLE = pd.DataFrame(PROBA, columns=list("abc")).assign(patient=np.arange(240) % 30, site=Y % 2)
TABLE = TABLE.assign(day=np.arange(240) // 3, y=np.take(list("abc"), Y))
QUICK = ["--models=nbc", "--methods=argmax", "--jobs=0"]
# Between them, these use every flag but --suite, --scheduler and --with.
STUDIES = [
    {
        "data": ["t.csv"],
        "target": "y",
        "group": "patient",
        "by": "site",
        "drop": ["day"],
        "keep": ["a"],
        "unknown": ["z"],
        "costs": "costs.csv",
        "review-cost": 0.3,
        "encoding": "utf-8",
        "methods": ["mine", "ndc"],
        "models": ["nbc"],
        "plugin": ["mine.py"],
        "seeds": 2,
        "folds": 2,
        "calibration": 0.3,
        "refit": True,
        "resamples": 3,
        "stratify": True,
        "apart": True,
        "rank-by": "cost",
        "require": ["size<=2"],
        "against": "ndc",
        "metrics": ["u80"],
        "by-dataset": ["size"],
        "digits": 2,
        "force": True,
        "data-dir": ".",
        "sweep": {"noise": [0, 0.1]},
        "cache": "elsewhere",
        "jobs": 0,
    },
    {"data": ["iris"], "models": ["nbc"], "cross": 2, "jobs": 0},
    {
        "proba": ["t.xlsx"],
        "sheet": "rows",
        "time": "day",
        "drop": ["patient", "site"],
        "timeout": 99,
        "methods": ["online"],
        "delay": 1,
    },
    {
        "logits": ["p.txt"],
        "test": ["p.txt"],
        "labels": ["y.npy", "y.npy"],
        "no-header": True,
        "parents": "parents.csv",
        "prior": "y.npy",
        "classes": ["a", "b", "c"],
        "jobs": 0,
    },
]
RECORDED_AS = {
    "data": "datasets",
    "test": "test_files",
    "labels": "label_files",
    "plugin": "plugins",
}


def as_flags(options):
    for name, value in options.items():
        if isinstance(value, dict):
            value = [f"{axis}={','.join(map(str, each))}" for axis, each in value.items()]
        yield from [f"--{name}", *([] if value is True else np.atleast_1d(value).tolist())]


def as_suite(options):
    return "\n".join(
        f"{name} = " + re.sub(r'"(\w+)":', r"\1 =", json.dumps(value))
        for name, value in options.items()
    )


def test_the_studies_use_every_flag_and_each_is_an_argument(cli, capfd):
    with pytest.raises(SystemExit):
        cli("run", "--help")
    text = capfd.readouterr().out.partition("\n\n")[0]
    flags = set(re.findall(r"--([a-z-]+)", text))
    assert flags == {"suite", "scheduler", "out", "with"}.union(*STUDIES)
    arguments = {
        name.strip("_").replace("_", "-") for name in inspect.signature(bench.run).parameters
    }
    assert arguments == flags - {"plugin"} | {"plugins"}
    assert "\nreview_cost\n" in bench.run.__doc__
    with pytest.raises(TypeError, match="'seed'"):
        bench.run("simulated", seed=1)


@pytest.mark.slow
@pytest.mark.parametrize("options", STUDIES)
def test_flags_and_a_suite_give_one_run_and_the_manifest_has_them(options, cli, no_figures):
    TABLE.to_csv("t.csv", index=False)
    TABLE.to_excel("t.xlsx", sheet_name="rows", index=False)
    Path("parents.csv").write_text("class,parent\na,x\nb,x\nc,\n")
    pd.DataFrame(1 - np.eye(3), list("abc"), list("abc")).to_csv("costs.csv")
    np.savetxt("p.txt", np.log(PROBA)), np.save("y.npy", np.take(list("abc"), Y))
    plugin("mine.py", "@bench.rule\ndef mine(proba): return proba > 0.3")
    typed = cli("run", *as_flags(options), "--out=typed")
    stored = cli("run", "--suite", write("s.toml", as_suite(options | {"out": "stored"})))
    assert (typed.returncode, stored.returncode) == (0, 0), typed.stderr + stored.stderr
    assert Path("typed/results.csv").read_text() == Path("stored/results.csv").read_text()
    for out in ("typed", "stored"):
        recorded = bench.Results.load(out).manifest["suite"]
        for name, value in (options | {"out": out}).items():
            assert recorded[RECORDED_AS.get(name, name.replace("-", "_"))] == value, name


@pytest.mark.slow
def test_other_data_is_read_as_the_suite_says(cli, no_figures):
    for name in ("old", "new"):
        TABLE.to_csv(f"{name}.csv", index=False)
    write(
        "s.toml",
        'datasets = ["old.csv"]\ntest = "old.csv"\ngroup = "patient"\ndrop = ["day"]\nkeep = ["a"]',
    )
    done = cli("run", "--suite=s.toml", "--data=new.csv", *QUICK)
    assert "not used: old.csv" in done.stderr
    results = bench.Results.load("results/s")
    assert sum(len(set(TABLE["patient"][rows])) for rows in results.rows().values()) == 30
    recorded = results.manifest["suite"]
    assert [recorded[key] for key in ("group", "test_files")] == ["patient", []]

    refused = cli("run", "--suite=s.toml", "--data=iris", *QUICK)
    assert refused.returncode == 2 and "--drop ''" in refused.stderr
    assert (
        cli("run", "--suite=s.toml", "--data=iris", "--drop=", "--group=", *QUICK).returncode == 0
    )


def test_a_suites_paths_start_from_its_folder(no_figures):
    plugin("study/mine.py", "@bench.rule\ndef mine(proba): return proba > 0.3")
    TABLE[[*"abc", "y"]].to_csv("study/p.csv", index=False)
    keys = 'proba = "p.csv"\nplugins = "mine.py"\nmethods = ["mine"]\nout = "out"\njobs = 0'
    bench.run(write("study/s.toml", keys))
    assert bench.Results.load("study/out").table["status"].tolist() == ["ok"]


@pytest.mark.parametrize(
    ("command", "twice"),
    [
        ("run", "--by=a --by=b"),
        ("calibrate --method=lac --save=r.json", "--by=a --by=b"),
        *product(["predict r.json"], ["--proba=b.csv", "--by=a --by=b"]),
    ],
)
def test_a_second_file_or_column_does_not_replace_the_first(cli, capfd, command, twice):
    with pytest.raises(SystemExit, match="2"):
        cli(*command.split(), "--proba=a.csv", *twice.split())
    assert "is given twice" in capfd.readouterr().err


@pytest.mark.parametrize("way", ["{}", "new/../{}", "link/{}"])
def test_no_command_writes_over_its_input(cli, way):
    Path("link").symlink_to(".")
    TABLE[[*"abc", "y"]].to_csv("p.csv", index=False)
    calibrate = ["calibrate", "--proba=p.csv", "--method=lac", "--save"]
    cli(*calibrate, "r.json")
    before = [Path(name).read_bytes() for name in ("p.csv", "r.json")]
    assert cli(*calibrate, way.format("p.csv")).returncode == 2
    for name in ("p.csv", "r.json"):
        assert cli("predict", "r.json", "--proba=p.csv", "--out", way.format(name)).returncode == 2
    assert [Path(name).read_bytes() for name in ("p.csv", "r.json")] == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "name", "plain"),
    [
        ("mondrian:rule=lac", "mondrian:rule=lac", "mondrian:rule=(lac:epsilon={})"),
        ("mondrian", "mondrian", "mondrian:rule=(lac:epsilon={})"),
        (
            "temperature:rule=(mondrian:rule=(lac:epsilon=0.05))",
            "temperature:rule=(mondrian:rule=lac)",
            "temperature:rule=(mondrian:rule=(lac:epsilon={}))",
        ),
    ],
)
def test_a_sweep_reaches_into_wrappers(method, name, plain):
    options = {"proba": (PROBA, Y), "by": Y % 2, "calibration": 0.5, "jobs": 0}
    results = bench.run(**options, methods=[method], sweep={"lac.epsilon": [0.1, 0.4]})
    assert results.table["guarantee"].tolist() == [0.9, 0.6]
    for level in results.levels:
        text = plain.format(level["lac.epsilon"])
        expected = bench.run(**options, methods=[text]).sets("given", text)
        assert np.array_equal(results.at(level).sets("given", name), expected)


def test_the_order_of_the_axes_changes_nothing_and_no_method_is_lost():
    options = {"proba": (PROBA, Y), "by": Y % 2, "calibration": 0.5, "jobs": 0}
    sweep = {"lac.epsilon": [0.1, 0.4], "mondrian.rule": ["lac", "aps"]}
    table = bench.run(**options, methods=["mondrian"], sweep=sweep).table
    assert table["guarantee"].tolist() == [0.9, 0.95, 0.6, 0.95]
    twins = ["mondrian", "mondrian:rule=lac"]
    table = bench.run(**options, methods=twins, sweep={"lac.epsilon": [0.1, 0.4]}).table
    assert table["method"].tolist() == twins * 2 and table["u65"].notna().all()


@pytest.mark.parametrize("flag", ["--data=", "--proba="])
def test_an_empty_source_is_refused(cli, flag):
    assert cli("run", flag).returncode == 2
