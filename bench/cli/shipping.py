"""The commands on a model's outputs: score, calibrate and predict."""

import gzip
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.atomic import atomic_file
from ..core.errors import InputError, MethodError, explain, listed
from ..core.evidence import MEMBERS, PROBA
from ..core.labels import repeated, spelling
from ..core.messages import printable, say
from ..core.rows import Context, LabelledRows
from ..data.files.naming import is_number
from ..data.files.opening import ARRAYS, PARQUET, WORKBOOKS, suffix_of
from ..data.files.outputs import (
    SIZES,
    Outputs,
    could_pass_for_a_class,
    read_labelled,
    read_unlabelled,
)
from ..data.files.reading import Reading
from ..decision import predictor
from ..decision.decision import parse_decision
from ..plugins.records import RulePlugin
from ..reporting.formats.cells import Cells
from ..reporting.formats.spreadsheet import as_csv
from ..reporting.formats.text import as_text
from ..scoring import metrics


@contextmanager
def _running_plugins() -> Iterator[None]:
    """A plugin's output must not mix with results, and its exception is a failed method."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (InputError, MethodError):
        raise
    except (Exception, SystemExit) as error:
        raise MethodError(f"The method failed. {explain(error)}") from error


def _by_segment(outputs: Outputs) -> pd.DataFrame:
    seen = metrics.Predictions.of(outputs.y, outputs.values)
    rows = pd.DataFrame({"segment": outputs.segments, "impr.acc": seen.hit, "size": seen.size})
    table = rows.groupby("segment").mean()
    table.insert(0, "rows", rows.groupby("segment").size())
    return table.reset_index()


def score(arguments: Namespace) -> int:
    outputs = read_labelled(arguments.sets, "sets", Reading.of(vars(arguments)))
    with _running_plugins():
        labels = np.array(outputs.classes)[outputs.y]
        scores = metrics.score(labels, outputs.values, classes=outputs.classes, by=outputs.segments)
    for name, value in scores.items():
        cell = "-" if pd.isna(value) else f"{value:.4f}"
        print(f"{name:<20} {cell}")
    if outputs.segments is not None:
        print("\n" + as_text(Cells.of(_by_segment(outputs), "", []), 80))
    return 0


def _outputs_file(arguments: Namespace) -> tuple[str, str]:
    """Its path and its kind."""
    return (arguments.logits, "logits") if arguments.logits else (arguments.proba, "proba")


def _refuse_to_overwrite(target: str | None, *inputs: str | None) -> None:
    if not (target and Path(target).exists()):
        return
    for path in map(Path, filter(None, inputs)):
        if path.exists() and path.samefile(target):
            raise InputError(f"{target} is one of the inputs. Write to another file.")


def _check_takes_probabilities(rule: RulePlugin) -> None:
    if rule.takes not in (PROBA, MEMBERS):
        raise InputError(
            f"{rule.name} takes {rule.takes.noun}, and a file holds probabilities. "
            "Use it from Python."
        )


def _describe(rule: predictor.Predictor) -> list[str]:
    settings = listed(f"{name}={value}" for name, value in rule.params.items())
    seen = rule.calibration
    promise = "That coverage is only estimated: this method gives no guarantee."
    if rule.guarantee is not None:
        promise = (
            f"Coverage of at least {rule.guarantee} is guaranteed, on average, "
            "for rows drawn like these."
        )
    return [
        f"{rule.method}: {settings or 'no parameters'}",
        f"On the {seen['rows']:,} calibration rows: coverage {seen['coverage']:.4f}, "
        f"mean size {seen['size']:.4f}.",
        promise,
    ]


def calibrate(arguments: Namespace) -> int:
    decision = parse_decision(arguments.method)
    _check_takes_probabilities(decision.rule.plugin)
    path, kind = _outputs_file(arguments)
    reading = Reading.of(vars(arguments))
    _refuse_to_overwrite(arguments.save, path, *reading.labels)
    outputs = read_labelled(path, kind, reading)
    context = Context.of(len(outputs.y), outputs.classes, outputs.segments, features=None)
    evidence = decision.rule.plugin.takes.check(outputs.values)
    rows = LabelledRows(evidence, seed=0, y=outputs.y, context=context)
    with _running_plugins():
        rule = predictor.fit(decision, rows, outputs.classes)
    if outputs.lone:
        rule.calibration["column"] = outputs.lone
    rule.save(arguments.save)
    print(printable("\n".join(_describe(rule))))
    say(f"Saved {arguments.save}.")
    return 0


def _answer_table(sets: Array, outputs: Outputs, unnamed: str) -> pd.DataFrame:
    """The input's row names, a 0 or 1 for each class, and the input's side columns."""
    index = {name or unnamed: column for name, column in outputs.index.items()}
    marks = dict(zip(outputs.classes, sets.T.astype("int8"), strict=True))
    are_named = not all(map(is_number, outputs.classes))
    if are_named and any(map(could_pass_for_a_class, outputs.others.values())):
        marks[SIZES] = sets.sum(axis=1)
    twice = repeated([*index, *marks, *outputs.others])
    if twice:
        raise InputError(
            f"The side column {listed(twice)} has a name that the sets need. --drop it."
        )
    return pd.DataFrame(index | marks | outputs.others)


def _write_answers(sets: Array, outputs: Outputs, out: str) -> None:
    if suffix_of(out) in PARQUET:
        content = _answer_table(sets, outputs, unnamed="index").to_parquet(index=False)
    else:
        content = as_csv(_answer_table(sets, outputs, unnamed=""))
    if out.lower().endswith(".gz") and suffix_of(out) not in PARQUET:
        content = gzip.compress(content, mtime=0)
    with atomic_file(Path(out)) as stream:
        stream.write(content)


def predict(arguments: Namespace) -> int:
    path, kind = _outputs_file(arguments)
    out = arguments.out
    _refuse_to_overwrite(out, path, arguments.rule)
    if out and suffix_of(out) in (*WORKBOOKS, *ARRAYS, ".arff"):
        raise InputError(f"predict writes CSV or Parquet, which {out} would not be taken for.")
    rule = predictor.load(arguments.rule)
    _check_takes_probabilities(rule._rule)
    classes = [spelling(name) for name in rule.classes]
    lone = rule.calibration.get("column")
    outputs = read_unlabelled(path, kind, Reading.of(vars(arguments)), classes, lone)
    with _running_plugins():
        sets = rule.predict_set(outputs.values, by=outputs.segments)
    if out:
        _write_answers(sets, outputs, out)
    else:
        print(printable(as_csv(_answer_table(sets, outputs, unnamed="")).decode()), end="")
    return 0
