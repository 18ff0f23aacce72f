"""The commands that make and apply a saved rule: calibrate and predict."""

import gzip
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from io import TextIOWrapper
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.arrays import Array, unpack_sets
from ..core.atomic import atomic_file
from ..core.errors import InputError, MethodError, explain, listed
from ..core.evidence import MEMBERS, PROBA
from ..core.inputs import Context
from ..core.messages import printable, say, warn
from ..core.names import NUMBER, repeated, spelling
from ..core.rows import LabelledRows
from ..data.files.input_files import read_inputs
from ..data.files.listed_sets import EMPTY
from ..data.files.opening import ARRAYS, PARQUET, WORKBOOKS, suffix_of
from ..data.files.outputs import (
    SIZES,
    Outputs,
    could_pass_for_a_class,
    read_labelled,
    read_unlabelled,
    recalled_columns,
)
from ..data.files.reading import Reading
from ..decision import predictor
from ..decision.calibrating import fit_rule
from ..decision.decision import parse_decision
from ..decision.monitoring import drift_warning
from ..experiment.options import OPTIONS
from ..plugins.option_fields import as_list
from ..plugins.records import RulePlugin
from ..reporting.formats.spreadsheet import as_csv


@contextmanager
def running_plugins() -> Iterator[None]:
    """A plugin's output must not mix with results, and its exception is a failed method."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (InputError, MethodError):
        raise
    except (Exception, SystemExit) as error:
        raise MethodError(f"The method failed. {explain(error)}") from error


def outputs_file(arguments: Namespace) -> tuple[str, str]:
    """Its path and its kind."""
    return (arguments.logits, "logits") if arguments.logits else (arguments.proba, "proba")


def _refuse_to_overwrite(target: str | None, arguments: Namespace, *others: str) -> None:
    """`new/../p.csv` is p.csv, although it exists only once `new` is made."""
    if not (target and os.path.exists(os.path.realpath(target))):
        return
    given = (vars(arguments).get(one.argument) or () for one in OPTIONS if one.reads)
    inputs = [*others, *(arguments.plugin_files or ()), *chain.from_iterable(map(as_list, given))]
    for path in filter(os.path.exists, inputs):
        if os.path.samefile(path, os.path.realpath(target)):
            raise InputError(f"{target} is one of the inputs. Write to another file.")


def check_takes_probabilities(rule: RulePlugin) -> None:
    if rule.takes not in (PROBA, MEMBERS):
        raise InputError(
            f"{rule.name} takes {rule.takes.noun}, and a file holds probabilities. "
            "Use it from Python."
        )


def _describe(rule: predictor.Predictor) -> list[str]:
    settings = listed(f"{name}={value}" for name, value in rule.params.items())
    seen = rule.calibration
    each = ", one of each group" if seen.get("by_group") and rule._promise else ""
    assert rule._sizes
    return [
        f"{rule.method}: {settings or 'no parameters'}",
        f"On the {seen['rows']:,} calibration rows{each}: coverage {seen['coverage']:.4f}, "
        f"mean size {seen['size']:.4f}, and {rule._sizes[1] / seen['rows']:.1%} get one answer.",
        rule.promise,
    ]


def calibrate(arguments: Namespace) -> int:
    decision = parse_decision(arguments.method)
    check_takes_probabilities(decision.rule.plugin)
    path, kind = outputs_file(arguments)
    reading = Reading.of(vars(arguments))
    _refuse_to_overwrite(arguments.save, arguments)
    reading.check_label_files(0)
    outputs = read_labelled(path, kind, reading)
    context = Context.of(len(outputs.y), outputs.classes, read_inputs(reading) | outputs.inputs)
    evidence = decision.rule.plugin.takes.check(outputs.values)
    rows = LabelledRows(evidence, seed=0, y=outputs.y, context=context)
    with running_plugins():
        rule = replace(fit_rule(decision, rows, outputs.classes), note=arguments.note)
    if outputs.columns:
        rule.calibration["columns"] = list(outputs.columns)
    rule.save(arguments.save)
    print(printable("\n".join(_describe(rule))))
    say(f"Saved {arguments.save}.")
    return 0


def _answer_table(sets: Array, outputs: Outputs, unnamed: str) -> pd.DataFrame:
    """The input's row names, a 0 or 1 for each class, and the input's side columns."""
    index = {name or unnamed: column for name, column in outputs.index.items()}
    marks = dict(zip(outputs.classes, sets.T.astype("int8"), strict=True))
    are_named = not all(map(NUMBER.fullmatch, outputs.classes))
    if are_named and any(map(could_pass_for_a_class, outputs.others.values())):
        marks[SIZES] = sets.sum(axis=1)
    twice = repeated([*index, *marks, *outputs.others])
    if twice:
        raise InputError(
            f"The side column {listed(twice)} has a name that the sets need. --drop it."
        )
    return pd.DataFrame(index | marks | outputs.others)


def _with_names(sets: Array, outputs: Outputs) -> Outputs:
    """With each set in words, and its class if it has just one, as the first side columns."""
    taken = [name for name in ("set", "answer") if name in outputs.others]
    if taken:
        raise InputError(f"The side column {listed(taken)} has a name of --names. --drop it.")
    distinct, places = np.unique(np.packbits(sets, axis=1), axis=0, return_inverse=True)
    members = predictor.as_names(unpack_sets(distinct, sets.shape[1]), outputs.classes)
    words = {
        "set": ["|".join(names) or EMPTY for names in members],
        "answer": [names[0] if len(names) == 1 else "" for names in members],
    }
    columns = {name: pd.Series(np.take(texts, places.ravel())) for name, texts in words.items()}
    return replace(outputs, others=columns | outputs.others)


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
    path, kind = outputs_file(arguments)
    out = arguments.out
    _refuse_to_overwrite(out, arguments, arguments.rule)
    if out and suffix_of(out) in (*WORKBOOKS, *ARRAYS, ".arff"):
        raise InputError(f"predict writes CSV or Parquet, which {out} would not be taken for.")
    rule = predictor.load(arguments.rule)
    check_takes_probabilities(rule._rule)
    classes = [spelling(name) for name in rule.classes]
    recalled = recalled_columns(rule.calibration, classes)
    outputs = read_unlabelled(path, kind, Reading.of(vars(arguments)), classes, recalled)
    with running_plugins():
        sets = rule.predict_set(outputs.values, **outputs.inputs)
    drift = drift_warning(rule, outputs.values, outputs.inputs.get("group"))
    if drift:
        warn(drift)
    if arguments.names:
        outputs = _with_names(sets, outputs)
    if out:
        _write_answers(sets, outputs, out)
    else:
        if isinstance(sys.stdout, TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows has a code page
        print(printable(as_csv(_answer_table(sets, outputs, unnamed="")).decode()), end="")
    return 0
