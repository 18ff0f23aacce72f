"""Calling a rule, and holding it to its contract."""

import json
from typing import Any

import numpy as np

from ..core.errors import MethodError
from ..core.evidence import KINDS, Array, Evidence, as_matrix, checked, probability_blocks, read_only
from ..plugins.plugin import Params, Plugin, call


def plain(value: Any, what: str) -> Any:
    """`value` as it comes back from JSON, so that a saved rule acts just as a fresh one does."""

    def convert(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        raise MethodError(f"{what} must be made of numbers, texts, lists, arrays and dicts, not {type(item).__name__}.")

    return json.loads(json.dumps(value, default=convert))


def learn(rule: Plugin, params: Params, evidence: Evidence, y: Array, seed: int) -> Any:
    """What the rule learns from the calibration rows, if anything."""
    if rule.learn is None:
        return None
    return plain(call(rule.learn, evidence, read_only(y), seed=seed, **params), f"What {rule.name} learns")


def apply(rule: Plugin, params: Params, evidence: Evidence, learned: Any, seed: int) -> Array:
    """The rule's sets on evidence that is already checked."""
    if not len(evidence):
        return np.zeros(evidence.shape, dtype=bool)
    sets = rule(evidence, params=params, learned=learned, seed=seed)
    if not isinstance(sets, np.ndarray) or sets.dtype != bool:
        found = f"an array of {sets.dtype}" if isinstance(sets, np.ndarray) else type(sets).__name__
        raise MethodError(f"The rule {rule.name} returned {found}. It must return a NumPy array of type bool.")
    if sets.shape != evidence.shape:
        raise MethodError(f"The rule {rule.name} returned shape {sets.shape}, not (rows, classes) = {evidence.shape}.")
    return sets


def check_and_apply(rule: Plugin, params: Params, values: Any, learned: Any, seed: int) -> Array:
    """The rule's sets on a user's values."""
    if not (rule.rowwise and rule.takes == "proba"):
        return apply(rule, params, checked(rule.takes, values), learned, seed)
    matrix = as_matrix(values, KINDS["proba"])
    sets = np.empty(matrix.shape, dtype=bool)
    for rows, block in probability_blocks(matrix):
        sets[rows] = apply(rule, params, block, learned, seed)
    return sets


def entry_values(rule: Plugin, params: Params, evidence: Evidence, y: Array | None, seed: int) -> Array:
    """The value of the rule's tuned parameter at which each class enters each row's set."""
    assert rule.entry is not None
    values = np.asarray(call(rule.entry, evidence, y=y, seed=seed, **params), dtype=float)
    if values.shape != evidence.shape or np.isnan(values).any():
        raise MethodError(f"The entry values of {rule.name} must have shape {evidence.shape}, and hold no NaN.")
    return values
