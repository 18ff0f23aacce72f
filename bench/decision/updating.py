"""Calling a rule's `update`: on one batch, or all along a stream."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..core.arrays import Array, read_only
from ..core.inputs import NAMED
from ..core.rows import Rows
from ..plugins.base import Function, Params, argument_names
from . import rules
from .calling import Rule, params_on

_BY_ROW = ("uniform", "p_values", "y", "sets", *(name for name in NAMED if NAMED[name].by_row))


def _on_some_rows(function: Function, offered: Params, rows: Rows) -> Callable[[slice, Any], Any]:
    """A function of a slice of the rows and of what is learned, which is quick to call."""
    names = [name for name in argument_names(function)[1:] if name in offered]
    by_row = {
        name: offered[name] for name in names if name in _BY_ROW and offered[name] is not None
    }
    fixed = {name: offered[name] for name in names if name not in by_row and name != "learned"}
    row_inputs = fixed.pop("row_inputs", None)
    evidence = rows.evidence

    def call(some: slice, learned: Any) -> Any:
        own = {name: values[some] for name, values in by_row.items()}
        if row_inputs is not None:
            own["row_inputs"] = {name: values[some] for name, values in row_inputs.items()}
        return function(evidence[some], learned=learned, **own, **fixed)

    return call


def _offered(rule: Rule, rows: Rows, learned: Any) -> Params:
    return rules.offered_to(rule, rows, learned) | params_on(rule, rows)


def update(rule: Rule, rows: Rows, learned: Any, y: Array | None, sets: Array | None) -> Any:
    """What it knows after these rows. With no `sets`, they are taken to have got its own."""
    assert rule.plugin.update
    if sets is None and "sets" in argument_names(rule.plugin.update):
        sets = rules.apply(rule, rows, learned)
    told = {"y": y, "sets": sets}
    offered = _offered(rule, rows, learned)
    offered |= {name: read_only(own) for name, own in told.items() if own is not None}
    own = rules.as_stored(rule, learned)  # a copy, which it may change
    later = _on_some_rows(rule.plugin.update, offered, rows)(slice(None), own)
    return rules.as_stored(rule, later)


@dataclass(frozen=True, eq=False)
class Stream:
    """Labels that arrive over time. Those of one time come together, `delay` times later."""

    y: Array
    times: Array
    delay: int = 0

    @property
    def most_waiting(self) -> int:
        """A bound on the rows that have a set, and no label yet."""
        return int(np.unique(self.times, return_counts=True)[1].max()) * (1 + self.delay)

    def _batches(self, in_order: Array) -> Iterator[slice]:
        starts = np.flatnonzero(in_order[1:] != in_order[:-1]) + 1
        return (slice(*ends) for ends in pairwise([0, *starts.tolist(), len(in_order)]))

    def sets(self, rule: Rule, rows: Rows, learned: Any) -> Array:
        """Each time's rows are answered, and only then does the rule get any label of theirs."""
        plugin = rule.plugin
        assert plugin.update
        order = np.argsort(self.times, kind="stable")
        rows, labels = rows.take(order), self.y[order]
        sets = np.zeros(rows.evidence.shape, dtype=bool)
        revealed = np.zeros_like(labels)  # so that not even a slice's base holds a later label

        offered = _offered(rule, rows, learned)
        answer = _on_some_rows(plugin.function, offered, rows)
        told = {"y": read_only(revealed), "sets": read_only(sets)}
        learn = _on_some_rows(plugin.update, offered | told, rows)
        plugin.note_use()
        is_trusted = plugin.builtin
        learned = rules.as_stored(rule, learned)  # a copy, which it may change
        waiting: deque[slice] = deque()
        for batch in self._batches(self.times[order]):
            given = answer(batch, learned)
            sets[batch] = (
                given if is_trusted else rules.checked_sets(rule, given, sets[batch].shape)
            )
            waiting.append(batch)
            if len(waiting) > self.delay:
                due = waiting.popleft()
                revealed[due] = labels[due]
                learned = learn(due, learned)
                learned = learned if is_trusted else rules.as_stored(rule, learned)
        return np.asarray(sets[np.argsort(order)])
