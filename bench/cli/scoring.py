"""The command `score`: on sets that were made elsewhere, or on those of a saved rule."""

from argparse import Namespace
from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.inputs import Context, implied_metrics
from ..core.labels import UNLABELLED
from ..core.messages import printable, say
from ..data.files.input_files import read_inputs
from ..data.files.outputs import Outputs, read_labelled
from ..data.files.reading import Reading
from ..decision.answers import Options
from ..decision.monitoring import Checkup
from ..reporting.formats.cells import Cells
from ..reporting.formats.text import as_text
from ..scoring import pairs
from ..scoring.metrics import Predictions, all_metrics, measure
from . import answer_files
from .saved import Saved, refuse_to_overwrite, running_plugins


def _print_table(table: pd.DataFrame, title: str = "") -> None:
    print("\n" + as_text(Cells.of(table, title, []), 80))


def _by_segment(seen: Predictions) -> pd.DataFrame:
    rows = pd.DataFrame(
        {"segment": seen.context["segments"], "impr.acc": seen.hit, "size": seen.size}
    )
    table = rows.groupby("segment").mean()
    table.insert(0, "rows", rows.groupby("segment").size())
    return table.reset_index()


def _read(arguments: Namespace, reading: Reading, saved: Saved | None) -> tuple[Array, Outputs]:
    """The sets, and the file that they come from."""
    if arguments.sets:
        classes = saved.classes if saved else []
        if saved and saved.model and not (reading.target or reading.label_files):
            reading = replace(reading, target=saved.model._layout.target)
        outputs = read_labelled(arguments.sets, "sets", reading, classes, partly=bool(saved))
        return outputs.values, outputs
    if saved is None:
        raise InputError("A model's outputs are no sets. Give the --rule that makes them.")
    outputs = saved.outputs(arguments, reading, is_labelled=True)
    with running_plugins():
        return saved.rule.predict_set(outputs.values, **outputs.inputs), outputs


def _print_scores(seen: Predictions) -> None:
    metrics = all_metrics(implied_metrics(seen.context.arguments))
    with running_plugins():
        scores = {name: measure(metric, seen) for name, metric in metrics.items()}
    for name, value in scores.items():
        cell = "-" if pd.isna(value) else f"{value:.4f}"
        print(f"{name:<20} {cell}")
    if "segments" in seen.context:
        _print_table(_by_segment(seen))


def _print_pairs(seen: Predictions) -> None:
    tables = {
        "Most often confused, among single answers": pairs.confused(seen),
        "Most often offered together": pairs.together(seen),
    }
    for title, table in tables.items():
        if len(table):
            _print_table(table, title)


def _write_mistakes(path: str, seen: Predictions, outputs: Outputs, options: Options) -> None:
    """The labelled rows whose set lacks the truth, with their place from 1 among the file's."""
    own = {
        "row.number": pd.Series(np.arange(1, len(seen.y) + 1)),
        "row.set": answer_files.in_words(options, outputs.classes)["set"],
    }
    with_labels = replace(outputs, others=outputs.others | outputs.dropped)
    table = answer_files.answer_table(with_labels, own, path)
    wrong = table[~seen.hit & (seen.y != UNLABELLED)]
    answer_files.write_table(wrong, path)
    say(f"Wrote the {len(wrong):,} rows whose set lacks the truth to {path}.")


def _print_checkup(saved: Saved, checkup: Checkup) -> None:
    _print_table(checkup.table)
    rule = saved.rule
    made = f", made {rule.made}" if rule.made else ""
    lines = [f"\n{saved.method}{made}.", *filter(None, [rule.note]), rule.promise]
    print(printable("\n".join([*lines, *checkup.findings])))


def score(arguments: Namespace) -> int:
    refuse_to_overwrite(
        arguments.mistakes, arguments, arguments.rule, arguments.sets, arguments.history
    )
    answer_files.check_can_write(arguments.mistakes)
    saved = Saved.open(arguments.rule, arguments) if arguments.rule else None
    if arguments.history and not saved:
        raise InputError("--history follows a rule's promise. Give the --rule.")
    reading = saved.reading(arguments) if saved else Reading.of(vars(arguments))
    reading.check_label_files(0)
    sets, outputs = _read(arguments, reading, saved)
    context = Context.of(len(sets), outputs.classes, read_inputs(reading) | outputs.inputs)
    kind = evidence = checkup = None
    if saved:
        context |= saved.rule._context_of(sets, outputs.inputs).by_row
    if saved and not arguments.sets:
        kind = saved.rule._rule.takes
        evidence = kind.shaped(outputs.values)
    seen = Predictions.of(outputs.y, sets, context=context)
    labelled = seen.take(np.flatnonzero(seen.y != UNLABELLED))
    if not len(labelled.y):
        raise InputError("No row has a label. `bench predict` looks for drift without any.")
    if saved:
        checkup = saved.rule._monitor.checkup(seen, evidence, arguments.history)

    _print_scores(labelled)
    _print_pairs(labelled)
    if saved and checkup:
        _print_checkup(saved, checkup)
    if arguments.mistakes:
        _write_mistakes(arguments.mistakes, seen, outputs, Options.of(sets, kind, evidence))
    return 1 if checkup and checkup.broken else 0
