"""The commands on a model's outputs: score, calibrate and predict."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.atomic import atomic_file
from ..core.errors import InputError, MethodError, explain, listed
from ..core.evidence import PROBA
from ..core.labels import class_key
from ..core.messages import printable, say
from ..core.rows import LabelledRows
from ..data.files.outputs import Outputs, read_outputs
from ..decision import predictor
from ..decision.decision import parse_decision
from ..plugins.records import RulePlugin
from ..reporting.formats.spreadsheet import as_csv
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


def score(arguments: Namespace) -> int:
    outputs = read_outputs(arguments.sets, "sets", arguments.target, arguments.drop)
    with _running_plugins():
        scores = metrics.score(outputs.y, outputs.values)
    for name, value in scores.items():
        cell = "-" if pd.isna(value) else f"{value:.4f}"
        print(f"{name:<20} {cell}")
    return 0


def _outputs(arguments: Namespace, **options: Any) -> Outputs:
    kind = "logits" if arguments.logits else "proba"
    return read_outputs(getattr(arguments, kind), kind, **options)


def _refuse_to_overwrite(target: str | None, *inputs: str | None) -> None:
    if not (target and Path(target).exists()):
        return
    for path in map(Path, filter(None, inputs)):
        if path.exists() and path.samefile(target):
            raise InputError(f"{target} is one of the inputs. Write to another file.")


def _check_takes_probabilities(rule: RulePlugin) -> None:
    if rule.takes is not PROBA:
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
    _refuse_to_overwrite(arguments.save, arguments.proba, arguments.logits)
    outputs = _outputs(arguments, target=arguments.target, drop=arguments.drop)
    rows = LabelledRows(outputs.values, seed=0, y=outputs.y)
    with _running_plugins():
        rule = predictor.fit(decision, rows, outputs.classes)
    rule.save(arguments.save)
    print(printable("\n".join(_describe(rule))))
    say(f"Saved {arguments.save}.")
    return 0


def predict(arguments: Namespace) -> int:
    _refuse_to_overwrite(arguments.out, arguments.proba, arguments.logits, arguments.rule)
    rule = predictor.load(arguments.rule)
    _check_takes_probabilities(rule._rule)
    classes = [class_key(name) for name in rule.classes]
    outputs = _outputs(arguments, classes=classes, labelled=False)
    with _running_plugins():
        sets = rule.predict_set(outputs.values)
    table = pd.DataFrame(sets.astype("int8"), columns=outputs.classes)
    content = as_csv(pd.concat([table, outputs.others], axis=1))
    if arguments.out:
        with atomic_file(Path(arguments.out)) as stream:
            stream.write(content)
    else:
        print(printable(content.decode()), end="")
    return 0
