"""A rule's sets at several values of its one tunable parameter, from which its curve is drawn."""

from contextlib import suppress

import numpy as np

from ..core.arrays import Array, pack_sets
from ..core.errors import NotApplicable
from ..core.rows import LabelledRows, Rows
from ..plugins.parts import Part, with_settings
from . import rules
from .decision import Decision
from .tuning import Tuning, curve_in_pieces

_POINTS = 12
_LARGEST_MEAN_SIZE = 5
_SHARES_ANSWERED = (0.4, 0.6, 0.8)


def left_open(decision: Decision) -> Decision | None:
    """The decision's rule with its tunable parameter open, if it has just one.

    All decisions that lie on one curve give the same.
    """
    rule = decision.rule.plugin
    if len(rule.tune) != 1:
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
