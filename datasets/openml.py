"""Tables from OpenML, and the ten UCI tables of the suite `uci`."""

from dataclasses import replace
from pathlib import Path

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
# Columns of OpenML's copies that say who or what was recorded, and are no measurements.
IDENTIFIERS = {307: ("train_or_test", "speaker_number", "sex"), 39: ("sequence_name",), 181: ("sequence_name",)}


@bench.dataset(limits={"id": "[1, inf)"})
def openml(cache_dir: Path, *, id: int) -> bench.Data:
    """Any classification table on OpenML, as in `openml:41`."""
    try:
        table = fetch_openml(data_id=id, data_home=str(cache_dir), as_frame=True, n_retries=1)
    except (OSError, ValueError) as error:
        raise bench.InputError(
            f"Cannot get OpenML's dataset {id}: {error}. Check the id and the network, or give the table as a file."
        ) from error
    if table.target is None or table.target.ndim != 1:
        raise bench.InputError(f"OpenML's dataset {id} does not have exactly one target column.")
    features = [name for name in table.data if name.lower() not in IDENTIFIERS.get(id, ())]
    return bench.Data(table.data[features], table.target)


@bench.dataset(limits={"name": " | ".join(UCI)})
def uci(data_dir: Path | None, cache_dir: Path, *, name: str) -> bench.Data:
    """A UCI table, as in `uci:glass`: NAME.csv in --data-dir, with its label last, or else OpenML's copy."""
    if data_dir and (data_dir / f"{name}.csv").is_file():
        return bench.read_data(data_dir / f"{name}.csv")
    try:
        return replace(openml(cache_dir, id=UCI[name]), name=name)
    except bench.InputError as error:
        raise bench.InputError(f"There is no {name}.csv in --data-dir. {error}") from error
