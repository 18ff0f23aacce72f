"""Outputs that list each row's classes, in one cell or by rank, as a column for each class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import InputError, listed
from ...core.matrices import HAIR
from ...core.names import match
from .candidates import ROUNDING, Candidates
from .table import Table
from .vectors import Pairs, contents


def _ranked(candidates: Candidates, classes: Sequence[str], fewest: int) -> list[Pairs] | None:
    """Each row's pairs, if the columns are a class and its number for each rank."""
    answers, numbers = candidates.with_answers(classes), candidates.fractional
    if not len(answers) == len(numbers) >= fewest:
        return None
    values = candidates.values(numbers)
    names = np.column_stack([candidates.answers(column) for column in answers])
    if (np.diff(values) > 0).any() or (names[:, 1:] == names[:, :1]).any():
        return None
    rows = map(zip, names, values.tolist())
    return [[(name, value) for name, value in row if name] for row in rows]


def _sums_to_one(content: Array | list[Pairs]) -> bool:
    if isinstance(content, np.ndarray):
        return np.allclose(content.sum(axis=1), 1, atol=ROUNDING)
    return np.allclose([sum(number for _, number in row) for row in content], 1, atol=ROUNDING)


def _one_of(table: Table, columns: Sequence[str], kind: str) -> tuple[str, Array | list[Pairs]]:
    """Of several, probabilities are those that sum to 1, and logits those that do not."""
    read = [(column, contents(table, column)) for column in columns]
    if len(read) > 1:
        read = [pair for pair in read if _sums_to_one(pair[1]) == (kind == "proba")]
    if len(read) != 1:
        raise InputError(
            f"{table.source} has lists in {listed(columns)}. Pick one with --classes COLUMN."
        )
    return read[0]


def _completed(proba: Array, is_absent: Array) -> Array:
    """One absent class gets what the others leave. With more, the listed ones share it."""
    n_absent = is_absent.sum(axis=1, keepdims=True)
    total = proba.sum(axis=1, keepdims=True)
    filled = np.where(is_absent, np.maximum(1 - total, 0), proba)
    is_short = (n_absent > 1) & (total > 0) & (total < 1)
    return np.where(n_absent == 1, filled, proba / np.where(is_short, total, 1))


def _by_name(
    table: Table, column: str, rows: list[Pairs], kind: str, classes: Sequence[str]
) -> dict[str, Array]:
    """A language model's token counts for the class that it spells, or else for none."""
    row_of = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    values = np.array([number for row in rows for _, number in row])
    codes, found = pd.factorize(
        pd.Series([name.strip() for row in rows for name, _ in row]), sort=True
    )
    names = list(found)
    are_logs = values.min() < -HAIR and values.max() <= HAIR
    if are_logs and kind == "proba":
        raise table.fault(0, column, "these are log-probabilities. Give the file as --logits.")

    weights = np.exp(values) if are_logs else values
    lacks_mass = (are_logs or kind == "proba") and weights.sum() < (1 - ROUNDING) * len(rows)
    places = np.array(match(names, classes, exclusive=False))
    if (lacks_mass or len(values) != len(rows) * len(names)) and (places >= 0).any():
        others = found[places < 0].tolist()
        places[places < 0] = len(classes) + np.arange(len(others))
        codes, names = places[codes], [*classes, *([] if are_logs else others)]
        if are_logs and others:
            table.remarks.append(f"what spells no class is left out ({listed(others, 6)})")
    cells = row_of[codes < len(names)], codes[codes < len(names)]

    matrix = np.full((len(rows), len(names)), -np.inf if kind == "logits" else 0.0)
    (np.logaddexp if kind == "logits" else np.add).at(matrix, cells, values[codes < len(names)])
    is_absent = np.ones(matrix.shape, dtype=bool)
    is_absent[cells] = False
    for row in np.flatnonzero(is_absent.all(axis=1))[:1]:
        raise table.fault(row, column, f"it lists none of {listed(names, 6)}. Remove the row.")
    if len(values) == len(rows) and (len(names) > 2 or kind == "logits"):
        cause = "each row has only its top class. Save the probabilities of the others too."
        raise table.fault(0, column, cause)
    if is_absent.any():
        table.remarks.append("each row lists only its likeliest classes")
        matrix = _completed(matrix, is_absent) if kind == "proba" else matrix
    return dict(zip(names, matrix.T, strict=True))


def opened(
    candidates: Candidates, vectors: Sequence[str], classes: Sequence[str], are_picked: bool
) -> Candidates | None:
    """The new columns of the table, if its outputs are listed. `vectors` are those that could."""
    table, kind = candidates.table, candidates.kind
    if vectors:
        column, content = _one_of(table, vectors, kind)
        del table.columns[column]
    elif ranked := _ranked(candidates, classes, fewest=1 if are_picked else 2):
        column, content = candidates.fractional[0], ranked
    else:
        return None
    if isinstance(content, np.ndarray):
        cells = {str(place): values for place, values in enumerate(content.T)}
    else:
        cells = _by_name(table, column, content, kind, classes)
    columns = {f"{column}[{key}]": pd.Series(values) for key, values in cells.items()}
    table.columns |= columns
    return Candidates(table, list(columns), kind, by_place=isinstance(content, np.ndarray))
