"""How a rule's sets and scores move with its parameter."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, pack_sets
from ..core.errors import InputError, NotApplicable, unknown
from ..core.inputs import ALL, taking
from ..core.rows import LabelledRows, Rows
from ..plugins.base import argument_names
from ..plugins.parts import Part, with_settings
from ..scoring.metrics import MAIN, named_metrics
from . import rules
from .calibrating import Call, labelled
from .decision import Decision, parse_decision
from .tuning import Tuning, curve_in_pieces, step_bounds

if TYPE_CHECKING:
    import pandas as pd
_POINTS = 12
_LARGEST_MEAN_SIZE = 5
_SHARES_ANSWERED = (0.4, 0.6, 0.8)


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


def left_open(decision: Decision) -> Decision | None:
    """The decision's rule with its tunable parameter open, if it has just one.

    All decisions that lie on one curve give the same.
    """
    rule = decision.rule.plugin
    if len(rule.tune) != 1 or rule.update:
        return None
    ((tuned, (low, _)),) = rule.tune.items()
    fixed = [
        (name, value)
        for name, value in decision.rule.params.items()
        if name != tuned and value != rule.defaults.get(name)
    ]
    params = decision.rule.params | {tuned: low}
    return Decision(
        with_settings(rule.name, fixed), Part(rule, params), rule.tune, inner=decision.inner
    )


def _start_of_curves(tuning: Tuning) -> tuple[Array, Array]:
    """The mean size and the share answered, at least as far as they are drawn."""
    sizes, answered = np.empty((2, 0))
    pieces = (curve_in_pieces(tuning, metric) for metric in ("size", "determinacy"))
    for more_sizes, more_answered in zip(*pieces, strict=True):
        sizes = np.append(sizes, more_sizes)
        answered = np.append(answered, more_answered)
        if len(sizes) and sizes[-1] >= _LARGEST_MEAN_SIZE and answered[-1] < min(_SHARES_ANSWERED):
            break
    return sizes, answered


def _values_by_size(decision: Decision, calibration: LabelledRows, name: str) -> Array:
    """Values that spread over the shares answered, and the mean sizes, most densely when small."""
    tuning = Tuning(decision, calibration)
    sizes, answered = _start_of_curves(tuning)
    largest = min(sizes[-1], _LARGEST_MEAN_SIZE)
    from_one_up = 1 + (largest - 1) * np.linspace(0, 1, _POINTS) ** 3
    steps = np.searchsorted(sizes, [0.8, 0.9, *from_one_up]).clip(max=len(sizes) - 1)
    cautious = [np.flatnonzero(answered >= share)[-1:] for share in _SHARES_ANSWERED]
    return np.array([tuning.pick(step)[name] for step in np.concatenate([steps, *cautious])])


def sets_along(decision: Decision, calibration: LabelledRows, test: Rows) -> dict[float, Array]:
    """The test rows' sets, packed, at each of several values. `decision` is one `left_open`."""
    plugin = decision.rule.plugin
    ((name, (low, high)),) = plugin.tune.items()
    if plugin.has_entry and len(calibration):
        values = _values_by_size(decision, calibration, name)
    else:
        values = np.linspace(low, high, _POINTS)
    if plugin.is_whole(name):
        values = values.round()
    sets = {}
    for value in np.unique(values).tolist():
        rule = decision.rule_with({name: value})
        with suppress(NotApplicable):  # the curve spans the values at which the rule applies
            learned = rules.learn(rule, calibration)
            sets[value] = pack_sets(rules.apply(rule, test, learned))
    return sets
