"""Whether new rows contradict a rule's promise, or differ from its calibration rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError, listed
from ..core.evidence import Kind
from ..core.hashing import content_hash
from ..core.labels import UNLABELLED
from ..core.messages import html_lines, printable, warn
from ..core.rows import one_of_each_group
from ..plugins.records import RulePlugin
from ..scoring.metrics import Predictions
from ..scoring.promise import (
    ALL_ROWS,
    CLASS,
    DETERMINACY,
    FALSE_ALARMS,
    PROMISABLE,
    SINGLE_ACCURACY,
    Promise,
    outcomes,
)
from .drift import Drift, Tops, tops_of
from .history import History, is_recognisable, share_of_look

if TYPE_CHECKING:
    import pandas as pd

Earlier = History | str | PathLike[str] | bool | None  # what a check goes on from

_COLUMNS = ["segment", "metric", "rows", "value", "95% low", "95% high", "promise"]


@dataclass(frozen=True, eq=False, repr=False)
class Checkup:
    """What `Predictor.check` found.

    broken: the rows contradict the promise.
    drifted: the model's outputs differ from those at calibration by more than chance.
    table: each share that can be promised, with its 95% interval, overall and in each segment.
    findings: all of that in sentences, and what could not be checked.
    history: for the next check, if this one was given any.
    """

    broken: bool
    drifted: bool
    table: "pd.DataFrame"
    findings: list[str]
    history: History | None = None

    def __repr__(self) -> str:
        table = self.table.to_string(index=False, float_format="{:.4f}".format)
        return printable("\n".join([table, "", *self.findings]))

    def _repr_html_(self) -> str:
        return str(self.table.to_html(index=False)) + html_lines(self.findings)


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


def intervals(promise: Promise | None, seen: Predictions) -> "pd.DataFrame":
    """Each share that can be promised, with Clopper and Pearson's 95% interval.

    With groups, it counts one row of each.
    """
    import pandas as pd
    from scipy.special import betaincinv

    seen = seen.independent()
    known_only = bool(promise and promise.known_only)
    of_metric = {metric: outcomes(metric, seen, known_only) for metric in PROMISABLE}
    lines = []
    for place, rows, holds_here in _places(seen, promise):
        for metric, (counted, succeeded) in of_metric.items():
            count, successes = int(counted[rows].sum()), int(succeeded[rows].sum())
            if not count:
                continue
            failures = count - successes
            low = betaincinv(successes, failures + 1, 0.025) if successes else 0
            high = betaincinv(successes + 1, failures, 0.975) if failures else 1
            is_promised = promise and promise.metric == metric and holds_here
            promised = f"≥ {promise.level:g}" if promise and is_promised else ""
            lines.append((place, metric, count, successes / count, low, high, promised))
    return pd.DataFrame(lines, columns=_COLUMNS)


@dataclass(frozen=True)
class Monitor:
    """All of a rule that new rows are held against."""

    method: str
    made: str | None
    classes: list[Any]
    promise: Promise | None
    plugin: RulePlugin
    tops: Tops | None
    n_calibration: int
    is_by_group: bool

    @property
    def kind(self) -> Kind:
        return self.plugin.takes

    def _check_has_segments(self, promised: list[str], seen: Predictions) -> None:
        if "segments" not in seen.context:
            raise InputError(
                f"{self.method} makes its promise in each segment. Give --by COL, or by= in Python."
            )
        found = set(seen.context["segments"].tolist())
        strangers = sorted(found - set(promised))
        message = (
            f"The rule has no promise for {listed(strangers)}. Its segments are {listed(promised)}."
        )
        if len(strangers) == len(found):
            raise InputError(message)
        if strangers:
            warn(message)

    def _testable(self, seen: Predictions) -> Promise | None:
        """The promise, if these rows could contradict it."""
        promise = self.promise
        if promise is None or not outcomes(promise.metric, seen)[0].any():
            return None
        if self.is_by_group and "groups" not in seen.context and not promise.is_long_run:
            raise InputError(
                f"{self.method} makes its promise of new groups. Give --group COL, or group= in "
                "Python."
            )
        if promise.segments:
            self._check_has_segments(promise.segments, seen)
        return promise

    def contradictions(self, seen: Predictions) -> list[str]:
        """A line for each place in which these rows contradict the promise."""
        promise = self._testable(seen)
        if promise is None or promise.is_long_run:
            return []
        verb = "promised" if promise.guaranteed else "aimed at"
        return [
            f"On {check.place}, {promise.metric} is {check.share:.4f} "
            f"({check.successes:,} of {check.count:,}), where {promise.level:g} was {verb}."
            for check in promise.check(seen)
            if check.p_value < FALSE_ALARMS
        ]

    def _opened(self, earlier: Earlier) -> History:
        name = f"{self.method}, made {self.made}"
        if isinstance(earlier, str | PathLike):
            earlier = History.load(Path(earlier), name)
        history = earlier if isinstance(earlier, History) else History(name)
        if history.rule != name:
            raise InputError(
                f"That history is of {history.rule}, and not of {name}. Start a new one."
            )
        return history

    def _continued(self, history: History, seen: Predictions, batch: str) -> History:
        history = replace(history, batches=[*history.batches, batch])
        promise = self._testable(seen)
        if promise is None or history.broken:
            return history
        successes, counts = promise.tally(seen)
        history = history.after(promise, successes[:-1], counts[:-1])
        places = np.array([ALL_ROWS, *promise.places(seen.classes)])
        broken = [
            f"On {place}, {promise.metric} has fallen below {promise.level:g}. That was first seen "
            f"in batch {len(history.batches)}."
            for place in places[np.flatnonzero(history.alarms(promise))]
        ]
        return replace(history, broken=broken)

    def _followed(self, earlier: Earlier, seen: Predictions, evidence: Any) -> tuple[History, str]:
        """The history with this batch, saved if it is a file's; and a remark on that."""
        history = self._opened(earlier)
        outputs = None if evidence is None else self.kind.preference(evidence).round(6)
        batch = content_hash(seen.y, seen.sets, outputs)[:16]
        if batch in history.batches and is_recognisable(seen.sets if outputs is None else outputs):
            return history, "This batch is in the history already, and is not counted again."
        history = self._continued(history, seen, batch)
        if isinstance(earlier, str | PathLike):
            history.save(Path(earlier))
        return history, f"The verdict is of all {len(history.batches)} batches so far."

    def _verdict(self, table: "pd.DataFrame", contradictions: list[str]) -> list[str]:
        """What the rows say of the promise, in words that agree with the table."""
        promise = self.promise
        if promise is None:
            return []
        if promise.is_long_run and contradictions:
            return ["The promise is broken. Is the rule updated with every label?", *contradictions]
        if promise.is_long_run:
            return [
                "No one batch can break a promise of the long run, but a history of them can. Keep "
                "the rule updated."
            ]
        level = f"at the {FALSE_ALARMS:.1%} level"
        if contradictions:
            advice = "Calibrate again on recent rows."
            return [f"The promise is broken, {level}. {advice}", *contradictions]
        promised = table[table["promise"] != ""]
        if promised.empty:
            return ["The promise is not checked, as no labelled row counts towards it."]
        short = promised[promised["95% high"] < promise.level]
        if short.empty:
            return [f"These rows do not contradict it, {level}."]
        excuses = [] if promise.confidence else ["the luck of the calibration rows"]
        excuses += ["the number of checks"] if promise.scope else []
        allowing = f", which allows for {' and '.join(excuses)}" if excuses else ""
        return [
            f"Undecided: {promise.metric} falls short of {promise.level:g} on "
            f"{listed(short['segment'])}, but not enough to call the promise broken "
            f"{level}{allowing}. Label more rows, or calibrate again on more."
        ]

    def _of_labelling(self, seen: Predictions, evidence: Any) -> list[str]:
        """If only some rows have labels, whether those look like a random sample."""
        is_labelled = seen.y != UNLABELLED
        metric = self.promise.metric if self.promise else None
        if is_labelled.all() or not is_labelled.any() or metric == DETERMINACY:
            return []
        lines = [f"{is_labelled.sum():,} of {len(is_labelled):,} rows have a label."]
        if evidence is None:
            return lines
        rows = _independent(len(is_labelled), seen.context.get("groups"))
        if metric == SINGLE_ACCURACY:
            rows = rows[seen.size[rows] == 1]
        others = tops_of(self.kind, evidence[rows[~is_labelled[rows]]])
        labelled = evidence[rows[is_labelled[rows]]]
        if others and Drift.of(others, self.kind, labelled, self.classes, FALSE_ALARMS):
            lines.append(
                "The labelled rows are no random sample: the model's outputs on them differ from "
                "those on the others. The verdict is of them alone. Label rows at random."
            )
        return lines

    def why_no_drift_test(self, groups: Array | None) -> str | None:
        if not self.kind.has_probabilities:
            why = f"{self.kind.noun} give no probabilities."
        elif not self.n_calibration:
            why = f"{self.method} has no calibration rows."
        elif self.tops is None:
            why = "this rule was saved before version 0.2. Calibrate it again."
        elif groups is None and self.is_by_group:
            why = "this rule was calibrated by group. Give --group COL, or group= in Python."
        else:
            return None
        return f"Drift is not checked, as {why}"

    def drift(
        self, evidence: Any, groups: Array | None, history: History | None = None
    ) -> str | None:
        """How the evidence has drifted, if it has and that can be told."""
        if self.why_no_drift_test(groups):
            return None
        assert self.tops
        if groups is not None:
            evidence = evidence[_independent(len(groups), groups)]
        alpha = FALSE_ALARMS * (share_of_look(len(history.batches)) if history else 1)
        found = Drift.of(self.tops, self.kind, evidence, self.classes, alpha)
        return found.in_words(adapts=bool(self.plugin.update)) if found else None

    def history_of_unlabelled(self, earlier: Earlier, sets: Array, evidence: Any) -> History | None:
        """With one more look for drift, which leaves the test of the promise as it is."""
        if not earlier:
            return None
        seen = Predictions.of(np.full(len(sets), UNLABELLED), sets)
        return replace(self, promise=None)._followed(earlier, seen, evidence)[0]

    def checkup(self, seen: Predictions, evidence: Any = None, earlier: Earlier = None) -> Checkup:
        """With no evidence, only the promise can be checked."""
        history, remark = self._followed(earlier, seen, evidence) if earlier else (None, "")
        contradictions = history.broken if history else self.contradictions(seen)
        table = intervals(self.promise, seen)
        findings = [*self._verdict(table, contradictions), *filter(None, [remark])]
        findings += self._of_labelling(seen, evidence)
        drifted = None
        if evidence is not None:
            groups = seen.context.get("groups")
            drifted = self.drift(evidence, groups, history)
            findings.append(drifted or self.why_no_drift_test(groups) or "No drift is seen.")
        return Checkup(bool(contradictions), bool(drifted), table, findings, history)


def _independent(n_rows: int, groups: Array | None) -> Array:
    return np.arange(n_rows) if groups is None else one_of_each_group(groups, seed=0)
