"""What the commands that take a saved rule or a saved model share."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any
from zipfile import is_zipfile

from ..core.errors import InputError, MethodError, explain
from ..core.evidence import MEMBERS, PROBA
from ..core.names import spelling
from ..data.files.new_rows import tell_of
from ..data.files.outputs import Outputs, read_labelled, read_unlabelled, recalled_columns
from ..data.files.reading import Reading
from ..decision.predictor import Predictor
from ..decision.restoring import load
from ..experiment.options import OPTIONS
from ..plugins.option_fields import as_list
from ..plugins.records import RulePlugin

if TYPE_CHECKING:
    from ..serving.table_model import TableModel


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


def outputs_file(arguments: Namespace) -> tuple[Any, str]:
    """Its path or paths, and its kind."""
    return (arguments.logits, "logits") if arguments.logits else (arguments.proba, "proba")


def refuse_to_overwrite(target: str | None, arguments: Namespace, *others: str | None) -> None:
    """`new/../p.csv` is p.csv, although it exists only once `new` is made."""
    if not target:
        return
    given = (vars(arguments).get(one.argument) or () for one in OPTIONS if one.reads)
    inputs = [*others, *(arguments.plugin_files or ()), *chain.from_iterable(map(as_list, given))]
    real = os.path.realpath(target)
    for path in filter(None, inputs):
        both_exist = os.path.exists(path) and os.path.exists(real)
        if os.path.samefile(path, real) if both_exist else os.path.realpath(path) == real:
            raise InputError(f"{target} is one of the inputs. Write to another file.")


def check_takes_probabilities(rule: RulePlugin) -> None:
    if rule.takes not in (PROBA, MEMBERS):
        raise InputError(
            f"{rule.name} takes {rule.takes.noun}, and a file holds probabilities. "
            "Use it from Python, or train its model with --data."
        )


@dataclass(frozen=True)
class Saved:
    """A saved rule; or a saved model, with its rule."""

    path: str
    rule: Predictor
    model: "TableModel | None"

    @classmethod
    def open(cls, path: str, arguments: Namespace) -> "Saved":
        if not is_zipfile(path):
            return cls(path, load(path), None)
        from ..serving.table_model import TableModel  # which needs scikit-learn

        model = TableModel.load(path, trust=arguments.trust or ())
        return cls(path, model.rule, model)

    @property
    def method(self) -> str:
        return (self.model or self.rule).method

    @property
    def classes(self) -> list[str]:
        return [spelling(name) for name in self.rule.classes]

    def reading(self, arguments: Namespace) -> Reading:
        """A flag that is not given keeps its saved value."""
        reading = Reading.of(vars(arguments))
        unknown = [*reading.unknown, *map(str, self.rule.unknown)]
        inputs = {**self.rule._context.arguments, **reading.inputs, "unknown": unknown}
        return replace(reading, inputs=inputs)

    def outputs(self, arguments: Namespace, reading: Reading, is_labelled: bool) -> Outputs:
        """Those in the file that the arguments name; or the model's, on the rows of a table."""
        if self.model:
            return self._of_table(self.model, arguments, reading, is_labelled)
        if arguments.data:
            raise InputError(
                f"{self.path} is a rule with no model, so it takes --proba or --logits. "
                "`bench calibrate --data` saves a model too."
            )
        check_takes_probabilities(self.rule._rule)
        recalled = recalled_columns(self.rule.calibration, self.classes)
        if is_labelled:
            return read_labelled(
                *outputs_file(arguments), reading, self.classes, recalled, partly=True
            )
        return read_unlabelled(*outputs_file(arguments), reading, self.classes, recalled)

    def _of_table(
        self, model: "TableModel", arguments: Namespace, reading: Reading, is_labelled: bool
    ) -> Outputs:
        if not arguments.data:
            raise InputError(f"{self.path} holds a model, so it takes a table. Give it as --data.")
        rows = model._read(arguments.data, reading)
        if not is_labelled:
            rows.table.check_has_no_empty_row()
        tell_of(rows)
        with running_plugins():
            return model._labelled(rows, reading.unknown) if is_labelled else model._outputs(rows)
