"""The command `score`: on sets that were made elsewhere, or on those of a saved rule."""

from argparse import Namespace
from dataclasses import replace

import pandas as pd

from ..core.errors import InputError
from ..core.inputs import Context, implied_metrics
from ..core.messages import printable
from ..core.names import spelling
from ..data.files.input_files import read_inputs
from ..data.files.outputs import Outputs, read_labelled, recalled_columns
from ..data.files.reading import Reading
from ..decision import monitoring
from ..decision.predictor import Predictor, load
from ..reporting.formats.cells import Cells
from ..reporting.formats.text import as_text
from ..scoring.metrics import Predictions, all_metrics, measure
from .shipping import check_takes_probabilities, outputs_file, running_plugins


def _print_table(table: pd.DataFrame) -> None:
    print("\n" + as_text(Cells.of(table, "", []), 80))


def _by_segment(seen: Predictions) -> pd.DataFrame:
    rows = pd.DataFrame(
        {"segment": seen.context["segments"], "impr.acc": seen.hit, "size": seen.size}
    )
    table = rows.groupby("segment").mean()
    table.insert(0, "rows", rows.groupby("segment").size())
    return table.reset_index()


def _read_sets(arguments: Namespace, reading: Reading, rule: Predictor | None) -> Outputs:
    classes = [spelling(name) for name in rule.classes] if rule else []
    if arguments.sets:
        return read_labelled(arguments.sets, "sets", reading, classes)
    if rule is None:
        raise InputError("A model's outputs are no sets. Give the --rule that makes them.")
    check_takes_probabilities(rule._rule)
    recalled = recalled_columns(rule.calibration, classes)
    outputs = read_labelled(*outputs_file(arguments), reading, classes, recalled)
    with running_plugins():
        return replace(outputs, values=rule.predict_set(outputs.values, **outputs.inputs))


def _hold_to_promise(rule: Predictor, seen: Predictions, broken: list[str]) -> int:
    _print_table(monitoring.intervals(rule, seen))
    made = f", made {rule.made}" if rule.made else ""
    lines = [f"\n{rule.method}{made}.", *filter(None, [rule.note]), rule.promise]
    lines += monitoring.verdict(rule, seen, broken)
    print(printable("\n".join(lines)))
    return 1 if broken else 0


def score(arguments: Namespace) -> int:
    rule = load(arguments.rule) if arguments.rule else None
    reading = Reading.of(vars(arguments))
    reading.check_label_files(0)
    if rule:  # a flag that is not given keeps its saved value
        unknown = [*reading.unknown, *map(str, rule.unknown)]
        inputs = {**rule._context.arguments, **reading.inputs, "unknown": unknown}
        reading = replace(reading, inputs=inputs)
    outputs = _read_sets(arguments, reading, rule)
    context = Context.of(len(outputs.y), outputs.classes, read_inputs(reading) | outputs.inputs)
    if rule:
        context |= rule._context_of(outputs.values, outputs.inputs).by_row
    seen = Predictions.of(outputs.y, outputs.values, context=context)
    broken = monitoring.contradictions(rule, seen) if rule else []
    metrics = all_metrics(implied_metrics(context.arguments))
    with running_plugins():
        scores = {name: measure(metric, seen) for name, metric in metrics.items()}
    for name, value in scores.items():
        cell = "-" if pd.isna(value) else f"{value:.4f}"
        print(f"{name:<20} {cell}")
    if "segments" in seen.context:
        _print_table(_by_segment(seen))
    return _hold_to_promise(rule, seen, broken) if rule else 0
