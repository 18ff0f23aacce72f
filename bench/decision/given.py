"""A user's arguments in Python, as a decision and its rows."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array
from ..core.costs import as_costs
from ..core.errors import InputError
from ..core.evidence import MEMBERS, PROBA, Evidence, Kind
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
from ..core.rows import Context, LabelledRows
from ..core.values import admitted
from ..plugins import registry
from ..plugins.base import Params
from ..plugins.parts import part_name, split_model, split_tuner
from ..plugins.records import RulePlugin
from . import rules
from .decision import Decision, parse_decision

_ENOUGH_TO_JUDGE = 5000  # rows, of whether a model is near chance


@dataclass(frozen=True)
class Given:
    """What a user says of the rows, beside their evidence and labels."""

    by: Any = None
    features: Any = None
    costs: Any = None
    review_cost: float | None = None
    unknown: Any = ()
    logits: bool = False
    note: str | None = None

    def context(self, shape: tuple[int, ...], names: list[Any] | None) -> Context:
        classes = names or range(shape[1])
        costs = as_costs(self.costs, self.review_cost, classes, label_list(self.unknown))
        return replace(Context.of(shape[0], names, self.by, self.features), costs=costs)


def parsed(method: str, arguments: Params) -> tuple[Decision, Given]:
    """The other arguments are the rule's parameters, and so is any whose name the rule has."""
    _, text = split_model(method)
    plugin = registry.get(RulePlugin, part_name(split_tuner(text)[0]))
    own = plugin.defaults if plugin else ()
    params = dict(arguments)
    names = (item.name for item in fields(Given))
    given = {name: params.pop(name) for name in names if name in params and name not in own}
    return parse_decision(method, params), Given(**given)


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
    decision: Decision,
    values: Any,
    y: ArrayLike,
    classes: Iterable[Any] | None,
    seed: int,
    given: Given,
) -> tuple[LabelledRows, list[Any] | None]:
    """A user's calibration rows, checked, and the names of their classes if they have any.

    Within a wrapper's `learn`, they keep the classes, costs and unknown labels of its own rows.
    """
    table, names = named_columns(values, classes)
    kind = decision.rule.plugin.takes
    evidence = kind.check(from_logits(kind, table) if given.logits else table)
    if names is not None:
        names = class_list(names, evidence.shape[1])
    context = given.context(evidence.shape, names)
    unknown = label_list(given.unknown)
    outer = rules.learning_on.get()
    if outer is not None and names is None:
        unknown = unknown or [UNKNOWN]
        if outer.n_classes == evidence.shape[1]:
            costs = context.costs or outer.context.costs
            context = replace(context, classes=outer.context.classes, costs=costs)
    labels = encode(y, evidence.shape, names, unknown)
    if outer is None:
        _warn_of_doubts(kind, table if classes is None else None, evidence, labels, given.logits)
    return LabelledRows(evidence, seed, labels, context=context), names
