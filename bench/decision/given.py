"""A user's arguments in Python, as a decision and its rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.evidence import MEMBERS, PROBA, Evidence, Kind
from ..core.inputs import ALL, BY_ROW, Context
from ..core.labels import (
    UNKNOWN,
    class_list,
    encode,
    label_list,
    named_columns,
    warn_if_near_chance,
    warn_of_idle_columns,
)
from ..core.matrices import as_matrix, softmax
from ..core.members import are_members
from ..core.rows import LabelledRows
from ..core.values import admitted
from ..plugins import registry
from ..plugins.base import Params
from ..plugins.parts import part_name, split_model, split_tuner
from ..plugins.records import RulePlugin
from .calling import Wrapped
from .decision import Decision, parse_decision

_ENOUGH_TO_JUDGE = 5000  # rows, of whether a model is near chance


@dataclass(frozen=True)
class Call:
    """A method as a user names it, with the arguments that are no parameters of its rule.

    outer: if a wrapper is the caller, what holds for all its rows.
    """

    decision: Decision
    inputs: Mapping[str, Any]
    logits: bool = False
    note: str | None = None
    outer: Context | None = None

    @classmethod
    def of(cls, method: str, arguments: Params) -> "Call":
        """The other arguments are the rule's parameters, and so is any whose name the rule has."""
        outer = method.context if isinstance(method, Wrapped) else None
        _, text = split_model(method)
        plugin = registry.get(RulePlugin, part_name(split_tuner(text)[0]))
        own = plugin.defaults.keys() - (BY_ROW if outer else ()) if plugin else ()
        params = dict(arguments)

        def taken(names: Iterable[str]) -> Params:
            return {name: params.pop(name) for name in names if name in params and name not in own}

        inputs, options = taken(ALL), taken(["logits", "note"])
        return cls(parse_decision(method, params), inputs, **options, outer=outer)

    def context(self, shape: tuple[int, ...], names: list[Any] | None) -> Context:
        n_rows, n_classes = shape
        context = Context.of(n_rows, names or range(n_classes), self.inputs)
        if self.outer and names is None and len(self.outer["classes"]) == n_classes:
            return self.outer | (context | {"classes": None})
        return context

    def shaped(self, table: Any) -> Any:
        kind = self.decision.rule.plugin.takes
        return kind.shaped(from_logits(kind, table) if self.logits else table)


def from_logits(kind: Kind, logits: Any) -> Array:
    if kind not in (PROBA, MEMBERS):
        raise InputError(f"Logits give probabilities, and this rule takes {kind.noun}.")
    logits = admitted(logits)
    cells = np.asarray(logits) if are_members(logits) else as_matrix(logits, "logits")
    return softmax(cells.astype(float), "logits=True")


def _warn_of_doubts(kind: Kind, table: Any, evidence: Evidence, y: Array, logits: bool) -> None:
    if logits or not kind.has_probabilities:  # a sum of 1 shows that no column is surplus
        warn_of_idle_columns(table, y, f"The {kind.noun}")
    some = slice(None, None, 1 + len(y) // _ENOUGH_TO_JUDGE)
    top = kind.top_class(evidence[some])
    if top is not None:
        warn_if_near_chance(top, y[some], evidence.shape[1], f"The {kind.noun}")


def labelled(
    call: Call, values: Any, y: ArrayLike, classes: Iterable[Any] | None, seed: int
) -> tuple[LabelledRows, list[Any] | None]:
    """A user's calibration rows, checked, and the names of their classes if they have any."""
    table, names = named_columns(values, classes)
    kind = call.decision.rule.plugin.takes
    evidence = kind.check(call.shaped(table))
    if names is not None:
        names = class_list(names, evidence.shape[1])
    context = call.context(evidence.shape, names)
    unknown = context.get("unknown_labels", ())
    if call.outer and names is None:  # a wrapper's labels are column numbers already
        unknown = label_list(call.inputs.get("unknown")) or [UNKNOWN]
    labels = encode(y, evidence.shape, names, unknown)
    if not call.outer:
        _warn_of_doubts(kind, table if classes is None else None, evidence, labels, call.logits)
    return LabelledRows(evidence, seed, labels, context=context), names
