"""A user's table of costs."""

from typing import Any

import pandas as pd

from ...core.errors import InputError
from .numbers import Numbers
from .opening import read_table
from .reading import Reading, is_path
from .table import label_name


def read_costs(source: Any, encoding: str | None = None) -> Any:
    """A file's first column names the true classes. What is no file is passed on as it is."""
    if not is_path(source):
        return source
    table, _ = read_table(source, Reading(encoding=encoding))
    if not table.named:
        raise InputError(f"{source} needs the answers in its header, and the truths in a column.")
    table.columns = table.index | table.columns
    truths = table.take_labels(next(iter(table.columns)), "true class")
    numbers = Numbers(table, list(table.columns))
    cells = {label_name(answer): numbers.required(answer) for answer in table.columns}
    return pd.DataFrame(cells, index=truths)
