"""Whether labelled rows contradict a saved rule's promise."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from ..core.arrays import Array
from ..core.errors import InputError, listed
from ..core.json_values import mapped
from ..core.messages import warn
from ..scoring.guarantees import chance_of_so_few
from ..scoring.metrics import Predictions, find_metric, row_scores
from .predictor import Predictor
from .promise import PROMISABLE, SINGLE_ACCURACY, Promise

# Of each test. It is far below 1%, as some rules set their threshold on a part of their rows.
_FALSE_ALARMS = 0.001
_ALL = "all rows"


def _promisable_scores(seen: Predictions) -> dict[str, Array]:
    return {metric: np.ravel(row_scores(find_metric(metric), seen)) for metric in PROMISABLE}


def _outcomes(scores: Array) -> Array:
    """A 0 or 1 for each of the rows that the metric counts."""
    return np.asarray(scores[~np.isnan(scores)])


@dataclass(frozen=True)
class Check:
    """A promise on some rows. `chance` is that of so few successes, if it is kept."""

    place: str
    promise: Promise
    successes: int
    count: int
    chance: float

    @classmethod
    def of(cls, place: str, promise: Promise, outcomes: Array, n_calibration: int) -> "Check":
        successes, count = int(outcomes.sum()), len(outcomes)
        chance = chance_of_so_few(successes, count, promise.level, n_calibration) if count else 1
        return cls(place, promise, successes, count, chance)

    def __str__(self) -> str:
        return (
            f"On {self.place}, {self.promise.metric} is {self.successes / self.count:.4f} "
            f"({self.successes:,} of {self.count:,}), where {self.promise.level:g} was promised."
        )


def _rows_behind(rule: Predictor) -> int:
    """The calibration rows on which its promise rests. A wrapper may have set some aside."""
    if rule._promised and rule._promised.metric == SINGLE_ACCURACY and rule._sizes:
        return rule._sizes[1]
    inner: list[Predictor] = []
    mapped(rule._learned, Predictor, inner.append)
    return _rows_behind(inner[0]) if len(inner) == 1 else int(rule.calibration["rows"])


def _check_has_segments(rule: Predictor, seen: Predictions) -> None:
    if not rule._segment_rules:
        return
    if "segments" not in seen.context:
        raise InputError(f"{rule.method} makes its promise in each segment. Give --by COL.")
    found = set(seen.context["segments"].tolist())
    strangers = sorted(found - rule._segment_rules.keys())
    known = listed(rule._segment_rules)
    message = f"The rule has no promise for {listed(strangers)}. Its segments are {known}."
    if len(strangers) == len(found):
        raise InputError(message)
    if strangers:
        warn(message)


def contradictions(rule: Predictor, seen: Predictions) -> list[Check]:
    """The promises that these rows contradict, allowing for chance in them and at calibration."""
    _check_has_segments(rule, seen)
    scores = _promisable_scores(seen)
    broken = []
    noise = 0.0  # of the segments' thresholds together, as 1 / rows
    own_rules = rule._segment_rules
    for name, own in own_rules.items():
        assert own._promised
        rows = np.asarray(seen.context["segments"] == name)
        outcomes = _outcomes(scores[own._promised.metric][rows])
        check = Check.of(f"the segment {name!r}", own._promised, outcomes, _rows_behind(own))
        if check.chance < _FALSE_ALARMS / len(own_rules):
            broken.append(check)
        noise += rows.mean() ** 2 / max(_rows_behind(own), 1)
    if rule._promised:
        outcomes = _outcomes(scores[rule._promised.metric])
        n_calibration = int(1 / noise) if noise else _rows_behind(rule)
        check = Check.of(_ALL, rule._promised, outcomes, n_calibration)
        if check.chance < _FALSE_ALARMS:
            broken.insert(0, check)
    return broken


def _places(seen: Predictions) -> Iterator[tuple[str, Array | slice]]:
    yield _ALL, slice(None)
    if "segments" in seen.context:
        yield from (
            (name, seen.context["segments"] == name)
            for name in np.unique(seen.context["segments"]).tolist()
        )


def intervals(rule: Predictor, seen: Predictions) -> pd.DataFrame:
    """Each share that can be promised, with Clopper and Pearson's 95% interval."""
    promises = {name: own._promised for name, own in rule._segment_rules.items()}
    scores = _promisable_scores(seen)
    lines = []
    for place, rows in _places(seen):
        promise = rule._promised if isinstance(rows, slice) else promises.get(place)
        for metric in PROMISABLE:
            outcomes = _outcomes(scores[metric][rows])
            if not len(outcomes):
                continue
            low, high = stats.binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci()
            promised = f"≥ {promise.level:g}" if promise and promise.metric == metric else ""
            lines.append((place, metric, len(outcomes), outcomes.mean(), low, high, promised))
    columns = ["segment", "metric", "rows", "value", "95% low", "95% high", "promise"]
    return pd.DataFrame(lines, columns=columns)
