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
    """Score a rule at every value of its parameter, exactly.

    The sets change only at a finite number of values, so each metric is a step function.

    Parameters
    ----------
    rule : str
        One that has entry values, such as "ndc", "reject" or "lac".
    evidence : array or DataFrame
        The model's outputs: probabilities, (rows, classes), or whatever else the rule takes.
    y : array
        The true labels, as in `calibrate`.
    classes : list, optional
        The class of each column.
    metrics : list of str
        The metrics to compute.
    seed : int
        For a rule that draws random numbers.

    Returns
    -------
    DataFrame
        A row for each step, from the smallest sets on. Its scores hold strictly between the columns
        `from` and `to`, or at that one value when they are equal. The column that is named after
        the parameter, such as `beta`, has a value inside the step.

    Examples
    --------
    >>> steps = bench.curve("ndc", [[0.5, 0.4, 0.1], [0.9, 0.05, 0.05]], [1, 0])
    >>> steps[["from", "to", "u65", "size"]].head(2).round(3)
       from     to    u65  size
    0   0.0  0.500  0.500   1.0
    1   0.5  2.646  0.825   1.5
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
    """Find the values of a rule's parameter at which each row's set grows by one class.

    For ndc these are Eq. 10 and Eq. 13 of Imoussaten (2023), and with `against="top"` Eq. 11. For
    eclair on two classes, it is the root of Eq. 16.

    Parameters
    ----------
    rule : str
        The rule's name.
    evidence : array or DataFrame
        The model's outputs: probabilities, (rows, classes), or whatever else the rule takes.
    seed : int
        For a rule that draws random numbers.
    **options
        The rule's own, such as `against`.

    Returns
    -------
    array, (rows, classes − 1)
        Column k − 1 has the value at which the set grows from k to k + 1 classes, or inf for never.

    Examples
    --------
    >>> bench.breakpoints("ndc", [[0.5, 0.4, 0.1]]).round(3)
    array([[0.5  , 2.646]])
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
