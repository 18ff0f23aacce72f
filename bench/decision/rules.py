"""Calling a rule, and holding it to its contract."""

from typing import Any

import numpy as np

from ..core.arrays import Array, plain, read_only
from ..core.errors import MethodError
from ..core.rows import LabelledRows, Rows
from ..plugins.base import call_with
from ..plugins.parts import Part
from ..plugins.records import RulePlugin

Rule = Part[RulePlugin]


def learn(rule: Rule, rows: LabelledRows) -> Any:
    """What the rule learns from the calibration rows, if anything."""
    if rule.plugin.learn is None:
        return None
    offered = {"seed": rows.seed} | rule.params
    learned = call_with(rule.plugin.learn, offered, rows.evidence, read_only(rows.y))
    return plain(learned, f"What {rule.plugin.name} learns")


def apply(rule: Rule, rows: Rows, learned: Any) -> Array:
    """The rule's sets, bool (n, K)."""
    shape = rows.evidence.shape
    if not len(rows):
        return np.zeros(shape, dtype=bool)
    sets = rule.plugin(rows.evidence, params=rule.params, learned=learned, seed=rows.seed)
    fault = f"The rule {rule.plugin.name} returned"
    cure = "It must return a NumPy array of type bool."
    if not isinstance(sets, np.ndarray):
        raise MethodError(f"{fault} {type(sets).__name__}. {cure}")
    if sets.dtype != bool:
        raise MethodError(f"{fault} an array of {sets.dtype}. {cure}")
    if sets.shape != shape:
        raise MethodError(f"{fault} shape {sets.shape}, not (rows, classes) = {shape}.")
    return sets


def check_and_apply(rule: Rule, values: Any, seed: int, learned: Any) -> Array:
    """The rule's sets on a user's values."""
    kind = rule.plugin.takes
    if not rule.plugin.rowwise:
        return apply(rule, Rows(kind.check(values), seed), learned)
    shaped = kind.shaped(values)
    sets = np.empty(shaped.shape, dtype=bool)
    for place, block in kind.checked_blocks(shaped):
        sets[place] = apply(rule, Rows(block, seed), learned)
    return sets


def entry_values(rule: Rule, rows: Rows) -> Array:
    """The value of the rule's tuned parameter at which each class enters each row's set."""
    assert rule.plugin.entry is not None
    y = read_only(rows.y) if isinstance(rows, LabelledRows) else None
    offered = {"y": y, "seed": rows.seed} | rule.params
    values = np.asarray(call_with(rule.plugin.entry, offered, rows.evidence), dtype=float)
    shape = rows.evidence.shape
    if values.shape != shape or np.isnan(values).any():
        raise MethodError(
            f"The entry values of {rule.plugin.name} must have shape {shape}, and hold no NaN."
        )
    return values
