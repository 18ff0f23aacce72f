"""A user's table of costs."""

from typing import Any

import pandas as pd

from ...core.errors import InputError
from .naming import is_number
from .numbers import Numbers
from .opening import read_table
from .reading import Reading, is_path
from .table import label_name


def read_costs(source: Any, encoding: str | None = None) -> Any:
    """What is no file is passed on as it is.

    The true classes are in a file's first column of text, or in its first if they are numbers.
    """
    if not is_path(source):
        return source
    table, _ = read_table(source, Reading(encoding=encoding))
    if not table.named:
        raise InputError(f"{source} needs the answers in its header, and the truths in a column.")
    table.columns = table.index | table.columns
    numbers = Numbers(table, list(table.columns))
    texts = [name for name in table.columns if not numbers.is_mostly_numbers(name)]
    first, *_ = table.columns
    is_numbered = first not in texts and all(map(is_number, list(table.columns)[1:3]))
    truths = table.take_labels(first if is_numbered or not texts else texts[0], "true class")
    answers = [name for name in table.columns if name not in texts]
    cells = {label_name(answer): numbers.required(answer) for answer in answers}
    return pd.DataFrame(cells, index=truths)
