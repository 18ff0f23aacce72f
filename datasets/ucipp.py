"""Tables of the UCI Machine Learning Repository, in the copies of Garcia's UCI++."""

from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import numpy as np

import bench

from ._github import FILES, located

TABLES = [name.removesuffix(".arff") for name in FILES if name.endswith(".arff")]


@bench.dataset(limits={"name": " | ".join(TABLES), "rows": "[20, inf)"})
def ucipp(data_dir: Path | None, cache_dir: Path, *, name: str, rows: int = 1000) -> bench.Data:
    """One of 34 UCI tables, as in `ucipp:glass`. A larger one is cut to `rows`, at random."""
    path = located(f"{name}.arff", data_dir, cache_dir / "tables")
    with redirect_stderr(StringIO()):  # the checksum has settled what the summary would tell
        table = bench.read_data(path)
    n_rows = len(table.y)
    kept = np.sort(np.random.default_rng(0).permutation(n_rows)[:rows])
    note = f"Cut to {rows:,} rows, drawn at random with the seed 0." if n_rows > rows else None
    X, y = table.X.iloc[kept], np.asarray(table.y)[kept]
    return bench.Data(X, y, classes=table.classes, name=name, note=note)
