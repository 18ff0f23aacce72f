"""Calling a rule, and holding it to its contract."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core.arrays import Array, plain, read_only
from ..core.counting import conformal_rank
from ..core.errors import MethodError, NotApplicable
from ..core.evidence import Evidence, blocks_of
from ..core.inputs import Context
from ..core.labels import UNKNOWN
from ..core.rows import LabelledRows, Rows
from ..plugins.base import Params, call_with
from ..plugins.parts import Part
from ..plugins.records import RulePlugin
from .decision import wrapping

Rule = Part[RulePlugin]


class Calibrated:
    """A rule that is ready to use, which is the one object that another rule may learn."""


class Wrapped(str):
    """A wrapper's inner method. It carries what holds for all the wrapper's rows, such as costs."""

    context: Context


def _params(rule: Rule, rows: Rows) -> Params:
    name = rule.plugin.wraps
    if not name:
        return rule.params
    inner = Wrapped(rule.params[name])
    inner.context = rows.context.common | {"feature_names": None}  # it may be given others
    return rule.params | {name: inner}


def _offered(rule: Rule, rows: Rows) -> Params:
    """The inputs of the rule and its helpers."""
    plugin = rule.plugin
    plugin.takes.check_serves(rows.evidence, plugin.name)
    rows.context.check_has(plugin.needs, plugin.name)
    offered = {name: rows.context.get(name) for name in plugin.offered} | {"seed": rows.seed}
    if "row_inputs" in plugin.needs:
        offered["row_inputs"] = rows.context.by_row.arguments
    return offered


def allowing_for_unknown(rule: Rule, rows: LabelledRows) -> Rule:
    """With the ε that gives its guarantee on all rows, when it learns from the known ones alone.

    An unknown label has an infinite score, so the threshold keeps its rank among fewer rows.
    """
    name = rule.plugin.guarantee
    n_known = np.count_nonzero(rows.y != UNKNOWN)
    if not name or name == rule.plugin.wraps or n_known == len(rows):
        return rule
    level = 1 - rule.params[name]
    rank = conformal_rank(len(rows), level)
    if rank > n_known:
        raise NotApplicable(
            f"Coverage {level:g} cannot be reached: {len(rows) - n_known} of {len(rows)} "
            f"calibration rows have an unknown label. Ask for less than "
            f"{n_known / (len(rows) + 1):.4f}, or promise an error rate with reject+risk."
        )
    return Part(rule.plugin, rule.params | {name: float(1 - rank / (n_known + 1))})


def learn(rule: Rule, rows: LabelledRows) -> Any:
    """What the rule learns from the calibration rows, if anything."""
    if rule.plugin.learn is None:
        return None
    if not rule.plugin.wraps:  # a wrapper must pass the unknown labels on
        rows = rows.known
        if not len(rows):
            raise NotApplicable("No calibration row has a known label.")
    offered = _offered(rule, rows) | _params(rule, rows)
    _, inner = wrapping(rule)
    if inner:
        offered = {"guarantee": inner.guarantee} | offered
    learned = call_with(rule.plugin.learn, offered, rows.evidence, read_only(rows.y))
    return plain(learned, f"What {rule.plugin.name} learns", kept=Calibrated)


def _apply_at_once(rule: Rule, rows: Rows, learned: Any) -> Array:
    shape = rows.evidence.shape
    if not len(rows):
        return np.zeros(shape, dtype=bool)
    offered = _offered(rule, rows) | {"learned": learned}
    sets = rule.plugin(rows.evidence, params=_params(rule, rows), **offered)
    fault = f"The rule {rule.plugin.name} returned"
    cure = "It must return a NumPy array of type bool."
    if not isinstance(sets, np.ndarray):
        raise MethodError(f"{fault} {type(sets).__name__}. {cure}")
    if sets.dtype != bool:
        raise MethodError(f"{fault} an array of {sets.dtype}. {cure}")
    if sets.shape != shape:
        raise MethodError(f"{fault} shape {sets.shape}, not (rows, classes) = {shape}.")
    return sets


def _apply_in_blocks(
    rule: Rule, rows: Rows, blocks: Iterable[tuple[slice, Evidence]], learned: Any
) -> Array:
    sets = np.empty(rows.evidence.shape, dtype=bool)
    for place, block in blocks:
        few = Rows(block, rows.seed, context=rows.context.take(place))
        sets[place] = _apply_at_once(rule, few, learned)
    return sets


def apply(rule: Rule, rows: Rows, learned: Any) -> Array:
    """The rule's sets, bool (n, K)."""
    if not rule.plugin.rowwise:
        return _apply_at_once(rule, rows, learned)
    blocks = ((place, rows.evidence[place]) for place in blocks_of(rows.evidence))
    return _apply_in_blocks(rule, rows, blocks, learned)


def check_and_apply(rule: Rule, values: Any, seed: int, learned: Any, context: Context) -> Array:
    """The rule's sets on a user's values."""
    kind = rule.plugin.takes
    if not rule.plugin.rowwise:
        return apply(rule, Rows(kind.check(values), seed, context=context), learned)
    shaped = kind.shaped(values)
    rows = Rows(shaped, seed, context=context)
    return _apply_in_blocks(rule, rows, kind.checked_blocks(shaped), learned)


def entry_values(rule: Rule, rows: Rows) -> Array:
    """The value of the rule's tuned parameter at which each class enters each row's set."""
    assert rule.plugin.entry is not None
    y = read_only(rows.y) if isinstance(rows, LabelledRows) else None
    offered = {"y": y} | _offered(rule, rows) | rule.params
    values = np.asarray(call_with(rule.plugin.entry, offered, rows.evidence), dtype=float)
    shape = rows.evidence.shape
    if values.shape != shape or np.isnan(values).any():
        raise MethodError(
            f"The entry values of {rule.plugin.name} must have shape {shape}, and hold no NaN."
        )
    return values
