"""The inputs that a flag gives as a file."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError, listed
from ...core.messages import warn
from ...core.names import NUMBER
from ...plugins.option_fields import FilePath, is_path
from .numbers import Numbers
from .numpy_files import load_array
from .opening import read_table, suffix_of
from .reading import Reading
from .table import NOT_GIVEN, label_name


def _read_costs(source: FilePath, encoding: str | None) -> pd.DataFrame:
    """The true classes are in the first column of text, or in the first if they are numbers."""
    table, _ = read_table(source, Reading(encoding=encoding))
    if not table.named:
        raise InputError(f"{source} needs the answers in its header, and the truths in a column.")
    table.columns = table.index | table.columns
    numbers = Numbers(table, list(table.columns))
    texts = [name for name in table.columns if not numbers.is_mostly_numbers(name)]
    first, *_ = table.columns
    is_numbered = first not in texts and all(map(NUMBER.fullmatch, list(table.columns)[1:3]))
    corner = first if is_numbered or not texts else texts[0]
    truths = pd.Index(table.names(corner, "true class"), name=corner)
    answers = [name for name in table.columns if name not in (corner, *texts)]
    cells = {label_name(answer): numbers.required(answer) for answer in answers}
    return pd.DataFrame(cells, index=truths)


def _read_parents(source: FilePath, encoding: str | None) -> pd.DataFrame:
    table = read_table(source, Reading(encoding=encoding))[0].with_all_columns()
    if not (table.has("class") and table.has("parent")):
        raise InputError(
            f"{source} needs the columns class and parent, and has {listed(table.columns)}."
        )
    used = table.find("class"), table.find("parent")
    if others := [name for name in table.columns if name and name not in used]:
        warn(
            f"{source}: only class and parent are read, and not {listed(others)}. For a deeper "
            "tree, give each group a row of its own."
        )
    parents = ["" if cell in NOT_GIVEN else label_name(cell) for cell in table.text(used[1])]
    return pd.DataFrame({"class": table.names(used[0], "class"), "parent": parents})


def _read_prior(source: FilePath, encoding: str | None) -> Any:
    """Shares or counts by class; or labels, with or without a header."""
    if suffix_of(source) == ".npy":
        return load_array(Path(source))
    table = read_table(source, Reading(encoding=encoding), spaces=False)[0]
    named = table.with_all_columns()
    if named.has("class") and named.has("share"):
        shares = Numbers(named, [named.find("share")]).required(named.find("share"))
        return pd.DataFrame({"class": named.names(named.find("class"), "class"), "share": shares})
    if len(table.columns) > 1:
        raise InputError(
            f"{source} needs the columns class and share, or one column of training labels, and "
            f"has {listed(table.columns)}."
        )
    (header,) = table.columns
    labels = table.names(header, "label")
    return np.append(labels, [label_name(header)] if label_name(header) in labels else [])


_READERS = {"prior": _read_prior, "costs": _read_costs, "parents": _read_parents}


def read_inputs(reading: Reading) -> dict[str, Any]:
    """Its inputs, with each file read. Columns are left to the reader of their table."""
    inputs = {name: value for name, value in reading.inputs.items() if name not in reading.columns}
    for name, read in _READERS.items():
        if is_path(inputs.get(name)):
            inputs[name] = read(inputs[name], reading.encoding)
    return inputs
