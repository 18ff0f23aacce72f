"""The luck of the calibration rows: how the scores change when a bootstrap resamples them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from ..core.arrays import Array, Arrays, deflated, inflated, pack_sets, unpack_sets
from ..core.errors import NotApplicable
from ..core.hashing import content_hash, key_of
from ..core.inputs import Context
from ..core.rows import LabelledRows
from ..data.splits import Resample, Split
from ..decision.decision import AS_GIVEN, Decision
from ..decision.predictor import sets_as_it_adapts, sets_of
from ..execution.job import Job, Place
from ..execution.protocol import Channel, Outcome, Task
from ..pipeline import calibrate_and_rate
from ..plugins.catalogue import Catalogue
from ..plugins.records import MetricPlugin
from ..scoring.merit import Rating, best_rated
from ..scoring.metrics import Predictions, measure
from .jobs import Decide, context_for, without_inapplicable
from .tasks import Answer, RuleRows


def _taken(rows: LabelledRows, resample: Resample) -> LabelledRows:
    """A group that is drawn twice counts as two."""
    taken = rows.take(resample.places)
    if "groups" not in taken.context:
        return taken
    return replace(taken, context=taken.context | {"groups": resample.draws})


def _recalibrate(
    decision: Decision,
    rows: RuleRows,
    judge: MetricPlugin | None,
    resamples: Sequence[Resample],
    with_own_sets: bool,
    channel: Channel,
) -> Arrays:
    """A resample on which the rule is refused is left out."""
    calibration, test = rows.checked(decision)
    arrays = {}
    if with_own_sets:
        first, _ = calibrate_and_rate(decision, calibration, judge)
        arrays["own"] = deflated(pack_sets(sets_of(first, calibration)))
    for number, resample in enumerate(resamples):
        with suppress(NotApplicable):
            rule, rating = calibrate_and_rate(decision, _taken(calibration, resample), judge)
            arrays[f"sets.{number}"] = deflated(
                pack_sets(sets_as_it_adapts(rule, test, rows.stream))
            )
            arrays[f"rating.{number}"] = np.array(rating or ())
        channel.progress(number + 1, len(resamples))
    return arrays


@dataclass(frozen=True, eq=False)
class Recalibrated:
    """One setting of a method's model, with its top classes on the test and calibration rows.

    arrays: its test sets and rating with each resample; and its `own` first sets on the calibration
        rows, if they are wanted.
    known, own_known: what metrics are given of its evidence on those rows.
    """

    arrays: Arrays
    top: Array | None
    own_top: Array | None
    known: Context
    own_known: Context
    calibrates: bool
    judge: str | None

    @property
    def digest(self) -> str:
        names = sorted(self.arrays)
        contents = (
            self.top,
            self.own_top,
            self.known.digest,
            self.own_known.digest,
            *map(self.arrays.get, names),
        )
        return content_hash(names, self.calibrates, self.judge, *contents)


@dataclass(frozen=True)
class Recalibrate(Job):
    """Gives what a `Decide` would on each of so many resamples, `Recalibrated`."""

    decide: Decide
    n_resamples: int
    with_own_sets: bool
    is_counted: ClassVar[bool] = False

    def __str__(self) -> str:
        return f"resampling {self.decide.decision.text} on {self.decide.on.split.name}"

    @property
    def needs(self) -> list[Job]:
        return [*self.decide.needs, self.decide]

    @property
    def place(self) -> Place:
        return self.decide.place

    @property
    def time_limits(self) -> int:
        return self.n_resamples + 1

    @property
    def _resamples(self) -> list[Resample]:
        return self.decide.on.split.resamples(self.n_resamples if self.decide.calibrates else 0)

    @property
    def draws(self) -> list[Any]:
        """All that decides which rows are drawn, but for their number."""
        split = self.decide.on.split
        units = content_hash(split.units("calibration"))
        return [split.seed, split.name.fold, units, self.n_resamples]

    def key(self, inputs: Sequence[Any], catalogue: Catalogue) -> str | None:
        if self.decide.decision is AS_GIVEN:
            return None
        return key_of(self.decide.key(inputs, catalogue), self.draws, self.with_own_sets)

    def task(self, inputs: Sequence[Any]) -> Task:
        decide = self.decide
        arguments = decide.rows(inputs), decide.judge, self._resamples, self.with_own_sets
        return partial(_recalibrate, decide.decision, *arguments)

    def value(self, inputs: Sequence[Any], result: Arrays) -> Recalibrated:
        evidence = self.decide.evidence(inputs)
        judge = self.decide.judge.name if self.decide.judge else None
        tops = evidence.top, evidence.calibration_top
        known = self.decide.known(inputs, "test"), self.decide.known(inputs, "calibration")
        return Recalibrated(result, *tops, *known, self.decide.calibrates, judge)


@dataclass(frozen=True, eq=False)
class _Scorer:
    """Of one part of a split."""

    metrics: Sequence[MetricPlugin]
    y: Array
    context: Context

    @property
    def digest(self) -> str:
        return content_hash(self.y, self.context.digest)

    def unpacked(self, stored: Array) -> Array:
        packed = inflated(stored).reshape(len(self.y), -1)
        return unpack_sets(packed, len(self.context["classes"]))

    def scores(
        self, sets: Array, top: Array | None, known: Context, rows: Array | slice = slice(None)
    ) -> Array:
        top = None if top is None else top[rows]
        context = (self.context | known).take(rows)
        predictions = Predictions.of(self.y[rows], sets[rows], top, context)
        return np.array([measure(metric, predictions) for metric in self.metrics])


def _chosen(settings: Sequence[Recalibrated], number: int) -> Recalibrated | None:
    possible = [setting for setting in settings if f"sets.{number}" in setting.arrays]
    if len(possible) < 2:
        return next(iter(possible), None)
    ratings = [Rating(*setting.arrays[f"rating.{number}"]) for setting in possible]
    return possible[best_rated(ratings, str(possible[0].judge))]


def _changes(
    answer: Answer,
    settings: Sequence[Recalibrated],
    resamples: Sequence[Resample],
    test: _Scorer,
    calibration: _Scorer,
    channel: Channel,
) -> Arrays:
    changes = np.zeros((len(resamples), len(test.metrics)))
    if settings[0].calibrates:
        first_sets = unpack_sets(answer.sets, len(test.context["classes"]))
        before = test.scores(first_sets, answer.top, answer.known)
        for number in range(len(resamples)):
            changes[number] = np.nan
            if chosen := _chosen(settings, number):
                sets = test.unpacked(chosen.arrays[f"sets.{number}"])
                changes[number] = test.scores(sets, chosen.top, chosen.known) - before
    if "own" in settings[0].arrays:
        first = settings[0]
        own = calibration.unpacked(first.arrays["own"]), first.own_top, first.own_known
        changes += [calibration.scores(*own, resample.places) for resample in resamples]
        changes -= calibration.scores(*own)
    return dict(zip((metric.name for metric in test.metrics), changes.T, strict=True))


@dataclass(frozen=True)
class Rescore(Job):
    """Gives, by metric, the change in a method's test score with each resample.

    Where the calibration rows are also other splits' test rows, it adds the change in the first
    rule's score from those rows to the resample. The two often cancel, as they do for coverage.
    """

    answer: Job
    settings: tuple[Recalibrate, ...]
    metrics: tuple[MetricPlugin, ...]
    is_counted: ClassVar[bool] = False

    @property
    def needs(self) -> tuple[Job, ...]:
        return self.answer, *self.settings

    @property
    def place(self) -> Place:
        return Place.LOCAL_WORKER

    @property
    def time_limits(self) -> int:
        return 2 * self.settings[0].time_limits

    def obstacle(self, needed: Sequence[Outcome]) -> Outcome | None:
        return super().obstacle([needed[0], *without_inapplicable(needed[1:])])

    @property
    def _split(self) -> Split:
        return self.settings[0].decide.on.split

    def _scorer(self, part: str) -> _Scorer:
        return _Scorer(
            self.metrics, self._split.y[part], context_for(self.metrics, self._split, part)
        )

    def key(self, inputs: Sequence[Any], catalogue: Catalogue) -> str:
        answer, *settings = inputs
        sets = [content_hash(np.asarray(answer.sets), answer.top)]
        sets += [setting.digest for setting in settings if setting]
        parts = [self._scorer(part).digest for part in ("test", "calibration")]
        metrics = [(metric.name, catalogue.hash_of(metric)) for metric in self.metrics]
        return key_of("rescore", sets, parts, self.settings[0].draws, metrics)

    def task(self, inputs: Sequence[Any]) -> Task:
        answer, *settings = inputs
        resamples = self._split.resamples(self.settings[0].n_resamples)
        scorers = self._scorer("test"), self._scorer("calibration")
        return partial(_changes, answer, list(filter(None, settings)), resamples, *scorers)
