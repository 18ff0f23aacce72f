"""A dataset's training, calibration and test rows at one level. All methods share each split."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.design import PLAIN, TEST, Level, SplitName
from ..core.errors import InputError
from ..core.hashing import content_hash
from ..core.inputs import Context
from ..core.labels import UNKNOWN
from ..core.messages import say, warn
from ..core.names import spelling
from ..core.prior import shares_of
from . import corruption
from .dataset import Dataset
from .dividing import Division, SplitSizes, cross_folds, take

_RESAMPLE_STREAM = 7  # with a seed, it starts a stream of its own
_MOST_STRETCHES = 12  # few and long, as neighbouring times are alike


def _stretches(times: Array, most: int) -> Array:
    """Each row's stretch of time, from 0."""
    distinct, places = np.unique(times, return_inverse=True)
    return np.asarray(places * min(len(distinct), most) // max(len(distinct), 1))


@dataclass(frozen=True)
class TestSet:
    """One of a division's sets of test rows, and what is done to its features."""

    place: int = 0
    missing: float = 0
    shift: float = 0
    drift: float = 0


@dataclass(frozen=True, eq=False)
class ModelInputs:
    """All that a model sees. The levels that leave its training rows alone share one.

    rows, y: those that it is trained on.
    calibration: the rows that it answers for, beside each of `tests`.
    """

    dataset: Dataset
    name: SplitName
    division: Division
    rows: Array
    y: Array
    calibration: Array
    tests: Sequence[TestSet]

    @property
    def seed(self) -> int:
        return self.name.repeat

    @property
    def groups(self) -> Array | None:
        """Of the training rows."""
        groups = self.dataset.groups
        return None if groups is None else groups[self.rows]

    def turns(self, test: TestSet) -> Array:
        """Those rows as a stream, from 0: by their times, or else at random."""
        rows, times = self.division.tests[test.place], self.dataset.times
        if times is None:
            return corruption.random_turns(len(rows), self.seed)
        return np.asarray(times[rows] - times[rows].min())

    def test_features(self, test: TestSet) -> Any:
        X = take(self.dataset.X, self.division.tests[test.place])
        if test.shift or test.drift:
            turns = self.turns(test)
            size = test.shift + test.drift * (turns / max(1, turns.max()))[:, None]
            X = corruption.shifted(X, take(self.dataset.X, self.division.train), size, self.seed)
        return corruption.emptied(X, test.missing, self.seed) if test.missing else X

    def features(self) -> Iterator[Any]:
        """Of the training rows, the calibration rows, and then each set of test rows."""
        yield take(self.dataset.X, self.rows)
        yield take(self.dataset.X, self.calibration)
        yield from map(self.test_features, self.tests)

    @cached_property
    def digest(self) -> str:
        """Calibration and test labels are no part of it."""
        return content_hash(*map(content_hash, self.features()), self.y, self.groups)


@dataclass(frozen=True, eq=False)
class Crossing:
    """Training rows that also calibrate: each one's fold, and what each fold's model sees."""

    fold_of_row: Array
    folds: Sequence[ModelInputs]


class Resample(NamedTuple):
    """Places among the calibration rows, and the number of the draw that took each."""

    places: Array
    draws: Array


@dataclass(frozen=True, eq=False)
class Split:
    """`rows` and `y` have the row numbers and the labels of each part.

    calibration_places, test: where those are among what its `model_inputs` have; or the former
        among the rows of its `crossing`, if their evidence is to be out of fold.
    test_places: which of that set's rows are tested.
    is_exchangeable: its test rows are drawn like its calibration rows, as a guarantee needs.
    refitted: the same split with its calibration rows among the training rows, if that is wanted.
    """

    name: SplitName
    model_inputs: ModelInputs
    calibration_places: Array
    test: TestSet
    test_places: Array
    rows: dict[str, Array]
    y: dict[str, Array]
    is_exchangeable: bool
    refitted: "Split | None" = None
    crossing: Crossing | None = None

    @property
    def dataset(self) -> Dataset:
        return self.model_inputs.dataset

    @property
    def seed(self) -> int:
        """Of every random draw on this split."""
        return self.model_inputs.seed

    def context(self, part: str) -> Context:
        """Less the features, which few rules need. A prior is that of the training rows."""
        context = self.dataset.context.take(self.rows[part])
        if "prior" in context or not len(self.y["train"]):
            return context
        return context | {"prior": shares_of(self.y["train"], len(self.dataset.classes))}

    @property
    def turns(self) -> Array | None:
        """The order of the test rows, if they have times or the run sweeps over drift."""
        is_stream = self.dataset.times is not None or "drift" in dict(self.name.level)
        return self.model_inputs.turns(self.test)[self.test_places] if is_stream else None

    @property
    def times(self) -> Array | None:
        """Of the test rows, as the data gives them if it does, or else their `turns`."""
        ranks, distinct = self.dataset.times, self.dataset.distinct_times
        if ranks is None or ranks.max() > len(distinct) or distinct.dtype.kind not in "iufM":
            return self.turns
        return np.asarray(distinct.values[ranks[self.rows["test"]] - 1])

    def units(self, part: str) -> Array | None:
        """What varies independently, if the rows do not: their groups, or stretches of time."""
        rows, groups, times = self.rows[part], self.dataset.groups, self.dataset.times
        if times is None:
            return None if groups is None else groups[rows]
        return _stretches(times[rows], _MOST_STRETCHES)

    def resamples(self, count: int) -> list[Resample]:
        """Bootstrap samples of the calibration rows, by whole units. All methods share them."""
        units = self.units("calibration")
        if units is None:
            units = np.arange(len(self.rows["calibration"]))
        order = np.argsort(units, kind="stable")
        _, starts, sizes = np.unique(units[order], return_index=True, return_counts=True)
        rng = np.random.default_rng([self.seed, _RESAMPLE_STREAM, self.name.fold])
        resamples = []
        for drawn in rng.integers(len(sizes), size=(count, len(sizes))):
            draws = np.arange(len(drawn)).repeat(sizes[drawn])
            within = np.arange(len(draws)) - np.searchsorted(draws, draws)
            resamples.append(Resample(order[starts[drawn[draws]] + within], draws))
        return resamples

    def features(self, part: str) -> Any:
        if part == "test":
            X = self.model_inputs.test_features(self.test)
            return X if len(X) == len(self.test_places) else take(X, self.test_places)
        return take(self.dataset.X, self.rows[part])


class Splitter:
    """The splits of one division at several levels. `test_names` name its sets of test rows."""

    def __init__(
        self,
        dataset: Dataset,
        name: SplitName,
        division: Division,
        sizes: SplitSizes,
        test_names: Sequence[str],
    ) -> None:
        self._sizes = sizes
        self._crossings: dict[ModelInputs, Crossing] = {}
        self._dataset = dataset
        self._name = name
        self._division = division
        self._test_names = list(test_names)
        self._trainings: dict[tuple[float, ...], ModelInputs] = {}
        # The untouched test rows come first at every level, as they do with no sweep.
        self._tests: dict[tuple[float, ...], list[TestSet]] = defaultdict(lambda: [TestSet()])

    def _part(self, part: str, values: Mapping[str, Any], noise: float) -> tuple[Array, Array]:
        """Which of the part's rows are kept, and their labels."""
        is_calibration = part == "calibration"
        y = self._dataset.y[getattr(self._division, part)]
        places = np.arange(len(y))
        if values[part] < 1 and len(y):
            # Calibration rows are drawn with no regard to their labels, as a guarantee assumes.
            strata = 0 * y if is_calibration else y
            places = corruption.kept_places(strata, values[part], self._name.repeat)
        n_classes = len(self._dataset.classes)
        noisy = corruption.with_noise(y, noise, n_classes, self._name.repeat, is_calibration)
        return places, noisy[places]

    def _tested(self, rows: Array, tilt: float) -> Array:
        """The places of those that are kept."""
        if not tilt:
            return np.arange(len(rows))
        dataset = self._dataset
        is_kept = corruption.kept_by_tilt(dataset.y, len(dataset.classes), tilt)[rows]
        if not is_kept.any():
            raise InputError(f"At prior={tilt:g}, {dataset.name} has no test row left.")
        return np.flatnonzero(is_kept)

    def _training(self, key: tuple[float, ...], test: TestSet, *rows: Array) -> ModelInputs:
        if test not in self._tests[key]:
            self._tests[key].append(test)
        if key not in self._trainings:
            train, y, calibration = rows
            self._trainings[key] = ModelInputs(
                self._dataset, self._name, self._division, train, y, calibration, self._tests[key]
            )
        return self._trainings[key]

    def _crossing(self, whole: ModelInputs, rows: Array, y: Array) -> Crossing:
        """With times, a fold is a stretch of them."""
        if whole not in self._crossings:
            dataset, n_folds = self._dataset, self._sizes.cross
            groups = None if dataset.groups is None else dataset.groups[rows]
            if dataset.times is not None:
                groups = _stretches(dataset.times[rows], n_folds)
            fold_of_row = cross_folds(y, n_folds, whole.seed, groups, self._sizes.stratify)
            folds = []
            for fold in range(n_folds):
                trains = (fold_of_row != fold) & (y != UNKNOWN)
                held = rows[fold_of_row == fold]
                folds.append(replace(whole, rows=rows[trains], y=y[trains], calibration=held))
            self._crossings[whole] = Crossing(fold_of_row, folds)
        return self._crossings[whole]

    def _crossed(self, split: Split, values: Mapping[str, Any]) -> Split:
        """The training rows calibrate too, with their labels as the models see them."""
        unknown = self._division.calibration
        if len(unknown):
            unknown = unknown[corruption.kept_places(0 * unknown, values["train"], split.seed)]
        both = np.concatenate([split.rows["train"], unknown])
        order = np.argsort(both)
        rows, y = both[order], np.append(split.y["train"], self._dataset.y[unknown])[order]
        places = corruption.kept_places(0 * rows, values["calibration"], split.seed)
        return replace(
            split,
            calibration_places=places,
            rows=split.rows | {"calibration": rows[places]},
            y=split.y | {"calibration": y[places]},
            is_exchangeable=split.is_exchangeable and np.array_equal(y, self._dataset.y[rows]),
            refitted=split,
            crossing=self._crossing(split.model_inputs, rows, y),
        )

    def split(self, level: Level, fixed: Mapping[str, float], refit: bool) -> Split:
        """`fixed` has the axes that stand still for this dataset."""
        values: dict[str, Any] = {**PLAIN, **dict(level), **fixed}
        division = self._division
        place = self._test_names.index(values[TEST]) if TEST in values else 0
        test = TestSet(place, values["missing"], values["shift"], values["drift"])
        noise = values["noise"] or values["noise-all"]
        trained, y_train = self._part("train", values, noise)
        held, y_held = self._part("calibration", values, values["noise-all"])
        answered = division.calibration
        if self._sizes.cross:
            held, y_held, answered = held[:0], y_held[:0], answered[:0]
        tested = self._tested(division.tests[place], values["prior"])
        rows = {
            "train": division.train[trained],
            "calibration": division.calibration[held],
            "test": division.tests[place][tested],
        }
        y = {"train": y_train, "calibration": y_held, "test": self._dataset.y[rows["test"]]}
        key = noise, values["train"]
        training = self._training(key, test, rows["train"], y_train, answered)
        is_corrupted = test != TestSet(place) or values["noise-all"] or values["prior"]
        is_alike = self._dataset.exchangeable and self._dataset.times is None and not is_corrupted
        name = replace(self._name, level=level)
        split = Split(name, training, held, test, tested, rows, y, is_alike)
        if self._sizes.cross:
            return self._crossed(split, values)
        if not (refit and len(held)):
            return split

        both = np.concatenate([rows["train"], rows["calibration"]])
        order = np.argsort(both)
        order = order[self._dataset.y[both[order]] != UNKNOWN]
        none = held[:0]
        rows = rows | {"train": both[order], "calibration": none}
        y = y | {"train": np.concatenate([y_train, y_held])[order], "calibration": none}
        wider_key = (*key, values["noise-all"], values["calibration"])
        training = self._training(wider_key, test, rows["train"], y["train"], none)
        return replace(split, refitted=Split(name, training, none, test, tested, rows, y, is_alike))


def warn_of_repeats(split: Split) -> None:
    dataset = split.dataset
    has_features = len(split.rows["train"]) > 0
    if not dataset.n_test and dataset.times is None:  # copies then stay together
        return
    hashes = pd.util.hash_pandas_object(pd.DataFrame(dataset.X), index=False).to_numpy()
    others = hashes[np.concatenate([split.rows["train"], split.rows["calibration"]])]
    is_repeat = np.isin(hashes[split.rows["test"]], others)
    if has_features:
        is_suspect = bool(is_repeat.any())
    else:  # a model's outputs repeat by chance, so only a whole file of repeats says anything
        are_varied = len(np.unique(others)) > len(others) / 2
        is_suspect = are_varied and bool(is_repeat.all())
    if is_suspect:
        warn(
            f"{split.name.dataset}: {is_repeat.sum()} of {len(is_repeat)} test rows repeat a "
            "training or calibration row, which can flatter a result. Remove the duplicates."
        )


def tell_times(split: Split) -> None:
    """Say from when to when each part runs."""
    dataset, spans = split.dataset, []
    if dataset.times is None:
        return
    for part, rows in split.rows.items():
        ends = dataset.times[rows] - 1
        if len(rows) and ends.max() < len(dataset.distinct_times):
            first, last = map(
                spelling, dataset.distinct_times[[ends.min(), ends.max()]].astype(str)
            )
            spans.append(f"{part} {first} to {last}")
    say(f"{split.name.dataset} is split by time: {'; '.join(spans)}.")
