"""A file of any format, or a DataFrame, as a `Table`."""

import gzip
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...core.errors import InputError, listed, raise_if_out_of_memory
from ...core.labels import as_labels
from ...core.names import NUMBER, repeated
from ...core.pairing import paired
from ...core.values import admitted, is_frame
from ...plugins.option_fields import FilePath, is_path
from . import delimited, numpy_files, size_limits
from .arff import read_arff
from .grid import Grid
from .labels_apart import join_labels
from .reading import Reading
from .table import BLANKS, Table, first_cell, holds_lists, stripped

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")
JSON = (".json", ".jsonl", ".ndjson")
ARRAYS = (".npy", ".npz")


def suffix_of(path: FilePath) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    size_limits.check_file(path)
    try:
        yield
    except (InputError, Warning):
        raise
    except Exception as error:  # each library has many ways to refuse a damaged file
        raise_if_out_of_memory(error)
        raise InputError(
            f"Cannot read {path}: {error}. Check that it is whole, and that its suffix fits."
        ) from error


def _is_saved_index(name: str, column: pd.Series) -> bool:
    is_unnamed = not name or re.fullmatch(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__", name)
    if holds_lists(column) or not (is_unnamed or name.lower() in ("index", "level_0")):
        return False
    cells = stripped(column)
    if is_unnamed:
        return bool(cells.is_unique or cells.str.isdigit().all())
    count = np.arange(len(cells) + 1).astype(str)
    return any(np.array_equal(cells.to_numpy(object), rows) for rows in (count[:-1], count[1:]))


def _fill(table: Table, header: Sequence[object], columns: Sequence[pd.Series]) -> Table:
    """Give the table its columns, less those that are empty and unnamed."""
    names = [str(name).strip(BLANKS) for name in header]
    twice = repeated(filter(None, names))
    if twice:
        table.check_header()
        quoted = listed(map(repr, twice))
        raise InputError(f"{table.source}: the header has {quoted} more than once.")
    for number, (name, column) in enumerate(zip(names, columns, strict=True), start=1):
        if not name and (stripped(column) == "").all():
            continue
        is_first_and_unnamed = number == 1 and not (name or table.doubt)
        if is_first_and_unnamed or (not table.columns and _is_saved_index(name, column)):
            table.index[name if name not in table.index else f"level_{number}"] = column
        elif name:
            table.columns[name] = column
        else:
            table.check_header()
            raise InputError(
                f"{table.source}: column {number} has no name in the header. Name it, or remove it."
            )
    if not (table.columns and len(table.lines)):
        raise InputError(f"{table.source} has no rows.")
    return table


def from_frame(frame: pd.DataFrame, source: str, first_line: int = 0) -> Table:
    table = Table(source, {}, np.arange(len(frame)) + first_line)
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name:
        levels = frame.index.to_frame(index=False).items()
        for number, (name, level) in enumerate(levels):
            unnamed = f"level_{number}" if frame.index.nlevels > 1 else ""
            table.index[name if isinstance(name, str) else unnamed] = level
    columns = [column for _, column in frame.reset_index(drop=True).items()]
    for place, column in enumerate(columns):
        if isinstance(first_cell(column), bytes):
            columns[place] = column.str.decode("utf-8", "backslashreplace")
    return _fill(table, frame.columns, columns)


def _content(path: Path) -> bytes:
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        return content
    with gzip.open(path) as stream:
        size = 0
        # It is measured first, so that a bomb is never held in memory.
        while block := stream.read(1 << 24):
            size += len(block)
            size_limits.check_bytes(path, size, " once decompressed")
    return gzip.decompress(content)


def _from_arrow(path: Path, table: pa.Table) -> Table:
    size_limits.check_shape(path, *table.shape)
    # Whole numbers beside missing ones stay whole, which a long identifier needs.
    return from_frame(table.to_pandas(integer_object_nulls=True), str(path), first_line=1)


def _from_parquet(path: Path, content: bytes) -> Table:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(pa.py_buffer(content)) as file:
        about = file.metadata
        size_limits.check_shape(path, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        size_limits.check_bytes(path, size, " once decompressed")
        return _from_arrow(path, file.read())


def _from_json(path: Path, text: str) -> Table:
    """A record on each line, or one list of them. A row that is a list is one cell."""
    is_one_list = text.lstrip().startswith("[") and not re.search(r"\]\s*\n\s*\[", text)
    exactly = {"dtype": False, "convert_axes": False, "precise_float": True}
    rows = pd.read_json(io.StringIO(text), typ="series", lines=not is_one_list, **exactly)
    are_records = isinstance(rows.iloc[0], dict)
    frame = pd.DataFrame(rows.tolist()) if are_records else pd.DataFrame({"outputs": rows.tolist()})
    size_limits.check_shape(path, *frame.shape)
    return from_frame(frame, str(path), first_line=1)


def _from_grid(grid: Grid, has_header: bool, remarks: list[str]) -> Table:
    body = grid.body(has_header)
    table = Table(grid.source, {}, body.lines, has_header, grid.delimiter, has_types=False)
    table.empty_lines = body.empty_lines
    table.doubt = body.doubt
    table.remarks = remarks + body.remarks
    return _fill(table, body.names, body.columns)


def _read(path: Path, reading: Reading, remarks: list[str], spaces: bool = True) -> Table | Grid:
    """The first bytes tell most formats. With `spaces`, those may be what parts a text's cells."""
    suffix = suffix_of(path)
    if suffix in WORKBOOKS:
        from . import workbook

        return workbook.read_grid(path, reading.sheet, remarks)
    content = _content(path)
    if suffix in PARQUET or content.startswith(b"PAR1"):
        return _from_parquet(path, content)
    if content.startswith(b"ARROW1"):
        return _from_arrow(path, pa.ipc.open_file(content).read_all())
    text = delimited.as_text(path, content, reading.encoding, remarks)
    if suffix == ".arff":
        return replace(read_arff(path, text), remarks=remarks)
    if suffix in JSON or re.match(r'\s*[\[\s]*\{\s*"[^"]*"\s*:', text):
        return replace(_from_json(path, text), remarks=remarks)
    return delimited.read_grid(path, text.encode(), spaces)


def _main_table(path: Path, reading: Reading, spaces: bool) -> Table:
    if suffix_of(path) == ".npy":
        return numpy_files.read_npy(path)
    remarks: list[str] = []
    read = _read(path, reading, remarks, spaces)
    return _from_grid(read, not reading.no_header, remarks) if isinstance(read, Grid) else read


def _table_of_labels(path: Path, reading: Reading, n_rows: int) -> Table:
    if suffix_of(path) == ".npy":
        labels = as_labels(numpy_files.load_array(path), reading.classes or None)
        return from_frame(pd.DataFrame({reading.target or "y": labels.astype(str)}), str(path))
    read = _read(path, replace(reading, sheet=None), [], spaces=False)
    return _from_grid(read, len(read.cells) > n_rows, []) if isinstance(read, Grid) else read


def read_table(source: FilePath, reading: Reading, spaces: bool = True) -> tuple[Table, str | None]:
    """The table less what is dropped, and its column of labels if the user or the file names it."""
    path = Path(source)
    if reading.sheet and suffix_of(path) not in WORKBOOKS:
        raise InputError(f"--sheet applies to an Excel workbook, which {path} is not.")
    target = None if reading.label_files else reading.target
    with _opening(path):
        if suffix_of(path) == ".npz":
            table, target = numpy_files.read_npz(path, target, reading.drop)
        else:
            table = _main_table(path, reading, spaces)
            if target and target in table.columns and not NUMBER.fullmatch(target):
                table.doubt = ""  # the user knows a name in it
            table.drop(reading.drop)
    if not reading.label_files:
        return table, target
    if target:
        table.drop([target])
    apart = Path(reading.label_files[0])
    with _opening(apart):
        labels = _table_of_labels(apart, reading, len(table.lines))
        return table, join_labels(table, labels, reading.target)


def open_table(source: Any, reading: Reading) -> tuple[Table, str | None]:
    """A file, a frame, or a frame and its labels."""
    if is_path(source):
        table, target = read_table(source, reading)
    else:
        frame, y = map(admitted, source if isinstance(source, tuple) else (source, None))
        if not is_frame(frame):
            raise InputError(f"A table is a file or a DataFrame, not {type(frame).__name__}.")
        table, target = from_frame(frame, frame.attrs.get("name", "the DataFrame")), reading.target
        if y is not None:
            target = table.add_labels("y", pd.Series(as_labels(paired(y, frame))))
        table.drop(reading.drop)
    if table.members:
        raise InputError(f"{table.source} has three axes. Features have shape (rows, columns).")
    return table, target
