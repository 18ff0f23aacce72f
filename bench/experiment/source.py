"""One dataset of a run, at every level and for every seed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..core.design import PARTS, Design, Level, SplitName
from ..core.hashing import content_hash
from ..data.dataset import Dataset
from ..data.dividing import Division
from ..data.splits import Split, Splitter
from ..execution.protocol import Outcome
from ..scoring.result_rows import DatasetFacts
from .plan import Plan


@dataclass(frozen=True)
class Source:
    """If its plugin failed, it has that outcome in place of datasets.

    datasets: at each level, one for each seed or one for all. Levels share them where they can.
    fresh: rows that change with the seed are independent draws.
    table: the name that it shares with the other variants of its table.
    condition: the axes that are fixed for it, such as noise.
    divisions: of each of the datasets, by seed and fold.
    """

    name: str
    plan: Plan
    datasets: Mapping[Level, Sequence[Dataset]]
    fresh: bool = False
    failure: Outcome | None = None
    table: str | None = None
    condition: Mapping[str, float] = field(default_factory=dict)
    divisions: Mapping[Dataset, Mapping[int, list[Division]]] = field(default_factory=dict)

    @property
    def usual(self) -> Dataset:
        """That of the first seed, at the usual level."""
        return self.datasets[self.plan.usual_level][0]

    def _drawn(self, repeat: int) -> dict[Level, Dataset]:
        return {level: each[repeat % len(each)] for level, each in self.datasets.items()}

    def seeds_by_dataset(self) -> dict[Dataset, list[int]]:
        seeds = defaultdict(list)
        for repeat in range(self.plan.study.seeds):
            for dataset in dict.fromkeys(self._drawn(repeat).values()):
                seeds[dataset].append(repeat)
        return seeds

    def _splitters(self, dataset: Dataset, repeat: int) -> list[Splitter]:
        tests = self.plan.study.test_names
        return [
            Splitter(dataset, SplitName(self.name, repeat, fold), division, self.plan.sizes, tests)
            for fold, division in enumerate(self.divisions[dataset][repeat])
        ]

    @cached_property
    def splits(self) -> list[Split]:
        """In order of seed, fold and level."""
        splits = []
        for repeat in range(self.plan.study.seeds):
            drawn = self._drawn(repeat)
            splitters = {one: self._splitters(one, repeat) for one in dict.fromkeys(drawn.values())}
            for fold in range(self.plan.study.folds):
                for level, dataset in drawn.items():
                    splits.append(
                        splitters[dataset][fold].split(level, self.condition, self.plan.study.refit)
                    )
        return splits

    @property
    def first_split(self) -> Split:
        """At the usual level."""
        usual = self.plan.usual_level
        return next(split for split in self.splits if split.name.level == usual)

    @property
    def caveats(self) -> list[str]:
        if self.failure:
            return []
        caveats = list(self.usual.notes)
        if self.usual.n_copies:
            count = f"; {self.usual.n_copies:,} of {len(self.usual.y):,} rows are copies"
            is_alone = len(self.plan.study.datasets) < 2  # several share one note
            caveats.append(f"Copies of a row count as one group{count * is_alone}.")
        if self.usual.times is not None:
            caveats.append("Rows are split by time, so only a long-run level is guaranteed.")
        return caveats

    @cached_property
    def _design(self) -> Design:
        """A plugin may ask for the seed and yet give the same rows for each."""
        rows_change = len({one.checksum for one in self.datasets[self.plan.usual_level]}) > 1
        if rows_change:
            return Design.FRESH if self.fresh else Design.RESAMPLED
        tests_all = not (self.plan.sizes.trains or len(self.first_split.rows["calibration"]))
        is_fixed = self.usual.n_test or self.usual.times is not None or tests_all
        return Design.FIXED if is_fixed else Design.RESAMPLED

    @property
    def reuses_rows(self) -> bool:
        """Whether nothing trains, and one split's calibration rows are another's test rows."""
        study = self.plan.study
        is_repeated = study.seeds * study.folds > 1 and self._design == Design.RESAMPLED
        return is_repeated and not self.plan.sizes.trains

    def n_resamples(self, split: Split) -> int:
        """The run's are spread over its splits. With new training rows, splits show the same."""
        study = self.plan.study
        n_splits = study.seeds * study.folds
        are_needed = n_splits == 1 or self._design == Design.FIXED or self.reuses_rows
        if not (are_needed and len(split.rows["calibration"])):
            return 0
        return len(
            range(split.name.repeat * study.folds + split.name.fold, study.resamples, n_splits)
        )

    @cached_property
    def facts(self) -> DatasetFacts:
        if self.failure:
            return DatasetFacts(self.name, self.name)
        checksums = dict.fromkeys(split.dataset.checksum for split in self.splits)
        return DatasetFacts(
            name=self.name,
            source=self.table or self.name,
            condition=self.condition,
            classes=self.usual.class_names,
            checksums=list(checksums),
            rows={part: len(self.first_split.y[part]) for part in PARTS},
            test_rows=self._design,
            inputs=self.usual.context.common | {"classes": None},
            inputs_checksum=self.usual.context.digest,
            splits=content_hash(
                *(np.asarray(rows, "<i8") for split in self.splits for rows in split.rows.values())
            ),
        )


def with_tables_named(sources: Sequence[Source]) -> list[Source]:
    """Variants of one table are those that say so, and those that have the same features."""
    if len(sources) == 1:
        return list(sources)
    table_of: dict[tuple[str, str], str] = {}
    named = []
    for source in sources:
        if not source.failure:
            own = source.table or source.name
            signs = [("name", own), ("rows", source.usual.scored_rows)]
            table = next((table_of[sign] for sign in signs if sign in table_of), own)
            table_of |= dict.fromkeys(signs, table)
            source = replace(source, table=table)
        named.append(source)
    return named
