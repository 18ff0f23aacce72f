"""Whether new rows contradict a saved rule's promise, or differ from its calibration rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError, listed
from ..core.evidence import PROBA
from ..core.messages import warn
from ..core.rows import one_of_each_group
from ..scoring.metrics import Predictions
from ..scoring.promise import ALL_ROWS, CLASS, FALSE_ALARMS, PROMISABLE, Promise, outcomes
from .drift import drift
from .predictor import Predictor


def _check_has_segments(method: str, promised: list[str], seen: Predictions) -> None:
    if "segments" not in seen.context:
        raise InputError(f"{method} makes its promise in each segment. Give --by COL.")
    found = set(seen.context["segments"].tolist())
    strangers = sorted(found - set(promised))
    message = (
        f"The rule has no promise for {listed(strangers)}. Its segments are {listed(promised)}."
    )
    if len(strangers) == len(found):
        raise InputError(message)
    if strangers:
        warn(message)


def contradictions(rule: Predictor, seen: Predictions) -> list[str]:
    """A line for each place in which these rows contradict the rule's promise."""
    promise = rule._promise
    if promise is None:
        return []
    if rule.calibration.get("by_group") and "groups" not in seen.context:
        raise InputError(f"{rule.method} makes its promise of new groups. Give --group COL.")
    if promise.segments:
        _check_has_segments(rule.method, promise.segments, seen)
    verb = "promised" if promise.guaranteed else "aimed at"
    return [
        f"On {check.place}, {promise.metric} is {check.share:.4f} "
        f"({check.successes:,} of {check.count:,}), where {promise.level:g} was {verb}."
        for check in promise.check(seen)
        if check.p_value < FALSE_ALARMS
    ]


def _places(
    seen: Predictions, promise: Promise | None
) -> Iterator[tuple[str, Array | slice, bool]]:
    """Each one's name and rows, and whether the promise is made there."""
    yield ALL_ROWS, slice(None), True
    segments = seen.context.get("segments", ())
    promised = promise.segments if promise else []
    for name in np.unique(segments).tolist():
        yield name, segments == name, name in promised
    for column, name in enumerate(seen.classes if promise and CLASS in promise.scope else ()):
        yield f"class {name}", seen.y == column, True


def intervals(rule: Predictor, seen: Predictions) -> pd.DataFrame:
    """Each share that can be promised, with Clopper and Pearson's 95% interval.

    With groups, it counts one row of each.
    """
    from scipy import stats  # which would slow `predict` by half

    promise = rule._promise
    seen = seen.independent()
    of_metric = {metric: outcomes(metric, seen) for metric in PROMISABLE}
    lines = []
    for place, rows, holds_here in _places(seen, promise):
        for metric, (counted, succeeded) in of_metric.items():
            count, successes = int(counted[rows].sum()), int(succeeded[rows].sum())
            if not count:
                continue
            low, high = stats.binomtest(successes, count).proportion_ci()
            is_promised = promise and promise.metric == metric and holds_here
            promised = f"≥ {promise.level:g}" if promise and is_promised else ""
            lines.append((place, metric, count, successes / count, low, high, promised))
    columns = ["segment", "metric", "rows", "value", "95% low", "95% high", "promise"]
    return pd.DataFrame(lines, columns=columns)


def verdict(rule: Predictor, seen: Predictions, broken: list[str]) -> list[str]:
    """What the rows say of the rule's promise, in words that agree with `intervals`."""
    promise = rule._promise
    if promise is None:
        return []
    level = f"at the {FALSE_ALARMS:.1%} level"
    if broken:
        return [f"The promise is broken, {level}. Calibrate again on recent rows.", *broken]
    table = intervals(rule, seen)
    short = table[(table["promise"] != "") & (table["95% high"] < promise.level)]
    if short.empty:
        return [f"These rows do not contradict it, {level}."]
    excuses = [] if promise.confidence else ["the luck of the calibration rows"]
    excuses += ["the number of checks"] if promise.scope else []
    allowing = f", which allows for {' and '.join(excuses)}" if excuses else ""
    return [
        f"Undecided: {promise.metric} falls short of {promise.level:g} on "
        f"{listed(short['segment'])}, but not enough to call the promise broken {level}{allowing}. "
        "Label more rows, or calibrate again on more."
    ]


def drift_warning(rule: Predictor, evidence: Array, groups: Array | None) -> str | None:
    """If there is drift, or if it cannot be looked for."""
    if rule._tops is None:
        return (
            "Drift is not checked, as this rule was saved before version 0.2. Calibrate it again."
        )
    if groups is None and rule.calibration.get("by_group"):
        return "Drift is not checked, as this rule was calibrated by group. Give --group COL."
    rows = slice(None) if groups is None else one_of_each_group(groups, seed=0)
    return drift(rule._tops, PROBA, PROBA.shaped(evidence[rows]))
