"""Tables from OpenML, and the UCI tables of the suite `uci`."""

import socket
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

import bench

SILENT_SECONDS = 30  # after which a request counts as stalled. There is then one more.
UCI = {
    "glass": 41,
    "vehicle": 54,
    "vowel": 307,
    "segment": 36,
    "optdigits": 28,
    "libras": 299,
    "ecoli": 39,
    "yeast": 181,
    "balance-scale": 11,
    "wine": 187,
}
# Columns that say who or what was recorded, and are no measurements.
IDENTIFIERS = {
    UCI["vowel"]: ("train_or_test", "speaker_number", "sex"),
    UCI["glass"]: ("id",),
    UCI["ecoli"]: ("sequence_name",),
    UCI["yeast"]: ("sequence_name",),
}
_MOST_CELLS = 250_000_000
_FAULTS = (OSError, EOFError, HTTPException, zlib.error, ValueError, KeyError, UserWarning)


def _measurements(X: Any, id: int) -> Any:
    """The frame of OpenML's dataset `id`, less its identifiers."""
    identifiers = IDENTIFIERS.get(id, ())
    left_out = [name for name in X if name.lower() in identifiers]
    # In R's copy of vowel, V1 numbers the 15 speakers.
    if id == UCI["vowel"] and "V1" in X and X["V1"].nunique() == 15:
        left_out.append("V1")
    if left_out:
        names = ", ".join(left_out)
        warnings.warn(f"These columns are identifiers, and are left out: {names}.", stacklevel=2)
    return X.drop(columns=left_out)


@contextmanager
def _time_limit() -> Iterator[None]:
    """scikit-learn's download has none of its own, and warns before each of its many retries."""
    before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(SILENT_SECONDS)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "A network error occurred")
            yield
    finally:
        socket.setdefaulttimeout(before)


def _fetch(id: int, cache_dir: Path) -> Any:
    """With the labels as a column. scikit-learn would leave those that sparse rows omit unset."""
    from sklearn.datasets import fetch_openml

    try:
        with _time_limit():
            return fetch_openml(
                data_id=id,
                target_column=None,
                data_home=str(cache_dir),
                n_retries=1,
                parser="liac-arff",  # the default fails on nominal values such as {0, 1}
            )
    except _FAULTS as error:
        cause = error.__context__ if isinstance(error, UserWarning) else error
        raise bench.InputError(
            f"Cannot get OpenML's dataset {id}: {cause}. "
            "Check the id and the network, or give the table as a file."
        ) from error


def _columns(table: Any, id: int) -> Any:
    if not issparse(table.data):
        return table.data
    n_rows, n_columns = table.data.shape
    if n_rows * n_columns > _MOST_CELLS:
        raise bench.InputError(f"OpenML's dataset {id} has over {_MOST_CELLS:,} cells.")
    return pd.DataFrame(table.data.toarray(), columns=table.feature_names)


def _labels(table: Any, X: Any, id: int, target: str | None) -> Any:
    """Taken out of `X`. A sparse table holds each label's place among those declared."""
    name = target or table.details.get("default_target_attribute")
    if name not in X:
        lacks = f"has no column {target!r}" if target else "does not have exactly one target column"
        raise bench.InputError(f"OpenML's dataset {id} {lacks}. Name it with --target.")
    y = X.pop(name)
    if y.isna().any():
        raise bench.InputError(f"In OpenML's dataset {id}, some rows have no {name!r}.")
    if issparse(table.data) and name in table.categories:
        return np.take(table.categories[name], y.to_numpy(int))
    return y


def _as_a_file_is_read(X: Any, y: Any, id: int, keep: Sequence[str]) -> Any:
    """With the same checks. OpenML declares which columns are text, and what the classes are."""
    texts = [name for name, dtype in X.dtypes.items() if dtype.kind == "O"]
    table = X.astype(dict.fromkeys(texts, "category")).assign(**{"(target)": y})
    table.attrs["name"] = f"openml:{id}"
    return bench.read_data(
        table, target="(target)", classes=pd.Series(y).dropna().unique(), keep=keep
    ).X


@bench.dataset(limits={"id": "[1, inf)"}, needs=["target", "drop", "keep"])
def openml(
    cache_dir: Path,
    target: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    *,
    id: int,
) -> bench.Data:
    """Any classification table on OpenML, as in `openml:41`."""
    table = _fetch(id, cache_dir)
    X = _columns(table, id)
    y = _labels(table, X, id, target)
    absent = [name for name in drop if name not in X]
    if absent:
        names = ", ".join(X.columns[:40])
        raise bench.InputError(f"OpenML's dataset {id} has no {absent[0]!r}. It has: {names}.")
    X = _measurements(X.drop(columns=list(drop)), id)
    return bench.Data(_as_a_file_is_read(X, y, id, keep), y)


@bench.dataset(needs=["target", "drop", "keep"])
def uci(
    data_dir: Path | None,
    cache_dir: Path,
    target: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    *,
    name: str,
) -> bench.Data:
    """A table such as `uci:glass`: any NAME.csv in --data-dir, or else one of ten on OpenML."""
    file_name = f"{name}.csv"
    if data_dir and (data_dir / file_name).is_file():
        data = bench.read_data(data_dir / file_name, target=target, drop=drop, keep=keep)
        return replace(data, X=_measurements(data.X, UCI.get(name, 0)))
    absent = f"There is no {file_name} in --data-dir."
    if name not in UCI:
        raise bench.InputError(f"{absent} Without it, the name must be one of: {', '.join(UCI)}.")
    try:
        data = openml(cache_dir, target, drop, keep, id=UCI[name])
    except bench.InputError as error:
        raise bench.InputError(f"{absent} {error}") from error
    return replace(data, name=name)
