"""Tables from OpenML, and the ten UCI tables of the suite `uci`."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.datasets import fetch_openml

import bench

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


@bench.dataset(limits={"id": "[1, inf)"})
def openml(cache_dir: Path, *, id: int) -> bench.Data:
    """Any classification table on OpenML, as in `openml:41`."""
    try:
        table = fetch_openml(data_id=id, data_home=str(cache_dir), as_frame=True, n_retries=1)
    except (OSError, ValueError) as error:
        raise bench.InputError(
            f"Cannot get OpenML's dataset {id}: {error}. "
            "Check the id and the network, or give the table as a file."
        ) from error
    if table.target is None or table.target.ndim != 1:
        raise bench.InputError(f"OpenML's dataset {id} does not have exactly one target column.")
    X = _measurements(table.data, id)
    return bench.Data(X, table.target)


@bench.dataset(limits={"name": " | ".join(UCI)})
def uci(data_dir: Path | None, cache_dir: Path, *, name: str) -> bench.Data:
    """A UCI table, as in `uci:glass`: NAME.csv in --data-dir, label last, or else OpenML's copy."""
    file_name = f"{name}.csv"
    if data_dir and (data_dir / file_name).is_file():
        data = bench.read_data(data_dir / file_name)
        X = _measurements(data.X, UCI[name])
        return replace(data, X=X)
    try:
        data = openml(cache_dir, id=UCI[name])
    except bench.InputError as error:
        raise bench.InputError(f"There is no {file_name} in --data-dir. {error}") from error
    return replace(data, name=name)
