"""One dataset of a run, split for every seed."""

from collections.abc import Sequence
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
    """If its plugin failed, it has that outcome in place of splits and a design.

    `table` is the name that it shares with the other variants of its table.
    """

    name: str
    splits: list[Split]
    design: Design | None = None
    failure: Outcome | None = None
    table: str | None = None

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
            source=self.table or first.dataset.source,
            condition=first.dataset.condition,
            classes=first.dataset.class_names,
            checksums=list(checksums),
            rows={part: len(y) for part, y in first.y.items()},
            test_rows=self.design,
        )


def with_tables_named(sources: Sequence[Source]) -> list[Source]:
    """Variants of one table are those that say so, and those that have the same features."""
    if len(sources) == 1:
        return list(sources)
    table_of: dict[tuple[str, str], str] = {}
    named = []
    for source in sources:
        if source.splits:
            dataset = source.splits[0].dataset
            signs = [("name", dataset.source), ("rows", dataset.scored_rows)]
            table = next((table_of[sign] for sign in signs if sign in table_of), dataset.source)
            table_of |= dict.fromkeys(signs, table)
            source = replace(source, table=table)
        named.append(source)
    return named
