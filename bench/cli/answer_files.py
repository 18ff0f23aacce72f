"""Sets as a table, beside the row names and the side columns of the file that they answer."""

import gzip
import sys
from collections.abc import Iterable, Mapping
from io import TextIOWrapper
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.atomic import atomic_file
from ..core.errors import InputError, listed
from ..core.messages import printable
from ..core.names import NUMBER, repeated
from ..data.files.listed_sets import EMPTY
from ..data.files.opening import ARRAYS, PARQUET, WORKBOOKS, suffix_of
from ..data.files.outputs import SIZES, Outputs, could_pass_for_a_class
from ..decision.answers import Options
from ..reporting.formats.spreadsheet import as_csv

Columns = dict[str, pd.Series]


def check_can_write(path: str | None) -> None:
    if path and suffix_of(path) in (*WORKBOOKS, *ARRAYS, ".arff"):
        raise InputError(f"bench writes CSV or Parquet, which {path} would not be taken for.")


def joined(options: Options, texts: Iterable[str], if_none: str = "") -> pd.Series:
    """One text for each option, as a|b in each row."""
    return pd.Series(["|".join(own) or if_none for own in options.by_row(list(texts))])


def in_words(options: Options, classes: list[str]) -> Columns:
    """Each set, and its class if it has just one."""
    sets = joined(options, options.names(classes), EMPTY)
    is_single = np.bincount(options.rows, minlength=options.n_rows) == 1
    return {"set": sets, "answer": sets.where(is_single, "")}


def marks(sets: Array, classes: list[str], later: Mapping[str, pd.Series]) -> dict[str, Array]:
    """A 0 or 1 for each class; and the sizes, if a later column could pass for a class."""
    columns = dict(zip(classes, sets.T.astype("int8"), strict=True))
    are_named = not all(map(NUMBER.fullmatch, classes))
    if are_named and any(map(could_pass_for_a_class, later.values())):
        columns[SIZES] = sets.sum(axis=1)
    return columns


def answer_table(outputs: Outputs, own: Mapping[str, object], path: str | None) -> pd.DataFrame:
    """The input's row names, our `own` columns, and the input's side columns."""
    unnamed = "index" if path and suffix_of(path) in PARQUET else ""
    index = {name or unnamed: column for name, column in outputs.index.items()}
    if twice := repeated([*index, *own, *outputs.others]):
        raise InputError(
            f"The side column {listed(twice)} has a name that the sets need. --drop it."
        )
    return pd.DataFrame({**index, **own, **outputs.others})


def write_table(table: pd.DataFrame, path: str | None) -> None:
    """With no path, as CSV on standard output."""
    if path is None:
        if isinstance(sys.stdout, TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows has a code page
        print(printable(as_csv(table).decode()), end="")
        return
    is_parquet = suffix_of(path) in PARQUET
    content = table.to_parquet(index=False) if is_parquet else as_csv(table)
    if path.lower().endswith(".gz") and not is_parquet:
        content = gzip.compress(content, mtime=0)
    with atomic_file(Path(path)) as stream:
        stream.write(content)
