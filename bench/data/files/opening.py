"""A file of any format, or a DataFrame, as a `Table`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.errors import InputError, listed, raise_if_out_of_memory
from ...core.labels import NUMBER, as_labels, class_key, repeated
from ...plugins.option_fields import FilePath
from . import delimited, numpy_files, size_limits
from .arff import read_arff
from .grid import Grid
from .reading import Reading
from .table import BLANKS, Table, holds_lists, stripped

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")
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


def from_frame(frame: pd.DataFrame, source: str = "the DataFrame", first_line: int = 0) -> Table:
    table = Table(source, {}, np.arange(len(frame)) + first_line)
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name:
        levels = frame.index.to_frame(index=False).items()
        for number, (name, level) in enumerate(levels):
            unnamed = f"level_{number}" if frame.index.nlevels > 1 else ""
            table.index[name if isinstance(name, str) else unnamed] = level
    columns = [column for _, column in frame.reset_index(drop=True).items()]
    return _fill(table, frame.columns, columns)


def _from_parquet(path: Path) -> Table:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        about = file.metadata
        size_limits.check_shape(path, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        size_limits.check_bytes(path, size, " once decompressed")
        # Whole numbers beside missing ones stay whole, which a long identifier needs.
        frame = file.read().to_pandas(integer_object_nulls=True)
    return from_frame(frame, str(path), first_line=1)


def _grid(path: Path, reading: Reading, remarks: list[str], spaces: bool = True) -> Grid:
    if suffix_of(path) in WORKBOOKS:
        from . import workbook

        return workbook.read_grid(path, reading.sheet, remarks)
    text = delimited.read_text(path, reading.encoding, remarks)
    return delimited.read_grid(path, text, spaces)


def _from_grid(grid: Grid, has_header: bool, remarks: list[str]) -> Table:
    body = grid.body(has_header)
    table = Table(grid.source, {}, body.lines, named=has_header, delimiter=grid.delimiter)
    table.empty_lines = body.empty_lines
    table.doubt = body.doubt
    table.remarks = remarks + body.remarks
    return _fill(table, body.names, body.columns)


def _read(path: Path, reading: Reading) -> Table:
    suffix = suffix_of(path)
    remarks: list[str] = []
    if suffix == ".npy":
        return numpy_files.read_npy(path)
    if suffix in PARQUET:
        return _from_parquet(path)
    if suffix == ".arff":
        text = delimited.read_text(path, reading.encoding, remarks)
        return replace(read_arff(path, text.decode()), remarks=remarks)
    return _from_grid(_grid(path, reading, remarks), not reading.no_header, remarks)


def _labels_apart(path: Path, reading: Reading, n_rows: int) -> pd.Series:
    """A text file of labels has a header just if it has one line more than there are rows."""
    suffix = suffix_of(path)
    if suffix == ".npy":
        return pd.Series(
            as_labels(numpy_files.load_array(path), reading.classes or None).astype(str)
        )
    if suffix in PARQUET:
        table = _from_parquet(path)
    else:
        grid = _grid(path, replace(reading, sheet=None), [], spaces=False)
        has_header = len(grid.cells) > n_rows
        table = _from_grid(grid, has_header, remarks=[])
    if table.empty_lines:
        raise InputError(f"{path}, row {table.empty_lines[0]}: the label is missing.")
    if len(table.columns) > 1 and reading.target is None:
        raise InputError(f"{path} has several columns. Name the labels with --target.")
    column = table.target(reading.target)
    labels = table.columns[column]
    header_recurs = table.named and class_key(column) in map(class_key, labels.unique())
    is_by_pandas = column == "0" and bool(table.index or not header_recurs)
    if (table.doubt or header_recurs) and not is_by_pandas:
        raise InputError(
            f"{path} has more lines than there are rows, but its first, {column!r}, seems to be a "
            "label and no header. Remove the surplus, or give the header a name."
        )
    occurs_once = ~labels.duplicated(keep=False)
    if not table.named and occurs_once[0] and occurs_once.sum() == 1 and labels[0][0].isalpha():
        raise InputError(
            f"{path}: if {labels[0]!r} is a header, a label is missing. If it is a label, add a "
            "header above it."
        )
    return labels


def read_table(source: FilePath, reading: Reading) -> tuple[Table, str | None]:
    """The table less what is dropped, and its column of labels if the user or the file names it."""
    path = Path(source)
    if reading.sheet and suffix_of(path) not in WORKBOOKS:
        raise InputError(f"--sheet applies to an Excel workbook, which {path} is not.")
    target = None if reading.label_files else reading.target
    with _opening(path):
        if suffix_of(path) == ".npz":
            table, target = numpy_files.read_npz(path, target, reading.drop)
        else:
            table = _read(path, reading)
            if target and target in table.columns and not NUMBER.fullmatch(target):
                table.doubt = ""  # the user knows a name in it
            table.drop(reading.drop)
    if not reading.label_files:
        return table, target
    if target:
        table.drop([target])
    apart = Path(reading.label_files[0])
    with _opening(apart):
        labels = _labels_apart(apart, reading, len(table.lines))
    if labels.shape != table.lines.shape:
        raise InputError(
            f"{path} has {len(table.lines):,} rows, but {apart} has {len(labels):,} labels."
        )
    return table, table.add_labels(apart.name, labels)
