"""A model's outputs as the data of a run: from files, or from memory."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.column_order import check_order, in_python
from ..core.errors import InputError
from ..core.evidence import PROBA
from ..core.labels import class_list, encode, named_columns, warn_of_idle_columns
from ..core.matrices import as_matrix
from ..core.members import are_members
from ..core.names import spelling
from ..core.pairing import paired
from ..plugins.option_fields import is_path
from .data import Data
from .dataset import Pair
from .files.outputs import Outputs, read_labelled
from .files.reading import Reading
from .files.roles import TIME, together
from .output_values import as_members, checked


def _from_pair(pair: Any, kind: str, classes: Sequence[Any], reading: Reading) -> Outputs:
    if not (isinstance(pair, tuple) and len(pair) == 2):
        raise InputError(
            f"The {kind}, and any test rows, must each be a file or a pair (values, y)."
        )
    values, labels = pair
    cells, names = named_columns(values, classes or None)
    if are_members(cells):
        proba = as_members(cells, kind)
    else:
        proba = checked(as_matrix(cells, kind).astype(float), kind, kind)
    n_classes = proba.shape[-1]
    if names:
        names = class_list(names, n_classes)
    y = encode(paired(labels, values), (len(proba), n_classes), names, reading.unknown)
    if kind == "logits" and not classes:
        warn_of_idle_columns(cells, y, kind)
    advice = in_python(names or range(n_classes))
    check_order(PROBA, PROBA.shaped(proba), y, kind, advice, reading.keep)
    return Outputs(proba, [spelling(name) for name in names or range(n_classes)], y)


class OutputsData(NamedTuple):
    """Probabilities as a run's data, its test rows, and the inputs that are columns of them all.

    identifiers: the side columns of the first file that tell its rows apart.
    """

    data: Data
    tests: list[Pair]
    inputs: dict[str, Array]
    identifiers: dict[str, pd.Index]


def outputs_data(source: Any, kind: str, reading: Reading, tests: Sequence[Any]) -> OutputsData:
    """`source` and each of `tests` is a file, or (values, y)."""
    reading.check_label_files(len(tests))
    are_in_memory = not all(map(is_path, [source, *tests]))
    if (reading.feature_columns and are_in_memory) or (reading.roles and not is_path(source)):
        raise InputError(
            "group, time and by name columns of a file, and these outputs are in memory."
        )
    if is_path(source):
        known = read_labelled(source, kind, reading)
    else:
        known = _from_pair(source, kind, reading.classes, reading)
    parts = [known]
    for number, test in enumerate(tests):
        if is_path(test):
            of_test = reading.of_test_file(number)
            parts.append(
                read_labelled(test, kind, of_test, known.classes, known.columns, is_test=True)
            )
        else:
            parts.append(_from_pair(test, kind, known.classes, reading))
    classes = np.array([*known.classes, *reading.unknown[:1]])  # UNKNOWN picks the last
    inputs = together([part.inputs for part in parts])
    data = Data(
        known.values,
        classes[known.y],
        classes=known.classes,
        groups=inputs.pop("group", None),
        name=Path(source).stem if is_path(source) else kind,
        times=inputs.pop(TIME, None),
    )
    pairs = [(part.values, classes[part.y]) for part in parts[1:]]
    return OutputsData(data, pairs, inputs, known.identifiers)
