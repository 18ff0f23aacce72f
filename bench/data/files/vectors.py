"""Cells that each hold a number for every class: by place, or under the classes' names."""

import ast
import json
import re
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array
from .table import Table

Pairs = list[tuple[str, float]]

_PRINTED = re.compile(r"\w*\(?\[[-+\d.eEinf,\s]+\]\)?")  # as NumPy, PyTorch and Spark print
_NAMES = ("label", "labels", "token", "class", "classes", "name", "displayNames")
_NUMBERS = ("score", "scores", "logprob", "logProbability", "prob", "probability", "confidences")
_WRAPPERS = ("top_logprobs", "topLogprobs", "content", "logprobs")  # of the answer's first token
_LISTS = (list, tuple, np.ndarray)


def _parsed(text: str) -> Any:
    if _PRINTED.fullmatch(text):
        return list(
            map(float, text[text.index("[") + 1 : text.index("]")].replace(",", " ").split())
        )
    try:
        return json.loads(text)
    except ValueError:
        return ast.literal_eval(text)


def _from_spark(vector: dict[str, Any]) -> Any:
    if vector.get("indices") is None:
        return vector["values"]
    dense = np.zeros(int(vector["size"]))
    dense[vector["indices"]] = vector["values"]
    return dense


def _from_list(items: Any) -> Array | Pairs:
    first = items[0]
    if isinstance(first, dict):
        is_of_a_token = _is_mapping(first) or not first.keys().isdisjoint(_WRAPPERS)
        return _content(first) if is_of_a_token else [_pairs(item)[0] for item in items]
    if isinstance(first, _LISTS) and isinstance(first[0], dict):  # a batch of one
        return _from_list(first)
    if isinstance(first, _LISTS) and isinstance(first[0], str):
        return [(name, float(number)) for name, number in items]
    return np.asarray(items, dtype=float).ravel()


def _content(cell: Any) -> Array | Pairs:
    """Numbers by place, or pairs of a name and a number."""
    if isinstance(cell, str):
        cell = _parsed(cell.strip())
    if not isinstance(cell, dict):
        return _from_list(cell)
    if {"size", "values"} <= cell.keys() or {"type", "values"} <= cell.keys():
        return _from_list(_from_spark(cell))
    inner = [cell[key] for key in _WRAPPERS if isinstance(cell.get(key), (dict, *_LISTS))]
    return _content(inner[0]) if inner else _pairs(cell)


def _is_mapping(record: dict[str, Any]) -> bool:
    """Whether its keys are the names, and not such words as `label` and `score`."""
    return record.keys().isdisjoint(_NAMES) or record.keys().isdisjoint(_NUMBERS)


def _pairs(record: dict[str, Any]) -> Pairs:
    if _is_mapping(record):
        return [(str(name), float(value)) for name, value in record.items() if value is not None]
    names = next(record[key] for key in _NAMES if key in record)
    numbers = next(record[key] for key in _NUMBERS if key in record)
    if not isinstance(names, _LISTS):
        names, numbers = [names], [numbers]
    return [(str(name), float(number)) for name, number in zip(names, numbers, strict=True)]


def _read(cell: Any) -> Array | Pairs | None:
    try:
        return _content(cell)
    except (ValueError, TypeError, LookupError, SyntaxError, RecursionError, AttributeError):
        return None


def _is_vector(cell: Any, named: bool) -> bool:
    if isinstance(cell, str) and not cell.rstrip().endswith(("]", "}", "])")):
        return False
    content = _read(cell) if isinstance(cell, (str, dict, *_LISTS)) else None
    if isinstance(content, np.ndarray):
        return len(content) > 1 or not isinstance(cell, str)
    return named and bool(content)


def holds_vectors(column: pd.Series, named: bool = True) -> bool:
    """Without `named`, only numbers by place count. One damaged cell does not hide the rest."""
    return column.dtype.kind == "O" and any(_is_vector(cell, named) for cell in column[:5])


def contents(table: Table, column: str, cure: str = "") -> Array | list[Pairs]:
    """A matrix, if the numbers go by place."""
    rows: list[Any] = list(map(_read, table.columns[column]))
    by_place = isinstance(rows[0], np.ndarray)
    for row, content in enumerate(rows):
        is_alike = content is not None and isinstance(content, np.ndarray) == by_place
        if not is_alike or (by_place and len(content) != len(rows[0])):
            cause = f"the cell lacks a number, or has another form or length. Mend it{cure}."
            raise table.fault(row, column, cause)
    return np.stack(rows) if by_place else rows
