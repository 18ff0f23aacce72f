"""Calling a rule, and holding it to its contract."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core.arrays import Array, plain, read_only
from ..core.calibration import Calibration
from ..core.errors import MethodError, NotApplicable
from ..core.inputs import Context
from ..core.labels import UNKNOWN
from ..core.rows import LabelledRows, Rows
from ..plugins.base import Params, call_with
from ..plugins.parts import Part
from ..plugins.records import ConformalPlugin
from .calling import Rule, inputs_on, params_on
from .conformal_rules import ConformalRule, padding_for_unknown
from .decision import wrapping


class Calibrated:
    """A rule that is ready to use, which another rule may learn."""


def allowing_for_unknown(rule: Rule, rows: LabelledRows) -> Rule:
    """With the ε that gives its guarantee on all rows, if it learns from the known ones alone.

    An unknown label has an infinite score, so the threshold keeps its rank among fewer rows.
    """
    name = rule.plugin.guarantee
    n_known = np.count_nonzero(rows.y != UNKNOWN)
    sees_them = name == rule.plugin.wraps or isinstance(rule.plugin, ConformalPlugin)
    if not name or sees_them or not rows.may_be_unknown:
        return rule
    level = 1 - rule.params[name]
    rank = Calibration.rank(len(rows) + padding_for_unknown(level, rows), level)
    return Part(rule.plugin, rule.params | {name: float(1 - rank / (n_known + 1))})


def learn(rule: Rule, rows: LabelledRows, is_tuned: bool = True) -> Any:
    """What the rule learns from the calibration rows, if anything."""
    plugin = rule.plugin
    if plugin.calibrates and not plugin.wraps and (rows.y == UNKNOWN).all():
        raise NotApplicable("No calibration row has a known label.")
    if isinstance(plugin, ConformalPlugin):
        return ConformalRule(rule).fit(rows, is_tuned)
    if plugin.learn is None:
        return None
    _, inner = wrapping(rule)
    if not inner:  # a wrapper must pass the unknown labels on
        rows = rows.known
    offered = inputs_on(rule, rows) | params_on(rule, rows)
    if inner:
        promise = inner.promise
        promised = promise.metric if promise and promise.guaranteed else None
        level = promise.coverage if promise else None
        offered = {"guarantee": inner.guarantee, "level": level, "promised": promised} | offered
    learned = call_with(plugin.learn, offered, rows.evidence, read_only(rows.y))
    return as_stored(rule, learned)


def as_stored(rule: Rule, learned: Any) -> Any:
    return plain(learned, f"What {rule.plugin.name} learns", kept=(Calibrated, Calibration))


def offered_to(rule: Rule, rows: Rows, learned: Any) -> Params:
    """All that its function may ask for."""
    inputs = inputs_on(rule, rows) | {"learned": learned}
    if "p_values" in rule.plugin.needs:
        inputs["p_values"] = read_only(own_p_values(rule, rows, learned))
    return inputs


def _apply_at_once(rule: Rule, rows: Rows, learned: Any) -> Array:
    shape = rows.evidence.shape
    if not len(rows):
        return np.zeros(shape, dtype=bool)
    if isinstance(rule.plugin, ConformalPlugin):
        return ConformalRule(rule, learned).sets(rows, learned)
    inputs = offered_to(rule, rows, learned)
    return checked_sets(
        rule, rule.plugin(rows.evidence, params=params_on(rule, rows), **inputs), shape
    )


def checked_sets(rule: Rule, sets: Any, shape: tuple[int, ...]) -> Array:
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
    rule: Rule, shape: tuple[int, ...], blocks: Iterable[tuple[slice, Rows]], learned: Any
) -> Array:
    sets = np.empty(shape, dtype=bool)
    for place, few in blocks:
        sets[place] = _apply_at_once(rule, few, learned)
    return sets


def apply(rule: Rule, rows: Rows, learned: Any) -> Array:
    """The rule's sets, bool (n, K)."""
    if not rule.plugin.rowwise:
        return _apply_at_once(rule, rows, learned)
    return _apply_in_blocks(rule, rows.evidence.shape, rows.blocks(), learned)


def check_and_apply(rule: Rule, values: Any, seed: int, learned: Any, context: Context) -> Array:
    """The rule's sets on a user's values, which are shaped but not yet checked."""
    kind = rule.plugin.takes
    if not rule.plugin.rowwise:
        return apply(rule, Rows(kind.check(values), seed, context=context), learned)
    blocks = (
        (place, Rows(block, seed, context=context.take(place)))
        for place, block in kind.checked_blocks(values)
    )
    return _apply_in_blocks(rule, values.shape, blocks, learned)


def _for_each_class(values: Any, rule: Rule, rows: Rows, what: str) -> Array:
    numbers = np.asarray(values, dtype=float)
    shape = rows.evidence.shape
    if numbers.shape != shape or np.isnan(numbers).any():
        raise MethodError(
            f"The {what} of {rule.plugin.name} must have shape {shape}, and hold no NaN."
        )
    return numbers


def entry_values(rule: Rule, rows: Rows) -> Array:
    """The value of the rule's tuned parameter at which each class enters each row's set.

    A conformal rule's are its p-values.
    """
    if isinstance(rule.plugin, ConformalPlugin):
        with warnings.catch_warnings(action="ignore"):  # of an ε that is not yet chosen
            assert isinstance(rows, LabelledRows)
            return ConformalRule(rule).p_values(rows, learn(rule, rows))
    assert rule.plugin.entry is not None
    y = read_only(rows.y) if isinstance(rows, LabelledRows) else None
    offered = {"y": y} | inputs_on(rule, rows) | params_on(rule, rows)
    values = call_with(rule.plugin.entry, offered, rows.evidence)
    return _for_each_class(values, rule, rows, "entry values")


def entry_scores(rule: Rule, rows: Rows) -> Array:
    """The entry values as a non-conformity score: a lower one enters first."""
    values = entry_values(rule, rows)
    return -values if rule.plugin.shrinks else values


def own_p_values(rule: Rule, rows: Rows, learned: Any) -> Array:
    """Those of a rule that declares `p_values`."""
    assert rule.plugin.p_values is not None
    offered = inputs_on(rule, rows) | params_on(rule, rows) | {"learned": learned}
    values = call_with(rule.plugin.p_values, offered, rows.evidence)
    return _for_each_class(values, rule, rows, "p-values")
