"""Columns that would flatter a result: identifiers, copies of the label, and a model's outputs."""

import re
from collections.abc import Collection, Sequence
from shlex import quote

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.names import NUMBER, lacking, match
from .candidates import ROUNDING
from .naming import class_of_columns

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$)|[a-z](Id|ID)$")
_UNIT_NAME = re.compile(
    r"(^|[\W_])(index|key|no|nr|number|serial|patient|subject|speaker|user|customer|case)$", re.I
)
_FEWEST_ROWS = 20
_FEWEST_IDS = 10
_SAMPLE_ROWS = 50_000
_BY_CHANCE = 1e-6


def _are_whole(column: pd.Series) -> bool:
    return not (column.to_numpy(float, na_value=np.nan) % 1 > 0).any()


def _is_dense(column: pd.Series) -> bool:
    """Whether its whole numbers leave few gaps."""
    return bool(float(column.max()) - float(column.min()) < 2 * column.nunique())


def is_identifier(name: str, column: pd.Series) -> bool:
    """A text with spaces or with no digits is none, as a Pipeline may read it."""
    is_number = is_numeric_dtype(column.dtype)
    n_values = 0 if is_number and not _are_whole(column) else column.nunique()
    if n_values < max(_FEWEST_ROWS, len(column) / 10):
        return False
    if _ID_NAME.search(name):
        return True
    if n_values < len(column):
        return False
    if is_number:
        return bool(_UNIT_NAME.search(name)) or _is_dense(column)
    return bool(column.astype(str).str.fullmatch(r"[\w-]*\d[\w-]*").all())


def _is_constant_in(codes: Array, values: Array) -> bool:
    """Whether rows with the same code have the same value."""
    of_code = np.empty(codes.max() + 1, dtype=values.dtype)
    of_code[codes] = values
    return bool((of_code[codes] == values).all())


def _chance_of_agreeing(name: str, column: pd.Series, y: Array) -> float:
    """That two rows with one value share their label, if it is an honest feature.

    Of a measurement, that is how often neighbouring values do. An identifier has no neighbours.
    """
    at_random = float(np.sum((np.bincount(y) / len(y)) ** 2))
    if not is_numeric_dtype(column.dtype) or _ID_NAME.search(name) or _UNIT_NAME.search(name):
        return at_random
    _, first = np.unique(column.to_numpy(float, na_value=np.nan), return_index=True)
    counts_off = len(first) >= _FEWEST_IDS and column.is_monotonic_increasing and _is_dense(column)
    return at_random if counts_off else max(at_random, float(np.mean(np.diff(y[first]) == 0)))


def _numbers_sorted_rows(column: pd.Series, y: Array) -> bool:
    """Whether its whole numbers rise through a file that is sorted by class."""
    is_rising = is_numeric_dtype(column.dtype) and column.is_monotonic_increasing
    is_sorted = np.count_nonzero(np.diff(y)) == y.max()
    return bool(is_sorted and is_rising and column.is_unique and _are_whole(column))


def refuse_leaks(
    source: str,
    table: pd.DataFrame,
    labels: Array,
    groups: Array | None,
    features: pd.DataFrame | None,
) -> None:
    """Stop at a column whose equal values always share their label.

    If it is none of the `features`, it matters only as a sign of rows that are not independent.
    """
    y, classes = pd.factorize(labels)
    for name, column in table.items():
        is_feature = features is not None and name in features
        is_fractional = column.dtype.kind == "f" and not _are_whole(column)
        if is_fractional and column[:_SAMPLE_ROWS].nunique() > 2 * len(classes):
            continue  # a measurement may well part the classes
        codes, values = pd.factorize(column, use_na_sentinel=False)
        if len(y) < _FEWEST_ROWS or len(classes) < 2 or not _is_constant_in(codes, y):
            continue
        is_id = len(values) >= max(_FEWEST_IDS, 2 * len(classes) + 1)
        if is_id and groups is not None and _is_constant_in(codes, pd.factorize(groups)[0]):
            continue
        own = quote(name)
        if is_feature and _numbers_sorted_rows(column, y):
            raise InputError(
                f"{source}: {name!r} rises through rows that are sorted by class, so it gives the "
                f"label away. If it is an identifier, give --drop {own}. If not, --keep {own}."
            )
        n_repeats = len(y) - len(values)
        if n_repeats and features is not None:  # copies of a row stay together anyway
            n_repeats -= int(features.assign(**{str(name): codes}).duplicated().sum())
        if _chance_of_agreeing(name, column, y) ** n_repeats > _BY_CHANCE:
            continue
        if is_id:
            drop = f" If it gives the label away, --drop {own}." * is_feature
            raise InputError(
                f"{source}: {name!r} has {len(values):,} values in {len(y):,} rows, each with one "
                f"label. If rows that share one are of one case, give --group {own}.{drop} "
                f"If the rows are independent, --keep {own}."
            )
        if is_feature and features is not None and features.shape[1] > 1:
            raise InputError(
                f"{source}: {name!r} alone determines the label. If it is known only once the "
                f"label is, give --drop {own}. If it is an honest feature, --keep {own}."
            )


def refuse_outputs(
    source: str, X: pd.DataFrame, y: Array, classes: Sequence[str], keep: Collection[str]
) -> None:
    """Stop at features that are a probability or a logit for each class."""
    columns = [name for name, column in X.items() if column.dtype.kind == "f"]
    if len(columns) < len(classes) or len(y) < _FEWEST_ROWS:
        return
    class_of = class_of_columns(source, columns, classes, refuses=False)
    is_named = not lacking(classes, list(class_of.values()))
    if is_named:
        columns = [list(class_of)[place] for place in match(classes, list(class_of.values()))]
    if len(columns) != len(classes) or not set(columns).isdisjoint(keep):
        return
    values = X[columns].to_numpy()
    sum_to_one = values.min() >= 0 and np.allclose(values.sum(axis=1), 1, atol=ROUNDING)
    says_so = all(re.search("logit|prob", name, re.I) for name in columns)
    is_by_name = is_named and (says_so or not any(map(NUMBER.fullmatch, classes)))
    tops = np.array(classes)[values.argmax(axis=1)]
    foretell = np.mean(tops == y) > (1 + 0.2 * (len(classes) - 1)) / len(classes)
    if (sum_to_one or is_by_name) and (foretell or (sum_to_one and is_by_name)):
        flag = "proba" if sum_to_one else "logits"
        raise InputError(
            f"{source}: {listed(columns, 6)} look like a model's outputs, which need no training. "
            f"Give the file as --{flag}, or as `{flag}` in a suite. If they are features, give "
            f"--keep {quote(columns[0])}."
        )
