"""How a rule's sets and scores move with its parameter."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array
from ..core.errors import InputError, unknown
from ..core.inputs import ALL, taking
from ..core.rows import Rows
from ..plugins.base import argument_names
from ..scoring.metrics import MAIN, named_metrics
from . import rules
from .calibrating import Call, labelled
from .decision import Decision, parse_decision
from .tuning import Tuning, step_bounds

if TYPE_CHECKING:
    import pandas as pd


def _untuned(rule: str) -> Decision:
    decision = parse_decision(rule)
    if decision.tuner:
        raise InputError(f"Give the rule alone, with no tuner: {decision.rule.plugin.name!r}.")
    return decision


@taking(ALL)
def curve(
    rule: str,
    evidence: Any,
    y: ArrayLike,
    *,
    classes: Iterable[Any] | None = None,
    metrics: Iterable[str] = MAIN,
    seed: int = 0,
    **inputs: Any,
) -> "pd.DataFrame":
    """Each metric against the rule's parameter, exactly: a row for each step, from small sets on.

    The scores hold strictly between the columns `from` and `to`, or at that one value when they are
    equal. The column named after the parameter, such as `beta`, holds a value inside the step.
    """
    import pandas as pd

    decision = _untuned(rule)
    rows, _ = labelled(Call(decision, inputs), evidence, y, classes, seed)
    tuning = Tuning(decision, rows)
    low, high = step_bounds(tuning)
    middle = low / 2 + high / 2
    beyond_low = low + np.abs(low) + 1
    inside = np.where(np.isinf(high), beyond_low, middle)
    (parameter,) = decision.rule.plugin.tune
    scores = {name: tuning.curve(name) for name in named_metrics(metrics)}
    return pd.DataFrame({parameter: inside, "from": low, "to": high, **scores})


def breakpoints(rule: str, evidence: Any, *, seed: int = 0, **options: Any) -> Array:
    """Where each row's set grows from k to k + 1 classes: (n, K − 1) values, inf for never.

    For ndc these are Eq. 10 (k = 1) and Eq. 13 (k = 2). For eclair on two classes it is the root of
    Eq. 16. For Eq. 11, see `bench.breakpoints("ndc", proba, against="top")`.
    """
    decision = _untuned(rule)
    plugin = decision.rule.plugin
    known = argument_names(plugin.breakpoints)[1:] if plugin.breakpoints else []
    for name in options:
        if name not in known:
            raise unknown(f"option of {plugin.name}'s breakpoints", name, known)
    if plugin.breakpoints:
        return np.asarray(plugin.breakpoints(plugin.takes.check(evidence), **options))
    if not plugin.entry or "y" in argument_names(plugin.entry):
        raise InputError(f"A row has no breakpoints of its own under {plugin.name}.")
    rows = Rows(plugin.takes.check(evidence), seed)
    in_order = np.sort(rules.entry_values(decision.rule, rows), axis=1)
    if plugin.shrinks:
        in_order = in_order[:, ::-1]
    return in_order[:, 1:]
