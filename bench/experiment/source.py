"""One dataset of a run, split for every seed."""

from dataclasses import dataclass, replace

from ..core.design import Design
from ..data.splits import Split
from ..execution.protocol import Outcome
from ..scoring.records import DatasetFacts

_GROUPED = (
    "Rows come in groups, so a coverage guarantee, which assumes exchangeable rows, is approximate."
)


@dataclass(frozen=True)
class Source:
    """If its plugin failed, it has that outcome in place of splits and a design."""

    name: str
    splits: list[Split]
    design: Design | None = None
    failure: Outcome | None = None

    def renamed(self, name: str) -> "Source":
        splits = []
        for split in self.splits:
            dataset = replace(split.dataset, name=name)
            splits.append(replace(split, dataset=dataset, name=replace(split.name, dataset=name)))
        return replace(self, name=name, splits=splits)

    @property
    def caveats(self) -> list[str]:
        if not self.splits:
            return []
        dataset = self.splits[0].dataset
        caveats = [dataset.note] if dataset.note else []
        if dataset.groups is not None:
            caveats.append(_GROUPED)
        return caveats

    @property
    def facts(self) -> DatasetFacts:
        if not self.splits:
            return DatasetFacts(self.name, self.name)
        first = self.splits[0]
        checksums = dict.fromkeys(split.dataset.checksum for split in self.splits)
        return DatasetFacts(
            name=self.name,
            source=first.dataset.source,
            condition=first.dataset.condition,
            classes=first.dataset.class_names,
            checksums=list(checksums),
            rows={part: len(y) for part, y in first.y.items()},
            test_rows=self.design,
        )
