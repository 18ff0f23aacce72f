"""Whether labelled rows contradict a saved rule's promise."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from ..core.arrays import Array
from ..core.errors import InputError, listed
from ..core.messages import warn
from ..scoring.metrics import Predictions
from ..scoring.promise import ALL_ROWS, FALSE_ALARMS, PROMISABLE, outcomes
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
    if promise.segments:
        _check_has_segments(rule.method, promise.segments, seen)
    verb = "promised" if promise.guaranteed else "aimed at"
    return [
        f"On {check.place}, {promise.metric} is {check.share:.4f} "
        f"({check.successes:,} of {check.count:,}), where {promise.level:g} was {verb}."
        for check in promise.check(seen)
        if check.p_value < FALSE_ALARMS
    ]


def _places(seen: Predictions) -> Iterator[tuple[str, Array | slice]]:
    yield ALL_ROWS, slice(None)
    segments = seen.context.get("segments", ())
    yield from ((name, segments == name) for name in np.unique(segments).tolist())


def intervals(rule: Predictor, seen: Predictions) -> pd.DataFrame:
    """Each share that can be promised, with Clopper and Pearson's 95% interval."""
    promise = rule._promise
    segments = promise.segments if promise else []
    of_metric = {metric: outcomes(metric, seen) for metric in PROMISABLE}
    lines = []
    for place, rows in _places(seen):
        for metric, (counted, succeeded) in of_metric.items():
            count, successes = int(counted[rows].sum()), int(succeeded[rows].sum())
            if not count:
                continue
            low, high = stats.binomtest(successes, count).proportion_ci()
            holds_here = isinstance(rows, slice) or place in segments
            is_promised = promise and promise.metric == metric and holds_here
            promised = f"≥ {promise.level:g}" if promise and is_promised else ""
            lines.append((place, metric, count, successes / count, low, high, promised))
    columns = ["segment", "metric", "rows", "value", "95% low", "95% high", "promise"]
    return pd.DataFrame(lines, columns=columns)
