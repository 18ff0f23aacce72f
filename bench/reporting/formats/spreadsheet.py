"""CSV that no spreadsheet runs."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ...core.arrays import Array
from ...core.errors import listed
from ...core.messages import HARMLESS, RISKY, warn

_MANY_ROWS = 1000  # from which Arrow's writer, five times as quick as pandas', is worth trying


def _matches(text: pd.Series, pattern: str) -> Array:
    found = pc.match_substring_regex(pa.array(text), pattern)
    return np.array(pc.fill_null(found, False))


def _guarded(cells: pd.Series) -> tuple[pd.Series, list[str]]:
    """Each text that a spreadsheet would run gets a leading apostrophe. Gives those texts too."""
    if pd.api.types.is_numeric_dtype(cells.dtype):
        return cells, []
    text = cells.astype("string[pyarrow]")
    is_risky = _matches(text, RISKY)
    if is_risky.any():
        is_risky &= ~_matches(text, f"^(?:{HARMLESS})$")
    if not is_risky.any():
        return cells, []
    return text.mask(is_risky, "'" + text), text[is_risky].unique().tolist()


def _is_plain(cells: pd.Series) -> bool:
    """Whether Arrow writes it as pandas does: whole numbers, or text that needs no quotes."""
    if isinstance(cells.dtype, pd.StringDtype):
        return not _matches(cells, '[",\\r\\n]').any()
    return bool(cells.dtype.kind == "i")


def _written(table: pd.DataFrame) -> bytes:
    columns = [table.iloc[:, place] for place in range(table.shape[1])]
    if len(table) < _MANY_ROWS or len(columns) < 2 or not all(map(_is_plain, columns)):
        return bytes(table.to_csv(index=False, lineterminator="\n").encode())
    stream = io.BytesIO()
    stream.write(_written(table.head(0)))
    cells = pa.table({str(place): pa.array(column) for place, column in enumerate(columns)})
    csv.write_csv(cells, stream, csv.WriteOptions(include_header=False, quoting_style="none"))
    return stream.getvalue()


def as_csv(table: pd.DataFrame) -> bytes:
    safe = table.copy(deep=False)
    changed = []
    for place in range(table.shape[1]):
        cells, texts = _guarded(table.iloc[:, place])
        if texts:
            safe.isetitem(place, cells)
            changed += texts
    names, texts = _guarded(pd.Series(table.columns.to_flat_index()))
    if texts:
        safe.columns = names.tolist()
        changed += texts
    if changed:
        warn(
            "In CSV, these texts get a leading apostrophe so that no spreadsheet runs them: "
            f"{listed(map(repr, dict.fromkeys(changed)), 3)}. bench's own readers remove it."
        )
    return _written(safe)
