"""Whether new rows contradict a saved rule's promise, or differ from its calibration rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..core.arrays import Array, set_sizes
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
    from scipy import stats  # which would slow `predict` by half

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


def fisher_tail(marked: int, rows: int, marked_of_all: int, all_rows: int) -> float:
    """The smaller tail of the hypergeometric law. It has no need of SciPy."""
    unmarked = all_rows - marked_of_all
    fewest = max(0, rows - unmarked)
    counts = np.arange(fewest, min(rows, marked_of_all), dtype=float)
    to_next = (marked_of_all - counts) * (rows - counts)
    to_next /= (counts + 1) * (unmarked - rows + counts + 1)
    log_weights = np.append(0, np.log(to_next).cumsum())
    weights = np.exp(log_weights - log_weights.max())
    place = marked - fewest
    return float(min(weights[: place + 1].sum(), weights[place:].sum()) / weights.sum())


def size_drift(rule: Predictor, sets: Array) -> str | None:
    """How the sets' sizes differ from those at calibration, if by more than chance.

    Each size parts the rows into smaller sets and larger ones, and gets Fisher's exact test.
    """
    if not (rule._sizes and len(sets)):
        return None
    width = sets.shape[1] + 1
    then = np.pad(rule._sizes, (0, width - len(rule._sizes)))
    now = np.bincount(set_sizes(sets), minlength=width)
    cuts = np.flatnonzero(then + now)[:-1]
    if not len(cuts):
        return None
    small_then, small = then.cumsum(), (then + now).cumsum()
    tail = min(fisher_tail(small_then[cut], small_then[-1], small[cut], small[-1]) for cut in cuts)
    if 2 * tail * len(cuts) >= FALSE_ALARMS:
        return None
    mean_then, mean_now = (np.average(np.arange(width), weights=own) for own in (then, now))
    return (
        "The set sizes differ from those at calibration by more than chance: "
        f"{now[1] / now.sum():.1%} of rows get one answer, against {then[1] / then.sum():.1%}, "
        f"and the mean size is {mean_now:.3f}, against {mean_then:.3f}. "
        "Label some rows, and check them with `bench score --rule`."
    )
