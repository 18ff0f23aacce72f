"""How a rule's sets and scores move with its parameter."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import InputError, unknown
from ..core.evidence import Array, checked
from ..plugins.plugin import argument_names
from ..scoring.metrics import MAIN
from . import rules
from .decision import Decision, parse_decision
from .predictor import labelled
from .tuning import Tuning, step_bounds

if TYPE_CHECKING:
    import pandas as pd


def _untuned(rule: str) -> Decision:
    decision = parse_decision(rule)
    if decision.tuner:
        raise InputError(f"Give the rule alone, with no tuner: {decision.rule.plugin.name!r}.")
    return decision


def curve(
    rule: str,
    evidence: Any,
    y: ArrayLike,
    *,
    classes: Iterable[Any] | None = None,
    metrics: Iterable[str] = MAIN,
    seed: int = 0,
) -> "pd.DataFrame":
    """Each metric against the rule's parameter, exactly: one row for each step, from small sets to large.

    The scores hold strictly between the columns `from` and `to`, or at that one value when they are equal. The column
    named after the parameter, such as `beta`, holds a value inside the step.
    """
    import pandas as pd

    decision = _untuned(rule)
    tuning = Tuning(decision, *labelled(decision, evidence, y, classes)[:2], seed)
    low, high = step_bounds(tuning)
    inside = np.where(np.isinf(high), low + np.abs(low) + 1, low / 2 + high / 2)
    (name,) = decision.rule.plugin.tune
    scores = {metric: tuning.curve(metric) for metric in ([metrics] if isinstance(metrics, str) else metrics)}
    return pd.DataFrame({name: inside, "from": low, "to": high, **scores})


def breakpoints(rule: str, evidence: Any, *, seed: int = 0, **options: Any) -> Array:
    """The parameter's values at which each row's set grows from k to k + 1 classes: (n, K − 1), inf for never.

    For ndc these are Eq. 10 (k = 1) and Eq. 13 (k = 2). For eclair on two classes it is the root of Eq. 16. For
    Eq. 11, see `bench.breakpoints("ndc", proba, against="top")`.
    """
    decision = _untuned(rule)
    plugin = decision.rule.plugin
    known = argument_names(plugin.breakpoints)[1:] if plugin.breakpoints else []
    for name in options.keys() - known:
        raise unknown(f"option of {plugin.name}'s breakpoints", name, known)
    if plugin.breakpoints:
        return np.asarray(plugin.breakpoints(checked(plugin.takes, evidence), **options))
    if not plugin.entry or "y" in argument_names(plugin.entry):
        raise InputError(f"A row has no breakpoints of its own under {plugin.name}.")
    entry = rules.entry_values(plugin, decision.rule.params, checked(plugin.takes, evidence), None, seed)
    return np.sort(entry, axis=1)[:, :: -1 if plugin.shrinks else 1][:, 1:]
