"""The commands that make, apply and adapt a saved rule or model: calibrate, predict and update."""

from argparse import Namespace
from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError, listed
from ..core.inputs import Context
from ..core.messages import printable, say, warn
from ..core.rows import LabelledRows
from ..data.files.input_files import read_inputs
from ..data.files.outputs import Outputs, read_pooled, read_unlabelled
from ..data.files.reading import READING, Reading
from ..decision.answers import Options
from ..decision.calibrating import fit_rule
from ..decision.decision import parse_decision
from ..decision.predictor import Predictor
from . import answer_files
from .arguments import SPLITTING
from .saved import (
    Saved,
    check_takes_probabilities,
    outputs_file,
    refuse_to_overwrite,
    running_plugins,
)


def _describe(method: str, rule: Predictor) -> list[str]:
    settings = listed(f"{name}={value}" for name, value in rule.params.items())
    lines = [f"{method}: {settings or 'no parameters'}"]
    seen = rule.calibration
    if rule._sizes:
        each = ", one of each group" if seen.get("by_group") and rule._promise else ""
        lines.append(
            f"On the {seen['rows']:,} calibration rows{each}: coverage {seen['coverage']:.4f}, "
            f"mean size {seen['size']:.4f}, and {rule._sizes[1] / seen['rows']:.1%} get one answer."
        )
    return [*lines, rule.promise]


def _rule_on_outputs(arguments: Namespace) -> Predictor:
    if idle := [f"--{name}" for name in SPLITTING if vars(arguments)[name] is not None]:
        raise InputError(f"{listed(idle)} can apply only to --data. All rows of outputs calibrate.")
    decision = parse_decision(arguments.method)
    check_takes_probabilities(decision.rule.plugin)
    reading = Reading.of(vars(arguments))
    outputs = read_pooled(*outputs_file(arguments), reading)
    context = Context.of(len(outputs.y), outputs.classes, read_inputs(reading) | outputs.inputs)
    evidence = decision.rule.plugin.takes.check(outputs.values)
    rows = LabelledRows(evidence, seed=0, y=outputs.y, context=context)
    with running_plugins():
        rule = replace(fit_rule(decision, rows, outputs.classes), note=arguments.note)
    if outputs.columns:
        rule.calibration["columns"] = list(outputs.columns)
    return rule


def calibrate(arguments: Namespace) -> int:
    refuse_to_overwrite(arguments.save, arguments)
    if arguments.data:
        from ..serving.table_model import TableModel  # which needs scikit-learn

        names = [*SPLITTING, "note", *(one.argument for one in READING)]
        given = {name: own for name in names if (own := vars(arguments).get(name)) is not None}
        with running_plugins():
            model = TableModel.train(arguments.method, arguments.data, **given)
            model.save(arguments.save)
        method, rule = model.method, model.rule
    else:
        rule = _rule_on_outputs(arguments)
        rule.save(arguments.save)
        method = rule.method
    print(printable("\n".join(_describe(method, rule))))
    say(f"Saved {arguments.save}.")
    return 0


def _in_words(
    rule: Predictor, sets: Array, outputs: Outputs, explains: bool
) -> dict[str, pd.Series]:
    kind = rule._rule.takes
    options = Options.of(sets, kind, kind.shaped(outputs.values))
    columns = answer_files.in_words(options, outputs.classes)
    if "parents" in rule._context:
        columns["node"] = pd.Series(
            ["" if node is None else str(node) for node in rule._nodes(sets)]
        )
    if explains:
        lines = rule.explain(outputs.values, **outputs.inputs)
        for name in ("probability", "p-value"):
            if not np.isnan(lines[name]).any():
                columns[f"set.{name}"] = answer_files.joined(
                    options, map("{:.4g}".format, lines[name])
                )
            else:
                say(f"{rule.method} gives its options no {name}.")
    if taken := [name for name in columns if name in outputs.others or name in outputs.classes]:
        raise InputError(f"The column {listed(taken)} has a name of --names. Rename or --drop it.")
    return columns


def predict(arguments: Namespace) -> int:
    out = arguments.out
    refuse_to_overwrite(out, arguments, arguments.rule, arguments.history)
    answer_files.check_can_write(out)
    saved = Saved.open(arguments.rule, arguments)
    rule = saved.rule
    outputs = saved.outputs(arguments, Reading.of(vars(arguments)), is_labelled=False)
    with running_plugins():
        sets = rule.predict_set(outputs.values, **outputs.inputs)
        is_worded = arguments.names or arguments.explain
        words = _in_words(rule, sets, outputs, arguments.explain) if is_worded else {}

    monitor, groups = rule._monitor, outputs.inputs.get("group")
    evidence = monitor.kind.shaped(outputs.values)
    history = monitor.history_of_unlabelled(arguments.history, sets, evidence)
    if remark := monitor.why_no_drift_test(groups) or monitor.drift(evidence, groups, history):
        warn(remark)
    own = answer_files.marks(sets, outputs.classes, words | outputs.others) | words
    answer_files.write_table(answer_files.answer_table(outputs, own, out), out or None)
    return 0


def _served_sets(arguments: Namespace, saved: Saved, rows: Outputs) -> Array | None:
    if not arguments.sets:
        return None
    served = read_unlabelled(arguments.sets, "sets", Reading(), saved.classes, ())
    return served.values_for(rows, arguments.sets).astype(bool)


def update(arguments: Namespace) -> int:
    """`--save` may name the rule itself, which is replaced only once the new one is whole."""
    refuse_to_overwrite(arguments.save, arguments, arguments.sets)
    saved = Saved.open(arguments.rule, arguments)
    rule = saved.rule
    rule._check_adapts()
    is_labelled = rule._rule.updates_from_labels
    outputs = saved.outputs(arguments, saved.reading(arguments), is_labelled)
    sets = _served_sets(arguments, saved, outputs)
    with running_plugins():
        rows = rule._rows(outputs.values, False, outputs.inputs)
        later = rule._updated(rows, outputs.y if is_labelled else None, sets)
        before, after = (
            one._sets(rows.evidence, rows.context).sum(axis=1) for one in (rule, later)
        )
    (saved.model._with_rule(later) if saved.model else later).save(arguments.save)
    change = (
        f"On these rows, the mean set size goes from {before.mean():.4f} to {after.mean():.4f}."
    )
    print(printable("\n".join([f"{saved.method} is updated. {change}", later.promise])))
    say(f"Saved {arguments.save}.")
    return 0
